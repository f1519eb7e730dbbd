"""The subset-tree kernel (Collins and Duffy 2001) of one tree with a whole forest.

Δ(u, v) = λ Π (1 + Δ(childᵢ(u), childᵢ(v))) for nodes with one production. Each node u of the tree
gets a row: Δ(u, v) / λ for every member v of its group. The row starts at one, and each child
multiplies the members that the forest links to that child's group. Rows are summed by member, and
the sums are spread to the trees where the members occur. The cost is Σᵤ |group of u|.

A node's largest child is swept first and its other children are used up one by one, so only
O(log n) rows are alive at once, whatever the tree's shape.
"""

cimport cython
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

from .common cimport NONE, Wide, i32, i64, lift, number
from .forest cimport Forest, Group, Link, Occurrence
from .gram cimport Engine
from .job cimport tick
from .trees cimport FlatTree, Trees, tree_of

# A node whose sweep is under way. Rows are indices in the engine's pool.
cdef struct Frame:
    i32 node
    i32 group
    i32 row
    i32 largest  # child
    i32 largest_row
    i32 child  # the next to be used; NONE until the largest has been swept
    i32 slot


cdef class TreeSweep(Engine):
    cdef Trees trees
    cdef Forest forest
    cdef double decay
    cdef vector[Frame] frames
    cdef vector[vector[double]] pool
    cdef vector[i32] free_rows
    cdef vector[i32] met_groups
    cdef vector[i32] widths  # by group: its members in the columns at hand, or NONE if not yet met
    cdef vector[double] sums  # by member

    def __init__(self, Trees trees, Forest forest, double decay):
        self.trees, self.forest, self.decay = trees, forest, decay
        self.has_wide_rows = True


@cython.final
cdef class SharedSubtrees(TreeSweep):
    """Sweeps a row's tree through the forest of all columns."""

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        return add_tree(self, i, start, stop, values)

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        return add_tree(self, i, start, stop, values)


@cython.final
cdef class PairwiseTrees(TreeSweep):
    """Makes a forest of the row's tree alone, and sweeps each column through it."""

    def __init__(self, Trees trees, double decay):
        super().__init__(trees, Forest(), decay)
        self.pairwise = True

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        return add_pairs(self, i, start, stop, values)

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        return add_pairs(self, i, start, stop, values)


cdef int add_pairs(TreeSweep self, i64 i, i64 start, i64 stop, number* values) except -1 nogil:
    cdef i64 j
    self.forest.build(self.trees, i, i + 1, self)
    for j in range(start, stop):
        add_tree(self, j, i, i + 1, values + (j - start))
    return 0


