"""Numbered windows: as posting lists, or in a table of all σˡ that is multiplied by weights.

Split each position into its mean and what is left. A weight by distance multiplies a cell by an
eigenvalue that depends only on how many of the cell's digits are not zero; for DNA that is the
Walsh-Hadamard transform. So the product costs O(l·σˡ), however many windows the table holds.

The table is a matrix of high digits by low ones. Threads transform its rows, then bands of its
columns there and back, then its rows back, each piece while it is in cache.
"""

cimport cython
from libc.string cimport memcpy
from libcpp.vector cimport vector

import numpy as np

from .._core.gram.postings cimport Collector, Occurrence, Posting
from .._core.runtime.common cimport PairTable, i32, i64, trailing_zeros, u64, u8
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Sequences, length_of, symbols_of


cdef extern from "transform.hpp" namespace "strkern" nogil:
    void transform(double* cells, i64 n_cells, i64 stride, i64 size, bint inverse, bint avx2)


cdef enum:
    ROW_CELLS = 1 << 16
    BAND_CELLS = 1 << 14


def window_codes(Sequences sequences, i64 length, Job job):
    """Each window as a number in base σ, at the position where it ends; or -1 if there is none."""
    cdef i64 size = len(sequences.vocabulary), i, position, since_gap, code
    cdef i64 highest = size ** <object>(length - 1)
    cdef const i32* x
    result = np.empty(len(sequences.symbols), np.int32)
    cdef i32[::1] codes = result
    for i in range(sequences.n_samples):
        x, since_gap, code = symbols_of(sequences, i), 0, 0
        for position in range(length_of(sequences, i)):
            if position >= length:
                code -= highest * max(x[position - length], 0)
            code = code * size + max(x[position], 0)
            since_gap = since_gap + 1 if x[position] >= 0 else 0
            codes[sequences.starts[i] + position] = code if since_gap >= length else -1
        if i % 1024 == 0:
            job.poll()
    return result


cdef class RowTransformer(Worker):
    cdef double[:, ::1] table
    cdef i64 size
    cdef bint inverse

    def __init__(self, table, size, inverse):
        self.table, self.size, self.inverse = table, size, inverse

    cdef int run(self, i64 item) except -1 nogil:
        cdef double* row = &self.table[item, 0]
        transform(row, self.table.shape[1], 1, self.size, self.inverse, self.job.avx2)


cdef class BandScaler(Worker):
    """Works on a copy of each band, whose rows would otherwise fall on the same cache sets."""

    cdef double[:, ::1] table
    cdef const double[::1] eigenvalues
    cdef const u8[::1] by_row, by_column
    cdef i64 size, width
    cdef vector[double] band

    def __init__(self, table, eigenvalues, by_row, by_column, size, width):
        self.table, self.eigenvalues, self.size, self.width = table, eigenvalues, size, width
        self.by_row, self.by_column = by_row, by_column
        self.band.resize(width * len(table))

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * self.width, height = self.table.shape[0], row, column
        cdef i64 width = min(self.width, self.table.shape[1] - first)
        cdef const u8* by_column = &self.by_column[first]
        cdef const double* eigenvalues
        cdef double* band = self.band.data()
        for row in range(height):
            memcpy(band + row * width, &self.table[row, first], width * sizeof(double))
        transform(band, height * width, width, self.size, False, self.job.avx2)
        for row in range(height):
            eigenvalues = &self.eigenvalues[self.by_row[row]]
            for column in range(width):
                band[row * width + column] *= eigenvalues[by_column[column]]
        transform(band, height * width, width, self.size, True, self.job.avx2)
        for row in range(height):
            memcpy(&self.table[row, first], band + row * width, width * sizeof(double))


def _count_digits(size, positions, fixed):
    """For each number with these positions as its digits, how many are not zero."""
    counts = np.zeros(1, np.uint8)
    for position in positions:
        counts = np.add.outer(counts, (np.arange(size) > 0) & (position != fixed)).ravel()
    return counts


