"""One output's w = W Φᵀ S coef, through which a training sample's score costs only its features."""

cimport cython

import numpy as np

from ..._core.features.frequencies cimport SharedRows
from ..._core.runtime.job cimport Job, Worker, tick

cdef enum:
    SAMPLES_PER_ITEM = 1024


cdef const double* start_of(const double[::1] values):
    return &values[0] if values.shape[0] else NULL


@cython.final
cdef class Primal:
    """It keeps `coef`, and changes it as it changes w."""

    def __init__(self, design, coef, Job job):
        cdef SharedRows rows
        self.singleton_values = design.singleton_values
        self.coefficients = coef
        self.arrays = [design]
        for statistics, weights, scales in design.terms:
            rows = statistics.shared
            self.arrays.append(sums := np.zeros(len(weights)))
            self.terms.push_back(
                Term(rows.rows.data(), start_of(weights), start_of(scales), <double*>start_of(sums))
            )
        job.run(lambda: CoefAccumulator(self), 1)

    def add(self, i64 i, double step):
        self.coefficients[i] += step
        add_features(self, i, step)

    def scores(self, Job job):
        """K · coef."""
        scores = np.empty(self.coefficients.shape[0])
        job.run(lambda: Scorer(self, scores), len(scores) // SAMPLES_PER_ITEM + 1)
        return scores

    def count_right(self, const i64[::1] samples, const double[::1] signs):
        """How many of these samples, from the first on, have a score of their own sign."""
        cdef i64 n = 0
        with nogil:
            while n < samples.shape[0] and signs[samples[n]] * score_of(self, samples[n]) > 0:
                n += 1
        return n


@cython.final
cdef class CoefAccumulator(Worker):
    cdef Primal primal

    def __init__(self, primal):
        self.primal = primal

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 i
        for i in range(self.primal.coefficients.shape[0]):
            if self.primal.coefficients[i] != 0:
                add_features(self.primal, i, self.primal.coefficients[i])
                tick(self, size_of(self.primal, i))
        return 0


@cython.final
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
        return 0
