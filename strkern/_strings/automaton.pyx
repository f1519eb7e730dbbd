"""The suffix automaton (Blumer et al. 1985): every substring of a text in at most 2n states.

A state stands for substrings that end at the same positions: the suffixes of its longest one,
of `length` symbols, down to but not including the longest one of its `link`.
"""

cimport cython
from libc.math cimport fabs

import numpy as np

from .._core.runtime.common cimport NONE, prefetch, to_array
from .._core.runtime.job cimport Job, tick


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
            shorter = NONE
            # No shorter segment fits in its state, which is so for most.
            if segment.length > segment.above + 1:
                shorter = self.latest_in_state.get(0, segment.state)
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


# For each position of a text, the summed values of the substring occurrences that cover it.
#
# An occurrence is worth its segment's rate times a weight for its length. The shares are the
# running sum of what starts at each position, less what ends there.
#
# What ends at a position is a path in the tree of segments. What starts there is, up to some
# length, a repeat of what started earlier, whose sum is reused. So only first occurrences are
# visited, and those with one start are summed at once for as long as their rate stays the same. The
# cost is linear in the text, its segments and those changes of rate, however often a substring
# repeats.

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
        self.sources, self.first_waiting, self.next_waiting = np.full((3, self.n + 1), NONE, "i4")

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
