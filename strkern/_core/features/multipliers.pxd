from libc.string cimport memcpy

from ..runtime.common cimport i32, i64


cdef class Multipliers:
    cdef const float[:, ::1] table
    cdef const i32[::1] places, outputs
    cdef const i64[::1] starts
    cdef const float[::1] exceptions


cdef inline const float* multipliers_of(
    Multipliers self, i64 feature, float* scratch
) noexcept nogil:
    """One for each output. Features beyond the known ones have the table's first row."""
    cdef i64 index
    if feature >= self.places.shape[0]:
        return &self.table[0, 0]
    if self.starts[feature] == self.starts[feature + 1]:
        return &self.table[self.places[feature], 0]
    memcpy(scratch, &self.table[self.places[feature], 0], self.table.shape[1] * sizeof(float))
    for index in range(self.starts[feature], self.starts[feature + 1]):
        scratch[self.outputs[index]] = self.exceptions[index]
    return scratch
