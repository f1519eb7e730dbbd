"""The substrings that samples share, as posting lists, from a suffix array.

An interval of suffixes with a common prefix is a node of the suffix tree. The substrings on the
edge above it have equal counts everywhere, so they are one feature, whose weight is the sum of
theirs. Two walks visit the nodes children first. The first counts the postings without making any
(Hui 1992), so that the caller can still choose another engine. The second merges each node's list
from its children's, in time linear in their lengths.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport NONE, PRESENCE, Counting, i32, i64, times, trailing_zeros, u64
from .._core.runtime.job cimport Job, Worker, tick
from .._core.gram.postings cimport Feature, Posting, Postings, Shape
from .._core.gram.postings cimport dense_cost, is_shared, n_pairs, shape_of
from .suffix_array cimport Suffix, SuffixArray, suffix_length

cdef enum:
    MAX_CHUNKS = 64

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


@cython.final
cdef class Repeats:
    """Knows the size and cost of the posting lists at once, and makes them on request."""

    cdef SuffixArray array
    cdef const double[::1] weight_up_to
    cdef i32 min_length
    cdef Shape shape
    cdef vector[Chunk] chunks
    cdef readonly i64 n_features, n_postings
    cdef readonly double n_merged, n_additions

    def __init__(self, SuffixArray array, weight_up_to, i32 min_length, i64 n_columns, Job job):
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
    return 0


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
        return 0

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
        return 0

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
        return 0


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
        cdef i32 length = min(
            suffix_length(self.repeats.array, suffix), self.repeats.array.max_length
        )
        self.self_values[suffix.sample] += edge_weight(self.repeats, self.path.back().depth, length)
        if self.next_posting() == <i64>self.pending.size():
            self.pending.resize(2 * self.n_pending + 64)
        self.pending[self.n_pending] = Posting(sample=suffix.sample, count=1)
        self.n_pending += 1
        return 0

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
        return 0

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
