"""Values that are only ever equal or not: categories, and the keys of blocks."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..runtime.text import is_number
from .containers import Samples, describe, is_frame, is_missing
from .frames import column_values

# A leading zero marks a code, such as a postcode, which is not the number that it spells.
CODE = re.compile(r"0\d{2,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(r"\d\d:\d\d:\d\d(\.\d+)?")
_DURATION = re.compile(r"(-?\d+) days?,? \+?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
_TRUTH_VALUES = {"false": 0, "true": 1}


def is_known_by_its_text(value: Any) -> bool:
    """Return whether it is a UUID, or a pandas interval or period. A model stores those as text."""
    return type(value).__name__ in ("Interval", "Period", "UUID")


def categories_of(samples: Samples) -> list[Hashable]:
    """Return values that are equal if the samples are. A row is a tuple, and missing is None."""
    data = samples.data
    rows: Iterable[Any]
    if is_frame(data):
        rows = zip(*(column_values(column) for _, column in data.items()), strict=True)
    else:
        rows = samples.rows()
    return [row if type(row) is str else _category(row, samples, i) for i, row in enumerate(rows)]


def _category(value: Any, samples: Samples, index: int) -> Hashable:
    if isinstance(value, dict) and samples.schema:
        value = tuple(value.values())
    if isinstance(value, tuple | list | np.ndarray):
        parts = tuple(_category(part, samples, index) for part in value)
        return parts[0] if len(parts) == 1 else parts
    if not isinstance(value, Hashable):
        raise TypeError(
            f"{samples.name(index)} is {describe(value)}; expected a text, a number or a tuple"
        )
    if isinstance(value, np.generic):
        value = (value.astype("M8[us]") if isinstance(value, np.datetime64) else value).item()
    if is_known_by_its_text(value):
        return str(value)
    if type(value) is date:
        return datetime(value.year, value.month, value.day)
    return None if is_missing(value) else value


def parse_time(text: str) -> datetime | time | timedelta | None:
    """Return the ISO 8601 date or time of day, or the duration as pandas writes it, if any."""
    with suppress(OverflowError, ValueError):
        if _DATE.match(text):
            return datetime.fromisoformat(text)
        if _TIME.fullmatch(text):
            return time.fromisoformat(text)
        if match := _DURATION.fullmatch(text):
            days, hours, minutes, seconds = map(float, match.groups())
            return timedelta(days, seconds, minutes=minutes, hours=hours)
    return None


def spelled_value(value: Any) -> Hashable:
    """Return what is equal for all the spellings of a number, truth value, date or text."""
    if isinstance(value, bool | np.bool_):
        return int(value)
    if not isinstance(value, str):
        return Decimal(str(value)) if isinstance(value, Real) and is_number(str(value)) else value
    text = value.strip()
    with suppress(ArithmeticError, ValueError):
        if is_number(text) and not CODE.fullmatch(text):
            return Decimal(text)
    if (parsed := parse_time(text)) is not None:
        return parsed
    return _TRUTH_VALUES.get(text.lower(), unicodedata.normalize("NFC", value))


def value_finder(known: Iterable[Any]) -> Callable[[Any], Any]:
    """Return a function from a value to the known one that it spells, or else to itself.

    So "1.0" finds 1 and True finds "TRUE", since each file format has its own spellings.
    """
    exact: dict[Hashable, Any] = {}
    by_value: dict[Hashable, Any] = {}
    for value in known:
        if value is not None:
            exact.setdefault(str(value), value)
        by_value.setdefault(spelled_value(value), value)

    def find(value: Any) -> Any:
        if value in exact:
            return exact[value]
        # pandas reads the code 007 as the number 7.
        is_code = isinstance(value, str) and CODE.fullmatch(value)
        found = by_value.get(Decimal(value) if is_code else spelled_value(value), value)
        return value if is_code and isinstance(found, str) else found

    return find
