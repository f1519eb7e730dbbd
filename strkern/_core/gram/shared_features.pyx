"""K = Φ W Φᵀ from posting lists, in time proportional to what the samples share.

A rare feature adds its list to the row of each sample that has it. That costs the square of the
list's length, so frequent features go through a dense integer product instead, in runs that have
one weight and cannot overflow.
"""

cimport cython
from libc.stdint cimport INT16_MAX, INT32_MAX
from libc.string cimport memcpy
from libcpp.vector cimport vector

import numpy as np

from ..runtime.alignment cimport aligned_array
from ..runtime.common cimport INTERSECTION, i16, i32, i64, u8
from ..runtime.job cimport Job, Worker, tick
from .builder cimport Engine, Strip
from .postings cimport Feature, Posting, Postings, Shape, dense_cost, n_before, n_pairs, shape_of
from .rare_features import RowEntries, SummedLists
from .rare_features cimport RareFeatures


cdef extern from "dense_product.hpp" namespace "strkern" nogil:
    cdef cppclass DenseTile:
        const i32* rows
        const i32* columns
        i64 n_words
        bint in_bytes
        double weight
        double* values
        i64 stride

    void add_tile(const DenseTile& tile, bint minimum, int simd)

cdef enum:
    TILE_ROWS = 4
    TILE_COLUMNS = 32
    BLOCK_WORDS = 128  # keeps a tile's columns in the first-level cache
    BYTE_PEAK = 40  # larger counts would fill a 16-bit sum after too few features
    WORDS_PER_ITEM = 64
    FEATURES_PER_ITEM = 1 << 15

# Words of frequent features with one weight and one size of count.
cdef struct Run:
    i64 start
    i64 stop
    bint in_bytes
    double weight

# Up to this many pairs of samples, `SummedLists` is the faster way with rare features.
CACHED_CELLS = 1 << 19


