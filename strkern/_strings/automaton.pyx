"""The suffix automaton (Blumer et al. 1985): every substring of a text in at most 2n states.

A state stands for substrings that end at the same positions: the suffixes of its longest one,
of `length` symbols, down to but not including the longest one of its `link`.
"""

cimport cython
from libc.math cimport fabs

import numpy as np

from .._core.runtime.common cimport NONE, prefetch, to_array
from .._core.runtime.job cimport Job, tick
from .._core.samples.sequences cimport Sequences, length_of


@cython.final
cdef class Automaton:
    cdef int reset(self, i64 n_symbols) except -1 nogil:
        self.states.clear()
        self.first_branch.clear()
        self.branches.clear()
        self.targets.reset(min(n_symbols, 1 << 16))
        return self.add_state(NONE, 0)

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
        cdef i32 position, segment, rank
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
        # An occurrence of a segment is also one of its parent.
        for rank in range(<i32>self.found.size() - 1, -1, -1):
            child = &self.found[self.by_length[rank]]
            if child.parent != NONE:
                parent = &self.found[child.parent]
                parent.count += child.count
                parent.stop = min(parent.stop, child.stop)

    cdef i32 add_suffixes(self, Automaton automaton, Match match, i32 stop) except -2 nogil:
        """Return the match's segment, having added it and those of its links if they are new."""
        if match.length == 0:
            return NONE
        cdef i32 first = self.numbers.intern(match.state, match.length), segment = first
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

    def table(self):
        """Return the segments as a structured array."""
        return to_array(self.found.data(), self.found.size(), SEGMENT)


# One automaton of all the substrings of some samples, and what other texts have in common with it.
# The substrings of a match are those on its path of links to the root.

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
        cdef Worker worker = lone_worker(job)
        with nogil:
            self.build(worker)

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

    def segments(self, const i32[::1] symbols, Job job):
        cdef Segments segments = Segments()
        cdef Worker worker = lone_worker(job)
        cdef const i32* z = &symbols[0] if len(symbols) else NULL
        with nogil:
            segments.find(self.automaton, z, symbols.shape[0], self.max_length, worker)
        return segments


cdef Worker lone_worker(Job job):
    """Return a worker through which a loop on the calling thread sees Ctrl-C."""
    cdef Worker worker = Worker()
    worker.join(job, True)
    return worker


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


def position_shares(Segments segments, rates, by_length, Job job):
    """Return Σ rates[segment] · by_length[length] over the occurrences that cover each position."""
    table, weight_up_to = segments.table(), np.cumsum(by_length)
    values = rates * (weight_up_to[table["length"]] - weight_up_to[table["above"]])
    cdef double[::1] path_sums = values
    for number in segments.by_length:
        if segments.found[number].parent != NONE:
            path_sums[number] += path_sums[segments.found[number].parent]
    longest = to_array(segments.longest.data(), segments.longest.size(), np.int32)
    changes = StartSums(segments, rates, weight_up_to).compute(job)
    changes[1:] -= np.append(values, 0)[longest[:len(changes) - 1]]  # NONE reads the appended 0
    return np.cumsum(changes)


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
        self.segments, self.segment_rates, self.weight_up_to = segments, segment_rates, weight_up_to
        self.n = segments.longest.size()
        self.sums, self.rates, self.source_sums = np.zeros((3, self.n + 1))
        self.since = np.arange(self.n + 1, dtype=np.int32)
        self.sources, self.first_waiting, self.next_waiting = np.full((3, self.n + 1), NONE, "i4")

    def compute(self, Job job):
        cdef vector[StartRange] previous, current
        cdef double[::1] repeats = np.zeros(self.n)
        cdef i32 position, start
        self.find_sources()
        previous.push_back(StartRange(self.n + 1, 0))
        for position in range(self.n + 1):
            start = self.first_waiting[position]
            while start != NONE:
                self.source_sums[start] = self.sum_before(self.sources[start], position)
                start = self.next_waiting[start]
            self.list_ranges(position, current)
            self.change_rates(previous.data(), current.data(), position)
            previous.swap(current)
            job.poll()
        for start in range(self.n):
            if self.sources[start] != NONE:
                repeats[start] = repeats[self.sources[start]] + self.source_sums[start]
        return np.add(repeats, self.sums[:self.n])

    cdef i32 longest_repeat(self, i32 position) noexcept:
        """Return the longest segment that ends here and has also ended earlier, or NONE."""
        cdef i32 number = self.segments.longest[position] if position < self.n else NONE
        while number != NONE and self.segments.found[number].stop == position + 1:
            number = self.segments.found[number].parent
        return number

    cdef void find_sources(self) noexcept:
        cdef const Segment* found = self.segments.found.data()
        cdef i32 previous = NONE, position, current, reach, length, start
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

    cdef int list_ranges(self, i32 position, vector[StartRange]& ranges) except -1:
        """List the starts of the first occurrences that end here. All others have the rate 0."""
        cdef const Segment* found = self.segments.found.data()
        cdef i32 number = self.segments.longest[position] if position < self.n else NONE
        cdef i32 repeat = self.longest_repeat(position), stop = position + 1
        ranges.clear()
        if number != repeat:
            ranges.push_back(StartRange(stop - found[number].length, 0))
        while number != repeat:
            ranges.push_back(StartRange(stop - found[number].above, self.segment_rates[number]))
            number = found[number].parent
        ranges.push_back(StartRange(self.n + 1, 0))

    cdef void change_rates(self, StartRange* previous, StartRange* current, i32 position) noexcept:
        cdef size_t old = 0, new = 0
        cdef i32 first = 0, stop, start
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
