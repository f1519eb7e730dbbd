"""A search cut into parts that can be pickled, each of which one thread runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.runtime.job import Job
from .._core.runtime.progress import open_job, spans
from .._core.runtime.types import Integers
from .._core.samples.containers import Samples
from .encoding import Queries
from .index import Index, Matches
from .neighbors import KernelNeighbors


@dataclass(eq=False)
class SearchTask:
    """The `data` at some positions of the queries, or with None those of the fitted samples."""

    data: Any
    blocks: Integers
    positions: Integers
    limits: tuple[int | None, float]

    def queries(self, index: Index, job: Job) -> Queries:
        if self.data is None:
            everyone = index.queries(None, index.blocks.fitted, job)
            return everyone.take(self.positions)._replace(blocks=self.blocks)
        samples = Samples(self.data, lambda i: f"Z[{self.positions[i]}]")
        return index.queries(samples, self.blocks, job)

    def __call__(self, model: KernelNeighbors) -> Matches:
        with open_job(1, progress=False) as job:
            index = model._fitted_index(job)
            found = index.search(self.queries(index, job), *self.limits, job)
        return found._replace(query=self.positions[found.query])


def split_search(
    model: KernelNeighbors, Z: Any, k: int | None, min_score: float, blocks: Any, size: int
) -> list[SearchTask]:
    """Return the tasks in order of query, or refuse if their matches would not fit in memory."""
    limits = model._checked_limits(k, min_score)
    samples = None if Z is None else model._new_samples(Z, "Z")

    def task(positions: Integers) -> SearchTask:
        data = None if samples is None else samples.take(positions).data
        return SearchTask(data, numbers[positions], positions, limits)

    with open_job(model.n_threads, progress=False) as job:
        index = model._fitted_index(job)
        numbers = index.query_blocks(samples, blocks)
        index.require_room(lambda some: task(some).queries(index, job), len(numbers), *limits, job)
    positions = np.arange(len(numbers))
    return [task(positions[part]) for part in spans(len(numbers), size) or [slice(0)]]
