"""Scores samples under a linear model's terms, from the str to the scores with no Python between.

An n-gram is known by a 64-bit polynomial hash of its tokens, and its row has the weights of all its
prefixes added in. So a position costs one row: that of the longest n-gram that starts there. That
counts an n-gram c times if it occurs c times, and the few that repeat are then corrected. The
look-ups go one length at a time over all positions, so that their cache misses overlap.
"""

cimport cython
from cpython.buffer cimport PyBUF_CONTIG, PyBuffer_Release, PyObject_GetBuffer
from cpython.unicode cimport PyUnicode_Check
from libc.math cimport log, sqrt
from libc.stdint cimport INT32_MAX
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.alignment cimport aligned_array
from .._core.runtime.common cimport NONE, i32, i64, leading_zeros, mix, prefetch, u64
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Text, code_at, text_of, word_end


cdef extern from "rows.hpp" namespace "strkern" nogil:
    cdef struct ScaledRow:
        const float* weights
        double factor

    void add_rows(double* totals, const ScaledRow* rows, i64 n_rows, i64 width, bint avx2)


cdef enum:
    BUCKET = 4  # slots, which fill a cache line
    TEXTS_PER_ITEM = 32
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


# `row` is that of `dense`, or else the complement of a place in `sparse`. `norm` is summed over
# the n-gram's prefixes too. An empty slot has the key 0.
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
    cdef float* dense
    cdef vector[Cell] sparse
    cdef list arrays
    cdef vector[u64] symbols, powers
    cdef vector[double] unknown_weights, scales
    cdef u64 n_buckets
    cdef i64 n_outputs, width, max_length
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
        self.width = 1 if self.n_outputs == 1 else (self.n_outputs + 7) // 8 * 8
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
        self.add_nodes(term, self.add_rows(term))

    cdef vector[i32] add_rows(self, term) except *:
        """Return each node's row. Few weights are listed, and many are written out."""
        cdef const i32[::1] parents = term.parents, outputs = term.outputs, values = term.values
        cdef const i64[::1] starts = term.starts
        cdef i64 least = 1 if self.width <= 16 else self.width // 4, n_dense = 1, node, weight, size
        cdef vector[i32] rows = vector[i32](parents.shape[0])
        cdef float* row
        sizes = np.diff(term.starts)
        require(starts[0] == starts[1] == 0 and sizes.min() >= 0 and sizes.sum() == len(values))
        require(0 <= term.outputs.min(initial=0) and term.outputs.max(initial=0) < self.n_outputs)
        dense = aligned_array((np.count_nonzero(sizes >= least) + 1, self.width), np.float32)
        self.arrays.append(dense)
        cdef float[:, ::1] view = dense
        self.dense = &view[0, 0]
        for node in range(1, parents.shape[0]):
            require(0 <= parents[node] < node)
            size = starts[node + 1] - starts[node]
            rows[node] = rows[parents[node]]
            if size >= least:
                row = self.dense + n_dense * self.width
                self.write_row(rows[node], row)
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

    cdef inline void write_row(self, i32 row, float* out) noexcept:
        cdef i64 k
        cdef const Cell* cells
        while row < 0:
            cells = &self.sparse[~row]
            for k in range(1, cells.first + 1):
                out[cells[k].first] += cells[k].second
            row = cells.second
        for k in range(self.width):
            out[k] += self.dense[row * self.width + k]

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
        return 0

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
            if is_found[0] | (bucket[BUCKET - 1].key == 0):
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
    return 0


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
        return 0

    cdef int add(self, Sample sample) except -1:
        if sample.text.length >= INT32_MAX - 2:
            raise ValueError("A text has over 2³¹ characters. Split it")
        self.samples.push_back(sample)
        self.n_symbols += sample.text.length + 10
        return 0

    cdef int add_texts(self, list texts) except -1:
        for text in texts:
            if not PyUnicode_Check(text):
                raise TypeError("a sample is no str")
            self.add(Sample(text_of(<str>text), NULL, NULL))
        return 0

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
        return 0

    cdef run(self, Job job):
        n_items = (self.n_samples + TEXTS_PER_ITEM - 1) // TEXTS_PER_ITEM
        job.run(lambda: Walker(self, job.avx2), n_items, self.task == SCORE)


# What a repeated n-gram's slot must be added with, to its rows and to its norms.
cdef struct Correction:
    const Slot* slot
    double of_row
    double of_norm


