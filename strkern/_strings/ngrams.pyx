"""Counts each sample's n-grams on all threads, and numbers them in order of first sight.

The n-gram at a position is spelled as the number of the (n - 1)-gram there and one more symbol. It
can repeat within a sample only where that prefix does, so few positions need a tally.

The samples are taken in rounds of chunks. Each thread counts a chunk against the n-grams known so
far, and numbers the others by itself. Those then join the known ones chunk by chunk, so the result
is the same on any number of threads.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int8_t
from libcpp.algorithm cimport copy_n
from libcpp.vector cimport vector

import numpy as np

from .._core.features.rows cimport Rows
from .._core.runtime.common cimport NONE, i32, i64, leading_zeros, mix, prefetch, to_array, u64
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Category, Sequences, Text, category_of, code_at, length_of
from .._core.samples.sequences cimport symbols_of, text_of


cdef extern from "ngram_trie.hpp" namespace "strkern" nogil:
    cdef struct Child "strkern::Trie::Child":
        i32 symbol
        i32 number

    cdef cppclass Trie:
        i32 size()
        void reset(i32 first) except +
        const Child* child_of(i32 prefix)
        const void* home_of_other(i32 prefix, i32 symbol)
        i32 get_other(i32 prefix, i32 symbol)
        i32 intern(i32 prefix, i32 symbol) except +
        void list_spellings(i32* pairs)


cdef enum:
    NGRAMS_PER_CHUNK = 1 << 16
    CHUNKS_PER_THREAD = 2
    # This many look-ups are under way at a time, so that their cache misses overlap.
    AHEAD = 12
    # About 45 characters of prose, so that a passage of 50 has a word that starts this many.
    LETTERS_IN_A_PASSAGE = 34

cdef struct NewNgram:
    i32 prefix
    i32 symbol
    i32 stop  # in the corpus
    i32 length


# Some samples' rows. A feature of `n_known` or more is an index into `new_ngrams`, after that many.
cdef cppclass Chunk:
    i64 first_sample, stop_sample
    i64 first_entry, first_value
    i32 n_known
    vector[i32] features
    vector[double] values
    vector[NewNgram] new_ngrams
    vector[i32] numbers  # of `new_ngrams`, once they are settled
    char padding[64]  # keeps the threads' chunks in cache lines of their own


cdef class NgramNumbering:
    """The n-grams that `count_ngrams` has learned."""

    cdef Trie trie

    def spellings(self):
        """Return each n-gram's prefix, which for a single symbol is -1, and its last symbol."""
        pairs = np.empty((self.trie.size() + 1, 2), np.int32)
        cdef i32[:, ::1] view = pairs
        self.trie.list_spellings(&view[0, 0])
        return pairs[:self.trie.size()]


@cython.final
cdef class SharedCounts:
    """What the threads share: the corpus, the chunks of a round, and the rows so far."""

    cdef Sequences sequences
    cdef NgramNumbering numbering
    cdef i32 min_length, max_length
    cdef bint has_counts, lists_occurrences
    cdef vector[Chunk] chunks
    cdef i64[::1] starts, value_starts
    cdef i32[::1] features
    cdef double[::1] values
    cdef vector[i32] stops
    cdef vector[int8_t] lengths

    cdef i64 assign_chunks(self, i64 sample) noexcept:
        """Give the chunks the samples from this one on, and return how many chunks got any."""
        cdef i64 n_used = 0, end
        cdef size_t chunk
        for chunk in range(self.chunks.size()):
            end = self.sequences.starts[sample] + NGRAMS_PER_CHUNK // self.max_length
            self.chunks[chunk].first_sample = sample
            n_used += sample < self.sequences.n_samples
            while sample < self.sequences.n_samples and self.sequences.starts[sample] < end:
                sample += 1
            self.chunks[chunk].stop_sample = sample
        return n_used

    cdef int settle(self, Chunk* chunk, bint learns) except -1:
        """Give a chunk's new n-grams their numbers, and its rows their places."""
        cdef i64 n_new = chunk.new_ngrams.size(), index, i
        cdef i64 first = 0 if learns else self.numbering.trie.size()
        cdef NewNgram ngram
        if first + <i64>self.stops.size() + n_new > INT32_MAX:
            raise MemoryError("The samples hold over 2³¹ distinct n-grams. Lower max_length")
        chunk.numbers.resize(n_new)
        for index in range(n_new):
            if learns:
                ngram = chunk.new_ngrams[min(index + AHEAD, n_new - 1)]
                if ngram.prefix < chunk.n_known:
                    prefetch(self.numbering.trie.child_of(ngram.prefix))
                    prefetch(self.numbering.trie.home_of_other(ngram.prefix, ngram.symbol))
            ngram = chunk.new_ngrams[index]
            chunk.numbers[index] = first + self.stops.size()
            if learns:
                ngram.prefix = settled(chunk, ngram.prefix)
                chunk.numbers[index] = self.numbering.trie.intern(ngram.prefix, ngram.symbol)
            if chunk.numbers[index] == first + <i64>self.stops.size():
                self.stops.push_back(ngram.stop)
                self.lengths.push_back(ngram.length)
        chunk.first_entry = self.starts[chunk.first_sample]
        chunk.first_value = self.value_starts[chunk.first_sample]
        for i in range(chunk.first_sample, chunk.stop_sample):
            self.starts[i + 1] += self.starts[i]
            self.value_starts[i + 1] += self.value_starts[i]


