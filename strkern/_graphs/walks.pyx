"""Collects graphs' edges, and numbers what can be seen by walking them."""

cimport cython
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

import numpy as np

from .._core.features.space import check_room
from .._core.runtime.common cimport NONE, PairTable, i32, i64, to_array
from .._core.runtime.job cimport Job, Worker, tick
from .._core.samples.sequences cimport Numbering, number_of


def read_networkx(graph, node_label):
    """Return the nodes' labels, their numbers by name, and their neighbours."""
    cdef dict numbers = {}
    cdef list labels = [], around
    for node, attributes in graph.nodes(data=True):
        numbers[node] = len(labels)
        labels.append(None if node_label is None else attributes[node_label])
    around = [None] * len(labels)
    for node, edges in graph.adjacency():
        around[numbers[node]] = edges
    return labels, numbers, around


def collect_edges(graphs):
    """Return each graph's node labels and edge labels, then `first_edges` and `neighbours`."""
    cdef vector[i64] first_edges = vector[i64](1), neighbours
    cdef list all_labels = [], all_edge_labels = []
    cdef i64 first
    for labels, numbers, around, edge_labels in graphs:
        all_labels.append(labels)
        all_edge_labels.append(edge_labels)
        first = first_edges.size() - 1
        for edges in <list>around:
            for node in <dict>edges if type(edges) is dict else dict(edges):
                neighbours.push_back(first + <i64>numbers[node])
            first_edges.push_back(neighbours.size())
    starts = to_array(first_edges.data(), first_edges.size(), np.int64)
    ends = to_array(neighbours.data(), neighbours.size(), np.int64)
    return all_labels, all_edge_labels, starts, ends


# Marks in a spelling, none of which is a number. Edge labels count down from the last.
cdef enum:
    LABEL = -2
    ALONE = -3
    EDGE = -5


def number_colours(graphs, i64 n_iter, Numbering numbering, Job job):
    """Each node's colour in each round of Weisfeiler-Lehman (Shervashidze et al. 2011)."""
    cdef const i32[::1] labels = graphs.labels.symbols, edge_labels = graphs.edge_labels.symbols
    cdef const i64[::1] first_edges = graphs.first_edges, neighbours = graphs.neighbours
    cdef vector[pair[i32, i32]] around
    cdef i64 node, edge, step
    cdef i32 colour
    result = np.empty((labels.shape[0], n_iter + 1), np.int32)
    cdef i32[:, ::1] colours = result
    # Most edges spell something new in each round, so the table would have to grow many times.
    if numbering.table.size() == 0:
        numbering.table.reset(min(n_iter * neighbours.shape[0], 1 << 18))
    for node in range(labels.shape[0]):
        colours[node, 0] = number_of(numbering, LABEL, labels[node])
    for step in range(n_iter):
        for node in range(labels.shape[0]):
            around.clear()
            for edge in range(first_edges[node], first_edges[node + 1]):
                around.push_back(pair[i32, i32](edge_labels[edge], colours[neighbours[edge], step]))
            if around.size() > 1:
                sort(around.begin(), around.end())
            # The neighbours' colours tell the round, so only a node with none needs a mark.
            colour = colours[node, step]
            if around.empty():
                colour = number_of(numbering, colour, ALONE)
            for seen in around:
                # The first edge label, often the only one, needs no spelling.
                if seen.first != 0:
                    colour = number_of(numbering, colour, EDGE - seen.first)
                colour = number_of(numbering, colour, seen.second)
            colours[node, step + 1] = colour
            if node % 4096 == 0:
                job.poll()
    return result


@cython.final
cdef class PathCounter(Worker):
    """One breadth-first search from each node, in O(nodes · (nodes + edges)) a graph.

    A feature is spelled ((a, b), -2·distance - [a ≠ b]) for the labels a ≤ b. The pairs with a > b
    mirror those with a < b, so they are left out, and the caller doubles the weight.
    """

    cdef const i32[::1] labels
    cdef const i64[::1] first_nodes, first_edges, neighbours
    cdef Numbering numbering
    cdef size_t next_check
    cdef vector[i32] features, labels_met, n_met
    cdef vector[double] amounts
    cdef vector[i64] offsets, queue, reached_from
    cdef PairTable entries  # of the graph at hand

    def __init__(self, graphs, numbering):
        self.labels, self.first_nodes = graphs.labels.symbols, graphs.labels.offsets
        self.first_edges, self.neighbours = graphs.first_edges, graphs.neighbours
        self.numbering, self.next_check = numbering, 1 << 20
        self.n_met.resize(graphs.labels.symbols.max(initial=0) + 1)
        self.reached_from.resize(self.labels.shape[0], NONE)

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 graph, source
        self.offsets.push_back(0)
        for graph in range(self.first_nodes.shape[0] - 1):
            self.entries.reset(4 * (self.first_nodes[graph + 1] - self.first_nodes[graph]))
            for source in range(self.first_nodes[graph], self.first_nodes[graph + 1]):
                self.search(source)
                if self.features.size() > self.next_check:
                    self.next_check *= 2
                    with gil:
                        check_room(self.next_check)
            self.offsets.push_back(self.features.size())

    cdef int search(self, i64 source) except -1 nogil:
        cdef size_t done = 0, level_end
        cdef i64 edge, node
        cdef i32 distance = 0
        self.queue.assign(1, source)
        self.reached_from[source] = source
        while done < self.queue.size():
            level_end, distance = self.queue.size(), distance + 1
            while done < level_end:
                node, done = self.queue[done], done + 1
                for edge in range(self.first_edges[node], self.first_edges[node + 1]):
                    if self.reached_from[self.neighbours[edge]] != source:
                        self.reach(self.neighbours[edge], source)
                tick(self, 4 + self.first_edges[node + 1] - self.first_edges[node])
            self.count_level(self.labels[source], distance)

    cdef inline int reach(self, i64 node, i64 source) except -1 nogil:
        cdef i32 label = self.labels[node]
        self.reached_from[node] = source
        self.queue.push_back(node)
        if label >= self.labels[source]:
            if self.n_met[label] == 0:
                self.labels_met.push_back(label)
            self.n_met[label] += 1

    cdef int count_level(self, i32 source_label, i32 distance) except -1 nogil:
        cdef size_t entry
        cdef i32 ends, unlike
        for label in self.labels_met:
            ends, unlike = number_of(self.numbering, source_label, label), source_label != label
            entry = self.offsets.back() + self.entries.intern(ends, distance)
            if entry == self.features.size():
                self.features.push_back(number_of(self.numbering, ends, -2 * distance - unlike))
                self.amounts.push_back(0)
            self.amounts[entry] += self.n_met[label]
            self.n_met[label] = 0
        self.labels_met.clear()


def number_paths(graphs, Numbering numbering, Job job):
    """Return the features of each graph, their offsets and their counts."""
    cdef PathCounter counter = PathCounter(graphs, numbering)
    job.run(lambda: counter, 1)
    features = to_array(counter.features.data(), counter.features.size(), np.int32)
    offsets = to_array(counter.offsets.data(), counter.offsets.size(), np.int64)
    return features, offsets, to_array(counter.amounts.data(), counter.amounts.size(), np.float64)
