"""Time and peak memory of a function, in a process of its own, and every script's `--tiny`.

A tiny run only shows that a script works: its inputs are small, and each job runs once, in the
script's own process.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

is_tiny = False


class TinyAction(argparse.Action):
    def __call__(self, *_):
        global is_tiny
        is_tiny = True


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tiny", action=TinyAction, nargs=0, help="only check that it runs")
    return parser


def sized(full, tiny):
    """Return the setting for this run. Call it after the arguments are parsed."""
    return tiny if is_tiny else full


def best_time(job, budget=1.0, min_runs=1):
    """The least seconds over up to five runs; no extra run starts after `budget` seconds."""
    times = []
    if is_tiny:
        budget = 0
        min_runs = 1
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


def in_fresh_process(function, *arguments, start_method="forkserver"):
    if is_tiny:
        return function(*arguments)
    context = multiprocessing.get_context(start_method)
    # strkern itself must be imported after the fork, or it would keep to one thread.
    context.set_forkserver_preload(["sklearn.svm", "sklearn.feature_extraction.text"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))
