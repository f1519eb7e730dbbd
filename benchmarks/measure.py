"""Time and peak memory of a function, in a process of its own."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor


def best_time(job, budget=1.0, min_runs=1):
    """The least seconds over up to five runs; no extra run starts after `budget` seconds."""
    times = []
    while len(times) < min_runs or (len(times) < 5 and sum(times) < budget):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def as_ratio(value):
    """To two digits, which is as many as a time is good for."""
    return f"{float(f'{value:.2g}'):,g}×"


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def in_fresh_process(function, *arguments):
    context = multiprocessing.get_context("forkserver")
    # strkern itself must be imported after the fork, or it would keep to one thread.
    context.set_forkserver_preload(["sklearn.svm", "sklearn.feature_extraction.text"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))
