"""Products or minima of sparse rows of real numbers, a row at a time (Gustavson 1978)."""

cimport cython

import numpy as np

from ..runtime.common cimport i32, i64
from .builder cimport Engine
from ..runtime.job cimport tick


@cython.final
cdef class Compressed:
    """A SciPy CSR or CSC matrix with sorted indices, in fixed types."""

    cdef const i64[::1] starts
    cdef const i32[::1] indices
    cdef const double[::1] values

    def __init__(self, matrix):
        self.starts = np.ascontiguousarray(matrix.indptr, np.int64)
        self.indices = np.ascontiguousarray(matrix.indices, np.int32)
        self.values = np.ascontiguousarray(matrix.data, np.float64)


@cython.final
cdef class SparseRows(Engine):
    cdef Compressed by_sample, by_feature
    cdef bint minimum

    def __init__(self, by_sample, by_feature, minimum):
        self.by_sample, self.by_feature, self.minimum = by_sample, by_feature, minimum

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        cdef i64 entry, feature, first, last, p
        cdef const i32* samples
        cdef const double* others
        cdef double own
        for entry in range(self.by_sample.starts[i], self.by_sample.starts[i + 1]):
            feature, own = self.by_sample.indices[entry], self.by_sample.values[entry]
            first, last = self.by_feature.starts[feature], self.by_feature.starts[feature + 1]
            if first == last:
                continue
            samples, others = &self.by_feature.indices[0], &self.by_feature.values[0]
            for p in range(first, last):
                if samples[p] >= stop:
                    break
                values[samples[p]] += min(own, others[p]) if self.minimum else own * others[p]
            tick(self, last - first)
        return 0
