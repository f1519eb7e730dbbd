"""Writes a whole kernel matrix to the array that the user gets."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._machine import require_memory
from .._native.gram import mirror
from .._native.job import Job
from .._structures.samples import Corpus, Samples
from .._typing import Floats
from .matrix import Matrix, check_finite

# Engines index a row and vectorise over columns, so against this few columns the sides are swapped.
_NARROW = 16


def prepare_output(shape: tuple[int, int], out: Any, dtype: DTypeLike | None) -> Floats:
    if out is not None and not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array or memmap; got {type(out).__name__}")
    if dtype is None:
        dtype = np.float64 if out is None else out.dtype
    kind = np.dtype(dtype)
    if kind not in (np.float32, np.float64):
        raise ValueError(f"The matrix must be float64 or float32; got {kind}")
    if out is None:
        require_memory(
            shape[0] * shape[1] * kind.itemsize,
            f"A {shape[0]:,} × {shape[1]:,} matrix of {kind}",
            "Pass out= with a numpy.memmap on disk, or dtype=numpy.float32, or fewer samples.",
        )
        return np.empty(shape, kind)
    if out.shape != shape or out.dtype != kind:
        raise ValueError(
            f"out must have the shape {shape} and dtype {kind}; got {out.shape} and {out.dtype}"
        )
    if not (out.flags.c_contiguous and out.flags.writeable and out.flags.aligned):
        raise ValueError("out must be writable, aligned and C-ordered, as numpy.empty makes it")
    return out


def write(
    make_matrix: Callable[[Corpus, Job], Matrix],
    rows: Samples,
    columns: Samples | None,
    out: Floats,
    job: Job,
) -> None:
    """Set `out` to the matrix of `rows` with `columns`, or with themselves."""
    if columns is not None and len(columns) < min(len(rows), _NARROW):
        swapped = np.empty(out.shape[::-1], out.dtype)
        write(make_matrix, columns, rows, swapped, job)
        out[...] = swapped.T
        return
    corpus = Corpus(rows) if columns is None else Corpus(columns, rows)
    matrix = make_matrix(corpus, job)
    if out.size == 0:
        return
    matrix.fill(np.arange(corpus.first_row, len(corpus)), out, lower=columns is None)
    if columns is None:
        mirror(out, job)
    if not matrix.is_bounded:
        check_finite(out, lambda i, j: f"{rows.name(i)} with {corpus.name(j)}")
