"""The substrings that a text shares with an automaton, each with its count in the text.

They are the suffixes of the match at each position. Matches cut an automaton's states into
segments, whose substrings have equal counts on both sides, and which form a tree by suffixes.
"""

cimport cython
from libcpp.algorithm cimport sort

import numpy as np

from .automaton cimport ROOT, Match, advance, shorten
from .._core.runtime.common cimport NONE, to_array
from .._core.runtime.job cimport Job, tick

SEGMENT = np.dtype(
    [(name, np.int32) for name in ("state", "above", "length", "count", "stop", "parent")]
)


@cython.final
cdef class Segments:
    cdef int cut(
        self, Automaton automaton, const i32* z, i64 length, i32 max_length, Worker worker
    ) except -1 nogil:
        cdef Match match = Match(state=ROOT, length=0)
        cdef i32 position, state, size
        self.found.clear()
        self.longest.clear()
        self.numbers.reset(length)
        for position in range(length):
            match = shorten(automaton, advance(automaton, match, z[position]), max_length)
            state, size = match.state, match.length
            while size and self.numbers.intern(state, size) == <i32>self.found.size():
                self.found.push_back(Segment(state, 0, size, 0, position + 1, NONE))
                state = automaton.states[state].link
                size = automaton.states[state].length
                tick(worker, 10)
            self.longest.push_back(self.numbers.get(match.state, match.length))
            if match.length:
                self.found[self.longest.back()].count += 1
            tick(worker, 10)
        return self.join_up(automaton, worker)

    cdef int join_up(self, Automaton automaton, Worker worker) except -1 nogil:
        cdef Segment* segment
        cdef i32 rank, link
        self.by_length.clear()
        for rank in range(<i32>self.found.size()):
            self.by_length.push_back(pair[i32, i32](self.found[rank].length, rank))
        sort(self.by_length.begin(), self.by_length.end())
        self.latest.reset(self.found.size())
        for entry in self.by_length:
            segment = &self.found[entry.second]
            segment.parent = self.latest.get(0, segment.state)
            self.latest.set(0, segment.state, entry.second)
            if segment.parent == NONE:
                link = automaton.states[segment.state].link
                segment.parent = self.latest.get(0, link)
            if segment.parent != NONE:
                segment.above = self.found[segment.parent].length
            tick(worker, 20)
        for rank in range(<i32>self.found.size() - 1, -1, -1):
            segment = &self.found[self.by_length[rank].second]
            if segment.parent != NONE:
                self.found[segment.parent].count += segment.count
        return 0

    def table(self):
        return to_array(self.found.data(), self.found.size(), SEGMENT)

    def spread(self, const double[::1] by_segment, const double[::1] by_length, Job job):
        """For each position, Σ by_segment · by_length over the occurrences that cover it."""
        cdef i32 position, index, length
        cdef double share
        changes = np.zeros(self.longest.size() + 1)
        cdef double[::1] change = changes
        for position in range(<i32>self.longest.size()):
            index = self.longest[position]
            while index != NONE:
                for length in range(self.found[index].above + 1, self.found[index].length + 1):
                    share = by_segment[index] * by_length[length]
                    change[position + 1 - length] += share
                    change[position + 1] -= share
                index = self.found[index].parent
            job.poll()
        return changes.cumsum()[:self.longest.size()]
