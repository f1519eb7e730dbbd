from libcpp.atomic cimport atomic

from .common cimport i64


cdef class Job:
    cdef readonly int n_threads
    cdef readonly int simd  # a `Simd` of platform.hpp
    cdef readonly bint avx2  # at least
    cdef public double done, share
    cdef object report, error
    cdef list team
    cdef bint counted
    cdef double next_poll
    cdef i64 n_items
    cdef atomic[i64] next_item, finished_items, busy, cancelled

    cdef int run(self, make_worker, i64 n_items, bint counted=*) except -1
    cdef int take_items(self, Worker worker) except -1 nogil
    cdef int wait_for_team(self) except -1 nogil
    cdef int poll(self) except -1 nogil


cdef class Worker:
    cdef Job job
    cdef bint leads
    cdef i64 credit

    cdef int run(self, i64 item) except -1 nogil
    cdef int join(self, Job job, bint leads) except -1
    cdef int check_in(self) except -1 nogil


cdef inline int tick(Worker worker, i64 steps) except -1 nogil:
    """Account for some steps of a few nanoseconds. Any loop that can be long calls this."""
    worker.credit -= steps
    return worker.check_in() if worker.credit < 0 else 0
