"""Thresholds for ``predict --min-score``, and the accuracy on the samples that they let pass."""

from itertools import count
from typing import NamedTuple

import numpy as np

from .._core.runtime.types import Floats

_SHARES = (0.01, 0.05, 0.1)
# Closer scores count as tied, since another batch or machine may round them the other way.
_TIE = 1e-9


class Rejection(NamedTuple):
    """`rejected` is the share that `min_score` does reject, which ties can move off its aim."""

    rejected: float
    min_score: float
    accuracy: float


def rejection_table(best_scores: Floats, is_right: list[bool]) -> list[Rejection]:
    """Return a row for each share, from each sample's best score and whether its class is right."""
    # Every threshold rejects the unknown texts.
    n_unknown = int(np.isinf(best_scores).sum())
    order = np.argsort(best_scores)[n_unknown:]
    if not len(order):
        return []
    upper = best_scores[order]
    # A threshold between lower[i] and upper[i] rejects i more.
    lower = np.append(upper[0] - 0.01 * max(1, abs(upper[0])), upper[:-1])
    cuts = np.flatnonzero(upper - lower > _TIE * np.maximum(1, np.abs(upper)))
    hits = np.array(is_right)[order]
    rows = []
    for share in _SHARES:
        cut = int(cuts[np.abs(n_unknown + cuts - share * len(is_right)).argmin()])
        threshold = _short_number_between(float(lower[cut]), float(upper[cut]))
        rejected = (n_unknown + cut) / len(is_right)
        rows.append(Rejection(rejected, threshold, float(hits[cut:].mean())))
    return rows


def _short_number_between(lower: float, upper: float) -> float:
    """Return a number of few decimals that is well clear of both ends."""
    middle = lower / 2 + upper / 2
    rounded = (round(middle, n_decimals) for n_decimals in count(3))
    # Adding zero turns -0.0 into 0.0.
    return next(each for each in rounded if abs(each - middle) < (upper - lower) / 4) + 0.0
