"""Finds the rows of a sparse matrix with the largest dot products, and reads few of the others.

Columns go from common to rare. Let r(x, f) be the norm of x over the columns up to f. By
Cauchy-Schwarz, those add at most r(x, f) · r(z, f) to x · z (Anastasiu and Karypis 2014).

Each column's postings are sorted by falling r. The *bar* is the score that a row must reach to be
kept, and it is split into a *threshold* and a *slack*. A query takes its columns from the rarest,
and walks each list only while the bound is at least the slack. The bound falls from column to
column, so what a pair's sum misses is under the slack. A row is a candidate once its sum reaches
the threshold, and only candidates are scored in full. Scoring the best early raises the bar.

Sums and norms are fixed-point numbers, rounded up, and only choose the candidates. Scores are in
float64.
"""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport INT32_MIN, uint32_t
from libc.string cimport memset
from libcpp.algorithm cimport nth_element, sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport i32, i64, prefetch, u64
from .._core.runtime.job cimport Job, Worker, tick
from .selection cimport Selection, Selector

cdef enum:
    # A posting's value and its r are in this many steps of the largest norm.
    VALUE_STEPS = 1 << 30
    NORM_STEPS = 255
    # A sum is in this many steps of the largest norm times the query's.
    SUM_STEPS = 1 << 29
    QUERIES_PER_ITEM = 64
    COLUMNS_PER_ITEM = 64
    MIN_COUNTING_SORT = 48
    PREFETCH_DISTANCE = 8
    POSTINGS_PER_SCORE = 10

# A lower threshold means fewer postings to walk, and more candidates to score. Few rows that are
# not alike reach a cosine of MAX_THRESHOLD, so a bar that rises past it adds only to the slack.
cdef double MAX_THRESHOLD = 0.22
cdef double THRESHOLD_SHARE = 0.6
cdef double LEAST_NORM = 1e-150
# More than float64 can lose from a cosine.
cdef double ROUNDING = 1e-9


cdef struct Posting:
    i32 row
    uint32_t value  # its lowest byte is r, which only rounds it up further


cdef struct Span:
    const Posting* start
    const Posting* stop


# The negated sum and the row, so that the most promising is the least.
ctypedef pair[i32, i32] Candidate


cdef inline i32 norm_of(Posting posting) noexcept nogil:
    return posting.value & NORM_STEPS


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
    cdef inline double dot(self, i64 row, const double* dense) noexcept nogil:
        cdef i64 stop = self.starts[row + 1], entry = self.starts[row]
        cdef double even = 0, odd = 0
        while entry + 1 < stop:
            even += dense[self.columns[entry]] * self.values[entry]
            odd += dense[self.columns[entry + 1]] * self.values[entry + 1]
            entry += 2
        if entry < stop:
            even += dense[self.columns[entry]] * self.values[entry]
        return even + odd

    def alike_together(self, const i64[::1] rows, blocks):
        """Return an order of the `rows` by their first columns, so that lists stay in the cache."""
        cdef u64[::1] keys = np.zeros(rows.shape[0], np.uint64)
        cdef i64 i, start, entry
        for i in range(rows.shape[0]):
            start = self.starts[rows[i]]
            for entry in range(min(self.starts[rows[i] + 1] - start, 4)):
                keys[i] |= <u64>(self.columns[start + entry] & 0xFFFF) << (48 - 16 * entry)
        return np.lexsort((keys, blocks))


