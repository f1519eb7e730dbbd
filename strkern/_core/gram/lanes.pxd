from libcpp.pair cimport pair
from libcpp.vector cimport vector

from ..runtime.common cimport i64
from .builder cimport Engine
from ..samples.sequences cimport Sequences


cdef enum:
    MAX_LANES = 512


cdef class LaneEngine(Engine):
    cdef Sequences sequences
    cdef i64 n_lanes
    cdef vector[pair[i64, i64]] by_length

    cdef int load(self, const i64* columns, i64 n_columns, i64 length) except -1 nogil
    cdef int compare(self, i64 i, double* totals) except -1 nogil
