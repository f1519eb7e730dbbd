"""The samples that the link to probabilities is fitted on.

A new sample is either unlike the training samples, or a copy of one that often recurs. Held-out
samples stand for the first kind, and recurring ones, with the final model's scores, for the second.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core.runtime import Floats, Integers
from .._solvers.problem import Solution
from .targets import ENOUGH_HELD_OUT, OneVsRestProblem, effective_size

_MAX_CELLS = 50_000
# So few copies may come from the way that the data was collected, and say nothing of new samples.
_FEW_COPIES = 10


class ScoredSamples(NamedTuple):
    """A row for each distinct sample, and a column for each output.

    `shares` are those of its copies that are in the output's class. `weights` count in samples.
    """

    scores: Floats
    shares: Floats
    weights: Floats

    @classmethod
    def merge(
        cls, problem: OneVsRestProblem, samples: Integers, groups: Integers, scores: Floats
    ) -> Self:
        """Average the samples of each group. The largest weight is at most 1."""
        truth = problem.members[:, samples].T.toarray(order="C")
        weights = np.minimum(problem.weights(truth, samples, slice(None)), np.finfo(float).max)
        weights /= weights.max(initial=0) or 1
        _, rows, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        entries = 1 / sizes[rows], (rows, np.arange(len(rows)))
        average = sparse.csr_array(entries, (len(sizes), len(rows)))
        totals = average @ weights
        shares = (average @ (weights * truth)) / np.maximum(totals, 1e-300)
        return cls(average @ scores, shares, totals)


def _some_groups(groups: Integers, n_outputs: int) -> Integers:
    """Return the positions of the members of as many evenly spaced groups as a link needs."""
    distinct = np.unique(groups)
    n_used = min(len(distinct), max(_MAX_CELLS // n_outputs, 2 * ENOUGH_HELD_OUT))
    chosen = distinct[np.linspace(0, len(distinct) - 1, n_used).astype(int)]
    return np.flatnonzero(np.isin(groups, chosen))


def held_out_samples(
    problem: OneVsRestProblem,
    first_copies: Integers,
    holdouts: list[Integers],
    scores: list[Floats],
) -> ScoredSamples:
    """Return the holdouts' samples. Copies have one score between them, so they count once."""
    n_outputs = problem.members.shape[0]
    samples = np.concatenate([np.empty(0, np.int64), *holdouts])
    some = _some_groups(first_copies[samples], n_outputs)
    samples = samples[some]
    all_scores = np.vstack([np.empty((0, n_outputs)), *scores])
    merged = ScoredSamples.merge(problem, samples, first_copies[samples], all_scores[some])
    by_sample = merged.weights.mean(axis=1)
    factor = effective_size(by_sample) / (by_sample.sum() or 1)
    return merged._replace(weights=merged.weights * factor)


def recurring_samples(
    problem: OneVsRestProblem,
    first_copies: Integers,
    n_repeats: int,
    solutions: list[Solution],
    C: float,
) -> ScoredSamples:
    """Return the samples that have many copies, of which `problem` has one in `n_repeats`."""
    n_spare = np.bincount(first_copies) * n_repeats - _FEW_COPIES
    samples = np.flatnonzero(n_spare[first_copies] > 0)
    samples = samples[_some_groups(first_copies[samples], len(solutions))]
    truth = problem.members[:, samples].T.toarray(order="C")
    coef = np.column_stack([solution.coef[samples] for solution in solutions])
    # At the squared hinge's optimum, coef = 2 C (sign - score). Beyond the margin, the score is
    # taken to be on it.
    with np.errstate(all="ignore"):
        slacks = np.nan_to_num(coef / (2 * C * problem.weights(truth, samples, slice(None))))
    scores = np.clip(2.0 * truth - 1 - slacks, -1, 1)
    merged = ScoredSamples.merge(problem, samples, first_copies[samples], scores)
    weights = merged.weights * n_spare[np.unique(first_copies[samples]), None]
    # They must not drown the held-out samples.
    excess = max(weights.mean(axis=1).sum() / ENOUGH_HELD_OUT, 1)
    return merged._replace(weights=weights / excess)
