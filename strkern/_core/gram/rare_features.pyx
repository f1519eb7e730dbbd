"""What the features that few samples have add to a matrix, in two ways.

`RowEntries` lists each row's features, and adds their posting lists when the row is asked for. That
fetches a list once for every sample in it. For a matrix small enough to stay in cache,
`SummedLists` instead reads the lists in order, and adds each to all its cells at once.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from ..runtime.common cimport i32, i64, prefetch
from ..runtime.job cimport Job, tick
from .builder cimport row_stop
from .postings cimport Feature, Posting, first_row_of, n_before

cdef enum:
    POSTINGS_PER_BATCH = 1 << 18
    POSTINGS_PER_COLUMN = 128  # each batch brings the rows into cache again, which must pay
    POSTINGS_FOR_THREADS = 100_000

# One of a row's rare features.
cdef struct Entry:
    i32 feature
    i32 count

ENTRY = np.dtype([("feature", np.int32), ("count", np.int32)])


cdef class RareFeatures:
    def __init__(self, Postings lists, Shape shape, bint minimum, peaks, Job job):
        self.lists, self.shape, self.minimum, self.peaks = lists, shape, minimum, peaks
        self.prepare(job.n_threads if len(lists.posting_array) > POSTINGS_FOR_THREADS else 1, job)

    def prepare(self, i64 n_parts, Job job):
        raise NotImplementedError

    cdef int add_strip(self, const Strip* strip, Worker worker) except -1 nogil:
        """The strip starts at column 0, as for any engine that is not pairwise."""
        raise NotImplementedError


@cython.final
cdef class RowEntries(RareFeatures):
    cdef i64[::1] entry_starts
    cdef Entry[::1] entries

    def prepare(self, i64 n_parts, Job job):
        """List each row's rare features, by a counting sort with a range of features a part."""
        starts = self.lists.feature_array["start"]
        bounds = np.searchsorted(starts, np.linspace(0, starts[len(starts) - 1], n_parts + 1))
        cursors = np.zeros((n_parts, self.shape.n_samples), np.int64)
        job.run(lambda: Transposer(self, bounds, cursors, False), n_parts)
        self.entry_starts = entry_starts = np.append(0, cursors.sum(axis=0).cumsum())
        cursors[:] = entry_starts[:self.shape.n_samples] + cursors.cumsum(axis=0) - cursors
        self.entries = np.empty(entry_starts[self.shape.n_samples] + 1, ENTRY)
        job.run(lambda: Transposer(self, bounds, cursors, True), n_parts)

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
        return 0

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


@cython.final
cdef class Transposer(Worker):
    """Counts the rows' entries, or else places them."""

    cdef RowEntries rare
    cdef const i64[::1] bounds
    cdef i64[:, ::1] cursors
    cdef bint place

    def __init__(self, rare, bounds, cursors, place):
        self.rare, self.bounds, self.cursors, self.place = rare, bounds, cursors, place

    cdef int run(self, i64 item) except -1 nogil:
        cdef const Feature* features = &self.rare.lists.features[0]
        cdef const Posting* postings
        cdef Entry* entries = &self.rare.entries[0] if self.place else NULL
        cdef i64* cursors = &self.cursors[item, 0] if self.cursors.shape[1] else NULL
        cdef i64 first_row = first_row_of(self.rare.shape), feature, size, p
        for feature in range(self.bounds[item], self.bounds[item + 1]):
            if self.rare.peaks[feature]:
                continue
            postings = &self.rare.lists.postings[features[feature].start]
            size = features[feature + 1].start - features[feature].start
            for p in range(n_before(postings, size, first_row), size):
                if entries:
                    entries[cursors[postings[p].sample]] = Entry(feature, postings[p].count)
                cursors[postings[p].sample] += 1
            tick(self, size)
        return 0


@cython.final
cdef class SummedLists(RareFeatures):
    cdef double[:, ::1] sums  # [row, column]; of a square, the part below the diagonal

    def prepare(self, i64 n_parts, Job job):
        """Each part has its own rows, so threads change no sum."""
        cdef i64 first_row = first_row_of(self.shape), n_rows = self.shape.n_samples - first_row
        # A triangle's area grows with the square of its rows.
        shares = np.linspace(0, 1, n_parts + 1) ** (0.5 if self.shape.square else 1)
        bounds = first_row + (n_rows * shares).astype(np.int64)
        self.sums = np.zeros((n_rows, self.shape.n_columns))
        if self.shape.n_columns:  # a diagonal alone has none
            job.run(lambda: ListAdder(self, bounds), n_parts)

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
        return 0


@cython.final
cdef class ListAdder(Worker):
    cdef SummedLists rare
    cdef const i64[::1] bounds

    def __init__(self, rare, bounds):
        self.rare, self.bounds = rare, bounds

    cdef int run(self, i64 item) except -1 nogil:
        cdef const Feature* features = &self.rare.lists.features[0]
        cdef const Posting* postings
        cdef Shape shape = self.rare.shape
        cdef i64 first_row = first_row_of(shape), feature, size, in_columns, p
        for feature in range(self.rare.lists.n_features):
            if self.rare.peaks[feature]:
                continue
            postings = &self.rare.lists.postings[features[feature].start]
            size = features[feature + 1].start - features[feature].start
            in_columns = size if shape.square else n_before(postings, size, first_row)
            for p in range(n_before(postings, size, self.bounds[item]), size):
                if postings[p].sample >= self.bounds[item + 1]:
                    break
                add_postings(
                    &self.rare.sums[postings[p].sample - first_row, 0], postings,
                    min(p, in_columns), features[feature].weight, postings[p].count,
                    self.rare.minimum,
                )
            tick(self, size * size)
        return 0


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
