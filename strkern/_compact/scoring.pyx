"""Scores texts under a compact model, from the str to the scores with no Python in between.

A term's trie is a hash table from a node and a symbol to the child. A text is read one length of
n-gram at a time, so that the look-ups' cache misses overlap. A position drops out at its first
miss, since every prefix of a kept n-gram is kept too.
"""

cimport cython
from cpython.buffer cimport PyBUF_CONTIG, PyBuffer_Release, PyObject_GetBuffer
from cpython.unicode cimport PyUnicode_Check
from libc.math cimport log, sqrt
from libc.stdint cimport INT32_MAX, int8_t, uint32_t
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport NONE, PairTable, i16, i32, i64, leading_zeros, prefetch, u64
from .._core.runtime.job cimport Job, Worker, tick
from .._core.runtime.vector_loops cimport add_scaled
from .._core.samples.sequences cimport Text, code_at, spelling_step, text_of, word_end


cdef extern from "byte_rows.hpp" namespace "strkern" nogil:
    void add_bytes(i16* totals, const int8_t* row, i64 n)


cdef enum:
    ROWS_PER_FLUSH = 255
    ROOT = -2
    TEXTS_PER_ITEM = 16
    N_TABLED_COUNTS = 64

cdef enum Counting:
    COUNT
    PRESENCE
    LOG

MAX_LENGTH = 100
cdef double[N_TABLED_COUNTS] LOGS = [1 + log(max(count, 1)) for count in range(N_TABLED_COUNTS)]


# A node is known by its slot. Its weights are a whole row of `dense`, or else a run of `sparse`.
cdef struct Slot:
    i32 parent  # NONE in an empty slot
    i32 symbol
    i32 start
    uint32_t size_and_norm  # the number of weights times 256, plus the norm's code


