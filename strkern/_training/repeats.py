"""Finds a training set that was repeated as a whole, as by a join or a file that was added twice.

Its copies are no new evidence, and would weaken the regularisation and inflate the weighting.
Samples that recur by nature are left alone: most occur once, or their copies' targets differ, or
they recur so often, and so unevenly, that new samples will be copies too.
"""

from typing import Any, NamedTuple

import numpy as np

from .._core.runtime import Floats, Integers
from .frequencies import copy_ranks

# Fewer distinct rows are a table to look up, which every copy makes surer.
_MIN_DISTINCT_ROWS = 30
_MAX_UNEVEN_FACTOR = 20
_MAX_TARGETS_PER_SAMPLE = 1.1


class Repeats(NamedTuple):
    """The median row occurs `factor` times. `needed` has one in `factor` of each row's copies."""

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
    factor = int(np.median(counts))
    is_even = 2 * np.count_nonzero(counts == factor) > len(counts)
    do_copies_agree = len(counts) <= _MAX_TARGETS_PER_SAMPLE * np.count_nonzero(n_copies)
    is_repeated = is_even or (do_copies_agree and factor <= _MAX_UNEVEN_FACTOR)
    if len(counts) < _MIN_DISTINCT_ROWS or not is_repeated:
        return everything
    n_needed = np.maximum(np.round(counts / factor), 1)
    return Repeats(factor, np.flatnonzero(copy_ranks(rows.ravel()) < n_needed[rows.ravel()]))
