"""The suffix automaton (Blumer et al. 1985): every substring of a text in at most 2n states.

A state stands for substrings that end at the same positions: the suffixes of its longest one,
of `length` symbols, down to but not including the longest one of its `link`.
"""

cimport cython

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
