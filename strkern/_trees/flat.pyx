"""Trees as flat arrays, the bracket parser, and the numbering of subtrees."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.job cimport Job
from .._core.samples.characters cimport Text, spelling_step, text_of
from .._core.samples.numbering cimport Numbering, number_of
from .._core.runtime.common cimport NONE, PairTable, to_array

MAX_NODES = 10**8


@cython.final
cdef class Trees:
    def __init__(self, Sequences labels, sizes):
        cdef const i32[::1] view = sizes
        self.labels, self.sizes = labels, sizes
        self.size_data = &view[0] if len(sizes) else NULL


cdef inline bint is_space(Py_UCS4 character) noexcept:
    return character in " \t\n\r\f\v"


cdef inline i64 skip_spaces(str text, i64 position) except -1:
    while position < len(text) and is_space(text[position]):
        position += 1
    return position


cdef inline i64 skip_label(str text, i64 position) except -1:
    cdef Py_UCS4 character
    while position < len(text):
        character = text[position]
        if character in "()" or is_space(character):
            break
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
        cdef i64 n_nodes = self.sizes.size()
        labels = to_array(self.labels.data(), n_nodes, np.int32)
        offsets = to_array(self.offsets.data(), self.offsets.size(), np.int64)
        sizes = to_array(self.sizes.data(), n_nodes, np.int32)
        return Trees(Sequences(labels, offsets, list(self.numbers)), sizes)


cdef int check_end(str text, i64 position, i64 wrapper) except -1:
    """Only the end of an unlabelled outer bracket, opened at `wrapper`, may follow the tree."""
    if wrapper != NONE:
        if position == len(text):
            raise ValueError(f'the "(" at character {wrapper} is never closed')
        if text[position] != ")":
            raise ValueError(
                f'the "(" at character {wrapper} has no label, and a second child at character '
                f"{position}"
            )
        position = skip_spaces(text, position + 1)
    if position < len(text):
        raise ValueError(f"the tree ends, but {text[position]!r} follows at character {position}")
    return 0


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
