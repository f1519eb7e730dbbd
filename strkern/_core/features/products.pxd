from ..runtime.common cimport NONE, i32, i64


cdef class Multipliers:
    cdef tuple arguments
    cdef readonly i64 n_outputs
    cdef const float[:, ::1] by_frequency
    cdef const i32[::1] ranks, outputs, owners, classes
    cdef const i64[::1] starts, class_starts
    cdef const float[::1] exceptions, of_members


cdef inline void fill_for_singleton(
    Multipliers self, i64 owner, i64 first, i64 width, float* out
) noexcept nogil:
    """An owner of NONE stands for a feature that no sample has."""
    cdef i64 index, k
    for k in range(width):
        out[k] = self.by_frequency[<int>(owner != NONE), first + k]
    if owner == NONE:
        return
    for index in range(self.class_starts[owner], self.class_starts[owner + 1]):
        if 0 <= self.classes[index] - first < width:
            out[self.classes[index] - first] = self.of_members[self.classes[index]]


cdef inline void fill_multipliers(
    Multipliers self, i64 feature, i64 first, i64 width, float* out
) noexcept nogil:
    """Write a known feature's multipliers for `width` outputs, from the `first`."""
    cdef i64 index, k
    if feature >= self.ranks.shape[0]:
        fill_for_singleton(self, self.owners[feature - self.ranks.shape[0]], first, width, out)
        return
    cdef const float* usual = &self.by_frequency[self.ranks[feature], first]
    for k in range(width):
        out[k] = usual[k]
    for index in range(self.starts[feature], self.starts[feature + 1]):
        if 0 <= self.outputs[index] - first < width:
            out[self.outputs[index] - first] = self.exceptions[index]