@cython.final
cdef class NgramTable:
    """Built from a `Term`, whose arrays it checks."""

    cdef vector[Slot] slots
    cdef vector[int8_t] dense
    cdef vector[i32] sparse  # the output times 256, plus the value's byte
    cdef vector[double] norm_weights, unknown_weights, scales
    cdef PairTable spellings
    cdef vector[i32] word_of_spelling
    cdef i32[::1] slot_of_node
    cdef i64 n_outputs, max_length
    cdef bint by_words, padded, normalize
    cdef Counting counting

    def __init__(self, term):
        self.by_words = term.analyzer == "word"
        self.padded = term.padded
        self.normalize = term.normalize
        self.counting = {"count": COUNT, "presence": PRESENCE, "log": LOG}[term.counting]
        self.norm_weights = term.norm_weights
        self.unknown_weights = term.unknown_weights
        self.max_length = self.unknown_weights.size()
        self.scales = term.scales
        self.n_outputs = self.scales.size()
        n_nodes = len(term.n_children)
        require(len(term.symbol_gaps) == len(term.norm_codes) == len(term.n_weights) == n_nodes)
        require(len(term.output_gaps) == len(term.values) < 1 << 26 and 0 < n_nodes < 1 << 26)
        require(self.n_outputs < 1 << 23 and 0 < self.max_length <= MAX_LENGTH)
        self.slots.assign(<size_t>(n_nodes * 12 // 5 + 1), Slot(NONE, NONE, 0, 0))
        self.slot_of_node = np.full(n_nodes, ROOT, np.int32)
        symbols = self.symbols_of(term.vocabulary)
        self.add_nodes(as_int32(term.n_children), as_int32(term.symbol_gaps), symbols)
        self.add_weights(
            as_int32(term.norm_codes), as_int32(term.n_weights), as_int32(term.output_gaps),
            as_int32(term.values),
        )
        self.dense.resize(self.dense.size() + 16)

    cdef vector[i32] symbols_of(self, list vocabulary) except *:
        """Return each token's symbol: a character's code point, or a word's number."""
        cdef vector[i32] symbols
        cdef Text text
        cdef i64 position
        cdef i32 spelling
        if not self.by_words:
            return [ord(<str?>character) for character in vocabulary]
        for word in vocabulary:
            require(PyUnicode_Check(word))
            text = text_of(word)
            require(text.length > 0)
            spelling = NONE
            position = 0
            while position < text.length:
                spelling = self.spellings.intern(
                    spelling, spelling_step(text, &position, text.length)
                )
            self.word_of_spelling.resize(self.spellings.size(), <i32>NONE)
            self.word_of_spelling[spelling] = symbols.size()
            symbols.push_back(symbols.size())
        return symbols

    cdef int add_nodes(
        self, const i32[::1] n_children, const i32[::1] gaps, const vector[i32]& symbols
    ) except -1:
        cdef i64 n_nodes = n_children.shape[0], node = 1, parent, token, slot
        for parent in range(n_nodes):
            require(parent < node and 0 <= n_children[parent] <= n_nodes - node)
            token = -1
            for _ in range(n_children[parent]):
                token += <i64>gaps[node] + 1
                require(gaps[node] >= 0 and token < <i64>symbols.size())
                slot = self.probe(self.slot_of_node[parent], symbols[token])
                require(self.slots[slot].parent == NONE)
                self.slots[slot] = Slot(self.slot_of_node[parent], symbols[token], 0, 0)
                self.slot_of_node[node] = slot
                node += 1
        return 0

    cdef int add_weights(
        self, const i32[::1] norm_codes, const i32[::1] sizes, const i32[::1] gaps,
        const i32[::1] values,
    ) except -1:
        cdef i64 weight = 0, node, size, output
        cdef Slot* slot
        cdef bint is_dense
        require(sizes[0] == 0)
        for node in range(1, sizes.shape[0]):
            size = sizes[node]
            require(0 <= size <= values.shape[0] - weight)
            require(0 <= norm_codes[node] < min(<i64>self.norm_weights.size(), 256))
            is_dense = 16 * size >= self.n_outputs
            slot = &self.slots[self.slot_of_node[node]]
            slot.start = self.dense.size() if is_dense else self.sparse.size()
            slot.size_and_norm = (self.n_outputs if is_dense else size) << 8 | norm_codes[node]
            self.dense.resize(self.dense.size() + is_dense * self.n_outputs)
            output = -1
            for _ in range(size):
                output += <i64>gaps[weight] + 1
                require(gaps[weight] >= 0 and output < self.n_outputs and 0 <= values[weight] < 256)
                if is_dense:
                    self.dense[slot.start + output] = <int8_t>values[weight]
                else:
                    self.sparse.push_back(output << 8 | values[weight])
                weight += 1
        return require(weight == values.shape[0])

    cdef inline i64 home(self, i32 parent, i32 symbol) noexcept nogil:
        cdef u64 mixed = <uint32_t>parent * 0x9E3779B97F4A7C15ULL
        mixed += <uint32_t>symbol * 0xC2B2AE3D27D4EB4FULL
        return (mixed >> 32) * self.slots.size() >> 32

    cdef inline i64 probe(self, i32 parent, i32 symbol) noexcept nogil:
        """Return the slot of this child, or the empty one where it would be."""
        cdef i64 slot = self.home(parent, symbol)
        while (self.slots[slot].parent != NONE) & (
            (self.slots[slot].parent != parent) | (self.slots[slot].symbol != symbol)
        ):
            slot = slot + 1 if slot + 1 < <i64>self.slots.size() else 0
        return slot

    cdef inline i32 word_symbol(self, Text text, i64 position, i64 stop) noexcept nogil:
        cdef i32 spelling = NONE
        while position < stop:
            spelling = self.spellings.get(spelling, spelling_step(text, &position, stop))
            if spelling == NONE:
                return NONE
        return self.word_of_spelling[spelling]

    def find(self, list strings, Job job):
        """Return the node of every n-gram, where each text's start, and what its sum is scaled by.

        A text's n-grams are in order of length and position. One that the trie lacks is -1.
        """
        cdef Batch batch = Batch([self], [strings])
        cdef Reader counter = Reader(batch)
        cdef i64 i, n_symbols, n_lengths, n_ngrams
        batch.offsets = offsets = np.zeros(len(strings) + 1, np.int64)
        for i in range(len(strings)):
            n_symbols = counter.tokenize(self, batch.texts[i])
            n_lengths = min(n_symbols, self.max_length)
            n_ngrams = n_lengths * (2 * n_symbols - n_lengths + 1) // 2
            batch.offsets[i + 1] = batch.offsets[i] + n_ngrams
        batch.nodes = nodes = np.full(batch.offsets[len(strings)], NONE, np.int32)
        batch.scales = scales = np.empty(len(strings))
        node_of_slot = np.empty(self.slots.size(), np.int32)
        node_of_slot[self.slot_of_node[1:]] = np.arange(1, self.slot_of_node.shape[0])
        batch.node_of_slot = node_of_slot
        batch.lists_nodes = True
        batch.run(job)
        return nodes, offsets, scales


cdef as_int32(numbers):
    return np.asarray(numbers, np.int32)


cdef inline int require(bint holds) except -1:
    if not holds:
        raise ValueError("its trie is out of range")
    return 0


@cython.final
cdef class Batch:
    """Each table's texts, one table's after another, and where the results go."""

    cdef list tables, strings
    cdef vector[Text] texts
    cdef i64 n_texts
    cdef double* scores
    cdef bint lists_nodes
    cdef i32[::1] nodes, node_of_slot
    cdef i64[::1] offsets
    cdef double[::1] scales

    def __init__(self, list tables, list strings):
        self.tables = tables
        self.n_texts = len(strings[0])
        self.strings = []  # no other thread can then take a str away
        for own in strings:
            self.strings += own
        for string in self.strings:
            if not PyUnicode_Check(string):
                raise TypeError("a sample is no str")
            self.texts.push_back(text_of(<str>string))
            if self.texts.back().length >= INT32_MAX - 2:
                raise ValueError("A text has over 2³¹ characters. Split it")

    cdef run(self, Job job):
        job.run(lambda: Reader(self), (self.n_texts + TEXTS_PER_ITEM - 1) // TEXTS_PER_ITEM)


@cython.final
cdef class Reader(Worker):
    cdef Batch batch
    cdef vector[void*] tables
    cdef vector[i32] symbols
    # The positions still in the trie, each with its node, and its count if it is the node's first.
    cdef vector[i32] positions, nodes, counts
    cdef i64 n_matches
    cdef vector[i32] tally
    cdef vector[double] sums
    # The dense rows that count once are added up here first.
    cdef vector[i16] byte_sums
    cdef i64 n_byte_rows

    def __init__(self, Batch batch):
        self.batch = batch
        for table in batch.tables:
            self.tables.push_back(<void*>table)

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * TEXTS_PER_ITEM, n_texts = self.batch.n_texts, i
        cdef size_t t
        for t in range(self.tables.size()):
            for i in range(first, min(first + TEXTS_PER_ITEM, n_texts)):
                self.read(<NgramTable>self.tables[t], self.batch.texts[t * n_texts + i], i)
        return 0

    cdef i64 tokenize(self, NgramTable table, Text text) except -1 nogil:
        cdef i64 start = 0, stop
        if not table.by_words:
            start = table.padded and text.length > 0
            self.symbols.assign(<size_t>(text.length + 2 * start), <i32>ord(" "))
            for stop in range(text.length):
                self.symbols[start + stop] = code_at(text, stop)
            return self.symbols.size()
        self.symbols.clear()
        while start < text.length:
            stop = word_end(text, start)
            if stop > start:
                self.symbols.push_back(table.word_symbol(text, start, stop))
            start = max(stop, start + 1)
        return self.symbols.size()

    cdef int read(self, NgramTable table, Text text, i64 i) except -1 nogil:
        cdef i64 n_symbols = self.tokenize(table, text), n_before = 0, n_unknown, length, index, k
        cdef double squared_norm = 0, scale = 1
        cdef bint has_repeats = True
        self.sums.assign(<size_t>table.n_outputs, 0.0)
        self.byte_sums.assign(<size_t>table.n_outputs + 16, <i16>0)
        self.nodes.assign(<size_t>n_symbols, <i32>ROOT)
        self.positions.resize(n_symbols)
        self.n_matches = n_symbols
        for index in range(n_symbols):
            self.positions[index] = index
        for length in range(1, min(table.max_length, n_symbols) + 1):
            self.extend(table, length)
            self.counts.assign(<size_t>self.n_matches, <i32>1)
            # An n-gram can repeat only if a shorter one does.
            has_repeats = has_repeats and self.count_repeats()
            squared_norm += self.add_matches(table)
            n_unknown = n_symbols - length + 1 - self.n_matches
            squared_norm += table.unknown_weights[length - 1] * n_unknown
            for index in range(self.n_matches if self.batch.lists_nodes else 0):
                self.batch.nodes[self.batch.offsets[i] + n_before + self.positions[index]] = (
                    self.batch.node_of_slot[self.nodes[index]]
                )
            n_before += n_symbols - length + 1
            tick(self, 10 * n_symbols)
        self.flush()
        if table.normalize:
            scale = 1 / sqrt(squared_norm) if squared_norm > 1e-100 else 0
        if self.batch.lists_nodes:
            self.batch.scales[i] = scale
            return 0
        cdef double* scores = self.batch.scores + i * table.n_outputs
        for k in range(table.n_outputs):
            scores[k] += scale * self.sums[k] * table.scales[k]
        return 0

    cdef inline void extend(self, NgramTable table, i64 length) noexcept nogil:
        """Follow each match by one more symbol, and drop those that leave the trie or the text."""
        cdef const i32* last_symbols = self.symbols.data() + length - 1
        cdef i32* positions = self.positions.data()
        cdef i32* nodes = self.nodes.data()
        cdef i64 n_matches = self.n_matches, n_kept = 0, index, slot
        if n_matches and positions[n_matches - 1] + length > <i64>self.symbols.size():
            n_matches -= 1
        for index in range(n_matches):
            prefetch(&table.slots[table.home(nodes[index], last_symbols[positions[index]])])
        for index in range(n_matches):
            slot = table.probe(nodes[index], last_symbols[positions[index]])
            positions[n_kept] = positions[index]
            nodes[n_kept] = slot
            n_kept += table.slots[slot].parent != NONE
            if table.slots[slot].size_and_norm >> 8 == table.n_outputs:
                prefetch(table.dense.data() + table.slots[slot].start)
                prefetch(table.dense.data() + table.slots[slot].start + table.n_outputs - 1)
            else:
                prefetch(table.sparse.data() + table.slots[slot].start)
        self.n_matches = n_kept

    cdef inline bint count_repeats(self) except -1 nogil:
        """Move each repeated node's counts to its first match, and return whether there are any."""
        cdef int shift = leading_zeros(2 * self.n_matches + 1)
        cdef u64 mask = ~<u64>0 >> shift, slot
        cdef i32 index, first, n_repeats = 0
        self.tally.assign(mask + 1, <i32>INT32_MAX)
        for index in range(self.n_matches):
            slot = <u64>self.nodes[index] * 0x9E3779B97F4A7C15ULL >> shift
            first = min(self.tally[slot], index)
            while self.nodes[first] != self.nodes[index]:
                slot = slot + 1 & mask
                first = min(self.tally[slot], index)
            self.tally[slot] = first
            self.counts[index] -= 1
            self.counts[first] += 1
            n_repeats += first != index
        return n_repeats > 0

    cdef inline double add_matches(self, NgramTable table) noexcept nogil:
        """Add the matches' weights to `sums`, and return what they add to the squared norm."""
        cdef double* sums = self.sums.data()
        cdef double squared_norm = 0, value
        cdef i64 index, size, k
        cdef i32 count, packed
        cdef Slot slot
        for index in range(self.n_matches):
            count = self.counts[index]
            if count == 0:
                continue
            value = count if table.counting == COUNT else 1
            if table.counting == LOG:
                value = LOGS[count] if count < N_TABLED_COUNTS else 1 + log(count)
            slot = table.slots[self.nodes[index]]
            squared_norm += value * value * table.norm_weights[slot.size_and_norm & 255]
            size = slot.size_and_norm >> 8
            if size == table.n_outputs > 1 and value == 1:
                add_bytes(self.byte_sums.data(), table.dense.data() + slot.start, size)
                self.n_byte_rows += 1
                if self.n_byte_rows == ROWS_PER_FLUSH:
                    self.flush()
                continue
            if size == table.n_outputs:
                add_scaled(sums, table.dense.data() + slot.start, value, size, self.job.avx2)
                continue
            for k in range(size):
                packed = table.sparse[slot.start + k]
                sums[packed >> 8] += value * <int8_t>packed
        return squared_norm

    cdef inline void flush(self) noexcept nogil:
        cdef size_t k
        for k in range(self.sums.size()):
            self.sums[k] += self.byte_sums[k]
            self.byte_sums[k] = 0
        self.n_byte_rows = 0


def score_texts(list tables, list strings, intercepts, Job job):
    """Return the scores, from equally many texts for each table, and a row of intercepts."""
    cdef Batch batch = Batch(tables, strings)
    # A memory view would take as long to make as a short text takes to score.
    cdef Py_buffer view
    scores = intercepts.repeat(batch.n_texts, 0)
    PyObject_GetBuffer(scores, &view, PyBUF_CONTIG)
    batch.scores = <double*>view.buf
    PyBuffer_Release(&view)
    batch.run(job)
    return scores
