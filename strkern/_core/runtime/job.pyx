"""Threads, progress and Ctrl-C, written once.

A job hands numbered items to one worker a thread. Only the calling thread can see a signal, so it
leads: it polls as it works, and goes on polling while it waits for the others. The first exception
on any thread cancels the rest, and is raised to the caller.
"""

from cpython.exc cimport PyErr_CheckSignals


cdef extern from "platform.hpp" namespace "strkern" nogil:
    int widest_simd()

cdef extern from "team.hpp" namespace "strkern" nogil:
    const bint has_openmp
    int openmp_threads()
    void run_team(int size, void (*work)(void*, int) noexcept nogil, void* context)
    double seconds()
    void nap()

cdef i64 STEPS_BETWEEN_CHECKS = 200_000
cdef double SECONDS_BETWEEN_POLLS = 0.05

HAS_OPENMP = has_openmp
WIDEST_SIMD = widest_simd()


def max_threads():
    """OpenMP's limit for the calling thread, or 0 in a build without OpenMP."""
    return openmp_threads()


class Cancelled(Exception):
    """Unwinds a worker after another has failed."""


cdef class Job:
    """One call's threads and progress: the step under way takes `done` up by `share`."""

    def __init__(self, int n_threads, int simd, report=None):
        self.n_threads = n_threads
        self.simd, self.avx2 = simd, simd > 0
        self.report = report
        self.share = 1
        self.next_poll = seconds() + SECONDS_BETWEEN_POLLS

    def check_in(self):
        """Report progress from a loop in Python."""
        self.poll()

    def map(self, function, i64 n_items):
        """The list of function(item, job), for items side by side, each in a job of its own."""
        results = [None] * n_items
        if n_items == 1:
            return [function(0, self)]
        self.run(lambda: Caller(function, results), n_items, True)
        return results

    cdef int run(self, make_worker, i64 n_items, bint counted=False) except -1:
        """Run items 0 to n_items - 1. If `counted`, they are the whole of the current step."""
        cdef int size = min(self.n_threads, n_items)
        self.team = [make_worker() for _ in range(size)]
        for thread in range(size):
            (<Worker?>self.team[thread]).join(self, thread == 0)
        self.n_items, self.counted = n_items, counted
        self.next_item.store(0)
        self.finished_items.store(0)
        if size == 1:
            work(<void*>self, 0)
        elif size > 1:
            with nogil:
                run_team(size, work, <void*>self)
        error, self.error, self.team, self.counted = self.error, None, None, False
        self.cancelled.store(False)
        if error is not None:
            raise error

    cdef int take_items(self, Worker worker) except -1 nogil:
        cdef i64 item = self.next_item.fetch_add(1)
        while item < self.n_items:
            worker.run(item)
            self.finished_items.fetch_add(1)
            worker.check_in()
            item = self.next_item.fetch_add(1)

    cdef int wait_for_team(self) except -1 nogil:
        while self.busy.load() and not self.cancelled.load():
            self.poll()
            nap()

    cdef int poll(self) except -1 nogil:
        cdef double part = 0
        if seconds() < self.next_poll:
            return 0
        if self.counted:
            part = <double>self.finished_items.load() / self.n_items
        with gil:
            PyErr_CheckSignals()
            if self.report is not None:
                self.report(self.done + self.share * part)
        self.next_poll = seconds() + SECONDS_BETWEEN_POLLS


cdef void work(void* context, int thread) noexcept with gil:
    cdef Job job = <Job>context
    cdef Worker worker = job.team[thread]
    try:
        with nogil:
            if thread == 0:
                job.take_items(worker)
                job.wait_for_team()
            else:
                job.busy.fetch_add(1)
                try:
                    job.take_items(worker)
                finally:
                    job.busy.fetch_sub(1)
    except BaseException as error:
        if job.error is None:
            job.error = error
        job.cancelled.store(True)


cdef class Worker:
    """One thread's scratch space, and what it does with an item."""

    cdef int run(self, i64 item) except -1 nogil:
        raise NotImplementedError

    cdef int join(self, Job job, bint leads) except -1:
        self.job, self.leads, self.credit = job, leads, STEPS_BETWEEN_CHECKS

    cdef int check_in(self) except -1 nogil:
        self.credit = STEPS_BETWEEN_CHECKS
        if self.job.cancelled.load():
            raise Cancelled
        return self.job.poll() if self.leads else 0


cdef class Caller(Worker):
    cdef object function
    cdef list results

    def __init__(self, function, results):
        self.function, self.results = function, results

    def report(self, done):
        self.check_in()

    cdef int run(self, i64 item) except -1 nogil:
        with gil:
            self.results[item] = self.function(item, Job(1, self.job.simd, self.report))
