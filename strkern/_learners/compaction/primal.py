"""The second stage: the primal weights, of which the most useful are kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._core.features.frequencies import SharedRows
from ..._core.runtime.job import Job
from ..._core.runtime.types import Floats, Integers
from ..linear.lane_table import LaneTable
from ..linear.weighting import lane_count, output_groups
from .ngrams import Ngrams

# A weight is as useful as it moves the scores, discounted by this power of its feature's frequency:
# the refit can make up for a frequent feature better than for a rare one.
_FREQUENCY_DISCOUNT = 0.25


class Candidates(NamedTuple):
    """Pairs of a feature and an output, with their primal and kernel weights."""

    features: Integers
    outputs: Integers
    primal_weights: Floats
    kernel_weights: Floats
    importances: Floats

    def take(self, chosen: NDArray[Any]) -> "Candidates":
        fields: list[Any] = [values[chosen] for values in self]
        return Candidates(*fields)

    def best(self, n: int) -> "Candidates":
        if len(self.features) <= n:
            return self
        is_kept = self.importances > np.partition(self.importances, -n - 1)[-n - 1]
        return self.take(is_kept)


def find_candidates(
    ngrams: Ngrams, coef: Floats, min_df: int, n_wanted: int, job: Job
) -> tuple[Candidates, Floats]:
    """Return a term's best pairs, and each feature's kernel weight averaged over the outputs."""
    statistics = ngrams.statistics
    rows, weights, _ = statistics.counts
    view = statistics.shared if min_df > 1 else SharedRows.of_all(rows, len(weights))
    frequencies = np.ones(view.n_features)
    frequencies[: len(statistics.frequencies)] = statistics.frequencies
    energies = view.squares_by_feature((ngrams.scales.astype(float) ** 2).mean(axis=1))
    factors = (np.sqrt(energies) / frequencies**_FREQUENCY_DISCOUNT).astype(np.float32)
    factors[: len(statistics.frequencies)] *= _distinct_frequencies(ngrams, job) >= min_df
    n_lanes = lane_count(len(coef))
    groups = output_groups(len(coef))
    all_scales = np.broadcast_to(ngrams.scales, coef.shape[::-1])

    def fold(group: int, job: Job) -> tuple[Candidates, Floats]:
        outputs = groups[group]
        n_used = outputs.stop - outputs.start
        table = LaneTable(view, weights, n_lanes, ngrams.multipliers, outputs.start, job)
        steps = np.zeros((rows.n_samples, n_lanes), np.float32)
        steps[:, :n_used] = coef[outputs].T * all_scales[:, outputs]
        table.add(steps, job)
        cells = np.asarray(table.cells)[:-1]
        importances = (np.abs(cells[:, 0]) * factors[:, None]).ravel()
        # A sample of the pairs sets the bar, which spares sorting them all.
        some = np.sort(importances[:: 17 if len(importances) > 10_000 else 1])[::-1]
        n_above = int(2 * n_wanted / len(groups) * len(some) / max(len(importances), 1))
        pairs = np.flatnonzero(importances > (some[n_above] if n_above < len(some) else 0))
        features, lanes = np.divmod(pairs, n_lanes)
        found = Candidates(
            features.astype(np.int32),
            (lanes + outputs.start).astype(np.int32),
            cells[features, 0, lanes],
            cells[features, 1, lanes],
            importances[pairs],
        )
        return found, np.einsum("ij->i", cells[:, 1, :n_used])

    results = job.map(fold, len(groups))
    candidates = Candidates(
        *map(np.concatenate, zip(*(found for found, _ in results), strict=True))
    )
    mean_weights = weights.copy()
    mean_weights[: view.n_features] = sum(totals for _, totals in results) / len(coef)
    return candidates.best(n_wanted), mean_weights


def _distinct_frequencies(ngrams: Ngrams, job: Job) -> Integers:
    """Return how many samples have each shared feature, where copies count once."""
    statistics = ngrams.statistics
    is_copy = np.ones((1, statistics.shared.n_samples), bool)
    is_copy[0, np.unique(statistics.shared.signatures, return_index=True)[1]] = False
    in_copies = statistics.frequencies_by_group(sparse.csr_array(is_copy), job)
    return np.asarray(statistics.frequencies - in_copies.toarray()[:, 0])
