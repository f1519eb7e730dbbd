# Memory that starts on a cache line: a vector that straddles two costs double.

from libc.string cimport memset
from libcpp.vector cimport vector


cdef extern from "platform.hpp" namespace "strkern" nogil:
    const size_t LINE_BYTES


cdef inline void* aligned_zeros(vector[char]& storage, size_t n_bytes) except NULL nogil:
    storage.resize(max(storage.size(), n_bytes + LINE_BYTES))
    return memset(on_cache_line(storage), 0, n_bytes)


cdef inline void* on_cache_line(vector[char]& storage) noexcept nogil:
    return storage.data() + -<size_t>storage.data() % LINE_BYTES


cdef inline aligned_array(shape, dtype):
    """Like `numpy.zeros`."""
    import numpy

    n_bytes = int(numpy.prod(shape)) * numpy.dtype(dtype).itemsize
    memory = numpy.zeros(n_bytes + LINE_BYTES, numpy.uint8)
    return numpy.ndarray(shape, dtype, memory, -memory.ctypes.data % LINE_BYTES)
