"""The substring engines that compare two samples at a time: by a table, or by an automaton."""

cimport cython
from libc.string cimport memcmp
from libcpp.vector cimport vector

from .._core.gram.builder cimport Engine
from .._core.runtime.common cimport COUNT, PRESENCE, Counting, i32, i64, times
from .._core.runtime.job cimport tick
from .._core.samples.sequences cimport Sequences, length_of, symbols_of
from .automaton cimport ROOT, Automaton, Match, Segments, advance


# The substring-count kernel by dynamic programming: O(|x|·|z|) time and O(|z|) memory a pair.
#
# run[i, j] = run[i - 1, j - 1] + 1 if x[i] == z[j], else 0, is the length of the longest common
# suffix at (i, j). Every shorter suffix is common too, so k(x, z) = Σ weight_up_to[run[i, j]].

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

    cdef double pair(self, i64 shorter, i64 longer) except -1 nogil:
        cdef const i32* x = symbols_of(self.sequences, shorter)
        cdef double total = 0
        cdef const i32* z = symbols_of(self.sequences, longer)
        cdef const i32* above
        cdef i32* row
        cdef i32 too_short = self.min_length - 1, longest = self.weight_up_to.shape[0] - 1
        cdef i32 symbol, run
        cdef i64 length = length_of(self.sequences, longer), i, j, n_substrings
        self.above.assign(<size_t>length + 1, 0)
        self.row.assign(<size_t>length + 1, 0)
        for i in range(length_of(self.sequences, shorter)):
            symbol, above, row, n_substrings = x[i], self.above.data(), self.row.data(), 0
            for j in range(length):
                run = min(above[j] + 1, longest) & -<i32>(z[j] == symbol)
                row[j + 1] = run
                n_substrings += max(run - too_short, 0)
            total += self.weight_of_row() if self.decays and n_substrings else n_substrings
            self.above.swap(self.row)
            tick(self, length)
        return total

    cdef double weight_of_row(self) noexcept nogil:
        cdef const double* weight_up_to = &self.weight_up_to[0]
        cdef double total = 0
        for run in self.row:
            total += weight_up_to[run]
        return total


# Substring kernels in O(|x| + |z|) a pair (after Vishwanathan and Smola 2002).
#
# Build the suffix automaton of x and read z through it. At each position of z, the substrings that
# end there and occur in x are the suffixes of the current match: part of one state, and the whole
# of each state above it by links. However much the samples share, memory is linear in x.
#
# Once a match occurs only once in x, the rest of it is found by comparing the two directly, and
# summed from running totals. Near-copies then cost little more than that comparison.

cdef enum:
    BLOCK = 4096
    # A match as long as this, and unique in x, is likely to go on.
    LONG_MATCH = 8

# A match of some length in a state is worth base + count · weight_up_to[length].
cdef struct StateWeight:
    double base
    double count


cdef inline i64 common_prefix(const i32* x, const i32* z, i64 limit) noexcept nogil:
    cdef i64 length = 0
    while length + 8 <= limit and memcmp(x + length, z + length, 8 * sizeof(i32)) == 0:
        length += 8
    while length < limit and x[length] == z[length]:
        length += 1
    return length


