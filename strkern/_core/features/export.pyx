"""Writes terms side by side as one matrix in SciPy's CSR form."""

cimport cython
from libc.string cimport memset
from libcpp.vector cimport vector

import numpy as np

from ..runtime.common cimport NONE, i32, i64, u64
from ..runtime.job cimport Job, Worker, tick
from .rows cimport Row, Rows, row_of, value_at

cdef enum:
    ROWS_PER_ITEM = 32
    DIGIT_BITS = 8


cdef struct Entry:
    i32 column
    double value


@cython.final
cdef class RowWriter(Worker):
    """Appends one term to each row. `ends` says how far each row has been written."""

    cdef Rows rows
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

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 i
        for i in range(item * ROWS_PER_ITEM, min((item + 1) * ROWS_PER_ITEM, self.rows.n_samples)):
            self.gather(row_of(self.rows.arrays, i), self.scales[i])
            if self.sorts:
                self.sort()
            self.write(i)
        return 0

    cdef int gather(self, Row row, double scale) except -1 nogil:
        cdef i64 entry, feature
        cdef double value
        self.entries.clear()
        for entry in range(row.size):
            feature = row.features[entry]
            if feature < self.columns.shape[0] and self.columns[feature] != NONE:
                value = value_at(row, entry) * scale * self.factors[feature]
                self.entries.push_back(Entry(self.columns[feature], value))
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
        return 0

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
    columns, is left out. A term that may repeat a feature in a row must be one that `sorts`.
    """
    cdef i64 i, entry, size = 0
    room = sum([term[0].starts for term in terms])
    ends = room[:n_samples].copy()
    indices, data = np.empty(room[n_samples], np.int32), np.empty(room[n_samples])
    for term in terms:
        job.run(
            lambda: RowWriter(*term, ends, indices, data),
            (n_samples + ROWS_PER_ITEM - 1) // ROWS_PER_ITEM,
        )
    cdef const i64[::1] starts = room, stops = ends
    cdef i32[::1] index_view = indices
    cdef double[::1] data_view = data
    for i in range(n_samples):
        if size < starts[i]:
            for entry in range(stops[i] - starts[i]):
                index_view[size + entry] = index_view[starts[i] + entry]
                data_view[size + entry] = data_view[starts[i] + entry]
        size += stops[i] - starts[i]
    if size < len(data):
        data, indices = data[:size].copy(), indices[:size].copy()
    return data, indices, np.append(0, (ends - room[:n_samples]).cumsum())
