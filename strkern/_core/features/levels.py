"""min(a, b) as a dot product: Σ over levels of the step up to each · [a ≥ level] · [b ≥ level]."""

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


class Levels:
    """The distinct pairs of a feature and its count in some rows, numbered in sorted order.

    Level l is the count `counts[l]` of `features[l]`. Feature f has the levels from `starts[f]` to
    `starts[f + 1]`, and the feature `n_features` stands for all unknown ones, which have none.
    """

    def __init__(self, rows: Rows, n_features: int) -> None:
        self.n_features = n_features
        values = rows.all_values()
        self._distinct_counts = np.unique(values)
        self._stride = len(self._distinct_counts) + 1
        # For integers, sorting is several times faster than the hash table of np.unique.
        keys = np.sort(self._keys_of(rows.features, values))
        self._keys = keys[np.diff(keys, prepend=-1) > 0]
        self.features, ranks = np.divmod(self._keys, self._stride)
        self.counts = self._distinct_counts[ranks]
        self.starts = np.append(0, np.bincount(self.features, minlength=n_features + 1).cumsum())

    def __len__(self) -> int:
        return len(self._keys)

    def _keys_of(self, features: Integers, counts: Floats) -> Integers:
        ranks = np.searchsorted(self._distinct_counts, counts)
        return features.astype(np.int64) * self._stride + ranks

    def locate(self, features: Integers, counts: Floats) -> tuple[Integers, Integers, Integers]:
        """Return where each feature's levels start, where they reach its count, and their stop."""
        known = np.minimum(features, self.n_features)
        starts = self.starts[known]
        stops = self.starts[known + 1]
        reached = starts.copy()
        # Most counts are the smallest of all, and need no search.
        larger = np.flatnonzero(counts > self._distinct_counts.min(initial=np.inf))
        reached[larger] = np.searchsorted(self._keys, self._keys_of(known[larger], counts[larger]))
        return starts, reached, stops


class LevelSpace(FeatureSpace):
    """A feature is one of the support's `Levels`, and a sample has all those up to its count.

    A new sample has a portion of the level that its count ends in, and a last entry for all that is
    beyond the support.
    """

    def __init__(self, base: FeatureSpace, support: Counts) -> None:
        self.base = base
        self.base_support = support
        self.levels = levels = Levels(support.rows, len(support.weights))
        is_lowest = np.diff(levels.features, prepend=-1) > 0
        self.lower_counts = np.where(is_lowest, 0, np.roll(levels.counts, 1))
        self.weights = support.weights[levels.features] * (levels.counts - self.lower_counts)

    def _expand_entries(self, rows: Rows) -> tuple[Integers, Integers, Integers]:
        """Return the levels that the entries have, the entry of each, and where each row starts."""
        firsts, reached, stops = self.levels.locate(rows.features, rows.all_values())
        sizes = np.minimum(reached + 1, stops) - firsts
        starts = np.append(0, sizes.cumsum())
        require_memory(_BYTES_PER_ENTRY * starts[-1], "Listing the counts", "Round the counts.")
        entries = np.repeat(np.arange(len(sizes)), sizes)
        levels = np.arange(len(entries)) + (firsts - starts[:-1])[entries]
        return levels, entries, starts[rows.starts]

    def support_counts(self) -> Counts:
        levels, _, starts = self._expand_entries(self.base_support.rows)
        return Counts(Rows(starts, levels, np.zeros_like(starts), np.empty(0)), self.weights)

    def find(self, samples: Samples, job: Job) -> Counts:
        n = len(samples)
        base = self.base.find(samples, job)
        levels, entries, starts = self._expand_entries(base.rows)
        upper = self.levels.counts[levels]
        lower = self.lower_counts[levels]
        portions = (np.minimum(base.rows.all_values()[entries], upper) - lower) / (upper - lower)
        portions *= 1 if base.portions is None else base.portions[entries]
        known = full_rows(starts, levels, portions).weighted_sums(self.weights, self.weights)
        whole = base.powers(1).weighted_sums(self.base_support.weights, base.weights)
        features = np.insert(levels, starts[1:], len(self.weights) + np.arange(n))
        rows = full_rows(starts + np.arange(n + 1), features, np.ones(len(features)))
        with np.errstate(invalid="ignore"):
            return Counts(rows, np.maximum(whole - known, 0), np.insert(portions, starts[1:], 1))

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return self.base.spell(self.levels.features[features], job)

    def names(self, features: Integers, job: Job) -> list[str]:
        distinct, which = np.unique(self.levels.features[features], return_inverse=True)
        names = self.base.names(distinct, job)
        counts = self.levels.counts[features].tolist()
        return [f"{names[i]} ≥ {count:g}" for i, count in zip(which.tolist(), counts, strict=True)]

    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        base = self.base.find(sample, job)
        _, entries, _ = self._expand_entries(base.rows)
        by_entry = np.bincount(entries, credits[:-1], len(base.rows.features))
        return self.base.evidence(sample, base, by_entry.astype(float), n, job)

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        lowest = self.lower_counts == 0
        by_feature = np.zeros(len(self.base_support.weights))
        by_feature[self.levels.features[lowest]] = weights[lowest] / self.levels.counts[lowest]
        return self.base.strongest(self.base_support, by_feature, n, job)
