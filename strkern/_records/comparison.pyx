"""The features of cells, and the similarities of pairs of records under them.

A cell has three kinds of feature: its words, its runs of digits, and its 3-grams. Those are taken
both word by word, so that order hardly matters, and without spaces, so that spacing does not.
Each distinct cell is read once. To compare, one record marks its features in a
table, and the other looks its own up, so a pair costs the size of its two records.
"""

cimport cython
from libc.math cimport expf, fabsf, sqrtf
from libcpp.algorithm cimport fill_n, sort, unique
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport PairTable, i32, i64, mix, prefetch, to_array, u8, u64
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Text, code_at, text_of

cdef enum:
    SPACE = 32
    ZERO = 48
    PAIRS_PER_ITEM = 256
    TEXTS_PER_CHECK_IN = 1024

cpdef enum Kind:
    TRIGRAM
    WORD
    NUMBER

# What is measured in each column. `scoring` says what they mean.
cpdef enum Measure:
    COSINE
    SAMENESS
    COVERAGE
    NUMBER_COVERAGE
    NEARNESS
    CONFLICT
    N_MEASURES

# Numbers whose ranks differ by this share of their column have a nearness of 1 / e.
cdef float NEAR_RANKS = 0.1


@cython.final
cdef class CellReader:
    cdef PairTable numbers
    cdef vector[i64] starts
    cdef vector[i32] features
    cdef vector[u8] kinds
    cdef vector[u64] feature_hashes, text_hashes

    cdef inline int add(self, u64 hashed, Kind kind) except -1 nogil:
        self.features.push_back(self.numbers.intern(<i32>(hashed >> 32), <i32>hashed))
        if <size_t>self.features.back() == self.kinds.size():
            self.kinds.push_back(kind)
            self.feature_hashes.push_back(hashed)

    cdef int read(self, Text text) except -1 nogil:
        cdef u64 no_word = mix(0, WORD), no_number = mix(0, NUMBER)
        cdef u64 word = no_word, number = no_number, trigram = 0, in_word = 0, whole = 0
        cdef i64 position
        cdef i32 code
        for position in range(text.length + 1 if text.length else 0):
            code = code_at(text, position) if position < text.length else SPACE
            whole = mix(whole, code)
            if not ZERO <= code < ZERO + 10:
                if number != no_number:
                    self.add(number, NUMBER)
                number = no_number
            elif code != ZERO or number != no_number:
                number = mix(number, code)
            if code == SPACE:
                self.add(word, WORD)
            word = no_word if code == SPACE else mix(word, code)
            if code != SPACE or position == text.length:
                # Three code points of 21 bits, of which the first is 0 at the start.
                trigram = trigram << 22 >> 1 | code
                if position:
                    self.add(mix(0, trigram), TRIGRAM)
            in_word = in_word << 22 >> 1 | code
            if in_word >> 21 and in_word != trigram:
                self.add(mix(0, in_word), TRIGRAM)
            if code == SPACE:
                in_word = 0
        cdef vector[i32].iterator first = self.features.begin() + self.starts.back()
        sort(first, self.features.end())
        self.features.erase(unique(first, self.features.end()), self.features.end())
        self.starts.push_back(self.features.size())
        self.text_hashes.push_back(whole)


def read_cells(list texts, Job job):
    """Return each text's start in the features, and its hash; the features; their kinds and hashes.

    A text has single spaces between its words, and none at its ends.
    """
    cdef CellReader reader = CellReader()
    reader.starts.push_back(0)
    for start in range(0, len(texts), TEXTS_PER_CHECK_IN):
        for text in texts[start : start + TEXTS_PER_CHECK_IN]:
            reader.read(text_of(<str?>text))
        job.check_in()
    return (
        to_array(reader.starts.data(), reader.starts.size(), np.int64),
        to_array(reader.text_hashes.data(), reader.text_hashes.size(), np.uint64),
        to_array(reader.features.data(), reader.features.size(), np.int32),
        to_array(reader.kinds.data(), reader.kinds.size(), np.uint8),
        to_array(reader.feature_hashes.data(), reader.feature_hashes.size(), np.uint64),
    )


