"""Probabilities from scores, by one temperature (Guo et al. 2017) fitted on held-out samples."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, softmax

from .._core.runtime.types import Floats, Integers

_SHARE, _MOST, _ENOUGH = 0.15, 2000, 200
# For a training set of which nothing can be held out. It also starts the search.
_USUAL_SLOPE = 4.0
_SLOPES = (1e-3, 50.0)


def holdouts(members: Any, random: np.random.RandomState) -> list[Integers]:
    """Sets of samples to hold out in turn. Each is spread over the classes, and leaves each one."""
    n = members.shape[1]
    order, by_sample = random.permutation(n), members.tocsc()
    # A sample with several labels is dealt out by its rarest.
    sizes = np.diff(members.indptr)
    rarities = np.argsort(np.argsort(sizes, kind="stable"))
    strata = np.full(n, len(sizes))
    np.minimum.at(
        strata, np.repeat(np.arange(n), np.diff(by_sample.indptr)), rarities[by_sample.indices]
    )
    order = order[np.argsort(strata[order], kind="stable")]
    spare = order[np.flatnonzero(np.diff(strata[order]) == 0) + 1]
    n_parts = max(round(1 / _SHARE), n // _MOST)
    n_used = min(n_parts, len(spare), math.ceil(_ENOUGH * n_parts / max(len(spare), 1)))
    return [np.sort(spare[part::n_parts]) for part in range(n_used)]


def probabilities(scores: Floats, slope: float, is_multilabel: bool) -> Floats:
    """`scores` has a column for each output."""
    if is_multilabel:
        return np.asarray(expit(slope * scores))
    if scores.shape[1] == 1:
        return np.asarray(expit(slope * scores * [-1, 1]))
    return np.asarray(softmax(slope * scores, axis=1))


def calibrate(
    scores: Floats, truth: Floats, weights: Floats, is_multilabel: bool
) -> tuple[float, float]:
    """The likeliest slope, and for several labels a sample a shift of all the scores.

    As in Platt (1999), the targets are a little short of 0 and 1, so that a few samples that are
    all right do not make the model certain.
    """
    if len(scores) == 0:
        return _USUAL_SLOPE, 0.0
    doubt, weights = 1 / (len(scores) + 2), weights[:, None] / weights.sum()
    is_softmax = scores.shape[1] > 1 and not is_multilabel
    if is_softmax:
        targets = truth * (1 - doubt) + (1 - truth) * doubt / (scores.shape[1] - 1)
    else:
        targets = truth * (1 - doubt) + (1 - truth) * doubt / scores.shape[1]

    def loss(point: Floats) -> tuple[float, Floats]:
        logits = point[0] * scores + point[1]
        if is_softmax:
            logarithms = log_softmax(logits, axis=1)
            value, errors = -targets * logarithms, np.exp(logarithms) - targets
        else:
            value, errors = (1 - targets) * logits - log_expit(logits), expit(logits) - targets
        errors *= weights
        return float((value * weights).sum()), np.array([(errors * scores).sum(), errors.sum()])

    shifts = (-3.0, 3.0) if is_multilabel and len(scores) >= _ENOUGH else (0.0, 0.0)
    slope, bias = minimize(loss, [_USUAL_SLOPE, 0], jac=True, bounds=[_SLOPES, shifts]).x
    return float(slope), float(np.clip(bias / slope, -0.5, 0.5))
