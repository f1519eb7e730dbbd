"""Dense products through BLAS, under a job's thread limit and open to Ctrl-C."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from .job import Job
from .machine import ProcessLock
from .progress import spans
from .types import Floats

_SMALL_PRODUCT = 1e6
_MULTIPLICATIONS_PER_CALL = 4e9
# The limit is process-wide, and two that overlapped would leave it stuck.
_limit_lock = ProcessLock()


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def blas_threads(n_threads: int) -> Iterator[None]:
    """Let BLAS use at most this many threads, which go on spinning for a while after a call."""
    if all(library["num_threads"] <= n_threads for library in _blas().info()):
        yield
    else:
        with _limit_lock, _blas().limit(limits=n_threads):
            yield


def dot_rows(rows: Floats, columns: Floats, job: Job) -> Floats:
    """Return ``rows @ columns.T``."""
    if rows.size * len(columns) < _SMALL_PRODUCT:
        return rows @ columns.T
    product = np.empty((len(rows), len(columns)))
    for band in spans(len(rows), int(_MULTIPLICATIONS_PER_CALL // columns.size) + 1):
        job.check_in()
        with blas_threads(job.n_threads):
            np.matmul(rows[band], columns.T, out=product[band])
    return product
