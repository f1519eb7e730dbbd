"""min(a, b) as a dot product: Σ over levels of their thickness · [a ≥ level] · [b ≥ level]."""

from typing import Any

import numpy as np

from ..runtime.job import Job
from ..runtime.machine import require_memory
from ..runtime.types import Floats, Integers
from ..samples.containers import Samples
from .evidence import Evidence, Ranking
from .rows import Rows
from .space import Counts, FeatureSpace, full_rows

_BYTES_PER_ENTRY = 60


class LevelSpace(FeatureSpace):
    """A feature is a base feature and one of the counts that it has in the support.

    A level is a complex number, as in `MinimumTable`. A new sample has a portion of the level that
    its count ends in, and a last entry for all that is beyond the support.
    """

    def __init__(self, base: FeatureSpace, support: Counts) -> None:
        self.base, self.base_support = base, support
        self.levels = np.unique(support.rows.features + 1j * support.rows.all_values())
        self.owners, self.heights = self.levels.real.astype(np.int64), self.levels.imag
        self.firsts = np.searchsorted(self.owners, np.arange(len(support.weights) + 2))
        self.floors = np.where(np.diff(self.owners, prepend=-1), 0, np.roll(self.heights, 1))
        self.weights = support.weights[self.owners] * (self.heights - self.floors)

    def _reached(self, rows: Rows) -> tuple[Integers, Integers, Integers]:
        """The levels that the entries reach into, the entry of each, and where each row starts."""
        known = np.minimum(rows.features, len(self.firsts) - 2)
        stops = np.searchsorted(self.levels, known + 1j * rows.all_values()) + 1
        sizes = np.minimum(stops, self.firsts[known + 1]) - self.firsts[known]
        starts = np.append(0, sizes.cumsum())
        require_memory(_BYTES_PER_ENTRY * starts[-1], "Listing the counts", "Round the counts.")
        entries = np.repeat(np.arange(len(sizes)), sizes)
        levels = np.arange(len(entries)) + (self.firsts[known] - starts[:-1])[entries]
        return levels, entries, starts[rows.starts]

    def support_counts(self) -> Counts:
        levels, _, starts = self._reached(self.base_support.rows)
        return Counts(Rows(starts, levels, np.zeros_like(starts), np.empty(0)), self.weights)

    def find(self, samples: Samples, job: Job) -> Counts:
        base, n = self.base.find(samples, job), len(samples)
        levels, entries, starts = self._reached(base.rows)
        heights, floors = self.heights[levels], self.floors[levels]
        portions = (np.minimum(base.rows.all_values()[entries], heights) - floors) / (
            heights - floors
        )
        portions *= 1 if base.portions is None else base.portions[entries]
        known = full_rows(starts, levels, portions).weighted_sums(self.weights, self.weights)
        whole = base.powers(1).weighted_sums(self.base_support.weights, base.weights)
        features = np.insert(levels, starts[1:], len(self.weights) + np.arange(n))
        rows = full_rows(starts + np.arange(n + 1), features, np.ones(len(features)))
        with np.errstate(invalid="ignore"):
            return Counts(rows, np.maximum(whole - known, 0), np.insert(portions, starts[1:], 1))

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return self.base.spell(self.owners[features], job)

    def names(self, features: Integers, job: Job) -> list[str]:
        distinct, which = np.unique(self.owners[features], return_inverse=True)
        names, heights = self.base.names(distinct, job), self.heights[features].tolist()
        return [
            f"{names[i]} ≥ {height:g}" for i, height in zip(which.tolist(), heights, strict=True)
        ]

    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        base = self.base.find(sample, job)
        by_entry = np.bincount(self._reached(base.rows)[1], credits[:-1], len(base.rows.features))
        return self.base.evidence(sample, base, by_entry.astype(float), n, job)

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        by_feature, lowest = np.zeros(len(self.base_support.weights)), self.floors == 0
        by_feature[self.owners[lowest]] = weights[lowest] / self.heights[lowest]
        return self.base.strongest(self.base_support, by_feature, n, job)
