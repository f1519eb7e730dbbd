"""A kernel's explicit terms on its training samples, laid out for the solvers.

Terms that are dot products of vectors are centred first. Where Σ coef = 0, that changes only the
intercept, and it keeps a column of years or timestamps from swamping the digits that matter.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core.algebra import SumKernel
from .._core.features.space import Counts, full_rows
from .._core.features.statistics import FeatureStatistics
from .._core.gram import BAND_CELLS, check_finite, diagonal, squared_norms
from .._core.kernel import Kernel
from .._core.runtime import Floats, Job, muted, spans
from .._core.runtime.products import dot_rows
from .._core.samples import Samples
from .problem import Solution, sum_to_zero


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

    @classmethod
    def of_vectors(cls, vectors: Any, job: Job) -> "Design":
        """Return dense or sparse rows as explicit features."""
        rows = sparse.csr_array(vectors, dtype=float, copy=True)
        if rows.nnz == 0:
            return cls.empty(rows.shape[0])
        counts = Counts(full_rows(rows.indptr, rows.indices, rows.data), np.ones(rows.shape[1]))
        return cls.of([FeatureStatistics.of(counts, job)], [np.ones(rows.shape[0])])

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


class Vectors(NamedTuple):
    """The `dense` columns less their `origin`, and as CSR the columns that are mostly zero."""

    dense: Floats
    origin: Floats
    sparse: Any
    self_values: Floats  # before centring

    @classmethod
    def split(cls, kernel: Kernel, samples: Samples, job: Job) -> tuple[Self, Kernel | None]:
        """Return the vectors of all the terms that have some, and the sum of the other terms."""
        n = len(samples)
        dense = [np.empty((n, 0), np.float32)]
        origins = [np.empty(0)]
        thin = [sparse.csr_array((n, 0))]
        self_values = np.zeros(n)
        others = []
        for summand in kernel._summands():
            if (found := summand._vectors(samples, job)) is None:
                others.append(summand)
                continue
            vectors, weight = found
            with np.errstate(over="ignore", invalid="ignore"):
                self_values += weight * squared_norms(vectors)
            check_finite(self_values, lambda i: f"{samples.name(i)} with itself")
            if sparse.issparse(vectors):
                # Hashed features have billions of columns, of which few are in use.
                _, columns = np.unique(vectors.indices, return_inverse=True)
                sizes = np.bincount(columns)
                vectors = sparse.csr_array((vectors.data, columns, vectors.indptr), (n, len(sizes)))
                thin.append(vectors[:, sizes <= n / 2] * math.sqrt(weight))
                vectors = vectors[:, sizes > n / 2].toarray()
            # Scaling before centring would round away the digits that centring keeps.
            origin = vectors.mean(axis=0, dtype=float).astype(vectors.dtype)
            dense.append((vectors - origin) * math.sqrt(weight))
            origins.append(origin.astype(float) * math.sqrt(weight))
        joined = cls(np.hstack(dense), np.hstack(origins), sparse.hstack(thin, "csr"), self_values)
        return joined, add_up(others) if len(dense) > 1 else kernel

    def add_gram_to(self, gram: Floats, job: Job) -> None:
        if self.dense.size or self.sparse.nnz:
            transposed = self.sparse.T.tocsr()
            for band in spans(len(gram), BAND_CELLS // len(gram) + 1):
                gram[band] += dot_rows(self.dense[band], self.dense, job)
                gram[band] += (self.sparse[band] @ transposed).toarray()

    def uncenter(self, solution: Solution) -> Solution:
        """Return the solution for the vectors as they were given."""
        if not self.origin.any():
            return solution
        coef = sum_to_zero(solution.coef)
        support = np.flatnonzero(coef)
        weights = np.einsum("i,ij", coef[support].astype(float), self.dense[support])
        return solution._replace(coef=coef, intercept=solution.intercept - weights @ self.origin)
