"""Probabilities from scores, by one temperature (Guo et al. 2017) fitted on held-out samples."""

import math
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from .._core.runtime.types import Floats, Integers

_SHARE, _MOST, _ENOUGH = 0.15, 2000, 200
# For a training set of which nothing can be held out. It also starts the search.
_USUAL_SLOPE = 4.0
_LEAST_SLOPE, _MOST_SLOPE, _MAX_SHIFT, _MAX_STEPS = 1e-3, 50.0, 0.5, 50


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
    # SciPy's softmax has an overhead that would be a tenth of the time for one text.
    odds = np.exp(slope * (scores - scores.max(axis=1, keepdims=True)))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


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
    has_bias = is_multilabel and len(scores) >= _ENOUGH
    if is_softmax:
        targets = truth * (1 - doubt) + (1 - truth) * doubt / (scores.shape[1] - 1)
    else:
        targets = truth * (1 - doubt) + (1 - truth) * doubt / scores.shape[1]

    def errors(slope: float, bias: float) -> tuple[Floats, Floats]:
        """What Newton's method needs of each logit: the loss's slope, and its weight."""
        logits = slope * scores + bias
        chances = softmax(logits, axis=1) if is_softmax else expit(logits)
        return weights * (chances - targets), weights * chances * (1 if is_softmax else 1 - chances)

    slope, bias = _USUAL_SLOPE, 0.0
    for _ in range(_MAX_STEPS):
        first, second = errors(slope, bias)
        # Measured from their mean, the scores give a step for the slope that the bias cannot spoil.
        if is_softmax:
            centre = (second * scores).sum(axis=1, keepdims=True) / weights
        else:
            centre = (second * scores).sum() / second.sum() if has_bias else 0.0
        # A log-normal prior keeps a handful of samples from deciding the slope alone.
        curvature = (second * (scores - centre) ** 2).sum() + doubt / slope**2
        pull = doubt * math.log(slope / _USUAL_SLOPE) / slope
        step = -((first * (scores - centre)).sum() + pull) / curvature
        step = (
            np.clip(slope + step, max(slope / 2, _LEAST_SLOPE), min(2 * slope, _MOST_SLOPE)) - slope
        )
        shift = np.clip(-first.sum() / second.sum() - centre * step, -1, 1) if has_bias else 0.0
        slope, bias = slope + step, bias + shift
        if abs(step) + abs(shift) < 1e-4 * slope:
            break
    return float(slope), float(np.clip(bias / slope, -_MAX_SHIFT, _MAX_SHIFT))
