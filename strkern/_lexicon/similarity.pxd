from .._core.runtime.common cimport i32


cdef class Similarities:
    cdef const double[:, ::1] values
    cdef const i32[::1] row_of_symbol


cdef inline const double* similarities_to(Similarities table, i32 symbol) noexcept nogil:
    """Indexed by the other symbol."""
    return &table.values[table.row_of_symbol[symbol], 0]
