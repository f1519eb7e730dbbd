"""Scores samples under a linear model's terms, from the str to the scores with no Python between.

An n-gram is known by a 64-bit polynomial hash of its tokens, and its row has the weights of all its
prefixes added in. So a position costs one row: that of the longest n-gram that starts there. That
counts an n-gram c times if it occurs c times, and those that repeat are then corrected. The
look-ups go one length at a time over all positions, so that their cache misses overlap.

Repeats are found a length at a time too, among the positions where a shorter n-gram repeats. Only
symbols need a hash table: two longer n-grams are equal if their prefixes and last symbols are.
"""

cimport cython
from cpython.buffer cimport PyBUF_CONTIG, PyBuffer_Release, PyObject_GetBuffer
from cpython.unicode cimport PyUnicode_Check
from libc.math cimport log, sqrt
from libc.stdint cimport INT16_MAX, INT32_MAX
from libc.string cimport memset
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.alignment cimport LINE_BYTES, aligned_array
from .._core.runtime.common cimport i16, i32, i64, leading_zeros, mix, prefetch, u64
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Text, code_at, text_of, word_end


cdef extern from "rows.hpp" namespace "strkern" nogil:
    cdef struct DenseRows:
        void* weights
        i64 width
        bint is_narrow

    void add_rows(double* totals, DenseRows, const i32* rows, const double* factors, i64, int simd)


ctypedef fused weight_t:
    i16
    float

cdef enum:
    BUCKET = 4  # slots, which fill a cache line
    TEXTS_PER_ITEM = 32
    DENSE_BYTES_PER_WEIGHT = 16  # the most that rows which are written out may take
    N_FETCHED_LINES = 3  # of a row, as soon as it is found
    N_TABLED_COUNTS = 64
    # Up to this many characters are scored at once, with no threads and no check for Ctrl-C.
    FEW_CHARACTERS = 4000

cdef enum Counting:
    COUNT
    PRESENCE
    LOG

MAX_LENGTH = 100
cdef u64 BASE = 0xC2B2AE3D27D4EB4FULL
cdef double[N_TABLED_COUNTS] LOGS = [1 + log(max(count, 1)) for count in range(N_TABLED_COUNTS)]


# `row` is that of `dense`, or else the complement of a place in `sparse`; with one output, it is
# the weight itself. `norm` is summed over the n-gram's prefixes too. An empty slot has the key 0.
cdef struct Slot:
    u64 key
    i32 row
    float norm


# A sparse row starts with its size and the row of its prefix, and then has outputs and values.
cdef struct Cell:
    i32 first
    i32 second


# A str, or else the numbers of some tokens, which may have amounts.
cdef struct Sample:
    Text text
    const i32* tokens
    const double* amounts


cdef inline u64 symbol_of(Text text, i64 start, i64 stop) noexcept nogil:
    cdef u64 symbol = 1ULL << 32
    cdef i64 position
    for position in range(start, stop):
        symbol = mix(symbol, code_at(text, position))
    return symbol


