"""Matrices of the dot products of dense or sparse rows."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from ..runtime.job import Job
from ..runtime.products import dot_rows
from ..runtime.types import Floats, Integers
from ..samples.containers import Corpus
from .builder import SelfValues
from .matrix import BandedMatrix, EngineMatrix, Matrix
from .sparse_rows import Compressed, SparseRows


def squared_norms(vectors: Any) -> Floats:
    if sparse.issparse(vectors):
        return np.asarray(vectors.multiply(vectors).sum(axis=1)).ravel()
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def sparse_matrix(
    corpus: Corpus, job: Job, vectors: Any, normalize: bool = False, minimum: bool = False
) -> Matrix:
    """Sums of the products, or else the minima, of sparse rows."""
    # Hashed features have billions of columns, of which only those in use may cost anything.
    used, indices = np.unique(vectors.indices, return_inverse=True)
    rows = sparse.csr_array((vectors.data, indices, vectors.indptr), (len(corpus), len(used)))
    engine = partial(
        SparseRows, Compressed(rows), Compressed(rows[: corpus.n_columns].tocsc()), minimum
    )
    self_values = rows.sum(axis=1) if minimum else squared_norms(rows)
    return EngineMatrix(corpus, job, normalize, (), engine, partial(SelfValues, self_values))


@dataclass(eq=False)
class VectorMatrix(BandedMatrix):
    corpus: Corpus
    job: Job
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
