"""Dual coordinate descent on the squared hinge, for eight outputs side by side, in float32.

It is the descent of `_solvers`, for the case that takes most of a classifier's time. That time goes
on fetching features, and here each fetch serves eight outputs, the lanes. It stops when the
violations are small on average, which predicts as well as a certificate and takes half the passes.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libcpp.vector cimport vector

import numpy as np

from .._core.features.rows cimport Row
from .._core.runtime.common cimport i64, prefetch, shuffle, u8, u64
from .._core.runtime.job cimport Job, Worker, tick
from .._core.runtime.vector_loops cimport add_scaled, dot_product
from .lane_table cimport LANE_ADD, LANE_DOT, MAX_WIDTH, LaneStep, LaneTable, over_lanes

# What `state` holds for each sample and lane. Each term's scale follows.
cdef enum:
    COEF, TARGET, SIGN, RIDGE, SINGLETONS, DIAGONAL, SCALES

# As in `Descent`.
cdef double PENALTY = 0.05
# A sample is set aside once every lane has it beyond the margin by this share of the violation.
cdef double SLACK = 0.25


cdef struct Term:
    const Row* rows
    float* table


@cython.final
cdef class LaneDescent(Worker):
    """Solves for sparse `terms` plus dense `vectors` plus a `gram` matrix.

    `signs` and `ridge` have a row for each sample and a column for each lane. A sign of 0 leaves a
    sample out of a lane. Each call of `solve` goes on from where the last one ended.
    """

    cdef object tables
    cdef vector[Term] terms
    cdef float[:, :, ::1] state
    cdef const float[:, ::1] vectors, gram
    cdef float[:, ::1] vector_weights, gram_scores  # by lane
    cdef int width, max_passes
    cdef const u8[::1] is_held_out
    cdef vector[i64] order  # the first `n_active` are visited
    cdef i64 n_active
    cdef u64 random
    cdef double tolerance, slack, constraint_weight
    cdef double[::1] intercept, penalties
    cdef double totals[MAX_WIDTH]
    cdef double squares[MAX_WIDTH]
    cdef double counts[MAX_WIDTH]
    cdef bint is_two_sided, converged

    def __init__(self, terms, signs, ridge, seed, vectors=None, gram=None):
        cdef LaneTable table
        vectors = np.empty((len(signs), 0), np.float32) if vectors is None else vectors
        gram = np.empty((0, 0), np.float32) if gram is None else gram
        self.tables = terms.tables
        for table in terms.tables:
            self.terms.push_back(Term(table.rows.rows.data(), table.data))
        self.width = signs.shape[1]
        self.vectors = vectors
        self.gram = gram
        self.vector_weights = np.zeros((self.width, vectors.shape[1]), np.float32)
        self.gram_scores = np.zeros((self.width, len(gram)), np.float32)
        self.random = 2 * seed + 1
        state = np.zeros((len(signs), SCALES + len(terms.tables), self.width), np.float32)
        parts = [signs, signs, ridge, terms.singleton_values, terms.diagonal, *terms.scales]
        for part, values in enumerate(parts, TARGET):
            state[:, part] = values
        self.state = state
        # The best intercepts for w = 0.
        self.intercept = np.average(signs, axis=0, weights=1 / (ridge + 1e-200))
        # A harmonic mean, since a sample of tiny weight has a huge ridge and hardly matters.
        curvatures = 1 / np.mean(1 / (terms.diagonal.mean(axis=0) + ridge + 1e-30), axis=0)
        self.penalties = PENALTY * curvatures.astype(float)
        # On centred terms, what is left of Σ coef must be taken off afterwards.
        self.constraint_weight = 5 if vectors.size or gram.size else 0.25

    def aim(self, intercept, targets, bint is_one_sided):
        """Start from these intercepts, towards other targets than the signs.

        Unless `is_one_sided`, the loss is the squared error, and a sign only says who takes part.
        """
        np.asarray(self.state)[:, TARGET] = targets
        self.intercept = intercept.astype(float)
        self.is_two_sided = not is_one_sided

    def resume(self, coef, totals):
        """Take these coefficients, which the tables have already, and their sums over blocks."""
        cdef int k
        np.asarray(self.state)[:, COEF] = coef
        for k in range(self.width):
            self.totals[k] = totals[k]

    def solve(self, held_out, double tolerance, Job job, int max_passes=1000):
        """Train without the samples `held_out`, and return whether the violations fell this far."""
        is_held_out = np.zeros(self.state.shape[0], np.uint8)
        is_held_out[held_out] = True
        self.is_held_out = is_held_out
        self.tolerance = tolerance
        self.max_passes = max_passes
        job.run(lambda: self, 1)
        return self.converged

    def coef(self):
        """Return a row of coefficients for each lane, and the intercepts."""
        return np.asarray(self.state)[:, COEF].T.copy(), np.array(self.intercept)

    def dense_scores(self, const i64[::1] samples):
        """Return what the intercept, the vectors and the matrix add to these samples' scores."""
        cdef i64 index
        result = np.zeros((samples.shape[0], self.width), np.float32)
        cdef float[:, ::1] scores = result
        for index in range(samples.shape[0]):
            self.add_dense_scores(samples[index], &scores[index, 0])
        return result + self.intercept

    cdef int run(self, i64 item) except -1 nogil:
        cdef double violation, goal = INFINITY
        cdef bint is_whole
        cdef i64 i
        self.order.clear()
        for i in range(self.state.shape[0]):
            if self.is_held_out[i]:
                self.take_out(i)
            else:
                self.order.push_back(i)
        self.n_active = self.order.size()
        self.converged = False
        self.slack = self.slack or SLACK / 2
        for _ in range(self.max_passes):
            is_whole = self.n_active == <i64>self.order.size()
            violation = self.sweep()
            self.slack = SLACK * min(max(violation, self.tolerance), 0.5)
            if is_whole:
                goal = violation / 30
            if not violation < INFINITY:
                break
            if violation <= self.tolerance and (is_whole or goal <= self.tolerance):
                self.converged = True
                break
            if violation <= max(goal, self.tolerance):
                self.n_active = self.order.size()

    cdef double sweep(self) except -1 nogil:
        """Visit the active samples, and return the violation."""
        cdef i64 position, n_kept = 0, last = self.n_active - 1, i, k
        shuffle(self.order.data(), self.n_active, &self.random)
        for k in range(self.width):
            self.squares[k] = self.counts[k] = 0
        for position in range(self.n_active):
            self.fetch(self.order[min(position + 1, last)], self.order[min(position + 3, last)])
            i = self.order[position]
            if self.visit(i):
                self.order[position] = self.order[n_kept]
                self.order[n_kept] = i
                n_kept += 1
        self.n_active = n_kept
        for k in range(self.width):
            self.intercept[k] += self.penalties[k] * self.totals[k]
        return self.violation()

    cdef double violation(self) noexcept nogil:
        """Return the lanes' mean violation in the last sweep, or half the worst lane's if more."""
        cdef double total = 0, worst = 0, own
        cdef int n_used = 0, k
        for k in range(self.width):
            own = sqrt(self.squares[k] / max(self.counts[k], 1))
            own += abs(self.penalties[k] * self.totals[k]) * self.constraint_weight
            total += own
            worst = max(worst, own)
            n_used += own > 0
        return max(total / max(n_used, 1), worst / 2) if total < INFINITY else INFINITY

    cdef inline void fetch(self, i64 next, i64 later) noexcept nogil:
        """Start the loads that the next visits will wait for."""
        cdef Row row
        cdef i64 line
        cdef size_t t
        for line in range(self.state.shape[1] * self.width // 16 + 2):
            prefetch(&self.state[later, 0, 0] + 16 * line)
        for line in range(min((self.vectors.shape[1] + 15) // 16, 32)):
            prefetch(&self.vectors[next, 16 * line])
        for t in range(self.terms.size()):
            prefetch(self.terms[t].rows + later)
            row = self.terms[t].rows[next]
            for line in range(min(row.n_values // 8 + 1, 8)):
                prefetch(row.values + 8 * line)
            for line in range(min(row.size // 16 + 1, 32)):
                prefetch(row.features + 16 * line)

    cdef inline void over_term(self, size_t t, i64 i, LaneStep step, float* lanes) noexcept nogil:
        cdef Term term = self.terms[t]
        over_lanes(term.rows[i], term.table, step, lanes, self.width, self.job.avx2)

    cdef inline int score(self, i64 i, float* scores) except -1 nogil:
        cdef float sums[MAX_WIDTH]
        cdef size_t t
        cdef int k
        for k in range(self.width):
            scores[k] = self.state[i, SINGLETONS, k] * self.state[i, COEF, k]
        for t in range(self.terms.size()):
            self.over_term(t, i, LANE_DOT, sums)
            for k in range(self.width):
                scores[k] += self.state[i, SCALES + t, k] * sums[k]
            tick(self, self.terms[t].rows[i].size)
        self.add_dense_scores(i, scores)
        return tick(self, 20 + self.vectors.shape[1] + self.gram.shape[1] // 16)

    cdef inline void add_dense_scores(self, i64 i, float* scores) noexcept nogil:
        cdef i64 n_columns = self.vectors.shape[1], k
        for k in range(self.width if n_columns else 0):
            scores[k] += dot_product(
                &self.vectors[i, 0], &self.vector_weights[k, 0], n_columns, self.job.avx2
            )
        for k in range(self.width if self.gram.shape[1] else 0):
            scores[k] += self.gram_scores[k, i]

    cdef inline void move(self, i64 i, const float* steps) noexcept nogil:
        """Add a step in each lane to a sample's coefficients, and so to the model."""
        cdef float scaled[MAX_WIDTH]
        cdef i64 n_columns = self.vectors.shape[1], n_samples = self.gram.shape[1], k
        cdef bint moves = False, avx2 = self.job.avx2
        cdef size_t t
        for k in range(self.width):
            self.state[i, COEF, k] += steps[k]
            self.totals[k] += steps[k]
            moves |= steps[k] != 0
            if n_columns and steps[k] != 0:
                add_scaled(
                    &self.vector_weights[k, 0], &self.vectors[i, 0], steps[k], n_columns, avx2
                )
            if n_samples and steps[k] != 0:
                add_scaled(&self.gram_scores[k, 0], &self.gram[i, 0], steps[k], n_samples, avx2)
        for t in range(self.terms.size() if moves else 0):
            for k in range(self.width):
                scaled[k] = steps[k] * self.state[i, SCALES + t, k]
            self.over_term(t, i, LANE_ADD, scaled)

    cdef inline void take_out(self, i64 i) noexcept nogil:
        cdef float steps[MAX_WIDTH]
        cdef int k
        for k in range(self.width):
            steps[k] = -self.state[i, COEF, k]
        self.move(i, steps)

    cdef inline bint visit(self, i64 i) except -1 nogil:
        """Take a sample's best step in each lane, and return whether it stays active."""
        cdef float scores[MAX_WIDTH]
        cdef float steps[MAX_WIDTH]
        cdef double coef, sign, gradient, step
        cdef bint stays = False
        cdef int k
        self.score(i, scores)
        for k in range(self.width):
            coef = self.state[i, COEF, k]
            sign = self.state[i, SIGN, k]
            gradient = scores[k] + self.state[i, RIDGE, k] * coef - self.state[i, TARGET, k]
            gradient += self.intercept[k] + self.penalties[k] * self.totals[k]
            if sign == 0 or (coef == 0 and sign * gradient >= 0 and not self.is_two_sided):
                steps[k] = 0
                stays |= sign != 0 and sign * gradient < self.slack
                continue
            step = -gradient / (
                self.state[i, DIAGONAL, k] + self.state[i, RIDGE, k] + self.penalties[k]
            )
            steps[k] = step if self.is_two_sided or sign * (coef + step) > 0 else -coef
            stays = True
            self.squares[k] += gradient * gradient
            self.counts[k] += 1
        self.move(i, steps)
        return stays
