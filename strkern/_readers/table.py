"""What every format's reader is given, and what it gives."""

import json
import re
import shlex
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

from .._core.runtime import counted
from .._trees.tree import Tree


def canonical(name: str) -> str:
    return name.strip().lower()


@dataclass(frozen=True)
class Options:
    """The arguments of `read`. `expected` has further names that would mark a header.

    Without `expects_labels`, it takes more evidence to read a part of each line as a label.
    A reader that `is_for_predicting` drops no line, and takes no guess that might split one.
    """

    format: str | None = None
    label_column: str | None = None
    columns: Sequence[str] | None = None
    delimiter: str | None = None
    header: bool | None = None
    encoding: str | None = None
    label_separator: str | None = None
    id_column: str | None = None
    expected: Sequence[str] = ()
    as_flags: bool = False
    expects_labels: bool = True
    is_for_predicting: bool = False
    is_pair: bool = False

    @property
    def label(self) -> str:
        return canonical(self.label_column or "label")

    @property
    def header_names(self) -> set[str]:
        named = map(canonical, [*(self.columns or ()), *self.expected, self.id_column or "text"])
        return {self.label, "text", "tree", *named}

    def spell(self, name: str, value: str | bool | None = None) -> str:
        """An option as this user would write it."""
        if not self.as_flags:
            return f"{name}=" + ("" if value is None else repr(value).replace("'", '"'))
        flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
        return f"{flag} {shlex.quote(value)}" if isinstance(value, str) else flag


@dataclass
class Table:
    """All of a file's columns, under canonical names. A cell that a row lacks is None."""

    names: list[str]
    cells: Sequence[list[Any]]
    place: Callable[[int], str]  # a row's file and line
    # For a format that fixes its columns: those that are samples. Its labels are under "label".
    samples: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    class_names: list[str] = field(default_factory=list)  # of numbered labels, if the file says
    titles: dict[str, str] = field(default_factory=dict)  # each name as the file spells it

    @classmethod
    def fixed(cls, place: Callable[[int], str], label: list[str] | None, **samples: Any) -> "Table":
        columns = samples if label is None else {"label": label, **samples}
        return cls(list(columns), list(columns.values()), place, list(samples))

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0

    def after(self, n_rows: int) -> "Table":
        cells = LazyColumns([partial(self._rest, i, n_rows) for i in range(len(self.cells))])
        return replace(self, cells=cells, place=lambda row: self.place(row + n_rows), notes=[])

    def _rest(self, column: int, n_rows: int) -> list[Any]:
        return self.cells[column][n_rows:]


class LazyColumns(Sequence[list[Any]]):
    """Each column is built by its function, once."""

    def __init__(self, builders: Sequence[Callable[[], list[Any]]]) -> None:
        self._builders = [cache(build) for build in builders]

    def __len__(self) -> int:
        return len(self._builders)

    def __getitem__(self, index: Any) -> Any:
        return self._builders[index]()


def plain_cell(value: Any) -> Any:
    """Single values are strings, as in any other table. Lists may be tokens or vectors."""
    if value is None or isinstance(value, str | list | dict):
        return value
    if isinstance(value, int | float):
        return json.dumps(value) if value == value else None
    if isinstance(value, timedelta):
        # Python leaves out "0 days", and the rest would be a time of day.
        return f"{value.days} days {(datetime.min + value % timedelta(days=1)).time()}"
    return str(value)


def warn(place: str, message: str) -> None:
    warnings.warn(f"{place}: {message}", UserWarning, stacklevel=3)


def warn_of(places: Sequence[str], noun: str, what: str) -> None:
    """Warn once of all the odd cells or files of one kind, if there are any."""
    if places:
        warn(places[0], f"{what} ({counted(len(places), noun)} in all; this is the first)")


def parse_tree(text: str) -> Tree:
    """As `Tree.parse`, but an unlabelled bracket around several children becomes ``ROOT``."""
    try:
        return Tree.parse(text)
    except ValueError as error:
        try:
            return Tree.parse(re.sub(r"^\s*\((?=\s*\()", "(ROOT ", text))
        except ValueError:
            raise error from None


def parse_trees(cells: list[Any], place: Callable[[int], str]) -> None:
    """Turn a column's texts into trees, in place. A ValueError in a cell is raised now."""
    empty = []
    for row, cell in enumerate(cells):
        try:
            if isinstance(cell, ValueError):
                raise cell
            # Parsers write "(())" for a sentence that they fail on.
            if isinstance(cell, str) and "".join(cell.split()) in ("", "()", "(())"):
                empty.append(place(row))
                cell = "(EMPTY)"
            cells[row] = cell if cell is None or isinstance(cell, Tree) else parse_tree(cell)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{place(row)}: {error}") from None
    warn_of(empty, "tree", "read an empty tree as the single node (EMPTY)")


def _is_tree(text: object) -> bool:
    try:
        return isinstance(text, Tree) or bool(parse_tree(text).children)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False


def kind_of(cells: Sequence[Any]) -> str:
    """By majority, so that one malformed tree is reported, and does not turn the rest into text."""
    first = cells[:25]
    return "tree" if 2 * sum(map(_is_tree, first)) >= len(first) > 0 else "text"
