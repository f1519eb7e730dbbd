"""A file's cells, which are text, as the numbers and categories that a kernel reads."""

import math
import re
from datetime import datetime, time, timedelta
from typing import Any, TypeAlias

from .._core.runtime.text import is_number
from .._core.samples.categories import CODE, parse_time
from .._readers.datafile import DataFile
from .._readers.table import canonical, parse_trees
from . import tell

# What R, NumPy, spreadsheets and databases write for a missing number.
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null"}
# Among this many numbers for each word, the words are likely to be mistakes.
_NUMBERS_PER_TYPO = 9
# A phone number, or more digits than a float keeps.
_IDENTIFIER = re.compile(r"\+\d{6,}|\d{17,}")
_WITH_COMMAS = re.compile(r"[-+]?\d[\d.,]*")
Quantity: TypeAlias = float | datetime | time | timedelta | None


def _lacks_number(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _NO_NUMBER)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, str) and is_number(cell.strip()) and math.isfinite(float(cell))


def _as_quantity(cell: Any) -> Quantity:
    """Return the number, date, time or duration that a cell spells, if it does."""
    if _is_number(cell):
        return float(cell)
    return parse_time(cell.strip()) if isinstance(cell, str) else None


def _is_stray(cell: Any) -> bool:
    return _as_quantity(cell) is None and not _lacks_number(cell)


def _all_match(pattern: re.Pattern[str], cells: list[Any]) -> bool:
    return all(_lacks_number(cell) or pattern.fullmatch(str(cell).strip()) for cell in cells)


def holds_numbers(file: DataFile, name: str) -> bool:
    """Return whether a column has only numbers or dates, and missing cells. 007 is a code."""
    cells = file.cells(name, "columns")
    if any(map(_is_stray, cells)) or all(map(_lacks_number, cells)):
        return False
    return not any(CODE.fullmatch(cell.strip()) for cell in cells if cell is not None)


def holds_magnitudes(file: DataFile, name: str) -> bool:
    """Return whether a column holds numbers that are not identifiers."""
    if not holds_numbers(file, name):
        return False
    return not any(map(_IDENTIFIER.fullmatch, _filled_cells(file, name)))


def has_fixed_digits(file: DataFile, name: str) -> bool:
    """Return whether a column's cells are equally long strings of digits, as codes are."""
    cells = _filled_cells(file, name)
    return all(map(str.isdecimal, cells)) and len(set(map(len, cells))) == 1


def _filled_cells(file: DataFile, name: str) -> list[str]:
    return [str(cell).strip() for cell in file.cells(name, "columns") if not _lacks_number(cell)]


def read_numbers(file: DataFile, name: str) -> list[Quantity]:
    cells = file.cells(name, "columns")
    if any(map(_is_stray, cells)):
        raise ValueError(_describe_stray(file, name, "but the kernel reads a number there"))
    return list(map(_as_quantity, cells))


def read_any_kind(file: DataFile, name: str) -> list[Any]:
    """Return a column as numbers if it holds those, and with None for each empty cell."""
    if holds_magnitudes(file, name):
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
