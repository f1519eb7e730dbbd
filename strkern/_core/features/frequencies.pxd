from libcpp.vector cimport vector

from ..runtime.common cimport i64
from .rows cimport Row, Rows


cdef class SharedRows:
    cdef vector[Row] rows
    cdef Rows whole  # owns the memory
    cdef readonly i64 n_samples, n_features, n_entries
    cdef readonly object singleton_values, owners, signatures
