"""A job's progress bar, and its division into steps."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from . import machine
from .job import Job
from .parameters import check_flag

if TYPE_CHECKING:
    from multiprocessing.pool import AsyncResult

Item = TypeVar("Item")

OUT_OF_MEMORY = "Out of memory. Use fewer samples or threads, or raise the process's limit"
QUIET_SECONDS = 2.0
_BAR_FORMAT = "strkern {percentage:3.0f}%|{bar}| {remaining} left"


@contextmanager
def open_job(
    n_threads: int | None = None, progress: bool | None = None, is_tiny: bool = False
) -> Iterator[Job]:
    """Yield a job with its threads and progress bar."""
    # On a busy machine, a tiny job's team would mostly wait.
    threads = 1 if is_tiny and n_threads is None else machine.thread_count(n_threads)
    if progress is None:
        is_shown = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    else:
        is_shown = check_flag("progress", progress)
    due = time.monotonic() + (0 if progress else QUIET_SECONDS)
    bar: Any = None

    def show(done: float) -> None:
        nonlocal bar
        # Most jobs end before tqdm would be imported.
        if bar is None and time.monotonic() >= due:
            from tqdm.auto import tqdm

            bar = tqdm(total=1.0, initial=done, bar_format=_BAR_FORMAT, leave=False, miniters=0)
        if bar is not None:
            bar.update(max(0.0, min(done, 1.0) - bar.n))

    try:
        if is_shown:
            show(0)
        yield Job(threads, machine.SIMD, show if is_shown else None)
    except MemoryError as error:
        if str(error) in ("", "std::bad_alloc"):
            error.args = (OUT_OF_MEMORY,)
        raise
    finally:
        if bar is not None:
            bar.close()


def interruptibly(function: Callable[..., Item], *arguments: Any) -> Item:
    """Call a function that ignores Ctrl-C on a daemon thread, which can be left behind."""
    from multiprocessing.pool import ThreadPool

    with ThreadPool(1) as pool:
        return result_of(pool.apply_async(function, arguments))


def result_of(call: "AsyncResult[Item]") -> Item:
    """Wait in short intervals: one long wait misses Ctrl-C on Windows, or beside polars."""
    while not call.ready():
        call.wait(0.05)
    return call.get()


def steps(job: Job, items: Sequence[Item], sizes: Sequence[float] | None = None) -> Iterator[Item]:
    """Yield the items, each as a part of the job's current step."""
    done, share = job.done, job.share
    sizes = [1] * len(items) if sizes is None else sizes
    total = sum(sizes) or 1
    for item, size in zip(items, sizes, strict=True):
        job.share = share * size / total
        job.check_in()
        yield item
        job.done += job.share
    job.done, job.share = done, share


@contextmanager
def part_of(job: Job, fraction: float) -> Iterator[None]:
    """Count the enclosed work as the next fraction of the current step."""
    done, share = job.done, job.share
    job.share = share * fraction
    try:
        yield
    finally:
        job.done, job.share = done + share * fraction, share


def muted(job: Job) -> AbstractContextManager[None]:
    """Keep the enclosed work from advancing the progress bar."""
    return part_of(job, 0)


def spans(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
