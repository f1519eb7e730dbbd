"""For each position of a text, the summed values of the substring occurrences that cover it.

An occurrence is worth its segment's rate times a weight for its length. The shares are the running
sum of what starts at each position, less what ends there.

What ends at a position is a path in the tree of segments. What starts there is, up to some length,
a repeat of what started earlier, whose sum is reused. So only first occurrences are visited, and
those with one start are summed at once for as long as their rate stays the same. The cost is
linear in the text, its segments and those changes of rate, however often a substring repeats.
"""

cimport cython
from libc.math cimport fabs
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport NONE, i32
from .._core.runtime.job cimport Job
from .automaton cimport Segment, Segments

# Rates that differ by less than this share are sums of the same coefficients.
cdef double ROUNDING = 1e-12

# At one end position, the starts from the previous range's `stop` up to this one's have this rate.
cdef struct StartRange:
    i32 stop
    double rate


def position_shares(Segments segments, const double[::1] rates, by_length, Job job):
    """Return Σ rates[segment] · by_length[length] over the occurrences that cover each position."""
    weight_up_to = np.cumsum(by_length)
    changes = StartSums(segments, rates, weight_up_to).compute(job)
    changes[1:] -= end_sums(segments, rates, weight_up_to)[:len(changes) - 1]
    return np.cumsum(changes)


cdef end_sums(Segments segments, const double[::1] rates, const double[::1] weight_up_to):
    """Return the value of the occurrences whose last symbol is at each position."""
    cdef vector[double] path_sums = vector[double](segments.found.size())
    cdef Segment segment
    cdef size_t position
    cdef i32 number
    for number in segments.by_length:
        segment = segments.found[number]
        path_sums[number] = rates[number] * (
            weight_up_to[segment.length] - weight_up_to[segment.above]
        )
        if segment.parent != NONE:
            path_sums[number] += path_sums[segment.parent]
    result = np.zeros(segments.longest.size())
    cdef double[::1] sums = result
    for position in range(segments.longest.size()):
        if segments.longest[position] != NONE:
            sums[position] = path_sums[segments.longest[position]]
    return result


@cython.final
cdef class StartSums:
    """The value of the occurrences that start at each position."""

    cdef Segments segments
    cdef const double[::1] segment_rates, weight_up_to
    cdef i32 n
    # By start: its first occurrences are worth `sums` up to `since`, and then have `rates`.
    cdef double[::1] sums, rates
    cdef i32[::1] since
    # By start: where its longest repeat first starts, and that start's `sums` at the repeat's end.
    cdef i32[::1] sources
    cdef double[::1] source_sums
    # The starts whose longest repeat first ends at each position, as linked lists.
    cdef i32[::1] first_waiting, next_waiting

    def __init__(self, Segments segments, segment_rates, weight_up_to):
        self.segments = segments
        self.segment_rates = segment_rates
        self.weight_up_to = weight_up_to
        self.n = segments.longest.size()
        self.sums, self.rates, self.source_sums = np.zeros((3, self.n + 1))
        self.since = np.arange(self.n + 1, dtype=np.int32)
        self.sources, self.first_waiting, self.next_waiting = np.full(
            (3, self.n + 1), NONE, np.int32
        )

    def compute(self, Job job):
        cdef i32 start
        self.find_sources()
        self.sum_first_occurrences(job)
        result = np.zeros(self.n)
        cdef double[::1] repeats = result
        for start in range(self.n):
            if self.sources[start] != NONE:
                repeats[start] = repeats[self.sources[start]] + self.source_sums[start]
        return result + np.asarray(self.sums)[:self.n]

    cdef i32 longest_repeat(self, i32 position) noexcept:
        """Return the longest segment that ends here and has also ended earlier, or NONE."""
        cdef i32 number = self.segments.longest[position] if position < self.n else NONE
        while number != NONE and self.segments.found[number].stop == position + 1:
            number = self.segments.found[number].parent
        return number

    cdef void find_sources(self) noexcept:
        cdef const Segment* found = self.segments.found.data()
        cdef i32 previous = NONE
        cdef i32 position, current, reach, length, start
        for position in range(self.n + 1):
            current = self.longest_repeat(position)
            reach = 0 if current == NONE else found[current].length
            length = 0 if previous == NONE else found[previous].length
            # These repeats end just before this position, and do not go on through it.
            while length >= max(reach, 1):
                if length == found[previous].above:
                    previous = found[previous].parent
                start = position - length
                self.sources[start] = found[previous].stop - length
                self.next_waiting[start] = self.first_waiting[found[previous].stop]
                self.first_waiting[found[previous].stop] = start
                length -= 1
            previous = current

    cdef int sum_first_occurrences(self, Job job) except -1:
        cdef vector[StartRange] previous, current
        cdef i32 position, start
        previous.push_back(StartRange(self.n + 1, 0))
        for position in range(self.n + 1):
            start = self.first_waiting[position]
            while start != NONE:
                self.source_sums[start] = self.sum_before(self.sources[start], position)
                start = self.next_waiting[start]
            self.list_ranges(position, current)
            self.change_rates(previous, current, position)
            previous.swap(current)
            job.poll()
        return 0

    cdef int list_ranges(self, i32 position, vector[StartRange]& ranges) except -1:
        """List the starts of the first occurrences that end here. All others have the rate 0."""
        cdef const Segment* found = self.segments.found.data()
        cdef i32 number = self.segments.longest[position] if position < self.n else NONE
        cdef i32 repeat = self.longest_repeat(position)
        ranges.clear()
        if number != repeat:
            ranges.push_back(StartRange(position + 1 - found[number].length, 0))
        while number != repeat:
            ranges.push_back(
                StartRange(position + 1 - found[number].above, self.segment_rates[number])
            )
            number = found[number].parent
        ranges.push_back(StartRange(self.n + 1, 0))
        return 0

    cdef void change_rates(
        self, vector[StartRange]& previous, vector[StartRange]& current, i32 position
    ) noexcept:
        cdef size_t old = 0
        cdef size_t new = 0
        cdef i32 first = 0
        cdef i32 stop, start
        cdef double rate
        while first <= position:
            while previous[old].stop <= first:
                old += 1
            while current[new].stop <= first:
                new += 1
            stop = min(previous[old].stop, current[new].stop, position + 1)
            rate = current[new].rate
            if fabs(rate - previous[old].rate) > ROUNDING * fabs(rate):
                for start in range(first, stop):
                    self.sums[start] = self.sum_before(start, position)
                    self.rates[start] = rate
                    self.since[start] = position
            first = stop

    cdef inline double sum_before(self, i32 start, i32 position) noexcept:
        """Return the value of the start's first occurrences that end before this position."""
        return self.sums[start] + self.rates[start] * (
            self.weight_up_to[position - start] - self.weight_up_to[self.since[start] - start]
        )
