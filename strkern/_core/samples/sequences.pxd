from ..runtime.common cimport i32, i64


cdef class Sequences:
    cdef readonly object symbols, offsets
    cdef readonly list vocabulary
    cdef readonly i64 n_samples
    cdef const i32* data
    cdef const i64* starts


cdef inline const i32* symbols_of(Sequences sequences, i64 i) noexcept nogil:
    return sequences.data + sequences.starts[i]


cdef inline i64 length_of(Sequences sequences, i64 i) noexcept nogil:
    return sequences.starts[i + 1] - sequences.starts[i]
