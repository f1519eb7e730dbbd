"""Σᵢ coefᵢ g(aᵢ, q) for each feature, where aᵢ is its count in sample i and q that in a new one."""

from typing import Any

import numpy as np
from scipy import sparse

from .._machine import require_memory
from .._typing import Floats, Integers


def _check_room(n_rows: int, coef: Floats) -> None:
    require_memory(16 * n_rows * len(coef), "Weighing the features", "Use fewer samples.")


def _sum_rows(table: Floats, rows: Integers, factors: Floats, starts: Integers) -> Floats:
    """Σ factor · table[row] over each run of entries. A row of -1 adds nothing."""
    known = rows >= 0
    entries = factors[known], rows[known], np.append(0, np.cumsum(known))[starts]
    return np.asarray(sparse.csr_array(entries, (len(starts) - 1, len(table))) @ table)


class CountTable:
    """`counts` is sparse, with a row for each sample. `sums` has each feature's value at q = 1."""

    def __init__(self, counts: Any, coef: Floats) -> None:
        _check_room(counts.shape[1], coef)
        self.sums: Floats = counts.T @ coef.T

    def score(self, features: Integers, q: Floats, weights: Floats, starts: Integers) -> Floats:
        """The weighted sum over each run of entries, from one of `starts` to the next."""
        return _sum_rows(self.sums, features, weights * q, starts)


class PresenceTable(CountTable):
    def __init__(self, counts: Any, coef: Floats) -> None:
        super().__init__(counts.sign(), coef)

    def score(self, features: Integers, q: Floats, weights: Floats, starts: Integers) -> Floats:
        return _sum_rows(self.sums, features, weights, starts)


class IntersectionTable(PresenceTable):
    """Σ coefᵢ aᵢ over the aᵢ below q, plus q Σ coefᵢ over the others.

    Both sums are kept at each distinct pair of feature and count, a level. A level is a complex
    number, since NumPy sorts and searches those by their real part and then their imaginary one.
    """

    def __init__(self, counts: Any, coef: Floats) -> None:
        super().__init__(counts, coef)
        self.levels, at = np.unique(counts.indices + 1j * counts.data, return_inverse=True)
        _check_room(2 * len(self.levels), coef)
        features, shape = self.levels.real, (counts.shape[0], len(self.levels))
        sums = sparse.csr_array((np.ones(len(at)), at, counts.indptr), shape).T @ coef.T
        self.below = _running_sums(sums * self.levels.imag[:, None], features)
        self.above = _running_sums(sums[::-1], features[::-1])[::-1].copy()
        self.owners = np.append(features, np.nan)  # for a search that ends outside the levels

    def score(self, features: Integers, q: Floats, weights: Floats, starts: Integers) -> Floats:
        at = np.searchsorted(self.levels, features + 1j * q)
        lower, upper = (np.where(self.owners[i] == features, i, -1) for i in (at - 1, at))
        below = _sum_rows(self.below, lower, weights, starts)
        return below + _sum_rows(self.above, upper, weights * q, starts)


def _running_sums(values: Floats, groups: Floats) -> Floats:
    """Within each run of equal groups. One sum over all would lose small groups to large ones."""
    sums, step = values.copy(), 1
    while (same := np.flatnonzero(groups[step:] == groups[:-step])).size:
        sums[same + step] += sums[same]
        step *= 2
    return sums


TABLES: dict[str, type[CountTable]] = {
    "count": CountTable,
    "presence": PresenceTable,
    "intersection": IntersectionTable,
}
