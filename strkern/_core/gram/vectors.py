"""Matrices of the dot products of dense or sparse rows."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from ..runtime import Floats, Integers, Job, spans
from ..runtime.products import dot_rows
from ..samples import Corpus
from .builder import SelfValues
from .matrix import BAND_CELLS, BandedMatrix, EngineMatrix, Matrix, ScaledMatrix
from .shared_features import SparseRows


def squared_norms(vectors: Any) -> Floats:
    if sparse.issparse(vectors):
        return np.asarray(vectors.multiply(vectors).sum(axis=1)).ravel()
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def combine_rows(coef: Floats, vectors: Any) -> Floats:
    """Return ``coef @ vectors``, with no loss of digits to a constant that is added to a column."""
    coef = coef.astype(float)
    with np.errstate(over="ignore", invalid="ignore"):
        if vectors.shape[0] == 0:
            return np.asarray(coef @ vectors)
        if sparse.issparse(vectors):
            combined = np.asarray(coef @ vectors)
            columns, sizes = np.unique(vectors.indices, return_counts=True)
            filled = columns[sizes > vectors.shape[0] / 2]
            combined[:, filled] = combine_rows(coef, vectors[:, filled].toarray())
            return combined
        origin = vectors.mean(axis=0, dtype=float)
        combined = np.outer(coef.sum(axis=1), origin)
        for band in spans(len(vectors), BAND_CELLS // (len(origin) + 1) + 1):
            combined += coef[:, band] @ (vectors[band] - origin)
    return combined


@dataclass(eq=False)
class SparsePairs(ScaledMatrix):
    """Compares sparse rows pair by pair, where an index would cost more than the pairs do."""

    vectors: Any
    minimum: bool
    weights: Floats

    def _products(self, a: Any, b: Any) -> Floats:
        return np.asarray((a.minimum(b) if self.minimum else a.multiply(b)) @ self.weights, float)

    def find_self_values(self) -> SelfValues:
        return SelfValues(self._products(self.vectors, self.vectors))

    def find_pair_values(self) -> SelfValues:
        n = self.corpus.n_columns
        pairs = self._products(self.vectors[n:], self.vectors[:n])
        return SelfValues(np.append(np.zeros(n), pairs))

    def fill(self, rows: Integers, out: Floats, lower: bool) -> None:
        raise NotImplementedError


def _arrays(matrix: Any) -> Any:
    arrays = matrix.indptr, matrix.indices, matrix.data
    return list(map(np.ascontiguousarray, arrays, (np.int64, np.int32, np.float64)))


def sparse_matrix(
    corpus: Corpus, job: Job, vectors: Any, normalize: bool = False, minimum: bool = False
) -> Matrix:
    """Sums of the products, or else the minima, of sparse rows."""
    # Hashed features have billions of columns, of which only those in use may cost anything.
    used, indices = np.unique(vectors.indices, return_inverse=True)
    rows = sparse.csr_array((vectors.data, indices, vectors.indptr), (len(corpus), len(used)))
    if corpus.is_paired:
        return SparsePairs(corpus, job, normalize, (), rows, minimum, np.ones(len(used)))
    columns = rows[: corpus.n_columns].tocsc()
    engine = partial(SparseRows, _arrays(rows), _arrays(columns), minimum)
    self_values = rows.sum(axis=1) if minimum else squared_norms(rows)
    return EngineMatrix(corpus, job, normalize, (), engine, None, self_values)


@dataclass(eq=False)
class VectorMatrix(BandedMatrix):
    vectors: Any

    @cached_property
    def _sparse(self) -> Matrix:
        return sparse_matrix(self.corpus, self.job, self.vectors)

    def diagonal(self) -> Floats:
        return squared_norms(self.vectors)

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        if sparse.issparse(self.vectors):
            return self._sparse.block(rows, width, lower)
        return dot_rows(self.vectors[rows], self.vectors[:width], self.job)

    def paired(self) -> Floats:
        if sparse.issparse(self.vectors):
            return self._sparse.paired()
        n = self.corpus.n_columns
        return np.asarray(np.einsum("ij,ij->i", self.vectors[n:], self.vectors[:n]))


def zero_matrix(corpus: Corpus, job: Job) -> Matrix:
    """Return a matrix of zeros, for when no sample is long enough to have a feature."""
    return sparse_matrix(corpus, job, sparse.csr_array((len(corpus), 1)))
