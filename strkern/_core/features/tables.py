"""Σᵢ coefᵢ g(aᵢ, q) for each feature, where aᵢ is its count in sample i and q that in a new one."""

import numpy as np
from scipy import sparse

from ..runtime.job import Job
from ..runtime.machine import require_memory
from ..runtime.types import Floats, Integers
from .levels import Levels
from .products import Multipliers, ProductTable
from .rows import Rows
from .terms import Term


def fold_term(
    term: Term, coef: Floats, job: Job, multipliers: Multipliers | None = None
) -> "ProductTable | MinimumTable":
    """Return a term's table. `coef` has a row for each sample, and a column for each output."""
    rows = term.counts.rows
    if term.space.takes_minimum:
        require_memory(40 * len(rows.features), "Weighing the features", "Use fewer samples.")
        return MinimumTable(rows, term.n_features, coef)
    size = 8 * term.n_features if coef.shape[1] == 1 else 20 * len(rows.features)
    require_memory(size, "Weighing the features", "Use fewer samples.")
    return ProductTable(rows, term.n_features, np.ascontiguousarray(coef), job, multipliers)


class MinimumTable:
    """Σ coefᵢ aᵢ over the aᵢ below q, plus q Σ coefᵢ over the others.

    Both sums are kept at each of the support's `Levels`. So its size is levels times outputs, where
    a `LevelSpace` has an entry for every level that a count reaches, whatever the outputs.
    """

    def __init__(self, rows: Rows, n_features: int, coef: Floats) -> None:
        self.levels = levels = Levels(rows, n_features)
        size = 32 * len(levels) * coef.shape[1]
        require_memory(size, "Weighing the features", "Use fewer samples.")
        _, reached, _ = levels.locate(rows.features, rows.all_values())
        entries = np.ones(len(reached)), reached, rows.starts
        sums = sparse.csr_array(entries, (rows.n_samples, len(levels))).T @ coef
        self.below = _running_sums(sums * levels.counts[:, None], levels.features)
        self.above = _running_sums(sums[::-1], levels.features[::-1])[::-1].copy()

    def score(
        self, rows: Rows, weights: Floats, job: Job, portions: Floats | None = None
    ) -> Floats:
        """Return Σ weight · portion · the feature's sums at its count, over each row."""
        q = rows.all_values()
        starts, reached, stops = self.levels.locate(rows.features, q)
        factors = weights.take(rows.features, mode="clip") if len(weights) else q
        if portions is not None:
            factors = factors * portions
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


def _sum_rows(table: Floats, rows: Integers, factors: Floats, starts: Integers) -> Floats:
    """Σ factor · table[row] over each run of entries. A row of -1 adds nothing."""
    known = rows >= 0
    entries = factors[known], rows[known], np.append(0, np.cumsum(known))[starts]
    return np.asarray(sparse.csr_array(entries, (len(starts) - 1, len(table))) @ table)


def _running_sums(values: Floats, groups: Floats) -> Floats:
    """Return running sums within each group. One sum over all would round small groups away."""
    sums = values.copy()
    step = 1
    while (same := np.flatnonzero(groups[step:] == groups[:-step])).size:
        sums[same + step] += sums[same]
        step *= 2
    return sums
