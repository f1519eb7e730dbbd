"""The substring-count kernel by dynamic programming: O(|x|·|z|) time and O(|z|) memory a pair.

run[i, j] = run[i - 1, j - 1] + 1 if x[i] == z[j], else 0, is the length of the longest common
suffix at (i, j). Every shorter suffix is common too, so k(x, z) = Σ weight_up_to[run[i, j]].
"""

cimport cython
from libcpp.vector cimport vector

from .._core.runtime.common cimport i32, i64
from .._core.gram.builder cimport Engine
from .._core.runtime.job cimport tick
from .._core.samples.sequences cimport Sequences, length_of, symbols_of


cdef extern from "common_suffixes.hpp" namespace "strkern" nogil:
    cdef cppclass SuffixRow:
        const i32* z
        const i32* above
        i32* row
        i64 length
        i32 symbol, too_short, longest

    i64 extend_suffixes(const SuffixRow& job, bint avx2)


@cython.final
cdef class PairwiseSubstrings(Engine):
    cdef Sequences sequences
    cdef const double[::1] weight_up_to
    cdef i32 min_length
    cdef bint decays
    cdef vector[i32] above, row

    def __init__(self, Sequences sequences, weight_up_to, i32 min_length, bint decays):
        self.sequences, self.weight_up_to = sequences, weight_up_to
        self.min_length, self.decays = min_length, decays
        self.pairwise = True

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        cdef i64 j
        for j in range(start, stop):
            # The longer sample goes in the vector loop.
            if length_of(self.sequences, i) < length_of(self.sequences, j):
                values[j - start] += self.pair(i, j)
            else:
                values[j - start] += self.pair(j, i)
        return 0

    cdef double pair(self, i64 shorter, i64 longer) except -1 nogil:
        cdef const i32* x = symbols_of(self.sequences, shorter)
        cdef double total = 0
        cdef i64 position, n_substrings
        cdef SuffixRow step
        step.z, step.length = symbols_of(self.sequences, longer), length_of(self.sequences, longer)
        step.too_short, step.longest = self.min_length - 1, self.weight_up_to.shape[0] - 1
        self.above.assign(<size_t>step.length + 1, 0)
        self.row.assign(<size_t>step.length + 1, 0)
        for position in range(length_of(self.sequences, shorter)):
            step.symbol, step.above, step.row = x[position], self.above.data(), self.row.data()
            n_substrings = extend_suffixes(step, self.job.avx2)
            total += self.weight_of_row() if self.decays and n_substrings else n_substrings
            self.above.swap(self.row)
            tick(self, step.length)
        return total

    cdef double weight_of_row(self) noexcept nogil:
        cdef const double* weight_up_to = &self.weight_up_to[0]
        cdef double total = 0
        for run in self.row:
            total += weight_up_to[run]
        return total
