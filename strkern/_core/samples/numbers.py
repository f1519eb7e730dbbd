"""Samples that are one number each."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..runtime.types import Floats, Integers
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
    features = features[is_kept].astype(np.int32)
    return features, offsets, amounts[is_kept]
