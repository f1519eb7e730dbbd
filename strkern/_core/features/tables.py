"""Σᵢ coefᵢ g(aᵢ, q) for each feature, where aᵢ is its count in sample i and q that in a new one."""

from typing import Any

import numpy as np
from scipy import sparse

from ..runtime.job import Job
from ..runtime.machine import require_memory
from ..runtime.types import Floats, Integers
from .products import ProductTable
from .rows import Rows
from .space import as_sparse
from .terms import Term


def fold_term(term: Term, coef: Floats, job: Job) -> "ProductTable | MinimumTable":
    """`coef` has a row for each sample, and a column for each output."""
    rows = term.counts.rows
    require_memory(24 * len(rows.features), "Weighing the features", "Use fewer samples.")
    if term.space.takes_minimum:
        return MinimumTable(as_sparse(rows, term.n_features), coef)
    return ProductTable(rows, term.n_features, np.ascontiguousarray(coef), job)


class MinimumTable:
    """Σ coefᵢ aᵢ over the aᵢ below q, plus q Σ coefᵢ over the others.

    Both sums are kept at each distinct pair of feature and count, a level. A level is a complex
    number, since NumPy sorts and searches those by their real part and then their imaginary one.
    """

    def __init__(self, counts: Any, coef: Floats) -> None:
        self.levels, at = np.unique(counts.indices + 1j * counts.data, return_inverse=True)
        size = 32 * len(self.levels) * coef.shape[1]
        require_memory(size, "Weighing the features", "Use fewer samples.")
        features, shape = self.levels.real, (counts.shape[0], len(self.levels))
        sums = sparse.csr_array((np.ones(len(at)), at, counts.indptr), shape).T @ coef
        self.below = _running_sums(sums * self.levels.imag[:, None], features)
        self.above = _running_sums(sums[::-1], features[::-1])[::-1].copy()
        self.owners = np.append(features, np.nan)  # for a search that ends outside the levels
        self.n_features = counts.shape[1]

    def score(self, rows: Rows, weights: Floats, job: Job) -> Floats:
        """As `ProductTable.score`."""
        features, q = rows.features, rows.all_values()
        at = np.searchsorted(self.levels, features + 1j * q)
        lower, upper = (np.where(self.owners[i] == features, i, -1) for i in (at - 1, at))
        factors = weights.take(features, mode="clip") if len(weights) else q
        below = _sum_rows(self.below, lower, factors, rows.starts)
        return below + _sum_rows(self.above, upper, factors * q, rows.starts)

    def combined(self, output_signs: Floats) -> Floats:
        """Each feature's Σ coefᵢ over the samples that have it, times the signs and added up."""
        features, lowest = np.unique(self.levels.real.astype(int), return_index=True)
        totals = np.zeros(self.n_features)
        totals[features] = self.above[lowest] @ output_signs
        return totals


def _sum_rows(table: Floats, rows: Integers, factors: Floats, starts: Integers) -> Floats:
    """Σ factor · table[row] over each run of entries. A row of -1 adds nothing."""
    known = rows >= 0
    entries = factors[known], rows[known], np.append(0, np.cumsum(known))[starts]
    return np.asarray(sparse.csr_array(entries, (len(starts) - 1, len(table))) @ table)


def _running_sums(values: Floats, groups: Floats) -> Floats:
    """Within each run of equal groups. One sum over all would lose small groups to large ones."""
    sums, step = values.copy(), 1
    while (same := np.flatnonzero(groups[step:] == groups[:-step])).size:
        sums[same + step] += sums[same]
        step *= 2
    return sums
