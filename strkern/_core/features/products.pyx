"""Σᵢ coefᵢ · xᵢ for each feature and output, in memory that does not grow with the outputs.

The most frequent features have their sums written out, a row for each. The others keep their
posting lists, and a new sample that has one adds up the coefficients of the few samples in its
list.
"""

cimport cython
from libc.string cimport memset
from libcpp.vector cimport vector

import numpy as np

from ..runtime.common cimport i32, i64, prefetch
from ..runtime.job cimport Job, Worker, tick
from .multipliers cimport Multipliers, multipliers_of
from .rows cimport Row, Rows, row_of, value_at

cdef enum:
    ROWS_PER_ITEM = 16
    # Features are dealt out to threads in runs, so that few cache lines are shared.
    RUN_BITS = 8

# The sums that are written out take no more memory than the rows that they came from.
CELLS_PER_ENTRY = 0.5


@cython.final
cdef class ProductTable:
    """`coef` has a row for each sample, and a column for each output."""

    cdef const double[:, ::1] coef
    cdef double[:, ::1] sums
    cdef i64[::1] places  # a feature's row of `sums`, or else -1 - the start of its list
    cdef i32[::1] samples  # each list ends in -1
    cdef double[::1] values  # beside the samples, unless all are 1
    cdef i64 n_outputs
    # The outputs in which each sample has a coefficient, which with many outputs are few.
    cdef const i64[::1] output_starts
    cdef const i32[::1] outputs
    cdef const double[::1] nonzero

    def __init__(self, Rows rows, i64 n_features, coef, Job job):
        self.coef, self.n_outputs = coef, coef.shape[1]
        is_used = coef != 0
        self.output_starts, self.nonzero = np.append(0, is_used.sum(axis=1).cumsum()), coef[is_used]
        self.outputs = (np.flatnonzero(is_used) % self.n_outputs).astype(np.int32)
        frequencies = rows.frequencies(n_features)
        n_at_least = np.bincount(frequencies, minlength=1)[::-1].cumsum()[::-1]
        room = max(CELLS_PER_ENTRY * len(rows.features), n_features) / self.n_outputs
        is_frequent = frequencies >= np.count_nonzero(n_at_least > room)
        list_sizes = np.where(is_frequent, 0, frequencies + np.int64(1))
        ends = list_sizes.cumsum()
        self.places = np.where(is_frequent, is_frequent.cumsum() - 1, list_sizes - ends - 1)
        self.sums = np.zeros((np.count_nonzero(is_frequent), self.n_outputs))
        self.samples = np.full(list_sizes.sum(), -1, np.int32)
        self.values = np.ones(len(self.samples) if len(rows.values) else 0)
        n_parts = 1 << (min(job.n_threads, len(rows.features) // 200_000 + 1).bit_length() - 1)
        cursors = ends - list_sizes
        job.run(lambda: Folder(self, rows, cursors, n_parts), n_parts)

    def score(self, Rows rows, const double[::1] weights, Job job, Multipliers multipliers=None):
        """Σ value · weight · the feature's sums, over each row. Unknown features add nothing."""
        scores = np.zeros((rows.n_samples, self.n_outputs))
        n_items = (rows.n_samples + ROWS_PER_ITEM - 1) // ROWS_PER_ITEM
        job.run(lambda: Scorer(self, rows, weights, multipliers, scores), n_items)
        return scores

    def combined(self, const double[::1] output_signs):
        """Each feature's sums, times the signs and added up."""
        cdef const double[::1] by_row = np.asarray(self.sums) @ output_signs
        cdef const double[::1] by_sample = np.asarray(self.coef) @ output_signs
        cdef i64 feature, posting
        result = np.zeros(self.places.shape[0])
        cdef double[::1] totals = result
        for feature in range(self.places.shape[0]):
            if self.places[feature] >= 0:
                totals[feature] = by_row[self.places[feature]]
                continue
            posting = -1 - self.places[feature]
            while self.samples[posting] >= 0:
                totals[feature] += self.value(posting) * by_sample[self.samples[posting]]
                posting += 1
        return result

    cdef inline void add_coef(self, double* sums, i64 i, double factor) noexcept nogil:
        cdef i64 start = self.output_starts[i], stop = self.output_starts[i + 1], index
        if 3 * (stop - start) > self.n_outputs:
            add(sums, &self.coef[i, 0], factor, self.n_outputs)
            return
        for index in range(start, stop):
            sums[self.outputs[index]] += factor * self.nonzero[index]

    cdef inline double value(self, i64 posting) noexcept nogil:
        return self.values[posting] if self.values.shape[0] else 1


@cython.final
cdef class Folder(Worker):
    """Takes a part of the features through all the rows, so that threads change no sum."""

    cdef ProductTable table
    cdef Rows rows
    cdef i64[::1] cursors
    cdef i64 n_parts
    cdef vector[i32] entries

    def __init__(self, table, rows, cursors, n_parts):
        self.table, self.rows, self.cursors, self.n_parts = table, rows, cursors, n_parts

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 i
        for i in range(self.rows.n_samples):
            if self.table.output_starts[i] < self.table.output_starts[i + 1]:
                self.fold(i, row_of(self.rows.arrays, i), item)
        return 0

    cdef int fold(self, i64 i, Row row, i64 part) except -1 nogil:
        cdef i64 n_own = 0, entry, index, place
        cdef i64 first_output = self.table.outputs[self.table.output_starts[i]]
        cdef double value
        self.entries.resize(row.size + 1)
        for entry in range(row.size):
            self.entries[n_own] = entry
            n_own += row.features[entry] >> RUN_BITS & self.n_parts - 1 == part
            prefetch(&self.table.places[row.features[entry]])
        for index in range(n_own):
            place = self.table.places[row.features[self.entries[min(index + 12, n_own - 1)]]]
            if place >= 0:
                prefetch(&self.table.sums[place, first_output])
            entry = self.entries[index]
            place, value = self.table.places[row.features[entry]], value_at(row, entry)
            if place >= 0:
                self.table.add_coef(&self.table.sums[place, 0], i, value)
            else:
                place = self.cursors[row.features[entry]]
                self.cursors[row.features[entry]] += 1
                self.table.samples[place] = i
                if value != 1:
                    self.table.values[place] = value
        return tick(self, row.size * 8)


@cython.final
cdef class Scorer(Worker):
    cdef ProductTable table
    cdef Rows rows
    cdef const double[::1] weights
    cdef double[:, ::1] scores
    cdef Multipliers multipliers
    cdef vector[double] sums
    cdef vector[float] scratch

    def __init__(self, table, rows, weights, multipliers, scores):
        self.multipliers = multipliers
        self.sums.resize(scores.shape[1])
        self.scratch.resize(scores.shape[1])
        self.table, self.rows, self.weights, self.scores = table, rows, weights, scores

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 i
        for i in range(item * ROWS_PER_ITEM, min((item + 1) * ROWS_PER_ITEM, self.rows.n_samples)):
            self.score(row_of(self.rows.arrays, i), &self.scores[i, 0])
        return 0

    cdef int score(self, Row row, double* scores) except -1 nogil:
        cdef i64 n_known = self.table.places.shape[0], n = self.table.n_outputs, entry, feature, k
        cdef const double* sums
        cdef const float* multipliers
        cdef double factor
        for entry in range(row.size):
            self.fetch(
                row.features[min(entry + 6, row.size - 1)],
                row.features[min(entry + 16, row.size - 1)],
            )
            feature = row.features[entry]
            if feature >= n_known:
                continue
            sums, factor = self.sums_of(feature), value_at(row, entry) * self.weights[feature]
            if self.multipliers is None:
                add(scores, sums, factor, n)
                continue
            multipliers = multipliers_of(self.multipliers, feature, self.scratch.data())
            for k in range(n):
                scores[k] += factor * multipliers[k] * sums[k]
        return tick(self, row.size * n)

    cdef inline void fetch(self, i64 soon, i64 later) noexcept nogil:
        cdef i64 n_known = self.table.places.shape[0], line, place
        if later < n_known:
            prefetch(&self.table.places[later])
            prefetch(&self.weights[later])
            if self.multipliers is not None:
                prefetch(&self.multipliers.places[later])
                prefetch(&self.multipliers.starts[later])
        if soon >= n_known:
            return
        place = self.table.places[soon]
        if place < 0:
            prefetch(&self.table.samples[-1 - place])
        for line in range((self.table.n_outputs + 7) // 8 if place >= 0 else 0):
            prefetch(&self.table.sums[place, 8 * line])
        for line in range(0 if self.multipliers is None else (self.table.n_outputs + 15) // 16):
            prefetch(&self.multipliers.table[self.multipliers.places[soon], 16 * line])

    cdef inline const double* sums_of(self, i64 feature) noexcept nogil:
        cdef i64 place = self.table.places[feature], n = self.table.n_outputs, sample
        if place >= 0:
            return &self.table.sums[place, 0]
        memset(self.sums.data(), 0, n * sizeof(double))
        place = -1 - place
        while self.table.samples[place] >= 0:
            sample = self.table.samples[place]
            self.table.add_coef(self.sums.data(), sample, self.table.value(place))
            place += 1
        return self.sums.data()


cdef inline void add(double* total, const double* terms, double factor, i64 n) noexcept nogil:
    cdef i64 i
    for i in range(n):
        total[i] += factor * terms[i]
