"""Φ as a sparse row for each sample, at four bytes an entry where the value is 1."""

cimport cython
from libc.string cimport memmove, memset
from libcpp.algorithm cimport copy
from libcpp.vector cimport vector

import numpy as np

from ..runtime.common cimport NONE, i32, i64, leading_zeros, u64
from ..runtime.job cimport Job, Worker, tick


cdef enum:
    OCCURRENCES_PER_ITEM = 1 << 16
    DIGIT_BITS = 8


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
        cdef i64 i
        cdef Row row
        cdef double[::1] values = np.ones(len(self.features))
        for i in range(self.n_samples):
            row = row_of(self.arrays, i)
            if row.n_values:
                copy(row.values, row.values + row.n_values, &values[self.arrays.starts[i]])
        return values.base

    def frequencies(self, i64 n_features, Job job):
        """Return how many rows have each feature."""
        # Each part has a tally of its own, which must be small beside its entries.
        cdef i64 n_parts = min(job.n_threads, len(self.features) // (2 * n_features + 50_000) + 1)
        tallies = [np.zeros(n_features, np.int32) for _ in range(n_parts)]
        parts = np.array_split(self.features, n_parts)
        job.map(lambda part, _: tally(parts[part], tallies[part]), n_parts)
        for other in tallies[1:]:
            tallies[0] += other
        return tallies[0]

    def weighted_sums(self, weights, later_weights, bint squared=False, Job job=None):
        """Return Σ weight · value, or its square, by row. `later_weights` follow `weights`."""
        sums = np.empty(self.n_samples)
        job = job or Job(1, 0)
        job.run(lambda: RowSummer(self, weights, later_weights, squared, sums), n_items_of(self))
        return sums


cdef tally(const i32[::1] features, i32[::1] counts):
    cdef i64 entry
    with nogil:
        for entry in range(features.shape[0]):
            counts[features[entry]] += 1


cdef class RowWorker(Worker):
    """Visits each row once. An item is a run of rows."""

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 n_items = n_items_of(self.rows), n_samples = self.rows.n_samples, i
        for i in range(n_samples * item // n_items, n_samples * (item + 1) // n_items):
            self.visit(i, row_of(self.rows.arrays, i))

    cdef int visit(self, i64 i, Row row) except -1 nogil:
        raise NotImplementedError


cdef class RowSummer(RowWorker):
    cdef const double[::1] weights, later
    cdef bint squared
    cdef double[::1] sums

    def __init__(self, rows, weights, later_weights, squared, sums):
        self.rows = rows
        self.weights = weights
        self.later = later_weights
        self.squared = squared
        self.sums = sums

    cdef int visit(self, i64 i, Row row) except -1 nogil:
        cdef i64 n_known = self.weights.shape[0], entry, feature
        cdef double total = 0, value, weight
        for entry in range(row.size):
            feature = row.features[entry]
            value = value_at(row, entry)
            weight = self.weights[feature] if feature < n_known else self.later[feature - n_known]
            total += (value * value if self.squared else value) * weight
        self.sums[i] = total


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
    cdef i64[::1] starts = np.zeros(n_samples + 1, np.int64), value_starts = starts.base.copy()
    cdef vector[i64] blocks = [0]
    cdef vector[vector[double]] values
    for i in range(1, n_samples + 1):
        if i == n_samples or offsets[i] - offsets[blocks.back()] >= OCCURRENCES_PER_ITEM:
            blocks.push_back(i)
    values.resize(blocks.size() - 1)

    def make_counter():
        cdef RowCounter counter = RowCounter()
        counter.features, counter.offsets, counter.blocks = view, offsets, blocks.data()
        counter.sizes, counter.n_values = &starts[1], &value_starts[1]
        counter.values, counter.presence = &values, presence
        return counter

    job.run(make_counter, values.size())
    for i in range(n_samples):
        starts[i + 1] += starts[i]
        value_starts[i + 1] += value_starts[i]
    cdef double[::1] all_values = np.empty(value_starts[n_samples])
    for block in range(<i64>values.size()):
        start, stop = starts[blocks[block]], starts[blocks[block + 1]]
        if start < stop:
            memmove(&view[start], &view[offsets[blocks[block]]], (stop - start) * sizeof(i32))
        if not values[block].empty():
            start = value_starts[blocks[block]]
            copy(values[block].begin(), values[block].end(), &all_values[start])
    return Rows(starts.base, features[:starts[n_samples]], value_starts.base, all_values.base)


# Writes terms side by side as one matrix in SciPy's CSR form.

cdef struct Entry:
    i32 column
    double value


@cython.final
cdef class RowWriter(RowWorker):
    """Appends one term to each row. `ends` says how far each row has been written."""

    cdef const i32[::1] columns
    cdef const double[::1] factors, scales
    cdef i64[::1] ends
    cdef i32[::1] indices
    cdef double[::1] data
    cdef bint sorts
    cdef vector[Entry] entries, spare

    def __init__(self, rows, columns, factors, scales, sorts, ends, indices, data):
        self.rows = rows
        self.columns = columns
        self.factors = factors
        self.scales = scales
        self.sorts = sorts
        self.ends = ends
        self.indices = indices
        self.data = data

    cdef int visit(self, i64 i, Row row) except -1 nogil:
        cdef i64 entry, feature
        cdef double value
        self.entries.clear()
        for entry in range(row.size):
            feature = row.features[entry]
            if feature < self.columns.shape[0] and self.columns[feature] != NONE:
                value = value_at(row, entry) * self.scales[i] * self.factors[feature]
                self.entries.push_back(Entry(self.columns[feature], value))
        if self.sorts:
            self.sort()
        self.write(i)
        return tick(self, 8 * row.size)

    cdef int sort(self) except -1 nogil:
        """A radix sort from the lowest digit."""
        cdef i64 starts[(1 << DIGIT_BITS) + 1]
        cdef u64 all_bits = 0, mask = (1 << DIGIT_BITS) - 1, digit
        cdef int shift = 0
        for entry in self.entries:
            all_bits |= entry.column
        self.spare.resize(self.entries.size())
        while all_bits >> shift:
            memset(starts, 0, sizeof(starts))
            for entry in self.entries:
                starts[(entry.column >> shift & mask) + 1] += 1
            for digit in range(mask):
                starts[digit + 1] += starts[digit]
            for entry in self.entries:
                self.spare[starts[entry.column >> shift & mask]] = entry
                starts[entry.column >> shift & mask] += 1
            self.entries.swap(self.spare)
            shift += DIGIT_BITS

    cdef void write(self, i64 i) noexcept nogil:
        """Portions of one feature are added up."""
        cdef i64 end = self.ends[i]
        cdef i32 last = NONE
        for entry in self.entries:
            if entry.column == last:
                self.data[end - 1] += entry.value
            elif entry.value != 0:
                self.indices[end], self.data[end], last = entry.column, entry.value, entry.column
                end += 1
        self.ends[i] = end


def export_rows(terms, i64 n_samples, Job job):
    """(data, indices, indptr) from each term's (rows, columns, factors, scales, sorts).

    Columns and factors go by feature, and scales by sample. A column of -1, or a feature beyond the
    columns, leaves a zero at its row's end. A term that may repeat a feature in a row must sort.
    """
    starts = sum([term[0].starts for term in terms])
    ends = starts.copy()
    indices, data = np.zeros(starts[n_samples], np.int32), np.zeros(starts[n_samples])
    for term in terms:
        job.run(lambda: RowWriter(*term, ends, indices, data), n_items_of(term[0]))
    return data, indices, starts
