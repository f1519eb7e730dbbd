from libcpp.vector cimport vector

from .._core.runtime.common cimport PairTable, i32, i64
from .._core.runtime.job cimport Worker
from .._core.samples.sequences cimport Sequences


# Nodes in preorder. A node's first child follows it, and a sibling follows `sizes` nodes later.
cdef struct FlatTree:
    const i32* labels
    const i32* sizes


cdef class Trees:
    cdef readonly Sequences labels
    cdef readonly object sizes
    cdef const i32* size_data


cdef inline FlatTree tree_of(Trees trees, i64 i) noexcept nogil:
    cdef i64 start = trees.labels.starts[i]
    return FlatTree(labels=trees.labels.data + start, sizes=trees.size_data + start)


# The distinct subtrees that can match one node. Its members are ranked by first use.
cdef struct Group:
    i32 n_members
    i32 first_slot  # numbers the group's child positions through the whole forest
    i32 n_cells  # its members' children, laid end to end

cdef struct Member:
    i32 first_tree
    i32 label
    bint is_leaf

# Member `parent` of one group has member `child` of another as a child.
cdef struct Link:
    i32 parent
    i32 child

# Where a link's child stands among its group's cells, and where its siblings end.
cdef struct Place:
    i32 cell
    i32 end

cdef struct Occurrence:
    i32 tree
    i32 member
    i32 count

cdef struct Subtree:
    i32 group
    i32 rank
    i32 last_occurrence


cdef class Forest:
    cdef bint partial
    cdef i32 n_smoothed
    cdef PairTable group_keys, link_keys
    cdef vector[Group] groups
    cdef vector[Member] members  # by group
    cdef vector[Occurrence] occurrences  # by group, then tree
    cdef vector[Link] links  # by key, then parent
    cdef vector[Place] places  # beside the links, for partial trees
    cdef vector[i32] member_starts, occurrence_starts, link_starts

    # Only for building.
    cdef PairTable subtree_ids
    cdef vector[Subtree] subtrees
    cdef vector[i32] node_subtrees, group_of_member, group_of_occurrence, key_of_link
    cdef i32 n_slots

    cdef int index(self, Trees trees, i64 start, i64 stop, Worker worker) except -1 nogil
    cdef int add_node(self, FlatTree tree, i32 node, i32 index) except -1 nogil
    cdef int add_member(self, FlatTree tree, i32 node, i32 index) except -1 nogil
    cdef i32 group_of(self, FlatTree tree, i32 node) noexcept nogil
