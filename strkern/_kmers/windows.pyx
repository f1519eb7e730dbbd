"""Kernels that weigh pairs of windows by how many symbols they share, for 64 columns at a time.

The score of the windows that end at x[i] and z[j] is one more than their matches:
score(i, j) = score(i - 1, j - 1) + [x[i] = z[j]] - [x[i - w] = z[j - w]]. So a pair costs
O(|x|·|z|) for any alphabet and window length w. A symbol of -1 is a gap, which no window spans.

A lone column is laid along the lanes instead. With `two_strands`, a sample is a strand, a gap and
its opposite, and a row reads only the first.

When `aligned`, only windows at the same position are compared, in O(|x|) a pair, and the score is
the length of the common run that ends there.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.alignment cimport aligned_zeros, on_cache_line
from .._core.runtime.common cimport i32, i64, u8
from .._core.runtime.job cimport tick
from .._core.gram.lanes cimport LaneEngine
from .._core.samples.sequences cimport length_of, symbols_of


cdef extern from "window_row.hpp" namespace "strkern" nogil:
    const int WINDOW_LANES

    cdef cppclass WindowRow[Cell]:
        const Cell* z
        const Cell* whole
        const Cell* above
        Cell* row
        Cell* scores
        i64 length, window, lowest, step
        const double* position_weights
        double position_weight
        Cell entering, leaving
        const double* weights
        double* totals

    void window_row[Cell](const WindowRow[Cell]& job, bint aligned, int simd)

ctypedef fused cell:
    u8
    i32

# Gaps and padding must match nothing, not even each other.
cdef enum:
    GAP_IN_Z = -1
    GAP_IN_X = -2

LANES = WINDOW_LANES


def bytes_per_cell(n_symbols, window):
    return 1 if max(n_symbols, window) < 254 else 4


@cython.final
cdef class WindowScores(LaneEngine):
    cdef const double[::1] weights
    cdef const double[::1] position_weights
    cdef i64 window, lowest, length, step
    cdef bint aligned, narrow, two_strands, is_weighted, all_whole
    cdef vector[char] z, whole, above, row, scores, x  # read as cells
    cdef vector[double] z_position_weights

    def __init__(
        self, sequences, window, weights, aligned=False, two_strands=False, position_weights=None
    ):
        """`weights` is indexed by score. `position_weights` has a factor where each window ends."""
        super().__init__(sequences, WINDOW_LANES)
        self.window, self.weights, self.aligned = window, weights, aligned
        self.two_strands, self.is_weighted = two_strands, position_weights is not None
        if self.is_weighted:
            self.position_weights = position_weights
        self.lowest = np.flatnonzero(weights)[0]
        self.narrow = bytes_per_cell(len(sequences.vocabulary), window) == 1
        self.strip_height = 128 if aligned else 32

    cdef int load(self, const i64* columns, i64 n_columns, i64 length) except -1 nogil:
        self.step = 1 if n_columns == 1 and not self.aligned else WINDOW_LANES
        self.length = (length * self.step + WINDOW_LANES - 1) // WINDOW_LANES
        if self.narrow:
            return interleave(self, columns, n_columns, <u8*>NULL)
        return interleave(self, columns, n_columns, <i32*>NULL)

    cdef int compare(self, i64 i, double* totals) except -1 nogil:
        if self.narrow:
            return add_scores(self, i, totals, <u8*>NULL)
        return add_scores(self, i, totals, <i32*>NULL)


cdef cell* lay_out(vector[char]& storage, i64 length, int value, cell* kind) except NULL nogil:
    cdef i64 n_cells = length * WINDOW_LANES, index
    cdef cell* cells = <cell*>aligned_zeros(storage, n_cells * sizeof(cell))
    for index in range(n_cells if value else 0):
        cells[index] = <cell>value
    return cells


cdef int interleave(WindowScores self, const i64* columns, i64 n, cell* kind) except -1 nogil:
    cdef cell* z = lay_out(self.z, self.window + self.length, GAP_IN_Z, kind)
    cdef cell* whole = lay_out(self.whole, self.length, 0, kind)
    cdef const i32* symbols
    cdef i64 lane, position, since_gap, index
    lay_out(self.scores, self.length, 0, kind)
    self.z_position_weights.assign(<size_t>(self.is_weighted * self.length * WINDOW_LANES), 0.0)
    z += self.window * WINDOW_LANES
    self.all_whole = self.step > 1 and not self.aligned
    for lane in range(n):
        symbols, since_gap = symbols_of(self.sequences, columns[lane]), 0
        for position in range(length_of(self.sequences, columns[lane])):
            index = position * self.step + lane
            z[index] = <cell>symbols[position]
            since_gap = since_gap + 1 if symbols[position] >= 0 else 0
            whole[index] = <cell>(-1 if since_gap >= self.window else 0)
            if self.is_weighted:
                self.z_position_weights[index] = (
                    self.position_weights[symbols + position - self.sequences.data]
                )
        self.all_whole &= since_gap == self.length
    return tick(self, n * self.length)


cdef inline cell symbol_at(const i32* x, i64 position, cell* kind) noexcept nogil:
    return <cell>(x[position] if position >= 0 and x[position] >= 0 else GAP_IN_X)


cdef int add_scores(WindowScores self, i64 i, double* totals, cell* kind) except -1 nogil:
    cdef const i32* x = symbols_of(self.sequences, i)
    cdef i64 length = length_of(self.sequences, i), position, since_gap = 0
    cdef WindowRow[cell] step
    cdef cell* above
    cdef cell* row
    step.z = <cell*>on_cache_line(self.z) + self.window * WINDOW_LANES
    step.whole = <cell*>(NULL if self.all_whole else on_cache_line(self.whole))
    step.scores = <cell*>on_cache_line(self.scores)
    step.length, step.window, step.totals = self.length, self.window, totals
    step.weights, step.lowest, step.step = &self.weights[0], self.lowest, self.step
    step.position_weights = self.z_position_weights.data() if self.is_weighted else NULL
    if self.aligned:
        step.length = min(length, self.length)
        step.above = above = <cell*>aligned_zeros(self.x, step.length * sizeof(cell))
        for position in range(step.length):
            above[position] = symbol_at(x, position, kind)
        window_row(step, True, self.job.simd)
        return tick(self, 4 * step.length + 10)
    above = lay_out(self.above, self.length + 1, 1, kind) + WINDOW_LANES
    row = lay_out(self.row, self.length + 1, 1, kind) + WINDOW_LANES
    for position in range(length // 2 if self.two_strands else length):
        since_gap = since_gap + 1 if x[position] >= 0 else 0
        step.entering = symbol_at(x, position, kind)
        step.leaving = symbol_at(x, position - self.window, kind)
        step.above, step.row = above, row
        if self.all_whole:
            step.scores = row
        step.position_weight = (
            self.position_weights[self.sequences.starts[i] + position]
            if step.position_weights else 1
        )
        step.totals = totals if since_gap >= self.window else NULL
        window_row(step, False, self.job.simd)
        above, row = row, above
        tick(self, 2 * self.length + 10)
    for position in range(1, WINDOW_LANES if self.step == 1 else 0):
        totals[0] += totals[position]
    return 0
