"""`Features`: a kernel on some samples as K = Σ over terms of S Φ W Φᵀ S, and its algebra.

Sums put terms side by side. Scaling and normalising change only S, the scale of each sample in each
term. S follows by a rule from the terms' raw self-values, so the same rule serves new samples, and
any other weights W.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from ..runtime import Floats, Job, steps
from ..samples import Samples
from .space import Counts, FeatureSpace, LevelSpace

# From each term's raw self-values to each term's scales, for arrays of any one shape.
ScaleRule: TypeAlias = Callable[[list[Floats]], list[Floats]]


def inverse_norms(self_values: Floats) -> Floats:
    """Return 1 / sqrt(k(x, x)): 0 for a sample with no features, and NaN after an overflow."""
    inverses: Floats = 1 / np.sqrt(np.where(self_values > 0, self_values, np.inf))
    inverses[np.isinf(self_values)] = np.nan
    return inverses


def scaled_sum(values: list[Floats], scales: list[Floats]) -> Floats:
    """Return Σ value · scale² over the terms."""
    return np.asarray(sum(v * s * s for v, s in zip(values, scales, strict=True)))


@dataclass(frozen=True, eq=False)
class Term:
    """Φ and W of one kernel. Its true weights are `unit` times W, which S makes up for."""

    space: FeatureSpace
    counts: Counts
    unit: float = 1.0
    columns: tuple[Any, ...] = ()

    @property
    def n_features(self) -> int:
        return len(self.counts.weights)

    @property
    def path(self) -> tuple[Any, ...]:
        """The columns that lead to its features, for people."""
        return (*self.columns, *self.space.columns)

    def read(self, samples: Samples) -> Samples:
        return reduce(Samples.column, self.columns, samples)

    def find(self, samples: Samples, job: Job) -> Counts:
        return self.space.find(self.read(samples), job)

    def as_products(self) -> "Term":
        if not self.space.takes_minimum:
            return self
        space = LevelSpace(self.space, self.counts)
        return replace(self, space=space, counts=space.support_counts())

    def self_values(self, counts: Counts, job: Job | None = None) -> Floats:
        squared = not self.space.takes_minimum
        if counts.portions is None:
            return counts.rows.weighted_sums(self.counts.weights, counts.weights, squared, job)
        with np.errstate(over="ignore"):
            return counts.powers(1 + squared).weighted_sums(self.counts.weights, counts.weights)


@dataclass(frozen=True, eq=False)
class Features:
    terms: list[Term]
    scale_rule: ScaleRule

    @classmethod
    def learn(
        cls, space: FeatureSpace, support: Samples, job: Job, normalize: bool, unit: float = 1.0
    ) -> "Features":
        terms = [Term(space, space.learn(support, job), unit)]
        if normalize:
            return cls(terms, lambda values: [inverse_norms(values[0])])
        return cls(terms, lambda values: [np.full_like(values[0], math.sqrt(unit))])

    @classmethod
    def sum(cls, parts: Sequence["Features"]) -> "Features":
        def rule(values: list[Floats]) -> list[Floats]:
            rest = iter(values)
            return [s for part in parts for s in part.scale_rule([next(rest) for _ in part.terms])]

        return cls([term for part in parts for term in part.terms], rule)

    def times(self, weight: float) -> "Features":
        terms = [replace(term, unit=term.unit * weight) for term in self.terms]
        rule, root = self.scale_rule, math.sqrt(weight)
        return Features(terms, lambda values: [scales * root for scales in rule(values)])

    def on(self, column: Any) -> "Features":
        terms = [replace(term, columns=(column, *term.columns)) for term in self.terms]
        return Features(terms, self.scale_rule)

    def normalized(self) -> "Features":
        def rule(values: list[Floats]) -> list[Floats]:
            scales = self.scale_rule(values)
            inverses = inverse_norms(scaled_sum(values, scales))
            return [each * inverses for each in scales]

        return Features(self.terms, rule)

    def as_products(self) -> "Features":
        """Return the same kernel with no minima, as any linear model needs it."""
        return Features([term.as_products() for term in self.terms], self.scale_rule)

    @property
    def support_counts(self) -> list[Counts]:
        return [term.counts for term in self.terms]

    def find(self, samples: Samples, job: Job) -> list[Counts]:
        return [term.find(samples, job) for term in steps(job, self.terms)]

    def scales(self, found: Sequence[Counts] | None = None, job: Job | None = None) -> list[Floats]:
        """S for each term, of the support or of what `find` gave. NaN if it is beyond float64."""
        found = self.support_counts if found is None else found
        with np.errstate(all="ignore"):
            values = [t.self_values(c, job) for t, c in zip(self.terms, found, strict=True)]
            return self.scale_rule(values)

    def diagonal(self, found: Sequence[Counts], job: Job) -> Floats:
        """Return k(x, x) for the samples of what was `found`."""
        with np.errstate(all="ignore"):
            values = [t.self_values(c, job) for t, c in zip(self.terms, found, strict=True)]
            return scaled_sum(values, self.scale_rule(values))
