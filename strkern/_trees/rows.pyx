"""Rows of a tree kernel: sweep a tree through a forest, and spread the sums to their trees."""

cimport cython
from libc.stdint cimport INT32_MAX

from .._core.runtime.common cimport Wide, i32, i64, lift, number
from .forest cimport Occurrence
from .._core.runtime.job cimport Job, tick
from .sweep cimport TreeSweep, sweep


@cython.final
cdef class SharedSubtrees(TreeSweep):
    """Computes a row by sweeping its tree through one forest of all the columns."""

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        return add_tree(self, i, start, stop, values)

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        return add_tree(self, i, start, stop, values)


@cython.final
cdef class PairwiseTrees(TreeSweep):
    """Indexes the row's tree alone in a forest of its own, and sweeps each column through it."""

    def __cinit__(self):
        self.pairwise = True

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        return add_pairs(self, i, start, stop, values)

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        return add_pairs(self, i, start, stop, values)


cdef int add_pairs(TreeSweep self, i64 i, i64 start, i64 stop, number* values) except -1 nogil:
    cdef i64 j
    self.forest.index(self.trees, i, i + 1, self)
    for j in range(start, stop):
        add_tree(self, j, i, i + 1, values + (j - start))
    return 0


cdef inline void add_occurrence(Occurrence at, const number* sums, number* values) noexcept nogil:
    values[at.tree] = values[at.tree] + lift(at.count, values) * sums[at.member]


cdef int add_tree(TreeSweep self, i64 i, i64 start, i64 stop, number* values) except -1 nogil:
    """Add the values of tree i with the forest's trees, which begin at `start`, up to `stop`."""
    cdef const Occurrence* occurrences
    cdef const number* sums
    cdef i32 group
    cdef i64 n, quarter, place, part
    sweep(self, i, stop, values)
    for group in self.met_groups:
        sums = <number*>self.sums.data() + self.forest.member_starts[group]
        occurrences = self.forest.occurrences.data() + self.forest.occurrence_starts[group]
        n = self.forest.occurrence_starts[group + 1] - self.forest.occurrence_starts[group]
        n = occurrences_before(occurrences, n, stop)
        # Neighbours often add to one tree, and so wait for each other. Four quarters do not.
        quarter = n // 4
        for place in range(quarter):
            for part in range(4):
                add_occurrence(occurrences[part * quarter + place], sums, values - start)
        for place in range(4 * quarter, n):
            add_occurrence(occurrences[place], sums, values - start)
        tick(self, n)
    return 0


cdef inline i64 occurrences_before(const Occurrence* occurrences, i64 n, i64 stop) noexcept nogil:
    cdef const Occurrence* low = occurrences
    while n > 1:
        low += n // 2 * (low[n // 2].tree < stop)
        n -= n // 2
    return low - occurrences + (low.tree < stop)


@cython.final
cdef class TreeScorer(TreeSweep):
    """Scores trees from their sweeps' sums, with a weight for each output and member."""

    cdef const double[:, ::1] weights
    cdef double[:, ::1] scores

    cdef int run(self, i64 item) except -1 nogil:
        cdef const double* sums
        cdef const double* weights
        cdef i64 n_outputs = self.scores.shape[1], member, k
        cdef double total
        cdef i32 group
        sweep(self, item, INT32_MAX, <double*>NULL)
        for group in self.met_groups:
            sums = self.sums.data() + self.forest.member_starts[group]
            for k in range(n_outputs):
                weights, total = &self.weights[k, self.forest.member_starts[group]], 0
                # Four terms a step, since the compiler may not reorder a floating-point sum.
                for member in range(0, self.widths[group] - 3, 4):
                    total += (
                        (sums[member] * weights[member] + sums[member + 1] * weights[member + 1])
                        + sums[member + 2] * weights[member + 2]
                        + sums[member + 3] * weights[member + 3]
                    )
                for member in range(self.widths[group] // 4 * 4, self.widths[group]):
                    total += sums[member] * weights[member]
                self.scores[item, k] += total
            tick(self, self.widths[group] * n_outputs)
        return 0


def score_trees(trees, forest, decays, weights, scores, Job job):
    """Add each tree's raw scores to its row. `weights` has a row for each output."""

    def make_scorer():
        cdef TreeScorer scorer = TreeScorer(trees, forest, *decays)
        scorer.weights, scorer.scores = weights, scores
        return scorer

    job.run(make_scorer, len(scores), True)