def convolve(table, size, length, eigenvalues, Job job, fixed=None):
    """Multiply the table, in place, by the weights of Hamming distances.

    Windows must agree at the position `fixed`, which counts toward no distance.
    """
    n_low = max([n for n in range(1, length + 1) if n == 1 or size**n <= ROW_CELLS])
    matrix = table.reshape(-1, size**n_low)
    by_row = _count_digits(size, range(length - n_low), fixed)
    by_column = _count_digits(size, range(length - n_low, length), fixed)
    width = min(max(BAND_CELLS // len(matrix), 16), matrix.shape[1])
    n_bands = (matrix.shape[1] + width - 1) // width
    job.run(lambda: RowTransformer(matrix, size, False), len(matrix))
    job.run(lambda: BandScaler(matrix, eigenvalues, by_row, by_column, size, width), n_bands)
    job.run(lambda: RowTransformer(matrix, size, True), len(matrix))


# The window kernels as explicit features. A symbol of -1 is a gap, which no window spans.

@cython.final
cdef class MaskedWindows(Collector):
    """A part keeps some positions of each window, and a feature is what those positions read.

    Windows at Hamming distance d agree under every mask that hides their d differences, so sums of
    such parts give any weights by distance (Kuksa et al. 2008), without listing all k-mers.
    """

    cdef Sequences sequences
    cdef const u8[:, ::1] kept
    cdef const double[::1] weights
    cdef i64 window, bits, symbols_per_word
    cdef vector[u64] masks, history
    cdef PairTable readings

    def __init__(self, Sequences sequences, kept, weights):
        self.sequences, self.kept, self.weights = sequences, kept, weights
        self.window = kept.shape[1]
        self.bits = max(1, (len(sequences.vocabulary) - 1).bit_length())
        self.symbols_per_word = 64 // self.bits

    cdef double weight(self, i64 part, i32 key) noexcept nogil:
        return self.weights[part]

    cdef i64 find_occurrences(self, i64 part) except -1 nogil:
        cdef i64 back, position, since_gap
        cdef const i32* x
        cdef u64 recent = 0
        cdef i32 sample
        self.masks.assign(<size_t>((self.window - 1) // self.symbols_per_word + 1), 0)
        for back in range(self.window):
            if self.kept[part, back]:
                self.masks[back // self.symbols_per_word] |= (
                    ((<u64>1 << self.bits) - 1) << (back % self.symbols_per_word * self.bits)
                )
        self.readings.reset(self.readings.size())
        for sample in range(self.sequences.n_samples):
            x, since_gap = symbols_of(self.sequences, sample), 0
            self.history.resize(length_of(self.sequences, sample))
            for position in range(length_of(self.sequences, sample)):
                since_gap = since_gap + 1 if x[position] >= 0 else 0
                recent = self.history[position] = recent << self.bits | <u64>max(x[position], 0)
                if since_gap >= self.window:
                    self.occurrences.push_back(Occurrence(key=self.read(position), sample=sample))
                tick(self, 4)
        return self.readings.size()

    cdef inline i32 read(self, i64 position) except -1 nogil:
        """Number the masked window that ends here, one 64-bit word of it at a time."""
        cdef u64 word = self.history[position] & self.masks[0]
        cdef i32 key = self.readings.intern(<i32>(word >> 32), <i32>word)
        cdef size_t index
        for index in range(1, self.masks.size()):
            word = self.history[position - index * self.symbols_per_word] & self.masks[index]
            key = self.readings.intern(self.readings.intern(key, <i32>(word >> 32)), <i32>word)
        return key


@cython.final
cdef class Neighbourhoods(Collector):
    """The mismatch kernel's own features, for when all k-mers of the alphabet are few.

    `neighbours` lists, for each k-mer read as a number in base σ, those that count toward it. A
    feature's postings are merged from theirs. The parts split the features evenly.
    """

    cdef Sequences sequences
    cdef const i32[:, ::1] neighbours
    cdef const i32[::1] codes
    cdef vector[i32] counts  # by sample
    cdef vector[u64] present  # a bit for each sample with a count

    def __init__(self, Sequences sequences, codes, neighbours):
        self.sequences, self.codes, self.neighbours = sequences, codes, neighbours
        self.counted.resize(sequences.n_samples)
        self.counts.resize(sequences.n_samples)
        self.present.resize(sequences.n_samples // 64 + 1)

    cdef int collect(self, i64 part, i64 item) except -1 nogil:
        cdef i64 n_kmers = self.neighbours.shape[0], feature, size
        if self.ends.empty():
            self.sort(self.find_occurrences(part))
        for feature in range(n_kmers * part // self.n_parts, n_kmers * (part + 1) // self.n_parts):
            size = self.merge(feature)
            if size:
                self.add_list(size, 1, item)

    cdef i64 find_occurrences(self, i64 part) except -1 nogil:
        """Of the k-mers themselves, for all the parts."""
        cdef i64 at
        cdef i32 sample
        for sample in range(self.sequences.n_samples):
            for at in range(self.sequences.starts[sample], self.sequences.starts[sample + 1]):
                if self.codes[at] >= 0:
                    self.occurrences.push_back(Occurrence(key=self.codes[at], sample=sample))
                tick(self, 2)
        return self.neighbours.shape[0]

    cdef i64 merge(self, i64 feature) except -1 nogil:
        """Put the feature's postings in `counted`, and return their number."""
        cdef const i32* samples = self.samples.data()
        cdef i32* counts = self.counts.data()
        cdef u64* present = self.present.data()
        cdef i64 index, kmer, position, size = 0
        cdef u64 sample, word, bits
        for index in range(self.neighbours.shape[1]):
            kmer = self.neighbours[feature, index]
            for position in range(self.ends[kmer], self.ends[kmer + 1]):
                sample = samples[position]
                counts[sample] += 1
                present[sample >> 6] |= <u64>1 << (sample & 63)
            tick(self, 4 + self.ends[kmer + 1] - self.ends[kmer])
        for word in range(self.present.size()):
            bits, present[word] = present[word], 0
            while bits:
                sample = 64 * word + trailing_zeros(bits)
                self.counted[size] = Posting(sample=sample, count=counts[sample])
                counts[sample] = 0
                size += 1
                bits &= bits - 1
        return size
