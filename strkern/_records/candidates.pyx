"""Finds, for each record, those that share the most rare keys with it.

In a small table a record's keys are all its features. In a large one they are its six rarest, and
each pair of those, which stays rare however long the table is. The index is one sorted array of
key hashes, with a row's number in the low bits of each. A search reads at most `window` entries of
a key, around its own place, so the time is linear in the rows.
"""

cimport cython
from libc.math cimport INFINITY, logf, sqrtf
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport NONE, i32, i64, mix, prefetch, u64
from .._core.runtime.job cimport Job, Worker, tick

cdef enum:
    N_RAREST = 6
    ROWS_PER_ITEM = 256
    SHORT_BUCKET = 32
    # The features of a longer cell count for less, or a description would drown its title.
    SHORT_CELL = 60


cdef struct Key:
    u64 hashed
    float weight


@cython.final
cdef class KeyIndex:
    """The keys of some `Records`. A row is found by those of its block that seek its side.

    `rarities` rank the features for a large table, rarest first, and a word's is under the number
    of rows. They are empty for a small table.
    """

    cdef const i32[:, ::1] cells
    cdef const i64[::1] starts, row_starts, bucket_starts
    cdef const i32[::1] features, sides, blocks
    cdef const u64[::1] hashes
    cdef const float[::1] rarities
    cdef i32[:, ::1] rarest  # by row, and ending in -1 if there are too few
    cdef u64[::1] entries
    cdef float[::1] inverse_norms
    cdef u64 row_mask
    cdef int bucket_shift

    def __init__(self, records, rarities, Job job):
        self.cells = records.cells
        self.starts = records.starts
        self.features = records.features
        self.sides = records.sides
        self.blocks = records.blocks
        self.hashes = records.hashes
        self.rarities = rarities
        cdef i64 n_rows = len(records.cells)
        self.row_mask = 2 ** len(records.cells).bit_length() - 1
        sizes = records.sizes
        if len(rarities):
            self.rarest = np.full((n_rows, N_RAREST), NONE, np.int32)
            sizes = np.minimum(sizes, N_RAREST)
            sizes = sizes * (sizes + 1) // 2
        self.row_starts = np.cumsum(np.concatenate([[0], sizes]), dtype=np.int64)
        self.entries = entries = np.zeros(self.row_starts[n_rows], np.uint64)
        self.inverse_norms = np.ones(n_rows, np.float32)
        job.run(lambda: Lister(self), (n_rows + ROWS_PER_ITEM - 1) // ROWS_PER_ITEM)
        entries.sort()
        self.entries = entries = entries[np.searchsorted(entries, np.uint64(1)):]
        n_bits = max(len(entries).bit_length() - 3, 1)
        self.bucket_shift = 64 - n_bits
        least_hashes = np.arange(1 << n_bits, dtype=np.uint64) << np.uint64(self.bucket_shift)
        self.bucket_starts = np.append(np.searchsorted(entries, least_hashes), len(entries))

    cdef int list_keys(self, i64 row, i32 side, vector[Key]& keys) except -1 nogil:
        """List a row's keys, as they are for this side, with no row in their low bits."""
        cdef u64 salt = mix(mix(1, self.blocks[row]), side)
        cdef i64 column, cell, entry
        cdef const i32* rarest
        cdef int a, b
        cdef float weight
        keys.clear()
        if self.rarities.shape[0]:
            rarest = &self.rarest[row, 0]
            for a in range(N_RAREST):
                for b in range(a + 1 if rarest[a] != NONE else 0):
                    keys.push_back(Key(self.hashes[rarest[a]] + self.hashes[rarest[b]], 1))
        else:
            for column in range(self.cells.shape[1]):
                cell = self.cells[row, column]
                weight = SHORT_CELL / self.counted_size(cell)
                for entry in range(self.starts[cell], self.starts[cell + 1]):
                    keys.push_back(Key(self.hashes[self.features[entry]], weight))
        for entry in range(<i64>keys.size()):
            keys[entry].hashed = mix(salt, keys[entry].hashed) & ~self.row_mask

    cdef inline float counted_size(self, i64 cell) noexcept nogil:
        return max(self.starts[cell + 1] - self.starts[cell], SHORT_CELL)

    cdef int find_rarest(self, i64 row, float limit) noexcept nogil:
        """Fill a row's `rarest` with features whose rarity is under the limit, and count them."""
        cdef i32* rarest = &self.rarest[row, 0]
        cdef float values[N_RAREST]
        cdef float value, size
        cdef i64 column, cell, entry
        cdef i32 feature
        cdef int n_found = 0, place
        for column in range(self.cells.shape[1]):
            cell = self.cells[row, column]
            size = self.counted_size(cell)
            for entry in range(self.starts[cell], self.starts[cell + 1]):
                feature = self.features[entry]
                if self.rarities[feature] >= limit:
                    continue
                value = self.rarities[feature] * size
                if n_found == N_RAREST and value >= values[N_RAREST - 1]:
                    continue
                for place in range(n_found):
                    if rarest[place] == feature:
                        break
                else:
                    n_found += n_found < N_RAREST
                    insert(rarest, values, n_found - 1, feature, value)
        return n_found

    def search(self, bint is_link, i64 k, i64 window, Job job):
        """Return each row's best k other rows, or -1. In a link they are on the other side."""
        found = np.full((self.cells.shape[0], k), NONE, np.int32)
        n_items = (len(found) + ROWS_PER_ITEM - 1) // ROWS_PER_ITEM
        job.run(lambda: Searcher(self, is_link, window, found), n_items, True)
        return found


cdef inline const u64* first_from(const u64* start, const u64* stop, u64 value) noexcept nogil:
    """Return the first entry that is at least the value. Counting has no branch to mispredict."""
    cdef i64 n_below = 0, entry
    if stop - start > SHORT_BUCKET:
        return lower_bound(start, stop, value)
    for entry in range(stop - start):
        n_below += start[entry] < value
    return start + n_below


cdef inline void insert(i32* items, float* values, i64 last, i32 item, float value) noexcept nogil:
    """Put an item among those in ascending order of value, in place of the `last`."""
    while last and values[last - 1] > value:
        items[last] = items[last - 1]
        values[last] = values[last - 1]
        last -= 1
    items[last] = item
    values[last] = value


cdef class Lister(Worker):
    cdef KeyIndex index
    cdef vector[Key] keys

    def __init__(self, KeyIndex index):
        self.index = index

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 row, key, n_rows = self.index.cells.shape[0]
        cdef float norm
        for row in range(item * ROWS_PER_ITEM, min((item + 1) * ROWS_PER_ITEM, n_rows)):
            # Most rows have enough words, which are quicker to sort than all their 3-grams.
            if self.index.rarities.shape[0] and self.index.find_rarest(row, n_rows) < N_RAREST:
                self.index.find_rarest(row, INFINITY)
            self.index.list_keys(row, self.index.sides[row], self.keys)
            norm = 1
            for key in range(<i64>self.keys.size()):
                self.index.entries[self.index.row_starts[row] + key] = self.keys[key].hashed | row
                norm += self.keys[key].weight
            self.index.inverse_norms[row] = 1 / sqrtf(norm)
            tick(self, 10 * self.keys.size())


@cython.final
cdef class Searcher(Worker):
    cdef KeyIndex index
    cdef bint is_link
    cdef i64 window
    cdef i32[:, ::1] found
    cdef vector[Key] keys
    cdef vector[float] sums, best_values
    cdef vector[i32] touched

    def __init__(self, KeyIndex index, is_link, window, found):
        self.index = index
        self.is_link = is_link
        self.window = window
        self.found = found
        self.sums.resize(index.cells.shape[0])
        self.best_values.resize(found.shape[1])

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 query, key, n_queries = self.found.shape[0]
        cdef int shift = self.index.bucket_shift
        cdef const u64* entries = &self.index.entries[0] if self.index.entries.shape[0] else NULL
        cdef const i64* bucket_starts = &self.index.bucket_starts[0]
        for query in range(item * ROWS_PER_ITEM, min((item + 1) * ROWS_PER_ITEM, n_queries)):
            self.index.list_keys(query, self.index.sides[query] ^ self.is_link, self.keys)
            for key in range(<i64>self.keys.size()):
                prefetch(bucket_starts + (self.keys[key].hashed >> shift))
            for key in range(<i64>self.keys.size()):
                prefetch(entries + bucket_starts[self.keys[key].hashed >> shift])
                prefetch(entries + bucket_starts[self.keys[key].hashed >> shift] + 8)
            for key in range(<i64>self.keys.size()):
                self.add_key(entries, self.keys[key], query)
            self.keep_best(query)

    cdef inline int add_key(self, const u64* entries, Key key, i32 row) except -1 nogil:
        cdef u64 mask = self.index.row_mask, bucket = key.hashed >> self.index.bucket_shift
        cdef const u64* start = entries + self.index.bucket_starts[bucket]
        cdef const u64* stop = entries + self.index.bucket_starts[bucket + 1]
        cdef i32 other
        start = first_from(start, stop, key.hashed)
        stop = first_from(start, stop, key.hashed | mask)
        cdef i64 size = stop - start, entry
        if size == 0 or (size == 1 and start[0] == key.hashed | row):
            return 0
        cdef float weight = logf(1 + self.sums.size() / <float>size)
        weight *= weight * key.weight
        if size > self.window:
            # These few stand for all the rows that have the key, and must not gain by that luck.
            weight *= self.window / <float>size
            entry = lower_bound(start, stop, key.hashed | row) - start - self.window // 2
            start += min(max(entry, 0), size - self.window)
            size = self.window
        for entry in range(size):
            other = start[entry] & mask
            if self.sums[other] == 0:
                self.touched.push_back(other)
            self.sums[other] += weight
        return tick(self, 20 + size)

    cdef void keep_best(self, i64 query) noexcept nogil:
        cdef i64 k = self.found.shape[1], n_found = 0
        cdef float* values = self.best_values.data()
        cdef float value
        cdef i32 other
        for other in self.touched:
            value = -self.sums[other] * self.index.inverse_norms[other]
            self.sums[other] = 0
            if other != query and (n_found < k or value < values[k - 1]):
                n_found += n_found < k
                insert(&self.found[query, 0], values, n_found - 1, other, value)
        self.touched.clear()
