from libcpp.vector cimport vector

from .._core.features.rows cimport Row
from .._core.runtime.common cimport i32, i64


cdef struct Term:
    const Row* rows
    const double* weights  # by feature
    const double* scales  # by sample
    double* sums  # by feature


cdef class Primal:
    cdef object arrays
    cdef vector[Term] terms
    cdef const double[::1] singleton_values
    cdef double[::1] coefficients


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
    cdef const Term* term
    cdef size_t t
    for t in range(primal.terms.size()):
        term = &primal.terms[t]
        total += term.scales[i] * dot(term.rows[i], term.sums)
    return total


cdef inline void add_features(Primal primal, i64 i, double step) noexcept nogil:
    cdef const double* weights
    cdef double* sums
    cdef double factor
    cdef i64 entry
    cdef size_t t
    cdef Row row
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