@cython.final
cdef class NgramTable:
    """Built from a `Term`, whose arrays it checks."""

    cdef Slot* slots
    cdef i32[::1] node_of_slot
    cdef DenseRows dense
    cdef vector[Cell] sparse
    cdef list arrays
    cdef vector[u64] symbols, powers
    cdef vector[double] unknown_weights, scales
    cdef u64 n_buckets
    cdef i64 n_outputs, max_length, row_bytes
    cdef bint by_words, padded, normalize, counts_unknown
    cdef Counting counting

    def __init__(self, term):
        cdef Slot[::1] slots
        self.by_words = term.reader.analyzer == "word"
        self.padded = term.reader.padded
        self.normalize = term.normalize
        self.counts_unknown = term.counts_unknown
        self.counting = {"count": COUNT, "presence": PRESENCE, "log": LOG}[term.counting]
        self.unknown_weights = term.unknown_weights
        self.max_length = self.unknown_weights.size()
        self.scales = term.scales
        self.n_outputs = self.scales.size()
        self.dense.width = (self.n_outputs + 7) // 8 * 8
        n_nodes = len(term.parents)
        require(len(term.symbols) == len(term.norm_weights) == len(term.starts) - 1 == n_nodes > 0)
        require(len(term.outputs) == len(term.values) and len(term.values) + n_nodes < INT32_MAX)
        require(0 < self.max_length <= MAX_LENGTH)
        self.powers.push_back(1)
        for _ in range(self.max_length):
            self.powers.push_back(self.powers.back() * BASE)
        for token in term.vocabulary:
            if PyUnicode_Check(token):
                self.symbols.push_back(symbol_of(text_of(<str>token), 0, len(token)))
            else:
                self.symbols.push_back(mix(0, self.symbols.size() + 1))
        self.n_buckets = 2 * n_nodes // 3 + 1
        table = aligned_array((2 * BUCKET * self.n_buckets,), np.uint64)
        slots = table.view(np.dtype("u8, i4, f4"))
        self.slots = &slots[0]
        self.arrays = [table]
        self.node_of_slot = np.empty(len(slots), np.int32)
        self.add_nodes(term, self.make_rows(term))

    cdef vector[i32] make_rows(self, term) except *:
        """Return each node's row. Those with the most weights are written out, the rest listed."""
        sizes = np.diff(term.starts)
        require(term.starts[0] == sizes[0] == 0 <= sizes.min() and sizes.sum() == len(term.values))
        require(0 <= term.outputs.min(initial=0) and term.outputs.max(initial=0) < self.n_outputs)
        largest = max(int(term.values.max(initial=0)), -int(term.values.min(initial=0)))
        require(largest * self.max_length <= INT32_MAX)
        self.dense.is_narrow = largest * self.max_length <= INT16_MAX
        dtype = np.dtype(np.int16 if self.dense.is_narrow else np.float32)
        max_rows = DENSE_BYTES_PER_WEIGHT * len(term.values) // (self.dense.width * dtype.itemsize)
        n_larger = len(sizes) - np.bincount(sizes).cumsum()
        cdef i64 most_listed = np.argmax(n_larger <= max_rows * (self.n_outputs > 1))
        dense = aligned_array((n_larger[most_listed] + 1, self.dense.width), dtype)
        self.arrays.append(dense)
        self.row_bytes = dense.strides[0] * (self.n_outputs > 1)
        self.dense.weights = <void*><size_t>dense.ctypes.data
        if self.dense.is_narrow:
            return self.fill_rows(<i16*>self.dense.weights, term, most_listed)
        return self.fill_rows(<float*>self.dense.weights, term, most_listed)

    cdef vector[i32] fill_rows(self, weight_t* dense, term, i64 most_listed) except *:
        cdef const i32[::1] parents = term.parents, outputs = term.outputs, values = term.values
        cdef const i64[::1] starts = term.starts
        cdef i64 n_dense = 1, node, weight, size
        cdef vector[i32] rows = vector[i32](parents.shape[0])
        cdef weight_t* row
        for node in range(1, parents.shape[0]):
            require(0 <= parents[node] < node)
            size = starts[node + 1] - starts[node]
            rows[node] = rows[parents[node]]
            if size and self.n_outputs == 1:
                rows[node] += values[starts[node]]
            elif size > most_listed:
                row = dense + n_dense * self.dense.width
                self.write_row(dense, rows[node], row)
                for weight in range(starts[node], starts[node + 1]):
                    row[outputs[weight]] += values[weight]
                rows[node] = n_dense
                n_dense += 1
            elif size:
                self.sparse.push_back(Cell(size, rows[node]))
                rows[node] = ~(self.sparse.size() - 1)
                for weight in range(starts[node], starts[node + 1]):
                    self.sparse.push_back(Cell(outputs[weight], values[weight]))
        return rows

    cdef inline void write_row(self, const weight_t* dense, i32 row, weight_t* out) noexcept:
        cdef i64 k
        cdef const Cell* cells
        while row < 0:
            cells = &self.sparse[~row]
            for k in range(1, cells.first + 1):
                out[cells[k].first] += cells[k].second
            row = cells.second
        for k in range(self.dense.width):
            out[k] += dense[row * self.dense.width + k]

    cdef int add_nodes(self, term, const vector[i32]& rows) except -1:
        cdef const i32[::1] parents = term.parents, symbols = term.symbols
        cdef const float[::1] norm_weights = term.norm_weights
        cdef i64 n_nodes = parents.shape[0], node, slot
        cdef vector[u64] hashes = vector[u64](n_nodes)
        cdef vector[double] norms = vector[double](n_nodes)
        for node in range(1, n_nodes):
            require(0 <= symbols[node] < <i64>self.symbols.size())
            require(0 <= norm_weights[node] < 1e30)
            hashes[node] = hashes[parents[node]] * BASE + self.symbols[symbols[node]]
            norms[node] = norms[parents[node]] + norm_weights[node]
        for node in range(1, n_nodes):
            prefetch(self.home(hashes[min(node + 16, n_nodes - 1)]))
            slot = self.home(hashes[node]) - self.slots
            while self.slots[slot].key:
                # A search would take quadratic time if a file could repeat one n-gram.
                require(self.slots[slot].key != hashes[node] | 1)
                slot = slot + 1 if slot + 1 < self.node_of_slot.shape[0] else 0
            self.slots[slot] = Slot(hashes[node] | 1, rows[node], norms[node])
            self.node_of_slot[slot] = node

    cdef inline u64 symbol_of_token(self, u64 token) noexcept nogil:
        return self.symbols[token] if token < self.symbols.size() else mix(1, token)

    cdef inline const Slot* home(self, u64 hashed) noexcept nogil:
        return self.slots + BUCKET * ((hashed >> 32) * self.n_buckets >> 32)

    cdef inline const Slot* probe(self, u64 hashed, int* is_found) noexcept nogil:
        """Return the n-gram's slot if it is found, and else any. It seldom takes a branch."""
        cdef const Slot* bucket = self.home(hashed)
        cdef u64 key = hashed | 1
        cdef int place
        while True:
            place = (bucket[1].key == key) + 2 * (bucket[2].key == key) + 3 * (bucket[3].key == key)
            is_found[0] = bucket[place].key == key
            if not bucket[BUCKET - 1].key & <u64>(is_found[0] - 1):
                return bucket + place
            bucket += BUCKET
            if bucket == self.slots + BUCKET * self.n_buckets:
                bucket = self.slots

    cdef inline double value_of(self, double count) noexcept nogil:
        if self.counting == PRESENCE:
            return count > 0
        if self.counting == COUNT or count <= 1:
            return count
        if count < N_TABLED_COUNTS and count == <int>count:
            return LOGS[<int>count]
        return 1 + log(count)

    cdef inline void fetch_row(self, i32 row) noexcept nogil:
        cdef int line
        for line in range(N_FETCHED_LINES):
            prefetch(<char*>self.dense.weights + max(row, 0) * self.row_bytes + LINE_BYTES * line)

    cdef void add_rows(
        self, double* sums, i32* rows, const double* factors, i64 n_rows, int simd
    ) noexcept nogil:
        """Add the rows, times any factors. It changes `rows`."""
        cdef i64 index, k
        cdef const Cell* cells
        cdef double factor, total = 0
        if self.n_outputs == 1:
            for index in range(n_rows):
                total += rows[index] * (factors[index] if factors else 1)
            sums[0] += total
            return
        for index in range(n_rows if self.sparse.size() else 0):
            prefetch(self.sparse.data() + (~rows[index] if rows[index] < 0 else 0))
        for index in range(n_rows if self.sparse.size() else 0):
            factor = factors[index] if factors else 1
            while rows[index] < 0:
                cells = &self.sparse[~rows[index]]
                for k in range(1, cells.first + 1):
                    sums[cells[k].first] += factor * cells[k].second
                rows[index] = cells.second
        add_rows(sums, self.dense, rows, factors, n_rows, simd)

    def find(self, samples, Job job):
        """Return the node of every n-gram, where each sample's start, and each sample's scale.

        A sample's n-grams are in order of length and position. One that the trie lacks is -1.
        """
        cdef Batch batch = Batch([self], [samples])
        batch.offsets = offsets = np.zeros(batch.n_samples + 1, np.int64)
        batch.scales = scales = np.empty(batch.n_samples)
        batch.task = MEASURE
        batch.run(job)
        batch.nodes = nodes = np.empty(offsets.cumsum(out=offsets)[batch.n_samples], np.int32)
        batch.task = LIST_NODES
        batch.run(job)
        return nodes, offsets, scales


