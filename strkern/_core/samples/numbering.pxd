from ..runtime.common cimport NONE, PairTable, i32


cdef class Numbering:
    cdef PairTable table
    cdef Numbering known
    cdef readonly i32 first


cdef inline i32 number_of(Numbering numbering, i32 a, i32 b) except -1 nogil:
    cdef i32 known = NONE if numbering.known is None else numbering.known.table.get(a, b)
    return known if known != NONE else numbering.first + numbering.table.intern(a, b)
