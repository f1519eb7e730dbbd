"""Counts pairs of windows by their Hamming distance, with a column in each bit of a vector.

The recurrence is that of windows.pyx, but every number is bit-sliced: its k-th bits for all the
columns are one vector, and logic does the sums. Along a diagonal the distance stays in registers.
The columns at each distance that has a weight are counted by carry-save adders. A step takes about
35 vector instructions, for up to 512 pairs.
"""

cimport cython
from libcpp.algorithm cimport fill
from libcpp.vector cimport vector

from .._core.gram.lanes cimport LaneEngine
from .._core.runtime.alignment cimport aligned_zeros
from .._core.runtime.common cimport i32, i64, leading_zeros, trailing_zeros, u8, u64
from .._core.runtime.job cimport Job, tick
from .._core.samples.sequences cimport length_of, symbols_of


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


def lane_count(Job job):
    return bit_lanes(job.simd)


def can_slice(window, n_distances, n_symbols, longest):
    is_small = 0 < n_symbols * longest <= MAX_CELLS
    return is_small and window < 1 << DISTANCE_BITS and n_distances <= MAX_DISTANCES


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
        self.weights = weights
        self.n_symbols = len(sequences.vocabulary)
        self.n_words = self.n_lanes // 64
        self.two_strands = two_strands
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
        return 0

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
        return 0
