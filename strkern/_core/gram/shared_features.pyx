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

from ..runtime.common cimport INTERSECTION, i16, i32, i64, prefetch, u8
from .builder cimport Engine, Strip, row_stop
from ..runtime.job cimport Job, Worker, tick
from .postings cimport Feature, Posting, Postings, Shape, dense_cost, n_pairs, shape_of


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
    TILE_COLUMNS = 16
    BLOCK_WORDS = 256  # keeps a tile's columns in the first-level cache
    BYTE_PEAK = 40  # larger counts would fill a 16-bit sum after too few features
    WORDS_PER_ITEM = 64
    POSTINGS_PER_BATCH = 1 << 18
    POSTINGS_PER_COLUMN = 128  # each batch brings the rows into cache again, which must pay

# One of a row's rare features.
cdef struct Entry:
    i32 feature
    i32 count

# Words of frequent features with one weight and one size of count.
cdef struct Run:
    i64 start
    i64 stop
    bint in_bytes
    double weight

ENTRY = np.dtype([("feature", np.int32), ("count", np.int32)])


@cython.final
cdef class FeatureIndex:
    cdef Postings lists
    cdef Shape shape
    cdef bint minimum
    cdef i16[::1] peaks  # the largest count of a frequent feature, and zero for a rare one
    cdef i64[::1] entry_starts
    cdef Entry[::1] entries
    cdef i32[:, :, ::1] panel  # [tile of samples, word of features, sample]
    cdef vector[i64] slots  # the feature that starts at each byte of the words, or -1
    cdef vector[Run] runs

    def __init__(self, Postings lists, i64 n_samples, i64 n_columns, int counting, Job job):
        self.lists, self.shape = lists, shape_of(n_samples, n_columns)
        self.minimum = counting == INTERSECTION
        self.peaks = peaks = np.zeros(lists.n_features, np.int16)
        self.transpose(job)
        frequent = np.flatnonzero(peaks)
        order = np.lexsort([lists.feature_array["weight"][frequent], peaks[frequent] > BYTE_PEAK])
        self.lay_out(frequent[order])
        n_words = self.slots.size() // 4
        self.panel = np.zeros((n_samples // TILE_COLUMNS + 1, n_words, TILE_COLUMNS), np.int32)
        job.run(lambda: PanelWorker(self), (n_words + WORDS_PER_ITEM - 1) // WORDS_PER_ITEM)

    cdef int transpose(self, Job job) except -1:
        """List each row's rare features, by a counting sort with a range of features a thread."""
        starts = self.lists.feature_array["start"]
        n_parts = job.n_threads if len(self.lists.posting_array) > 100_000 else 1
        bounds = np.searchsorted(starts, np.linspace(0, starts[len(starts) - 1], n_parts + 1))
        cursors = np.zeros((n_parts, self.shape.n_samples), np.int64)
        job.run(lambda: Transposer(self, bounds, cursors, False), n_parts)
        self.entry_starts = entry_starts = np.append(0, cursors.sum(axis=0).cumsum())
        cursors[:] = entry_starts[:self.shape.n_samples] + cursors.cumsum(axis=0) - cursors
        self.entries = np.empty(entry_starts[self.shape.n_samples] + 1, ENTRY)
        job.run(lambda: Transposer(self, bounds, cursors, True), n_parts)
        return 0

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
cdef class Transposer(Worker):
    """Counts the rows' entries and finds the frequent features, or else places the entries."""

    cdef FeatureIndex index
    cdef const i64[::1] bounds
    cdef i64[:, ::1] cursors
    cdef bint place

    def __init__(self, index, bounds, cursors, place):
        self.index, self.bounds, self.cursors, self.place = index, bounds, cursors, place

    cdef int run(self, i64 item) except -1 nogil:
        cdef const Feature* features = &self.index.lists.features[0]
        cdef const Posting* postings = &self.index.lists.postings[0]
        cdef Entry* entries = &self.index.entries[0] if self.place else NULL
        cdef i64* cursors = &self.cursors[item, 0] if self.cursors.shape[1] else NULL
        cdef Shape shape = self.index.shape
        cdef double threshold = dense_cost(shape)
        cdef i64 feature, start, stop, first_row, p
        for feature in range(self.bounds[item], self.bounds[item + 1]):
            start = first_row = features[feature].start
            stop = features[feature + 1].start
            while not shape.square and first_row < stop and (
                postings[first_row].sample < shape.n_columns
            ):
                first_row += 1
            if not self.place and n_pairs(shape, first_row - start, stop - start) > threshold:
                self.index.peaks[feature] = peak_of(postings + start, stop - start)
            if self.index.peaks[feature]:
                continue
            for p in range(first_row, stop):
                if entries:
                    entries[cursors[postings[p].sample]] = Entry(feature, postings[p].count)
                cursors[postings[p].sample] += 1
            tick(self, stop - start)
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
    cdef vector[i64] cursors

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
        return self.add_rare(strip)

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

    cdef int add_rare(self, const Strip* strip) except -1 nogil:
        """The rows take turns on a batch of lists, so that it comes from memory only once."""
        cdef i64 n_features = self.index.lists.n_features, batch, r, i
        cdef i64 n_batches = 1 + self.index.lists.postings.shape[0] // max(
            POSTINGS_PER_BATCH, POSTINGS_PER_COLUMN * self.index.shape.n_columns
        )
        self.cursors.clear()
        for r in range(strip.height):
            self.cursors.push_back(self.index.entry_starts[strip.rows[r]])
        for batch in range(n_batches):
            for r in range(strip.height):
                i = strip.rows[r]
                self.cursors[r] = self.add_lists(
                    self.cursors[r], self.index.entry_starts[i + 1],
                    n_features * (batch + 1) // n_batches,
                    row_stop(strip, r), strip.values + r * strip.stride,
                )
        return 0

    cdef i64 add_lists(
        self, i64 e, i64 end_of_row, i64 end_of_batch, i64 stop, double* values
    ) except -1 nogil:
        """Add the lists of entries e, e + 1, ..., and return the first entry that is left."""
        cdef const Feature* features = &self.index.lists.features[0]
        cdef const Posting* postings = &self.index.lists.postings[0]
        cdef const Entry* entries = &self.index.entries[0]
        cdef const Feature* feature
        cdef const Posting* posting
        cdef const Posting* end
        cdef i64 first = e, lane
        cdef double needed = <double>stop / self.index.shape.n_samples, weight
        cdef i32 count
        while e < end_of_row and entries[e].feature < end_of_batch:
            # The lists lie far apart, so each is fetched a few turns ahead.
            prefetch(features + entries[min(e + 16, end_of_row - 1)].feature)
            feature = features + entries[min(e + 4, end_of_row - 1)].feature
            posting = postings + feature.start
            end = posting + min(<i64>((feature[1].start - feature.start) * needed) + 1, 256)
            while posting < end:
                for lane in range(4):
                    prefetch(posting + 8 * lane)
                posting += 32
            feature, count = features + entries[e].feature, entries[e].count
            posting, end = postings + feature.start, postings + feature[1].start
            weight = feature.weight
            if self.index.minimum:
                while posting < end and posting.sample < stop:
                    values[posting.sample] += weight * min(count, posting.count)
                    posting += 1
            else:
                weight *= count
                while posting + 3 < end and posting[3].sample < stop:
                    for lane in range(4):
                        values[posting[lane].sample] += weight * posting[lane].count
                    posting += 4
                while posting < end and posting.sample < stop:
                    values[posting.sample] += weight * posting.count
                    posting += 1
            e += 1
        tick(self, 20 * (e - first))
        return e
