"""A job's threads, which come from OpenMP or from C++."""

import os
import subprocess
import sys
import threading

import pytest

from strkern._core.runtime import job

without_openmp = pytest.mark.skipif(job.HAS_OPENMP, reason="needs a build without OpenMP")


def printed_by(code, limits="true", **variables):
    command = ["sh", "-c", f'{limits} && exec "$0" -c "$1"', sys.executable, code]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


def test_items_run_side_by_side():
    all_have_started = threading.Barrier(3, timeout=60)
    arrivals = job.Job(3, 0).map(lambda item, _: all_have_started.wait(), 3)
    assert sorted(arrivals) == [0, 1, 2]


def test_an_error_on_another_thread_reaches_the_caller():
    both_have_started, caller = threading.Barrier(2, timeout=60), threading.get_ident()

    def fail_elsewhere(item, _):
        both_have_started.wait()
        if threading.get_ident() != caller:
            raise LookupError("elsewhere")

    with pytest.raises(LookupError, match="elsewhere"):
        job.Job(2, 0).map(fail_elsewhere, 2)


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_the_default_is_all_cores_unless_the_environment_limits_it():
    code = (
        "import joblib; from strkern._core.runtime.machine import thread_count; "
        "print(thread_count(None), joblib.cpu_count())"
    )
    assert printed_by(code, OMP_NUM_THREADS="1").split()[0] == "1"
    n_threads, n_cores = printed_by(code, "unset OMP_NUM_THREADS").split()
    assert n_threads == n_cores


@without_openmp
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_a_job_finishes_where_no_thread_can_start():
    code = (
        "import threading; from strkern._core.runtime.job import Job; "
        "threads = Job(4, 0).map(lambda *_: threading.get_ident(), 100); "
        "print(threads.count(threading.get_ident()))"
    )
    # A thread's stack would be larger than the whole address space, so OpenBLAS must start none.
    limits = "ulimit -s 4000000 && ulimit -v 2000000"
    assert printed_by(code, limits, OPENBLAS_NUM_THREADS="1") == "100"
