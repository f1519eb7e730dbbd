"""The terms that are dot products of vectors, which are centred before any solver sees them.

Where Σ coef = 0, moving the origin changes only the intercept. Centring keeps a column of years or
timestamps from swamping the digits that matter.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.features.space import Counts, full_rows
from .._core.features.statistics import FeatureStatistics
from .._core.gram.matrix import BAND_CELLS, check_finite
from .._core.gram.vectors import squared_norms
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.products import dot_rows
from .._core.runtime.progress import spans
from .._core.runtime.types import Floats
from .._core.samples.containers import Samples
from .design import Design, add_up
from .problem import Solution, sum_to_zero


class Vectors(NamedTuple):
    """The `dense` columns less their `origin`, and as CSR the columns that are mostly zero."""

    dense: Floats
    origin: Floats
    sparse: Any
    self_values: Floats  # before centring

    def design(self, job: Job) -> Design:
        """Return all the columns as explicit features."""
        return as_design(self.dense, job).plus(as_design(self.sparse, job))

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


def as_design(vectors: Any, job: Job) -> Design:
    """Return dense or sparse rows as explicit features."""
    rows = sparse.csr_array(vectors, dtype=float, copy=True)
    if rows.nnz == 0:
        return Design.empty(rows.shape[0])
    counts = Counts(full_rows(rows.indptr, rows.indices, rows.data), np.ones(rows.shape[1]))
    return Design.of([FeatureStatistics.of(counts, job)], [np.ones(rows.shape[0])])


def split_vectors(kernel: Kernel, samples: Samples, job: Job) -> tuple[Vectors, Kernel | None]:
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
            # Hashed features have billions of columns, and only those in use may cost anything.
            _, columns, sizes = np.unique(vectors.indices, return_inverse=True, return_counts=True)
            vectors = sparse.csr_array((vectors.data, columns, vectors.indptr), (n, len(sizes)))
            thin.append(vectors[:, sizes <= n / 2] * math.sqrt(weight))
            vectors = vectors[:, sizes > n / 2].toarray()
        # Scaling before centring would round away the digits that centring keeps.
        origin = vectors.mean(axis=0, dtype=float).astype(vectors.dtype)
        dense.append((vectors - origin) * math.sqrt(weight))
        origins.append(origin.astype(float) * math.sqrt(weight))
    joined = Vectors(np.hstack(dense), np.hstack(origins), sparse.hstack(thin, "csr"), self_values)
    return joined, add_up(others) if len(dense) > 1 else kernel
