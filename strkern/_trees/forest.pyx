"""How trees are stored: as flat arrays, and as a forest of their distinct subtrees."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport NONE, PairTable, to_array
from .._core.runtime.job cimport Job, tick
from .._core.samples.sequences cimport Numbering, Text, number_of, spelling_step, text_of


MAX_NODES = 10**8


cdef class Trees:
    def __init__(self, Sequences labels, sizes):
        cdef const i32[::1] view = sizes
        self.labels, self.sizes = labels, sizes
        self.size_data = &view[0] if len(sizes) else NULL


cdef inline i64 skip_spaces(str text, i64 position) except -1:
    while position < len(text) and text[position] in " \t\n\r\f\v":
        position += 1
    return position


cdef inline i64 skip_label(str text, i64 position) except -1:
    while position < len(text) and text[position] not in "() \t\n\r\f\v":
        position += 1
    return position


cdef i64 count_labels(str text) except -1:
    cdef i64 count = 0, position = 0, stop
    while position < len(text):
        stop = skip_label(text, position)
        count += stop > position
        position = stop + 1
    return count


@cython.final
cdef class TreeEncoder:
    """Collects trees. After an error it is of no more use."""

    cdef dict numbers
    cdef vector[i32] labels, sizes
    cdef vector[i64] offsets
    # A trie of the labels parsed so far, so that only a new one costs a Python string.
    cdef PairTable spellings
    cdef vector[i32] number_of_spelling

    def __init__(self):
        self.numbers = {}
        self.offsets.push_back(0)

    cdef i32 label_number(self, label) except -1:
        return self.numbers.setdefault(label, len(self.numbers))

    cdef i32 label_at(self, str text, i64 start, i64 stop) except -1:
        cdef i32 spelling = NONE
        cdef Text characters = text_of(text)
        cdef i64 position = start
        while position < stop:
            spelling = self.spellings.intern(spelling, spelling_step(characters, &position, stop))
        if <i32>self.number_of_spelling.size() <= spelling:
            self.number_of_spelling.resize(2 * spelling + 1, <i32>NONE)
        if self.number_of_spelling[spelling] == NONE:
            self.number_of_spelling[spelling] = self.label_number(text[start:stop])
        return self.number_of_spelling[spelling]

    def add_nodes(self, list labels, const i32[::1] sizes):
        cdef i64 node
        for node in range(len(labels)):
            self.labels.push_back(self.label_number(labels[node]))
            self.sizes.push_back(sizes[node])
            PyErr_CheckSignals()
        self.offsets.push_back(self.sizes.size())

    def add_brackets(self, str text):
        cdef vector[i32] open_nodes
        cdef vector[i64] openings
        cdef i64 position = skip_spaces(text, 0), start, stop, wrapper = NONE
        if position == len(text):
            raise ValueError(f"it is blank up to character {position}")
        if text[position] != "(":
            raise ValueError(f'expected "(" at character {position}')
        if len(text) > MAX_NODES and count_labels(text) > MAX_NODES:
            raise ValueError(f"the tree has more than the limit of {MAX_NODES:,} nodes")
        start = skip_spaces(text, position + 1)
        if start < len(text) and text[start] == "(":
            wrapper, position = position, start
        while True:
            if position == len(text):
                raise ValueError(f'the "(" at character {openings.back()} is never closed')
            if text[position] == ")":
                self.sizes[open_nodes.back()] = self.sizes.size() - open_nodes.back()
                open_nodes.pop_back()
                openings.pop_back()
                stop = position + 1
            else:
                start = position
                if text[position] == "(":
                    open_nodes.push_back(self.sizes.size())
                    openings.push_back(position)
                    start = skip_spaces(text, position + 1)
                stop = skip_label(text, start)
                if stop == start:
                    raise ValueError(f'the "(" at character {position} has no label')
                self.labels.push_back(self.label_at(text, start, stop))
                self.sizes.push_back(1)
                if self.sizes.size() % 65536 == 0:
                    PyErr_CheckSignals()
            position = skip_spaces(text, stop)
            if open_nodes.empty():
                break
        self.offsets.push_back(self.sizes.size())
        check_end(text, position, wrapper)

    def finish(self):
        labels = to_array(self.labels.data(), self.labels.size(), np.int32)
        offsets = to_array(self.offsets.data(), self.offsets.size(), np.int64)
        sizes = to_array(self.sizes.data(), self.sizes.size(), np.int32)
        return Trees(Sequences(labels, offsets, list(self.numbers)), sizes)


cdef void check_end(str text, i64 position, i64 wrapper):
    """Only the end of an unlabelled outer bracket, opened at `wrapper`, may follow the tree."""
    if wrapper != NONE:
        if position == len(text):
            raise ValueError(f'the "(" at character {wrapper} is never closed')
        if text[position] != ")":
            fault = f"has no label, and a second child at character {position}"
            raise ValueError(f'the "(" at character {wrapper} {fault}')
        position = skip_spaces(text, position + 1)
    if position < len(text):
        raise ValueError(f"the tree ends, but {text[position]!r} follows at character {position}")


def number_subtrees(Trees trees, Numbering numbering, Job job, bint productions=False):
    """The number of the complete subtree at each node, or of its production alone."""
    cdef const i32* sizes = trees.size_data
    cdef i64 node, child
    cdef i32 below
    result = np.empty(len(trees.sizes), np.int32)
    cdef i32[::1] numbers = result
    for node in range(numbers.shape[0] - 1, -1, -1):
        numbers[node], child = number_of(numbering, NONE, trees.labels.data[node]), node + 1
        while child < node + sizes[node]:
            below = trees.labels.data[child] if productions else numbers[child]
            numbers[node] = number_of(numbering, numbers[node], below)
            child += sizes[child]
        # Without an end, the first children of a node would be taken for a subtree of their own.
        numbers[node] = number_of(numbering, numbers[node], NONE)
        if node % 4096 == 0:
            job.poll()
    return result


# Trees merged so that each distinct subtree is stored once.
#
# Subtrees that can match form a group: by production for subset trees, and by label for partial
# trees, where the first `n_smoothed` labels are one group since they match by degrees. Links say
# which members of a group have a child in a given other group (for subset trees, in a given slot):
# the only pairs for which a child's Δ is not zero. Everything is in order of first use, so the part
# that belongs to the first n trees is a prefix of each list.

# Starts a key, and is no number of one.
cdef enum:
    START = -2

ctypedef fused record:
    Link
    Member
    Occurrence
    Place


cdef int sort_by_key(
    vector[record]& records, vector[i32]& keys, i64 n_keys, vector[i32]& starts
) except -1 nogil:
    """A stable counting sort, after which key k has the records from starts[k] to starts[k + 1]."""
    cdef vector[record] unsorted = records
    cdef size_t i
    starts.assign(<size_t>n_keys + 2, 0)
    for i in range(keys.size()):
        starts[keys[i] + 2] += 1
    for i in range(2, starts.size()):
        starts[i] += starts[i - 1]
    for i in range(keys.size()):
        records[starts[keys[i] + 1]] = unsorted[i]
        starts[keys[i] + 1] += 1


cdef inline i32 group_label(Forest forest, i32 label) noexcept nogil:
    return 0 if 0 <= label < forest.n_smoothed else label


@cython.final
cdef class Forest:
    def __init__(self, bint partial, i32 n_smoothed):
        self.partial, self.n_smoothed = partial, n_smoothed

    def build(self, Trees trees, i64 start, i64 stop, Job job):
        """Index trees[start:stop], and return the forest."""
        cdef Worker worker = Worker()
        worker.join(job, True)
        with nogil:
            self.index(trees, start, stop, worker)
        return self

    def count_cells(self, Trees trees, i64 i, Job job):
        """The size of the dynamic program that sweeps tree i through the forest."""
        cdef FlatTree tree = tree_of(trees, i)
        cdef double cells = 0
        cdef i32 node, group, child
        for node in range(tree.sizes[0]):
            group, child = self.group_of(tree, node), node + 1
            if group != NONE:
                cells += self.groups[group].n_members
                while self.partial and child < node + tree.sizes[node]:
                    cells += self.groups[group].n_cells
                    child += tree.sizes[child]
            if node % 4096 == 0:
                job.poll()
        return cells

    cdef int index(self, Trees trees, i64 start, i64 stop, Worker worker) except -1 nogil:
        """Index trees[start:stop], in place of whatever was here."""
        cdef i64 expected = min(trees.labels.starts[stop] - trees.labels.starts[start], 1 << 17)
        cdef FlatTree tree
        cdef i32 index, node
        self.subtree_ids.reset(expected)
        self.group_keys.reset(min(expected, 256))
        self.link_keys.reset(min(expected, 256))
        self.groups.clear()
        self.subtrees.clear()
        self.members.clear()
        self.group_of_member.clear()
        self.occurrences.clear()
        self.group_of_occurrence.clear()
        self.links.clear()
        self.places.clear()
        self.key_of_link.clear()
        self.n_slots = 0
        for index in range(start, stop):
            tree = tree_of(trees, index)
            self.node_subtrees.resize(tree.sizes[0])
            for node in range(tree.sizes[0] - 1, -1, -1):
                self.add_node(tree, node, index)
                tick(worker, 20)
        cdef i64 n_groups = self.groups.size()
        sort_by_key(self.members, self.group_of_member, n_groups, self.member_starts)
        sort_by_key(self.occurrences, self.group_of_occurrence, n_groups, self.occurrence_starts)
        tick(worker, self.occurrences.size())
        sort_by_key(self.links, self.key_of_link, self.link_keys.size(), self.link_starts)
        if self.partial:
            sort_by_key(self.places, self.key_of_link, self.link_keys.size(), self.link_starts)

    cdef int add_node(self, FlatTree tree, i32 node, i32 index) except -1 nogil:
        cdef i32 number = self.subtree_ids.intern(START, tree.labels[node]), child = node + 1
        cdef Subtree* subtree
        while child < node + tree.sizes[node]:
            number = self.subtree_ids.intern(number, self.node_subtrees[child])
            child += tree.sizes[child]
        self.node_subtrees[node] = number
        while <i32>self.subtrees.size() <= number:
            self.subtrees.push_back(Subtree(group=NONE, rank=NONE, last_occurrence=NONE))
        if tree.sizes[node] == 1 and not self.partial:
            return 0
        subtree = &self.subtrees[number]
        if subtree.group == NONE:
            self.add_member(tree, node, index)
        elif self.occurrences[subtree.last_occurrence].tree == index:
            self.occurrences[subtree.last_occurrence].count += 1
            return 0
        subtree.last_occurrence = self.occurrences.size()
        self.occurrences.push_back(Occurrence(tree=index, member=subtree.rank, count=1))
        self.group_of_occurrence.push_back(subtree.group)

    cdef int add_member(self, FlatTree tree, i32 node, i32 index) except -1 nogil:
        cdef Subtree* subtree = &self.subtrees[self.node_subtrees[node]]
        cdef i32 number = self.group_keys.intern(START, group_label(self, tree.labels[node]))
        cdef i32 child = node + 1, n_children = 0, position
        cdef Subtree below
        cdef Group* group
        while child < node + tree.sizes[node]:
            if not self.partial:
                number = self.group_keys.intern(number, tree.labels[child])
            child += tree.sizes[child]
            n_children += 1
        while <i32>self.groups.size() <= number:
            self.groups.push_back(Group(0, 0, 0))
        group, child = &self.groups[number], node + 1
        if group.n_members == 0:
            group.first_slot = self.n_slots
            self.n_slots += 1 if self.partial else n_children
        subtree.group, subtree.rank = number, group.n_members
        self.members.push_back(Member(index, tree.labels[node], n_children == 0))
        self.group_of_member.push_back(number)
        for position in range(n_children):
            below = self.subtrees[self.node_subtrees[child]]
            child += tree.sizes[child]
            if below.group == NONE:
                continue
            self.links.push_back(Link(parent=subtree.rank, child=below.rank))
            self.key_of_link.push_back(
                self.link_keys.intern(group.first_slot + position * (not self.partial), below.group)
            )
            if self.partial:
                self.places.push_back(Place(group.n_cells + position, group.n_cells + n_children))
        group.n_members += 1
        group.n_cells += n_children

    cdef i32 group_of(self, FlatTree tree, i32 node) noexcept nogil:
        """The group that a node of any tree can match, or NONE."""
        cdef i32 child = node + 1
        cdef i32 number = self.group_keys.get(START, group_label(self, tree.labels[node]))
        while not self.partial and child < node + tree.sizes[node] and number != NONE:
            number = self.group_keys.get(number, tree.labels[child])
            child += tree.sizes[child]
        return number if number != NONE and self.groups[number].n_members else NONE
