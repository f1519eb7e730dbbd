"""The classifier's fourth stage: from held-out scores, the link that gives probabilities.

A class's logit is g(score) / T. g is one increasing, piecewise linear function for all the classes,
with g(0) = 0, so the probabilities rank the classes as the scores do. A straight line would not do:
the squared hinge piles up near -1 the scores of a rare class.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..._core.probabilities import probabilities
from ..._core.runtime.products import blas_threads
from ..._core.runtime.types import Floats, Integers
from .targets import ENOUGH_HELD_OUT, OneVsRestProblem, effective_size

_KNOTS = np.array([-1.3, -1.1, -1.0, -0.9, -0.75, -0.5, 0.0, 0.5, 1.0])
# For a training set of which nothing can be held out. It also starts the search.
_USUAL_SLOPE = 4.0
_LOG_SLOPE_BOUNDS = math.log(1e-3), math.log(50)
# The priors' standard deviations: of a shift, and of the change in log slope at a knot.
_SHIFT_PRIOR = 1.0
_BEND_PRIOR = 1.0
_MAX_COMMON_SHIFT = 0.5
_MAX_OWN_SHIFT = 1.0
# A share is missed if it is off by this many standard errors, and by this part of itself.
_CLEARLY = 3.0
_MUCH = 0.1
_COMMON_SHARE = 0.1
_N_MATCHING_STEPS = 15
_MAX_CELLS = 50_000
_MAX_SEARCHES = 10
_NEGLIGIBLE_LOSS = 0.5


class Calibration(NamedTuple):
    """`shifts` are added to the intercepts. `link` has the knots of g, and g(knot) - knot."""

    temperature: float
    link: Floats | None
    shifts: Floats
    loss: float = 0.0


class _HeldOut(NamedTuple):
    """Held-out samples, with a column for each output."""

    scores: Floats
    targets: Floats
    weights: Floats
    size: float
    is_softmax: bool

    def loss(self, logits: Floats) -> tuple[float, Floats]:
        """Return the summed cross-entropy, and its gradient by each logit."""
        if self.is_softmax:
            logits = logits - logits.max(axis=1, keepdims=True)
            odds = np.exp(logits)
            totals = odds.sum(axis=1, keepdims=True)
            losses = self.targets * (np.log(totals) - logits)
            chances = odds / totals
        else:
            losses = (
                np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - self.targets * logits
            )
            chances = expit(logits)
        return float((self.weights * losses).sum()), self.weights * (chances - self.targets)


def calibrate(
    problem: OneVsRestProblem, holdouts: list[Integers], scores: list[Floats]
) -> Calibration:
    """Return the likeliest link, from each holdout's scores.

    As in Platt (1999), the targets are a little short of 0 and 1, so that a few samples that are
    all right do not make the model certain.
    """
    n_outputs = problem.members.shape[0]
    if not holdouts:
        return Calibration(1 / _USUAL_SLOPE, None, np.zeros(n_outputs))
    samples = np.concatenate(holdouts)
    n_used = min(len(samples), max(_MAX_CELLS // n_outputs, 2 * ENOUGH_HELD_OUT))
    some = np.linspace(0, len(samples) - 1, n_used).astype(int)
    truth = problem.members[:, samples[some]].T.toarray(order="C")
    weights = np.minimum(problem.weights(truth, samples[some], slice(None)), np.finfo(float).max)
    weights /= weights.max() or 1
    size = effective_size(weights.mean(axis=1))
    weights *= size / (weights.mean(axis=1).sum() or 1)
    is_softmax = n_outputs > 1 and not problem.is_multilabel
    label_smoothing = 1 / (size + 2)
    targets = np.where(truth, 1 - label_smoothing, label_smoothing / (n_outputs - is_softmax))
    held_out = _HeldOut(np.vstack(scores)[some], targets, weights, size, is_softmax)

    if problem.has_class_weights:
        return _fit(held_out, np.arange(n_outputs), _MAX_OWN_SHIFT)
    if problem.is_multilabel and len(samples) >= ENOUGH_HELD_OUT:
        return _fit(held_out, np.zeros(n_outputs, int), _MAX_COMMON_SHIFT)
    calibration = _fit(held_out, np.full(n_outputs, -1), 0)
    # Where the scores say little, no link can give every class its share. If it clearly misses
    # some, those are shifted, and so are the common ones, which make up the difference.
    chances = probabilities(held_out.scores, *calibration[:2], not is_softmax)
    errors = weights * (chances - targets)
    # The classes' sizes among the held-out samples are fixed, so only the errors within them vary.
    variances = (errors**2).sum(axis=0) + 1
    for side in truth, ~truth:
        variances -= (errors * side).sum(axis=0) ** 2 / np.maximum(side.sum(axis=0), 1)
    is_missed = errors.sum(axis=0) ** 2 > _CLEARLY**2 * variances
    is_missed &= np.abs(errors.sum(axis=0)) > _MUCH * (weights * targets).sum(axis=0)
    if len(samples) < ENOUGH_HELD_OUT or not is_missed.any():
        return calibration
    is_shifted = is_missed | (truth.mean(axis=0) > _COMMON_SHARE)
    temperature, link, shifts, loss = _fit(
        held_out, np.where(is_shifted, is_shifted.cumsum() - 1, -1), _MAX_OWN_SHIFT
    )
    # Under a bent link the likeliest shifts still miss the shares a little. These steps close that.
    for step in range(_N_MATCHING_STEPS):
        chances = probabilities(held_out.scores + shifts, temperature, link, not is_softmax)
        excess = np.log((weights * chances).sum(axis=0) / (weights * targets).sum(axis=0))
        shifts -= is_shifted * excess * temperature / (2 + step / 3)
    return Calibration(temperature, link, np.clip(shifts, -_MAX_OWN_SHIFT, _MAX_OWN_SHIFT), loss)


def _fit(held_out: _HeldOut, shift_of: Integers, max_shift: float) -> Calibration:
    """Fit a slope for each segment between the knots, and the shift that each output may have."""
    lower, upper = np.append(-np.inf, _KNOTS), np.append(_KNOTS, np.inf)
    # Each segment's end that is nearer to 0, and how much of every segment lies between the two.
    anchors = np.clip(0, lower, upper)
    lengths = np.clip(anchors[:, None], lower, upper) - anchors
    n_slopes = len(anchors)
    n_shifts = int(shift_of.max()) + 1

    def objective(parameters: Floats) -> tuple[float, Floats]:
        log_slopes, shifts = np.split(parameters, [n_slopes])
        slopes = np.exp(log_slopes)
        scores = held_out.scores + np.append(shifts, 0)[shift_of]
        segments = np.searchsorted(_KNOTS, scores)
        offsets = scores - anchors[segments]
        loss, errors = held_out.loss((lengths @ slopes)[segments] + slopes[segments] * offsets)
        by_slope = np.bincount(segments.ravel(), errors.ravel(), n_slopes) @ lengths
        by_slope += np.bincount(segments.ravel(), (errors * offsets).ravel(), n_slopes)
        by_shift = np.bincount(shift_of + 1, (errors * slopes[segments]).sum(axis=0))[1:]
        # Normal priors keep a handful of samples from deciding a parameter alone.
        bends = np.diff(log_slopes) / _BEND_PRIOR
        excess = log_slopes.mean() - math.log(_USUAL_SLOPE)
        loss += ((bends**2).sum() + excess**2 + (shifts**2).sum() / _SHIFT_PRIOR**2) / 2
        prior = excess / n_slopes - np.diff(bends, prepend=0, append=0) / _BEND_PRIOR
        return loss, np.append(by_slope * slopes + prior, by_shift + shifts / _SHIFT_PRIOR**2)

    found = np.append(np.full(n_slopes, math.log(_USUAL_SLOPE)), np.zeros(n_shifts))
    bounds = [_LOG_SLOPE_BOUNDS] * n_slopes + [(-max_shift, max_shift)] * n_shifts
    # Where many scores lie on a knot, the search can stall far from the optimum. A new one goes on.
    last_loss = np.inf
    with blas_threads(1):
        for _ in range(_MAX_SEARCHES):
            result = minimize(
                objective, found, method="L-BFGS-B", jac=True, bounds=bounds, tol=1e-5
            )
            found = result.x
            if result.fun > last_loss - _NEGLIGIBLE_LOSS:
                break
            last_loss = result.fun
    # Beyond these outermost knots, g has the slope 1.
    knots = np.concatenate([[-3], _KNOTS, [3]])
    logits = (np.clip(knots[:, None], lower, upper) - anchors) @ np.exp(found[:n_slopes])
    temperature = 2 / float(np.ptp(np.interp([-1, 1], knots, logits)))
    link = np.array([knots, logits * temperature - knots])
    return Calibration(temperature, link, np.append(found[n_slopes:], 0)[shift_of], result.fun)
