from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t

ctypedef int16_t i16
ctypedef int32_t i32
ctypedef int64_t i64
ctypedef uint8_t u8
ctypedef uint64_t u64

cdef enum:
    NONE = -1

# In the order of strkern._parameters.COUNTINGS.
cdef enum Counting:
    COUNT
    PRESENCE
    INTERSECTION

cdef extern from "platform.hpp" namespace "strkern" nogil:
    int leading_zeros(u64)
    int trailing_zeros(u64)
    void prefetch(const void*)

cdef extern from "wide.hpp" namespace "strkern" nogil:
    cdef cppclass Wide:
        double mantissa
        Wide()
        Wide(double)
        Wide operator+(Wide)
        Wide operator*(Wide)
        double narrow()
        double log()
        Wide inverse_root()

cdef extern from "pair_table.hpp" namespace "strkern" nogil:
    cdef cppclass PairTable:
        i32 size()
        void reset(i64 expected) except +
        i32 get(i32 a, i32 b)
        const void* home(i32 a, i32 b)
        void set(i32 a, i32 b, i32 value) except +
        i32 intern(i32 a, i32 b) except +
        void list_pairs(i32* pairs)

# Code over `number` runs in float64, and again in Wide for the rows that need it.
ctypedef fused number:
    double
    Wide


cdef inline number lift(double value, number* kind) noexcept nogil:
    """The value as the type that `kind` points to."""
    if number is double:
        return value
    else:
        return Wide(value)


cdef inline double times(Counting counting, double a, double b) noexcept nogil:
    """What a feature with the positive counts a and b adds to a kernel, before its weight."""
    if counting == COUNT:
        return a * b
    return 1 if counting == PRESENCE else min(a, b)


cdef inline to_array(const void* data, i64 length, dtype):
    """A NumPy copy of a vector's contents."""
    import numpy

    n_bytes = length * numpy.dtype(dtype).itemsize
    return numpy.frombuffer(PyByteArray_FromStringAndSize(<char*>data, n_bytes), dtype)


cdef inline void shuffle(i64* items, i64 size, u64* random) noexcept nogil:
    cdef i64 position, other
    for position in range(size - 1, 0, -1):
        # Knuth's 64-bit congruential generator, of which the high bits are good.
        random[0] = random[0] * 6364136223846793005ULL + 1442695040888963407ULL
        other = (random[0] >> 32) * <u64>(position + 1) >> 32
        items[position], items[other] = items[other], items[position]


cdef inline u64 mix(u64 state, u64 value) noexcept nogil:
    """Return the hash of a sequence, from that of its start and its last value."""
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 29
