from ..runtime.common cimport i32, i64


# The first `n_values` features have these values. The others, which are most, have the value 1.
cdef struct Row:
    const i32* features
    const double* values
    i64 n_values
    i64 size


cdef class Rows:
    cdef readonly object starts, features, value_starts, values
    cdef readonly i64 n_samples
    cdef const i64* start_data
    cdef const i32* feature_data
    cdef const i64* value_start_data
    cdef const double* value_data


cdef inline Row row_of(Rows rows, i64 i) noexcept nogil:
    return Row(
        features=rows.feature_data + rows.start_data[i],
        values=rows.value_data + rows.value_start_data[i],
        n_values=rows.value_start_data[i + 1] - rows.value_start_data[i],
        size=rows.start_data[i + 1] - rows.start_data[i],
    )


cdef inline double value_at(Row row, i64 entry) noexcept nogil:
    return row.values[entry] if entry < row.n_values else 1
