"""One output's dual problem, and the test of its optimum.

Minimise coef · (K + diag(ridge)) coef / 2 - targets · coef, for lower ≤ coef ≤ upper and
Σ coef = 0. The constraint's multiplier is the intercept, which is therefore not regularised.
"""

from typing import NamedTuple

import numpy as np

from .._core.runtime import Floats, Integers

# libsvm's own, for the difference between the tightest bounds on the intercept.
TOLERANCE = 1e-3
_ROUNDING = 1e-11


class Problem(NamedTuple):
    targets: Floats
    lower: Floats
    upper: Floats
    ridge: Floats

    @classmethod
    def hinge(cls, signs: Floats, sample_C: Floats) -> "Problem":
        """`sample_C` is C times each sample's weight."""
        bounds = signs * sample_C
        return cls(signs, np.minimum(bounds, 0), np.maximum(bounds, 0), np.zeros(len(signs)))

    @classmethod
    def squared_hinge(cls, signs: Floats, sample_C: Floats) -> "Problem":
        """A sample whose C is 0 takes no part."""
        is_used = sample_C > 0
        bounds = np.where(is_used, signs * np.inf, 0)
        ridge = 0.5 / np.where(is_used, sample_C, 1)
        return cls(signs, np.minimum(bounds, 0), np.maximum(bounds, 0), ridge)

    @classmethod
    def squared_error(cls, targets: Floats, ridge: Floats) -> "Problem":
        return cls(targets, np.full(len(targets), -np.inf), np.full(len(targets), np.inf), ridge)

    def intercept_bounds(self, coef: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Return the least and greatest intercept under which each coefficient is optimal."""
        exact = self.targets - scores - self.ridge * coef
        at_least = np.where(coef < self.upper, exact, -np.inf)
        return at_least, np.where(coef > self.lower, exact, np.inf)

    def gap(self, coef: Floats, scores: Floats) -> float:
        at_least, at_most = self.intercept_bounds(coef, scores)
        return float(at_least.max() - at_most.min())

    def intercept(self, coef: Floats, scores: Floats) -> float:
        """Return the intercept, chosen as libsvm does."""
        at_least, at_most = self.intercept_bounds(coef, scores)
        if (is_free := at_least == at_most).any():
            return float(at_least[is_free].mean())
        ends = [end for end in (at_least.max(), at_most.min()) if np.isfinite(end)]
        return float(np.mean(ends or [0]))

    def snap(self, coef: Floats) -> None:
        """Put the coefficients that only rounding keeps from a bound on it."""
        slack = _ROUNDING * np.minimum(np.abs(coef).max(), self.upper - self.lower)
        np.copyto(coef, self.lower, where=coef < self.lower + slack)
        np.copyto(coef, self.upper, where=coef > self.upper - slack)

    def balancing(self, coef: Floats, samples: Integers, gradients: Floats) -> Floats:
        """Return the samples' steps that bring Σ coef to 0, where they do the least harm."""
        excess = coef.sum()
        current = coef[samples]
        lower, upper = self.lower[samples], self.upper[samples]
        room = np.minimum(current - lower if excess > 0 else upper - current, abs(excess))
        free_room = room * ((lower < current) & (current < upper))
        if free_room.sum() > abs(excess):
            ridge = self.ridge[samples]
            free_room = free_room / np.maximum(ridge / (ridge.min() or 1), 1)
            return np.asarray(-excess * free_room / free_room.sum())
        order = np.argsort(np.abs(gradients), kind="stable")
        steps = np.zeros(len(current))
        steps[order] = np.clip(abs(excess) - (room[order].cumsum() - room[order]), 0, room[order])
        return np.asarray(-np.sign(excess) * steps)


class Block(NamedTuple):
    """The samples whose coefficients may change, with what `Descent` needs to know of each.

    `means` are their products with their mean. Where a part of the kernel has no features, `gram`
    is its matrix over the block, and `offsets` its part of the scores, which `Descent` keeps up.
    """

    samples: Integers
    diagonal: Floats
    means: Floats
    gram: Floats | None = None
    offsets: Floats | None = None


class Solution(NamedTuple):
    coef: Floats
    intercept: float
    converged: bool = True
    scores: Floats | None = None  # of the training samples, if the solver has them


def sum_to_zero(coef: Floats) -> Floats:
    """Return the nearest coefficients, by relative change, whose sum in float64 is exactly 0."""
    sizes = np.abs(coef, dtype=float)
    if not sizes.any():
        return coef
    balanced = coef - sizes * (coef.sum(dtype=float) / sizes.sum())
    # Multiples of this unit fit the dtype, and add up with no rounding.
    unit = 4 * max(float(np.spacing(np.abs(coef).max())), np.spacing(sizes.sum()))
    multiples = np.round(balanced / unit)
    multiples[sizes.argmax()] -= multiples.sum()
    return np.asarray(multiples * unit, coef.dtype)
