"""Renumbers features from frequent to rare, which keeps the common ones together in the cache.

A singleton is a feature of one sample alone. Singletons come last, and a solver needs only their
sum for each sample. So each row is put in the order: singletons with values, other features with
values, other features without, singletons without. Its middle is then a row of its own.
"""

cimport cython
from libc.math cimport log
from libc.string cimport memcpy

import numpy as np

from ..runtime.common cimport i32, prefetch, to_array, u64
from ..runtime.job cimport Job
from .rows cimport RowWorker, n_items_of, row_of, value_at

cdef enum:
    # Features that are more frequent than this keep their order.
    MAX_SORTED_FREQUENCY = (1 << 15) - 1
    N_TABLED_COUNTS = 64

cdef double[N_TABLED_COUNTS] DAMPED = [1 + log(max(count, 1)) for count in range(N_TABLED_COUNTS)]


cdef inline double damped(double count) noexcept nogil:
    if 1 <= count < N_TABLED_COUNTS and count == <int>count:
        return DAMPED[<int>count]
    return 1 + log(count) if count > 1 else count


def sort_by_frequency(
    i32[::1] frequencies, const double[::1] weights, const double[::1] factors, i64 min_df
):
    """Replace each frequency by its feature's new number, with a counting sort.

    Return, in the new order, the frequencies from `min_df`, and each weight times its factor.
    """
    cdef vector[i64] cursors = vector[i64](MAX_SORTED_FREQUENCY + 1)
    cdef i64 n_features = frequencies.shape[0], start = 0, n_shared = 0, feature, key, number
    with nogil:
        for feature in range(n_features):
            cursors[min(frequencies[feature], MAX_SORTED_FREQUENCY)] += 1
        for key in range(MAX_SORTED_FREQUENCY, -1, -1):
            start += cursors[key]
            cursors[key] = start - cursors[key]
        n_shared = cursors[min(min_df, MAX_SORTED_FREQUENCY) - 1]
    cdef i32[::1] sorted_frequencies = np.empty(n_shared + 1, np.int32)
    cdef double[::1] sorted_weights = np.empty(n_features)
    with nogil:
        for feature in range(n_features):
            key = min(frequencies[feature], MAX_SORTED_FREQUENCY)
            number = cursors[key]
            cursors[key] += 1
            sorted_frequencies[min(number, n_shared)] = frequencies[feature]
            sorted_weights[number] = weights[feature] * factors[frequencies[feature]]
            frequencies[feature] = number
    return sorted_frequencies.base[:n_shared], sorted_weights.base


def renumber(Rows rows, numbers, bint damps, Job job):
    """In place, give features their `numbers`. If it `damps`, a count c > 1 becomes 1 + ln c."""
    job.run(lambda: Renumberer(rows, numbers, damps), n_items_of(rows))


cdef class Renumberer(RowWorker):
    cdef const i32[::1] numbers
    cdef bint damps

    def __init__(self, rows, numbers, damps):
        self.rows = rows
        self.numbers = numbers
        self.damps = damps

    cdef int visit(self, i64 i, Row row) except -1 nogil:
        cdef i32* features = <i32*>row.features
        cdef double* values = <double*>row.values
        cdef i64 n_known = self.numbers.shape[0], entry
        for entry in range(row.size):
            if features[entry] < n_known:
                features[entry] = self.numbers[features[entry]]
        for entry in range(row.n_values if self.damps else 0):
            values[entry] = damped(values[entry])


cdef class SharedRows:
    """Renumbers and reorders some rows in place, and is a view of their first `n_features`.

    For each sample, `singleton_values` has Σ weight · value² over its singletons, and `signatures`
    a hash of its whole row. `owners` has the sample of each singleton, or -1 if there is none.
    """

    def __init__(self, Rows rows, numbers, weights, i64 n_features, bint damps, Job job):
        self.whole = rows
        self.n_samples = rows.n_samples
        self.n_features = n_features
        self.rows.resize(rows.n_samples)
        self.singleton_values = np.empty(rows.n_samples)
        self.signatures = np.empty(rows.n_samples, np.uint64)
        self.owners = np.full(len(numbers) - n_features, -1, np.int32)
        job.run(lambda: Partitioner(self, numbers, weights, damps), n_items_of(rows))
        for row in self.rows:
            self.n_entries += row.size

    @staticmethod
    def of_all(Rows rows, i64 n_features):
        """Return a view that leaves out no feature, and changes nothing."""
        cdef SharedRows view = SharedRows.__new__(SharedRows)
        cdef i64 i
        view.whole = rows
        view.n_samples = rows.n_samples
        view.n_features = n_features
        view.n_entries = len(rows.features)
        for i in range(rows.n_samples):
            view.rows.push_back(row_of(rows.arrays, i))
        return view

    def squares_by_feature(self, const double[::1] factors):
        """Return Σ factor · value² over the samples, for each feature."""
        cdef i64 i, entry
        cdef Row row
        cdef double[::1] totals = np.zeros(self.n_features)
        with nogil:
            for i in range(self.n_samples):
                row = self.rows[i]
                for entry in range(row.size if factors[i] else 0):
                    totals[row.features[entry]] += factors[i] * value_at(row, entry) ** 2
        return totals.base

    def count_repeats(self, const i64[::1] samples, const i32[::1] groups):
        """Return how often each feature recurs within a group, whose samples come together."""
        cdef vector[i32] last_groups = vector[i32](self.n_features, -1)
        cdef i64 index, entry
        cdef Row row
        cdef i32[::1] counts = np.zeros(self.n_features, np.int32)
        with nogil:
            for index in range(samples.shape[0]):
                row = self.rows[samples[index]]
                for entry in range(row.size):
                    counts[row.features[entry]] += last_groups[row.features[entry]] == groups[index]
                    last_groups[row.features[entry]] = groups[index]
        return counts.base

    def count_features(self, const i64[::1] samples):
        """Return the features of these samples, and how many of them have each."""
        cdef vector[i32] tally, features
        cdef i64 index, entry, n_found = 0
        cdef Row row
        with nogil:
            tally.resize(self.n_features)
            for index in range(samples.shape[0]):
                prefetch(&self.rows[samples[min(index + 2, samples.shape[0] - 1)]])
                prefetch(self.rows[samples[min(index + 1, samples.shape[0] - 1)]].features)
                row = self.rows[samples[index]]
                for entry in range(row.size):
                    tally[row.features[entry]] += 1
            features.resize(self.n_features + 1)
            for index in range(self.n_features):
                features[n_found] = index
                tally[n_found] = tally[index]
                n_found += tally[n_found] > 0
        found = to_array(features.data(), n_found, np.int32)
        return found, to_array(tally.data(), n_found, np.int32)


