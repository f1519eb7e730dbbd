"""From a column of cells to one label for each sample, or a list of them."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

Labels: TypeAlias = list[str] | list[list[str]]

PREFIX = "__label__"
FASTTEXT_LABEL = re.compile(rf"(?<!\S){PREFIX}\S+")


def are_mostly_marked(lines: list[str]) -> bool:
    """Whether most lines have a ``__label__`` word."""
    return 2 * sum(bool(FASTTEXT_LABEL.search(line)) for line in lines) > len(lines)


def has_fasttext_lists(cells: list[Any]) -> bool:
    """Whether some cell has several ``__label__`` words."""
    marked = (cell for cell in cells if isinstance(cell, str) and PREFIX in cell)
    return any(len(FASTTEXT_LABEL.findall(cell)) > 1 for cell in marked)


def read_labels(
    cells: list[Any], separator: str | None, is_fasttext: bool, place: Callable[[int], str]
) -> Labels | None:
    """Lists for all the samples if any cell can hold several; None if every cell is empty."""
    if not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in cells):
        return None
    if separator or is_fasttext or any(isinstance(cell, list) for cell in cells):
        rows = [_split(cell, separator, is_fasttext) for cell in cells]
        if None in rows:
            raise ValueError(
                f"{place(rows.index(None))}: expected a flat list of labels, which may be empty"
            )
        return unify_spellings([row or [] for row in rows])
    labels = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
    if "" in labels:
        raise ValueError(
            f"{place(labels.index(''))}: expected one label. Give the row one, or delete the row"
        )
    return unify_spellings(labels)


def unify_spellings(labels: list[Any], known: Sequence[Any] = ()) -> list[Any]:
    """Give labels that are equal under NFC their first spelling, in `known` or else in `labels`."""
    first: dict[str, str] = {}

    def unify(row: Any) -> Any:
        if isinstance(row, list):
            return list(dict.fromkeys(map(unify, row)))
        return first.setdefault(unicodedata.normalize("NFC", row), row)

    return list(map(unify, [*known, *labels]))[len(known) :]


def _split(cell: Any, separator: str | None, is_fasttext: bool) -> list[str] | None:
    """The cell's distinct labels, or None if it is missing or nested."""
    if isinstance(cell, str):
        words = re.split(rf"(?<!\S){PREFIX}", cell) if is_fasttext else [cell]
        cell = [part for word in words for part in word.split(separator)] if separator else words
    if not isinstance(cell, list) or not all(
        isinstance(each, str | int | float) and each == each for each in cell
    ):
        return None
    labels = (each.strip() if isinstance(each, str) else json.dumps(each) for each in cell)
    return list(dict.fromkeys(filter(None, labels)))
