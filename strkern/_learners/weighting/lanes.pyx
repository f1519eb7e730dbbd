"""The squared hinge for eight outputs side by side, each with its own weights, in float32.

It is the descent of `solvers`, for the case that takes most of a classifier's time. That time goes
on fetching features, and here each fetch serves eight outputs. It stops when the violations are
small on average, which is as accurate as a certificate and takes half the passes.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libcpp.vector cimport vector

import numpy as np

from ..._core.features.rows cimport Row, RowArrays, Rows, row_of
from ..._core.runtime.common cimport i32, i64, prefetch, shuffle, u64
from ..._core.runtime.job cimport Job, Worker, tick


cdef extern from "lanes.hpp" namespace "strkern" nogil:
    cdef cppclass LaneRow:
        const i32* features
        const double* values
        i64 n_values, size
        float* table

    cdef enum LaneStep:
        LANE_DOT
        LANE_ADD
        LANE_SQUARES

    void over_lanes(const LaneRow& row, LaneStep step, float* lanes, int width, bint avx2)


cdef enum:
    MAX_WIDTH = 8
    MAX_PASSES = 1000
    SAMPLES_PER_ITEM = 64

# What `state` holds for each sample and lane. Each term's scale follows.
cdef enum:
    COEF, SIGN, RIDGE, UNSHARED, DIAGONAL, SCALES

LANES = MAX_WIDTH
# As in `Descent`.
cdef double PENALTY = 0.05
# A sample is set aside once every lane has it this far beyond the margin.
cdef double SLACK = 0.15


@cython.final
cdef class LaneTable:
    """One term's rows, with w and W for some outputs. It starts with w = 0."""

    cdef readonly object cells
    cdef Rows rows
    cdef float* data
    cdef int width

    def __init__(self, Rows rows, weights, by_rank, ranks, pairs, outputs):
        """W is weights times by_rank[ranks], or times `pairs`, in the rows of these `outputs`."""
        cdef const double[::1] own = weights
        cdef const float[:, ::1] usual = by_rank
        cdef const i32[::1] rank_of = ranks, features = pairs.indices.astype(np.int32, copy=False)
        cdef const float[::1] values = pairs.data
        cdef i64 n = len(weights), width = by_rank.shape[1], feature, k, pair, start, stop
        memory = np.empty(2 * width * n + 16, np.float32)
        self.cells = memory[-memory.ctypes.data % 64 // 4:][:2 * width * n].reshape(n, 2, width)
        cdef float[:, :, ::1] cells = self.cells
        self.rows, self.width, self.data = rows, width, &cells[0, 0, 0] if n else NULL
        with nogil:
            for feature in range(n):
                for k in range(width):
                    cells[feature, 0, k] = 0
                    cells[feature, 1, k] = own[feature] * usual[rank_of[feature], k]
        for k in range(width):
            start, stop = pairs.indptr[outputs[k]], pairs.indptr[outputs[k] + 1]
            with nogil:
                for pair in range(start, stop):
                    cells[features[pair], 1, k] = own[features[pair]] * values[pair]

    def self_values(self, Job job):
        """Σ value² · W, for each sample and lane."""
        values = np.zeros((self.rows.n_samples, self.width), np.float32)
        job.run(lambda: Squarer(self, values), len(values) // SAMPLES_PER_ITEM + 1)
        return values


cdef struct Term:
    RowArrays rows
    float* table


cdef inline LaneRow lane_row(const RowArrays& rows, float* table, i64 i) noexcept nogil:
    cdef Row row = row_of(rows, i)
    cdef LaneRow result
    result.features, result.values, result.table = row.features, row.values, table
    result.n_values, result.size = row.n_values, row.size
    return result


@cython.final
cdef class Squarer(Worker):
    cdef LaneTable table
    cdef float[:, ::1] values

    def __init__(self, table, values):
        self.table, self.values = table, values

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * SAMPLES_PER_ITEM, i
        for i in range(first, min(first + SAMPLES_PER_ITEM, self.values.shape[0])):
            over_lanes(
                lane_row(self.table.rows.arrays, self.table.data, i), LANE_SQUARES,
                &self.values[i, 0], self.table.width, self.job.avx2,
            )
        return 0


@cython.final
cdef class LaneDescent(Worker):
    """Each of the arrays has a row for each sample and a column for each lane.

    A sign of 0 leaves a sample out of a lane.
    """

    cdef object tables
    cdef vector[Term] terms
    cdef float[:, :, ::1] state
    cdef int width
    cdef vector[i64] order
    cdef i64 n_active
    cdef u64 random
    cdef double tolerance
    cdef double[::1] intercepts
    cdef double totals[MAX_WIDTH]
    cdef double penalties[MAX_WIDTH]
    cdef double squares[MAX_WIDTH]
    cdef double counts[MAX_WIDTH]
    cdef readonly bint converged

    def __init__(self, tables, scales, unshared, diagonal, signs, ridge, coef, intercepts, seed):
        cdef LaneTable table
        self.tables, self.width, self.random = tables, signs.shape[1], 2 * seed + 1
        for table in tables:
            self.terms.push_back(Term(table.rows.arrays, table.data))
        parts = [coef, signs, ridge, unshared, diagonal, *scales]
        self.state = np.stack(parts, axis=1, dtype=np.float32, casting="unsafe")
        self.intercepts = intercepts
        self.order = np.flatnonzero(signs.any(axis=1)).tolist()
        typical = 1 / np.mean(1 / (diagonal.mean(axis=0) + ridge + 1e-30), axis=0)
        for k, (total, mean) in enumerate(zip(coef.sum(axis=0), typical)):
            self.totals[k], self.penalties[k] = total, PENALTY * mean

    def solve(self, double tolerance, Job job):
        """The coefficients. The intercepts are changed in place."""
        self.tolerance = tolerance
        job.run(lambda: self, 1)
        return np.asarray(self.state)[:, COEF]

    def scores_of(self, const i64[::1] samples):
        cdef i64 position
        result = np.empty((samples.shape[0], self.width), np.float32)
        cdef float[:, ::1] scores = result
        with nogil:
            for position in range(samples.shape[0]):
                self.score(samples[position], &scores[position, 0])
        return result + self.intercepts

    cdef int run(self, i64 item) except -1 nogil:
        cdef double violation, goal = INFINITY
        cdef bint is_whole
        cdef i64 i
        for i in range(self.state.shape[0]):
            self.add(i, &self.state[i, COEF, 0])
        self.n_active = self.order.size()
        for _ in range(MAX_PASSES):
            is_whole = self.n_active == <i64>self.order.size()
            violation = self.sweep()
            if is_whole:
                goal = violation / 30
            if not violation < INFINITY:
                break
            if violation <= self.tolerance and (is_whole or goal <= self.tolerance):
                self.converged = True
                break
            if violation <= goal:
                self.n_active = self.order.size()
        return 0

    cdef double sweep(self) except -1 nogil:
        """Visit the active samples, and return the worst lane's root mean square violation."""
        cdef i64 position, n_kept = 0, i, k
        cdef double worst = 0, violation
        shuffle(self.order.data(), self.n_active, &self.random)
        for k in range(self.width):
            self.squares[k] = self.counts[k] = 0
        for position in range(self.n_active):
            self.fetch(
                self.order[min(position + 1, self.n_active - 1)],
                self.order[min(position + 3, self.n_active - 1)],
            )
            i = self.order[position]
            if self.visit(i):
                self.order[position], self.order[n_kept] = self.order[n_kept], i
                n_kept += 1
        self.n_active = n_kept
        for k in range(self.width):
            self.intercepts[k] += self.penalties[k] * self.totals[k]
            violation = sqrt(self.squares[k] / max(self.counts[k], 1))
            violation += abs(self.penalties[k] * self.totals[k]) / 4
            worst = worst if violation <= worst else violation if violation < INFINITY else INFINITY
        return worst

    cdef inline void fetch(self, i64 next, i64 later) noexcept nogil:
        cdef const RowArrays* rows
        cdef i64 line
        cdef size_t t
        for line in range(self.state.shape[1] * self.width // 16 + 2):
            prefetch(&self.state[later, 0, 0] + 16 * line)
        for t in range(self.terms.size()):
            rows = &self.terms[t].rows
            prefetch(rows.starts + later)
            prefetch(rows.value_starts + later)
            for line in range(min((rows.value_starts[next + 1] - rows.value_starts[next]) // 8, 8)):
                prefetch(rows.values + rows.value_starts[next] + 8 * line)
            for line in range(min((rows.starts[next + 1] - rows.starts[next]) // 16 + 1, 32)):
                prefetch(rows.features + rows.starts[next] + 16 * line)

    cdef inline int score(self, i64 i, float* scores) except -1 nogil:
        cdef float sums[MAX_WIDTH]
        cdef LaneRow row
        cdef size_t t
        cdef int k
        for k in range(self.width):
            scores[k], sums[k] = self.state[i, UNSHARED, k] * self.state[i, COEF, k], 0
        for t in range(self.terms.size()):
            row = lane_row(self.terms[t].rows, self.terms[t].table, i)
            over_lanes(row, LANE_DOT, sums, self.width, self.job.avx2)
            for k in range(self.width):
                scores[k] += self.state[i, SCALES + t, k] * sums[k]
            tick(self, row.size + 20)
        return 0

    cdef inline void add(self, i64 i, const float* steps) noexcept nogil:
        cdef float scaled[MAX_WIDTH]
        cdef bint moves = False
        cdef size_t t
        cdef int k
        for k in range(self.width):
            moves |= steps[k] != 0
        for t in range(self.terms.size() if moves else 0):
            for k in range(self.width):
                scaled[k] = steps[k] * self.state[i, SCALES + t, k]
            over_lanes(
                lane_row(self.terms[t].rows, self.terms[t].table, i), LANE_ADD, scaled, self.width,
                self.job.avx2,
            )

    cdef inline bint visit(self, i64 i) except -1 nogil:
        """Whether the sample stays active."""
        cdef float scores[MAX_WIDTH]
        cdef float steps[MAX_WIDTH]
        cdef double coef, sign, gradient, moved
        cdef bint stays = False
        cdef int k
        self.score(i, scores)
        for k in range(self.width):
            coef, sign, steps[k] = self.state[i, COEF, k], self.state[i, SIGN, k], 0
            gradient = scores[k] + self.state[i, RIDGE, k] * coef - sign
            gradient += self.intercepts[k] + self.penalties[k] * self.totals[k]
            if coef == 0 and sign * gradient >= 0:
                stays |= sign != 0 and sign * gradient < SLACK
                continue
            moved = coef - gradient / (
                self.state[i, DIAGONAL, k] + self.state[i, RIDGE, k] + self.penalties[k]
            )
            self.state[i, COEF, k] = moved if sign * moved > 0 else 0
            steps[k], stays = self.state[i, COEF, k] - coef, True
            self.totals[k] += steps[k]
            self.squares[k] += gradient * gradient
            self.counts[k] += 1
        self.add(i, steps)
        return stays
