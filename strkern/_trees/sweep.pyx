"""Δ(u, v) for every node u of one tree and every subtree v of a forest, in Σᵤ |group of u| steps.

Each node u gets a row over the members of its group. The row starts at one, and each child of u
changes the members that the forest links to that child's group.

Subset trees (Collins and Duffy 2001): Δ = λ Π (1 + Δ(childᵢ, childᵢ)). A row holds Δ / λ.

Partial trees (Moschitti 2006): Δ = μ (λ² + Σ ending(i, j)), where the pairs of child subsequences
that end at children i and j are worth ending(i, j) = Δ(i, j) (1 + table[j]), and table[j] sums the
endings before both, decayed by λ for each child between. A row holds Δ / μλ².

A node's largest child is swept first and its other children are used up one by one, so only
O(log n) rows are alive at once, whatever the tree's shape.
"""

from libcpp.algorithm cimport copy_n
from libcpp.vector cimport vector

from .._core.gram.builder cimport Engine
from .._core.runtime.common cimport NONE, Wide, i32, i64, lift, number
from .._core.runtime.job cimport tick
from .._lexicon.similarity cimport Similarities, similarities_to
from .forest cimport FlatTree, Forest, Link, Member, Occurrence, Place, Trees, tree_of


cdef extern from "member_rows.hpp" namespace "strkern" nogil:
    void update_row(double* row, const double* terms, double value, i64 n, int simd)


# A table's cells are decayed all at once, by its scale, until that is this small.
cdef double LEAST_SCALE = 1e-20

cdef enum:
    # Few children have more later siblings than this.
    NEAR = 3

# A node whose sweep is under way. Rows and tables are indices in the engine's pool.
cdef struct Frame:
    i32 node
    i32 group
    i32 row
    i32 largest  # child
    i32 largest_row
    i32 child  # the next to be used; NONE until the largest has been swept
    i32 slot
    i32 table
    i32 table_size
    double table_scale


cdef inline void fill(TreeSweep self, number* row, double value, i64 n) noexcept nogil:
    cdef i64 i
    if number is double:
        update_row(row, NULL, value, n, self.job.simd)
    else:
        for i in range(n):
            row[i] = lift(value, row)


cdef inline void add_row_to(TreeSweep self, number* sums, number* row, i64 n) noexcept nogil:
    cdef i64 i
    if number is double:
        update_row(sums, row, 0, n, self.job.simd)
    else:
        for i in range(n):
            sums[i] = sums[i] + row[i]


cdef class TreeSweep(Engine):
    """Sweeps a row's tree through a forest of all the columns.

    If `pairwise`, it makes the forest of the row's tree alone, and sweeps each column through it.
    """

    cdef Trees trees
    cdef Forest forest
    cdef double decay, depth_decay, leaf_factor
    cdef double shares[NEAR + 1][NEAR]  # of an ending, by the number of later siblings and the gap
    cdef Similarities similarities
    cdef vector[Frame] frames
    cdef vector[vector[double]] pool
    cdef vector[i32] free_rows
    cdef vector[i32] met_groups
    cdef vector[i32] widths  # by group: its members in the columns at hand, or NONE if not yet met
    cdef vector[char] has_sums  # by group
    cdef vector[double] sums  # by member

    def __init__(self, trees, forest, decays, bint pairwise, Similarities similarities=None):
        self.trees, self.forest, self.similarities = trees, forest, similarities
        self.decay, self.depth_decay, leaf_weight = decays
        self.leaf_factor = leaf_weight ** 0.5
        self.pairwise, self.has_wide_rows = pairwise, True
        for n_later in range(NEAR + 1):
            for gap in range(NEAR):
                self.shares[n_later][gap] = self.decay ** gap if gap < n_later else 0

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        return fill_row(self, i, start, stop, values)

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        return fill_row(self, i, start, stop, values)


