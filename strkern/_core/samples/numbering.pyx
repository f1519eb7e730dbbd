"""Numbers structures exactly, so that they can be counted like words.

A structure is spelled as a sequence of its parts' numbers, and `number_of` is folded over the
spelling: equal numbers mean equal structures.
"""

cimport cython

import numpy as np


@cython.final
cdef class Numbering:
    """Keeps the numbers of `known`, which it only reads, and numbers what is new from `first`."""

    def __init__(self, Numbering known=None):
        self.known, self.first = known, 0 if known is None else len(known)

    def __len__(self):
        return self.first + self.table.size()

    def pairs(self):
        """The two parts of each new number."""
        result = np.empty((self.table.size() + 1, 2), np.int32)
        cdef i32[:, ::1] view = result
        self.table.list_pairs(&view[0, 0])
        return result[:self.table.size()]
