"""A kernel on its training samples, laid out for the solvers."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..._core.algebra import SumKernel
from ..._core.features.rows import Rows
from ..._core.features.space import Counts
from ..._core.features.terms import Features
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.progress import muted
from ..._core.runtime.types import Floats
from ..._core.samples.containers import Samples


class SharedTerm(NamedTuple):
    """The features that several samples have: the most frequent first, to stay in cache."""

    rows: Rows
    weights: Floats
    scales: Floats


class Design(NamedTuple):
    """K = Σ over terms of S Φ W Φᵀ S, plus diag(unshared) for the features of one sample alone."""

    terms: list[SharedTerm]
    unshared: Floats
    diagonal: Floats

    @property
    def n_entries(self) -> int:
        return sum(len(term.rows.features) for term in self.terms)

    @classmethod
    def empty(cls, n_samples: int) -> "Design":
        return cls([], np.zeros(n_samples), np.zeros(n_samples))

    @classmethod
    def of(cls, features: Features) -> "Design":
        """Raises OverflowError where the features need more range than float64 has."""
        features = features.as_products()
        terms, (unshared, diagonal) = [], np.zeros((2, features.terms[0].counts.rows.n_samples))
        for term, scales in zip(features.terms, features.scales(), strict=True):
            sharing = Sharing(term.counts)
            terms.append(SharedTerm(sharing.rows, term.counts.weights[sharing.kept], scales))
            with np.errstate(all="ignore"):
                unshared += sharing.lone_values * scales * scales
                diagonal += term.self_values(term.counts) * scales * scales
        if not np.isfinite(diagonal).all():
            raise OverflowError("The features are beyond float64")
        return cls(terms, unshared, diagonal)


class Sharing:
    """A term's features, split into those of a `SharedTerm` and those of one sample alone."""

    def __init__(self, counts: Counts) -> None:
        self.frequencies = counts.rows.frequencies(len(counts.weights))
        kept = np.flatnonzero(self.frequencies > 1)
        # NumPy sorts 16-bit numbers in linear time.
        ranks = -np.minimum(self.frequencies[kept], 2**15 - 1).astype(np.int16)
        self.kept = kept[np.argsort(ranks, kind="stable")]  # the old number of each shared feature
        numbers = np.full(len(self.frequencies), -1, np.int32)
        numbers[self.kept] = np.arange(len(kept))
        self.rows, lone = counts.rows.split(numbers, int(self.frequencies[kept].sum()))
        self.owners, self.lone_features, values = lone
        with np.errstate(all="ignore"):
            squares = values * values * counts.weights[self.lone_features]
        self.lone_values = np.bincount(self.owners, squares, counts.rows.n_samples)


def add_up(kernels: list[Kernel]) -> Kernel | None:
    return SumKernel._balanced(kernels) if kernels else None


def split_by_features(kernel: Kernel) -> tuple[Kernel | None, Kernel | None]:
    """The part of a sum that has features, and the rest."""
    summands = kernel._summands()
    listed = [each for each in summands if each._has_features]
    return add_up(listed), add_up([each for each in summands if not each._has_features])


def lay_out(kernel: Kernel, samples: Samples, job: Job) -> tuple[Design, Kernel | None]:
    """The design of the part that has features, and the rest: all of it if they do not fit."""
    listed, rest = split_by_features(kernel)
    if listed is not None:
        with suppress(MemoryError, OverflowError), muted(job):
            return Design.of(listed._features(samples, job)), rest
    return Design.empty(len(samples)), kernel
