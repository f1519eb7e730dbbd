"""A block of the similarities between symbols."""

import numpy as np


cdef class Similarities:
    """values[r, b] is the similarity of symbols[r] to any symbol b."""

    def __init__(self, symbols, values):
        row_of_symbol = np.zeros(values.shape[1], np.int32)
        row_of_symbol[symbols] = np.arange(len(symbols))
        self.values, self.row_of_symbol = values, row_of_symbol
