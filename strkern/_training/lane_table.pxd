cimport cython

from .._core.features.frequencies cimport SharedRows
from .._core.features.products cimport Multipliers
from .._core.features.rows cimport Row
from .._core.runtime.job cimport Job


cdef extern from "lanes.hpp" namespace "strkern" nogil:
    cdef enum LaneStep:
        LANE_DOT
        LANE_ADD
        LANE_SQUARES

    void over_lanes(const Row& row, float* table, LaneStep step, float* lanes, int width, bint avx2)


cdef enum:
    MAX_WIDTH = 8


@cython.final
cdef class LaneTable:
    cdef readonly SharedRows rows
    cdef readonly float[:, :, ::1] cells
    cdef float* data
    cdef Multipliers multipliers
    cdef int width, first, n_used

    cdef sums(self, LaneStep step, samples, Job job)
