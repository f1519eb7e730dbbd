"""Gap-weighted subsequences (Lodhi et al. 2002), in O(levels·|x|·|z|) time and linear memory.

Let ending[l](i, j) sum λ^(symbols skipped) over the common subsequences that end at x[i] and z[j],
at level l. It is match(i, j) times the sum of starts[l] and of ending[l - 1] over all cells above
and to the left, each decayed by its distance. That sum separates: `above` carries it down each
column, and `before` along the row. A subsequence of n symbols starts n levels from the top, with
the weight of its length, so the top level's endings add up to the whole kernel.
"""

from libcpp.algorithm cimport fill
from libcpp.vector cimport vector

import numpy as np

from ..._core.runtime.alignment cimport aligned_zeros
from ..._core.runtime.common cimport NONE, Wide, i32, i64, lift, number
from ..._core.runtime.job cimport Job, Worker, tick
from ..._core.gram.builder cimport LaneEngine
from ..._core.samples.sequences cimport Sequences, length_of, symbols_of
from ..._lexicon.similarity cimport Similarities, similarities_to


cdef extern from "subsequence_rows.hpp" namespace "strkern" nogil:
    cdef cppclass SubsequenceRows:
        const double* z
        void* above
        void* starts
        void* total
        void* carried
        const i32* x
        i64 n_rows, length, n_levels
        double decay
        bint smoothed

    int AVX2
    int subsequence_lanes(int simd)
    void subsequence_rows(const SubsequenceRows& row, int simd)
    void wide_subsequence_rows(const SubsequenceRows& row)

cdef extern from "subsequence_matches.hpp" namespace "strkern" nogil:
    cdef cppclass MatchTables:
        vector[double] powers, inverses
        int shortest, longest
        void load(const double* z, i64 length, i64 n_symbols) except +
        void compare(const i32* x, i32 n, double* totals)

cdef enum:
    CELLS_PER_CALL = 1 << 14


cdef class SubsequenceTables(LaneEngine):
    """Values are divided by λ^(2·min_length). With `similarities`, matches have degrees."""

    cdef i64 min_length, max_length, length
    cdef double decay
    cdef int simd
    cdef Similarities similarities
    cdef double* z
    cdef size_t n_cells
    cdef vector[char] interleaved, above, starts, total, carried
    cdef vector[double] match_values

    def __init__(self, Job job, sequences, min_length, max_length, decay, similarities=None):
        super().__init__(sequences, subsequence_lanes(job.simd))
        self.min_length, self.max_length, self.decay = min_length, max_length, decay
        self.similarities, self.has_wide_rows, self.simd = similarities, True, job.simd

    cdef int load(self, const i64* columns, i64 n_columns, i64 length) except -1 nogil:
        return self.interleave(columns, n_columns, length, self.n_lanes)

    cdef int interleave(self, const i64* columns, i64 n, i64 length, i64 n_lanes) except -1 nogil:
        cdef i64 lane, position
        cdef const i32* symbols
        self.length, self.n_cells = length, length * n_lanes
        self.z = <double*>aligned_zeros(self.interleaved, self.n_cells * sizeof(double))
        fill(self.z, self.z + self.n_cells, <double>NONE)
        for lane in range(n):
            symbols = symbols_of(self.sequences, columns[lane])
            for position in range(length_of(self.sequences, columns[lane])):
                self.z[position * n_lanes + lane] = symbols[position]

    cdef int compare(self, i64 i, double* totals) except -1 nogil:
        return fill_tables(self, i, self.n_lanes, totals)

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        cdef i64 j
        for j in range(start, stop):
            self.interleave(&j, 1, length_of(self.sequences, j), 1)
            fill_tables(self, i, 1, values + (j - start))

    cdef const double* similarities_of(self, i32 symbol) except NULL nogil:
        cdef const double* similarity = similarities_to(self.similarities, symbol)
        cdef size_t cell
        self.match_values.resize(self.n_cells)
        for cell in range(self.n_cells):
            self.match_values[cell] = similarity[<i32>self.z[cell]] if self.z[cell] >= 0 else 0
        return self.match_values.data()


cdef void set_starts(
    SubsequenceTables self, i64 n_levels, i64 n_lanes, number* starts
) noexcept nogil:
    """Each symbol past the shortest length costs λ²."""
    cdef number decay = lift(self.decay, starts), weight = lift(1, starts)
    cdef i64 level, lane
    for level in range(n_levels - self.min_length, -1, -1):
        for lane in range(n_lanes):
            starts[level * n_lanes + lane] = weight
        weight = weight * decay * decay


