"""A factor for each feature and output, in memory that does not grow with their product."""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from ..runtime.common cimport prefetch
from ..runtime.job cimport Job, Worker, tick
from .rows cimport Row, Rows, row_of, value_at


cdef extern from "scaled_sums.hpp" namespace "strkern" nogil:
    void add_scaled(double* total, const float* terms, double factor, i64 n, bint avx2)


cdef enum:
    ROWS_PER_ITEM = 32


@cython.final
cdef class Multipliers:
    """Feature f has table[places[f]], which rare features share, but for its own `exceptions`.

    Those are a SciPy CSR matrix with a row for each feature.
    """

    def __init__(self, table, places, exceptions):
        self.table, self.places = table, places
        self.starts = exceptions.indptr.astype(np.int64)
        self.outputs, self.exceptions = exceptions.indices.astype(np.int32), exceptions.data

    def weighted_sums(self, Rows rows, weights, later_weights, Job job):
        """As `Rows.weighted_sums`, with a column for each output."""
        sums = np.zeros((rows.n_samples, self.table.shape[1]))
        n_items = (rows.n_samples + ROWS_PER_ITEM - 1) // ROWS_PER_ITEM
        job.run(lambda: Summer(self, rows, weights, later_weights, sums), n_items)
        return sums


@cython.final
cdef class Summer(Worker):
    cdef Multipliers multipliers
    cdef Rows rows
    cdef const double[::1] weights, later_weights
    cdef double[:, ::1] sums
    cdef vector[float] scratch

    def __init__(self, multipliers, rows, weights, later_weights, sums):
        self.multipliers, self.rows, self.sums = multipliers, rows, sums
        self.weights, self.later_weights = weights, later_weights
        self.scratch.resize(sums.shape[1])

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 i
        for i in range(item * ROWS_PER_ITEM, min((item + 1) * ROWS_PER_ITEM, self.rows.n_samples)):
            self.add_row(row_of(self.rows.arrays, i), &self.sums[i, 0])
        return 0

    cdef int add_row(self, Row row, double* sums) except -1 nogil:
        cdef i64 n_known = self.weights.shape[0], n = self.sums.shape[1], entry, feature
        cdef double weight
        for entry in range(row.size):
            feature = row.features[min(entry + 16, row.size - 1)]
            if feature < n_known:
                prefetch(&self.multipliers.table[self.multipliers.places[feature], 0])
                prefetch(&self.multipliers.starts[feature])
                prefetch(&self.weights[feature])
            feature = row.features[entry]
            if feature < n_known:
                weight = self.weights[feature]
            else:
                weight = self.later_weights[feature - n_known]
            add_scaled(
                sums, multipliers_of(self.multipliers, feature, self.scratch.data()),
                value_at(row, entry) * weight, n, self.job.avx2,
            )
        return tick(self, row.size * n)