# What faces empty cells weighs at most as much as this many unique features. It is no disagreement,
# but if it weighed nothing, a row with only a city would equal all of that city's rows.
cdef float MAX_UNANSWERED = 20


cdef struct Mark:
    u64 columns  # those in which the first record has the feature, modulo 64
    i32 pair  # the last pair whose second record has it
    float weight  # negative for a number


# The weight of a cell's features and of its numbers, and of those that the other record has too.
cdef struct Overlap:
    float total, found, numbers, numbers_found


cdef inline void add_feature(Overlap* overlap, float weight, bint is_found) noexcept nogil:
    cdef float number = (fabsf(weight) - weight) / 2
    overlap.total += fabsf(weight)
    overlap.found += fabsf(weight) * is_found
    overlap.numbers += number
    overlap.numbers_found += number * is_found


cdef inline float larger_share(float a, float of_a, float b, float of_b) noexcept nogil:
    return max(a / of_a if of_a else 0, b / of_b if of_b else 0)


@cython.final
cdef class Comparer(Worker):
    cdef const i32[:, ::1] cells
    cdef const i64[::1] starts
    cdef const i32[::1] features, first, second
    cdef const float[::1] ranks
    cdef float[:, ::1] result
    cdef vector[Mark] marks
    cdef vector[Overlap] overlaps
    cdef vector[float] products
    cdef i32 pair
    cdef float first_norm, max_unanswered

    def __init__(self, records):
        cdef const float[::1] weights = records.weights
        self.cells = records.cells
        self.starts = records.starts
        self.features = records.features
        self.ranks = records.ranks
        self.max_unanswered = MAX_UNANSWERED * np.log(len(records) + 20)
        self.overlaps.resize(self.cells.shape[1])
        self.products.resize(self.cells.shape[1])
        self.marks.resize(weights.shape[0])
        for feature in range(weights.shape[0]):
            self.marks[feature].weight = weights[feature]

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 start = item * PAIRS_PER_ITEM, index
        cdef i64 stop = min(start + PAIRS_PER_ITEM, self.first.shape[0])
        for index in range(start, stop):
            self.fetch(index, stop - 1)
            if index == start or self.first[index] != self.first[index - 1]:
                self.mark(self.first[index], True)
            self.measure(self.first[index], self.second[index], &self.result[index, 0])
            if index + 1 == stop or self.first[index] != self.first[index + 1]:
                self.mark(self.first[index], False)

    cdef inline void fetch(self, i64 index, i64 last) noexcept nogil:
        """Start the chain of loads that the next pairs will wait for."""
        cdef i64 next = self.second[min(index + 1, last)], later = self.second[min(index + 2, last)]
        cdef i64 column
        prefetch(&self.cells[self.second[min(index + 3, last)], 0])
        for column in range(self.cells.shape[1]):
            prefetch(&self.starts[self.cells[later, column]])
            prefetch(&self.ranks[self.cells[later, column]])
            if self.features.shape[0]:
                prefetch(&self.features[0] + self.starts[self.cells[next, column]])

    cdef void mark(self, i64 row, bint is_on) noexcept nogil:
        cdef i64 column, entry, cell
        cdef float norm = 0
        cdef Mark* mark
        for column in range(self.cells.shape[1]):
            cell = self.cells[row, column]
            for entry in range(self.starts[cell], self.starts[cell + 1]):
                mark = &self.marks[self.features[entry]]
                norm += (mark.columns == 0) * fabsf(mark.weight)
                mark.columns = (mark.columns | 1ULL << (column & 63)) * is_on
        self.first_norm = norm

    cdef float look_up(self, i64 first, i64 row) noexcept nogil:
        """Fill the second record's `overlaps` and `products`, and return the records' cosine."""
        cdef i64 column, entry, cell
        cdef i32 pair = self.pair
        cdef float norm = 0, shared = 0, unanswered = 0, product, weight
        cdef Overlap overlap
        cdef Mark* mark
        for column in range(self.cells.shape[1]):
            cell = self.cells[row, column]
            overlap = Overlap(0, 0, 0, 0)
            product = 0
            for entry in range(self.starts[cell], self.starts[cell + 1]):
                mark = &self.marks[self.features[entry]]
                add_feature(&overlap, mark.weight, mark.columns != 0)
                product += fabsf(mark.weight) * <int>(mark.columns >> (column & 63) & 1)
                weight = fabsf(mark.weight) * (mark.pair != pair)
                norm += weight
                shared += weight * (mark.columns != 0)
                mark.pair = pair
            self.overlaps[column] = overlap
            self.products[column] = product
            if self.cells[first, column] == 0:
                unanswered += overlap.total - overlap.found
        norm = self.lightened(norm, unanswered, shared)
        unanswered = 0
        for column in range(self.cells.shape[1]):
            cell = self.cells[first, column] if self.cells[row, column] == 0 else 0
            for entry in range(self.starts[cell], self.starts[cell + 1]):
                mark = &self.marks[self.features[entry]]
                unanswered += fabsf(mark.weight) * (mark.pair != pair)
        norm *= self.lightened(self.first_norm, unanswered, shared)
        return min(shared / sqrtf(norm), 1) if shared else 0

    cdef inline float lightened(self, float norm, float unanswered, float shared) noexcept nogil:
        cdef float least = min(shared + self.max_unanswered, norm)
        return max(norm - max(unanswered - self.max_unanswered, 0), least)

    cdef int measure(self, i64 first, i64 second, float* result) except -1 nogil:
        cdef i64 n_columns = self.cells.shape[1], column, entry, cell, n_features = 0
        cdef float cosine, gap, share = 0
        cdef float* measures
        cdef Overlap a, b
        cdef Mark* mark
        self.pair += 1
        cdef float whole = self.look_up(first, second)
        result[0] = whole
        for column in range(n_columns):
            cell = self.cells[first, column]
            a = Overlap(0, 0, 0, 0)
            for entry in range(self.starts[cell], self.starts[cell + 1]):
                mark = &self.marks[self.features[entry]]
                add_feature(&a, mark.weight, mark.pair == self.pair)
            n_features += self.starts[cell + 1] - self.starts[cell]
            b = self.overlaps[column]
            measures = result + 1 + column * <int>N_MEASURES
            fill_n(measures, <int>N_MEASURES, whole)
            if a.total and b.total:
                cosine = min(self.products[column] / sqrtf(a.total * b.total), 1)
                measures[<int>COSINE] = cosine
                measures[<int>SAMENESS] = cosine * cosine * cosine * cosine
            if a.total or b.total:
                measures[<int>COVERAGE] = larger_share(a.found, a.total, b.found, b.total)
            if a.numbers or b.numbers:
                share = larger_share(a.numbers_found, a.numbers, b.numbers_found, b.numbers)
                measures[<int>NUMBER_COVERAGE] = share
            measures[<int>CONFLICT] = 1 - share if a.numbers and b.numbers else 0
            gap = fabsf(self.ranks[cell] - self.ranks[self.cells[second, column]])
            measures[<int>NEARNESS] = expf(-gap / NEAR_RANKS) if gap == gap else whole
        return tick(self, 10 * n_features + 100)


cdef class Comparison:
    """Compares pairs of the rows of some `Records`, and keeps each thread's table between calls."""

    cdef list comparers
    cdef i64 width

    def __init__(self, records, Job job):
        self.comparers = [Comparer(records) for _ in range(job.n_threads)]
        self.width = 1 + records.cells.shape[1] * <int>N_MEASURES

    def measures(self, first, second, Job job):
        """Return, for each pair, its records' cosine and then each column's measures.

        It is quickest if the pairs of one first row are adjacent.
        """
        cdef Comparer comparer
        result = np.empty((len(first), self.width), np.float32)
        first = np.ascontiguousarray(first, np.int32)
        second = np.ascontiguousarray(second, np.int32)
        for comparer in self.comparers:
            comparer.first = first
            comparer.second = second
            comparer.result = result
        job.run(iter(self.comparers).__next__, (len(first) + PAIRS_PER_ITEM - 1) // PAIRS_PER_ITEM)
        return result