cdef inline i32 settled(const Chunk* chunk, i32 feature) noexcept nogil:
    return feature if feature < chunk.n_known else chunk.numbers[feature - chunk.n_known]


@cython.final
cdef class ChunkCounter(Worker):
    cdef SharedCounts shared
    cdef Chunk* chunk
    cdef Trie new_numbers
    # By position, for the length at hand. Only the first position of an n-gram has its count.
    cdef vector[u64] spellings
    cdef vector[i32] numbers, counts
    cdef vector[i32] repeated, firsts  # the positions whose prefix repeats, and each one's first
    cdef vector[i32] distinct, others, tally, singles

    def __init__(self, shared):
        self.shared = shared

    cdef int run(self, i64 item) except -1 nogil:
        """Write out what this chunk held in the last round, and count its next samples."""
        cdef Chunk* chunk = &self.shared.chunks[item]
        cdef i32* features = &self.shared.features[chunk.first_entry]
        cdef i64 i, entry
        for entry in range(<i64>chunk.features.size()):
            features[entry] = settled(chunk, chunk.features[entry])
        copy_n(chunk.values.data(), chunk.values.size(), &self.shared.values[chunk.first_value])
        self.chunk = chunk
        self.chunk.n_known = self.shared.numbering.trie.size()
        self.new_numbers.reset(self.chunk.n_known)
        self.chunk.features.clear()
        self.chunk.values.clear()
        self.chunk.new_ngrams.clear()
        for i in range(self.chunk.first_sample, self.chunk.stop_sample):
            self.count_sample(i)

    cdef int count_sample(self, i64 i) except -1 nogil:
        cdef i64 size = length_of(self.shared.sequences, i), position
        cdef vector[i32]* features = &self.chunk.features
        cdef i64 n_features = features.size(), n_values = self.chunk.values.size()
        cdef i32 length
        self.numbers.assign(<size_t>size, <i32>NONE)
        self.repeated.resize(0 if self.shared.lists_occurrences else size)
        for position in range(<i64>self.repeated.size()):
            self.repeated[position] = position
        self.singles.clear()
        for length in range(1, min(self.shared.max_length, size) + 1):
            self.spell(symbols_of(self.shared.sequences, i) + length - 1, size - length + 1)
            self.count_repeats()
            self.look_up(self.shared.sequences.starts[i] + length, length)
            if length >= self.shared.min_length:
                self.list_entries()
            self.keep_repeated(size - length)
        features.insert(features.end(), self.singles.begin(), self.singles.end())
        self.shared.starts[i + 1] = features.size() - n_features
        self.shared.value_starts[i + 1] = self.chunk.values.size() - n_values

    cdef inline int spell(self, const i32* last_symbols, i64 n_ngrams) except -1 nogil:
        cdef i64 position
        self.spellings.resize(n_ngrams)
        self.counts.assign(<size_t>n_ngrams, <i32>1)
        for position in range(n_ngrams):
            self.spellings[position] = <u64>self.numbers[position] << 32 | last_symbols[position]

    cdef inline int count_repeats(self) except -1 nogil:
        """Move each repeated n-gram's counts to its first position."""
        cdef int shift = leading_zeros(3 * self.repeated.size() + 1)
        cdef u64 mask = ~<u64>0 >> shift, slot
        cdef i32 position, first
        cdef size_t index
        self.tally.assign(mask + 1, <i32>INT32_MAX)
        self.firsts.resize(self.repeated.size())
        for index in range(self.repeated.size()):
            position = self.repeated[index]
            slot = self.spellings[position] * 0x9E3779B97F4A7C15ULL >> shift
            first = min(self.tally[slot], position)
            while self.spellings[first] != self.spellings[position]:
                slot = slot + 1 & mask
                first = min(self.tally[slot], position)
            self.tally[slot] = self.firsts[index] = first
            self.counts[position] -= 1
            self.counts[first] += 1

    cdef inline int look_up(self, i64 first_stop, i32 length) except -1 nogil:
        """Number the distinct n-grams. Each loop starts the loads that the next one needs."""
        cdef const Trie* known = &self.shared.numbering.trie
        cdef i32 n_known = self.chunk.n_known, n_distinct = 0, n_others = 0, index, position
        cdef i32 prefix, symbol, number
        cdef const Child* child
        cdef bint is_other
        self.distinct.resize(self.counts.size())
        self.others.resize(self.counts.size())
        for position in range(<i32>self.counts.size()):
            self.distinct[n_distinct] = position
            n_distinct += self.counts[position] > 0
            prefetch(known.child_of(self.numbers[position]))
        self.distinct.resize(n_distinct)
        for position in self.distinct:
            prefix = self.numbers[position]
            symbol = <i32>self.spellings[position]
            child = known.child_of(prefix)
            is_other = child.symbol != symbol
            self.numbers[position] = child.number
            self.others[n_others] = position
            n_others += is_other
            prefetch(
                known.home_of_other(prefix, symbol) if is_other & (child.number != NONE)
                else <const void*>child
            )
        for index in range(n_others):
            position = self.others[index]
            prefix = <i32>(self.spellings[position] >> 32)
            symbol = <i32>self.spellings[position]
            number = NONE
            if self.numbers[position] != NONE or prefix == NONE:
                number = known.get_other(prefix, symbol)
            if number == NONE:
                number = self.new_numbers.intern(prefix, symbol)
                if number - n_known == <i32>self.chunk.new_ngrams.size():
                    self.chunk.new_ngrams.push_back(
                        NewNgram(prefix, symbol, first_stop + position, length)
                    )
            self.numbers[position] = number
        return tick(self, 4 * self.counts.size())

    cdef inline int list_entries(self) except -1 nogil:
        """A row starts with the features that have a value, so the others wait in `singles`."""
        cdef size_t n_singles = self.singles.size(), n_values = self.chunk.values.size()
        cdef size_t n_features = self.chunk.features.size(), room = self.repeated.size() // 2 + 1
        cdef i32 most_for_one = 1 if self.shared.has_counts else INT32_MAX, position
        cdef bint has_value
        self.singles.resize(n_singles + self.distinct.size())
        self.chunk.features.resize(n_features + room)
        self.chunk.values.resize(n_values + room)
        for position in self.distinct:
            has_value = self.counts[position] > most_for_one
            self.singles[n_singles] = self.chunk.features[n_features] = self.numbers[position]
            self.chunk.values[n_values] = self.counts[position]
            n_singles += not has_value
            n_features += has_value
            n_values += has_value
        self.singles.resize(n_singles)
        self.chunk.features.resize(n_features)
        self.chunk.values.resize(n_values)

    cdef inline int keep_repeated(self, i64 n_longer) except -1 nogil:
        """Give the repeats their numbers, and keep the positions where a longer one may stand."""
        cdef size_t index, n_kept = 0
        cdef i32 position
        for index in range(self.repeated.size()):
            position = self.repeated[index]
            self.numbers[position] = self.numbers[self.firsts[index]]
            self.repeated[n_kept] = position
            n_kept += (self.counts[self.firsts[index]] > 1) & (position < n_longer)
        self.repeated.resize(n_kept)


