"""Numbers subtrees and graph neighbourhoods exactly, so that they can be counted like words.

A structure is spelled as a sequence of its parts' numbers, and `PairTable` numbers the spelling.
Once a numbering is closed it only looks up, and anything new to it is -1.
"""

cimport cython
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

import numpy as np

from .collect cimport Collector, Sighting
from .common cimport NONE, PairTable, i32, i64
from .job cimport Job, tick
from .sequences cimport Sequences, length_of, symbols_of
from .trees cimport Trees

# Marks in a spelling, none of which is a number or NONE. Edge labels count down from the last.
cdef enum:
    LABEL = -2
    COLOUR = -3
    EDGE = -5


@cython.final
cdef class Numbering:
    cdef PairTable table
    cdef public bint closed

    def __len__(self):
        return self.table.size()

    cdef inline i32 number(self, i32 a, i32 b) except -2:
        return self.table.get(a, b) if self.closed else self.table.intern(a, b)

    def subtrees(self, Trees trees, Job job, bint productions=False):
        """The number of the complete subtree at each node, or of its production alone."""
        cdef const i32* sizes = trees.size_data
        cdef i64 node, child
        cdef i32 below
        result = np.empty(len(trees.sizes), np.int32)
        cdef i32[::1] numbers = result
        for node in range(numbers.shape[0] - 1, -1, -1):
            numbers[node], child = self.number(LABEL, trees.labels.data[node]), node + 1
            while child < node + sizes[node]:
                below = trees.labels.data[child] if productions else numbers[child]
                numbers[node] = self.number(numbers[node], below)
                child += sizes[child]
            if node % 4096 == 0:
                job.poll()
        return result

    def colours(
        self,
        const i32[::1] labels,
        const i64[::1] first_edges,
        const i64[::1] neighbours,
        const i32[::1] edge_labels,
        i64 n_iter,
        Job job,
    ):
        """Each node's colour in each round of Weisfeiler-Lehman (Shervashidze et al. 2011)."""
        cdef vector[pair[i32, i32]] around
        cdef i64 node, edge, step
        cdef i32 colour
        result = np.empty((labels.shape[0], n_iter + 1), np.int32)
        cdef i32[:, ::1] colours = result
        for node in range(labels.shape[0]):
            colours[node, 0] = self.number(LABEL, labels[node])
        for step in range(n_iter):
            for node in range(labels.shape[0]):
                around.clear()
                for edge in range(first_edges[node], first_edges[node + 1]):
                    around.push_back(
                        pair[i32, i32](edge_labels[edge], colours[neighbours[edge], step])
                    )
                sort(around.begin(), around.end())
                colour = self.number(COLOUR, colours[node, step])
                for seen in around:
                    # The first edge label, often the only one, needs no spelling.
                    if seen.first != 0:
                        colour = self.number(colour, EDGE - seen.first)
                    colour = self.number(colour, seen.second)
                colours[node, step + 1] = colour
                if node % 4096 == 0:
                    job.poll()
        return result


@cython.final
cdef class CountedSymbols(Collector):
    """Each symbol is a feature, with its weight. Those of -1 are passed over."""

    cdef Sequences sequences
    cdef const double[::1] weights

    def __init__(self, sequences, weights):
        self.sequences, self.weights = sequences, weights

    cdef double weight(self, i64 part, i32 key) noexcept nogil:
        return self.weights[key]

    cdef i64 sight(self, i64 part) except -1 nogil:
        cdef const i32* symbols
        cdef i64 position
        cdef i32 sample
        for sample in range(self.sequences.n_samples):
            symbols = symbols_of(self.sequences, sample)
            for position in range(length_of(self.sequences, sample)):
                if symbols[position] != NONE:
                    self.sightings.push_back(Sighting(key=symbols[position], sample=sample))
                tick(self, 1)
        return self.weights.shape[0]
