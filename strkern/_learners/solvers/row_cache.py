"""Rows of a training set's Gram matrix, computed in batches and kept while there is room."""

import numpy as np

from ..._core.gram.matrix import Matrix, finite_diagonal
from ..._core.gram.output import diagonal, kernel_rows, write, write_bands
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.machine import available_memory
from ..._core.runtime.types import Floats, Integers
from ..._core.samples.containers import Corpus, Samples

CACHE_BYTES = 1 << 30

_ROWS_PER_THREAD = 32


class RowCache:
    """The samples are indexed once, or for each batch in blocks if their index would not fit."""

    def __init__(self, kernel: Kernel, samples: Samples, job: Job) -> None:
        self.kernel, self.samples, self.job, n = kernel, samples, job, len(samples)
        self.matrix: Matrix | None
        try:
            self.matrix = kernel._matrix(Corpus(samples), job)
        except MemoryError:
            self.matrix = None
        room = min(CACHE_BYTES, available_memory() // 4, kernel._max_cache_bytes)
        capacity = max(1, min(n, room // (8 * n)))
        wanted = capacity // 4 if self.matrix is None else _ROWS_PER_THREAD * job.n_threads
        self.batch_size = max(1, min(wanted, capacity // 2))
        # Untouched pages cost nothing, so an easy problem never takes the whole of this.
        self.rows = np.empty((capacity, n))
        self.slots = np.full(n, -1)  # by sample
        self.owners = np.full(capacity, -1)  # by slot
        self.last_use, self.clock = np.arange(-capacity, 0), 0

    def diagonal(self) -> Floats:
        if self.matrix is None:
            return diagonal(self.kernel._matrix, self.samples, self.job)
        return finite_diagonal(self.matrix)

    def lacks(self, samples: Integers) -> Integers:
        """The positions in `samples` of those with no row."""
        return np.flatnonzero(self.slots[samples] < 0)

    def __contains__(self, i: int) -> bool:
        return bool(self.slots[i] >= 0)

    def __getitem__(self, i: int) -> Floats:
        self.clock += 1
        self.last_use[self.slots[i]] = self.clock
        row: Floats = self.rows[self.slots[i]]
        return row

    @property
    def can_hold_all(self) -> bool:
        return len(self.rows) == len(self.samples)

    def fetch_all(self) -> None:
        """By symmetry, all the rows cost as much as half of them do one by one."""
        self.slots, self.owners = np.arange(len(self.rows)), np.arange(len(self.rows))
        if self.matrix is None:
            write(self.kernel._matrix, self.samples, None, self.rows, self.job)
        else:
            write_bands(self.matrix, self.rows)

    def fetch(self, batch: Integers) -> None:
        """Compute these rows, in place of those that have gone unused the longest."""
        if self.matrix is None:
            values = kernel_rows(
                self.kernel._matrix, self.samples.take(batch), self.samples, self.job
            )
        else:
            values = self.matrix.block(batch, len(self.samples))
            self.matrix.check(batch, values)
        slots = np.argpartition(self.last_use, len(batch) - 1)[: len(batch)]
        evicted = self.owners[slots]
        self.slots[evicted[evicted >= 0]] = -1
        self.rows[slots], self.owners[slots], self.slots[batch] = values, batch, slots
        self.last_use[slots] = self.clock
