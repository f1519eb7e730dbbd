"""Collects graphs' edges as flat arrays, with the nodes numbered through all of them."""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport i64, to_array


@cython.final
cdef class EdgeCollector:
    cdef vector[i64] first_edges, neighbours
    cdef dict numbers

    def __init__(self):
        self.first_edges.push_back(0)
        self.numbers = {}

    def add(self, nodes, list around):
        """From one graph's nodes and the neighbours of each. Returns its number of edge ends."""
        cdef i64 first = self.first_edges.size() - 1, before = self.neighbours.size(), rank = 0
        self.numbers.clear()
        for node in nodes:
            self.numbers[node] = rank
            rank += 1
        for neighbours in around:
            for node in neighbours:
                self.neighbours.push_back(first + <i64>self.numbers[node])
            self.first_edges.push_back(self.neighbours.size())
        return self.neighbours.size() - before

    def finish(self):
        """Where each node's edges start, and the nodes that they lead to."""
        return (
            to_array(self.first_edges.data(), self.first_edges.size(), np.int64),
            to_array(self.neighbours.data(), self.neighbours.size(), np.int64),
        )
