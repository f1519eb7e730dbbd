"""Rows of a tree kernel: sweep a tree through a forest, and spread the sums to their trees."""

cimport cython

from .common cimport Wide, i32, i64, lift, number
from .forest cimport Occurrence
from .job cimport tick
from .tree_sweep cimport TreeSweep, sweep


@cython.final
cdef class SharedSubtrees(TreeSweep):
    """Its forest has all the columns."""

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        return add_tree(self, i, start, stop, values)

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        return add_tree(self, i, start, stop, values)


@cython.final
cdef class PairwiseTrees(TreeSweep):
    """Plants the row's tree alone in a forest of its own, and sweeps each column through it."""

    def __cinit__(self):
        self.pairwise = True

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        return add_pairs(self, i, start, stop, values)

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        return add_pairs(self, i, start, stop, values)


cdef int add_pairs(TreeSweep self, i64 i, i64 start, i64 stop, number* values) except -1 nogil:
    cdef i64 j
    self.forest.build(self.trees, i, i + 1, self)
    for j in range(start, stop):
        add_tree(self, j, i, i + 1, values + (j - start))
    return 0


cdef int add_tree(TreeSweep self, i64 i, i64 start, i64 stop, number* values) except -1 nogil:
    """Add the values of tree i with the forest's trees, which begin at `start`, up to `stop`."""
    cdef const Occurrence* occurrence
    cdef const Occurrence* end
    cdef const number* sums
    cdef i32 group
    sweep(self, i, stop, values)
    for group in self.met_groups:
        sums = <number*>self.sums.data() + self.forest.member_starts[group]
        occurrence = self.forest.occurrences.data() + self.forest.occurrence_starts[group]
        end = self.forest.occurrences.data() + self.forest.occurrence_starts[group + 1]
        tick(self, end - occurrence)
        while occurrence < end and occurrence.tree < stop:
            values[occurrence.tree - start] = (
                values[occurrence.tree - start]
                + lift(occurrence.count, values) * sums[occurrence.member]
            )
            occurrence += 1
    return 0
