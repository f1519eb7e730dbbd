"""K = Φ W Φᵀ from posting lists, in time proportional to what the samples share.

A rare feature adds its list to the row of each sample that has it. That costs the square of the
list's length, so frequent features go through a dense integer product instead, in runs that have
one weight and cannot overflow.

`RowEntries` lists each row's rare features, and adds their lists when the row is asked for. That
fetches a list once for every sample in it. For a matrix small enough to stay in cache,
`SummedLists` instead reads the lists in order, and adds each to all its cells at once.
"""

cimport cython
from libc.stdint cimport INT16_MAX, INT32_MAX
from libc.string cimport memcpy
from libcpp.vector cimport vector

import numpy as np

from ..runtime.alignment cimport aligned_array
from ..runtime.common cimport INTERSECTION, i16, i32, i64, prefetch, u8
from ..runtime.job cimport Job, Worker, tick
from .builder cimport Engine, Strip, row_stop
from .postings cimport Feature, Posting, Postings, Shape
from .postings cimport dense_cost, first_row_of, n_before, n_pairs, shape_of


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
    POSTINGS_PER_BATCH = 1 << 18
    POSTINGS_PER_COLUMN = 128  # each batch brings the rows into cache again, which must pay
    POSTINGS_FOR_THREADS = 100_000

# One of a row's rare features.
cdef struct Entry:
    i32 feature
    i32 count

