"""Where the blocks lie, and where the work on them runs.

A handle stands for a value that may be elsewhere. `submit` gives a function the values of any
handles among its arguments, and returns a handle for the result.
"""

import os
import pickle
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from itertools import chain, count
from operator import getitem
from pathlib import Path
from typing import Any, Protocol

from .._core.runtime.atomic import naming
from .._core.runtime.machine import available_memory, pause_collection

# Gives a batch's rows for each block.
Dealer = Callable[[Any], list[list[Any]]]


class Store(Protocol):
    n_workers: int
    n_threads: int | None  # of one task

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any: ...

    def keep(self, handle: Any) -> Any:
        """Return a handle that takes none of this process's memory."""

    def result(self, handle: Any) -> Any: ...

    def shuffle(self, batches: Iterable[Any], deal: Dealer, n_blocks: int) -> list[Any]: ...


class _File:
    """Lists, or one other value, pickled one after another. The file goes with its handle."""

    def __init__(self, path: Path) -> None:
        self.path = path
        weakref.finalize(self, path.unlink, missing_ok=True)

    def append(self, value: Any) -> None:
        with naming(self.path.parent), self.path.open("ab") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)

    @pause_collection()
    def read(self) -> Any:
        with self.path.open("rb") as file:
            value = pickle.load(file)
            while file.peek():
                value += pickle.load(file)
        return value


class DiskStore:
    """Runs each task at once, and keeps the blocks in a folder that only this user can write."""

    n_workers = 1

    def __init__(self, folder: str | os.PathLike[str], n_threads: int | None) -> None:
        self.paths = (Path(folder, str(number)) for number in count())
        self.n_threads = n_threads

    @pause_collection()
    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*map(self.result, arguments))

    def keep(self, handle: Any) -> Any:
        file = _File(next(self.paths))
        file.append(handle)
        return file

    def result(self, handle: Any) -> Any:
        return handle.read() if isinstance(handle, _File) else handle

    def shuffle(self, batches: Iterable[Any], deal: Dealer, n_blocks: int) -> list[Any]:
        blocks = [self.keep([]) for _ in range(n_blocks)]
        for batch in batches:
            for block, rows in zip(blocks, self.submit(deal, batch), strict=True):
                if rows:
                    block.append(rows)
        return blocks


class ClusterStore:
    """A handle is a Dask future. None is scattered, so Dask can compute any lost one again."""

    n_threads: int | None = 1

    def __init__(self, client: Any) -> None:
        self.client = client
        client.wait_for_workers(1)
        self.n_workers = sum(client.nthreads().values())
        workers = client.scheduler_info()["workers"].values()
        # A worker starts to spill at 60% of its limit.
        self.memory = min(0.6 * (each["memory_limit"] or available_memory()) for each in workers)
        self.under_way: deque[Any] = deque()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Stay only a few tasks ahead, so that no results pile up, and progress is true."""
        self.under_way.append(future := self.client.submit(function, *arguments, pure=False))
        if len(self.under_way) > 8 * self.n_workers and (oldest := self.under_way.popleft()):
            oldest.exception()
        return future

    def keep(self, handle: Any) -> Any:
        return handle

    def result(self, handle: Any) -> Any:
        return handle.result()

    def shuffle(self, batches: Iterable[Any], deal: Dealer, n_blocks: int) -> list[Any]:
        dealt = [self.submit(deal, batch) for batch in batches]
        by_block = (
            self.client.map(getitem, dealt, [block] * len(dealt), pure=False)
            for block in range(n_blocks)
        )
        return [self.submit(_join, *pieces) for pieces in by_block]


def _join(*pieces: list[Any]) -> list[Any]:
    return list(chain(*pieces))
