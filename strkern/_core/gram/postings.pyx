"""Explicit features as posting lists: each has a weight, and (sample, count) pairs by sample."""

cimport cython

import numpy as np

FEATURE = np.dtype([("start", np.int64), ("weight", np.float64)])
POSTING = np.dtype([("sample", np.int32), ("count", np.int32)])


@cython.final
cdef class Postings:
    def __init__(self, i64 n_features, i64 n_postings):
        """Room for the lists, which the caller fills. Both arrays end in a sentinel."""
        self.features = self.feature_array = np.empty(n_features + 1, FEATURE)
        self.postings = self.posting_array = np.empty(n_postings + 1, POSTING)
        self.n_features = n_features
        self.features[n_features] = Feature(start=n_postings, weight=0)