@cython.final
cdef class Walker(Worker):
    cdef Batch batch
    cdef vector[void*] tables
    cdef bint avx2
    cdef i64 n_symbols
    cdef vector[u64] prefixes  # the hash of each of the sample's prefixes
    cdef vector[u64] hashes
    cdef vector[i32] positions, firsts, tally, n_copies, correction_at
    cdef vector[double] counts, sums
    cdef vector[Correction] corrections
    cdef vector[ScaledRow] rows

    def __init__(self, Batch batch, bint avx2):
        self.batch = batch
        self.avx2 = avx2
        for table in batch.tables:
            self.tables.push_back(<void*>table)

    cdef int run(self, i64 item) except -1 nogil:
        self.walk(item * TEXTS_PER_ITEM, min((item + 1) * TEXTS_PER_ITEM, self.batch.n_samples))
        return 0

    cdef int walk(self, i64 start, i64 stop) except -1 nogil:
        cdef i64 t, i
        for t in range(<i64>self.tables.size()):
            for i in range(start, stop):
                self.visit(
                    <NgramTable>self.tables[t], self.batch.samples[t * self.batch.n_samples + i], i
                )
                if self.job is not None:
                    tick(self, 20 * self.n_symbols)
        return 0

    cdef int visit(self, NgramTable table, Sample sample, i64 i) except -1 nogil:
        cdef i64 n_lengths, k
        self.hash_prefixes(table, sample)
        if self.batch.task == LIST_NODES:
            return self.list_nodes(table, i)
        self.corrections.clear()
        cdef double squared_norm = 0 if sample.amounts else self.find_longest(table)
        squared_norm += self.correct_repeats(table, sample.amounts)
        for k in range(<i64>self.corrections.size()):
            squared_norm += self.corrections[k].of_norm * self.corrections[k].slot.norm
        cdef double scale = 1
        if table.normalize:
            scale = 1 / sqrt(squared_norm) if squared_norm > 1e-100 else 0
        if self.batch.task == MEASURE:
            n_lengths = min(self.n_symbols, table.max_length)
            self.batch.offsets[i + 1] = n_lengths * (2 * self.n_symbols - n_lengths + 1) // 2
            self.batch.scales[i] = scale
            return 0
        self.add_weights(table)
        cdef double* scores = self.batch.scores + i * table.n_outputs
        for k in range(table.n_outputs):
            scores[k] += scale * self.sums[k] * table.scales[k]
        return 0

    cdef inline int hash_prefixes(self, NgramTable table, Sample sample) except -1 nogil:
        cdef Text text = sample.text
        cdef i64 start = 0, stop, n = 0
        cdef bint is_padded = table.padded and text.kind and text.length
        if <i64>self.prefixes.size() < text.length + 3:
            self.make_room(text.length + 3)
        cdef u64* prefixes = self.prefixes.data()
        cdef u64 symbol, space = mix(1ULL << 32, ord(" "))
        if is_padded:
            prefixes[1] = space
            n = 1
        while start < text.length:
            stop = start + 1
            if not text.kind:
                symbol = sample.tokens[start]
                symbol = table.symbols[symbol] if symbol < table.symbols.size() else mix(1, symbol)
            elif table.by_words:
                stop = word_end(text, start)
                symbol = symbol_of(text, start, stop)
            else:
                symbol = mix(1ULL << 32, code_at(text, start))
            prefixes[n + 1] = prefixes[n] * BASE + symbol
            n += stop > start
            start = max(stop, start + 1)
        if is_padded:
            prefixes[n + 1] = prefixes[n] * BASE + space
        self.n_symbols = n + is_padded
        return 0

    cdef int make_room(self, i64 size) except -1 nogil:
        self.prefixes.resize(size)
        self.hashes.resize(size)
        self.positions.resize(size)
        self.firsts.resize(size)
        self.n_copies.resize(size)
        self.correction_at.resize(size)
        self.counts.resize(size)
        return 0

    cdef void hash_ngrams(self, NgramTable table, i64 n_positions, i64 length) noexcept nogil:
        cdef const u64* prefixes = self.prefixes.data()
        cdef const i32* positions = self.positions.data()
        cdef u64* hashes = self.hashes.data()
        cdef u64 power = table.powers[length]
        cdef i64 index
        for index in range(n_positions):
            hashes[index] = prefixes[positions[index] + length] - prefixes[positions[index]] * power
            prefetch(table.home(hashes[index]))

    cdef inline double find_longest(self, NgramTable table) except -1 nogil:
        """List each position's longest known n-gram, and return the longer ones' squared norm."""
        cdef i64 longest = min(table.max_length, self.n_symbols), length, index
        cdef i64 n_left = max(self.n_symbols - longest, 0), n_found = 0, n_missed
        cdef i32* positions = self.positions.data()
        cdef double squared_norm = 0
        cdef int is_found
        self.corrections.resize(self.n_symbols + 1)
        cdef Correction* found = self.corrections.data()
        for index in range(n_left):
            positions[index] = index
        for length in range(longest, 0, -1):
            positions[n_left] = self.n_symbols - length
            self.hash_ngrams(table, n_left + 1, length)
            n_missed = 0
            for index in range(n_left + 1):
                found[n_found] = Correction(table.probe(self.hashes[index], &is_found), 1, 1)
                n_found += is_found
                positions[n_missed] = positions[index]
                n_missed += 1 - is_found
            n_left = n_missed
            squared_norm += n_missed * table.unknown_weights[length - 1]
        self.corrections.resize(n_found)
        return squared_norm

    cdef double correct_repeats(self, NgramTable table, const double* amounts) except? -1 nogil:
        """List what the repeated n-grams change, and return what the unknown ones add to the norm.

        Tokens with amounts have not been counted at all, so each of them is taken as a repeat.
        """
        cdef i64 n_positions = self.n_symbols, length, index, n_kept, first
        cdef i32* positions = self.positions.data()
        cdef double squared_norm = 0
        for index in range(n_positions):
            positions[index] = index
        for length in range(1, table.max_length + 1):
            if n_positions and positions[n_positions - 1] + length > self.n_symbols:
                n_positions -= 1
            if n_positions < (1 if amounts else 2):
                break
            self.hash_ngrams(table, n_positions, length)
            self.count_copies(n_positions, amounts)
            # An n-gram can repeat only where its prefix does.
            n_kept = 0
            for index in range(n_positions):
                first = self.firsts[index]
                self.firsts[n_kept] = first
                self.hashes[n_kept] = self.hashes[index]
                positions[n_kept] = positions[index]
                n_kept += (self.n_copies[first] > 1) | (amounts != NULL)
            n_positions = n_kept
            for index in range(n_positions):
                first = self.firsts[index]
                if positions[index] == first:
                    squared_norm += self.correct(table, self.hashes[index], first, length, amounts)
                self.correction_at[positions[index]] = self.correction_at[first]
        return squared_norm

    cdef inline int count_copies(self, i64 n_positions, const double* amounts) except -1 nogil:
        """Find each n-gram's first position, and keep there its number of copies and its count."""
        cdef int shift = leading_zeros(4 * n_positions)
        cdef u64 mask = ~<u64>0 >> shift, slot
        cdef const u64* hashes = self.hashes.data()
        cdef i32 index, first, position
        self.tally.assign(mask + 1, <i32>INT32_MAX)
        cdef i32* tally = self.tally.data()
        for index in range(n_positions):
            slot = hashes[index] >> shift
            first = min(tally[slot], index)
            while hashes[first] != hashes[index]:
                slot = slot + 1 & mask
                first = min(tally[slot], index)
            tally[slot] = first
            position = self.positions[index]
            self.firsts[index] = self.positions[first]
            self.n_copies[position] = 0
            self.n_copies[self.firsts[index]] += 1
            if amounts:
                self.counts[position] = 0
                self.counts[self.firsts[index]] += amounts[position]
        return 0

    cdef inline double correct(
        self, NgramTable table, u64 hashed, i64 position, i64 length, const double* amounts
    ) except? -1 nogil:
        cdef double counted = 0 if amounts else self.n_copies[position]
        cdef double value = table.value_of(self.counts[position] if amounts else counted)
        cdef int is_found
        cdef Correction change = Correction(
            table.probe(hashed, &is_found), value - counted, value * value - counted
        )
        cdef i32 prefix = self.correction_at[position] if length > 1 else NONE
        self.correction_at[position] = self.corrections.size() if is_found else NONE
        if not is_found:
            return change.of_norm * table.unknown_weights[length - 1] * table.counts_unknown
        # The slot has the prefix's weights too, which the prefix's own correction takes back.
        if prefix != NONE:
            self.corrections[prefix].of_row -= change.of_row
            self.corrections[prefix].of_norm -= change.of_norm
        self.corrections.push_back(change)
        return 0

    cdef inline int add_weights(self, NgramTable table) except -1 nogil:
        cdef i64 n_rows = self.corrections.size(), index, k
        cdef const Cell* cells
        cdef double factor
        cdef i32 row
        self.sums.assign(<size_t>table.width, 0.0)
        self.rows.resize(max(self.rows.size(), <size_t>n_rows))
        cdef double* sums = self.sums.data()
        for index in range(n_rows if table.sparse.size() else 0):
            row = self.corrections[index].slot.row
            prefetch(table.sparse.data() + (~row if row < 0 else 0))
        for index in range(n_rows):
            row = self.corrections[index].slot.row
            factor = self.corrections[index].of_row
            while row < 0:
                cells = &table.sparse[~row]
                for k in range(1, cells.first + 1):
                    sums[cells[k].first] += factor * cells[k].second
                row = cells.second
            self.rows[index] = ScaledRow(table.dense + row * table.width, factor)
            for k in range(min((table.width + 15) // 16, 8)):
                prefetch(self.rows[index].weights + 16 * k)
        add_rows(sums, self.rows.data(), n_rows, table.width, self.avx2)
        return 0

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
        return 0


@cython.final
cdef class Scorer:
    """Adds up some tables' scores. Threads may share it."""

    cdef list tables
    # Making a walker would take as long as scoring a short text, so one is kept for small batches.
    cdef Walker spare

    def __init__(self, list tables):
        self.tables = tables

    def add_scores(self, list inputs, scores, bint avx2, open_job):
        """Add to an array with a row for each sample. Only a large batch calls `open_job`."""
        cdef Walker walker = self.spare
        cdef Py_buffer view
        self.spare = None
        if walker is None:
            walker = Walker(Batch(self.tables, inputs), avx2)
        else:
            walker.batch.load(self.tables, inputs)
            walker.avx2 = avx2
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
