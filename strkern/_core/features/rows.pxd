from ..runtime.common cimport i32, i64
from ..runtime.job cimport Worker


# The first `n_values` features have these values. The others, which are most, have the value 1.
cdef struct Row:
    const i32* features
    const double* values
    i64 n_values
    i64 size


cdef struct RowArrays:
    const i64* starts
    const i32* features
    const i64* value_starts
    const double* values


cdef class Rows:
    cdef readonly object starts, features, value_starts, values
    cdef readonly i64 n_samples
    cdef RowArrays arrays


cdef class RowWorker(Worker):
    cdef Rows rows

    cdef int visit(self, i64 i, Row row) except -1 nogil


cdef inline i64 n_items_of(Rows rows) noexcept nogil:
    """Return into how many runs a `RowWorker` cuts the rows."""
    return min(rows.n_samples, rows.arrays.starts[rows.n_samples] // 16_384 + 1)


cdef inline Row row_of(const RowArrays& rows, i64 i) noexcept nogil:
    return Row(
        features=rows.features + rows.starts[i],
        values=rows.values + rows.value_starts[i],
        n_values=rows.value_starts[i + 1] - rows.value_starts[i],
        size=rows.starts[i + 1] - rows.starts[i],
    )


cdef inline double value_at(Row row, i64 entry) noexcept nogil:
    return row.values[entry] if entry < row.n_values else 1
