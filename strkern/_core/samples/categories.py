"""Values that are only ever equal or not: categories, and the keys of blocks."""

from collections.abc import Hashable
from datetime import date, datetime
from typing import Any

import numpy as np

from .containers import Samples, describe, is_frame, is_missing


def is_known_by_its_text(value: Any) -> bool:
    """Return whether it is a UUID, or a pandas interval or period. A model stores those as text."""
    return type(value).__name__ in ("Interval", "Period", "UUID")


def categories_of(samples: Samples) -> list[Hashable]:
    """Return values that are equal if the samples are. A row is a tuple, and missing is None."""
    data = samples.data
    rows = data.itertuples(index=False, name=None) if is_frame(data) else samples.rows()
    return [row if type(row) is str else _category(row, samples, i) for i, row in enumerate(rows)]


def _category(value: Any, samples: Samples, index: int) -> Hashable:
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
