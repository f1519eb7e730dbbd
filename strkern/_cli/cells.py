"""A file's cells, which are text, as the numbers, categories and classes that a model knows."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._core.runtime.text import is_number
from .._core.samples.containers import is_missing
from .._readers.datafile import DataFile
from .._readers.table import canonical, parse_trees
from . import tell

# What R, NumPy, spreadsheets and databases write for a missing number.
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null"}
# Among this many numbers for each word, the words are likely to be mistakes.
_NUMBERS_PER_TYPO = 9
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CODE = re.compile(r"0\d{2,}")
_WITH_COMMAS = re.compile(r"[-+]?\d[\d.,]*")
_TRUTH_VALUES = {"false": Decimal(0), "true": Decimal(1)}


def _lacks_number(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _NO_NUMBER)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, str) and is_number(cell.strip()) and math.isfinite(float(cell))


def _as_quantity(cell: Any) -> float | datetime | None:
    """Return the number or the ISO 8601 date that a cell spells, if it does."""
    if _is_number(cell):
        return float(cell)
    if isinstance(cell, str) and _DATE.match(cell.strip()):
        with suppress(ValueError):
            return datetime.fromisoformat(cell.strip())
    return None


def _is_stray(cell: Any) -> bool:
    return _as_quantity(cell) is None and not _lacks_number(cell)


def _all_match(pattern: re.Pattern[str], cells: list[Any]) -> bool:
    return all(_lacks_number(cell) or pattern.fullmatch(str(cell).strip()) for cell in cells)


def holds_numbers(file: DataFile, name: str) -> bool:
    """Return whether a column has only numbers or dates, and missing cells. 007 is a code."""
    cells = file.cells(name, "columns")
    if any(map(_is_stray, cells)) or all(map(_lacks_number, cells)):
        return False
    return not any(_CODE.fullmatch(cell.strip()) for cell in cells if cell is not None)


def read_numbers(file: DataFile, name: str) -> list[float | datetime | None]:
    cells = file.cells(name, "columns")
    if any(map(_is_stray, cells)):
        raise ValueError(_describe_stray(file, name, "but the kernel reads a number there"))
    return list(map(_as_quantity, cells))


def read_any_kind(file: DataFile, name: str) -> list[Any]:
    """Return a column as numbers if it holds those, and with None for each empty cell."""
    if holds_numbers(file, name):
        return read_numbers(file, name)
    cells = file.cells(name, "columns")
    n_strays = sum(map(_is_stray, cells))
    has_typos = sum(map(_is_number, cells)) >= _NUMBERS_PER_TYPO * n_strays
    if n_strays and (has_typos or _all_match(_WITH_COMMAS, cells)):
        tell(f"warning: {_describe_stray(file, name, 'so the column is not read as numbers')}")
    return _read_with_gaps(file, name)


def _describe_stray(file: DataFile, name: str, consequence: str) -> str:
    cells = file.cells(name, "columns")
    row = next(row for row, cell in enumerate(cells) if _is_stray(cell))
    return (
        f"{file.table.place(row)}: {name!r} is {str(cells[row])[:40]!r}, {consequence}. Write a "
        "finite number such as 1234.5, or leave the cell empty"
    )


def _read_with_gaps(file: DataFile, name: str) -> list[Any]:
    """Return a column with None for each empty cell."""
    cells = file.cells(name, "columns")
    cells = [None if isinstance(cell, str) and not cell.strip() else cell for cell in cells]
    if canonical(name) == "tree":
        parse_trees(cells, file.table.place)
    return cells


def read_column(file: DataFile, name: str, kind: str, allows_gaps: bool = False) -> list[Any]:
    """Return a column for a kernel that reads this kind. Numbers and categories may have gaps."""
    if kind == "number" or (kind == "vector" and holds_numbers(file, name)):
        return read_numbers(file, name)
    if kind == "category" or allows_gaps:
        return _read_with_gaps(file, name)
    return file.column(name)


def _spelled_number(text: str) -> Decimal | None:
    return Decimal(text) if _is_number(text) else _TRUTH_VALUES.get(text.strip().lower())


def value_finder(known: Iterable[Any]) -> Callable[[Any], Any]:
    """Return a function from a cell to the known value that it spells, or else to itself.

    So "1.0" is 1 and "TRUE" is True, whether those are known as values or as texts.
    """
    texts: dict[str, Any] = {}
    numbers: dict[Decimal, Any] = {}
    for value in known:
        if isinstance(value, bool | np.bool_):
            numbers[Decimal(int(value))] = value
        elif isinstance(value, Real) and is_number(str(value)):
            numbers[Decimal(str(value))] = value
        elif not is_missing(value):
            texts.setdefault(unicodedata.normalize("NFC", str(value)), value)
    # Formats spell one number or truth value differently.
    for text, value in texts.items():
        if (number := _spelled_number(text)) is not None and not _CODE.fullmatch(text):
            numbers.setdefault(number, value)
    exact = {value for value in texts.values() if isinstance(value, str)}

    def find(cell: Any) -> Any:
        if not isinstance(cell, str) or cell in exact:
            return cell
        if (text := unicodedata.normalize("NFC", cell)) in texts:
            return texts[text]
        number = _spelled_number(cell)
        return cell if number is None else numbers.get(number, cell)

    return find
