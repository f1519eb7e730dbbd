"""Finds the rows of a sparse matrix with the largest dot products, and reads few of the others.

Columns go from common to rare. Let r(x, f) be the norm of x over the columns up to f. By
Cauchy-Schwarz, those add at most r(x, f) · r(z, f) to x · z (Anastasiu and Karypis 2014).

Each column's postings are sorted by falling r. A query takes its columns from the rarest, and walks
each list only while that bound is at least the *slack*, a share of the *bar*: the score that a row
must reach to be kept. The bound falls from column to column, so what a pair's sum misses is under
the slack. A row is a candidate once its sum reaches the bar less the slack, and only candidates are
scored in full. Scoring the best of them early raises the bar.

Sums and norms are rounded up, and only choose the candidates. Scores are in float64.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint32_t
from libc.string cimport memset
from libcpp.algorithm cimport nth_element, sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport i32, i64, prefetch
from .._core.runtime.job cimport Job, Worker, tick
from .selection cimport Selection, Selector

cdef enum:
    # A posting's r is in this many steps of the largest norm.
    NORM_STEPS = 255
    QUERIES_PER_ITEM = 32
    COLUMNS_PER_ITEM = 64
    MIN_COUNTING_SORT = 48
    PREFETCH_DISTANCE = 8

cdef double SLACK_SHARE = 0.6
cdef i64 POSTINGS_PER_SCORE = 100
# The product of two such values is still a positive float32.
cdef float LEAST_VALUE = 1e-18
cdef float LEAST_SUM = 1e-37
cdef double LEAST_NORM = 1e-150
cdef float SCORED = -INFINITY

cdef i64 stats[4]
def tune(a, b):
    global SLACK_SHARE, POSTINGS_PER_SCORE
    SLACK_SHARE = a
    POSTINGS_PER_SCORE = b
    r = [stats[i] for i in range(4)]
    for i in range(4): stats[i] = 0
    return r


# The lowest byte of the value is r, which only rounds the value up further.
cdef union Packed:
    float value
    uint32_t bits


cdef struct Posting:
    i32 row
    Packed packed


cdef struct Span:
    const Posting* start
    const Posting* stop


# The negated sum and the row, so that the most promising is the least.
ctypedef pair[float, i32] Candidate


cdef inline i32 norm_of(Posting posting) noexcept nogil:
    return posting.packed.bits & NORM_STEPS


cdef class SparseRows:
    """A CSR matrix, whose values are not negative."""

    cdef const i64[::1] starts
    cdef const i32[::1] columns
    cdef const double[::1] values

    def __init__(self, matrix):
        self.starts = matrix.indptr.astype(np.int64, copy=False)
        self.columns = matrix.indices.astype(np.int32, copy=False)
        self.values = matrix.data

    @cython.final
    cdef inline double norm(self, i64 row) noexcept nogil:
        cdef double total = 0
        cdef i64 entry
        for entry in range(self.starts[row], self.starts[row + 1]):
            total += self.values[entry] * self.values[entry]
        return max(sqrt(total), LEAST_NORM)


@cython.final
cdef class InvertedIndex:
    """Posting lists of the `distinct` rows. In each, a block's postings are together."""

    cdef SparseRows rows
    cdef const i64[::1] distinct, block_starts, blocks
    cdef i64[::1] list_starts
    cdef i64[::1] memory
    cdef Posting* postings
    cdef double max_norm, least_penalty

    def __init__(self, fitted, catalog, blocks, Job job):
        matrix = fitted.features
        self.least_penalty = fitted.self_values.min(where=fitted.self_values > 0, initial=1e300) / 2
        self.rows = SparseRows(matrix)
        self.distinct = catalog.distinct
        self.block_starts = catalog.block_starts
        self.blocks = blocks
        self.list_starts = np.zeros(matrix.shape[1] + 2, np.int64)
        with nogil:
            self.count_postings()
        self.memory = np.empty(self.list_starts[matrix.shape[1] + 1] + 1, np.int64)
        self.postings = <Posting*>&self.memory[0]
        with nogil:
            self.transpose()
        job.check_in()
        self.add_norms(np.zeros(matrix.shape[0]))
        job.run(lambda: ListSorter(self), matrix.shape[1] // COLUMNS_PER_ITEM + 1)

    cdef inline i64 n_columns(self) noexcept nogil:
        return self.list_starts.shape[0] - 2

    cdef void count_postings(self) noexcept nogil:
        """Leave each list's start one place late, where `transpose` moves it to the next's."""
        cdef i64 i, row, entry, column
        for i in range(self.distinct.shape[0]):
            row = self.distinct[i]
            self.max_norm = max(self.max_norm, self.rows.norm(row))
            for entry in range(self.rows.starts[row], self.rows.starts[row + 1]):
                self.list_starts[self.rows.columns[entry] + 2] += 1
        for column in range(self.n_columns()):
            self.list_starts[column + 2] += self.list_starts[column + 1]

    cdef void transpose(self) noexcept nogil:
        cdef double scale = 1 / self.max_norm
        cdef i64* cursors = &self.list_starts[1]
        cdef i64 i, entry
        cdef Posting posting
        for i in range(self.distinct.shape[0]):
            posting.row = self.distinct[i]
            for entry in range(self.rows.starts[posting.row], self.rows.starts[posting.row + 1]):
                posting.packed.value = max(self.rows.values[entry] * scale, LEAST_VALUE)
                posting.packed.bits = (posting.packed.bits | NORM_STEPS) + 1
                self.postings[cursors[self.rows.columns[entry]]] = posting
                cursors[self.rows.columns[entry]] += 1

    cdef void add_norms(self, double[::1] squares) noexcept:
        cdef Posting* posting
        cdef i64 i
        with nogil:
            for i in range(self.list_starts[self.n_columns()]):
                posting = &self.postings[i]
                squares[posting.row] += <double>posting.packed.value * posting.packed.value
                posting.packed.bits |= min(
                    <i32>(NORM_STEPS * sqrt(squares[posting.row])) + 1, NORM_STEPS
                )

    cdef inline const Posting* first_from(self, Span span, i64 block) noexcept nogil:
        """Return the first posting of this block or a later one."""
        cdef const Posting* middle
        while span.start < span.stop:
            middle = span.start + (span.stop - span.start) // 2
            if self.blocks[middle.row] < block:
                span.start = middle + 1
            else:
                span.stop = middle
        return span.start

    cdef inline Span whole_list(self, i64 column) noexcept nogil:
        cdef const i64* starts = &self.list_starts[column]
        return Span(self.postings + starts[0], self.postings + starts[1])

    cdef inline Span in_block(self, Span span, i64 block) noexcept nogil:
        if self.block_starts.shape[0] > 2:
            span.start = self.first_from(span, block)
            span.stop = self.first_from(span, block + 1)
        return span

    def search(self, encoded, rows, blocks, Selection selection, Job job):
        """Offer the selection its matches for these `rows` of a matrix, each in its block or -1."""
        queries = SparseRows(encoded.features)
        least_penalty = self.least_penalty if selection.penalties.shape[0] else 0
        job.run(
            lambda: Searcher(self, queries, rows, blocks, selection, least_penalty),
            (len(rows) + QUERIES_PER_ITEM - 1) // QUERIES_PER_ITEM,
            True,
        )


@cython.final
cdef class ListSorter(Worker):
    cdef InvertedIndex index
    cdef vector[Posting] spare

    def __init__(self, index):
        self.index = index

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * COLUMNS_PER_ITEM, column
        cdef Span rest, span
        for column in range(first, min(first + COLUMNS_PER_ITEM, self.index.n_columns())):
            rest = self.index.whole_list(column)
            while rest.start < rest.stop:
                span = self.index.in_block(rest, self.index.blocks[rest.start.row])
                if span.stop - span.start < MIN_COUNTING_SORT:
                    insertion_sort(<Posting*>span.start, span.stop - span.start)
                else:
                    self.counting_sort(<Posting*>span.start, span.stop - span.start)
                rest.start = span.stop
        return 0

    cdef int counting_sort(self, Posting* postings, i64 size) except -1 nogil:
        cdef i64 cursors[NORM_STEPS + 1]
        cdef i64 start = 0, norm
        memset(cursors, 0, sizeof(cursors))
        self.spare.assign(postings, postings + size)
        for posting in self.spare:
            cursors[norm_of(posting)] += 1
        for norm in range(NORM_STEPS, -1, -1):
            start += cursors[norm]
            cursors[norm] = start - cursors[norm]
        for posting in self.spare:
            postings[cursors[norm_of(posting)]] = posting
            cursors[norm_of(posting)] += 1
        return 0


cdef inline void insertion_sort(Posting* postings, i64 size) noexcept nogil:
    cdef Posting posting
    cdef i64 i, place
    for i in range(1, size):
        posting = postings[i]
        place = i
        while place and norm_of(postings[place - 1]) < norm_of(posting):
            postings[place] = postings[place - 1]
            place -= 1
        postings[place] = posting


@cython.final
cdef class Searcher(Selector):
    """Sums, the slack and the threshold are in units of the query's norm times the largest."""

    cdef InvertedIndex index
    cdef SparseRows rows, queries
    cdef const i64[::1] query_rows, query_blocks
    cdef double least_penalty, norm, slack
    cdef double[::1] dense_query
    cdef float[::1] sums
    cdef vector[i32] columns, candidates
    cdef vector[double] norms
    cdef vector[Span] walked
    cdef vector[Candidate] ranked
    cdef i64 n_candidates, n_walked
    cdef bint is_done

    def __init__(self, InvertedIndex index, queries, rows, blocks, selection, least_penalty):
        self.index = index
        self.rows = index.rows
        self.queries = queries
        self.query_rows = rows
        self.query_blocks = blocks
        self.selection = selection
        self.least_penalty = least_penalty
        self.dense_query = np.zeros(index.n_columns())
        self.sums = np.zeros(index.blocks.shape[0], np.float32)

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * QUERIES_PER_ITEM, query
        for query in range(first, min(first + QUERIES_PER_ITEM, self.query_rows.shape[0])):
            if self.query_blocks[query] >= 0:
                self.begin(query)
                self.load(self.query_rows[query])
                self.search(self.query_blocks[query])
                self.clear()
                self.finish()
        return 0

    cdef int load(self, i64 row) except -1 nogil:
        cdef double squares = 0
        cdef i64 entry
        cdef i32 column
        self.norm = self.queries.norm(row)
        for entry in range(self.queries.starts[row], self.queries.starts[row + 1]):
            self.columns.push_back(self.queries.columns[entry])
            self.dense_query[self.queries.columns[entry]] = self.queries.values[entry]
            prefetch(&self.index.list_starts[self.queries.columns[entry]])
        sort(self.columns.begin(), self.columns.end())
        for column in self.columns:
            squares += self.value_in(column) ** 2
            self.norms.push_back(sqrt(squares))
            prefetch(self.index.whole_list(column).start)
        return 0

    cdef inline double value_in(self, i64 column) noexcept nogil:
        """Return the query's value over its norm, raised by all that float32 sums could lose."""
        cdef double margin = 1 + 2e-7 * (self.columns.size() + 4)
        return max(margin * self.dense_query[column] / self.norm, LEAST_VALUE)

    cdef inline double scaled_bar(self) noexcept nogil:
        return max(self.bar + self.least_penalty, 0) / self.norm / self.index.max_norm

    cdef inline float threshold(self) noexcept nogil:
        return max(self.scaled_bar() - self.slack if self.is_done else (1 - SLACK_SHARE) * self.scaled_bar(), LEAST_SUM)

    cdef int search(self, i64 block) except -1 nogil:
        cdef i64 k = self.selection.k, next_scoring = 0, i
        cdef Span span
        self.slack = 0
        self.is_done = False
        if self.selection.penalties.shape[0]:
            self.score_smallest(block)
        for i in range(<i64>self.columns.size() - 1, -1, -1):
            span = self.index.in_block(self.index.whole_list(self.columns[i]), block)
            if self.n_walked + (span.stop - span.start) > next_scoring + POSTINGS_PER_SCORE * k and self.n_candidates:
                self.score_candidates(k)
                next_scoring = 2 * self.n_walked
            self.slack = SLACK_SHARE * self.scaled_bar()
            if self.norms[i] < self.slack:
                break
            self.walk(span, self.value_in(self.columns[i]), <i32>(NORM_STEPS * self.slack / self.norms[i]))
        self.is_done = True
        while self.n_candidates:
            self.score_candidates(k)
            k *= 4
        return 0

    cdef int score_smallest(self, i64 block) except -1 nogil:
        """The nearest rows may share nothing with the query: then they have the least norms."""
        cdef i64 start = self.index.block_starts[block], i
        for i in range(start, min(start + self.selection.k, self.index.block_starts[block + 1])):
            self.score(self.index.distinct[i])
        return 0

    cdef int walk(self, Span span, float value, i32 max_skipped_norm) except -1 nogil:
        cdef size_t room = self.n_candidates + (span.stop - span.start) + 1
        if self.candidates.size() < room:
            self.candidates.resize(room)
        cdef const Posting* posting = span.start
        cdef float* sums = &self.sums[0]
        cdef i32* candidate = self.candidates.data() + self.n_candidates
        cdef float threshold = self.threshold(), before, after
        while posting < span.stop and norm_of(posting[0]) > max_skipped_norm:
            before = sums[posting.row]
            after = sums[posting.row] = before + value * posting.packed.value
            if after >= threshold and before < threshold:
                candidate[0] = posting.row
                candidate += 1
            posting += 1
        self.n_candidates = candidate - self.candidates.data()
        self.n_walked += posting - span.start
        self.walked.push_back(Span(span.start, posting))
        return tick(self, posting - span.start + 10)

    cdef int score_candidates(self, i64 at_most) except -1 nogil:
        """Score the candidates with the largest sums, and drop those now under the threshold."""
        cdef float threshold = self.threshold()
        cdef i64 size = 0, i, row
        stats[2] += self.n_candidates
        self.ranked.resize(self.n_candidates + 1)
        for i in range(self.n_candidates):
            row = self.candidates[i]
            self.ranked[size] = Candidate(-self.sums[row], row)
            size += self.sums[row] >= threshold
        if at_most < size:
            nth_element(self.ranked.begin(), self.ranked.begin() + at_most, self.ranked.begin() + size)
        at_most = min(at_most, size)
        self.n_candidates = size - at_most
        for i in range(self.n_candidates):
            self.candidates[i] = self.ranked[at_most + i].second
        for i in range(at_most):
            prefetch(&self.rows.starts[self.ranked[i].second])
        for i in range(-PREFETCH_DISTANCE, at_most):
            if i + PREFETCH_DISTANCE < at_most:
                self.prefetch_row(self.ranked[i + PREFETCH_DISTANCE].second)
            if i >= 0 and self.sums[self.ranked[i].second] >= self.threshold():
                self.score(self.ranked[i].second)
        return 0

    cdef inline void prefetch_row(self, i64 row) noexcept nogil:
        cdef i64 start = self.rows.starts[row], entry
        for entry in range(start, min(start + 64, self.rows.starts[row + 1]), 8):
            prefetch(&self.rows.columns[entry])
            prefetch(&self.rows.values[entry])

    cdef int score(self, i64 row) except -1 nogil:
        cdef double total = 0
        cdef i64 entry
        stats[1] += 1
        for entry in range(self.rows.starts[row], self.rows.starts[row + 1]):
            total += self.dense_query[self.rows.columns[entry]] * self.rows.values[entry]
        self.sums[row] = SCORED
        self.offer(row, total)
        return tick(self, self.rows.starts[row + 1] - self.rows.starts[row])

    cdef void clear(self) noexcept nogil:
        cdef const Posting* posting
        cdef i32 column
        stats[0] += self.n_walked
        if self.selection.penalties.shape[0] or 16 * self.n_walked > self.sums.shape[0]:
            memset(&self.sums[0], 0, self.sums.shape[0] * sizeof(float))
        else:
            for span in self.walked:
                posting = span.start
                while posting < span.stop:
                    self.sums[posting.row] = 0
                    posting += 1
        for column in self.columns:
            self.dense_query[column] = 0
        self.columns.clear()
        self.norms.clear()
        self.walked.clear()
        self.n_walked = 0
