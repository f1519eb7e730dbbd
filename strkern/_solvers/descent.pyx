"""One output's primal weights, and the dual coordinate descent that keeps them up to date."""

cimport cython
from libc.math cimport INFINITY, fabs, log
from libcpp.vector cimport vector

import numpy as np

from .._core.features.frequencies cimport SharedRows
from .._core.features.rows cimport Row
from .._core.runtime.common cimport i32, i64, prefetch, shuffle, u64
from .._core.runtime.job cimport Job, Worker, tick

cdef enum:
    SAMPLES_PER_ITEM = 1024


cdef struct Term:
    const Row* rows
    const double* weights  # by feature
    const double* scales  # by sample
    double* sums  # by feature


cdef const double* start_of(const double[::1] values):
    return &values[0] if values.shape[0] else NULL


cdef class Primal:
    """One output's `coef` and w = W Φᵀ S coef, by which a score costs only a sample's features."""

    cdef object arrays
    cdef vector[Term] terms
    cdef const double[::1] singleton_values
    cdef double[::1] coefficients

    def __init__(self, design, coef, Job job):
        cdef SharedRows rows
        cdef i64 i
        self.singleton_values = design.singleton_values
        self.coefficients = coef
        self.arrays = [design]
        for statistics, weights, scales in design.terms:
            rows = statistics.shared
            self.arrays.append(sums := np.zeros(len(weights)))
            self.terms.push_back(
                Term(rows.rows.data(), start_of(weights), start_of(scales), <double*>start_of(sums))
            )
        with nogil:
            for i in range(self.coefficients.shape[0]):
                if self.coefficients[i] != 0:
                    add_features(self, i, self.coefficients[i])
        job.check_in()

    def scores(self, Job job):
        """Return K · coef."""
        scores = np.empty(self.coefficients.shape[0])
        job.run(lambda: Scorer(self, scores), len(scores) // SAMPLES_PER_ITEM + 1)
        return scores

    def correct_mistakes(self, const i64[::1] samples, const double[::1] signs):
        """Make the perceptron's visits to these samples, and return the step taken at each."""
        cdef double[::1] steps = np.zeros(samples.shape[0])
        cdef i64 visit, i
        with nogil:
            for visit in range(samples.shape[0]):
                i = samples[visit]
                if not signs[i] * score_of(self, i) > 0:
                    steps[visit] = signs[i]
                    self.coefficients[i] += signs[i]
                    add_features(self, i, signs[i])
        return np.asarray(steps)


cdef inline double dot(Row row, const double* sums) noexcept nogil:
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef const i32* feature = row.features + row.n_values
    cdef const i32* end = row.features + row.size
    cdef i64 entry
    for entry in range(row.n_values):
        a += row.values[entry] * sums[row.features[entry]]
    # Four sums, since the compiler may not reorder one.
    while end - feature >= 4:
        a += sums[feature[0]]
        b += sums[feature[1]]
        c += sums[feature[2]]
        d += sums[feature[3]]
        feature += 4
    while feature < end:
        b += sums[feature[0]]
        feature += 1
    return (a + b) + (c + d)


cdef inline double score_of(Primal primal, i64 i) noexcept nogil:
    cdef double total = primal.singleton_values[i] * primal.coefficients[i]
    cdef size_t t
    for t in range(primal.terms.size()):
        term = &primal.terms[t]
        total += term.scales[i] * dot(term.rows[i], term.sums)
    return total


cdef inline void add_features(Primal primal, i64 i, double step) noexcept nogil:
    cdef i64 entry
    cdef size_t t
    for t in range(primal.terms.size()):
        row = primal.terms[t].rows[i]
        factor = step * primal.terms[t].scales[i]
        sums = primal.terms[t].sums
        weights = primal.terms[t].weights
        for entry in range(row.n_values):
            sums[row.features[entry]] += factor * row.values[entry] * weights[row.features[entry]]
        for entry in range(row.n_values, row.size):
            sums[row.features[entry]] += factor * weights[row.features[entry]]


cdef inline i64 size_of(Primal primal, i64 i) noexcept nogil:
    """About the nanoseconds that a visit to a sample takes."""
    cdef i64 size = 20
    cdef size_t t
    for t in range(primal.terms.size()):
        size += primal.terms[t].rows[i].size
    return size


cdef class Scorer(Worker):
    cdef Primal primal
    cdef double[::1] scores

    def __init__(self, primal, scores):
        self.primal = primal
        self.scores = scores

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * SAMPLES_PER_ITEM, i
        for i in range(first, min(first + SAMPLES_PER_ITEM, self.scores.shape[0])):
            self.scores[i] = score_of(self.primal, i)
            tick(self, size_of(self.primal, i))


# Dual coordinate descent with shrinking (Hsieh et al. 2008), on a `Problem`.
#
# A visit sets one coefficient to its best value, at the cost of the sample's features, plus a row
# of the block's matrix if there is one. The constraint s = Σ coef = 0 is kept by the method of
# multipliers: ρ s²/2 joins the objective, and each pass moves the intercept by ρ s.
#
# Where s = 0, moving the origin of the feature space changes nothing. So the samples are centred on
# their mean, through each one's product with it. That takes the largest eigenvalue out of K.

# As a share of the mean curvature. A larger ρ slows every step, and a smaller one the intercept.
cdef double PENALTY = 0.05
# The samples that were set aside are looked at again once the violation has fallen by this factor.
cdef double RECHECK = 0.1


# One sample of the block, in one place since the visits are in random order.
cdef struct Member:
    i64 sample
    double target, lower, upper, ridge  # as in the problem
    double curvature, mean


@cython.final
cdef class Descent(Worker):
    """`block` has the samples that may change, and the part of the kernel that is a matrix."""

    cdef Primal primal
    cdef vector[Member] members
    cdef vector[i64] order  # the first `n_active` are visited
    cdef const double[:, ::1] gram
    cdef double[::1] offsets  # the matrix's part of the scores
    cdef double[::1] gradients  # at the last visits
    cdef bint has_gram
    cdef i64 n_active
    cdef u64 random
    cdef double tolerance, penalty, least_penalty, stiffness, margin
    cdef double centre, total, last_total, shift, intercept
    cdef double drift  # of the intercept, since all the samples were visited
    cdef readonly double budget

    def __init__(self, Primal primal, output, block, u64 seed):
        problem = output.problem
        cdef const double[::1] targets = problem.targets, ridge = problem.ridge
        cdef const double[::1] lower = problem.lower, upper = problem.upper
        cdef const double[::1] diagonal = block.diagonal, means = block.means
        cdef const i64[::1] samples = block.samples
        cdef double curvature, typical = 0, width = 0
        cdef i64 k, i
        self.primal = primal
        self.intercept = output.intercept
        self.budget = output.budget
        self.random = 2 * seed + 1
        self.gradients = np.zeros(samples.shape[0])
        self.has_gram = block.gram is not None
        self.centre = np.mean(block.means)
        self.total = np.sum(primal.coefficients)
        if self.has_gram:
            self.gram, self.offsets = block.gram, block.offsets
        for k in range(samples.shape[0]):
            i = samples[k]
            curvature = max(diagonal[k] - 2 * means[k] + self.centre, 0) + ridge[i]
            if lower[i] < upper[i]:
                self.order.push_back(k)
                typical += curvature - ridge[i]
                width += upper[i] - lower[i]
            self.members.push_back(
                Member(i, targets[i], lower[i], upper[i], ridge[i], curvature, means[k])
            )
        typical = typical / self.order.size() if typical > 0 else 1
        # A harmonic mean, since a sample of tiny weight has a huge ridge and hardly matters.
        typical = 1 / np.mean(1 / (typical + problem.ridge[block.samples]))
        self.penalty = self.least_penalty = PENALTY * typical
        self.stiffness = max(typical, self.order.size() / width if width else 0)

    def solve(self, double tolerance, Job job):
        """Go on until no gradient is further than this from its optimum, and return them all."""
        self.tolerance = tolerance
        job.run(lambda: self, 1)
        return np.asarray(self.gradients)

    cdef int run(self, i64 item) except -1 nogil:
        cdef double violation, residual, goal = INFINITY, start = self.job.done
        cdef bint is_whole
        self.n_active = self.order.size()
        self.margin = INFINITY
        while self.budget > 0:
            is_whole = self.n_active == <i64>self.order.size()
            violation = self.sweep()
            residual = fabs(self.total) * PENALTY * self.stiffness
            self.move_intercept(violation, residual)
            violation = max(violation, residual)
            if not violation < INFINITY:
                break
            if is_whole:
                if violation <= self.tolerance:
                    break
                goal = max(RECHECK * violation, self.tolerance)
                self.drift = 0
                progress = log(violation) / log(self.tolerance)
                self.job.done = max(self.job.done, start + self.job.share * progress)
            elif violation <= goal or (residual == violation and fabs(self.drift) > self.margin):
                self.n_active = self.order.size()
        self.job.done = start

    cdef void move_intercept(self, double violation, double residual) noexcept nogil:
        """ρ grows while the constraint is what lags, as when all coefficients are at bounds."""
        self.intercept += self.penalty * self.total
        self.drift += self.penalty * self.total
        if residual > 10 * violation and self.total * self.last_total > 0:
            self.penalty = min(2 * self.penalty, 100 * self.stiffness)
        else:
            self.penalty = max(self.penalty / 2, self.least_penalty)
        self.last_total = self.total

    cdef double sweep(self) except -1 nogil:
        """Visit the active samples in a new order, and return the largest violation."""
        cdef double largest = 0, total = 0, violation
        cdef i64 position, n_kept = 0, n_moved = 0, k
        shuffle(self.order.data(), self.n_active, &self.random)
        for position in range(self.n_active):
            self.fetch(position)
            k = self.order[position]
            violation = self.visit(k)
            if violation < 0:
                continue
            self.order[position], self.order[n_kept] = self.order[n_kept], k
            n_kept += 1
            n_moved += violation > 0
            total += violation
            largest = max(largest, violation)
        self.n_active = n_kept
        self.margin = max(min(largest, 2 * total / max(n_moved, 1)), self.tolerance)
        self.budget -= 100
        return largest if total < INFINITY else INFINITY

    cdef inline void fetch(self, i64 position) noexcept nogil:
        """Start the loads that the next visits will wait for."""
        cdef i64 next = self.members[self.order[min(position + 1, self.n_active - 1)]].sample
        cdef i64 later = self.members[self.order[min(position + 3, self.n_active - 1)]].sample
        cdef i64 line
        cdef size_t t
        prefetch(&self.members[self.order[min(position + 6, self.n_active - 1)]])
        prefetch(&self.primal.coefficients[later])
        prefetch(&self.primal.singleton_values[later])
        for t in range(self.primal.terms.size()):
            prefetch(self.primal.terms[t].rows + later)
            prefetch(self.primal.terms[t].scales + later)
            row = self.primal.terms[t].rows[next]
            prefetch(row.values)
            for line in range(min(row.size // 16 + 1, 32)):
                prefetch(row.features + 16 * line)

    cdef inline double visit(self, i64 k) except -2 nogil:
        """The violation before the step, or -1 for a sample that is safe to set aside."""
        cdef Member* member = &self.members[k]
        cdef i64 i = member.sample, cost = size_of(self.primal, i)
        cdef double coef = self.primal.coefficients[i], moved
        cdef double gradient = (
            score_of(self.primal, i) + member.ridge * coef - member.target + self.intercept
            + (self.centre + self.penalty - member.mean) * self.total - self.shift
        )
        if self.has_gram:
            gradient += self.offsets[k]
        self.gradients[k] = gradient
        self.budget -= cost
        tick(self, cost)
        if (coef == member.lower and gradient > 0) or (coef == member.upper and gradient < 0):
            return -1 if fabs(gradient) > self.margin else 0
        if fabs(gradient) > 0.1 * self.tolerance:
            moved = coef - gradient / (member.curvature + self.penalty)
            moved = min(max(moved, member.lower), member.upper)
            self.primal.coefficients[i] = moved
            self.step(k, moved - coef)
        return fabs(gradient)

    cdef inline int step(self, i64 k, double step) except -1 nogil:
        cdef i64 j
        add_features(self.primal, self.members[k].sample, step)
        self.total += step
        self.shift += self.members[k].mean * step
        if self.has_gram:
            row, offsets = &self.gram[k, 0], &self.offsets[0]
            for j in range(self.gram.shape[1]):
                offsets[j] += step * row[j]
            self.budget -= self.gram.shape[1] / 2
            tick(self, self.gram.shape[1] // 4)
