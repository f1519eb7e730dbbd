"""A factor for each feature and output, in memory that does not grow with their product."""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from ..runtime.common cimport prefetch
from ..runtime.job cimport Job, tick
from ..runtime.vector_loops cimport add_scaled
from .rows cimport Row, Rows, RowWorker, n_items_of, value_at


@cython.final
cdef class Multipliers:
    """For features that are numbered as in `FeatureStatistics`, and a class for each output.

    Parameters
    ----------
    by_frequency
        The factors in outputs whose class lacks the feature. Row 0 is for a feature that no sample
        has, and row 1 for a singleton.
    ranks
        The row of `by_frequency` for each shared feature.
    exceptions
        A CSR matrix of the shared features' factors in the outputs whose class has them.
    of_members
        For each output, the factor of a singleton whose owner is in its class.
    owners, classes
        The sample of each singleton or -1, and a CSR matrix of each sample's classes.
    """

    def __init__(self, by_frequency, ranks, exceptions, of_members, owners, classes):
        self.n_outputs = len(of_members)
        self.by_frequency = by_frequency
        self.ranks = ranks
        self.starts = exceptions.indptr.astype(np.int64, copy=False)
        self.outputs = exceptions.indices.astype(np.int32, copy=False)
        self.exceptions = exceptions.data
        self.of_members = of_members
        self.owners = owners
        self.class_starts = classes.indptr.astype(np.int64, copy=False)
        self.classes = classes.indices.astype(np.int32, copy=False)
        self.table = np.empty((0, self.n_outputs), np.float32)

    def to_array(self, i64 n_features, i64 first, i64 width):
        """Return the factors of the first features, in `width` outputs from the `first`."""
        cdef i64 feature
        result = np.empty((n_features, width), np.float32)
        cdef float[:, ::1] rows = result
        with nogil:
            for feature in range(n_features):
                fill_multipliers(self, feature, first, width, &rows[feature, 0])
        return result

    def of_singletons(self, const i64[::1] owners, i64 first, i64 width):
        """Return the factors of these samples' singletons, in `width` outputs from the `first`.

        An owner of -1 gets those of an unseen feature. Outputs beyond the last have 0.
        """
        cdef i64 n_used = min(width, self.n_outputs - first), index
        result = np.zeros((owners.shape[0], width), np.float32)
        cdef float[:, ::1] rows = result
        for index in range(owners.shape[0]):
            fill_for_singleton(self, owners[index], first, n_used, &rows[index, 0])
        return result

    def cache(self, i64 n_cells):
        """Write out the rows of the most frequent features, which are then quicker to read."""
        n_features = min(n_cells // self.n_outputs, self.ranks.shape[0])
        self.table = self.to_array(n_features, 0, self.n_outputs)

    def weighted_sums(self, Rows rows, weights, later_weights, Job job):
        """Return `Rows.weighted_sums` under these factors, with a column for each output."""
        sums = np.zeros((rows.n_samples, self.n_outputs))
        job.run(lambda: RowSummer(self, rows, weights, later_weights, sums), n_items_of(rows))
        return sums


@cython.final
cdef class RowSummer(RowWorker):
    cdef Multipliers multipliers
    cdef const double[::1] weights, later_weights
    cdef double[:, ::1] sums
    cdef vector[float] scratch

    def __init__(self, multipliers, rows, weights, later_weights, sums):
        self.multipliers = multipliers
        self.rows = rows
        self.weights = weights
        self.later_weights = later_weights
        self.sums = sums
        self.scratch.resize(sums.shape[1] + 16)

    cdef int visit(self, i64 i, Row row) except -1 nogil:
        cdef i64 n_known = self.weights.shape[0], n = self.sums.shape[1], entry, feature
        cdef double weight
        for entry in range(row.size):
            self.fetch(row.features[min(entry + 12, row.size - 1)])
            feature = row.features[entry]
            if feature < n_known:
                weight = self.weights[feature]
            else:
                weight = self.later_weights[feature - n_known]
            add_scaled(
                &self.sums[i, 0], multipliers_of(self.multipliers, feature, self.scratch.data()),
                value_at(row, entry) * weight, n, self.job.avx2,
            )
        return tick(self, row.size * n)

    cdef inline void fetch(self, i64 feature) noexcept nogil:
        cdef i64 line
        if feature < self.weights.shape[0]:
            prefetch(&self.weights[feature])
        if feature < self.multipliers.table.shape[0]:
            for line in range(self.multipliers.n_outputs // 16 + 1):
                prefetch(&self.multipliers.table[feature, 0] + 16 * line)
        elif feature < self.multipliers.ranks.shape[0]:
            prefetch(&self.multipliers.ranks[feature])
            prefetch(&self.multipliers.starts[feature])
