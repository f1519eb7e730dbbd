"""Σᵢ coefᵢ k(xᵢ, z) for a substring kernel, in one pass over z however many the xᵢ are.

One automaton holds the substrings of all the xᵢ, and each state has the sum of their coefficients,
times their counts. A position of z is worth all the suffixes of its match, which is linear in the
match's weight. Under presence the suffixes that z has had before are taken off again: they are
those of its longest repeat. Under intersection a state has a sum for each count that some xᵢ has.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from .._core.gram.builder cimport Engine
from .._core.runtime.common cimport (
    COUNT, INTERSECTION, NONE, PRESENCE, Counting, PairTable, i32, i64, prefetch, u64,
)
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Sequences, length_of, symbols_of
from .automaton cimport ROOT, Automaton, Match, Segments, advance, shorten

cdef enum:
    # Up to this length a trie is smaller than a suffix automaton, which cannot stop at a length.
    TRIE_DEPTH = 8
    TEXTS_PER_ITEM = 8

cdef struct Level:
    i32 count
    i32 next


@cython.final
cdef class SubstringIndex:
    cdef readonly Sequences support
    cdef Automaton automaton
    cdef const double[::1] weight_up_to
    cdef i32 max_length
    cdef i64 n_outputs
    cdef Counting counting
    # A match is worth weights[state, 1] + weights[state, 0] · weight_up_to[length].
    cdef double[:, :, ::1] weights
    cdef i32[::1] stops  # where in the support a state's substrings end, for one
    cdef u64[::1] signatures  # a hash of their counts in all the samples
    cdef vector[i32] first_level
    cdef vector[Level] levels
    cdef vector[double] level_sums

    def __init__(self, Sequences support, weight_up_to, int counting, Job job):
        self.support, self.weight_up_to, self.counting = support, weight_up_to, <Counting>counting
        self.max_length, self.automaton = len(weight_up_to) - 1, Automaton()
        job.run(lambda: Builder(self), 1)

    def __len__(self):
        return self.automaton.states.size()

    def weigh(self, coef, signatures, Job job):
        """Fold in a row of coefficients, and a random number, for each sample."""
        self.n_outputs = coef.shape[1]
        self.weights = np.zeros((len(self), 2, self.n_outputs))
        self.stops, self.signatures = np.zeros(len(self), np.int32), np.zeros(len(self), np.uint64)
        job.run(lambda: Weigher(self, coef, signatures), 1)

    def score(self, Sequences texts, symbols, self_weights, make_engine, Job job):
        """Raw scores, and self-values if `make_engine` is given for those under counts.

        `symbols` are those of `texts` as the support numbers them, with -1 for the others.
        """
        scores = np.zeros((texts.n_samples, self.n_outputs))
        self_values = np.zeros(texts.n_samples)
        job.run(
            lambda: Scorer(self, texts, symbols, self_weights, make_engine, scores, self_values),
            (texts.n_samples + TEXTS_PER_ITEM - 1) // TEXTS_PER_ITEM,
            True,
        )
        return scores, self_values

    def segments(self, symbols, Job job):
        cdef Cutter cutter = Cutter(self, symbols)
        job.run(lambda: cutter, 1)
        return cutter.segments

    def credits(self, Segments segments):
        """What each substring of each segment adds to the scores, before its length's weight."""
        cdef size_t i
        result = np.zeros((segments.found.size(), self.n_outputs))
        cdef double[:, ::1] rows = result
        for i in range(segments.found.size()):
            self.credit(segments.found[i].state, segments.found[i].count, 1, &rows[i, 0])
        return result

    def states(self):
        """For each state: the length above it, its own, its stop, its signature and its sums."""
        cdef size_t state
        lengths = np.zeros((2, len(self)), np.int32)
        cdef i32[:, ::1] view = lengths
        for state in range(1, self.automaton.states.size()):
            view[0, state] = self.automaton.states[self.automaton.states[state].link].length
            view[1, state] = min(self.automaton.states[state].length, self.max_length)
        sums = np.asarray(self.weights)[:, 0]
        return *lengths, np.asarray(self.stops), np.asarray(self.signatures), sums

    cdef void credit(self, i32 state, i32 count, double weight, double* scores) noexcept nogil:
        cdef i32 level
        if self.counting != INTERSECTION:
            weight *= count if self.counting == COUNT else 1
            add(scores, &self.weights[state, 0, 0], weight, self.n_outputs)
            return
        level = self.first_level[state]
        while level != NONE:
            add(
                scores, &self.level_sums[level * self.n_outputs],
                weight * min(count, self.levels[level].count), self.n_outputs,
            )
            level = self.levels[level].next


cdef inline void add(double* total, const double* terms, double factor, i64 n) noexcept nogil:
    cdef i64 i
    for i in range(n):
        total[i] += factor * terms[i]