cdef int add_tree(TreeSweep self, i64 i, i64 start, i64 stop, number* values) except -1 nogil:
    """Add the values of tree i with the forest's trees, which begin at `start`, up to `stop`."""
    cdef const Occurrence* occurrence
    cdef const Occurrence* end
    cdef const number* sums
    cdef Group group
    self.widths.resize(self.forest.groups.size(), <i32>NONE)
    self.sums.resize(self.forest.first_trees.size() * (sizeof(number) // sizeof(double)))
    sweep(self, tree_of(self.trees, i), stop, <number*>self.sums.data())
    for met in self.met_groups:
        group, self.widths[met] = self.forest.groups[met], NONE
        sums = <number*>self.sums.data() + group.first_member
        occurrence = &self.forest.occurrences[group.first_occurrence]
        end = occurrence + group.n_occurrences
        while occurrence < end and occurrence.tree < stop:
            values[occurrence.tree - start] = (
                values[occurrence.tree - start]
                + lift(occurrence.count, values) * sums[occurrence.member]
            )
            occurrence += 1
        tick(self, group.n_occurrences)
    self.met_groups.clear()
    return 0


cdef int sweep(TreeSweep self, FlatTree tree, i64 stop, number* sums) except -1 nogil:
    cdef Frame* frame
    cdef i32 finished_row = NONE, finished_group = NONE, largest_group
    push(self, tree, 0)
    while not self.frames.empty():
        frame = &self.frames.back()
        if frame.child == NONE:
            frame.largest_row = finished_row if frame.largest != NONE else NONE
            frame.child = frame.node + 1
            open_row(self, frame, stop, sums)
        else:
            use_child(self, tree, frame, finished_group, finished_row, sums)
        while frame.child < frame.node + tree.sizes[frame.node]:
            if frame.child == frame.largest:
                largest_group = self.forest.group_of(tree, frame.largest)
                use_child(self, tree, frame, largest_group, frame.largest_row, sums)
            elif tree.sizes[frame.child] == 1:
                use_child(self, tree, frame, NONE, NONE, sums)
            else:
                push(self, tree, frame.child)
                break
        else:
            close_row(self, frame, sums)
            finished_group, finished_row = frame.group, frame.row
            self.frames.pop_back()
    return release(self, finished_row)


cdef int push(TreeSweep self, FlatTree tree, i32 node) except -1 nogil:
    """Open frames for a node, its largest child, that one's largest child, and so on."""
    cdef i32 largest, largest_size, child
    while node != NONE:
        largest, largest_size, child = NONE, 1, node + 1
        while child < node + tree.sizes[node]:
            if tree.sizes[child] > largest_size:
                largest, largest_size = child, tree.sizes[child]
            child += tree.sizes[child]
        self.frames.push_back(
            Frame(node, self.forest.group_of(tree, node), NONE, largest, NONE, NONE, 0)
        )
        node = largest
    return 0


cdef inline int open_row(TreeSweep self, Frame* frame, i64 stop, number* sums) except -1 nogil:
    cdef i32 width, member
    cdef i32* first_trees
    cdef number* row
    cdef Group group
    if frame.group == NONE:
        return 0
    group, width = self.forest.groups[frame.group], self.widths[frame.group]
    if width == NONE:
        first_trees = &self.forest.first_trees[group.first_member]
        width = lower_bound(first_trees, first_trees + group.n_members, <i32>stop) - first_trees
        self.widths[frame.group] = width
        self.met_groups.push_back(frame.group)
        for member in range(width):
            sums[group.first_member + member] = lift(0, sums)
    frame.row, frame.slot = acquire(self, width * sizeof(number)), group.first_slot
    row = <number*>self.pool[frame.row].data()
    for member in range(width):
        row[member] = lift(1, sums)
    return tick(self, width + 10)


cdef inline int use_child(
    TreeSweep self, FlatTree tree, Frame* frame, i32 child_group, i32 child_row, number* kind
) except -1 nogil:
    cdef number one = lift(1, kind), decay = lift(self.decay, kind)
    cdef const Link* link
    cdef const Link* end
    cdef const number* below
    cdef number* row
    cdef i32 key = NONE, width
    if frame.row != NONE and child_row != NONE:
        key = self.forest.link_keys.get(frame.slot, child_group)
    if key != NONE:
        row, width = <number*>self.pool[frame.row].data(), self.widths[frame.group]
        below = <number*>self.pool[child_row].data()
        link = self.forest.links.data() + self.forest.link_starts[key]
        end = self.forest.links.data() + self.forest.link_starts[key + 1]
        while link < end and link.parent < width:
            row[link.parent] = row[link.parent] * (one + decay * below[link.child])
            link += 1
    frame.child += tree.sizes[frame.child]
    frame.slot += 1
    return release(self, child_row)


cdef inline void close_row(TreeSweep self, Frame* frame, number* sums) noexcept nogil:
    cdef const number* row
    cdef i32 member
    if frame.row != NONE:
        row = <number*>self.pool[frame.row].data()
        sums += self.forest.groups[frame.group].first_member
        for member in range(self.widths[frame.group]):
            sums[member] = sums[member] + row[member]


cdef inline i32 acquire(TreeSweep self, size_t n_bytes) except -1 nogil:
    cdef i32 row = self.pool.size()
    if self.free_rows.empty():
        self.pool.resize(row + 1)
    else:
        row = self.free_rows.back()
        self.free_rows.pop_back()
    if self.pool[row].size() * sizeof(double) < n_bytes:
        self.pool[row].resize(n_bytes // sizeof(double))
    return row


cdef inline int release(TreeSweep self, i32 row) except -1 nogil:
    if row != NONE:
        self.free_rows.push_back(row)
    return 0