@cython.final
cdef class Partitioner(Renumberer):
    cdef SharedRows shared
    cdef const double[::1] weights
    cdef double[::1] singleton_values
    cdef u64[::1] signatures
    cdef i32[::1] owners
    cdef vector[i32] spare_features
    cdef vector[double] spare_values

    def __init__(self, SharedRows shared, numbers, weights, damps):
        Renumberer.__init__(self, shared.whole, numbers, damps)
        self.shared = shared
        self.weights = weights
        self.singleton_values = shared.singleton_values
        self.signatures = shared.signatures
        self.owners = shared.owners

    cdef int visit(self, i64 i, Row row) except -1 nogil:
        Renumberer.visit(self, i, row)
        self.spare_features.resize(max(self.spare_features.size(), <size_t>row.size + 1))
        self.spare_values.resize(max(self.spare_values.size(), <size_t>row.n_values + 1))
        cdef i64 start = self.singletons_first(row), stop = self.singletons_last(row), entry
        self.shared.rows[i] = Row(
            row.features + start, row.values + start, row.n_values - start, stop - start
        )
        self.signatures[i] = signature_of(row)
        self.singleton_values[i] = 0
        for entry in range(start):
            self.add_singleton(i, row.features[entry], row.values[entry])
        for entry in range(stop, row.size):
            self.add_singleton(i, row.features[entry], 1)

    cdef inline void add_singleton(self, i64 i, i32 feature, double value) noexcept nogil:
        self.singleton_values[i] += value * value * self.weights[feature]
        self.owners[feature - self.shared.n_features] = i

    cdef inline i64 singletons_first(self, Row row) noexcept nogil:
        """Reorder the entries with values, and return where the shared ones start."""
        cdef i32* features = <i32*>row.features
        cdef double* values = <double*>row.values
        cdef i64 n_shared = 0, start = 0, entry
        cdef bint is_shared
        for entry in range(row.n_values):
            is_shared = features[entry] < self.shared.n_features
            self.spare_features[n_shared] = features[start] = features[entry]
            self.spare_values[n_shared] = values[start] = values[entry]
            n_shared += is_shared
            start += not is_shared
        if n_shared:
            memcpy(features + start, self.spare_features.data(), n_shared * sizeof(i32))
            memcpy(values + start, self.spare_values.data(), n_shared * sizeof(double))
        return start

    cdef inline i64 singletons_last(self, Row row) noexcept nogil:
        """Reorder the entries without values, and return where the shared ones stop."""
        cdef i32* features = <i32*>row.features
        cdef i32* singletons = self.spare_features.data()
        cdef i64 n_features = self.shared.n_features, n_singletons = 0, stop = row.n_values, entry
        cdef i32 feature
        for entry in range(row.n_values, row.size):
            singletons[n_singletons] = features[stop] = feature = features[entry]
            n_singletons += feature >= n_features
            stop += feature < n_features
        if n_singletons:
            memcpy(features + stop, singletons, n_singletons * sizeof(i32))
        return stop


cdef inline u64 signature_of(Row row) noexcept nogil:
    """Return a hash that does not depend on the order of the entries."""
    cdef u64 total = 0, mixed
    cdef double value
    cdef i64 entry
    for entry in range(row.size):
        value = value_at(row, entry)
        memcpy(&mixed, &value, sizeof(u64))
        mixed = (mixed + (mixed >> 31) + <u64>row.features[entry]) * 0x9E3779B97F4A7C15ULL
        total += (mixed ^ mixed >> 32) * 0xC2B2AE3D27D4EB4FULL
    return total