@cython.final
cdef class InvertedIndex:
    """Posting lists of the `distinct` rows. In each, a block's postings are together."""

    cdef SparseRows rows
    cdef const i64[::1] distinct, block_starts, blocks
    cdef i64[::1] list_starts, memory
    cdef Posting* postings
    cdef i64 n_columns
    cdef double max_norm, least_penalty

    def __init__(self, fitted, catalog, blocks, Job job):
        matrix = fitted.features
        self.least_penalty = fitted.self_values.min(where=fitted.self_values > 0, initial=1e300) / 2
        self.rows = SparseRows(matrix)
        self.distinct = catalog.distinct
        self.block_starts = catalog.block_starts
        self.blocks = blocks
        self.n_columns = matrix.shape[1]
        self.list_starts = np.zeros(self.n_columns + 2, np.int64)
        with nogil:
            self.count_postings()
        self.memory = np.empty(self.list_starts[self.n_columns + 1] + 1, np.int64)
        self.postings = <Posting*>&self.memory[0]
        cdef double[::1] squares = np.zeros(matrix.shape[0])
        with nogil:
            self.transpose()
            self.add_norms(squares)
        job.run(lambda: ListSorter(self), matrix.shape[1] // COLUMNS_PER_ITEM + 1)

    cdef void count_postings(self) noexcept nogil:
        """Leave each list's start one place late, where `transpose` moves it to the next's."""
        cdef i64 i, row, entry, column
        for i in range(self.distinct.shape[0]):
            row = self.distinct[i]
            self.max_norm = max(self.max_norm, self.rows.norm(row))
            for entry in range(self.rows.starts[row], self.rows.starts[row + 1]):
                self.list_starts[self.rows.columns[entry] + 2] += 1
        for column in range(self.n_columns):
            self.list_starts[column + 2] += self.list_starts[column + 1]

    cdef void transpose(self) noexcept nogil:
        cdef double scale = VALUE_STEPS / self.max_norm
        cdef i64* cursors = &self.list_starts[1]
        cdef i64 i, entry
        cdef Posting posting
        for i in range(self.distinct.shape[0]):
            posting.row = self.distinct[i]
            for entry in range(self.rows.starts[posting.row], self.rows.starts[posting.row + 1]):
                posting.value = (<uint32_t>(self.rows.values[entry] * scale) | NORM_STEPS) + 1
                self.postings[cursors[self.rows.columns[entry]]] = posting
                cursors[self.rows.columns[entry]] += 1

    cdef void add_norms(self, double[::1] squares) noexcept nogil:
        cdef i64 i
        for i in range(self.list_starts[self.n_columns]):
            posting = &self.postings[i]
            squares[posting.row] += <double>posting.value * posting.value
            norm = sqrt(squares[posting.row]) / <double>VALUE_STEPS
            posting.value |= min(<i32>(NORM_STEPS * norm) + 1, NORM_STEPS)

    cdef inline const Posting* first_from(self, Span span, i64 block) noexcept nogil:
        """Return the first posting of this block or a later one."""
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

    def search(self, queries, Selection selection, Job job):
        """Offer the selection the matches of each query in its block."""
        features = SparseRows(queries.encoded.features)
        order = features.alike_together(queries.rows, queries.blocks)
        n_items = (len(order) + QUERIES_PER_ITEM - 1) // QUERIES_PER_ITEM
        job.run(lambda: Searcher(self, features, queries, order, selection), n_items, True)


@cython.final
cdef class ListSorter(Worker):
    cdef InvertedIndex index
    cdef vector[Posting] spare

    def __init__(self, index):
        self.index = index

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * COLUMNS_PER_ITEM, column
        cdef Span rest, span
        for column in range(first, min(first + COLUMNS_PER_ITEM, self.index.n_columns)):
            rest = self.index.whole_list(column)
            while rest.start < rest.stop:
                span = self.index.in_block(rest, self.index.blocks[rest.start.row])
                if span.stop - span.start < MIN_COUNTING_SORT:
                    sort(<Posting*>span.start, <Posting*>span.stop, has_larger_norm)
                else:
                    self.counting_sort(<Posting*>span.start, span.stop - span.start)
                rest.start = span.stop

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


cdef inline bint has_larger_norm(Posting a, Posting b) noexcept nogil:
    return norm_of(a) > norm_of(b)


@cython.final
cdef class Searcher(Selector):
    """The slack and the threshold are in units of the query's norm times the largest.

    A candidate's sum has its sign bit set, so that it does not reach the threshold a second time.
    """

    cdef InvertedIndex index
    cdef SparseRows rows, queries
    cdef const i64[::1] order, query_rows, query_blocks
    cdef double least_penalty, norm
    cdef double[::1] dense_query
    cdef i32[::1] sums
    cdef vector[i32] columns, candidates, smallest
    cdef vector[double] norms
    cdef vector[Span] walked
    cdef vector[Candidate] ranked
    cdef i64 n_candidates, n_walked

    def __init__(self, InvertedIndex index, features, queries, order, Selection selection):
        self.index = index
        self.rows = index.rows
        self.queries = features
        self.order = order
        self.query_rows = queries.rows
        self.query_blocks = queries.blocks
        self.selection = selection
        self.least_penalty = index.least_penalty if selection.penalties.shape[0] else 0
        self.dense_query = np.zeros(index.n_columns)
        self.sums = np.zeros(index.blocks.shape[0], np.int32)

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * QUERIES_PER_ITEM, i, query
        for i in range(first, min(first + QUERIES_PER_ITEM, self.order.shape[0])):
            query = self.order[i]
            if self.query_blocks[query] >= 0:
                self.begin(query)
                self.load(self.query_rows[query])
                self.search(self.query_blocks[query])
                self.clear()
                self.finish()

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
            squares += (self.dense_query[column] / self.norm) ** 2
            self.norms.push_back(sqrt(squares) + ROUNDING)
            prefetch(self.index.whole_list(column).start)

    cdef inline double scaled_bar(self) noexcept nogil:
        cdef double bar = (self.bar + self.least_penalty) / self.norm / self.index.max_norm
        return min(max(bar - ROUNDING, 0), 2)

    cdef inline double threshold(self) noexcept nogil:
        return min(THRESHOLD_SHARE * self.scaled_bar(), MAX_THRESHOLD)

    cdef int search(self, i64 block) except -1 nogil:
        cdef i64 k = self.selection.k, next_scoring = 0, n_postings, i
        cdef double slack = 0
        cdef Span span
        if self.selection.penalties.shape[0]:
            self.score_smallest(block)
        for i in range(<i64>self.columns.size() - 1, -1, -1):
            span = self.index.in_block(self.index.whole_list(self.columns[i]), block)
            n_postings = self.n_walked + (span.stop - span.start)
            if self.n_candidates and n_postings > next_scoring + POSTINGS_PER_SCORE * k:
                self.score_candidates(k, self.threshold())
                next_scoring = 2 * self.n_walked
            slack = self.scaled_bar() - self.threshold()
            if self.norms[i] < slack:
                break
            self.walk(span, self.columns[i], <i32>(NORM_STEPS * slack / self.norms[i]))
        while self.n_candidates:
            self.score_candidates(k, self.scaled_bar() - slack)
            k *= 4

    cdef int score_smallest(self, i64 block) except -1 nogil:
        """The nearest rows may share nothing with the query: then they have the least norms."""
        cdef i64 start = self.index.block_starts[block], i
        for i in range(start, min(start + self.selection.k, self.index.block_starts[block + 1])):
            self.smallest.push_back(self.index.distinct[i])
            self.sums[self.smallest.back()] = INT32_MIN
            self.score(self.smallest.back())

    cdef int walk(self, Span span, i64 column, i32 max_skipped_norm) except -1 nogil:
        cdef size_t room = self.n_candidates + (span.stop - span.start)
        if self.candidates.size() < room:
            self.candidates.resize(room)
        cdef const Posting* posting = span.start
        cdef i32* sums = &self.sums[0]
        cdef i32* candidate = self.candidates.data() + self.n_candidates
        cdef i32 threshold = <i32>(self.threshold() * <double>SUM_STEPS), row, total
        # With this factor, the upper half of a product is in steps of a sum.
        cdef u64 factor = <u64>(self.dense_query[column] / self.norm * 2.0 ** 31) + 1
        while posting < span.stop and norm_of(posting[0]) > max_skipped_norm:
            row = posting.row
            total = sums[row] + <i32>(factor * posting.value >> 32) + 1
            sums[row] = total
            if total >= threshold:
                sums[row] = total | INT32_MIN
                candidate[0] = row
                candidate += 1
            posting += 1
        self.n_candidates = candidate - self.candidates.data()
        self.n_walked += posting - span.start
        self.walked.push_back(Span(span.start, posting))
        return tick(self, posting - span.start + 10)

    cdef int score_candidates(self, i64 at_most, double threshold) except -1 nogil:
        """Drop the candidates that are under the threshold, and score those with the best sums."""
        cdef i64 size = 0, i
        cdef i32 row, total, least = <i32>(threshold * <double>SUM_STEPS)
        self.ranked.resize(max(self.ranked.size(), <size_t>self.n_candidates))
        for i in range(self.n_candidates):
            row = self.candidates[i]
            total = self.sums[row] & ~INT32_MIN
            if total >= least:
                self.ranked[size] = Candidate(-total, row)
                size += 1
            else:
                self.sums[row] = total
        cdef Candidate* ranked = self.ranked.data()
        at_most = min(at_most, size)
        nth_element(ranked, ranked + at_most, ranked + size)
        self.n_candidates = size - at_most
        for i in range(self.n_candidates):
            self.candidates[i] = self.ranked[at_most + i].second
        for i in range(at_most):
            prefetch(&self.rows.starts[self.ranked[i].second])
        for i in range(-PREFETCH_DISTANCE, at_most):
            if i + PREFETCH_DISTANCE < at_most:
                self.prefetch_row(self.ranked[i + PREFETCH_DISTANCE].second)
            if i >= 0:
                self.score(self.ranked[i].second)

    cdef inline void prefetch_row(self, i64 row) noexcept nogil:
        cdef i64 start = self.rows.starts[row], entry
        for entry in range(start, min(start + 64, self.rows.starts[row + 1]), 8):
            prefetch(&self.rows.columns[entry])
            prefetch(&self.rows.values[entry])

    cdef int score(self, i64 row) except -1 nogil:
        self.offer(row, self.rows.dot(row, &self.dense_query[0]))
        return tick(self, self.rows.starts[row + 1] - self.rows.starts[row])

    cdef void clear(self) noexcept nogil:
        cdef i32* sums = &self.sums[0]
        cdef i32 row, column
        cdef i64 i
        if 16 * self.n_walked > self.sums.shape[0]:
            memset(sums, 0, self.sums.shape[0] * sizeof(i32))
        else:
            for span in self.walked:
                for i in range(span.stop - span.start):
                    sums[span.start[i].row] = 0
        for row in self.smallest:
            sums[row] = 0
        for column in self.columns:
            self.dense_query[column] = 0
        self.columns.clear()
        self.norms.clear()
        self.walked.clear()
        self.smallest.clear()
        self.n_walked = 0
