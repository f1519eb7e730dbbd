"""The substrings that samples share, as posting lists, from their suffixes sorted to `max_length`.

Symbols are packed into as few bits as the alphabet allows, so one 64-bit key holds several. Threads
radix-sort buckets key by key, and neighbours' keys give their common length for free. That settles
nearly all of ordinary text. Long repeats, for which it would be quadratic, are finished by prefix
doubling (Larsson and Sadakane 2007) and measured as by Kasai et al. (2001): O(n log n) at worst.

Equal suffixes stay in corpus order, as if each sample had a terminator of its own.

An interval of suffixes with a common prefix is a node of the suffix tree. The substrings on the
edge above it have equal counts everywhere, so they are one feature, whose weight is the sum of
theirs. Two walks visit the nodes children first. The first counts the postings without making any
(Hui 1992), so that the caller can still choose another engine. The second merges each node's list
from its children's, in time linear in their lengths.
"""

cimport cython
from libc.string cimport memcpy, memset
from libcpp cimport bool
from libcpp.vector cimport vector

import numpy as np

from .._core.gram.postings cimport Feature, Posting, Postings, Shape
from .._core.gram.postings cimport dense_cost, is_shared, n_pairs, shape_of
from .._core.runtime.common cimport NONE, PRESENCE, Counting, i32, i64, u64
from .._core.runtime.common cimport leading_zeros, prefetch, times, trailing_zeros
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Sequences, length_of, symbols_of

cdef enum:
    KEY_ROUNDS = 3
    DIGIT_BITS = 10
    INSERTION_SORT_SIZE = 24
    BUCKETS_PER_ITEM = 8
    MAX_CHUNKS = 64
    # In `common`: the keys so far do not tell this suffix from the one before.
    TIED = -1

# `position` counts through the corpus, with one terminator after each sample.
cdef struct Suffix:
    i32 position
    i32 sample

cdef struct Keyed:
    u64 key
    Suffix suffix

cdef struct Span:
    i32 start
    i32 stop


