"""What every format's reader is given, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._trees.tree import Tree


def canonical(name: str) -> str:
    return name.strip().lower()


@dataclass(frozen=True)
class Options:
    """The arguments of `read`. `expected` has further names that would mark a header."""

    format: str | None = None
    label_column: str | None = None
    columns: Sequence[str] | None = None
    delimiter: str | None = None
    header: bool | None = None
    encoding: str | None = None
    label_separator: str | None = None
    expected: Sequence[str] = ()
    as_flags: bool = False

    @property
    def label(self) -> str:
        return canonical(self.label_column or "label")

    @property
    def header_names(self) -> set[str]:
        return {
            self.label,
            "text",
            "tree",
            *map(canonical, [*(self.columns or ()), *self.expected]),
        }

    def spell(self, name: str, value: str | bool | None = None) -> str:
        """An option as this user would write it."""
        if not self.as_flags:
            return f"{name}=" + ("" if value is None else repr(value).replace("'", '"'))
        flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
        return f"{flag} {value}" if isinstance(value, str) else flag


@dataclass
class Table:
    """All of a file's columns, under canonical names. A cell that a row lacks is None."""

    names: list[str]
    cells: Sequence[list[Any]]
    place: Callable[[int], str]  # a row's file and line
    # For a format that fixes its columns: those that are samples. Its labels are under "label".
    samples: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def fixed(cls, place: Callable[[int], str], label: list[str] | None, **samples: Any) -> "Table":
        columns = samples if label is None else {"label": label, **samples}
        return cls(list(columns), list(columns.values()), place, list(samples))

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0


def _is_tree(text: object) -> bool:
    try:
        return isinstance(text, Tree) or bool(Tree.parse(text).children)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False


def kind_of(cells: Sequence[Any]) -> str:
    """By majority, so that one malformed tree is reported, and does not turn the rest into text."""
    first = cells[:25]
    return "tree" if 2 * sum(map(_is_tree, first)) >= len(first) > 0 else "text"
