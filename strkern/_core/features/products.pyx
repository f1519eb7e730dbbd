"""A linear model's numbers for each feature and output: their multipliers, and their sums."""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from ..runtime.common cimport NONE, i32, i64, prefetch
from ..runtime.job cimport Job, Worker, tick
from ..runtime.vector_loops cimport add_scaled
from .rows cimport Row, RowWorker, Rows, n_items_of, row_of, value_at


# A factor for each feature and output, in memory that does not grow with their product.

@cython.final
cdef class Multipliers:
    """For features that are numbered as in `FeatureStatistics`, and a class for each output.

    Parameters
    ----------
    by_frequency
        The factors in outputs whose class lacks the feature. Row 0 is for a feature that no sample
        has, and row 1 for a singleton.
    ranks
        The row of `by_frequency` for each shared feature.
    exceptions
        A CSR matrix of the shared features' factors in the outputs whose class has them.
    of_members
        For each output, the factor of a singleton whose owner is in its class.
    owners, classes
        The sample of each singleton or -1, and a CSR matrix of each sample's classes.
    """

    def __init__(self, by_frequency, ranks, exceptions, of_members, owners, classes):
        self.n_outputs = len(of_members)
        self.by_frequency = by_frequency
        self.ranks = ranks
        self.starts = exceptions.indptr.astype(np.int64, copy=False)
        self.outputs = exceptions.indices.astype(np.int32, copy=False)
        self.exceptions = exceptions.data
        self.of_members = of_members
        self.owners = owners
        self.class_starts = classes.indptr.astype(np.int64, copy=False)
        self.classes = classes.indices.astype(np.int32, copy=False)
        self.table = np.empty((0, self.n_outputs), np.float32)

    def to_array(self, i64 n_features, i64 first, i64 width):
        """Return the factors of the first features, in `width` outputs from the `first`."""
        cdef i64 feature
        result = np.empty((n_features, width), np.float32)
        cdef float[:, ::1] rows = result
        with nogil:
            for feature in range(n_features):
                fill_multipliers(self, feature, first, width, &rows[feature, 0])
        return result

    def of_singletons(self, const i64[::1] owners, i64 first, i64 width):
        """Return the factors of these samples' singletons, in `width` outputs from the `first`.

        An owner of -1 gets those of an unseen feature. Outputs beyond the last have 0.
        """
        cdef i64 n_used = min(width, self.n_outputs - first), index
        result = np.zeros((owners.shape[0], width), np.float32)
        cdef float[:, ::1] rows = result
        for index in range(owners.shape[0]):
            fill_for_singleton(self, owners[index], first, n_used, &rows[index, 0])
        return result

    def cache(self, i64 n_cells):
        """Write out the rows of the most frequent features, which are then quicker to read."""
        n_features = min(n_cells // self.n_outputs, self.ranks.shape[0])
        self.table = self.to_array(n_features, 0, self.n_outputs)

    def weighted_sums(self, Rows rows, weights, later_weights, Job job):
        """Return `Rows.weighted_sums` under these factors, with a column for each output."""
        sums = np.zeros((rows.n_samples, self.n_outputs))
        job.run(lambda: RowSummer(self, rows, weights, later_weights, sums), n_items_of(rows))
        return sums


@cython.final
cdef class RowSummer(RowWorker):
    cdef Multipliers multipliers
    cdef const double[::1] weights, later_weights
    cdef double[:, ::1] sums
    cdef vector[float] scratch

    def __init__(self, multipliers, rows, weights, later_weights, sums):
        self.multipliers = multipliers
        self.rows = rows
        self.weights = weights
        self.later_weights = later_weights
        self.sums = sums
        self.scratch.resize(sums.shape[1] + 16)

    cdef int visit(self, i64 i, Row row) except -1 nogil:
        cdef i64 n_known = self.weights.shape[0], n = self.sums.shape[1], entry, feature
        cdef double weight
        for entry in range(row.size):
            self.fetch(row.features[min(entry + 12, row.size - 1)])
            feature = row.features[entry]
            if feature < n_known:
                weight = self.weights[feature]
            else:
                weight = self.later_weights[feature - n_known]
            add_scaled(
                &self.sums[i, 0], multipliers_of(self.multipliers, feature, self.scratch.data()),
                value_at(row, entry) * weight, n, self.job.avx2,
            )
        return tick(self, row.size * n)

    cdef inline void fetch(self, i64 feature) noexcept nogil:
        cdef i64 line
        if feature < self.weights.shape[0]:
            prefetch(&self.weights[feature])
        if feature < self.multipliers.table.shape[0]:
            for line in range(self.multipliers.n_outputs // 16 + 1):
                prefetch(&self.multipliers.table[feature, 0] + 16 * line)
        elif feature < self.multipliers.ranks.shape[0]:
            prefetch(&self.multipliers.ranks[feature])
            prefetch(&self.multipliers.starts[feature])


# Σᵢ coefᵢ · xᵢ for each feature and output, in memory that does not grow with the outputs.
#
# The most frequent features have their sums written out, a row for each. The others keep their
# posting lists, and a new sample that has one adds up the coefficients of the few samples in its
# list.

cdef enum:
    # Features are dealt out to threads in runs, so that few cache lines are shared.
    RUN_BITS = 8
    AHEAD = 12

# The sums that are written out take no more memory than the rows that they came from.
CELLS_PER_ENTRY = 0.5


cdef struct Coefficient:
    i64 output
    double value


@cython.final
cdef class ProductTable:
    """`coef` has a row for each sample, and a column for each output.

    With `multipliers`, each feature's sums are multiplied by those.
    """

    cdef const double[:, ::1] coef
    cdef Multipliers multipliers
    cdef i64 n_features, n_outputs
    cdef double[:, ::1] sums
    # A feature's row of `sums`, or else -1 - the start of its list. Empty if all have their rows.
    cdef i64[::1] places
    cdef i32[::1] samples  # each list ends in NONE
    cdef double[::1] values  # beside the samples, unless all are 1
    # Each sample's coefficients that are not zero, which with many outputs are few.
    cdef vector[i64] nonzero_starts
    cdef vector[Coefficient] nonzero

    def __init__(self, Rows rows, i64 n_features, coef, Job job, Multipliers multipliers=None):
        self.coef = coef
        self.multipliers = multipliers
        self.n_features = n_features
        self.n_outputs = coef.shape[1]
        self.list_nonzero()
        n_rows = int(max(CELLS_PER_ENTRY * len(rows.features), n_features) / self.n_outputs)
        n_postings = 0
        self.places = np.empty(0, np.int64)
        if n_rows < n_features:
            n_rows, n_postings = self.place(rows.frequencies(n_features, job), n_rows)
        self.sums = np.zeros((min(n_rows, n_features), self.n_outputs))
        self.samples = np.full(n_postings, NONE, np.int32)
        self.values = np.empty(n_postings if len(rows.values) else 0)
        n_parts = 1 << (min(job.n_threads, len(rows.features) // 200_000 + 1).bit_length() - 1)
        job.run(lambda: CoefAccumulator(self, rows, n_parts), n_parts)

    cdef int list_nonzero(self) except -1:
        cdef i64 i, k
        self.nonzero_starts.push_back(0)
        for i in range(self.coef.shape[0]):
            for k in range(self.n_outputs):
                if self.coef[i, k] != 0:
                    self.nonzero.push_back(Coefficient(k, self.coef[i, k]))
            self.nonzero_starts.push_back(self.nonzero.size())
        return 0

    cdef place(self, frequencies, i64 max_rows):
        """Point each rare feature at its list's end. Return the numbers of rows and of postings."""
        n_at_least = np.bincount(frequencies)[::-1].cumsum()
        cdef i64 min_frequency = np.count_nonzero(n_at_least > max_rows)
        cdef i64 n_rows = 0, n_postings = 0, feature
        cdef const i32[::1] frequency_of = frequencies
        self.places = np.empty(self.n_features, np.int64)
        for feature in range(self.n_features):
            if frequency_of[feature] >= min_frequency:
                self.places[feature] = n_rows
                n_rows += 1
            else:
                n_postings += frequency_of[feature] + 1
                self.places[feature] = -n_postings
        return n_rows, n_postings

    def score(self, Rows rows, const double[::1] weights, Job job):
        """Return Σ value · weight · the feature's sums, by row. Unknown features add nothing."""
        scores = np.zeros((rows.n_samples, self.n_outputs))
        job.run(lambda: Scorer(self, rows, weights, scores), n_items_of(rows))
        return scores

    def combined(self, const double[::1] output_signs):
        """Return each feature's sums, times the signs and added up."""
        cdef Scorer scorer = Scorer(self, None, None, None)
        cdef vector[double] sums
        cdef i64 feature, k
        result = np.zeros(self.n_features)
        cdef double[::1] totals = result
        for feature in range(self.n_features):
            sums.assign(<size_t>self.n_outputs, 0.0)
            scorer.add_feature(sums.data(), feature, 1, False)
            for k in range(self.n_outputs):
                totals[feature] += output_signs[k] * sums[k]
        return result

    cdef inline i64 place_of(self, i64 feature) noexcept nogil:
        return self.places[feature] if self.places.shape[0] else feature


@cython.final
cdef class CoefAccumulator(Worker):
    """Takes a part of the features through all the rows, so that threads change no sum."""

    cdef ProductTable table
    cdef Rows rows
    cdef i64 n_parts
    cdef vector[i32] entries
    cdef vector[float] scratch

    def __init__(self, ProductTable table, rows, n_parts):
        self.scratch.resize(table.n_outputs + 16)
        self.table = table
        self.rows = rows
        self.n_parts = n_parts

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 i, feature
        for i in range(self.rows.n_samples):
            if self.table.nonzero_starts[i] < self.table.nonzero_starts[i + 1]:
                self.add_row(i, row_of(self.rows.arrays, i), item)
        for feature in range(self.table.n_features if self.table.multipliers is not None else 0):
            if self.owns(feature, item) and self.table.place_of(feature) >= 0:
                self.multiply(feature, &self.table.sums[self.table.place_of(feature), 0])
        return 0

    cdef inline bint owns(self, i64 feature, i64 part) noexcept nogil:
        return feature >> RUN_BITS & self.n_parts - 1 == part

    cdef inline int multiply(self, i64 feature, double* sums) except -1 nogil:
        cdef i64 k
        cdef const float* multipliers = multipliers_of(
            self.table.multipliers, feature, self.scratch.data()
        )
        for k in range(self.table.n_outputs):
            sums[k] *= multipliers[k]
        return 0

    cdef int add_row(self, i64 i, Row row, i64 part) except -1 nogil:
        cdef i64 n_own = 0, n = self.table.n_outputs, entry, index, place
        cdef const Coefficient* nonzero = &self.table.nonzero[self.table.nonzero_starts[i]]
        cdef i64 n_nonzero = self.table.nonzero_starts[i + 1] - self.table.nonzero_starts[i], k
        cdef double* sums = &self.table.sums[0, 0] if self.table.sums.shape[0] else NULL
        cdef double value
        self.entries.resize(max(self.entries.size(), <size_t>row.size + 1))
        cdef i32* entries = self.entries.data()
        for entry in range(row.size):
            entries[n_own] = entry
            n_own += self.owns(row.features[entry], part)
        if n == 1 and not self.table.places.shape[0]:
            for index in range(n_own):
                sums[row.features[entries[index]]] += nonzero.value * value_at(row, entries[index])
            return tick(self, row.size * 2)
        for index in range(n_own if self.table.places.shape[0] else 0):
            prefetch(&self.table.places[row.features[entries[index]]])
        for index in range(n_own):
            place = self.table.place_of(row.features[entries[min(index + AHEAD, n_own - 1)]])
            if place >= 0:
                prefetch(sums + place * n + nonzero.output)
                prefetch(sums + place * n + nonzero[n_nonzero - 1].output)
            else:
                prefetch(&self.table.samples[-1 - place])
            entry = entries[index]
            place = self.table.place_of(row.features[entry])
            value = value_at(row, entry)
            if place < 0:
                self.add_posting(row.features[entry], i, value)
            elif 4 * n_nonzero > n:
                add_scaled(sums + place * n, &self.table.coef[i, 0], value, n, self.job.avx2)
            else:
                for k in range(n_nonzero):
                    sums[place * n + nonzero[k].output] += value * nonzero[k].value
        return tick(self, row.size * 8)

    cdef inline void add_posting(self, i64 feature, i64 i, double value) noexcept nogil:
        """A list is filled from its end, so that its feature's place ends up at its start."""
        self.table.places[feature] += 1
        cdef i64 posting = -1 - self.table.places[feature]
        self.table.samples[posting] = i
        if self.table.values.shape[0]:
            self.table.values[posting] = value


@cython.final
cdef class Scorer(RowWorker):
    cdef ProductTable table
    cdef const double[::1] weights
    cdef double[:, ::1] scores
    cdef vector[float] scratch

    def __init__(self, ProductTable table, rows, weights, scores):
        self.table = table
        self.rows = rows
        self.weights = weights
        self.scores = scores
        self.scratch.assign(<size_t>table.n_outputs + 16, 1.0)

    cdef int visit(self, i64 i, Row row) except -1 nogil:
        cdef i64 entry, feature
        for entry in range(row.size):
            self.fetch(
                row.features[min(entry + AHEAD // 2, row.size - 1)],
                row.features[min(entry + AHEAD, row.size - 1)],
            )
            feature = row.features[entry]
            if feature < self.table.n_features:
                self.add_feature(
                    &self.scores[i, 0], feature, value_at(row, entry) * self.weights[feature],
                    self.job.avx2,
                )
        return tick(self, row.size * self.table.n_outputs)

    cdef inline void add_feature(
        self, double* scores, i64 feature, double factor, bint avx2
    ) noexcept nogil:
        cdef i64 place = self.table.place_of(feature), posting = -1 - place, index, i
        cdef const float* multipliers = self.scratch.data()
        cdef Coefficient coef
        cdef double value
        if place >= 0:
            add_scaled(scores, &self.table.sums[place, 0], factor, self.table.n_outputs, avx2)
            return
        if self.table.multipliers is not None and self.table.samples[posting] != NONE:
            multipliers = multipliers_of(self.table.multipliers, feature, self.scratch.data())
        while self.table.samples[posting] != NONE:
            i = self.table.samples[posting]
            value = factor * self.table.values[posting] if self.table.values.shape[0] else factor
            for index in range(self.table.nonzero_starts[i], self.table.nonzero_starts[i + 1]):
                coef = self.table.nonzero[index]
                scores[coef.output] += value * coef.value * multipliers[coef.output]
            posting += 1

    cdef inline void fetch(self, i64 soon, i64 later) noexcept nogil:
        cdef i64 line, place
        if later < self.table.n_features:
            prefetch(&self.weights[later])
        if later < self.table.places.shape[0]:
            prefetch(&self.table.places[later])
        if soon >= self.table.n_features:
            return
        place = self.table.place_of(soon)
        if place < 0:
            prefetch(&self.table.samples[-1 - place])
            if self.table.values.shape[0]:
                prefetch(&self.table.values[-1 - place])
        for line in range((self.table.n_outputs + 7) // 8 if place >= 0 else 0):
            prefetch(&self.table.sums[place, 8 * line])
