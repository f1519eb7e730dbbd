"""Reads each row of a table as one text."""

from typing import Any

import numpy as np

from .._core.samples.containers import Samples, is_frame
from .._core.samples.spelling import spell
from .._core.samples.tables import column_with_gaps
from .default_kernel import SEARCH_KERNELS


def table_names(samples: Samples) -> list[Any] | None:
    """Return the names of the columns, if the samples came as a table."""
    if samples.schema:
        return samples.schema.names
    return list(samples.data.columns) if is_frame(samples.data) else None


def columns_to_join(samples: Samples) -> list[Any] | None:
    """Return all of a table's columns, unless one has a default kernel or all hold floats."""
    names = table_names(samples)
    if not names or SEARCH_KERNELS.keys() & set(names):
        return None
    data = samples.data
    dtypes = data.dtypes if is_frame(data) else [getattr(data, "dtype", np.dtype(object))]
    return None if all(dtype.kind == "f" for dtype in dtypes) else names


def joined_rows(samples: Samples, columns: list[Any]) -> Samples:
    """Return each row's cells in the order of `columns`, as one text. Texts stay as they are."""
    if isinstance(samples.data, list) and all(isinstance(row, str) for row in samples.data):
        return samples
    cells = [map(spell, column_with_gaps(samples, name).data) for name in columns]
    return Samples([" ".join(filter(None, row)) for row in zip(*cells, strict=True)], samples.name)
