"""The substrings that a text shares with an automaton, each with its count in the text.

They are the suffixes of the match at each position. Matches cut an automaton's states into
segments, whose substrings have equal counts on both sides, and which form a tree by suffixes.
"""

cimport cython
from libc.math cimport fabs
from libcpp.algorithm cimport sort

import numpy as np

from .automaton cimport ROOT, Match, advance, shorten
from .._core.runtime.common cimport NONE, to_array
from .._core.runtime.job cimport Job, tick

# Rates that differ by less than this share are sums of the same coefficients.
cdef double ROUNDING = 1e-14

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
        """For each position, Σ by_segment · by_length over the occurrences that cover it.

        It adds each occurrence where it starts and takes it off where it ends. Those with one end
        are summed a segment at a time, and those with one start for as long as their rate stays.
        """
        cdef i32 n = self.longest.size(), position, index, first
        cdef const double[::1] up_to = np.cumsum(by_length)
        cdef vector[Stretch] before, now
        cdef Segment segment
        cdef Starts starts = Starts(up_to, n)
        for position in range(n + 1):
            now.clear()
            index = self.longest[position] if position < n else NONE
            first = n if index == NONE else position + 1 - self.found[index].length
            now.push_back(Stretch(first, 0))
            while index != NONE:
                segment = self.found[index]
                now.push_back(Stretch(position + 1 - segment.above, by_segment[index]))
                starts.changes[position + 1] -= by_segment[index] * (
                    up_to[segment.length] - up_to[segment.above]
                )
                index = segment.parent
            now.push_back(Stretch(n + 1, 0))
            starts.update(before if position else now, now, position)
            before.swap(now)
            job.poll()
        return np.cumsum(starts.changes)[:n]


# The starts from the last stretch's end up to `stop` have this rate, at one end position.
cdef struct Stretch:
    i32 stop
    double rate


@cython.final
cdef class Starts:
    """For each start, the rate of its substrings since some end position."""

    cdef const double[::1] up_to
    cdef double[::1] changes, rates
    cdef i32[::1] since

    def __init__(self, up_to, n):
        self.up_to, self.since = up_to, np.arange(n + 1, dtype=np.int32)
        self.changes, self.rates = np.zeros((2, n + 2))

    cdef void update(self, vector[Stretch]& before, vector[Stretch]& now, i32 position) noexcept:
        cdef size_t old = 0, new = 0
        cdef i32 at = min(before[0].stop, now[0].stop, position), stop, start
        cdef double rate
        while at <= position:
            while before[old].stop <= at:
                old += 1
            while now[new].stop <= at:
                new += 1
            # The newest start has had no rate yet.
            stop = min(before[old].stop, now[new].stop, position if at < position else position + 1)
            rate = now[new].rate
            if at == position or fabs(rate - before[old].rate) > ROUNDING * fabs(rate):
                for start in range(at, stop):
                    self.changes[start] += self.rates[start] * (
                        self.up_to[position - start] - self.up_to[self.since[start] - start]
                    )
                    self.rates[start], self.since[start] = rate, position
            at = stop
