from libcpp.vector cimport vector

from ..runtime.common cimport Counting, i32, i64
from ..runtime.job cimport Worker
from .postings cimport Feature, Posting, Shape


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
