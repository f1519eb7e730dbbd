"""Σᵢ coefᵢ g(aᵢ, q) for each feature, where aᵢ is its count in sample i and q that in a new one."""

import numpy as np
from scipy import sparse

from ..runtime.machine import require_memory
from ..runtime.progress import spans
from ..runtime.types import Floats, Integers
from .levels import Levels
from .products import Multipliers
from .space import Counts, as_sparse
from .terms import Term

# The sums that are written out take no more memory than the rows that they came from.
_CELLS_PER_ENTRY = 0.5
_CELLS_PER_BLOCK = 1 << 20


class ProductTable:
    """q Σ coefᵢ aᵢ times any `multipliers`, in memory that does not grow with the outputs.

    The most frequent features have their sums written out. The others' are added up on request,
    from the few samples that have them. `coef` has a row for each sample.
    """

    def __init__(self, term: Term, coef: Floats, multipliers: Multipliers | None = None) -> None:
        rows, n_features = term.counts.rows, term.n_features
        require_memory(30 * len(rows.features), "Weighing the features", "Use fewer samples.")
        self.weights = term.counts.weights
        self.coef = np.ascontiguousarray(coef)
        self.multipliers = multipliers
        self.postings = as_sparse(rows, n_features).T.tocsr()
        n_written = int(max(_CELLS_PER_ENTRY * len(rows.features), n_features) / coef.shape[1])
        frequent = np.argsort(-np.diff(self.postings.indptr), kind="stable")[:n_written]
        self.sums = self._sums_of(frequent)
        # The last place is that of all unknown features.
        self.places = np.full(n_features + 1, -1, np.int32)
        self.places[frequent] = np.arange(len(frequent))

    def _sums_of(self, features: Integers) -> Floats:
        sums: Floats = self.postings[features] @ self.coef
        if self.multipliers is not None:
            sums *= self.multipliers.of_features(features.astype(np.int32), 0, sums.shape[1])
        return sums

    def _blocks(self, features: Integers) -> list[slice]:
        return spans(len(features), _CELLS_PER_BLOCK // self.coef.shape[1] + 1)

    def score(self, counts: Counts) -> Floats:
        """Return Σ count · portion · weight · the feature's sums, over each row."""
        rows = counts.powers(1)
        factors = rows.all_values() * _weights_of(rows.features, self.weights)
        places = self.places.take(rows.features, mode="clip")
        scores = _sum_rows(self.sums, places, factors, rows.starts)
        rare = np.flatnonzero((places < 0) & (rows.features < len(self.weights)))
        for block in self._blocks(rare):
            entries = rare[block]
            sums, starts = self._sums_of(rows.features[entries]), entries.searchsorted(rows.starts)
            scores += _sum_rows(sums, np.arange(len(sums)), factors[entries], starts)
        return scores

    def combined(self, output_signs: Floats) -> Floats:
        """Return each feature's sums, times the signs and added up."""
        features, totals = np.arange(len(self.weights)), np.empty(len(self.weights))
        for block in self._blocks(features):
            totals[block] = self._sums_of(features[block]) @ output_signs
        return totals


class MinimumTable:
    """Σ coefᵢ aᵢ over the aᵢ below q, plus q Σ coefᵢ over the others.

    Both sums are kept at each of the support's `Levels`. So its size is levels times outputs, where
    a `LevelSpace` has an entry for every level that a count reaches, whatever the outputs.
    """

    def __init__(self, term: Term, coef: Floats) -> None:
        rows, self.weights, _ = term.counts
        require_memory(40 * len(rows.features), "Weighing the features", "Use fewer samples.")
        self.levels = levels = Levels(rows, term.n_features)
        size = 32 * len(levels) * coef.shape[1]
        require_memory(size, "Weighing the features", "Use fewer samples.")
        _, reached, _ = levels.locate(rows.features, rows.all_values())
        entries = np.ones(len(reached)), reached, rows.starts
        sums = sparse.csr_array(entries, (rows.n_samples, len(levels))).T @ coef
        self.below = _running_sums(sums * levels.counts[:, None], levels.features)
        self.above = _running_sums(sums[::-1], levels.features[::-1])[::-1].copy()

    def score(self, counts: Counts) -> Floats:
        """Return Σ weight · portion · the feature's sums at its count, over each row."""
        rows, _, portions = counts
        q = rows.all_values()
        starts, reached, stops = self.levels.locate(rows.features, q)
        # A portion scales the minimum, so it cannot go into the count.
        factors = _weights_of(rows.features, self.weights) * (1 if portions is None else portions)
        lower = np.where(reached > starts, reached - 1, -1)
        upper = np.where(reached < stops, reached, -1)
        below = _sum_rows(self.below, lower, factors, rows.starts)
        return below + _sum_rows(self.above, upper, factors * q, rows.starts)

    def combined(self, output_signs: Floats) -> Floats:
        """Return each feature's Σ coefᵢ over the samples that have it, summed with the signs."""
        starts = self.levels.starts
        present = np.flatnonzero(np.diff(starts))
        totals = np.zeros(self.levels.n_features)
        totals[present] = self.above[starts[present]] @ output_signs
        return totals


def _weights_of(features: Integers, weights: Floats) -> Floats:
    """Return each feature's weight, and any number for one that is unknown."""
    return weights.take(features, mode="clip") if len(weights) else np.zeros(len(features))


def _sum_rows(table: Floats, rows: Integers, factors: Floats, starts: Integers) -> Floats:
    """Return Σ factor · table[row] over each run of entries. A row of -1 adds nothing."""
    known = np.flatnonzero(rows >= 0)
    entries = factors[known], rows[known], known.searchsorted(starts)
    return np.asarray(sparse.csr_array(entries, (len(starts) - 1, len(table))) @ table)


def _running_sums(values: Floats, groups: Floats) -> Floats:
    """Return running sums within each group. One sum over all would round small groups away."""
    sums = values.copy()
    step = 1
    while (same := np.flatnonzero(groups[step:] == groups[:-step])).size:
        sums[same + step] += sums[same]
        step *= 2
    return sums
