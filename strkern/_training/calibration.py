"""The classifier's fourth stage: from held-out scores, the link that gives probabilities.

A class's logit is g(score) / T. g is one increasing, piecewise linear function for all the classes,
with g(0) = 0, so the probabilities rank the classes as the scores do. A straight line would not do:
the squared hinge piles up near -1 the scores of a rare class.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from .._core.outputs import probabilities
from .._core.runtime import Floats, Integers
from .._core.runtime.products import blas_threads
from .calibration_set import ScoredSamples
from .targets import ENOUGH_HELD_OUT, OneVsRestProblem

_KNOTS = np.array([-1.3, -1.1, -1.0, -0.9, -0.75, -0.5, 0.0, 0.5, 1.0])
# For a training set of which nothing can be held out. It also starts the search.
_USUAL_SLOPE = 4.0
_LOG_SLOPE_BOUNDS = math.log(1e-3), math.log(50)
_MAX_COMMON_SHIFT = 0.5
_MAX_OWN_SHIFT = 1.0
# A share is missed if it is off by this many standard errors, and by this part of itself.
_CLEARLY = 3.0
_MUCH = 0.1
# Shifts for smaller misses rest on a handful of samples, and cost accuracy on new ones.
_NEGLIGIBLE_SHARE = 0.03
# The share of the decisions that may go wrong under shifts, as near ties do by chance.
_CHANCE_ERRORS = 0.01
_COMMON_SHARE = 0.1
_N_MATCHING_STEPS = 15
_MAX_SEARCHES = 10
_NEGLIGIBLE_LOSS = 0.5


class Calibration(NamedTuple):
    """`shifts` are added to the intercepts. `link` has the knots of g, and g(knot) - knot."""

    temperature: float
    link: Floats | None
    shifts: Floats
    loss: float = 0.0


class _Scored(NamedTuple):
    """The samples to calibrate on, with a column for each output."""

    scores: Floats
    targets: Floats
    weights: Floats
    is_softmax: bool

    @property
    def size(self) -> float:
        return float(self.weights.mean(axis=1).sum())

    def errors(self, shifts: Floats | float) -> Floats:
        """Return the weight of each decision that is wrong under these shifts."""
        scores = self.scores + shifts
        if not self.is_softmax:
            return np.asarray(self.weights * np.abs((scores > 0) - self.targets))
        best = np.arange(len(scores)), scores.argmax(axis=1)
        return np.asarray(self.weights[best] * (1 - self.targets[best]))

    def loss(self, logits: Floats) -> tuple[float, Floats]:
        """Return the summed cross-entropy, and its gradient by each logit."""
        if self.is_softmax:
            logits = logits - logits.max(axis=1, keepdims=True)
            odds = np.exp(logits)
            totals = odds.sum(axis=1, keepdims=True)
            losses = self.targets * (np.log(totals) - logits)
            chances = odds / totals
        else:
            softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
            losses = softplus - self.targets * logits
            chances = expit(logits)
        return float((self.weights * losses).sum()), self.weights * (chances - self.targets)


def calibrate(
    problem: OneVsRestProblem, held_out: ScoredSamples, recurring: ScoredSamples
) -> Calibration:
    """Return the likeliest link, with shifts only if they cost these samples no accuracy.

    As in Platt (1999), the targets are a little short of 0 and 1, so that a few samples that are
    all right do not make the model certain.
    """
    n_outputs = problem.members.shape[0]
    scores, shares, weights = map(np.vstack, zip(held_out, recurring, strict=True))
    if not len(scores):
        return Calibration(1 / _USUAL_SLOPE, None, np.zeros(n_outputs))
    is_softmax = n_outputs > 1 and not problem.is_multilabel
    smoothing = 1 / (weights.mean(axis=1).sum() + 2)
    targets = shares * (1 - smoothing) + (1 - shares) * smoothing / (n_outputs - is_softmax)
    scored = _Scored(scores, targets, weights, is_softmax)
    unshifted = cache(lambda: _fit(scored, np.full(n_outputs, -1), 0))
    if problem.has_class_weights:
        shifted = _fit(scored, np.arange(n_outputs), _MAX_OWN_SHIFT)
    elif len(held_out.scores) < ENOUGH_HELD_OUT:
        return unshifted()
    elif problem.is_multilabel:
        shifted = _fit(scored, np.zeros(n_outputs, int), _MAX_COMMON_SHIFT)
    else:
        shifted = _match_shares(scored, unshifted())
    changes = scored.errors(shifted.shifts) - scored.errors(0)
    # A recurring sample stands for many, each with its own variance.
    variances = np.minimum(changes**2, np.abs(changes) * held_out.weights.max(initial=1))
    by_chance = 2 * math.sqrt(variances.sum())
    # Class weights ask for shifts, so there only a clear loss drops them.
    if not problem.has_class_weights:
        by_chance = min(by_chance, _CHANCE_ERRORS * scored.size)
    return unshifted() if changes.sum() > by_chance else shifted


def _match_shares(scored: _Scored, calibration: Calibration) -> Calibration:
    """Where the scores say little, no link can give every class its share.

    If it clearly misses some, those are shifted, and so are the common ones, which make up the
    difference.
    """
    scores, targets, weights, is_softmax = scored
    truth = targets > 0.5
    chances = probabilities(scores, *calibration[:2], not is_softmax)
    errors = weights * (chances - targets)
    # The classes' sizes among the held-out samples are fixed, so only the errors within them vary.
    variances = (errors**2).sum(axis=0) + 1
    for side in truth, ~truth:
        variances -= (errors * side).sum(axis=0) ** 2 / np.maximum(side.sum(axis=0), 1)
    is_missed = errors.sum(axis=0) ** 2 > _CLEARLY**2 * variances
    is_missed &= np.abs(errors.sum(axis=0)) > _MUCH * (weights * targets).sum(axis=0)
    if np.abs(errors.sum(axis=0))[is_missed].max(initial=0) <= _NEGLIGIBLE_SHARE * scored.size:
        return calibration
    is_shifted = is_missed | (truth.mean(axis=0) > _COMMON_SHARE)
    if is_softmax and is_shifted.all():
        # One shift of all the classes would change next to nothing, so rounding would decide it.
        is_shifted[0] = False
    shift_of = np.where(is_shifted, is_shifted.cumsum() - 1, -1)
    temperature, link, shifts, loss = _fit(scored, shift_of, _MAX_OWN_SHIFT)
    # Under a bent link the likeliest shifts still miss the shares a little. These steps close that.
    for step in range(_N_MATCHING_STEPS):
        chances = probabilities(scores + shifts, temperature, link, not is_softmax)
        excess = np.log((weights * chances).sum(axis=0) / (weights * targets).sum(axis=0))
        shifts -= is_shifted * excess * temperature / (2 + step / 3)
    return Calibration(temperature, link, np.clip(shifts, -_MAX_OWN_SHIFT, _MAX_OWN_SHIFT), loss)


def _fit(scored: _Scored, shift_of: Integers, max_shift: float) -> Calibration:
    """Fit a slope for each segment between the knots, and the shift that each output may have."""
    lower, upper = np.append(-np.inf, _KNOTS), np.append(_KNOTS, np.inf)
    # Each segment's end that is nearer to 0, and how much of every segment lies between the two.
    anchors = np.clip(0, lower, upper)
    lengths = np.clip(anchors[:, None], lower, upper) - anchors
    n_slopes = len(anchors)
    n_shifts = int(shift_of.max()) + 1

    @lru_cache(1)
    def locate(*shifts: float) -> tuple[Integers, Floats]:
        scores = scored.scores + np.append(shifts, [0])[shift_of]
        segments = np.searchsorted(_KNOTS, scores)
        return segments, scores - anchors[segments]

    def objective(parameters: Floats) -> tuple[float, Floats]:
        log_slopes, shifts = np.split(parameters, [n_slopes])
        slopes = np.exp(log_slopes)
        segments, offsets = locate(*shifts)
        loss, errors = scored.loss((lengths @ slopes)[segments] + slopes[segments] * offsets)
        by_slope = np.bincount(segments.ravel(), errors.ravel(), n_slopes) @ lengths
        by_slope += np.bincount(segments.ravel(), (errors * offsets).ravel(), n_slopes)
        by_shift = np.bincount(shift_of + 1, (errors * slopes[segments]).sum(axis=0))[1:]
        # Standard normal priors keep a handful of samples from deciding a parameter alone.
        bends = np.diff(log_slopes)
        excess = log_slopes.mean() - math.log(_USUAL_SLOPE)
        loss += ((bends**2).sum() + excess**2 + (shifts**2).sum()) / 2
        prior = excess / n_slopes - np.diff(bends, prepend=0, append=0)
        return loss, np.append(by_slope * slopes + prior, by_shift + shifts)

    found = np.append(np.full(n_slopes, math.log(_USUAL_SLOPE)), np.zeros(n_shifts))
    bounds = [_LOG_SLOPE_BOUNDS] * n_slopes + [(-max_shift, max_shift)] * n_shifts
    # Where many scores lie on a knot, the search can stall far from the optimum. A new one goes on.
    last_loss = np.inf
    with blas_threads(1):
        for _ in range(_MAX_SEARCHES):
            result = minimize(objective, found, jac=True, bounds=bounds, tol=1e-5)
            found = result.x
            if result.fun > last_loss - _NEGLIGIBLE_LOSS:
                break
            last_loss = result.fun
    # Beyond these outermost knots, g has the slope 1.
    knots = np.concatenate([[-3], _KNOTS, [3]])
    logits = (np.clip(knots[:, None], lower, upper) - anchors) @ np.exp(found[:n_slopes])
    temperature = 2 / float(np.ptp(np.interp([-1, 1], knots, logits)))
    link = np.array([knots, logits * temperature - knots])
    return Calibration(temperature, link, np.append(found[n_slopes:], [0])[shift_of], result.fun)
