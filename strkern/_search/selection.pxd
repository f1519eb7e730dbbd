from libcpp.atomic cimport atomic
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from .._core.runtime.common cimport i32, i64
from .._core.runtime.job cimport Worker

# The negated value and the position, so that the best match is the least. An exact copy of the
# query has the number of samples taken off its position.
ctypedef pair[double, i32] Match


cdef class Selection:
    cdef i64 k, max_matches
    cdef double min_value
    cdef const i64[::1] excluded, next_copies, query_spellings, spellings
    cdef public double[::1] penalties  # by row, or empty
    cdef vector[vector[Match]] matches
    cdef atomic[i64] n_matches


cdef class Selector(Worker):
    cdef Selection selection
    cdef i64 query
    cdef double bar  # no value below it can be kept
    cdef vector[Match] best

    cdef void begin(self, i64 query) noexcept nogil
    cdef int offer(self, i64 row, double score) except -1 nogil
    cdef bint keep(self, Match match) except -1 nogil
    cdef int finish(self) except -1 nogil
