"""Reads one value as a number, a category or a text, whichever library or file it came from."""

import math
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..runtime import Floats, Integers, is_number
from .containers import Samples, describe, is_frame, is_missing
from .frames import column_values

NUMBER_TYPES = Real | Decimal | np.bool_ | date | time | timedelta | np.datetime64
_SECONDS_PER_YEAR = 365.2425 * 24 * 3600
# A leading zero marks a code, such as a postcode, which is not the number that it spells.
CODE = re.compile(r"0\d{2,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(r"\d\d:\d\d:\d\d(\.\d+)?")
_DURATION = re.compile(r"(-?\d+) days?,? \+?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
_TRUTH_VALUES = {"false": 0, "true": 1}
_DECIMAL = re.compile(r"[-+]?\d+\.\d*")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+][\d:]+)?)")


def _without_numpy_time(value: Any) -> Any:
    """Return a NumPy date or duration as Python's own. In nanoseconds it would be a number."""
    is_time = isinstance(value, np.datetime64 | np.timedelta64)
    return value.astype(f"{value.dtype.kind}8[us]").item() if is_time else value


def numbers_of(samples: Samples) -> Floats:
    """Return floats: NaN if missing, years for dates, days for durations and hours for times."""
    values = samples.objects()
    if set(map(type, values)) <= {float}:
        return np.array(values, float)
    for index, value in enumerate(values):
        if not (isinstance(value, NUMBER_TYPES) or is_missing(value)):
            problem = f"{samples.name(index)} is {describe(value)}; expected a number"
            raise TypeError(f"{problem}, or None if missing. Convert it, or use CategoryKernel()")
    return np.array(list(map(_number, values)), float)


def _number(value: Any) -> float:
    if is_missing(value := _without_numpy_time(value)):
        return math.nan
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        return 1970 + moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_PER_YEAR
    if isinstance(value, timedelta):
        return value / timedelta(days=1)
    if isinstance(value, time):
        return value.hour + value.minute / 60 + value.second / 3600
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def split_between_knots(numbers: Floats, knots: Floats) -> tuple[Integers, Integers, Floats]:
    """Return the knots around each number, their offsets and their shares. NaN has its own knot."""
    is_nan = np.isnan(numbers)
    numbers = np.where(is_nan, knots[0], numbers).clip(knots[0], knots[-1])
    below = np.searchsorted(knots, numbers, "right") - 1
    # The last knot has none above it, and takes all of a number.
    gaps = np.append(np.diff(knots), [1])
    share_above = (numbers - knots[below]) / gaps[below]
    features = np.column_stack([np.where(is_nan, len(knots), below), below + 1])
    amounts = np.column_stack([1 - share_above, share_above])
    is_kept = amounts > 0
    offsets = np.append(0, is_kept.sum(axis=1).cumsum())
    return features[is_kept].astype(np.int32), offsets, amounts[is_kept]


def is_known_by_its_text(value: Any) -> bool:
    """Return whether it is a UUID, or a pandas interval or period. A model stores those as text."""
    return type(value).__name__ in ("Interval", "Period", "UUID")


def categories_of(samples: Samples) -> list[Hashable]:
    """Return values that are equal if the samples are. A row is a tuple, and missing is None."""
    if not is_frame(table := samples.data):
        rows = samples.rows()
    else:
        rows = list(zip(*(column_values(cells) for _, cells in table.items()), strict=True))
    return [row if type(row) is str else _category(row, samples, i) for i, row in enumerate(rows)]


def _category(value: Any, samples: Samples, index: int) -> Hashable:
    if isinstance(value, dict) and samples.schema:
        value = tuple(value.values())
    if isinstance(value, tuple | list | np.ndarray):
        parts = tuple(_category(part, samples, index) for part in value)
        return parts[0] if len(parts) == 1 else parts
    if not isinstance(value, Hashable):
        expected = "expected a text, a number or a tuple"
        raise TypeError(f"{samples.name(index)} is {describe(value)}; {expected}")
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


def spell(value: Any) -> str:
    """Return a cell as text, in which a number or date is spelled as its other spellings are."""
    if isinstance(value, str):
        return _respell(value.strip()) if "." in value or ":" in value else value.strip()
    if is_missing(value := _without_numpy_time(value)):
        return ""
    if isinstance(value, datetime):
        moment = value.astimezone(UTC) if value.tzinfo else value
        return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, Real | Decimal):
        return _respell(str(value))
    if isinstance(value, bytes):
        return _respell(value.decode(errors="backslashreplace").strip())
    if isinstance(value, dict | set | frozenset):
        return " ".join(sorted(map(spell, value.values() if isinstance(value, dict) else value)))
    if isinstance(value, list | tuple | np.ndarray):
        return " ".join(map(spell, value))
    return str(value)


def _respell(text: str) -> str:
    if _DECIMAL.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    if _MOMENT.fullmatch(text):
        with suppress(OverflowError, ValueError):
            return spell(datetime.fromisoformat(text))
    return text
