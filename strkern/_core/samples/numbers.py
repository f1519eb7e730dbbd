"""Samples that are one number each."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..runtime.types import Floats
from .containers import Samples, describe, is_missing

NUMBER_TYPES = Real | Decimal | np.bool_ | date | time | timedelta | np.datetime64
_SECONDS_PER_YEAR = 365.2425 * 24 * 3600


def numbers_of(samples: Samples) -> Floats:
    """Return floats: NaN if missing, years for dates, days for durations and hours for times."""
    values = samples.objects()
    if set(map(type, values)) <= {float}:
        return np.array(values, float)
    for index, value in enumerate(values):
        if not (isinstance(value, NUMBER_TYPES) or is_missing(value)):
            raise TypeError(
                f"{samples.name(index)} is {describe(value)}; expected a number, or None if it is "
                "missing. Convert it, or use CategoryKernel()"
            )
    return np.array(list(map(_number, values)), float)


def _number(value: Any) -> float:
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    elif isinstance(value, np.timedelta64):
        value = value.astype("m8[us]").item()
    if is_missing(value):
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
