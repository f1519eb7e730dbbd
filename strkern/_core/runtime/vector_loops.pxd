from .common cimport i64


cdef extern from "vector_loops.hpp" namespace "strkern" nogil:
    void add_scaled[Total, Term](Total* total, const Term* terms, double factor, i64 n, bint avx2)
    float dot_product(const float* a, const float* b, i64 n, bint avx2)
