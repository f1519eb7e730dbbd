"""Writes a whole kernel matrix to the array that the user gets."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ..runtime import Floats, Job, muted, require_memory, spans, steps
from ..runtime.atomic import reserve
from ..runtime.progress import OUT_OF_MEMORY
from ..samples import Corpus, Samples
from ..samples.containers import NO_SAMPLES
from .builder import mirror
from .matrix import Matrix, finite_diagonal

# Engines index a row and vectorise over columns, so against this few columns the sides are swapped.
_NARROW = 16
# A band is mirrored while its pages are still in memory, and is tall enough for its columns to fill
# whole pages. A memmap is then never read back from the disk.
_BAND_BYTES, _MIN_BAND_ROWS = 1 << 29, 1024

MakeMatrix: TypeAlias = Callable[[Corpus, Job], Matrix]


def check_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if (kind := np.dtype(dtype)) not in (np.float32, np.float64):
        raise ValueError(f"The matrix must be float64 or float32; got {kind}")
    return kind


def prepare_output(shape: tuple[int, int], out: Floats | None, dtype: DTypeLike | None) -> Floats:
    if out is not None and not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array or memmap; got {type(out).__name__}")
    # To NumPy, a dtype of None is float64.
    kind = check_dtype(out.dtype if dtype is None and out is not None else np.dtype(dtype))
    if out is None:
        hint = "Pass out= with a numpy.memmap on disk, or dtype=numpy.float32, or fewer samples."
        what = f"A {shape[0]:,} × {shape[1]:,} matrix of {kind}"
        require_memory(shape[0] * shape[1] * kind.itemsize, what, hint)
        return np.empty(shape, kind)
    if out.shape != shape or out.dtype != kind:
        given = f"{out.shape} and {out.dtype}"
        raise ValueError(f"out must have the shape {shape} and dtype {kind}; got {given}")
    if not (out.flags.c_contiguous and out.flags.writeable and out.flags.aligned):
        raise ValueError("out must be writable, aligned and C-ordered, as numpy.empty makes it")
    if isinstance(out, np.memmap) and out.filename and out.mode != "c":
        file = Path(out.filename)
        # A small view of a huge sparse file must not claim the whole of it.
        if file.is_file() and file.stat().st_size < 2 * out.nbytes:
            reserve(file)
    return out


def write(
    make_matrix: MakeMatrix, rows: Samples, columns: Samples | None, out: Floats, job: Job
) -> None:
    """Set `out` to the matrix of `rows` with `columns` or themselves, in halves if memory fails."""
    try:
        return _write_whole(make_matrix, rows, columns, out, job)
    except MemoryError as error:
        # Splitting comes after this handler, whose traceback holds the failed attempt's memory.
        if out.size <= 1:
            raise _naming(error, rows, columns) from None
    if columns is None:
        first, second = _halves(rows)
        for top, side in steps(job, [(first, first), (second, second), (second, first)], [1, 1, 2]):
            others = None if top == side else rows.take(side)
            write(make_matrix, rows.take(top), others, out[top, side], job)
        # The blocks on the diagonal are mirrored again, which changes nothing.
        for band in _bands(out, second.start):
            with muted(job):
                mirror(out[: band.stop, : band.stop], band.start, job)
    elif len(columns) == 1 or (len(rows) > 1 and rows.bulk() > columns.bulk()):
        for half in steps(job, _halves(rows)):
            write(make_matrix, rows.take(half), columns, out[half], job)
    else:
        for half in steps(job, _halves(columns)):
            write(make_matrix, rows, columns.take(half), out[:, half], job)


def in_halves(compute: Callable[..., Floats], *sides: Samples) -> Floats:
    """Return `compute(*sides)`, a result for each sample, in halves if it runs out of memory."""
    try:
        return compute(*sides)
    except MemoryError as error:
        if len(sides[0]) <= 1:
            raise _naming(error, *sides) from None
    halves = ([side.take(half) for side in sides] for half in _halves(sides[0]))
    return np.concatenate([in_halves(compute, *half) for half in halves])


def diagonal(make_matrix: MakeMatrix, samples: Samples, job: Job) -> Floats:
    values = in_halves(lambda x: finite_diagonal(make_matrix(Corpus(NO_SAMPLES, x), job)), samples)
    return values.astype(float)


def check_samples(make_matrix: MakeMatrix, samples: Samples, job: Job) -> None:
    """Raise for a bad sample by encoding them all. Too many for memory are no error here."""
    with suppress(MemoryError):
        make_matrix(Corpus(NO_SAMPLES, samples), job)


def kernel_rows(
    make_matrix: MakeMatrix, rows: Samples, columns: Samples | None, job: Job
) -> Floats:
    gram = np.empty((len(rows), len(rows if columns is None else columns)))
    write(make_matrix, rows, columns, gram, job)
    return gram


def _naming(error: MemoryError, *sides: Samples | None) -> MemoryError:
    names = " with ".join(side.name(0) for side in sides if side)
    error.args = (f"{names}: {str(error) or OUT_OF_MEMORY}",)
    return error


def _halves(samples: Samples) -> list[slice]:
    return spans(len(samples), (len(samples) + 1) // 2)


def _bands(out: Floats, start: int = 0) -> list[slice]:
    height = max(_MIN_BAND_ROWS, _BAND_BYTES // (out.shape[1] * out.itemsize))
    return [slice(top, min(top + height, len(out))) for top in range(start, len(out), height)]


def _write_whole(
    make_matrix: MakeMatrix, rows: Samples, columns: Samples | None, out: Floats, job: Job
) -> None:
    if columns is not None and len(columns) < min(len(rows), _NARROW):
        swapped = np.empty(out.shape[::-1], out.dtype)
        _write_whole(make_matrix, columns, rows, swapped, job)
        out[...] = swapped.T
        return
    corpus = Corpus(rows) if columns is None else Corpus(columns, rows)
    matrix, bands = make_matrix(corpus, job), _bands(out) if out.size else []
    widths = [band.stop if corpus.rows is None else corpus.n_columns for band in bands]
    for band, width in steps(job, list(zip(bands, widths, strict=True)), widths):
        numbers = np.arange(band.start, band.stop) + corpus.first_row
        matrix.fill(numbers, out[band, :width], lower=corpus.rows is None)
        if corpus.rows is None:
            with muted(job):
                mirror(out[:width, :width], band.start, job)
        matrix.check(numbers, out[band, :width])
