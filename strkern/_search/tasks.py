"""A search cut into parts that can be pickled, each of which one thread runs."""

from typing import Any

import numpy as np

from .._core.runtime.job import Job
from .._core.runtime.progress import open_job, spans
from .._core.runtime.types import Integers
from .._core.samples.containers import Samples
from .index import Index, Matches, Queries, spread_sample
from .neighbors import KernelNeighbors


class SearchTask:
    """Some positions among the queries, or among the fitted samples if `samples` is None."""

    def __init__(
        self,
        samples: Samples | None,
        blocks: Integers,
        positions: Integers,
        limits: tuple[int | None, float],
    ) -> None:
        self.data = None if samples is None else samples.take(positions).data
        self.blocks = blocks[positions]
        self.positions = positions
        self.limits = limits

    def queries(self, index: Index, job: Job) -> Queries:
        if self.data is None:
            return index.fitted_queries().take(self.positions)._replace(blocks=self.blocks)
        samples = Samples(self.data, lambda i: f"Z[{self.positions[i]}]")
        return index.new_queries(samples, self.blocks, job)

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
    samples = model._checked_queries(Z)
    with open_job(model.n_threads, progress=False) as job:
        index = model._fitted_index(job)
        numbers = index.query_blocks(samples, blocks)
        n_queries = len(numbers)
        if not index.surely_fits(n_queries, limits[0]):
            some = SearchTask(samples, numbers, spread_sample(n_queries), limits)
            index.require_room(some.queries(index, job), n_queries, *limits, job)
    positions = np.arange(n_queries)
    parts = spans(n_queries, size) or [slice(0)]
    return [SearchTask(samples, numbers, positions[part], limits) for part in parts]