@cython.final
cdef class FeatureIndex:
    cdef Postings lists
    cdef Shape shape
    cdef bint minimum
    cdef i16[::1] peaks  # the largest count of a frequent feature, and zero for a rare one
    cdef RareFeatures rare
    cdef i32[:, :, ::1] panel  # [tile of samples, word of features, sample]
    cdef vector[i64] slots  # the feature that starts at each byte of the words, or -1
    cdef vector[Run] runs

    def __init__(self, Postings lists, i64 n_samples, i64 n_columns, int counting, Job job):
        self.lists, self.shape = lists, shape_of(n_samples, n_columns)
        self.minimum = counting == INTERSECTION
        self.peaks = peaks = np.zeros(lists.n_features, np.int16)
        job.run(lambda: PeakFinder(self), lists.n_features // FEATURES_PER_ITEM + 1)
        is_cached = n_pairs(self.shape, n_columns, n_samples) <= CACHED_CELLS
        make_rare = SummedLists if is_cached else RowEntries
        self.rare = make_rare(lists, self.shape, self.minimum, peaks, job)
        frequent = np.flatnonzero(peaks)
        order = np.lexsort([lists.feature_array["weight"][frequent], peaks[frequent] > BYTE_PEAK])
        self.lay_out(frequent[order])
        n_words = self.slots.size() // 4
        self.panel = aligned_array((n_samples // TILE_COLUMNS + 1, n_words, TILE_COLUMNS), np.int32)
        job.run(lambda: PanelWorker(self), (n_words + WORDS_PER_ITEM - 1) // WORDS_PER_ITEM)

    cdef int lay_out(self, const i64[::1] frequent) except -1:
        cdef i64 position, feature, peak, half
        cdef i64 room[2]  # in the sum of each half of a word; counts of 16 bits have only one
        cdef double weight
        cdef bint in_bytes
        for position in range(frequent.shape[0]):
            feature = frequent[position]
            weight, peak = self.lists.features[feature].weight, self.peaks[feature]
            in_bytes = peak <= BYTE_PEAK
            half = self.slots.size() // 2 % 2 if in_bytes else 0
            if (
                self.slots.size() % (4 * BLOCK_WORDS) == 0
                or room[half] < peak * peak
                or weight != self.runs.back().weight
                or in_bytes != self.runs.back().in_bytes
            ):
                self.runs.push_back(Run(self.finish_word(), 0, in_bytes, weight))
                room[0] = room[1] = INT16_MAX if in_bytes else INT32_MAX
                half = 0
            room[half] -= peak * peak
            self.slots.push_back(feature)
            if not in_bytes:
                self.slots.push_back(-1)
            self.runs[self.runs.size() - 1].stop = (self.slots.size() + 3) // 4
        self.finish_word()
        return 0

    cdef i64 finish_word(self) except -1:
        """Pad the last word, and return the number of words."""
        self.slots.resize((self.slots.size() + 3) // 4 * 4, -1)
        return self.slots.size() // 4


@cython.final
cdef class PeakFinder(Worker):
    """Marks the frequent features, with their largest counts."""

    cdef FeatureIndex index

    def __init__(self, index):
        self.index = index

    cdef int run(self, i64 item) except -1 nogil:
        cdef const Feature* features = &self.index.lists.features[0]
        cdef const Posting* postings
        cdef Shape shape = self.index.shape
        cdef double threshold = dense_cost(shape)
        cdef i64 first = item * FEATURES_PER_ITEM, feature, size
        for feature in range(first, min(first + FEATURES_PER_ITEM, self.index.lists.n_features)):
            postings = &self.index.lists.postings[features[feature].start]
            size = features[feature + 1].start - features[feature].start
            # Most lists are too short to be worth reading.
            if size * size <= threshold:
                continue
            if n_pairs(shape, n_before(postings, size, shape.n_columns), size) > threshold:
                self.index.peaks[feature] = peak_of(postings, size)
            tick(self, size)
        return 0


cdef inline i16 peak_of(const Posting* postings, i64 size) noexcept nogil:
    """The largest count, or zero if the dense product cannot hold it."""
    cdef i32 peak = 0
    cdef i64 p
    for p in range(size):
        peak = max(peak, postings[p].count)
    return peak if peak <= INT16_MAX else 0


@cython.final
cdef class PanelWorker(Worker):
    cdef FeatureIndex index

    def __init__(self, index):
        self.index = index

    cdef int run(self, i64 item) except -1 nogil:
        cdef const Feature* features = &self.index.lists.features[0]
        cdef i64 first = 4 * WORDS_PER_ITEM * item, slot, feature, p
        cdef const Posting* postings = &self.index.lists.postings[0]
        cdef i32* panel = &self.index.panel[0, 0, 0]
        cdef size_t n_words = self.index.panel.shape[1], sample
        cdef bint in_bytes
        cdef u8* place
        cdef i16 count
        for slot in range(first, min(first + 4 * WORDS_PER_ITEM, <i64>self.index.slots.size())):
            feature = self.index.slots[slot]
            if feature < 0:
                continue
            in_bytes = self.index.peaks[feature] <= BYTE_PEAK
            for p in range(features[feature].start, features[feature + 1].start):
                sample, count = postings[p].sample, postings[p].count
                place = slot % 4 + <u8*>&panel[
                    (sample // TILE_COLUMNS * n_words + slot // 4) * TILE_COLUMNS
                    + sample % TILE_COLUMNS
                ]
                if in_bytes:
                    place[0] = <u8>count
                else:
                    memcpy(place, &count, sizeof(count))
        return 0


@cython.final
cdef class SharedFeatures(Engine):
    cdef FeatureIndex index
    cdef vector[i32] packed_rows  # [tile of rows, word in the block, row]

    def __init__(self, FeatureIndex index):
        self.index = index
        # Each strip reads the whole index, so a large index wants tall strips.
        size = index.lists.postings.shape[0] + index.panel.size // 2
        self.strip_height = min(max(32, size // (32 * index.shape.n_columns + 1)), 256)

    cdef int add_strip(self, const Strip* strip) except -1 nogil:
        cdef size_t first = 0, last = 0
        while first < self.index.runs.size():
            while last < self.index.runs.size() and (
                self.index.runs[last].start // BLOCK_WORDS
                == self.index.runs[first].start // BLOCK_WORDS
            ):
                last += 1
            self.add_block(strip, &self.index.runs[first], last - first)
            first = last
        return self.index.rare.add_strip(strip, self)

    cdef int add_block(self, const Strip* strip, const Run* runs, i64 n_runs) except -1 nogil:
        cdef i64 first = runs[0].start, size = runs[n_runs - 1].stop - first
        cdef i64 across, down, run, word
        cdef DenseTile tile
        self.pack_rows(strip, first, size)
        tile.stride = strip.stride
        for across in range((strip.stop + TILE_COLUMNS - 1) // TILE_COLUMNS):
            for down in range((strip.height + TILE_ROWS - 1) // TILE_ROWS):
                tile.values = strip.values + down * TILE_ROWS * strip.stride + across * TILE_COLUMNS
                for run in range(n_runs):
                    word = runs[run].start
                    tile.rows = &self.packed_rows[TILE_ROWS * (down * size + word - first)]
                    tile.columns = &self.index.panel[across, word, 0]
                    tile.n_words, tile.weight = runs[run].stop - word, runs[run].weight
                    tile.in_bytes = runs[run].in_bytes
                    add_tile(tile, self.index.minimum, self.job.simd)
            tick(self, size * strip.height)
        return 0

    cdef int pack_rows(self, const Strip* strip, i64 first, i64 size) except -1 nogil:
        cdef const i32* source
        cdef i32* target
        cdef i64 r, i, word
        self.packed_rows.resize(size * (strip.height + TILE_ROWS))
        for r in range(strip.height):
            i = strip.rows[r]
            source = &self.index.panel[i // TILE_COLUMNS, first, i % TILE_COLUMNS]
            target = &self.packed_rows[(r - r % TILE_ROWS) * size + r % TILE_ROWS]
            for word in range(size):
                target[TILE_ROWS * word] = source[TILE_COLUMNS * word]
        return 0


# Products or minima of sparse rows of real numbers, a row at a time (Gustavson 1978).

@cython.final
cdef class Compressed:
    """A SciPy CSR or CSC matrix with sorted indices, in fixed types."""

    cdef const i64[::1] starts
    cdef const i32[::1] indices
    cdef const double[::1] values

    def __init__(self, matrix):
        self.starts = np.ascontiguousarray(matrix.indptr, np.int64)
        self.indices = np.ascontiguousarray(matrix.indices, np.int32)
        self.values = np.ascontiguousarray(matrix.data, np.float64)


@cython.final
cdef class SparseRows(Engine):
    cdef Compressed by_sample, by_feature
    cdef bint minimum

    def __init__(self, by_sample, by_feature, minimum):
        self.by_sample, self.by_feature, self.minimum = by_sample, by_feature, minimum

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        cdef i64 entry, feature, first, last, p
        cdef const i32* samples
        cdef const double* others
        cdef double own
        for entry in range(self.by_sample.starts[i], self.by_sample.starts[i + 1]):
            feature, own = self.by_sample.indices[entry], self.by_sample.values[entry]
            first, last = self.by_feature.starts[feature], self.by_feature.starts[feature + 1]
            if first == last:
                continue
            samples, others = &self.by_feature.indices[0], &self.by_feature.values[0]
            for p in range(first, last):
                if samples[p] >= stop:
                    break
                values[samples[p]] += min(own, others[p]) if self.minimum else own * others[p]
            tick(self, last - first)
        return 0
