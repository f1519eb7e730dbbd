"""Vectorises a dynamic program across pairs: one row's sample against a column in each lane.

A table's cells depend on each other, but different pairs' tables do not. Columns are grouped by
length, so that little of a lane is padding.
"""

from libcpp.algorithm cimport sort

from .builder cimport Strip, row_stop
from ..samples.sequences cimport length_of


cdef class LaneEngine(Engine):
    def __init__(self, Sequences sequences, i64 n_lanes):
        self.sequences, self.n_lanes = sequences, n_lanes
        self.pairwise, self.strip_height = True, 32

    cdef int load(self, const i64* columns, i64 n_columns, i64 length) except -1 nogil:
        """Interleave these columns, padded to `length`."""
        raise NotImplementedError

    cdef int compare(self, i64 i, double* totals) except -1 nogil:
        """Add sample i's value with each loaded column."""
        raise NotImplementedError

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        cdef Strip strip = Strip(&i, 1, start, stop, False, values, 0)
        return self.add_strip(&strip)

    cdef int add_strip(self, const Strip* strip) except -1 nogil:
        cdef i64 columns[MAX_LANES]
        cdef double totals[MAX_LANES]
        cdef i64 left = strip.stop - strip.start, size, lane, j, r
        self.by_length.clear()
        for j in range(strip.start, strip.stop):
            self.by_length.push_back(pair[i64, i64](length_of(self.sequences, j), j))
        sort(self.by_length.begin(), self.by_length.end())
        while left:
            size = min(left, self.n_lanes)
            for lane in range(size):
                columns[lane] = self.by_length[left - 1 - lane].second
            self.load(columns, size, self.by_length[left - 1].first)
            left -= size
            j = columns[0]
            for lane in range(size):
                j = min(j, columns[lane])
            for r in range(strip.height):
                if j >= row_stop(strip, r):
                    continue
                for lane in range(self.n_lanes):
                    totals[lane] = 0
                self.compare(strip.rows[r], totals)
                for lane in range(size):
                    strip.values[r * strip.stride + columns[lane] - strip.start] += totals[lane]
        return 0
