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
from libcpp.algorithm cimport fill
from libcpp.vector cimport vector

import numpy as np

from .._core.gram.builder cimport LaneEngine
from .._core.runtime.alignment cimport aligned_zeros, on_cache_line
from .._core.runtime.common cimport i32, i64, leading_zeros, trailing_zeros, u64, u8
from .._core.runtime.job cimport Job, tick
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


# Counts pairs of windows by their Hamming distance, with a column in each bit of a vector.
#
# The recurrence is the one above, but every number is bit-sliced: its k-th bits for all the
# columns are one vector, and logic does the sums. Along a diagonal the distance stays in registers.
# The columns at each distance that has a weight are counted by carry-save adders. A step takes
# about 35 vector instructions, for up to 512 pairs.

cdef extern from "bit_counts.hpp" namespace "strkern" nogil:
    const int DISTANCE_BITS, MAX_DISTANCES, COUNT_BITS, FOUND_STRIDE

    cdef cppclass Diagonals:
        const u64* differs
        const u64* whole
        const i32* x
        const u8* x_whole
        i64 x_length, z_length, window, n_distances
        u64* found
        u64* counts
        i64 n_count_bits

    int bit_lanes(int simd)
    void count_diagonals(const Diagonals& job, i64 first, i64 stop, int simd)

cdef enum:
    CELLS_PER_CALL = 1 << 16
    # Of a symbol and a position. Each takes a vector.
    MAX_CELLS = 1 << 19


def sliced_lanes(Job job, window, n_distances, n_cells):
    """Return how many columns are compared at once, or 0 if these sizes cannot be sliced."""
    fits = 0 < n_cells <= MAX_CELLS and window < 1 << DISTANCE_BITS and n_distances <= MAX_DISTANCES
    return bit_lanes(job.simd) if fits else 0


@cython.final
cdef class SlicedWindows(LaneEngine):
    cdef const double[::1] weights
    cdef i64 n_symbols, n_words
    cdef bint two_strands
    cdef Diagonals diagonals
    cdef vector[char] differs, whole, found, counts
    cdef vector[i32] x
    cdef vector[u8] x_whole

    def __init__(self, Job job, sequences, window, weights, two_strands):
        """`weights` is indexed by distance."""
        super().__init__(sequences, bit_lanes(job.simd))
        self.weights, self.two_strands = weights, two_strands
        self.n_symbols, self.n_words = len(sequences.vocabulary), self.n_lanes // 64
        self.diagonals.window = window
        self.diagonals.n_distances = len(weights)
        self.diagonals.found = self.zeros(self.found, len(weights) * FOUND_STRIDE)
        self.strip_height = 128

    cdef u64* zeros(self, vector[char]& storage, i64 n_vectors) except NULL nogil:
        return <u64*>aligned_zeros(storage, n_vectors * self.n_words * sizeof(u64))

    cdef int load(self, const i64* columns, i64 n_columns, i64 length) except -1 nogil:
        cdef u64* differs = self.zeros(self.differs, self.n_symbols * length)
        cdef u64* whole = self.zeros(self.whole, length)
        cdef const i32* z
        cdef i64 lane, word, j, since_gap
        cdef u64 bit
        fill(differs, differs + self.n_symbols * length * self.n_words, ~<u64>0)
        for lane in range(n_columns):
            z = symbols_of(self.sequences, columns[lane])
            word = lane // 64
            bit = <u64>1 << lane % 64
            since_gap = 0
            for j in range(length_of(self.sequences, columns[lane])):
                since_gap = since_gap + 1 if z[j] >= 0 else 0
                if since_gap:
                    differs[(z[j] * length + j) * self.n_words + word] ^= bit
                if since_gap >= self.diagonals.window:
                    whole[j * self.n_words + word] |= bit
        self.diagonals.differs = differs
        self.diagonals.whole = whole
        self.diagonals.z_length = length
        return tick(self, n_columns * length)

    cdef int compare(self, i64 i, double* totals) except -1 nogil:
        cdef Diagonals* job = &self.diagonals
        self.load_row(i)
        if min(job.x_length, job.z_length) < job.window:
            return 0
        job.counts = self.zeros(self.counts, job.n_distances * COUNT_BITS)
        job.n_count_bits = 64 - leading_zeros(job.x_length * job.z_length)
        cdef i64 first = job.window - job.x_length, stop = job.z_length - job.window + 1
        cdef i64 step = CELLS_PER_CALL // min(job.x_length, job.z_length) + 1
        while first < stop:
            count_diagonals(job[0], first, min(first + step, stop), self.job.simd)
            first += step
            tick(self, CELLS_PER_CALL)
        return self.add_counts(totals)

    cdef int load_row(self, i64 i) except -1 nogil:
        cdef const i32* x = symbols_of(self.sequences, i)
        cdef i64 length = length_of(self.sequences, i) // (1 + self.two_strands)
        cdef i64 since_gap = 0, position
        self.x.resize(length)
        self.x_whole.resize(length)
        for position in range(length):
            since_gap = since_gap + 1 if x[position] >= 0 else 0
            # No window that counts has a gap, so any symbol can stand for one.
            self.x[position] = max(x[position], 0) * self.diagonals.z_length
            self.x_whole[position] = since_gap >= self.diagonals.window
        self.diagonals.x = self.x.data()
        self.diagonals.x_whole = self.x_whole.data()
        self.diagonals.x_length = length

    cdef int add_counts(self, double* totals) except -1 nogil:
        cdef const u64* counts
        cdef i64 distance, bit, word
        cdef double weight
        cdef u64 lanes
        for distance in range(self.diagonals.n_distances):
            for bit in range(self.diagonals.n_count_bits):
                counts = self.diagonals.counts + (distance * COUNT_BITS + bit) * self.n_words
                weight = self.weights[distance] * <double>(<i64>1 << bit)
                for word in range(self.n_words):
                    lanes = counts[word]
                    while lanes:
                        totals[64 * word + trailing_zeros(lanes)] += weight
                        lanes &= lanes - 1
