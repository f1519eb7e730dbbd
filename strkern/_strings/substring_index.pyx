"""One automaton of all the substrings of some samples, and what other texts have in common with it.

A state's link is its parent in a tree: the substrings of a match are those on its path to the root.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport i32, i64, to_array
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Sequences, length_of
from .automaton cimport ROOT, Automaton, Match, Segments, advance, shorten

cdef enum:
    # Up to this length a trie is smaller than a suffix automaton, which cannot stop at a length.
    TRIE_DEPTH = 8


@cython.final
cdef class SubstringIndex:
    cdef readonly Sequences support
    cdef Automaton automaton
    cdef i32 max_length
    cdef vector[i32] stops

    def __init__(self, Sequences support, i32 max_length, Job job):
        self.support, self.max_length, self.automaton = support, max_length, Automaton()
        job.run(lambda: Builder(self), 1)

    def __len__(self):
        return self.automaton.states.size()

    cdef int build(self, Worker worker) except -1 nogil:
        cdef i64 i, position
        cdef i32 last
        self.automaton.reset(self.support.starts[self.support.n_samples])
        self.stops.push_back(0)
        for i in range(self.support.n_samples):
            last = ROOT
            for position in range(self.support.starts[i], self.support.starts[i + 1]):
                if self.max_length > TRIE_DEPTH:
                    last = self.automaton.extend(last, self.support.data[position])
                else:
                    if self.automaton.states[last].length == self.max_length:
                        last = self.automaton.states[last].link
                    last = self.automaton.extend_trie(last, self.support.data[position])
                self.stops.resize(self.automaton.states.size(), <i32>(position + 1))
                tick(worker, 30)
        return self.automaton.sort_states(worker)

    def states(self):
        """Return each state's link, its length, and a place in the support where it ends."""
        fields = to_array(self.automaton.states.data(), 4 * len(self), np.int32).reshape(-1, 4)
        stops = to_array(self.stops.data(), len(self), np.int32)
        return np.maximum(fields[:, 2], ROOT), np.minimum(fields[:, 3], self.max_length), stops

    def accumulate(self, double[:, ::1] rows, bint upward):
        """Add to each state's row those of all the states below it, or else of all above it."""
        cdef i64 rank, state, link, k
        for rank in range(1, rows.shape[0]):
            state = self.automaton.by_length[rows.shape[0] - rank if upward else rank]
            link = self.automaton.states[state].link
            for k in range(rows.shape[1]):
                rows[link if upward else state, k] += rows[state if upward else link, k]

    def matches(self, Sequences texts, bint with_repeats, Job job):
        """Return the state and length of the match at each position, in a column of each.

        A second column has the match's longest suffix that the text has had before.
        """
        found = np.empty((2, len(texts.symbols), 1 + with_repeats), np.int32)
        job.run(lambda: Matcher(self, texts, *found), texts.n_samples)
        return found

    def segments(self, symbols, Job job):
        cdef Cutter cutter = Cutter(self, symbols)
        job.run(lambda: cutter, 1)
        return cutter.segments


@cython.final
cdef class Builder(Worker):
    cdef SubstringIndex index

    def __init__(self, index):
        self.index = index

    cdef int run(self, i64 item) except -1 nogil:
        return self.index.build(self)


@cython.final
cdef class Matcher(Worker):
    cdef Automaton automaton, of_text
    cdef i32 max_length
    cdef Sequences texts
    cdef i32[:, ::1] states, lengths

    def __init__(self, SubstringIndex index, texts, states, lengths):
        self.automaton, self.max_length = index.automaton, index.max_length
        self.texts, self.states, self.lengths, self.of_text = texts, states, lengths, Automaton()

    cdef int run(self, i64 item) except -1 nogil:
        cdef Match match = Match(state=ROOT, length=0), repeat = match
        cdef bint with_repeats = self.states.shape[1] == 2
        cdef i32 last = ROOT, symbol, repeated
        cdef i64 at
        self.of_text.reset(length_of(self.texts, item) * with_repeats)
        for at in range(self.texts.starts[item], self.texts.starts[item + 1]):
            symbol = self.texts.data[at]
            match = shorten(self.automaton, advance(self.automaton, match, symbol), self.max_length)
            self.states[at, 0], self.lengths[at, 0] = match.state, match.length
            if with_repeats:
                last = self.of_text.extend(last, symbol)
                repeated = self.of_text.states[self.of_text.states[last].link].length
                repeat = advance(self.automaton, repeat, symbol)
                repeat = shorten(self.automaton, repeat, min(repeated, self.max_length))
                self.states[at, 1], self.lengths[at, 1] = repeat.state, repeat.length
            tick(self, 20)
        return 0


@cython.final
cdef class Cutter(Worker):
    cdef SubstringIndex index
    cdef const i32[::1] symbols
    cdef Segments segments

    def __init__(self, index, symbols):
        self.index, self.symbols, self.segments = index, symbols, Segments()

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 length = self.symbols.shape[0]
        cdef const i32* z = &self.symbols[0] if length else NULL
        return self.segments.find(self.index.automaton, z, length, self.index.max_length, self)
