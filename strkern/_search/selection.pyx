"""Keeps each query's k best matches, in a heap whose top is the worst of them.

An engine offers one row for all its copies. Matches are ranked by their value, which is the score
less the row's penalty, if there are any: with half the self-value, the best is the nearest.
"""

from libc.string cimport memcpy
from libcpp.algorithm cimport make_heap, pop_heap, push_heap, sort

import numpy as np

from .._core.runtime.common cimport NONE, u64
from .._core.runtime.job cimport Job, tick

cdef enum:
    ROUNDED_BITS = 8


class TooManyMatchesError(MemoryError):
    """More matches were found than a `Selection` has room for."""


cdef inline double without_noise(double score) noexcept nogil:
    """Round off the last bits, so that a copy scores just 1 and equal scores tie."""
    cdef u64 bits
    memcpy(&bits, &score, sizeof(u64))
    bits = (bits + (1 << (ROUNDED_BITS - 1))) >> ROUNDED_BITS << ROUNDED_BITS
    memcpy(&score, &bits, sizeof(u64))
    return score


cdef class Selection:
    """What is wanted for some queries, and what has been found.

    Among equal values, rows of the query's spelling come first. A k of None keeps all.
    """

    def __init__(self, index, queries, k, min_value, max_matches):
        self.k = min(k or index.n_samples, index.n_samples)
        self.min_value = min_value
        self.max_matches = max_matches
        self.excluded = queries.excluded
        self.query_spellings = queries.spellings
        self.spellings = index.spellings.fitted
        self.next_copies = index.catalog.next_copies
        self.penalties = np.empty(0)
        self.matches.resize(len(queries.rows))

    def add_band(self, scores, queries, rows, Job job):
        """Finish some queries, from a matrix of their scores with all the rows they may match."""
        job.run(lambda: BandSelector(self, scores, queries, rows), len(queries))

    def arrays(self):
        """Return the query, the row and the value of each match."""
        cdef i64 query, entry = 0
        cdef i64[::1] queries = np.empty(self.n_matches.load(), np.int64)
        cdef i64[::1] rows = np.empty(self.n_matches.load(), np.int64)
        cdef double[::1] values = np.empty(self.n_matches.load())
        for query in range(self.excluded.shape[0]):
            for match in self.matches[query]:
                queries[entry] = query
                rows[entry] = match.second + (self.spellings.shape[0] if match.second < 0 else 0)
                values[entry] = -match.first
                entry += 1
        return np.asarray(queries), np.asarray(rows), np.asarray(values)


cdef class Selector(Worker):
    cdef void begin(self, i64 query) noexcept nogil:
        self.query = query
        self.bar = self.selection.min_value
        self.best.clear()

    cdef int offer(self, i64 row, double score) except -1 nogil:
        cdef double value = without_noise(score)
        if self.selection.penalties.shape[0]:
            value -= without_noise(self.selection.penalties[row])
        if value < self.bar:
            return 0
        cdef i64 lead = 0
        if self.selection.spellings[row] == self.selection.query_spellings[self.query]:
            lead = self.selection.spellings.shape[0]
        while row != NONE:
            # Copies come in order of position, so once one is refused, all the rest would be.
            if row != self.selection.excluded[self.query]:
                if not self.keep(Match(-value, row - lead)):
                    break
            row = self.selection.next_copies[row]

    cdef bint keep(self, Match match) except -1 nogil:
        """Add a match if it is among the best, and return whether it is."""
        cdef size_t k = self.selection.k
        if self.best.size() < k:
            self.best.push_back(match)
            if self.best.size() < k:
                return True
            make_heap(self.best.begin(), self.best.end())
        elif match < self.best.front():
            pop_heap(self.best.begin(), self.best.end())
            self.best[k - 1] = match
            push_heap(self.best.begin(), self.best.end())
        else:
            return False
        self.bar = -self.best.front().first
        return True

    cdef int finish(self) except -1 nogil:
        cdef i64 size = self.best.size()
        if size and self.selection.n_matches.fetch_add(size) + size > self.selection.max_matches:
            raise TooManyMatchesError
        sort(self.best.begin(), self.best.end())
        self.selection.matches[self.query].assign(self.best.begin(), self.best.end())
        return tick(self, 20 * size)


cdef class BandSelector(Selector):
    cdef const double[:, ::1] scores
    cdef const i64[::1] queries, rows

    def __init__(self, selection, scores, queries, rows):
        self.selection = selection
        self.scores = scores
        self.queries = queries
        self.rows = rows

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 column
        self.begin(self.queries[item])
        for column in range(self.rows.shape[0]):
            self.offer(self.rows[column], self.scores[item, column])
        return self.finish()
