from libcpp.pair cimport pair
from libcpp.vector cimport vector

from ..runtime.common cimport Wide, i64
from ..runtime.job cimport Worker
from ..samples.sequences cimport Sequences


# Raw values of some rows against the columns [start, stop), each row `stride` after the last.
cdef struct Strip:
    const i64* rows
    i64 height
    i64 start
    i64 stop
    bint lower  # a row needs only the columns up to itself
    double* values
    i64 stride


cdef inline i64 row_stop(const Strip* strip, i64 r) noexcept nogil:
    return max(strip.start, min(strip.stop, strip.rows[r] + 1)) if strip.lower else strip.stop


cdef class Engine(Worker):
    cdef i64 strip_height  # the number of rows that it likes to get at once
    cdef bint pairwise  # it takes any range of samples as columns, not only [0, stop)
    cdef bint has_wide_rows

    cdef int add_strip(self, const Strip* strip) except -1 nogil
    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil
    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil


cdef enum:
    MAX_LANES = 512


cdef class LaneEngine(Engine):
    cdef Sequences sequences
    cdef i64 n_lanes
    cdef vector[pair[i64, i64]] by_length

    cdef int load(self, const i64* columns, i64 n_columns, i64 length) except -1 nogil
    cdef int compare(self, i64 i, double* totals) except -1 nogil
