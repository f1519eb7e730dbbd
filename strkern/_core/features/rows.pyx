"""Φ as a sparse row for each sample, at four bytes an entry where the value is 1."""

cimport cython
from libc.math cimport log
from libc.string cimport memcpy, memmove
from libcpp.vector cimport vector

import numpy as np
from scipy import sparse

from ..runtime.common cimport NONE, leading_zeros, to_array, u64
from ..runtime.job cimport Job, Worker, tick

cdef enum:
    OCCURRENCES_PER_ITEM = 1 << 16

cdef double[64] DAMPED = [1 + log(max(count, 1)) for count in range(64)]


@cython.final
cdef class Rows:
    """Row i has features[starts[i]:starts[i + 1]], and likewise values for the first of those."""

    def __init__(self, starts, features, value_starts, values):
        self.starts = np.ascontiguousarray(starts, np.int64)
        self.features = np.ascontiguousarray(features, np.int32)
        self.value_starts = np.ascontiguousarray(value_starts, np.int64)
        self.values = np.ascontiguousarray(values, np.float64)
        cdef const i64[::1] start_view = self.starts, value_start_view = self.value_starts
        cdef const i32[::1] feature_view = self.features
        cdef const double[::1] value_view = self.values
        self.n_samples = len(starts) - 1
        self.arrays.starts, self.arrays.value_starts = &start_view[0], &value_start_view[0]
        self.arrays.features = &feature_view[0] if len(features) else NULL
        self.arrays.values = &value_view[0] if len(values) else NULL

    def all_values(self):
        """One for each entry, the ones too."""
        cdef i64 i, entry
        cdef Row row
        result = np.empty(len(self.features))
        cdef double[::1] values = result
        for i in range(self.n_samples):
            row = row_of(self.arrays, i)
            for entry in range(row.size):
                values[self.arrays.starts[i] + entry] = value_at(row, entry)
        return result

    def frequencies(self, i64 n_features):
        """How many rows have each feature."""
        cdef i64 entry
        result = np.zeros(n_features, np.int32)
        cdef i32[::1] counts = result
        with nogil:
            for entry in range(self.arrays.starts[self.n_samples]):
                counts[self.arrays.features[entry]] += 1
        return result

    def damp(self):
        """In place, 1 + ln(value) for each value above 1."""
        cdef double[::1] values = self.values
        cdef i64 entry
        with nogil:
            for entry in range(values.shape[0]):
                if 1 <= values[entry] < 64 and values[entry] == <int>values[entry]:
                    values[entry] = DAMPED[<int>values[entry]]
                elif values[entry] > 1:
                    values[entry] = 1 + log(values[entry])

    def frequencies_by_group(self, i64 n_features, groups):
        """How many rows of each group have each feature. Both are SciPy CSR matrices, by group."""
        cdef const i64[::1] starts = groups.indptr.astype(np.int64)
        cdef const i64[::1] samples = groups.indices.astype(np.int64)
        cdef i32[::1] tally = np.zeros(n_features, np.int32)
        cdef vector[i32] counts, features
        cdef vector[i64] ends = vector[i64](1)
        cdef i64 group, member, entry, feature
        cdef Row row
        with nogil:
            for group in range(starts.shape[0] - 1):
                for member in range(starts[group], starts[group + 1]):
                    row = row_of(self.arrays, samples[member])
                    for entry in range(row.size):
                        tally[row.features[entry]] += 1
                for feature in range(n_features):
                    if tally[feature]:
                        features.push_back(feature)
                        counts.push_back(tally[feature])
                        tally[feature] = 0
                ends.push_back(features.size())
        entries = [to_array(counts.data(), counts.size(), np.int32)]
        entries.append(to_array(features.data(), features.size(), np.int32))
        entries.append(to_array(ends.data(), ends.size(), np.int64))
        return sparse.csr_array(tuple(entries), (groups.shape[0], n_features))

    def split(self, const i32[::1] numbers, i64 n_kept):
        """Rows with a new number for each feature, and the entries whose number is -1.

        `n_kept` entries have a number. The others come as their samples, features and values.
        """
        cdef i64 n_dropped = len(self.features) - n_kept, size = 0, n_values = 0, gone = 0, i, entry
        cdef Rows kept = Rows(
            np.zeros_like(self.starts), np.empty(n_kept + 1, np.int32),
            np.zeros_like(self.starts), np.empty(len(self.values) + 1),
        )
        dropped, dropped_values = np.empty((2, n_dropped + 1), np.int32), np.ones(n_dropped + 1)
        cdef i64[::1] starts = kept.starts, value_starts = kept.value_starts
        cdef i32[::1] features = kept.features, lone_samples = dropped[0], lone = dropped[1]
        cdef double[::1] values = kept.values, lone_values = dropped_values
        cdef bint is_kept
        cdef Row row
        with nogil:
            for i in range(self.n_samples):
                row = row_of(self.arrays, i)
                for entry in range(row.size):
                    features[size] = numbers[row.features[entry]]
                    is_kept = features[size] != NONE
                    lone_samples[gone], lone[gone] = i, row.features[entry]
                    if entry < row.n_values:
                        values[n_values] = row.values[entry]
                        lone_values[gone] = 1 if is_kept else row.values[entry]
                        n_values += is_kept
                    size += is_kept
                    gone += not is_kept
                starts[i + 1], value_starts[i + 1] = size, n_values
        kept.features, kept.values = kept.features[:size], kept.values[:n_values]
        return kept, (*dropped[:, :gone], dropped_values[:gone])

    def add_scaled(self, const double[::1] factors, double[::1] totals, bint squared=False):
        """Add each row or its square, times its factor, to a total for each feature."""
        cdef i64 i, entry
        cdef Row row
        with nogil:
            for i in range(self.n_samples):
                row = row_of(self.arrays, i)
                for entry in range(row.size if factors[i] else 0):
                    totals[row.features[entry]] += factors[i] * value_at(row, entry) * (
                        value_at(row, entry) if squared else 1
                    )

    def weighted_sums(
        self, const double[::1] weights, const double[::1] later_weights, bint squared=False
    ):
        """Σ weight · value, or its square, over each row. `later_weights` follow `weights`."""
        cdef i64 n_known = weights.shape[0], i, entry, feature
        cdef double total, value
        cdef Row row
        result = np.empty(self.n_samples)
        cdef double[::1] sums = result
        with nogil:
            for i in range(self.n_samples):
                row, total = row_of(self.arrays, i), 0
                for entry in range(row.size):
                    feature = row.features[entry]
                    value = value_at(row, entry)
                    total += (value * value if squared else value) * (
                        weights[feature] if feature < n_known else later_weights[feature - n_known]
                    )
                sums[i] = total
        return result


