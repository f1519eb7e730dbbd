from libcpp.vector cimport vector

from .._core.runtime.common cimport NONE, PairTable, i32, i64
from .._core.runtime.job cimport Worker


cdef enum:
    ROOT = 0

cdef struct State:
    i32 symbol  # of its first transition, which is most states' only one
    i32 target
    i32 link
    i32 length

# The symbols of a state's further transitions, as a linked list.
cdef struct Branch:
    i32 symbol
    i32 next

# The longest suffix of the text read so far that the automaton knows.
cdef struct Match:
    i32 state
    i32 length


cdef class Automaton:
    cdef vector[State] states
    cdef vector[i32] first_branch
    cdef vector[Branch] branches
    cdef PairTable targets
    cdef vector[i32] by_length  # the states, shortest first
    cdef vector[i32] buckets

    cdef int reset(self, i64 n_symbols) except -1 nogil
    cdef i32 extend(self, i32 last, i32 symbol) except -1 nogil
    cdef i32 extend_trie(self, i32 last, i32 symbol) except -1 nogil
    cdef i32 split(self, i32 source, i32 symbol, i32 state) except -1 nogil
    cdef i32 add_state(self, i32 link, i32 length) except -1 nogil
    cdef int add_transition(self, i32 source, i32 symbol, i32 target) except -1 nogil
    cdef int sort_states(self, Worker worker) except -1 nogil


cdef inline i32 follow(Automaton automaton, i32 source, i32 symbol) noexcept nogil:
    cdef const State* state = &automaton.states[source]
    if state.symbol == symbol:
        return state.target
    if state.target == NONE or automaton.first_branch[source] == NONE:
        return NONE
    return automaton.targets.get(source, symbol)


cdef inline Match advance(Automaton automaton, Match match, i32 symbol) noexcept nogil:
    """Read one more symbol, in amortised constant time."""
    cdef i32 target = follow(automaton, match.state, symbol)
    while target == NONE:
        if match.state == ROOT:
            return match
        match.state = automaton.states[match.state].link
        match.length = automaton.states[match.state].length
        target = follow(automaton, match.state, symbol)
    match.state, match.length = target, match.length + 1
    return match


cdef inline Match shorten(Automaton automaton, Match match, i32 length) noexcept nogil:
    """The match's suffix of at most this length."""
    if match.length > length:
        match.length = length
        while match.state != ROOT and (
            automaton.states[automaton.states[match.state].link].length >= length
        ):
            match.state = automaton.states[match.state].link
    return match


# The substrings of one state that are longer than `above` and at most `length` long.
cdef struct Segment:
    i32 state
    i32 above
    i32 length
    i32 count  # in the text
    i32 stop  # where they first end in it
    i32 parent  # has the next shorter suffixes


cdef class Segments:
    cdef vector[Segment] found
    cdef vector[i32] longest  # the segment of the longest match at each position, or NONE
    cdef vector[i32] by_length  # the segments, shortest first
    cdef vector[i32] buckets
    cdef PairTable numbers  # of the segments, by state and length
    cdef PairTable latest_in_state

    cdef int find(
        self, Automaton automaton, const i32* z, i64 length, i32 max_length, Worker worker
    ) except -1 nogil
    cdef i32 add_suffixes(self, Automaton automaton, Match match, i32 stop) except -2 nogil
    cdef int sort_by_length(self, i32 longest) except -1 nogil
    cdef int link_within_states(self, Automaton automaton, Worker worker) except -1 nogil
