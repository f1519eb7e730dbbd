"""The substrings that a text shares with an automaton, each with its count in the text.

They are the suffixes of the match at each position. Matches cut an automaton's states into
segments, whose substrings have equal counts on both sides, and which form a tree by suffixes.
The cost is linear in the text and its segments.
"""

cimport cython

import numpy as np

from .automaton cimport ROOT, advance, shorten
from .._core.runtime.common cimport NONE, prefetch, to_array
from .._core.runtime.job cimport tick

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
