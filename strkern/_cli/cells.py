"""A file's cells, which are text, as the numbers and categories that a kernel reads."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from .._core.runtime import is_number
from .._core.samples.cells import CODE, parse_time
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


def _texts(file: DataFile, name: str) -> Iterator[str]:
    """Yield each cell as stripped text, which is empty for a missing number."""
    for cell in file.cells(name, "columns"):
        text = "" if cell is None else str(cell).strip()
        yield "" if text.lower() in _NO_NUMBER else text


def is_finite_number(text: str) -> bool:
    return is_number(text) and math.isfinite(float(text))


def _as_quantity(text: str) -> float | datetime | time | timedelta | None:
    return float(text) if is_finite_number(text) else parse_time(text)


def _is_stray(text: str) -> bool:
    return bool(text) and _as_quantity(text) is None


def is_blank(file: DataFile, name: str) -> bool:
    return not any(_texts(file, name))


def holds_numbers(file: DataFile, name: str) -> bool:
    """Return whether a column has only numbers or dates, and missing cells. 007 is a code."""
    has_others = any(_is_stray(text) or CODE.fullmatch(text) for text in _texts(file, name))
    return not has_others and not is_blank(file, name)


def holds_magnitudes(file: DataFile, name: str) -> bool:
    """Return whether a column holds numbers that are not identifiers."""
    return holds_numbers(file, name) and not any(map(_IDENTIFIER.fullmatch, _texts(file, name)))


def has_fixed_digits(file: DataFile, name: str) -> bool:
    """Return whether a column's cells are equally long strings of digits, as codes are."""
    texts = list(filter(None, _texts(file, name)))
    return all(map(str.isdecimal, texts)) and len(set(map(len, texts))) == 1


def read_column(file: DataFile, name: str, kind: str, allows_gaps: bool = False) -> list[Any]:
    """Return a column for a kernel that reads this kind. Numbers and categories may have gaps."""
    if kind == "number" or (kind == "vector" and holds_numbers(file, name)):
        if any(map(_is_stray, _texts(file, name))):
            raise ValueError(_describe_stray(file, name, "but the kernel reads a number there"))
        return list(map(_as_quantity, _texts(file, name)))
    if kind != "category" and not allows_gaps:
        return file.column(name)
    cells = file.cells(name, "columns")
    cells = [None if isinstance(cell, str) and not cell.strip() else cell for cell in cells]
    if canonical(name) == "tree":
        parse_trees(cells, file.table.place)
    return cells


def read_any_kind(file: DataFile, name: str) -> list[Any]:
    """Return a column as numbers if it holds those, and with None for each empty cell."""
    if holds_magnitudes(file, name):
        return read_column(file, name, "number")
    texts = list(filter(None, _texts(file, name)))
    n_strays = sum(map(_is_stray, texts))
    has_typos = sum(map(is_finite_number, texts)) >= _NUMBERS_PER_TYPO * n_strays
    if n_strays and (has_typos or all(map(_WITH_COMMAS.fullmatch, texts))):
        tell(f"warning: {_describe_stray(file, name, 'so the column is not read as numbers')}")
    return read_column(file, name, "category")


def _describe_stray(file: DataFile, name: str, consequence: str) -> str:
    row, text = next(each for each in enumerate(_texts(file, name)) if _is_stray(each[1]))
    return (
        f"{file.table.place(row)}: {name!r} is {text[:40]!r}, {consequence}. Write a finite "
        "number such as 1234.5, or leave the cell empty"
    )
