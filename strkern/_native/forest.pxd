from libcpp.vector cimport vector

from .common cimport PairTable, i32, i64
from .job cimport Worker
from .trees cimport FlatTree, Trees


# The distinct subtrees that have one production. Its members are ranked by first use.
cdef struct Group:
    i32 first_member
    i32 n_members
    i32 first_occurrence
    i32 n_occurrences
    i32 first_slot  # numbers the group's child positions through the whole forest

# Member `parent` of one group has member `child` of another as a child.
cdef struct Link:
    i32 parent
    i32 child

cdef struct Occurrence:
    i32 tree
    i32 member
    i32 count

cdef struct Subtree:
    i32 group
    i32 rank
    i32 last_occurrence


cdef class Forest:
    cdef vector[Group] groups
    cdef vector[i32] first_trees  # by member
    cdef vector[Occurrence] occurrences  # by group, then tree
    cdef vector[Link] links  # by key, then parent
    cdef vector[i32] link_starts
    cdef PairTable productions, link_keys

    cdef PairTable subtree_ids
    cdef vector[Subtree] subtrees
    cdef vector[i32] node_subtrees, occurrence_groups, key_of_link, occurrence_starts
    cdef vector[Occurrence] unsorted_occurrences
    cdef vector[Link] unsorted_links
    cdef i32 n_slots

    cdef int build(self, Trees trees, i64 start, i64 stop, Worker worker) except -1 nogil
    cdef int add_node(self, FlatTree tree, i32 node, i32 index) except -1 nogil
    cdef int add_member(self, FlatTree tree, i32 node) except -1 nogil
    cdef int sort(self) except -1 nogil
    cdef i32 group_of(self, FlatTree tree, i32 node) noexcept nogil
