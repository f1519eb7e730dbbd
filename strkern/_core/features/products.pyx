"""A factor for each feature and output, in memory that does not grow with their product."""

import numpy as np

from ..runtime.common cimport NONE, i32, i64
from ..runtime.job cimport Job
from ..runtime.vector_loops cimport add_scaled
from .rows cimport Rows


cdef class Multipliers:
    """For features that are numbered as in `FeatureStatistics`, and a class for each output.

    `by_frequency` has the factors in outputs whose class lacks a feature: row 0 for a feature of no
    sample, row 1 for a singleton, and the row in `ranks` for a shared one. Where the class has the
    feature, its factor is in the CSR matrix `exceptions`, or for a singleton in `of_members`.
    `owners` has each singleton's sample or -1, and the CSR matrix `classes` each sample's classes.
    """

    def __reduce__(self):
        return Multipliers, self.arguments

    def __init__(self, by_frequency, ranks, exceptions, of_members, owners, classes):
        self.arguments = by_frequency, ranks, exceptions, of_members, owners, classes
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

    def of_features(self, const i32[::1] features, i64 first, i64 width):
        """Return the factors of these known features, in `width` outputs from the `first`."""
        cdef i64 index
        cdef float[:, ::1] rows = np.empty((features.shape[0], width), np.float32)
        for index in range(features.shape[0]):
            fill_multipliers(self, features[index], first, width, &rows[index, 0])
        return rows.base

    def to_array(self, n_features, first, width):
        return self.of_features(np.arange(n_features, dtype=np.int32), first, width)

    def of_singletons(self, const i64[::1] owners, i64 first, i64 width):
        """Return the factors of these samples' singletons, in `width` outputs from the `first`.

        An owner of -1 gets those of an unseen feature. Outputs beyond the last have 0.
        """
        cdef i64 n_used = min(width, self.n_outputs - first), index
        cdef float[:, ::1] rows = np.zeros((owners.shape[0], width), np.float32)
        for index in range(owners.shape[0]):
            fill_for_singleton(self, owners[index], first, n_used, &rows[index, 0])
        return rows.base

    def weighted_sums(
        self, Rows rows, const double[::1] weights, const double[::1] later_weights, Job job
    ):
        """Return `Rows.weighted_sums` under these factors, with a column for each output."""
        cdef i64 n_known = weights.shape[0], i, entry, feature
        cdef const double[::1] values = rows.all_values()
        cdef float[::1] factors = np.empty(self.n_outputs, np.float32)
        cdef double weight
        cdef double[:, ::1] sums = np.zeros((rows.n_samples, self.n_outputs))
        for i in range(rows.n_samples):
            for entry in range(rows.arrays.starts[i], rows.arrays.starts[i + 1]):
                feature = rows.arrays.features[entry]
                if feature < n_known:
                    weight = weights[feature]
                    fill_multipliers(self, feature, 0, self.n_outputs, &factors[0])
                else:
                    weight = later_weights[feature - n_known]
                    fill_for_singleton(self, NONE, 0, self.n_outputs, &factors[0])
                weight *= values[entry]
                add_scaled(&sums[i, 0], &factors[0], weight, self.n_outputs, job.avx2)
        return sums.base
