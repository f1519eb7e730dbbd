"""Numbers every n-gram of a corpus, one length after another.

The n-gram at a position is spelled as the (n - 1)-gram there and one more symbol. Within one length
no look-up waits for another, so their cache misses overlap.
"""

cimport cython
from libc.string cimport memcpy
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport NONE, i32, i64, prefetch, to_array
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.numbering cimport Numbering, number_of
from .._core.samples.sequences cimport Sequences, length_of, symbols_of

cdef enum:
    BATCH = 64


@cython.final
cdef class NgramNumberer(Worker):
    cdef Sequences sequences
    cdef Numbering numbering
    cdef i32 min_length, max_length
    cdef i32[::1] features
    cdef i64 n_written
    cdef vector[i32] numbers  # by position, for the length at hand
    cdef vector[i32] stops, lengths  # by new number

    def __init__(self, sequences, numbering, min_length, max_length, features):
        self.sequences, self.numbering, self.features = sequences, numbering, features
        self.min_length, self.max_length = min_length, max_length

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 i, size, batch, n_ngrams
        cdef i32 length
        for i in range(self.sequences.n_samples):
            size = length_of(self.sequences, i)
            self.numbers.assign(<size_t>size, <i32>NONE)
            for length in range(1, min(self.max_length, size) + 1):
                n_ngrams = size - length + 1
                for batch in range((n_ngrams + BATCH - 1) // BATCH):
                    self.extend(i, length, batch * BATCH, min((batch + 1) * BATCH, n_ngrams))
                if length >= self.min_length:
                    memcpy(&self.features[self.n_written], self.numbers.data(), 4 * n_ngrams)
                    self.n_written += n_ngrams
        return 0

    cdef inline int extend(self, i64 i, i32 length, i64 start, i64 stop) except -1 nogil:
        cdef const i32* last = symbols_of(self.sequences, i) + length - 1
        cdef i32* numbers = self.numbers.data()
        cdef i32 unused = self.numbering.first + self.stops.size()
        cdef i64 position
        for position in range(start, stop):
            if self.numbering.known is None:
                prefetch(self.numbering.table.home(numbers[position], last[position]))
            else:
                prefetch(self.numbering.known.table.home(numbers[position], last[position]))
        for position in range(start, stop):
            numbers[position] = number_of(self.numbering, numbers[position], last[position])
            if numbers[position] == unused:
                self.stops.push_back(self.sequences.starts[i] + position + length)
                self.lengths.push_back(length)
                unused += 1
        return tick(self, 2 * BATCH)


def number_ngrams(Sequences sequences, i64 min_length, i64 max_length, numbering, Job job):
    """The number of each n-gram by sample, length and position, and where each sample's start.

    Also, for each new number, where in the corpus its n-gram first ends, and its length.
    """
    cdef vector[i64] offsets
    cdef i64 total = 0, i, length
    offsets.push_back(0)
    for i in range(sequences.n_samples):
        for length in range(min_length, min(max_length, length_of(sequences, i)) + 1):
            total += length_of(sequences, i) - length + 1
        offsets.push_back(total)
    features = np.empty(total, np.int32)
    worker = NgramNumberer(sequences, numbering, min_length, max_length, features)
    job.run(lambda: worker, 1)
    return (
        features,
        to_array(offsets.data(), offsets.size(), np.int64),
        to_array(worker.stops.data(), worker.stops.size(), np.int32),
        to_array(worker.lengths.data(), worker.lengths.size(), np.int32),
    )
