from .._core.runtime.common cimport i32, i64
from .._core.samples.sequences cimport Sequences


# Nodes in preorder. A node's first child follows it, and a sibling follows `sizes` nodes later.
cdef struct FlatTree:
    const i32* labels
    const i32* sizes


cdef class Trees:
    cdef readonly Sequences labels
    cdef readonly object sizes
    cdef const i32* size_data


cdef inline FlatTree tree_of(Trees trees, i64 i) noexcept nogil:
    cdef i64 start = trees.labels.starts[i]
    return FlatTree(labels=trees.labels.data + start, sizes=trees.size_data + start)