cdef int sweep(TreeSweep self, i64 i, i64 stop, number* kind) except -1 nogil:
    """Set `sums`, for the members of `met_groups` in trees before `stop`, to Σᵤ Δ(u, member)."""
    cdef FlatTree tree = tree_of(self.trees, i)
    cdef Frame* frame
    cdef i32 finished_row = NONE, finished_group = NONE, largest_group
    for met in self.met_groups:
        self.widths[met] = NONE
    self.met_groups.clear()
    self.widths.resize(self.forest.groups.size(), <i32>NONE)
    self.has_sums.resize(self.forest.groups.size())
    self.sums.resize(self.forest.members.size() * (sizeof(number) // sizeof(double)))
    cdef number* sums = <number*>self.sums.data()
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
            elif tree.sizes[frame.child] == 1 and not self.forest.partial:
                use_child(self, tree, frame, NONE, NONE, sums)
            else:
                push(self, tree, frame.child)
                break
        else:
            close_row(self, tree, frame, sums)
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
        self.frames.push_back(Frame(
            node=node, group=self.forest.group_of(tree, node), row=NONE, largest=largest,
            largest_row=NONE, child=NONE, slot=0, table=NONE, table_size=0, table_scale=1,
        ))
        node = largest


cdef inline int open_row(TreeSweep self, Frame* frame, i64 stop, number* sums) except -1 nogil:
    cdef const i32* first
    cdef i32 width
    if frame.group == NONE:
        return 0
    width = self.widths[frame.group]
    if width == NONE:
        first = &self.forest.members[self.forest.member_starts[frame.group]].first_tree
        width = n_below(first, sizeof(Member), self.forest.groups[frame.group].n_members, stop)
        self.widths[frame.group] = width
        self.met_groups.push_back(frame.group)
        self.has_sums[frame.group] = False
    frame.row = acquire(self, width * sizeof(number))
    frame.slot = self.forest.groups[frame.group].first_slot
    fill(self, <number*>self.pool[frame.row].data(), 1, width)
    return tick(self, width + 10)


cdef inline i32 n_below(const i32* keys, size_t stride, i32 n, i64 limit) noexcept nogil:
    """Return how many of n ascending keys, which lie `stride` bytes apart, are below the limit."""
    cdef i32 low = 0, high = n, middle
    while low < high:
        middle = low + (high - low) // 2
        if keys[middle * (stride // sizeof(i32))] < limit:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline int use_child(
    TreeSweep self, FlatTree tree, Frame* frame, i32 child_group, i32 child_row, number* kind
) except -1 nogil:
    cdef i32 key = NONE, first = 0, last = 0
    cdef number* below = NULL
    cdef bint more_follow
    if frame.row != NONE and child_row != NONE:
        key = self.forest.link_keys.get(frame.slot, child_group)
    if key != NONE:
        first, last = self.forest.link_starts[key], self.forest.link_starts[key + 1]
        below = <number*>self.pool[child_row].data()
    frame.child += tree.sizes[frame.child]
    if self.forest.partial:
        more_follow = frame.child < frame.node + tree.sizes[frame.node]
        add_child(self, frame, first, last, below, more_follow)
    else:
        multiply_child(self, frame, first, last, below)
        frame.slot += 1
    return release(self, child_row)


cdef inline void multiply_child(
    TreeSweep self, Frame* frame, i32 first, i32 last, number* below
) noexcept nogil:
    if first == last:
        return
    cdef number* row = <number*>self.pool[frame.row].data()
    cdef number one = lift(1, row), decay = lift(self.decay, row)
    cdef const Link* link = self.forest.links.data() + first
    cdef const Link* end = self.forest.links.data() + last
    cdef i32 width = self.widths[frame.group]
    while link < end and link.parent < width:
        row[link.parent] = row[link.parent] * (one + decay * below[link.child])
        link += 1


cdef int add_child(
    TreeSweep self, Frame* frame, i32 first, i32 last, number* below, bint more_follow
) except -1 nogil:
    """Add the subsequences that end at this child, and note them in the table for later ones."""
    cdef const Link* links = self.forest.links.data() + first
    cdef const Place* places = self.forest.places.data() + first
    cdef i32 n = last - first
    n = n_below(&links.parent, sizeof(Link), n, self.widths[frame.group]) if n else 0
    if n == 0:
        return decay_table(self, frame, 0, below) if more_follow and frame.table_size else 0
    if more_follow:
        return add_endings_to_table(self, frame, links, places, n, below)
    cdef number one = lift(1, below), depth_decay = lift(self.depth_decay, below)
    cdef number unit = depth_decay * lift(self.decay, below) * lift(self.decay, below)
    unit = unit * lift(frame.table_scale, below)
    cdef i32 table_size = frame.table_size, i
    cdef number* row = <number*>self.pool[frame.row].data()
    cdef number* table = <number*>self.pool[frame.table].data() if table_size else NULL
    cdef number ending
    for i in range(n):
        ending = below[links[i].child]
        if places[i].cell < table_size:
            ending = ending * (one + unit * table[places[i].cell])
        row[links[i].parent] = row[links[i].parent] + depth_decay * ending
    return tick(self, n)


cdef int add_endings_to_table(
    TreeSweep self, Frame* frame, const Link* links, const Place* places, i32 n, number* below
) except -1 nogil:
    """The links are taken from the last, so that each cell is read before this child adds to it."""
    cdef bint is_first = frame.table_size == 0
    decay_table(self, frame, places[n - 1].end + NEAR, below)
    cdef i32 scratch = acquire(self, n * (sizeof(number) + sizeof(Place))), first_far = n, i, gap
    cdef number* far_endings = <number*>self.pool[scratch].data()
    cdef Place* far_places = <Place*>(far_endings + n)
    cdef number* row = <number*>self.pool[frame.row].data()
    cdef number* table = <number*>self.pool[frame.table].data()
    cdef number one = lift(1, below), depth_decay = lift(self.depth_decay, below), ending
    cdef number unit = depth_decay * lift(self.decay, below) * lift(frame.table_scale, below)
    cdef number unscale = lift(1 / frame.table_scale, below)
    cdef const double* shares
    cdef number* cells
    cdef Place place
    for i in range(n - 1, -1, -1):
        place = places[i]
        cells = table + place.cell
        ending = below[links[i].child]
        if not is_first:
            ending = ending * (one + unit * cells[0])
        row[links[i].parent] = row[links[i].parent] + depth_decay * ending
        ending = ending * unscale
        # Adding some zeros costs less than a loop whose end is mispredicted.
        if place.end - place.cell <= NEAR + 1:
            shares = self.shares[place.end - place.cell - 1]
            for gap in range(NEAR):
                cells[gap + 1] = cells[gap + 1] + ending * lift(shares[gap], below)
        else:
            first_far -= 1
            far_endings[first_far] = ending
            far_places[first_far] = place
    spread(far_places + first_far, far_endings + first_far, n - first_far, self.decay, table)
    tick(self, n)
    return release(self, scratch)


cdef inline int decay_table(TreeSweep self, Frame* frame, i32 size, number* kind) except -1 nogil:
    """Charge for one more skipped child, and make sure of `size` cells."""
    cdef i32 cell, n_cells
    if frame.table == NONE:
        n_cells = self.forest.groups[frame.group].n_cells + NEAR
        frame.table = acquire(self, n_cells * sizeof(number))
    cdef number* table = <number*>self.pool[frame.table].data()
    if frame.table_scale * self.decay < LEAST_SCALE:
        for cell in range(frame.table_size):
            table[cell] = table[cell] * lift(frame.table_scale, kind) * lift(self.decay, kind)
        frame.table_scale = 1
    else:
        frame.table_scale *= self.decay
    fill(self, table + frame.table_size, 0, size - frame.table_size)
    frame.table_size = max(frame.table_size, size)
    return tick(self, frame.table_size)


cdef inline void spread(
    const Place* places, number* endings, i32 n, double step, number* table
) noexcept nogil:
    """Carry each ending to the later siblings, up to where the next one takes it over."""
    cdef number decay = lift(step, table), carried = lift(0, table)
    cdef i32 link, cell, stop
    cdef bint handed_over
    for link in range(n):
        carried = carried + endings[link]
        handed_over = link + 1 < n and places[link + 1].cell < places[link].end
        stop = places[link + 1].cell + 1 if handed_over else places[link].end
        for cell in range(places[link].cell + 1, stop):
            table[cell] = table[cell] + carried
            carried = carried * decay
        if not handed_over:
            carried = lift(0, table)


cdef int close_row(TreeSweep self, FlatTree tree, Frame* frame, number* sums) except -1 nogil:
    if frame.row == NONE:
        return 0
    cdef i32 first = self.forest.member_starts[frame.group], width = self.widths[frame.group], m
    cdef const Member* members = &self.forest.members[first]
    cdef number* row = <number*>self.pool[frame.row].data()
    cdef number leaf = lift(self.leaf_factor, sums), factor
    cdef const double* similarity
    if self.leaf_factor != 1:
        factor = leaf if tree.sizes[frame.node] == 1 else lift(1, sums)
        for m in range(width):
            row[m] = row[m] * (factor * leaf if members[m].is_leaf else factor)
    if 0 <= tree.labels[frame.node] < self.forest.n_smoothed:
        similarity = similarities_to(self.similarities, tree.labels[frame.node])
        for m in range(width):
            row[m] = row[m] * lift(similarity[members[m].label], sums)
    if self.has_sums[frame.group]:
        add_row_to(self, sums + first, row, width)
    else:
        copy_n(row, width, sums + first)
        self.has_sums[frame.group] = True
    return release(self, frame.table)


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


# Rows of a tree kernel: sweep a tree through a forest, and spread the sums to their trees.

cdef int fill_row(TreeSweep self, i64 i, i64 start, i64 stop, number* values) except -1 nogil:
    cdef i64 j
    if not self.pairwise:
        return add_tree(self, i, start, stop, values)
    self.forest.index(self.trees, i, i + 1, self)
    for j in range(start, stop):
        add_tree(self, j, i, i + 1, values + (j - start))
    return 0


cdef inline void add_occurrence(Occurrence at, const number* sums, number* values) noexcept nogil:
    values[at.tree] = values[at.tree] + lift(at.count, values) * sums[at.member]


cdef int add_tree(TreeSweep self, i64 i, i64 start, i64 stop, number* values) except -1 nogil:
    """Add the values of tree i with the forest's trees, which begin at `start`, up to `stop`."""
    cdef const Occurrence* occurrences
    cdef const number* sums
    cdef i32 group
    cdef i64 n, quarter, place, part
    sweep(self, i, stop, values)
    for group in self.met_groups:
        sums = <number*>self.sums.data() + self.forest.member_starts[group]
        occurrences = self.forest.occurrences.data() + self.forest.occurrence_starts[group]
        n = self.forest.occurrence_starts[group + 1] - self.forest.occurrence_starts[group]
        n = occurrences_before(occurrences, n, stop)
        # Neighbours often add to one tree, and so wait for each other. Four quarters do not.
        quarter = n // 4
        for place in range(quarter):
            for part in range(4):
                add_occurrence(occurrences[part * quarter + place], sums, values - start)
        for place in range(4 * quarter, n):
            add_occurrence(occurrences[place], sums, values - start)
        tick(self, n)


cdef inline i64 occurrences_before(const Occurrence* occurrences, i64 n, i64 stop) noexcept nogil:
    cdef const Occurrence* low = occurrences
    while n > 1:
        low += n // 2 * (low[n // 2].tree < stop)
        n -= n // 2
    return low - occurrences + (low.tree < stop)
