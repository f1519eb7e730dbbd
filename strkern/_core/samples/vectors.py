"""Samples as the rows of one dense or sparse float64 matrix."""

import reprlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from .containers import Corpus, Samples, describe, is_frame

# Vectors given as {index: float} state no width, so all get one that any index fits.
_INDEXED_WIDTH = 2**31 - 1


def vectors_of(samples: Samples) -> Any:
    data = samples.data.to_numpy() if is_frame(samples.data) else samples.data
    if isinstance(data, list) and data and all(map(sparse.issparse, data)):
        rows = [row.reshape(1, -1) for row in data]
        _check_widths(samples.name, [row.shape[1] for row in rows])
        data = sparse.vstack(rows)
    elif isinstance(data, list) and data and all(map(is_indexed, data)):
        values = [value for row in data for value in row.values()]
        entries = values, [i for row in data for i in row], np.cumsum([0, *map(len, data)])
        data = sparse.csr_array(entries, (len(data), _INDEXED_WIDTH), np.float64)
    if sparse.issparse(data) and data.ndim == 2 and data.dtype.kind != "c":
        matrix = sparse.csr_array(data, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        bad = np.searchsorted(matrix.indptr, np.flatnonzero(~np.isfinite(matrix.data)), "right") - 1
    else:
        matrix = _stack_dense(samples, data)
        bad = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
    if len(bad):
        raise ValueError(f"{samples.name(int(bad[0]))} holds NaN or infinity. Drop or fill it")
    return matrix


def is_indexed(sample: Any) -> bool:
    return isinstance(sample, dict) and all(
        type(index) is int and 0 <= index < _INDEXED_WIDTH and isinstance(value, float)
        for index, value in sample.items()
    )


def _stack_dense(samples: Samples, data: Any) -> Any:
    """Stack rows of plain numbers in one call, and any others one by one to name a bad row."""
    is_plain = isinstance(data, list) and set(map(type, data)) <= {list, tuple, np.ndarray}
    if is_plain or isinstance(data, np.ndarray):
        with suppress(ValueError):
            if (stacked := np.asarray(data)).ndim == 2 and stacked.dtype.kind in "biuf":
                return np.ascontiguousarray(stacked, np.float64)
    rows = []
    for index, sample in enumerate(data):
        try:
            if isinstance(sample, dict):
                raise ValueError("a sparse vector maps whole numbers below 2³¹ - 1 to floats")
            if np.iscomplexobj(sample):
                raise ValueError("Complex data not supported")
            if np.ma.is_masked(sample):
                raise ValueError("it has masked values")
            # NumPy would read "007" as a number.
            if any(isinstance(value, str | bytes) for value in np.asarray(sample, object).ravel()):
                raise ValueError("it holds text")
            rows.append(np.asarray(sample, np.float64))
            if rows[-1].ndim != 1:
                raise ValueError("Reshape your data, or use .on([column]) for one numeric column")
        except (OverflowError, TypeError, ValueError) as error:
            raise (TypeError if isinstance(error, TypeError) else ValueError)(
                f"{samples.name(index)} is {describe(sample)}; expected a numeric vector: {error}"
            ) from None
    _check_widths(samples.name, list(map(len, rows)))
    return np.array(rows) if rows else np.empty((0, 0))


def _check_widths(name: Callable[[int], str], widths: list[int]) -> None:
    for index, width in enumerate(widths):
        if width != widths[0]:
            raise ValueError(f"{name(index)} has {width} numbers, and {name(0)} has {widths[0]}")


def encode_vectors(corpus: Corpus) -> Any:
    names = [list(part.data.columns) for part in corpus.parts if is_frame(part.data)]
    if len(names) == 2 and names[0] != names[1]:
        both = f"the columns {reprlib.repr(names[1])} and {reprlib.repr(names[0])}"
        raise ValueError(f"The tables have {both}. Select the same columns, in the same order")
    parts = [vectors_of(part) for part in corpus.parts if len(part)]
    if len(parts) < 2:
        return parts[0] if parts else np.empty((0, 0))
    _check_widths(lambda i: corpus.parts[i].name(0), [part.shape[1] for part in parts])
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.vstack(parts)