cdef inline int require(bint holds) except -1:
    if not holds:
        raise ValueError("its trie is out of range")


cdef enum Task:
    SCORE
    MEASURE
    LIST_NODES


@cython.final
cdef class Batch:
    """Each table's samples, one table's after another, and where the results go."""

    cdef list tables, sources
    cdef vector[Sample] samples
    cdef i64 n_samples, n_symbols
    cdef Task task
    cdef double* scores
    cdef i32[::1] nodes
    cdef i64[::1] offsets
    cdef double[::1] scales

    def __init__(self, list tables, list inputs):
        self.load(tables, inputs)

    cdef int load(self, list tables, list inputs) except -1:
        """Each input is a list of str, or the numbers of tokens, their offsets and any amounts."""
        self.tables = tables
        self.sources = []  # no other thread can then take a str away
        self.samples.clear()
        self.n_symbols = 0
        for source in inputs:
            if type(source) is list:
                self.sources += source
                self.add_texts(source)
            else:
                self.sources.append(source)
                self.add_tokens(source[0], source[1], source[2])
        self.n_samples = self.samples.size() // max(len(inputs), 1)
        if self.n_samples * len(tables) != <i64>self.samples.size():
            raise ValueError("The terms have unequally many samples")

    cdef int add(self, Sample sample) except -1:
        if sample.text.length >= INT32_MAX - 2:
            raise ValueError("A text has over 2³¹ characters. Split it")
        self.samples.push_back(sample)
        self.n_symbols += sample.text.length + 10

    cdef int add_texts(self, list texts) except -1:
        for text in texts:
            if not PyUnicode_Check(text):
                raise TypeError("a sample is no str")
            self.add(Sample(text_of(<str>text), NULL, NULL))

    cdef int add_tokens(
        self, const i32[::1] tokens, const i64[::1] offsets, const double[::1] amounts
    ) except -1:
        cdef Sample sample = Sample(Text(NULL, 0, 0), NULL, NULL)
        cdef i64 i
        for i in range(offsets.shape[0] - 1):
            sample.text.length = offsets[i + 1] - offsets[i]
            if sample.text.length:
                sample.tokens = &tokens[offsets[i]]
                if amounts is not None:
                    sample.amounts = &amounts[offsets[i]]
            self.add(sample)

    cdef run(self, Job job):
        n_items = (self.n_samples + TEXTS_PER_ITEM - 1) // TEXTS_PER_ITEM
        job.run(lambda: Walker(self, job.simd), n_items, self.task == SCORE)