cdef class SuffixArray:
    cdef Sequences sequences
    cdef i64 size
    cdef Suffix[::1] suffixes
    cdef i32[::1] common  # common[r] symbols are shared by suffixes r - 1 and r
    cdef u64[::1] packed
    cdef i64[::1] bucket_starts
    cdef int bits, key_length, bucket_bits, max_length, key_depth
    cdef u64 high_bits, low_bits

    def __init__(self, Sequences sequences, int max_length, Job job):
        cdef int field, n_bits = len(sequences.symbols).bit_length()
        self.sequences, self.max_length, self.size = sequences, max_length, len(sequences.symbols)
        self.bits = max(2, len(sequences.vocabulary).bit_length())
        self.key_length = min(64 // self.bits, max_length)
        self.key_depth = KEY_ROUNDS * self.key_length
        for field in range(self.key_length):
            self.high_bits |= <u64>1 << (63 - field * self.bits)
        self.low_bits = self.high_bits - (self.high_bits >> (self.bits - 1))
        self.bucket_bits = min(14, self.key_length * self.bits, max(1, n_bits - 6))
        self.packed = np.zeros((self.size + sequences.n_samples) * self.bits // 64 + 3, np.uint64)
        self.suffixes = np.empty(self.size, [("position", np.int32), ("sample", np.int32)])
        self.common = np.zeros(self.size + 1, np.int32)

        job.run(lambda: Packer(self), 1)
        # A counting sort, split by sample, puts the suffixes into buckets by their first bits.
        n_parts = job.n_threads if self.size > 100_000 else 1
        bounds = np.searchsorted(self.sequences.offsets, np.linspace(0, self.size, n_parts + 1))
        cursors = np.zeros((n_parts, 1 << self.bucket_bits), np.int64)
        job.run(lambda: BucketDistributor(self, bounds, cursors, False), n_parts)
        ends = cursors.sum(axis=0).cumsum()
        self.bucket_starts = np.append(0, ends)
        cursors[:] = ends - cursors[::-1].cumsum(axis=0)[::-1]
        job.run(lambda: BucketDistributor(self, bounds, cursors, True), n_parts)
        job.run(lambda: BucketSorter(self), max(1, (1 << self.bucket_bits) // BUCKETS_PER_ITEM))
        if np.min(self.common) == TIED:
            job.run(lambda: RepeatSorter(self), 1)


cdef inline u64 key_at(SuffixArray array, i64 position) noexcept nogil:
    """The next `key_length` symbols from the top bit down, with zeros from the sample's end on."""
    cdef u64 bit = position * array.bits
    cdef const u64* words = &array.packed[bit >> 6]
    cdef u64 key = (words[0] << (bit & 63) | words[1] >> 1 >> (63 - (bit & 63)))
    key &= array.high_bits | array.low_bits
    cdef u64 ends = empty_fields(array, key)
    return key & ~(~<u64>0 >> leading_zeros(ends)) if ends else key


cdef inline void prefetch_key(SuffixArray array, i64 position) noexcept nogil:
    prefetch(&array.packed[0] + (position * array.bits >> 6))


cdef inline u64 empty_fields(SuffixArray array, u64 key) noexcept nogil:
    """The top bit of each field that is zero."""
    return ~((key & array.low_bits) + array.low_bits | key) & array.high_bits


cdef inline int common_length(SuffixArray array, u64 key, u64 other) noexcept nogil:
    cdef u64 stops = key ^ other | empty_fields(array, key)
    return leading_zeros(stops) // array.bits if stops else array.key_length


cdef class ArrayWorker(Worker):
    cdef SuffixArray array

    def __init__(self, array):
        self.array = array


cdef class Packer(ArrayWorker):
    cdef int run(self, i64 item) except -1 nogil:
        cdef u64* words = &self.array.packed[0]
        cdef u64 bit = 0, field, bits = self.array.bits
        cdef const i32* symbols
        cdef i64 sample, offset
        for sample in range(self.array.sequences.n_samples):
            symbols = symbols_of(self.array.sequences, sample)
            for offset in range(length_of(self.array.sequences, sample)):
                field = <u64>(symbols[offset] + 1) << (64 - bits)
                words[bit >> 6] |= field >> (bit & 63)
                words[(bit >> 6) + 1] = field << 1 << (63 - (bit & 63))
                bit += bits
            bit += bits
            tick(self, length_of(self.array.sequences, sample))


cdef class BucketDistributor(ArrayWorker):
    """Counts the suffixes of some samples by bucket, or else places them."""

    cdef const i64[::1] bounds
    cdef i64[:, ::1] cursors
    cdef bint place

    def __init__(self, array, bounds, cursors, place):
        self.array, self.bounds, self.cursors, self.place = array, bounds, cursors, place

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64* cursors = &self.cursors[item, 0]
        cdef Suffix* suffixes = &self.array.suffixes[0] if self.place and self.array.size else NULL
        cdef int shift = 64 - self.array.bucket_bits
        cdef i32 sample, position, start, stop
        cdef u64 bucket
        for sample in range(self.bounds[item], self.bounds[item + 1]):
            start = self.array.sequences.starts[sample] + sample
            stop = start + length_of(self.array.sequences, sample)
            for position in range(start, stop):
                bucket = key_at(self.array, position) >> shift
                if suffixes:
                    prefetch(suffixes + cursors[bucket] + 8)
                    suffixes[cursors[bucket]] = Suffix(position=position, sample=sample)
                cursors[bucket] += 1
                if position % 4096 == 0:
                    tick(self, 4096)


cdef class Sorter(ArrayWorker):
    cdef vector[Keyed] records, spare

    @cython.final
    cdef int reserve(self, i64 size) except -1 nogil:
        if <i64>self.records.size() < size:
            self.records.resize(size)
            self.spare.resize(size)

    @cython.final
    cdef int sort(self, Keyed* records, i64 size) except -1 nogil:
        """A stable radix sort from the first bit that differs, so at most 16 calls deep."""
        cdef i32 ends[(1 << DIGIT_BITS) + 1]
        cdef Keyed* spare = self.spare.data()
        cdef u64 differing = 0, mask, digit
        cdef i64 i, start = 0
        cdef int width, shift
        if size <= INSERTION_SORT_SIZE:
            insertion_sort(records, size)
            return 0
        tick(self, size)
        for i in range(size):
            differing |= records[i].key ^ records[0].key
        if not differing:
            return 0
        width = min(DIGIT_BITS, 64 - leading_zeros(size))
        shift, mask = max(0, 64 - leading_zeros(differing) - width), (1 << width) - 1
        memset(ends, 0, (mask + 2) * sizeof(i32))
        for i in range(size):
            ends[(records[i].key >> shift & mask) + 1] += 1
        for digit in range(mask):
            ends[digit + 1] += ends[digit]
        for i in range(size):
            digit = records[i].key >> shift & mask
            spare[ends[digit]] = records[i]
            ends[digit] += 1
        memcpy(records, spare, size * sizeof(Keyed))
        for digit in range(mask + 1):
            if ends[digit] - start > 1:
                self.sort(records + start, ends[digit] - start)
            start = ends[digit]


cdef inline void insertion_sort(Keyed* records, i64 size) noexcept nogil:
    cdef Keyed record
    cdef i64 i, j
    for i in range(1, size):
        record, j = records[i], i
        while j and records[j - 1].key > record.key:
            records[j] = records[j - 1]
            j -= 1
        records[j] = record


@cython.final
cdef class BucketSorter(Sorter):
    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * BUCKETS_PER_ITEM, bucket, start, stop, before
        cdef u64 shift = 64 - self.array.bucket_bits, key, key_before
        for bucket in range(first, min(first + BUCKETS_PER_ITEM, 1 << self.array.bucket_bits)):
            start, stop = self.array.bucket_starts[bucket], self.array.bucket_starts[bucket + 1]
            if start < stop:
                self.reserve(stop - start)
                self.sort_bucket(start, stop)
            # Neighbours in two buckets differ within the bits that number the buckets.
            if 0 < start < stop:
                before = bucket - 1
                while self.array.bucket_starts[before] == start:
                    before -= 1
                key, key_before = <u64>bucket << shift, <u64>before << shift
                self.array.common[start] = common_length(self.array, key, key_before)

    cdef int sort_bucket(self, i64 start, i64 stop) except -1 nogil:
        cdef i32* common = &self.array.common[0]
        cdef i64 first, last, ahead
        cdef int depth = self.array.key_length
        cdef bint ties = self.sort_by_key(start, stop, 0)
        while ties and depth < self.array.key_depth:
            ties, first, ahead = False, start, start
            while first < stop:
                last = first + 1
                while last < stop and common[last] == TIED:
                    last += 1
                if last - first > 1:
                    while ahead < min(first + 32, stop):
                        prefetch_key(self.array, self.array.suffixes[ahead].position + depth)
                        ahead += 1
                    ties |= self.sort_by_key(first, last, depth)
                first = last
            depth += self.array.key_length

    cdef bint sort_by_key(self, i64 start, i64 stop, int depth) except -1 nogil:
        """Sort suffixes that share `depth` symbols by the next key. Are there ties left?"""
        cdef Suffix* suffixes = &self.array.suffixes[start]
        cdef i32* common = &self.array.common[start]
        cdef Keyed* records = self.records.data()
        cdef i64 size = stop - start, i
        cdef bint ties = False, tied
        cdef int length
        for i in range(size):
            if i + 16 < size:
                prefetch_key(self.array, suffixes[i + 16].position + depth)
            records[i].key = key_at(self.array, suffixes[i].position + depth)
            records[i].suffix = suffixes[i]
        self.sort(records, size)
        suffixes[0] = records[0].suffix
        for i in range(1, size):
            suffixes[i] = records[i].suffix
            length = common_length(self.array, records[i].key, records[i - 1].key)
            tied = (length == self.array.key_length) & (depth + length < self.array.max_length)
            common[i] = TIED if tied else min(depth + length, self.array.max_length)
            ties |= tied
        tick(self, 4 * size)
        return ties


@cython.final
cdef class RepeatSorter(Sorter):
    """Finishes the groups of suffixes that still tie after `key_depth` symbols."""

    cdef i32[::1] ranks  # by position; a tied group shares the rank of its first suffix
    cdef vector[bool] tied  # by position, at `key_depth`
    cdef vector[Span] groups, next_groups

    def __init__(self, SuffixArray array):
        self.array = array
        self.ranks = np.empty(array.size + array.sequences.n_samples, np.int32)

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 depth = self.array.key_depth, rank
        self.rank_all()
        self.tied.resize(self.ranks.shape[0])
        for group in self.groups:
            for rank in range(group.start, group.stop):
                self.tied[self.array.suffixes[rank].position] = True
        while not self.groups.empty():
            self.next_groups.clear()
            for group in self.groups:
                self.refine(group, depth)
            self.groups.swap(self.next_groups)
            depth *= 2
        return self.measure()

    cdef int rank_all(self) except -1 nogil:
        cdef i64 n_samples = self.array.sequences.n_samples, sample
        cdef i32 rank, first = 0
        for sample in range(n_samples):
            self.ranks[self.array.sequences.starts[sample + 1] + sample] = sample - n_samples
        for rank in range(self.array.size):
            prefetch(&self.ranks[self.array.suffixes[min(rank + 32, self.array.size - 1)].position])
            self.ranks[self.array.suffixes[rank].position] = first
            if self.array.common[rank + 1] != TIED:
                if rank > first:
                    self.groups.push_back(Span(start=first, stop=rank + 1))
                first = rank + 1
            tick(self, 2)

    cdef int refine(self, Span group, i64 depth) except -1 nogil:
        """Order suffixes that share `depth` symbols by the ranks of what follows those."""
        cdef Suffix* suffixes = &self.array.suffixes[group.start]
        cdef i32 size = group.stop - group.start, first = 0, i
        cdef i64 n_samples = self.array.sequences.n_samples
        self.reserve(size)
        cdef Keyed* records = self.records.data()
        for i in range(size):
            records[i].key = self.ranks[suffixes[i].position + depth] + n_samples
            records[i].suffix = suffixes[i]
        self.sort(records, size)
        for i in range(size):
            suffixes[i] = records[i].suffix
            self.ranks[suffixes[i].position] = group.start + first
            if i + 1 == size or records[i + 1].key != records[i].key:
                if i > first:
                    self.next_groups.push_back(Span(group.start + first, group.start + i + 1))
                first = i + 1
        return tick(self, 4 * size)

    cdef int measure(self) except -1 nogil:
        """In corpus order, a suffix shares at most one symbol fewer than the one before it did."""
        cdef i32 position, rank, other, length = 0, step
        cdef u64 key
        for position in range(self.ranks.shape[0]):
            rank = self.ranks[position]
            if not self.tied[position] or self.array.common[rank] != TIED:
                length = 0
                continue
            other, length = self.array.suffixes[rank - 1].position, max(length - 1, 0)
            step = self.array.key_length
            while step == self.array.key_length:
                key = key_at(self.array, position + length)
                step = common_length(self.array, key, key_at(self.array, other + length))
                length += step
            self.array.common[rank] = min(length, self.array.max_length)
            tick(self, 8)


# A node whose last suffix has not been reached yet.
cdef struct Node:
    i32 depth
    i32 first_rank
    i32 in_columns
    i32 in_all
    i64 first_posting

# A run of whole subtrees. The split depends on the corpus alone, so threads change no sum.
cdef struct Chunk:
    i64 start
    i64 stop
    i64 n_features
    i64 n_postings
    double n_merged
    double n_additions


cdef class Repeats:
    """Knows the size and cost of the posting lists at once, and makes them on request."""

    cdef SuffixArray array
    cdef const double[::1] weight_up_to
    cdef i32 min_length
    cdef Shape shape
    cdef vector[Chunk] chunks
    cdef readonly i64 n_features, n_postings
    cdef readonly double n_merged, n_additions

    def __init__(self, sequences, weight_up_to, i32 min_length, i64 n_columns, Job job):
        cdef SuffixArray array = SuffixArray(sequences, len(weight_up_to) - 1, job)
        cdef i64 start = 0, stop, step = max(array.size // MAX_CHUNKS, 1 << 13)
        self.array, self.weight_up_to, self.min_length = array, weight_up_to, min_length
        self.shape = shape_of(array.sequences.n_samples, n_columns)
        while start < array.size:
            stop = min(start + step, array.size)
            while array.common[stop] >= min_length:
                stop += 1
            self.chunks.push_back(Chunk(start, stop, 0, 0, 0, 0))
            start = stop
        job.run(lambda: PostingCounter(self), self.chunks.size())
        for chunk in self.chunks:
            self.n_features += chunk.n_features
            self.n_postings += chunk.n_postings
            self.n_merged += chunk.n_merged
            self.n_additions += chunk.n_additions

    def postings(self, int counting, Job job):
        """The lists of the features that rows and columns share, and every sample's self-value."""
        postings = Postings(self.n_features, self.n_postings)
        self_values = np.zeros((self.chunks.size(), self.shape.n_samples))
        job.run(lambda: PostingMerger(self, counting, postings, self_values), self.chunks.size())
        return postings, self_values.sum(axis=0)


cdef class Walker(Worker):
    cdef Repeats repeats
    cdef vector[Node] path


cdef inline double edge_weight(Repeats repeats, i32 top, i32 bottom) noexcept nogil:
    return repeats.weight_up_to[bottom] - repeats.weight_up_to[top]


ctypedef fused walker:
    PostingCounter
    PostingMerger


cdef int walk(walker self, i64 start, i64 stop) except -1 nogil:
    """Call `leaf` for each suffix, and `close` for each node after the last of its suffixes."""
    cdef const i32* common = &self.repeats.array.common[0]
    cdef i32 min_length = self.repeats.min_length, rank, depth
    cdef Node node
    self.path.assign(1, Node(0, start, 0, 0, 0))
    for rank in range(start, stop):
        depth = common[rank + 1] if common[rank + 1] >= min_length else 0
        if depth > self.path.back().depth:
            self.path.push_back(Node(depth, rank, 0, 0, self.next_posting()))
        self.leaf(rank, self.repeats.array.suffixes[rank])
        while depth < self.path.back().depth:
            node = self.path.back()
            self.path.pop_back()
            if depth > self.path.back().depth:
                self.path.push_back(Node(depth, node.first_rank, 0, 0, node.first_posting))
            self.close(node, edge_weight(self.repeats, self.path.back().depth, node.depth))
        tick(self, 8)


@cython.final
cdef class PostingCounter(Walker):
    """Counts the features and postings without making them.

    A sample's second suffix under a node is cancelled at the deepest node that has both.
    """

    cdef vector[i32] last_rank
    cdef Chunk chunk
    cdef double dense_cost

    def __init__(self, Repeats repeats):
        self.repeats, self.dense_cost = repeats, dense_cost(repeats.shape)

    cdef int run(self, i64 item) except -1 nogil:
        self.chunk = self.repeats.chunks[item]
        self.last_rank.assign(<size_t>self.repeats.shape.n_samples, <i32>NONE)
        walk(self, self.chunk.start, self.chunk.stop)
        self.repeats.chunks[item] = self.chunk

    cdef inline i64 next_posting(self) noexcept nogil:
        return 0

    cdef inline int leaf(self, i32 rank, Suffix suffix) except -1 nogil:
        cdef i32 is_column = suffix.sample < self.repeats.shape.n_columns
        cdef i32 previous = self.last_rank[suffix.sample]
        cdef Node* node = &self.path.back()
        cdef i64 size = self.path.size(), half
        node.in_all += 1
        node.in_columns += is_column
        self.last_rank[suffix.sample] = rank
        if previous != NONE:
            node = self.path.data()
            while size > 1:
                half = size // 2
                node += half * (node[half].first_rank <= previous)
                size -= half
            node.in_all -= 1
            node.in_columns -= is_column

    cdef inline int close(self, Node node, double weight) except -1 nogil:
        cdef double pairs = n_pairs(self.repeats.shape, node.in_columns, node.in_all)
        cdef bint shared = (pairs > 0) & (weight > 0)
        cdef Node* parent = &self.path.back()
        parent.in_all += node.in_all
        parent.in_columns += node.in_columns
        self.chunk.n_merged += node.in_all
        self.chunk.n_features += shared
        self.chunk.n_postings += shared * node.in_all
        self.chunk.n_additions += shared * min(pairs, self.dense_cost)


@cython.final
cdef class PostingMerger(Walker):
    """Makes each node's posting list by merging its children's.

    `pending` is a stack of the lists of the open nodes' children, each in order of sample.
    """

    cdef Counting counting
    cdef Postings result
    cdef double[:, ::1] all_self_values
    cdef double* self_values
    cdef i64 n_features, n_postings, n_pending
    cdef vector[Posting] pending
    cdef vector[i32] counts
    cdef vector[u64] present, words_in_use

    def __init__(self, Repeats repeats, int counting, Postings result, self_values):
        self.repeats, self.counting = repeats, <Counting>counting
        self.result, self.all_self_values = result, self_values
        self.counts.resize(repeats.shape.n_samples)
        self.present.resize(self.counts.size() // 64 + 1)
        self.words_in_use.resize(self.present.size() // 64 + 1)

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 earlier
        self.n_features = self.n_postings = self.n_pending = 0
        for earlier in range(item):
            self.n_features += self.repeats.chunks[earlier].n_features
            self.n_postings += self.repeats.chunks[earlier].n_postings
        self.self_values = &self.all_self_values[item, 0]
        return walk(self, self.repeats.chunks[item].start, self.repeats.chunks[item].stop)

    cdef inline i64 next_posting(self) noexcept nogil:
        if self.path.size() == 1:
            self.n_pending = 0  # the root needs no list
        return self.n_pending

    cdef inline int leaf(self, i32 rank, Suffix suffix) except -1 nogil:
        cdef i64 end = self.repeats.array.sequences.starts[suffix.sample + 1] + suffix.sample
        cdef i32 length = min(end - suffix.position, self.repeats.array.max_length)
        self.self_values[suffix.sample] += edge_weight(self.repeats, self.path.back().depth, length)
        if self.next_posting() == <i64>self.pending.size():
            self.pending.resize(2 * self.n_pending + 64)
        self.pending[self.n_pending] = Posting(sample=suffix.sample, count=1)
        self.n_pending += 1

    cdef inline int close(self, Node node, double weight) except -1 nogil:
        cdef Posting* postings = &self.pending[node.first_posting]
        cdef i64 size = self.n_pending - node.first_posting, i
        cdef Posting* out
        tick(self, size)
        if size <= 6 + <i64>self.words_in_use.size() // 4:
            size = merge_by_insertion(postings, size)
        else:
            size = self.merge_by_bits(postings, size)
        self.n_pending = node.first_posting + size
        for i in range(size):
            if self.counting == PRESENCE:
                postings[i].count = 1
            self.self_values[postings[i].sample] += weight * times(
                self.counting, postings[i].count, postings[i].count
            )
        if weight > 0 and is_shared(self.repeats.shape, postings, size):
            self.result.features[self.n_features] = Feature(start=self.n_postings, weight=weight)
            out = &self.result.postings[self.n_postings]
            for i in range(size):
                out[i] = postings[i]
            self.n_features += 1
            self.n_postings += size

    cdef i64 merge_by_bits(self, Posting* postings, i64 size) noexcept nogil:
        """Add up counts by sample, and read the samples back in order from a two-level bit set."""
        cdef i32* counts = self.counts.data()
        cdef u64* present = self.present.data()
        cdef u64* words_in_use = self.words_in_use.data()
        cdef u64 words, bits, sample, word, group
        cdef i64 i, merged = 0
        for i in range(size):
            sample = postings[i].sample
            counts[sample] += postings[i].count
            present[sample >> 6] |= <u64>1 << (sample & 63)
            words_in_use[sample >> 12] |= <u64>1 << (sample >> 6 & 63)
        for group in range(self.words_in_use.size()):
            words, words_in_use[group] = words_in_use[group], 0
            while words:
                word = 64 * group + trailing_zeros(words)
                bits, present[word] = present[word], 0
                while bits:
                    sample = 64 * word + trailing_zeros(bits)
                    postings[merged] = Posting(sample=sample, count=counts[sample])
                    counts[sample] = 0
                    merged += 1
                    bits &= bits - 1
                words &= words - 1
        return merged


cdef inline i64 merge_by_insertion(Posting* postings, i64 size) noexcept nogil:
    cdef Posting posting
    cdef i64 i, j, last = 0
    for i in range(1, size):
        posting, j = postings[i], i
        while j and postings[j - 1].sample > posting.sample:
            postings[j] = postings[j - 1]
            j -= 1
        postings[j] = posting
    for i in range(1, size):
        if postings[i].sample == postings[last].sample:
            postings[last].count += postings[i].count
        else:
            last += 1
            postings[last] = postings[i]
    return last + 1
