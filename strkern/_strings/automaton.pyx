"""The suffix automaton (Blumer et al. 1985): every substring of a text in at most 2n states.

A state stands for substrings that end at the same positions: the suffixes of its longest one,
of `length` symbols, down to but not including the longest one of its `link`.
"""

cimport cython

import numpy as np

from .._core.runtime.common cimport NONE, prefetch, to_array
from .._core.runtime.job cimport tick


@cython.final
cdef class Automaton:
    cdef int reset(self, i64 n_symbols) except -1 nogil:
        self.states.clear()
        self.first_branch.clear()
        self.branches.clear()
        self.targets.reset(min(n_symbols, 1 << 16))
        self.add_state(NONE, 0)
        return 0

    cdef i32 extend(self, i32 last, i32 symbol) except -1 nogil:
        """Add a symbol to the text whose state is `last`, and return the new text's state."""
        cdef i32 source = last, known = follow(self, last, symbol), added, link
        if known != NONE:
            return self.split(last, symbol, known)
        added = self.add_state(ROOT, self.states[last].length + 1)
        while known == NONE:
            self.add_transition(source, symbol, added)
            source = self.states[source].link
            if source == NONE:
                return added
            known = follow(self, source, symbol)
        link = self.split(source, symbol, known)
        self.states[added].link = link
        return added

    cdef i32 extend_trie(self, i32 last, i32 symbol) except -1 nogil:
        """The same with one state for each substring, so that `last` may be any suffix's state."""
        cdef i32 state = follow(self, last, symbol), link
        if state == NONE:
            link = ROOT if last == ROOT else self.extend_trie(self.states[last].link, symbol)
            state = self.add_state(link, self.states[last].length + 1)
            self.add_transition(last, symbol, state)
        return state

    cdef i32 split(self, i32 source, i32 symbol, i32 state) except -1 nogil:
        """The state whose longest substring is that of `source` plus `symbol`, cut from `state`."""
        cdef i32 length = self.states[source].length + 1, shorter, branch, other
        if self.states[state].length == length:
            return state
        shorter = self.add_state(self.states[state].link, length)
        self.states[shorter].symbol = self.states[state].symbol
        self.states[shorter].target = self.states[state].target
        self.states[state].link = shorter
        branch = self.first_branch[state]
        while branch != NONE:
            other = self.branches[branch].symbol
            self.add_transition(shorter, other, self.targets.get(state, other))
            branch = self.branches[branch].next
        while source != NONE and follow(self, source, symbol) == state:
            if self.states[source].symbol == symbol:
                self.states[source].target = shorter
            else:
                self.targets.set(source, symbol, shorter)
            source = self.states[source].link
        return shorter

    cdef i32 add_state(self, i32 link, i32 length) except -1 nogil:
        self.states.push_back(State(symbol=NONE, target=NONE, link=link, length=length))
        self.first_branch.push_back(NONE)
        return self.states.size() - 1

    cdef int add_transition(self, i32 source, i32 symbol, i32 target) except -1 nogil:
        if self.states[source].target == NONE:
            self.states[source].symbol, self.states[source].target = symbol, target
        else:
            self.targets.set(source, symbol, target)
            self.branches.push_back(Branch(symbol=symbol, next=self.first_branch[source]))
            self.first_branch[source] = self.branches.size() - 1
        return 0

    cdef int sort_states(self, Worker worker) except -1 nogil:
        """Fill `by_length`, in which a state comes after its link."""
        cdef size_t n_states = self.states.size(), state
        self.buckets.assign(n_states + 1, 0)
        self.by_length.resize(n_states)
        for state in range(n_states):
            self.buckets[self.states[state].length + 1] += 1
        for state in range(n_states):
            self.buckets[state + 1] += self.buckets[state]
        for state in range(n_states):
            self.by_length[self.buckets[self.states[state].length]] = state
            self.buckets[self.states[state].length] += 1
            tick(worker, 1)
        return 0


