"""Splits a score over the positions of one sample, by comparing its windows with the support's.

matches(i, j) = matches(i - 1, j - 1) + [x[i] = z[j]] - [x[i - l] = z[j - l]], as in windows.pyx. It
serves any alphabet and length, at O(|z|) for each position of the support.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport i32, i64
from .._core.runtime.job cimport Job, Worker, tick

# The parts are fixed, so that threads change no sum.
cdef enum:
    N_PARTS = 16


@cython.final
cdef class ShareWorker(Worker):
    """Adds the shares of a part of the pairs of windows.

    Both sides have a weight where each window ends, which is 0 where there is no window.
    """

    cdef const i32[::1] x, z
    cdef const double[::1] x_weights, z_weights, by_distance
    cdef double[:, ::1] shares
    cdef i64 length
    cdef vector[i32] above, row, padded

    def __init__(self, x, x_weights, z, z_weights, length, by_distance, shares):
        self.x, self.x_weights, self.z, self.z_weights = x, x_weights, z, z_weights
        self.length, self.by_distance, self.shares = length, by_distance, shares
        self.padded = [-1] * length + z.tolist()

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 n = self.z.shape[0], start = self.x.shape[0] * item // N_PARTS, i, j
        cdef i64 first = max(start - self.length, 0)
        cdef i32 entering, leaving, most, fewest = self.length + 1 - self.by_distance.shape[0]
        cdef const i32* z = self.padded.data()
        cdef const i32* above
        cdef i32* row
        self.above.assign(<size_t>n + 1, 0)
        self.row.assign(<size_t>n + 1, 0)
        for i in range(first, self.x.shape[0] * (item + 1) // N_PARTS):
            entering = self.x[i] if self.x[i] >= 0 else -2
            leaving = self.x[i - self.length] if i - self.length >= first else -2
            leaving = leaving if leaving >= 0 else -2
            above, row, most = self.above.data(), self.row.data() + 1, 0
            for j in range(n):
                row[j] = above[j] + (z[j + self.length] == entering) - (z[j] == leaving)
                most = max(most, row[j])
            for j in range(n if i >= start and most >= fewest and self.x_weights[i] else 0):
                if row[j] >= fewest and self.z_weights[j]:
                    self.share(i, j, row[j], &self.shares[item, j])
            self.above.swap(self.row)
            tick(self, n)
        return 0

    cdef inline void share(self, i64 i, i64 j, i32 matches, double* last) noexcept nogil:
        cdef double worth = self.x_weights[i] * self.z_weights[j]
        cdef i64 back
        worth *= self.by_distance[self.length - matches] / (matches or self.length)
        for back in range(self.length):
            last[-back] += worth * (matches == 0 or self.x[i - back] == self.z[j - back])


def share_by_pairs(x, x_weights, z, z_weights, length, by_distance, Job job):
    """Each pair of windows gives its worth equally to the positions of z at which they agree."""
    shares = np.zeros((N_PARTS, len(z)))
    job.run(lambda: ShareWorker(x, x_weights, z, z_weights, length, by_distance, shares), N_PARTS)
    return shares.sum(axis=0)