ENTRY = np.dtype([("feature", np.int32), ("count", np.int32)])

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
        job.map(lambda item, _: self.find_peaks(item), lists.n_features // FEATURES_PER_ITEM + 1)
        is_cached = n_pairs(self.shape, n_columns, n_samples) <= CACHED_CELLS
        make_rare = SummedLists if is_cached else RowEntries
        self.rare = make_rare(lists, self.shape, self.minimum, peaks, job)
        frequent = np.flatnonzero(peaks)
        order = np.lexsort([lists.feature_array["weight"][frequent], peaks[frequent] > BYTE_PEAK])
        self.lay_out(frequent[order])
        n_words = self.slots.size() // 4
        self.panel = aligned_array((n_samples // TILE_COLUMNS + 1, n_words, TILE_COLUMNS), np.int32)
        job.map(lambda item, _: self.fill_panel(item), len(range(0, n_words, WORDS_PER_ITEM)))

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

    cdef i64 finish_word(self) except -1:
        """Pad the last word, and return the number of words."""
        self.slots.resize((self.slots.size() + 3) // 4 * 4, -1)
        return self.slots.size() // 4

    cdef find_peaks(self, i64 item):
        """Mark the frequent features of an item with their largest counts, if those fit 16 bits."""
        cdef const Feature* features = &self.lists.features[0]
        cdef const Posting* postings
        cdef double threshold = dense_cost(self.shape)
        cdef i64 first = item * FEATURES_PER_ITEM, feature, size, in_columns, p
        cdef i32 peak
        with nogil:
            for feature in range(first, min(first + FEATURES_PER_ITEM, self.lists.n_features)):
                postings = &self.lists.postings[features[feature].start]
                size = features[feature + 1].start - features[feature].start
                # Most lists are too short to be worth reading.
                if size * size <= threshold:
                    continue
                in_columns = n_before(postings, size, self.shape.n_columns)
                if n_pairs(self.shape, in_columns, size) > threshold:
                    peak = 0
                    for p in range(size):
                        peak = max(peak, postings[p].count)
                    self.peaks[feature] = peak if peak <= INT16_MAX else 0

    cdef fill_panel(self, i64 item):
        cdef const Feature* features = &self.lists.features[0]
        cdef i64 first = 4 * WORDS_PER_ITEM * item, slot, feature, p
        cdef const Posting* postings = &self.lists.postings[0]
        cdef i32* panel = &self.panel[0, 0, 0]
        cdef size_t n_words = self.panel.shape[1], sample
        cdef bint in_bytes
        cdef u8* place
        cdef i16 count
        with nogil:
            for slot in range(first, min(first + 4 * WORDS_PER_ITEM, <i64>self.slots.size())):
                feature = self.slots[slot]
                if feature < 0:
                    continue
                in_bytes = self.peaks[feature] <= BYTE_PEAK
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


cdef class RareFeatures:
    cdef Postings lists
    cdef Shape shape
    cdef bint minimum
    cdef const i16[::1] peaks  # zero for a rare feature
    cdef const i64[::1] bounds  # of the parts that threads prepare

    def __init__(self, Postings lists, Shape shape, bint minimum, peaks, Job job):
        self.lists, self.shape, self.minimum, self.peaks = lists, shape, minimum, peaks
        self.prepare(job.n_threads if len(lists.posting_array) > POSTINGS_FOR_THREADS else 1, job)

    def prepare(self, i64 n_parts, Job job):
        raise NotImplementedError

    cdef int prepare_part(self, i64 part, Worker worker) except -1 nogil:
        raise NotImplementedError

    cdef int add_strip(self, const Strip* strip, Worker worker) except -1 nogil:
        """The strip starts at column 0, as for any engine that is not pairwise."""
        raise NotImplementedError


cdef class Preparer(Worker):
    cdef RareFeatures rare

    def __init__(self, rare):
        self.rare = rare

    cdef int run(self, i64 item) except -1 nogil:
        return self.rare.prepare_part(item, self)


@cython.final
cdef class RowEntries(RareFeatures):
    cdef i64[::1] entry_starts
    cdef Entry[::1] entries
    cdef i64[:, ::1] part_cursors
    cdef bint is_counted

    def prepare(self, i64 n_parts, Job job):
        """List each row's rare features, by a counting sort with a range of features a part."""
        starts = self.lists.feature_array["start"]
        self.bounds = np.searchsorted(starts, np.linspace(0, starts[len(starts) - 1], n_parts + 1))
        self.part_cursors = cursors = np.zeros((n_parts, self.shape.n_samples), np.int64)
        job.run(lambda: Preparer(self), n_parts)
        self.entry_starts = entry_starts = np.append(0, cursors.sum(axis=0).cumsum())
        cursors[:] = entry_starts[:self.shape.n_samples] + cursors.cumsum(axis=0) - cursors
        self.entries = np.empty(entry_starts[self.shape.n_samples] + 1, ENTRY)
        self.is_counted = True
        job.run(lambda: Preparer(self), n_parts)

    cdef int prepare_part(self, i64 part, Worker worker) except -1 nogil:
        """Count the rows' entries, or else place them."""
        cdef const Feature* features = &self.lists.features[0]
        cdef const Posting* postings
        cdef Entry* entries = &self.entries[0] if self.is_counted else NULL
        cdef i64* cursors = &self.part_cursors[part, 0] if self.part_cursors.shape[1] else NULL
        cdef i64 first_row = first_row_of(self.shape), feature, size, p
        for feature in range(self.bounds[part], self.bounds[part + 1]):
            if self.peaks[feature]:
                continue
            postings = &self.lists.postings[features[feature].start]
            size = features[feature + 1].start - features[feature].start
            for p in range(n_before(postings, size, first_row), size):
                if entries:
                    entries[cursors[postings[p].sample]] = Entry(feature, postings[p].count)
                cursors[postings[p].sample] += 1
            tick(worker, size)

    cdef int add_strip(self, const Strip* strip, Worker worker) except -1 nogil:
        """The rows take turns on a batch of lists, so that it comes from memory only once."""
        cdef i64 n_features = self.lists.n_features, batch, r, first
        cdef i64 n_batches = 1 + self.lists.postings.shape[0] // max(
            POSTINGS_PER_BATCH, POSTINGS_PER_COLUMN * self.shape.n_columns
        )
        cdef vector[i64] cursors
        for r in range(strip.height):
            cursors.push_back(self.entry_starts[strip.rows[r]])
        for batch in range(n_batches):
            for r in range(strip.height):
                first = cursors[r]
                cursors[r] = self.add_lists(
                    first, self.entry_starts[strip.rows[r] + 1],
                    n_features * (batch + 1) // n_batches,
                    row_stop(strip, r), strip.values + r * strip.stride,
                )
                tick(worker, 20 * (cursors[r] - first))

    cdef i64 add_lists(
        self, i64 e, i64 end_of_row, i64 end_of_batch, i64 stop, double* values
    ) noexcept nogil:
        """Add the lists of entries e, e + 1, ..., and return the first entry that is left."""
        cdef const Feature* features = &self.lists.features[0]
        cdef const Posting* postings = &self.lists.postings[0]
        cdef const Entry* entries = &self.entries[0]
        cdef const Feature* feature
        cdef const Posting* posting
        cdef const Posting* end
        cdef i64 lane
        cdef double needed = <double>stop / self.shape.n_samples, weight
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
            if self.minimum:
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
        return e


cdef class SummedLists(RareFeatures):
    cdef double[:, ::1] sums  # [row, column]; of a square, the part below the diagonal

    def prepare(self, i64 n_parts, Job job):
        """Each part has its own rows, so threads change no sum."""
        cdef i64 first_row = first_row_of(self.shape), n_rows = self.shape.n_samples - first_row
        # A triangle's area grows with the square of its rows.
        shares = np.linspace(0, 1, n_parts + 1) ** (0.5 if self.shape.square else 1)
        self.bounds = first_row + (n_rows * shares).astype(np.int64)
        self.sums = np.zeros((n_rows, self.shape.n_columns))
        if self.shape.n_columns:  # a diagonal alone has none
            job.run(lambda: Preparer(self), n_parts)

    cdef int prepare_part(self, i64 part, Worker worker) except -1 nogil:
        cdef const Feature* features = &self.lists.features[0]
        cdef const Posting* postings
        cdef i64 first_row = first_row_of(self.shape), feature, size, in_columns, p
        for feature in range(self.lists.n_features):
            if self.peaks[feature]:
                continue
            postings = &self.lists.postings[features[feature].start]
            size = features[feature + 1].start - features[feature].start
            in_columns = size if self.shape.square else n_before(postings, size, first_row)
            for p in range(n_before(postings, size, self.bounds[part]), size):
                if postings[p].sample >= self.bounds[part + 1]:
                    break
                add_postings(
                    &self.sums[postings[p].sample - first_row, 0], postings,
                    min(p, in_columns), features[feature].weight, postings[p].count, self.minimum,
                )
            tick(worker, size * size)

    cdef int add_strip(self, const Strip* strip, Worker worker) except -1 nogil:
        cdef i64 first_row = first_row_of(self.shape), r, i, j, stop
        cdef double* values
        for r in range(strip.height):
            i, stop = strip.rows[r], row_stop(strip, r)
            values = strip.values + r * strip.stride
            for j in range(min(i, stop)):
                values[j] += self.sums[i - first_row, j]
            # Only a whole row of a square reaches past the diagonal.
            for j in range(i + 1, stop):
                values[j] += self.sums[j, i]


cdef inline void add_postings(
    double* values, const Posting* postings, i64 size, double weight, i32 count, bint minimum
) noexcept nogil:
    cdef i64 p
    if minimum:
        for p in range(size):
            values[postings[p].sample] += weight * min(count, postings[p].count)
    else:
        weight *= count
        for p in range(size):
            values[postings[p].sample] += weight * postings[p].count


# Products or minima of sparse rows of real numbers, a row at a time (Gustavson 1978).

cdef class SparseRows(Engine):
    """Takes the starts, sorted indices and values of a CSR matrix, and of its columns as CSC."""

    cdef const i64[::1] row_starts, column_starts
    cdef const i32[::1] features, samples
    cdef const double[::1] row_values, column_values
    cdef bint minimum

    def __init__(self, by_sample, by_feature, minimum):
        self.row_starts, self.features, self.row_values = by_sample
        self.column_starts, self.samples, self.column_values = by_feature
        self.minimum = minimum

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        cdef i64 entry, feature, p
        cdef double x, z
        for entry in range(self.row_starts[i], self.row_starts[i + 1]):
            feature, x = self.features[entry], self.row_values[entry]
            for p in range(self.column_starts[feature], self.column_starts[feature + 1]):
                if self.samples[p] >= stop:
                    break
                z = self.column_values[p]
                values[self.samples[p]] += min(x, z) if self.minimum else x * z
            tick(self, self.column_starts[feature + 1] - self.column_starts[feature])
