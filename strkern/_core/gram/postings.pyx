"""Explicit features as posting lists: each has a weight, and (sample, count) pairs by sample."""

from libcpp.algorithm cimport copy

import numpy as np

from ..runtime.common cimport NONE, PRESENCE, times
from ..runtime.job cimport Job, tick
from ..samples.sequences cimport Sequences, length_of, symbols_of

FEATURE = np.dtype([("start", np.int64), ("weight", np.float64)])
POSTING = np.dtype([("sample", np.int32), ("count", np.int32)])


cdef class Postings:
    def __init__(self, i64 n_features, i64 n_postings):
        """Room for the lists, which the caller fills. Both arrays end in a sentinel."""
        self.features = self.feature_array = np.empty(n_features + 1, FEATURE)
        self.postings = self.posting_array = np.empty(n_postings + 1, POSTING)
        self.n_features = n_features
        self.features[n_features] = Feature(start=n_postings, weight=0)


# Posting lists from the places where features occur, by one counting sort a part.
#
# A `Collector` subclass says which features each part of the feature space has in each sample.
# Parts are independent, so threads share them out, and each sort stays in cache.

cdef enum:
    MAX_ITEMS = 32


cdef class Collection:
    def __init__(self, i64 n_samples, i64 n_columns, int counting):
        self.shape, self.counting = shape_of(n_samples, n_columns), <Counting>counting

    def gather(self, make_collector, i64 n_parts, Job job):
        """The lists of the features that rows and columns share, and every sample's self-value."""
        cdef i64 n_items = min(n_parts, MAX_ITEMS), n_features = 0, n_postings = 0, item
        cdef Postings result
        cdef vector[Posting] postings
        self.features.resize(n_items)
        self.postings.resize(n_items)
        self.self_values = np.zeros((n_items, self.shape.n_samples))

        def make_worker():
            cdef Collector collector = make_collector()
            collector.collection, collector.n_parts = self, n_parts
            return collector

        job.run(make_worker, n_items)
        for item in range(n_items):
            n_features += self.features[item].size()
            n_postings += self.postings[item].size()
        result, n_features, n_postings = Postings(n_features, n_postings), 0, 0
        for item in range(n_items):
            for feature in self.features[item]:
                result.features[n_features] = Feature(feature.start + n_postings, feature.weight)
                n_features += 1
            postings.swap(self.postings[item])
            copy(postings.begin(), postings.end(), &result.postings[n_postings])
            n_postings += postings.size()
            postings.clear()
            postings.shrink_to_fit()
            job.check_in()
        return result, np.sum(self.self_values, axis=0)


cdef class Collector(Worker):
    cdef i64 find_occurrences(self, i64 part) except -1 nogil:
        """Fill `occurrences` in order of sample, and return a bound on the keys."""
        raise NotImplementedError

    cdef double weight(self, i64 part, i32 key) noexcept nogil:
        return 1

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 part = item
        while part < self.n_parts:
            self.collect(part, item)
            part += MAX_ITEMS

    cdef int collect(self, i64 part, i64 item) except -1 nogil:
        self.occurrences.clear()
        cdef i64 n_keys = self.find_occurrences(part)
        self.sort(n_keys)
        return self.add_lists(part, n_keys, item)

    cdef int sort(self, i64 n_keys) except -1 nogil:
        """Afterwards the samples of key k are samples[ends[k]:ends[k + 1]]."""
        cdef i64 key
        self.ends.assign(<size_t>n_keys + 2, 0)
        self.samples.resize(self.occurrences.size())
        for occurrence in self.occurrences:
            self.ends[occurrence.key + 2] += 1
        for key in range(n_keys):
            self.ends[key + 2] += self.ends[key + 1]
        for occurrence in self.occurrences:
            self.samples[self.ends[occurrence.key + 1]] = occurrence.sample
            self.ends[occurrence.key + 1] += 1
            tick(self, 2)

    cdef int add_lists(self, i64 part, i64 n_keys, i64 item) except -1 nogil:
        cdef Counting counting = self.collection.counting
        cdef i64 key, position, size
        cdef Posting* counted
        cdef bint same
        self.counted.resize(self.collection.shape.n_samples)
        counted = self.counted.data()
        for key in range(n_keys):
            if self.ends[key] == self.ends[key + 1]:
                continue
            counted[0], size = Posting(sample=self.samples[self.ends[key]], count=0), 0
            for position in range(self.ends[key], self.ends[key + 1]):
                same = self.samples[position] == counted[size].sample
                size += not same
                counted[size].count = 1 + same * (counting != PRESENCE) * counted[size].count
                counted[size].sample = self.samples[position]
            self.add_list(size + 1, self.weight(part, key), item)

    cdef int add_list(self, i64 size, double weight, i64 item) except -1 nogil:
        """Take one feature's postings from `counted`."""
        cdef vector[Posting]* postings = &self.collection.postings[item]
        cdef double* self_values = &self.collection.self_values[item, 0]
        cdef Counting counting = self.collection.counting
        cdef Posting* counted = self.counted.data()
        cdef i64 position
        for position in range(size):
            self_values[counted[position].sample] += weight * times(
                counting, counted[position].count, counted[position].count
            )
        if weight != 0 and is_shared(self.collection.shape, counted, size):
            self.collection.features[item].push_back(Feature(postings.size(), weight))
            postings.insert(postings.end(), counted, counted + size)
        return tick(self, 4 * size)


cdef class CountedSymbols(Collector):
    """Each symbol is a feature, with its weight. Those of -1 are passed over."""

    cdef Sequences sequences
    cdef const double[::1] weights

    def __init__(self, sequences, weights):
        self.sequences, self.weights = sequences, weights

    cdef double weight(self, i64 part, i32 key) noexcept nogil:
        return self.weights[key]

    cdef i64 find_occurrences(self, i64 part) except -1 nogil:
        cdef const i32* symbols
        cdef i64 position
        cdef i32 sample
        for sample in range(self.sequences.n_samples):
            symbols = symbols_of(self.sequences, sample)
            for position in range(length_of(self.sequences, sample)):
                if symbols[position] != NONE:
                    self.occurrences.push_back(Occurrence(key=symbols[position], sample=sample))
                tick(self, 1)
        return self.weights.shape[0]