cdef struct Tally:
    i32 feature
    i32 count


@cython.final
cdef class RowCounter(Worker):
    """Counts each sample of a block in a hash table of its own, which stays in cache."""

    cdef i32[::1] features
    cdef const i64[::1] offsets
    cdef const i64* blocks
    cdef i64* sizes
    cdef i64* n_values
    cdef vector[vector[double]]* values  # by block
    cdef bint presence
    cdef vector[Tally] table
    cdef vector[u64] used

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 end = self.offsets[self.blocks[item]], i
        for i in range(self.blocks[item], self.blocks[item + 1]):
            self.sizes[i] = self.count(self.offsets[i], self.offsets[i + 1])
            self.n_values[i] = self.write(self.sizes[i], end, self.values[0][item])
            end += self.sizes[i]
        return 0

    cdef i64 count(self, i64 start, i64 stop) except -1 nogil:
        # Long samples repeat many features, and their tables would otherwise leave the cache.
        cdef i64 room = (stop - start) * 9 // 8 + min(3 * (stop - start), 4096)
        cdef int shift = leading_zeros(room + 1)
        cdef u64 mask = ~<u64>0 >> shift, slot
        cdef i64 n_used = 0, position
        cdef i32 feature
        self.table.resize(max(self.table.size(), <size_t>mask + 1))
        self.used.resize(max(self.used.size(), <size_t>(stop - start + 1)))
        cdef Tally* table = self.table.data()
        cdef u64* used = self.used.data()
        for position in range(start, stop):
            feature = self.features[position]
            if feature == NONE:
                continue
            slot = <u64>feature * 0x9E3779B97F4A7C15ULL >> shift
            while (table[slot].count != 0) & (table[slot].feature != feature):
                slot = slot + 1 & mask
            used[n_used] = slot
            n_used += table[slot].count == 0
            table[slot].feature = feature
            table[slot].count += 1
        tick(self, stop - start)
        return n_used

    cdef i64 write(self, i64 size, i64 end, vector[double]& values) except -1 nogil:
        """Empty the table into the row that starts at `end`, and return its number of values."""
        cdef Tally* table = self.table.data()
        cdef u64* used = self.used.data()
        cdef i64 n_values = 0, entry, repeated = 0, single
        for entry in range(0 if self.presence else size):
            n_values += table[used[entry]].count > 1
        cdef size_t first = values.size()
        values.resize(first + n_values + 1)
        cdef double* counts = values.data() + first
        cdef bint has_value
        single = n_values
        for entry in range(size):
            has_value = (table[used[entry]].count > 1) & (not self.presence)
            self.features[end + (repeated if has_value else single)] = table[used[entry]].feature
            counts[repeated] = table[used[entry]].count
            repeated += has_value
            single += not has_value
            table[used[entry]].count = 0
        values.pop_back()
        return n_values


def count_rows(features, const i64[::1] offsets, bint presence, Job job):
    """Rows from the features of each occurrence, of which -1 is none. It overwrites them."""
    cdef i64 n_samples = offsets.shape[0] - 1, i, block, start, stop
    cdef i32[::1] view = features
    cdef vector[i64] blocks, starts, value_starts
    cdef vector[vector[double]] values
    blocks.push_back(0)
    for i in range(1, n_samples + 1):
        if i == n_samples or offsets[i] - offsets[blocks.back()] >= OCCURRENCES_PER_ITEM:
            blocks.push_back(i)
    starts.resize(n_samples + 1)
    value_starts.resize(n_samples + 1)
    values.resize(blocks.size() - 1)

    def make_counter():
        cdef RowCounter counter = RowCounter()
        counter.features, counter.offsets, counter.blocks = view, offsets, blocks.data()
        counter.sizes, counter.n_values = starts.data() + 1, value_starts.data() + 1
        counter.values, counter.presence = &values, presence
        return counter

    job.run(make_counter, values.size())
    for i in range(n_samples):
        starts[i + 1] += starts[i]
        value_starts[i + 1] += value_starts[i]
    all_values = np.empty(value_starts[n_samples])
    cdef double[::1] value_view = all_values
    for block in range(<i64>values.size()):
        start, stop = starts[blocks[block]], starts[blocks[block + 1]]
        if start < stop:
            memmove(&view[start], &view[offsets[blocks[block]]], (stop - start) * sizeof(i32))
        if not values[block].empty():
            start = value_starts[blocks[block]]
            memcpy(&value_view[start], values[block].data(), values[block].size() * sizeof(double))
    return Rows(
        to_array(starts.data(), starts.size(), np.int64),
        features[:starts[n_samples]],
        to_array(value_starts.data(), value_starts.size(), np.int64),
        all_values,
    )
