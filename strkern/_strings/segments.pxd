from libcpp.vector cimport vector

from .automaton cimport Automaton, Match
from .._core.runtime.common cimport PairTable, i32, i64
from .._core.runtime.job cimport Worker


# The substrings of one state that are longer than `above` and at most `length` long.
cdef struct Segment:
    i32 state
    i32 above
    i32 length
    i32 count  # in the text
    i32 stop  # where they first end in it
    i32 parent  # has the next shorter suffixes


cdef class Segments:
    cdef vector[Segment] found
    cdef vector[i32] longest  # the segment of the longest match at each position, or NONE
    cdef vector[i32] by_length  # the segments, shortest first
    cdef vector[i32] buckets
    cdef PairTable numbers  # of the segments, by state and length
    cdef PairTable latest_in_state

    cdef int find(
        self, Automaton automaton, const i32* z, i64 length, i32 max_length, Worker worker
    ) except -1 nogil
    cdef i32 add_suffixes(self, Automaton automaton, Match match, i32 stop) except -2 nogil
    cdef int sort_by_length(self, i32 longest) except -1 nogil
    cdef int link_within_states(self, Automaton automaton, Worker worker) except -1 nogil
    cdef void sum_counts(self) noexcept nogil