cdef class Reader(Worker):
    """Finds the match, and under presence the longest repeat, at each position of a text."""

    cdef SubstringIndex index
    cdef Automaton of_text
    cdef Segments segments
    cdef vector[Match] matches, repeats
    cdef vector[i32] repeat_lengths

    def __init__(self, SubstringIndex index):
        self.index, self.of_text, self.segments = index, Automaton(), Segments()

    cdef int read(self, const i32* z, const i32* text_symbols, i64 length) except -1 nogil:
        cdef Match match = Match(state=ROOT, length=0), repeat = match
        cdef i32 last = ROOT, longest = self.index.max_length, repeated
        cdef bint presence = self.index.counting == PRESENCE
        cdef i64 position
        self.matches.resize(length)
        self.repeats.resize(length * presence)
        self.repeat_lengths.resize(length * presence)
        self.of_text.reset(length * presence)
        for position in range(length):
            match = advance(self.index.automaton, match, z[position])
            # The text's own automaton is worked on while these are fetched.
            prefetch(&self.index.automaton.states[match.state])
            prefetch(&self.index.automaton.first_branch[match.state])
            if position + 1 < length:
                prefetch(self.index.automaton.targets.home(match.state, z[position + 1]))
            prefetch(&self.index.weights[match.state, 0, 0])
            if presence:
                last = self.of_text.extend(last, text_symbols[position])
                repeated = self.of_text.states[self.of_text.states[last].link].length
                repeat = advance(self.index.automaton, repeat, z[position])
                repeat = shorten(self.index.automaton, repeat, min(repeated, longest))
                self.repeats[position], self.repeat_lengths[position] = repeat, repeated
            match = self.matches[position] = shorten(self.index.automaton, match, longest)
            tick(self, 20)
        return 0

    cdef int cut(self, const i32* z, i64 length) except -1 nogil:
        return self.segments.find(self.index.automaton, z, length, self.index.max_length, self)


@cython.final
cdef class Builder(Reader):
    cdef int run(self, i64 item) except -1 nogil:
        cdef const i32* x
        cdef i64 i, position
        cdef i32 last
        self.index.automaton.reset(self.index.support.starts[self.index.support.n_samples])
        for i in range(self.index.support.n_samples):
            x, last = symbols_of(self.index.support, i), ROOT
            for position in range(length_of(self.index.support, i)):
                if self.index.max_length > TRIE_DEPTH:
                    last = self.index.automaton.extend(last, x[position])
                else:
                    if self.index.automaton.states[last].length == self.index.max_length:
                        last = self.index.automaton.states[last].link
                    last = self.index.automaton.extend_trie(last, x[position])
                tick(self, 30)
        return 0


@cython.final
cdef class Weigher(Reader):
    """Reads the support as `Scorer` reads a text, and writes where that reads."""

    cdef const double[:, ::1] coef
    cdef const u64[::1] signatures
    cdef PairTable level_numbers

    def __init__(self, SubstringIndex index, coef, signatures):
        Reader.__init__(self, index)
        self.coef, self.signatures = coef, signatures

    cdef int run(self, i64 item) except -1 nogil:
        cdef const i32* x
        cdef i64 i, position, start
        if self.index.counting == INTERSECTION:
            self.index.first_level.assign(self.index.automaton.states.size(), <i32>NONE)
        for i in range(self.index.support.n_samples):
            x, start = symbols_of(self.index.support, i), self.index.support.starts[i]
            if self.index.counting == INTERSECTION:
                self.cut(x, length_of(self.index.support, i))
                for segment in self.segments.found:
                    self.note(segment.state, i, 1, start + segment.stop)
                    self.add_level(segment.state, segment.count, i)
                continue
            self.read(x, x, length_of(self.index.support, i))
            for position in range(<i64>self.matches.size()):
                self.note(self.matches[position].state, i, 1, start + position + 1)
            for position in range(<i64>self.repeats.size()):
                self.note(self.repeats[position].state, i, -1, start + position + 1)
        return 0 if self.index.counting == INTERSECTION else self.sum_up()

    cdef inline int note(self, i32 state, i64 i, int sign, i32 stop) except -1 nogil:
        add(&self.index.weights[state, 0, 0], &self.coef[i, 0], sign, self.index.n_outputs)
        self.index.signatures[state] += sign * self.signatures[i]
        self.index.stops[state] = stop
        return tick(self, 10 + self.index.n_outputs)

    cdef int add_level(self, i32 state, i32 count, i64 i) except -1 nogil:
        cdef i64 level = self.level_numbers.intern(state, count), n = self.index.n_outputs
        if level == <i64>self.index.levels.size():
            self.index.levels.push_back(Level(count=count, next=self.index.first_level[state]))
            self.index.first_level[state] = level
            self.index.level_sums.resize((level + 1) * n)
        add(&self.index.level_sums[level * n], &self.coef[i, 0], 1, n)
        return 0

    cdef int sum_up(self) except -1 nogil:
        """A match is also one of each state above it."""
        cdef i64 n = self.index.n_outputs, n_states = self.index.automaton.states.size(), rank, k
        cdef double* weights
        cdef const double* above
        cdef double weight
        cdef i32 state, link
        self.index.automaton.sort_states(self)
        for rank in range(n_states - 1, 0, -1):
            state = self.index.automaton.by_length[rank]
            link = self.index.automaton.states[state].link
            add(&self.index.weights[link, 0, 0], &self.index.weights[state, 0, 0], 1, n)
            self.index.signatures[link] += self.index.signatures[state]
            self.index.stops[link] = max(self.index.stops[link], self.index.stops[state])
            tick(self, 10 + n)
        for rank in range(1, n_states):
            state = self.index.automaton.by_length[rank]
            link = self.index.automaton.states[state].link
            weights, above = &self.index.weights[state, 0, 0], &self.index.weights[link, 0, 0]
            weight = self.index.weight_up_to[
                min(self.index.automaton.states[link].length, self.index.max_length)
            ]
            for k in range(n):
                weights[n + k] = above[n + k] + (above[k] - weights[k]) * weight
            tick(self, 10 + n)
        return 0


