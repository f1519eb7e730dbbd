from ..runtime.common cimport i16
from ..runtime.job cimport Worker
from .builder cimport Strip
from .postings cimport Postings, Shape


cdef class RareFeatures:
    cdef Postings lists
    cdef Shape shape
    cdef bint minimum
    cdef const i16[::1] peaks  # zero for a rare feature

    cdef int add_strip(self, const Strip* strip, Worker worker) except -1 nogil
