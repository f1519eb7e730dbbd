from .._core.runtime.common cimport i32, i64, u64
from .._core.samples.sequences cimport Sequences


# `position` counts through the corpus, with one terminator after each sample.
cdef struct Suffix:
    i32 position
    i32 sample


cdef class SuffixArray:
    cdef Sequences sequences
    cdef readonly i64 size
    cdef Suffix[::1] suffixes
    cdef i32[::1] common  # common[r] symbols are shared by suffixes r - 1 and r
    cdef u64[::1] packed
    cdef i64[::1] bucket_starts
    cdef int bits, key_length, bucket_bits, max_length, key_depth
    cdef u64 high_bits, low_bits


cdef inline i32 suffix_length(SuffixArray array, Suffix suffix) noexcept nogil:
    return array.sequences.starts[suffix.sample + 1] + suffix.sample - suffix.position