def count_ngrams(
    Sequences sequences, lengths, str listing, NgramNumbering numbering, bint learns, Job job
):
    """Return the samples' rows, and where each new n-gram first ends in the corpus, and its length.

    `lengths` is a range. `listing` is "counts", "presence", or "occurrences" for an entry each, in
    order of length and position. New n-grams join `numbering` if it `learns`. Otherwise they are
    numbered after it, and not alike in all the samples.
    """
    cdef SharedCounts shared = SharedCounts()
    cdef i64 sample = 0, n_written = 0, n_counted, chunk
    shared.sequences, shared.numbering = sequences, numbering
    shared.min_length, shared.max_length = lengths.start, lengths.stop - 1
    shared.has_counts, shared.lists_occurrences = listing == "counts", listing == "occurrences"
    shared.chunks.resize(CHUNKS_PER_THREAD * job.n_threads)
    # These have room for every occurrence, but pages that are never written cost nothing.
    n_ngrams = len(sequences.symbols) * len(lengths)
    shared.features = features = np.empty(n_ngrams + 1, np.int32)
    shared.values = values = np.empty((n_ngrams // 2 if shared.has_counts else 0) + 1)
    shared.starts = starts = np.zeros(sequences.n_samples + 1, np.int64)
    shared.value_starts = value_starts = np.zeros(sequences.n_samples + 1, np.int64)

    counters = [ChunkCounter(shared) for _ in range(job.n_threads)]
    while n_written or sample < sequences.n_samples:
        n_counted = shared.assign_chunks(sample)
        job.run(iter(counters).__next__, max(n_counted, n_written))
        for chunk in range(n_counted):
            shared.settle(&shared.chunks[chunk], learns)
        sample = shared.chunks.back().stop_sample
        n_written = n_counted
    return (
        Rows(starts, features[:starts[sample]], value_starts, values[:value_starts[sample]]),
        to_array(shared.stops.data(), shared.stops.size(), np.int32),
        to_array(shared.lengths.data(), shared.lengths.size(), np.int8),
    )


def hash_passages(list texts, u64 mask):
    """Return a hash of the passage that starts at each word, with its text's number in the mask.

    Only letters and digits are read, in any case, so that a quotation may be wrapped or marked.
    """
    cdef vector[u64] entries, prefixes = vector[u64](1)
    cdef vector[i64] starts
    cdef u64 base = 0xC2B2AE3D27D4EB4FULL, power = 1, hashed
    cdef i64 row, position, n_letters, n_starts
    cdef i32 code
    cdef bint is_letter, follows_letter
    cdef Text text
    for _ in range(LETTERS_IN_A_PASSAGE):
        power *= base
    for row in range(len(texts)):
        if not isinstance(texts[row], str):
            continue
        text = text_of(<str>texts[row])
        if text.length >= <i64>starts.size():
            prefixes.resize(text.length + 2)
            starts.resize(text.length + 1)
        n_letters = n_starts = 0
        follows_letter = False
        for position in range(text.length):
            code = code_at(text, position)
            is_letter = category_of(code) == Category.WORD
            starts[n_starts] = n_letters
            # From Thai on, many scripts put no space between words.
            n_starts += is_letter & ((not follows_letter) | (code >= 0xE00))
            prefixes[n_letters + 1] = prefixes[n_letters] * base + (code | 32 * (code < 128))
            n_letters += is_letter
            follows_letter = is_letter
        for position in range(n_starts):
            if starts[position] + LETTERS_IN_A_PASSAGE <= n_letters:
                hashed = prefixes[starts[position] + LETTERS_IN_A_PASSAGE]
                entries.push_back(mix(1, hashed - prefixes[starts[position]] * power) & ~mask | row)
    return to_array(entries.data(), entries.size(), np.uint64)
