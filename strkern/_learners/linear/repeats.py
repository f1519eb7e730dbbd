"""Finds a training set that was repeated as a whole, as by a join or a file that was added twice.

Its copies are no new evidence, and would weaken the regularisation and inflate the weighting.
Samples that recur by nature, as short messages do, have many different counts, and are left alone.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core.runtime.types import Floats, Integers

# Fewer distinct rows are a table to look up, which every copy makes surer.
_MIN_DISTINCT_ROWS = 30


class Repeats(NamedTuple):
    """Most rows occur `factor` times. `needed` has one in `factor` of each row's copies."""

    factor: int
    needed: Integers


def find_repeats(first_copies: Integers, targets: Any, weights: Floats) -> Repeats:
    """Rows are equal if their samples, weights and columns of `targets`, dense or sparse, are."""
    everything = Repeats(1, np.arange(len(first_copies)))
    n_copies = np.bincount(first_copies)
    if np.count_nonzero(n_copies > 1) <= np.count_nonzero(n_copies == 1):
        return everything
    # Not by BLAS, which may round equal columns differently.
    factors = np.random.default_rng(0).random(targets.shape[0]) / targets.shape[0]
    keys = np.column_stack([first_copies, (targets * factors[:, None]).sum(axis=0), weights])
    _, rows, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    factor = int(np.bincount(counts).argmax())
    if len(counts) < _MIN_DISTINCT_ROWS or 2 * np.count_nonzero(counts == factor) <= len(counts):
        return everything
    order = np.argsort(rows.ravel(), kind="stable")
    ranks = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    return Repeats(factor, np.sort(order[ranks % factor == 0]))