@cython.final
cdef class StreamedSubstrings(Engine):
    cdef Sequences sequences
    cdef const double[::1] weight_up_to
    cdef Counting counting
    cdef Automaton automaton
    cdef vector[StateWeight] state_weights
    cdef vector[i32] counts, longest, hits
    cdef Segments segments
    cdef const i32* x
    cdef vector[i32] prefix_states  # by length
    cdef vector[double] bases_up_to, weights_summed

    def __init__(self, Sequences sequences, weight_up_to, int counting):
        self.sequences, self.weight_up_to = sequences, weight_up_to
        self.counting, self.automaton, self.segments = <Counting>counting, Automaton(), Segments()
        self.pairwise = True

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        cdef const i32* z
        cdef i64 j, length
        self.index(symbols_of(self.sequences, i), length_of(self.sequences, i))
        for j in range(start, stop):
            z, length = symbols_of(self.sequences, j), length_of(self.sequences, j)
            if j == i:
                values[j - start] += self.self_value()
            elif self.counting == COUNT:
                values[j - start] += self.count(z, length)
            elif self.counting == PRESENCE:
                values[j - start] += self.presence(z, length)
            else:
                values[j - start] += self.intersection(z, length)

    cdef inline double weight(self, i32 length) noexcept nogil:
        return self.weight_up_to[min(length, self.weight_up_to.shape[0] - 1)]

    cdef inline double weight_in(self, i32 state, i32 length) noexcept nogil:
        """Of the state's substrings up to this length."""
        cdef i32 link = self.automaton.states[state].link
        return self.weight(length) - self.weight(self.automaton.states[link].length)

    cdef int index(self, const i32* x, i64 length) except -1 nogil:
        cdef i32 state = ROOT, link
        cdef i64 position, rank
        self.automaton.reset(length)
        self.counts.assign(<size_t>(2 * length + 1), 0)
        self.x = x
        self.prefix_states.assign(1, <i32>ROOT)
        for position in range(length):
            state = self.automaton.extend(state, x[position])
            self.counts[state] = 1
            self.prefix_states.push_back(state)
            tick(self, 20)
        self.automaton.sort_states(self)
        for rank in range(self.automaton.states.size() - 1, 0, -1):
            state = self.automaton.by_length[rank]
            self.counts[self.automaton.states[state].link] += self.counts[state]
            tick(self, 2)
        if self.counting != COUNT:
            return 0
        self.state_weights.assign(self.automaton.states.size(), StateWeight(base=0, count=0))
        for rank in range(1, <i64>self.automaton.states.size()):
            state = self.automaton.by_length[rank]
            link = self.automaton.states[state].link
            self.state_weights[state].count = self.counts[state]
            self.state_weights[state].base = self.state_weights[link].base + (
                self.state_weights[link].count - self.counts[state]
            ) * self.weight(self.automaton.states[link].length)
            tick(self, 2)
        self.bases_up_to.clear()

    cdef int sum_up_prefixes(self) except -1 nogil:
        cdef double bases = 0, weights = 0
        cdef size_t length
        self.weights_summed.clear()
        for length in range(self.prefix_states.size()):
            bases += self.state_weights[self.prefix_states[length]].base
            weights += self.weight(length)
            self.bases_up_to.push_back(bases)
            self.weights_summed.push_back(weights)
        return tick(self, self.prefix_states.size())

    cdef double self_value(self) except -1 nogil:
        cdef double total = 0
        cdef i32 state
        for state in range(1, <i32>self.automaton.states.size()):
            total += self.weight_in(state, self.automaton.states[state].length) * times(
                self.counting, self.counts[state], self.counts[state]
            )
            tick(self, 1)
        return total

    cdef double count(self, const i32* z, i64 length) except -1 nogil:
        cdef const double* weight_up_to = &self.weight_up_to[0]
        cdef const StateWeight* weights = self.state_weights.data()
        cdef i32 longest = self.weight_up_to.shape[0] - 1
        cdef Match match = Match(state=ROOT, length=0)
        cdef double total = 0
        cdef i64 position = 0, stop, run, end
        while position < length:
            stop = min(position + BLOCK, length)
            tick(self, stop - position)
            while position < stop:
                match = advance(self.automaton, match, z[position])
                position += 1
                total += (
                    weights[match.state].base
                    + weights[match.state].count * weight_up_to[min(match.length, longest)]
                )
                if match.length < LONG_MATCH or weights[match.state].count != 1:
                    continue
                if self.bases_up_to.empty():
                    self.sum_up_prefixes()
                end = self.automaton.states[match.state].length
                run = min(<i64>self.prefix_states.size() - 1 - end, length - position)
                run = common_prefix(self.x + end, z + position, run)
                total += self.bases_up_to[end + run] - self.bases_up_to[end]
                total += self.weights_summed[match.length + run] - self.weights_summed[match.length]
                match = Match(state=self.prefix_states[end + run], length=match.length + run)
                position += run
        return total

    cdef double presence(self, const i32* z, i64 length) except -1 nogil:
        """Credit each substring when it is first met. `longest` is zero between calls."""
        cdef Match match = Match(state=ROOT, length=0), climb
        cdef double total = 0
        cdef i64 position
        cdef i32 seen
        self.longest.resize(self.automaton.states.size())
        self.hits.clear()
        for position in range(length):
            match = climb = advance(self.automaton, match, z[position])
            while self.longest[climb.state] < climb.length:
                seen, self.longest[climb.state] = self.longest[climb.state], climb.length
                if seen:
                    total += self.weight(climb.length) - self.weight(seen)
                    break
                self.hits.push_back(climb.state)
                total += self.weight_in(climb.state, climb.length)
                climb.state = self.automaton.states[climb.state].link
                climb.length = self.automaton.states[climb.state].length
            tick(self, 2)
        for seen in self.hits:
            self.longest[seen] = 0
        return total

    cdef double intersection(self, const i32* z, i64 length) except -1 nogil:
        cdef double total = 0
        self.segments.find(self.automaton, z, length, self.weight_up_to.shape[0] - 1, self)
        for segment in self.segments.found:
            total += min(segment.count, self.counts[segment.state]) * (
                self.weight_up_to[segment.length] - self.weight_up_to[segment.above]
            )
        return total
