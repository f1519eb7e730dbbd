from libcpp.pair cimport pair
from libcpp.vector cimport vector

from .automaton cimport Automaton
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
    cdef PairTable numbers, latest
    cdef vector[pair[i32, i32]] by_length

    cdef int cut(
        self, Automaton automaton, const i32* z, i64 length, i32 max_length, Worker worker
    ) except -1 nogil
    cdef int join_up(self, Automaton automaton, Worker worker) except -1 nogil