cdef int fill_tables(SubsequenceTables self, i64 i, i64 n_lanes, number* values) except -1 nogil:
    cdef const i32* x = symbols_of(self.sequences, i)
    cdef i64 length = length_of(self.sequences, i)
    cdef i64 n_levels = min(self.max_length, self.length, length)
    cdef size_t bytes_per_level = n_lanes * sizeof(number)
    cdef i64 position = 0, lane
    cdef SubsequenceRows row
    if n_levels < self.min_length:
        return 0
    row.above = aligned_zeros(self.above, self.length * (n_levels - 1) * bytes_per_level)
    row.total = aligned_zeros(self.total, bytes_per_level)
    row.starts = aligned_zeros(self.starts, n_levels * bytes_per_level)
    set_starts(self, n_levels, n_lanes, <number*>row.starts)
    row.carried = aligned_zeros(self.carried, n_levels * bytes_per_level)
    row.z, row.length, row.n_levels, row.decay = self.z, self.length, n_levels, self.decay
    row.smoothed = self.similarities is not None
    while position < length:
        row.x = x + position
        row.n_rows = min(
            length - position, 1 if row.smoothed else 4 * (1 + CELLS_PER_CALL // self.length)
        )
        if row.smoothed:
            row.z = self.similarities_of(x[position])
        if number is double:
            subsequence_rows(row, self.simd)
        else:
            wide_subsequence_rows(row)
        position += row.n_rows
        tick(self, row.n_rows * self.length * n_levels)
    for lane in range(n_lanes):
        values[lane] = values[lane] + (<number*>row.total)[lane]


cdef class SubsequenceMatches(SubsequenceTables):
    """Visits only the matches of two samples up to a `size`. A longer one takes the tables."""

    cdef MatchTables tables
    cdef i64 n_symbols, max_size, n_long
    cdef double factor

    def __init__(self, Job job, sequences, shortest, longest, decay, size):
        super().__init__(job, sequences, shortest, longest, decay)
        self.n_lanes, self.strip_height, self.simd = 4, 128, AVX2
        self.n_symbols, self.max_size = len(sequences.vocabulary), size
        self.tables.shortest, self.tables.longest = shortest, longest
        self.tables.powers = decay ** (np.arange(size) - size / 2)
        self.tables.inverses = 1 / np.array(self.tables.powers)
        self.factor = decay ** (2 - 2 * shortest)

    cdef int load(self, const i64* columns, i64 n_columns, i64 length) except -1 nogil:
        """The columns come longest first."""
        cdef i64 lane, n_short = n_columns, size = 0
        for lane in range(n_columns):
            if length_of(self.sequences, columns[lane]) > self.max_size:
                n_short -= 1
            else:
                size = max(size, length_of(self.sequences, columns[lane]))
        self.n_long = n_columns - n_short
        self.interleave(columns + self.n_long, n_short, size, self.n_lanes)
        self.tables.load(self.z, size, self.n_symbols)
        self.interleave(columns, n_columns, length, self.n_lanes)

    cdef int compare(self, i64 i, double* totals) except -1 nogil:
        cdef i64 n = length_of(self.sequences, i), lane
        cdef double of_short[4]
        if self.n_long or n > self.max_size:
            fill_tables(self, i, self.n_lanes, totals)
        if n <= self.max_size:
            self.tables.compare(symbols_of(self.sequences, i), n, of_short)
            for lane in range(self.n_long, self.n_lanes):
                totals[lane] = self.factor * of_short[lane - self.n_long]
        tick(self, n * self.length)


cdef class FeatureWriter(Worker):
    """Writes out the weights of all subsequences that begin with one symbol.

    Those of l + 1 symbols have σ^l places, with the last symbol as the highest digit. `open` holds
    the same weights for the prefixes still to be extended, decayed by the distance since their end.
    """

    cdef Sequences sequences
    cdef const i64[::1] samples, level_starts
    cdef double[:, ::1] features
    cdef double decay
    cdef i32 first_symbol
    cdef vector[double] open

    def __init__(self, sequences, samples, level_starts, features, decay, first_symbol):
        self.sequences, self.samples, self.level_starts = sequences, samples, level_starts
        self.features, self.decay, self.first_symbol = features, decay, first_symbol

    cdef int run(self, i64 item) except -1 nogil:
        cdef const i32* x = symbols_of(self.sequences, self.samples[item])
        cdef const i64* starts = &self.level_starts[0]
        cdef i64 last = self.level_starts.shape[0] - 2, position, level, size, place, target
        cdef double* features = &self.features[item, 0]
        cdef double decay = self.decay
        cdef double* prefixes
        self.open.assign(<size_t>starts[last] + 1, 0.0)
        for position in range(length_of(self.sequences, self.samples[item])):
            for level in range(last - 1, -1, -1):
                prefixes, size = &self.open[starts[level]], starts[level + 1] - starts[level]
                target = starts[level + 1] + x[position] * size
                if level + 1 < last:
                    for place in range(size):
                        self.open[target + place] += prefixes[place]
                for place in range(size):
                    features[target + place] += prefixes[place]
                    prefixes[place] *= decay
            if x[position] == self.first_symbol:
                features[0] += 1
                self.open[0] += 1
            tick(self, starts[last] + 1)


def subsequence_features(
    Sequences sequences, samples, i32 first_symbol, min_length, max_length, decay, Job job
):
    """A row for each sample, whose dot products are this symbol's part of `SubsequenceTables`."""
    starts = np.cumsum([0, *(len(sequences.vocabulary) ** level for level in range(max_length))])
    features = np.zeros((len(samples), starts[max_length]))
    job.run(
        lambda: FeatureWriter(sequences, samples, starts, features, decay, first_symbol),
        len(samples),
    )
    for level in range(min_length, max_length):
        features[:, starts[level]:starts[level + 1]] *= decay ** (level + 1 - min_length)
    return features[:, starts[min_length - 1]:]