# The substrings that a text shares with an automaton, each with its count in the text.
#
# They are the suffixes of the match at each position. Matches cut an automaton's states into
# segments, whose substrings have equal counts on both sides, and which form a tree by suffixes.
# The cost is linear in the text and its segments.

SEGMENT = np.dtype(
    [(name, np.int32) for name in ("state", "above", "length", "count", "stop", "parent")]
)


@cython.final
cdef class Segments:
    cdef int find(
        self, Automaton automaton, const i32* z, i64 length, i32 max_length, Worker worker
    ) except -1 nogil:
        cdef Match match = Match(state=ROOT, length=0)
        cdef i32 position, segment
        cdef size_t n_before
        self.found.clear()
        self.longest.clear()
        self.numbers.reset(length + min(7 * length, 4096))
        for position in range(length):
            match = shorten(automaton, advance(automaton, match, z[position]), max_length)
            if position + 1 < length:
                prefetch(&automaton.first_branch[match.state])
                prefetch(automaton.targets.home(match.state, z[position + 1]))
            n_before = self.found.size()
            segment = self.add_suffixes(automaton, match, position + 1)
            self.longest.push_back(segment)
            if segment != NONE:
                self.found[segment].count += 1
            tick(worker, 10 * (1 + self.found.size() - n_before))
        self.sort_by_length(min(length, max_length))
        self.link_within_states(automaton, worker)
        self.sum_counts()
        return 0

    cdef i32 add_suffixes(self, Automaton automaton, Match match, i32 stop) except -2 nogil:
        """Return the match's segment, having added it and those of its links if they are new."""
        if match.length == 0:
            return NONE
        cdef i32 first = self.numbers.intern(match.state, match.length)
        cdef i32 segment = first
        cdef Segment added = Segment(state=0, above=0, length=0, count=0, stop=stop, parent=NONE)
        while segment == <i32>self.found.size():
            added.state = match.state
            added.length = match.length
            match.state = automaton.states[match.state].link
            match.length = automaton.states[match.state].length
            segment = self.numbers.intern(match.state, match.length) if match.length else NONE
            added.above = match.length
            added.parent = segment
            self.found.push_back(added)
        return first

    cdef int sort_by_length(self, i32 longest) except -1 nogil:
        cdef i32 length, segment
        self.buckets.assign(<size_t>longest + 2, 0)
        self.by_length.resize(self.found.size())
        for segment in range(<i32>self.found.size()):
            self.buckets[self.found[segment].length + 1] += 1
        for length in range(longest):
            self.buckets[length + 1] += self.buckets[length]
        for segment in range(<i32>self.found.size()):
            length = self.found[segment].length
            self.by_length[self.buckets[length]] = segment
            self.buckets[length] += 1
        return 0

    cdef int link_within_states(self, Automaton automaton, Worker worker) except -1 nogil:
        """Where a state has several segments, make each the parent of the next longer one."""
        cdef Segment* segment
        cdef i32 number, shorter
        self.latest_in_state.reset(self.longest.size())
        for number in self.by_length:
            segment = &self.found[number]
            # No shorter segment fits in its state, which is so for most.
            if segment.length > segment.above + 1:
                shorter = self.latest_in_state.get(0, segment.state)
            else:
                shorter = NONE
            if shorter != NONE:
                segment.parent = shorter
                segment.above = self.found[shorter].length
            if segment.length < automaton.states[segment.state].length:
                self.latest_in_state.set(0, segment.state, number)
            tick(worker, 10)
        return 0

    cdef void sum_counts(self) noexcept nogil:
        """An occurrence of a segment is also one of its parent."""
        cdef const Segment* segment
        cdef Segment* parent
        cdef i32 rank
        for rank in range(<i32>self.found.size() - 1, -1, -1):
            segment = &self.found[self.by_length[rank]]
            if segment.parent != NONE:
                parent = &self.found[segment.parent]
                parent.count += segment.count
                parent.stop = min(parent.stop, segment.stop)

    def table(self):
        """Return the segments as a structured array."""
        return to_array(self.found.data(), self.found.size(), SEGMENT)
