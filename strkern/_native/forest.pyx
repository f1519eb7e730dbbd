"""Trees merged so that each distinct subtree is stored once.

Subtrees that can match form a group. Links say which members of a group have, in one slot, a child
in a given other group: the only pairs for which a child's Δ is not zero. Everything is in order of
first use, so the part that belongs to the first n trees is a prefix of each list.
"""

cimport cython

from .common cimport NONE
from .job cimport Job, tick
from .trees cimport tree_of

ctypedef fused record:
    Link
    Occurrence


cdef int sort_by_key(
    vector[record]& unsorted, vector[i32]& keys, i64 n_keys,
    vector[record]& out, vector[i32]& starts,
) except -1 nogil:
    """A stable counting sort, after which key k has the records from starts[k] to starts[k + 1]."""
    cdef size_t i
    starts.assign(<size_t>n_keys + 2, 0)
    out.resize(unsorted.size())
    for i in range(keys.size()):
        starts[keys[i] + 2] += 1
    for i in range(2, starts.size()):
        starts[i] += starts[i - 1]
    for i in range(keys.size()):
        out[starts[keys[i] + 1]] = unsorted[i]
        starts[keys[i] + 1] += 1
    return 0


@cython.final
cdef class Forest:
    cdef int build(self, Trees trees, i64 start, i64 stop, Worker worker) except -1 nogil:
        """Index trees[start:stop], in place of whatever was here."""
        cdef i64 expected = min(trees.labels.starts[stop] - trees.labels.starts[start], 1 << 17)
        cdef FlatTree tree
        cdef i32 index, node
        self.productions.reset(min(expected, 256))
        self.subtree_ids.reset(expected)
        self.link_keys.reset(min(expected, 256))
        self.groups.clear()
        self.subtrees.clear()
        self.unsorted_occurrences.clear()
        self.occurrence_groups.clear()
        self.unsorted_links.clear()
        self.key_of_link.clear()
        self.n_slots = 0
        for index in range(start, stop):
            tree = tree_of(trees, index)
            self.node_subtrees.resize(tree.sizes[0])
            for node in range(tree.sizes[0] - 1, -1, -1):
                self.add_node(tree, node, index)
                tick(worker, 20)
        worker.check_in()
        return self.sort()

    cdef int add_node(self, FlatTree tree, i32 node, i32 index) except -1 nogil:
        cdef i32 number = self.subtree_ids.intern(NONE, tree.labels[node]), child = node + 1
        cdef Subtree* subtree
        while child < node + tree.sizes[node]:
            number = self.subtree_ids.intern(number, self.node_subtrees[child])
            child += tree.sizes[child]
        self.node_subtrees[node] = number
        while <i32>self.subtrees.size() <= number:
            self.subtrees.push_back(Subtree(group=NONE, rank=NONE, last_occurrence=NONE))
        if tree.sizes[node] == 1:
            return 0
        subtree = &self.subtrees[number]
        if subtree.group == NONE:
            self.add_member(tree, node)
        elif self.unsorted_occurrences[subtree.last_occurrence].tree == index:
            self.unsorted_occurrences[subtree.last_occurrence].count += 1
            return 0
        subtree.last_occurrence = self.unsorted_occurrences.size()
        self.unsorted_occurrences.push_back(Occurrence(tree=index, member=subtree.rank, count=1))
        self.occurrence_groups.push_back(subtree.group)
        return 0

    cdef int add_member(self, FlatTree tree, i32 node) except -1 nogil:
        cdef Subtree* subtree = &self.subtrees[self.node_subtrees[node]]
        cdef i32 number = self.productions.intern(NONE, tree.labels[node])
        cdef i32 child = node + 1, slot = 0
        cdef Subtree below
        cdef Group* group
        while child < node + tree.sizes[node]:
            number = self.productions.intern(number, tree.labels[child])
            child += tree.sizes[child]
            slot += 1
        while <i32>self.groups.size() <= number:
            self.groups.push_back(Group(0, 0, 0, 0, 0))
        group = &self.groups[number]
        if group.n_members == 0:
            group.first_slot = self.n_slots
            self.n_slots += slot
        subtree.group, subtree.rank = number, group.n_members
        group.n_members += 1
        child, slot = node + 1, group.first_slot
        while child < node + tree.sizes[node]:
            below = self.subtrees[self.node_subtrees[child]]
            if below.group != NONE:
                self.key_of_link.push_back(self.link_keys.intern(slot, below.group))
                self.unsorted_links.push_back(Link(parent=subtree.rank, child=below.rank))
            child += tree.sizes[child]
            slot += 1
        return 0

    cdef int sort(self) except -1 nogil:
        cdef i32 n_members = 0, position
        cdef Occurrence occurrence
        cdef Group* group
        cdef size_t number
        sort_by_key(
            self.unsorted_links, self.key_of_link, self.link_keys.size(),
            self.links, self.link_starts,
        )
        sort_by_key(
            self.unsorted_occurrences, self.occurrence_groups, self.groups.size(),
            self.occurrences, self.occurrence_starts,
        )
        self.first_trees.clear()
        for number in range(self.groups.size()):
            group = &self.groups[number]
            group.first_member, group.first_occurrence = n_members, self.occurrence_starts[number]
            group.n_occurrences = self.occurrence_starts[number + 1] - group.first_occurrence
            for position in range(group.first_occurrence, self.occurrence_starts[number + 1]):
                occurrence = self.occurrences[position]
                if group.first_member + occurrence.member == n_members:
                    self.first_trees.push_back(occurrence.tree)
                    n_members += 1
        return 0

    cdef i32 group_of(self, FlatTree tree, i32 node) noexcept nogil:
        """The group that a node of any tree can match, or NONE."""
        cdef i32 child = node + 1, number
        if tree.sizes[node] == 1:
            return NONE
        number = self.productions.get(NONE, tree.labels[node])
        while child < node + tree.sizes[node] and number != NONE:
            number = self.productions.get(number, tree.labels[child])
            child += tree.sizes[child]
        return number if number != NONE and self.groups[number].n_members else NONE


@cython.final
cdef class Planter(Worker):
    cdef Forest forest
    cdef Trees trees
    cdef i64 start, stop

    def __init__(self, forest, trees, start, stop):
        self.forest, self.trees, self.start, self.stop = forest, trees, start, stop

    cdef int run(self, i64 item) except -1 nogil:
        return self.forest.build(self.trees, self.start, self.stop, self)


def merge(Trees trees, i64 stop, Job job):
    """The forest of trees[:stop]."""
    forest = Forest()
    job.run(lambda: Planter(forest, trees, 0, stop), 1)
    return forest


def count_cells(Trees trees, i64 i, i64 j, Job job):
    """The values of Δ that sweeping tree i through tree j computes."""
    cdef Forest forest = Forest()
    cdef FlatTree tree = tree_of(trees, i)
    cdef double cells = 0
    cdef i32 node, group
    job.run(lambda: Planter(forest, trees, j, j + 1), 1)
    for node in range(tree.sizes[0]):
        group = forest.group_of(tree, node)
        if group != NONE:
            cells += forest.groups[group].n_members
        if node % 4096 == 0:
            job.check_in()
    return cells
