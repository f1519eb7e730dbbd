"""Trees as flat arrays, and the bracket parser."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libcpp.vector cimport vector

import numpy as np

from .common cimport NONE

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


def parse(str text):
    """The labels of one bracketed tree in preorder, and the sizes of their subtrees as int32 bytes."""
    cdef list labels = []
    cdef vector[i32] sizes, open_nodes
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
            sizes[open_nodes.back()] = sizes.size() - open_nodes.back()
            open_nodes.pop_back()
            openings.pop_back()
            stop = position + 1
        else:
            start = position
            if text[position] == "(":
                open_nodes.push_back(sizes.size())
                openings.push_back(position)
                start = skip_spaces(text, position + 1)
            stop = skip_label(text, start)
            if stop == start:
                raise ValueError(f'the "(" at character {position} has no label')
            labels.append(text[start:stop])
            sizes.push_back(1)
            if sizes.size() % 65536 == 0:
                PyErr_CheckSignals()
        position = skip_spaces(text, stop)
        if open_nodes.empty():
            break
    check_end(text, position, wrapper)
    return labels, (<char*>sizes.data())[:sizes.size() * sizeof(i32)]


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
        raise ValueError(f"the tree is over, but {text[position]!r} follows at character {position}")
    return 0