# What a repeated n-gram's row must be added with, and the norm in its slot.
cdef struct Repeat:
    double factor
    i32 row
    float norm


# What is known of the n-gram of the current length that ends before some position. Of its copies
# one stands for all, and only that one has `n_copies`, `amount` and `repeat`.
cdef struct Ngram:
    i32 copy
    i32 n_copies
    i32 prefix_copy
    i32[2] repeat  # its place among the repeats, for even and odd lengths
    double amount


@cython.final
cdef class Walker(Worker):
    cdef Batch batch
    cdef vector[void*] tables
    cdef int simd
    cdef i64 n_symbols, n_keys, n_repeats
    cdef vector[u64] prefixes  # the hash of each of the sample's prefixes
    cdef vector[u64] keys  # of the n-grams that may repeat: the last symbol, and below it the end
    cdef vector[u64] hashes  # this and `positions` are also scratch space, under other names
    cdef vector[i32] positions, copies, rows, tally
    cdef vector[double] factors, sums
    cdef vector[Ngram] ngrams
    cdef vector[Repeat] repeats

    def __init__(self, Batch batch, int simd):
        self.batch = batch
        self.simd = simd
        for table in batch.tables:
            self.tables.push_back(<void*>table)

    cdef int run(self, i64 item) except -1 nogil:
        self.walk(item * TEXTS_PER_ITEM, min((item + 1) * TEXTS_PER_ITEM, self.batch.n_samples))

    cdef int walk(self, i64 start, i64 stop) except -1 nogil:
        cdef i64 t, i
        for t in range(<i64>self.tables.size()):
            for i in range(start, stop):
                self.visit(
                    <NgramTable>self.tables[t], self.batch.samples[t * self.batch.n_samples + i], i
                )
                if self.job is not None:
                    tick(self, 20 * self.n_symbols)

    cdef int visit(self, NgramTable table, Sample sample, i64 i) except -1 nogil:
        cdef i64 n_lengths, k
        self.hash_prefixes(table, sample)
        if self.batch.task == LIST_NODES:
            return self.list_nodes(table, i)
        self.sums.assign(<size_t>table.dense.width, 0.0)
        cdef double squared_norm = 0 if sample.amounts else self.add_longest(table)
        squared_norm += self.correct_repeats(table, sample.amounts)
        cdef double scale = 1
        if table.normalize:
            scale = 1 / sqrt(squared_norm) if squared_norm > 1e-100 else 0
        if self.batch.task == MEASURE:
            n_lengths = min(self.n_symbols, table.max_length)
            self.batch.offsets[i + 1] = n_lengths * (2 * self.n_symbols - n_lengths + 1) // 2
            self.batch.scales[i] = scale
            return 0
        cdef double* scores = self.batch.scores + i * table.n_outputs
        for k in range(table.n_outputs):
            scores[k] += scale * self.sums[k] * table.scales[k]

    cdef inline int hash_prefixes(self, NgramTable table, Sample sample) except -1 nogil:
        cdef Text text = sample.text
        cdef bint is_padded = table.padded and text.kind and text.length
        cdef i64 start = 0, stop, n = is_padded, k
        if <i64>self.prefixes.size() < text.length + 3:
            self.make_room(text.length + 3)
        cdef u64* symbols = self.hashes.data()
        cdef u64* prefixes = self.prefixes.data()
        cdef u64 hashed = 0, space = mix(1ULL << 32, ord(" "))
        symbols[0] = space
        if text.kind and table.by_words:
            while start < text.length:
                stop = word_end(text, start)
                symbols[n] = symbol_of(text, start, stop)
                n += stop > start
                start = max(stop, start + 1)
                start += start < text.length and code_at(text, start) == ord(" ")
        else:
            for k in range(text.length if text.kind else 0):
                symbols[n + k] = mix(1ULL << 32, code_at(text, k))
            for k in range(0 if text.kind else text.length):
                symbols[k] = table.symbol_of_token(sample.tokens[k])
            n += text.length
        symbols[n] = space
        self.n_symbols = n = n + is_padded
        for k in range(n):
            prefixes[k + 1] = hashed = hashed * BASE + symbols[k]

    cdef int make_room(self, i64 size) except -1 nogil:
        self.prefixes.resize(size)
        self.hashes.resize(size)
        self.positions.resize(size)
        self.keys.resize(size)
        self.copies.resize(size)
        self.ngrams.resize(size)
        self.rows.resize(max(self.rows.size(), <size_t>size))

    cdef void hash_ngrams(self, NgramTable table, i64 n_positions, i64 length) noexcept nogil:
        cdef const u64* prefixes = self.prefixes.data()
        cdef const i32* positions = self.positions.data()
        cdef u64* hashes = self.hashes.data()
        cdef u64 power = table.powers[length]
        cdef i64 index
        for index in range(n_positions):
            hashes[index] = prefixes[positions[index] + length] - prefixes[positions[index]] * power
            prefetch(table.home(hashes[index]))

    cdef double add_longest(self, NgramTable table) except -1 nogil:
        """Add each position's longest known n-gram. Return the squared norm if none repeats."""
        cdef i64 longest = min(table.max_length, self.n_symbols), length, index
        cdef i64 n_left = max(self.n_symbols - longest, 0), n_found = 0, n_missed
        cdef i32* positions = self.positions.data()
        cdef i32* rows = self.rows.data()
        cdef const Slot* slot
        cdef double squared_norm = 0
        cdef int is_found
        for index in range(n_left):
            positions[index] = index
        for length in range(longest, 0, -1):
            positions[n_left] = self.n_symbols - length
            self.hash_ngrams(table, n_left + 1, length)
            n_missed = 0
            for index in range(n_left + 1):
                slot = table.probe(self.hashes[index], &is_found)
                squared_norm += slot.norm * is_found
                rows[n_found] = slot.row
                table.fetch_row(slot.row & -is_found)
                n_found += is_found
                positions[n_missed] = positions[index]
                n_missed += 1 - is_found
            n_left = n_missed
            squared_norm += n_missed * table.unknown_weights[length - 1]
        table.add_rows(self.sums.data(), rows, NULL, n_found, self.simd)
        return squared_norm

    cdef double correct_repeats(self, NgramTable table, const double* amounts) except? -1 nogil:
        """Add what the repeated n-grams change, and return what they add to the squared norm.

        Tokens with amounts have not been counted at all, so each of them is taken as a repeat.
        """
        cdef i64 length, index, n_rows = 0, n_new
        cdef double squared_norm = 0
        self.n_repeats = 1
        self.match_symbols()
        for length in range(1, table.max_length + 1):
            n_new = self.keep_repeats(length, amounts)
            squared_norm += self.list_repeats(table, n_new, length, amounts)
            if not n_new or length == table.max_length:
                break
            if length == 1:
                self.sort_keys(n_new)
            self.match_extensions()
        self.rows.resize(max(self.rows.size(), <size_t>self.n_repeats))
        self.factors.resize(self.rows.size())
        # The factor is 0 if an n-gram is unknown, or always goes on in the same way.
        for index in range(1, self.n_repeats):
            self.rows[n_rows] = self.repeats[index].row
            self.factors[n_rows] = self.repeats[index].factor
            n_rows += self.repeats[index].factor != 0
        table.add_rows(self.sums.data(), self.rows.data(), self.factors.data(), n_rows, self.simd)
        return squared_norm

    cdef int match_symbols(self) except -1 nogil:
        """Give each symbol a key, and find its first copy."""
        cdef int shift = leading_zeros(4 * self.n_symbols + 1)
        cdef u64 mask = ~<u64>0 >> shift, slot
        cdef u64* hashes = self.hashes.data()
        cdef i32 end, first
        self.tally.assign(mask + 1, <i32>INT32_MAX)
        cdef i32* tally = self.tally.data()
        self.n_keys = self.n_symbols
        for end in range(1, self.n_symbols + 1):
            hashes[end] = self.prefixes[end] - self.prefixes[end - 1] * BASE
            slot = hashes[end] >> shift
            first = min(tally[slot], end)
            while hashes[first] != hashes[end]:
                slot = slot + 1 & mask
                first = min(tally[slot], end)
            tally[slot] = self.copies[end - 1] = first
            self.keys[end - 1] = <u64>first << 32 | end
            self.ngrams[end].n_copies = self.ngrams[end].prefix_copy = 0
            self.ngrams[end].amount = 0
            self.ngrams[first].n_copies += 1

    cdef void sort_keys(self, i64 n_distinct) noexcept nogil:
        """Put the keys in order of their symbols, and those of one symbol from the last back."""
        cdef i32* stops = self.copies.data()
        cdef i64 index, symbol, n_sorted = 0
        for index in range(n_distinct):
            symbol = self.positions[index] + 1
            n_sorted += self.ngrams[symbol].n_copies
            stops[symbol] = n_sorted
        for index in range(self.n_keys):
            symbol = self.keys[index] >> 32
            stops[symbol] -= 1
            self.hashes[stops[symbol]] = self.keys[index]
        self.keys.swap(self.hashes)

    cdef void match_extensions(self) noexcept nogil:
        """Find the last copy of each n-gram that is one symbol longer.

        In the keys' order, that is the largest key yet to have followed a copy of its prefix.
        """
        cdef Ngram* ngrams = self.ngrams.data()
        cdef u64* largest = self.hashes.data()
        cdef const u64* keys = self.keys.data()
        cdef i32* copies = self.copies.data()
        cdef i32* counts = self.positions.data()
        cdef i32 end, prefix, n_copies
        cdef u64 key
        cdef i64 index
        memset(largest, 0, (self.n_symbols + 1) * sizeof(u64))
        for index in range(self.n_keys):
            end = <i32>keys[index]
            prefix = ngrams[end].prefix_copy = ngrams[end - 1].copy
            key = largest[prefix]
            # The mask restarts the count at a new symbol, where a branch would be mispredicted.
            n_copies = counts[prefix] = (counts[prefix] & -(key > keys[index])) + 1
            key = largest[prefix] = max(key, keys[index])
            copies[index] = <i32>key
            ngrams[<i32>key].n_copies = n_copies

    cdef i64 keep_repeats(self, i64 length, const double* amounts) noexcept nogil:
        """Keep the keys of the n-grams that repeat. List where one copy of each starts."""
        cdef Ngram* ngrams = self.ngrams.data()
        cdef const u64* keys = self.keys.data()
        cdef u64* kept = self.hashes.data()
        cdef const i32* copies = self.copies.data()
        cdef i32* positions = self.positions.data()
        cdef i64 index, n_kept = 0, n_distinct = 0, n_keys = self.n_keys
        cdef int is_kept, least = 1 if amounts else 2
        cdef i32 end, copy
        cdef u64 key
        for index in range(n_keys if amounts else 0):
            ngrams[copies[index]].amount += amounts[index]
        for index in range(n_keys):
            key = keys[index]
            end = <i32>key
            copy = ngrams[end].copy = copies[index]
            is_kept = ngrams[copy].n_copies >= least
            kept[n_kept] = key
            positions[n_distinct] = end - length
            n_kept += is_kept
            n_distinct += is_kept & (copy == end)
        self.n_keys = n_kept
        self.keys.swap(self.hashes)
        return n_distinct

    cdef double list_repeats(
        self, NgramTable table, i64 n_new, i64 length, const double* amounts
    ) except? -1 nogil:
        """Give the n-grams at `positions` their factors, and return what they add to the norm."""
        self.repeats.resize(max(self.repeats.size(), <size_t>(self.n_repeats + n_new)))
        cdef Repeat* new = self.repeats.data() + self.n_repeats
        cdef Repeat* prefix
        cdef Ngram* ngram
        cdef const Slot* slot
        cdef i64 index
        cdef double squared_norm = 0, counted, value
        cdef double[2] weights = [table.unknown_weights[length - 1] * table.counts_unknown, 0]
        cdef int is_found
        self.hash_ngrams(table, n_new, length)
        for index in range(n_new):
            ngram = &self.ngrams[self.positions[index] + length]
            ngram.repeat[length & 1] = self.n_repeats + index
            counted = 0 if amounts else ngram.n_copies
            value = table.value_of(ngram.amount if amounts else counted)
            slot = table.probe(self.hashes[index], &is_found)
            table.fetch_row(slot.row & -is_found)
            new[index] = Repeat((value - counted) * is_found, slot.row, slot.norm)
            # The slot has the prefix's weights too, which the prefix's own factor takes back.
            prefix = &self.repeats[self.ngrams[ngram.prefix_copy].repeat[~length & 1]]
            prefix.factor -= new[index].factor
            weights[1] = <double>slot.norm - prefix.norm
            squared_norm += (value * value - counted) * weights[is_found]
        self.n_repeats += n_new
        return squared_norm

    cdef int list_nodes(self, NgramTable table, i64 i) except -1 nogil:
        cdef i64 entry = self.batch.offsets[i], length, index
        cdef const Slot* slot
        cdef int is_found
        for index in range(self.n_symbols):
            self.positions[index] = index
        for length in range(1, min(table.max_length, self.n_symbols) + 1):
            self.hash_ngrams(table, self.n_symbols - length + 1, length)
            for index in range(self.n_symbols - length + 1):
                slot = table.probe(self.hashes[index], &is_found)
                self.batch.nodes[entry] = table.node_of_slot[slot - table.slots] | is_found - 1
                entry += 1


cdef class Scorer:
    """Adds up some tables' scores. Threads may share it."""

    cdef list tables
    # Making a walker would take as long as scoring a short text, so one is kept for small batches.
    cdef Walker spare

    def __init__(self, list tables):
        self.tables = tables

    def add_scores(self, list inputs, scores, int simd, open_job):
        """Add to an array with a row for each sample. Only a large batch calls `open_job`."""
        cdef Walker walker = self.spare
        cdef Py_buffer view
        self.spare = None
        if walker is None:
            walker = Walker(Batch(self.tables, inputs), simd)
        else:
            walker.batch.load(self.tables, inputs)
            walker.simd = simd
        # A memory view is slow to make too.
        PyObject_GetBuffer(scores, &view, PyBUF_CONTIG)
        walker.batch.scores = <double*>view.buf
        PyBuffer_Release(&view)
        if len(scores) != walker.batch.n_samples and self.tables:
            raise ValueError("The samples changed while they were read")
        if walker.batch.n_symbols > FEW_CHARACTERS:
            with open_job() as job:
                walker.batch.run(job)
        else:
            walker.walk(0, walker.batch.n_samples)
            walker.batch.sources = None
            self.spare = walker
