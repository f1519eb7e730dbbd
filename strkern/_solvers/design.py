"""A kernel's explicit terms on its training samples, laid out for the solvers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .._core.algebra import SumKernel
from .._core.features.statistics import FeatureStatistics
from .._core.gram.output import diagonal
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.progress import muted
from .._core.runtime.types import Floats
from .._core.samples.containers import Samples


class SharedTerm(NamedTuple):
    """A term's shared features, with a weight for each, and a scale for each sample."""

    statistics: FeatureStatistics
    weights: Floats
    scales: Floats


class Design(NamedTuple):
    """K = Σ over terms of S Φ W Φᵀ S, plus a diagonal for the features of one sample alone."""

    terms: list[SharedTerm]
    singleton_values: Floats
    diagonal: Floats

    @property
    def n_entries(self) -> int:
        return sum(term.statistics.shared.n_entries for term in self.terms)

    @classmethod
    def empty(cls, n_samples: int) -> "Design":
        return cls([], np.zeros(n_samples), np.zeros(n_samples))

    @classmethod
    def of(cls, statistics: Sequence[FeatureStatistics], scales: Sequence[Floats]) -> "Design":
        design = cls.empty(len(scales[0]))
        for counted, s in zip(statistics, scales, strict=True):
            term = SharedTerm(counted, counted.counts.weights[: counted.shared.n_features], s)
            singleton_values = counted.shared.singleton_values * s * s
            design = design.plus(cls([term], singleton_values, counted.self_values * s * s))
        return design

    def plus(self, other: "Design") -> "Design":
        singleton_values = self.singleton_values + other.singleton_values
        return Design(self.terms + other.terms, singleton_values, self.diagonal + other.diagonal)


def add_up(kernels: list[Kernel]) -> Kernel | None:
    return SumKernel._balanced(kernels) if kernels else None


def split_by_features(kernel: Kernel | None) -> tuple[Kernel | None, Kernel | None]:
    """Return the sum of the terms whose features can be listed, and that of the others."""
    summands = [] if kernel is None else kernel._summands()
    explicit = [each for each in summands if each._has_features]
    return add_up(explicit), add_up([each for each in summands if not each._has_features])


def lay_out(kernel: Kernel | None, samples: Samples, job: Job) -> tuple[Design, Kernel | None]:
    """Return the explicit terms' design, and the other terms: all, if the features do not fit."""
    explicit, implicit = split_by_features(kernel)
    if explicit is not None:
        with suppress(MemoryError, OverflowError), muted(job), np.errstate(all="ignore"):
            features = explicit._features(samples, job).as_products()
            counted = [FeatureStatistics.of(term.counts, job) for term in features.terms]
            design = Design.of(counted, features.scale_rule([each.self_values for each in counted]))
            if np.isfinite(design.diagonal).all():
                return design, implicit
    return Design.empty(len(samples)), kernel


def diagonal_of(kernel: Kernel | None, samples: Samples, job: Job) -> Floats:
    with muted(job):
        return np.zeros(len(samples)) if kernel is None else diagonal(kernel._matrix, samples, job)
