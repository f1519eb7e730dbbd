from libcpp.vector cimport vector

from .._core.gram.builder cimport Engine
from .._core.runtime.common cimport i32, i64, number
from .._lexicon.similarity cimport Similarities
from .forest cimport Forest, Trees


cdef enum:
    # Few children have more later siblings than this.
    NEAR = 3


# A node whose sweep is under way. Rows and tables are indices in the engine's pool.
cdef struct Frame:
    i32 node
    i32 group
    i32 row
    i32 largest  # child
    i32 largest_row
    i32 child  # the next to be used; NONE until the largest has been swept
    i32 slot
    i32 table
    i32 table_size
    double table_scale


cdef class TreeSweep(Engine):
    cdef Trees trees
    cdef Forest forest
    cdef double decay, depth_decay, leaf_factor
    cdef double shares[NEAR + 1][NEAR]  # of an ending, by the number of later siblings and the gap
    cdef Similarities similarities
    cdef vector[Frame] frames
    cdef vector[vector[double]] pool
    cdef vector[i32] free_rows
    cdef vector[i32] met_groups
    cdef vector[i32] widths  # by group: its members in the columns at hand, or NONE if not yet met
    cdef vector[char] has_sums  # by group
    cdef vector[double] sums  # by member


cdef int sweep(TreeSweep self, i64 i, i64 stop, number* kind) except -1 nogil
