from libcpp.vector cimport vector

from ..runtime.common cimport Counting, i32, i64
from ..runtime.job cimport Worker


cdef struct Posting:
    i32 sample
    i32 count

cdef struct Feature:
    i64 start  # its postings end where the next feature's start
    double weight

# The rows are the columns if `square`, and otherwise the samples after them.
cdef struct Shape:
    i64 n_samples
    i64 n_columns
    bint square


cdef class Postings:
    cdef readonly object feature_array, posting_array
    cdef Feature[::1] features
    cdef Posting[::1] postings
    cdef readonly i64 n_features


cdef inline Shape shape_of(i64 n_samples, i64 n_columns) noexcept nogil:
    return Shape(n_samples=n_samples, n_columns=n_columns, square=n_samples == n_columns)


cdef inline i64 first_row_of(Shape shape) noexcept nogil:
    return 0 if shape.square else shape.n_columns


cdef inline double n_pairs(Shape shape, double in_columns, double in_all) noexcept nogil:
    """The cells off the diagonal that a feature adds to, from the samples that have it."""
    return in_all * (in_all - 1) / 2 if shape.square else in_columns * (in_all - in_columns)


cdef inline bint is_shared(Shape shape, const Posting* postings, i64 size) noexcept nogil:
    """Whether a list adds to any cell off the diagonal."""
    return size > 1 and (
        shape.square or postings[0].sample < shape.n_columns <= postings[size - 1].sample
    )


cdef inline double dense_cost(Shape shape) noexcept nogil:
    """Of one feature in the dense product, counted in additions from a posting list."""
    return n_pairs(shape, shape.n_columns, shape.n_samples) / 128 + shape.n_samples / 5.0


cdef inline i64 n_before(const Posting* postings, i64 size, i64 sample) noexcept nogil:
    """How many of a list's postings are of earlier samples."""
    cdef i64 first = 0, half
    if sample == 0:
        return 0
    while size > 1:
        half = size // 2
        first += half * (postings[first + half - 1].sample < sample)
        size -= half
    return first + (size == 1 and postings[first].sample < sample)


cdef struct Occurrence:
    i32 key
    i32 sample


cdef class Collection:
    cdef Shape shape
    cdef Counting counting
    cdef vector[vector[Feature]] features  # by part
    cdef vector[vector[Posting]] postings
    cdef double[:, ::1] self_values


cdef class Collector(Worker):
    cdef Collection collection
    cdef i64 n_parts
    cdef vector[Occurrence] occurrences
    cdef vector[i64] ends
    cdef vector[i32] samples
    cdef vector[Posting] counted

    cdef i64 find_occurrences(self, i64 part) except -1 nogil
    cdef double weight(self, i64 part, i32 key) noexcept nogil
    cdef int collect(self, i64 part, i64 item) except -1 nogil
    cdef int sort(self, i64 n_keys) except -1 nogil
    cdef int add_lists(self, i64 part, i64 n_keys, i64 item) except -1 nogil
    cdef int add_list(self, i64 size, double weight, i64 item) except -1 nogil