@cython.final
cdef class Scorer(Reader):
    cdef Sequences texts
    cdef const i32[::1] symbols
    cdef const double[::1] self_weights
    cdef Engine engine
    cdef double[:, ::1] scores
    cdef double[::1] self_values
    cdef vector[double] total  # apart from `scores`, whose cache lines the threads share

    def __init__(self, index, texts, symbols, self_weights, make_engine, scores, self_values):
        Reader.__init__(self, index)
        self.texts, self.symbols, self.self_weights = texts, symbols, self_weights
        self.scores, self.self_values = scores, self_values
        self.engine = None if make_engine is None else make_engine()

    cdef int join(self, Job job, bint leads) except -1:
        Worker.join(self, job, leads)
        return 0 if self.engine is None else self.engine.join(job, leads)

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * TEXTS_PER_ITEM, i
        for i in range(first, min(first + TEXTS_PER_ITEM, self.texts.n_samples)):
            if length_of(self.texts, i):
                self.total.assign(<size_t>self.index.n_outputs, 0.0)
                self.score(i, &self.symbols[self.texts.starts[i]], length_of(self.texts, i))
                add(&self.scores[i, 0], self.total.data(), 1, self.index.n_outputs)
                self.find_self_value(i)
        return 0

    cdef int score(self, i64 i, const i32* z, i64 length) except -1 nogil:
        cdef const double* weight_up_to = &self.index.weight_up_to[0]
        cdef i64 position
        if self.index.counting == INTERSECTION:
            self.cut(z, length)
            for segment in self.segments.found:
                self.index.credit(
                    segment.state, segment.count,
                    weight_up_to[segment.length] - weight_up_to[segment.above], self.total.data(),
                )
            return 0
        self.read(z, symbols_of(self.texts, i), length)
        for position in range(length):
            self.add_match(self.matches[position], 1)
            if self.index.counting == PRESENCE:
                self.add_match(self.repeats[position], -1)
            tick(self, self.index.n_outputs)
        return 0

    cdef inline void add_match(self, Match match, double sign) noexcept nogil:
        cdef const double* weights = &self.index.weights[match.state, 0, 0]
        cdef double weight = self.index.weight_up_to[match.length]
        cdef double* total = self.total.data()
        cdef i64 n = self.index.n_outputs, k
        for k in range(n):
            total[k] += sign * (weights[n + k] + weights[k] * weight)

    cdef int find_self_value(self, i64 i) except -1 nogil:
        cdef i64 longest = self.self_weights.shape[0] - 1, position
        cdef double value = 0
        if self.index.counting == COUNT:
            return 0 if self.engine is None else self.engine.add_row(
                i, i, i + 1, &self.self_values[i]
            )
        for position in range(length_of(self.texts, i)):
            value += self.self_weights[min(position + 1, longest)]
            if self.index.counting == PRESENCE:
                value -= self.self_weights[min(self.repeat_lengths[position], longest)]
        self.self_values[i] = value
        return 0


@cython.final
cdef class Cutter(Reader):
    cdef const i32[::1] symbols

    def __init__(self, SubstringIndex index, symbols):
        Reader.__init__(self, index)
        self.symbols = symbols

    cdef int run(self, i64 item) except -1 nogil:
        return self.cut(&self.symbols[0] if self.symbols.shape[0] else NULL, self.symbols.shape[0])
