"""Kernels over vectors, two of which also work over any other kernel."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from .._native.gram import SelfValues
from .._native.job import Job
from .._native.sparse_rows import Compressed, SparseRows
from .._parameters import check_real, check_whole
from .._products import dot_rows
from .._progress import spans
from .._public import public
from .._structures.samples import Corpus
from .._structures.vectors import encode_vectors
from .._typing import Floats, Integers
from .algebra import ElementwiseMatrix
from .base import Kernel, check_kernel
from .matrix import BAND_CELLS, BandedMatrix, EngineMatrix, Matrix, finite_diagonal

# Below this share of the squared norms, a squared distance has lost too many digits.
_CANCELLED = 1e-4
_ROUNDING = 1e-14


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


@dataclass(eq=False)
class GaussianMatrix(BandedMatrix):
    corpus: Corpus
    job: Job
    base: Matrix
    gamma: float

    @cached_property
    def _centred(self) -> tuple[Matrix, Floats]:
        base = self.base
        if not isinstance(base, VectorMatrix):
            return base, finite_diagonal(base)
        if not sparse.issparse(base.vectors):
            base = VectorMatrix(base.corpus, base.job, base.vectors - base.vectors.mean(axis=0))
        return base, base.diagonal()

    def diagonal(self) -> Floats:
        return np.ones(len(self.corpus))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        centred, norms = self._centred
        sizes = norms[rows, None] + norms[:width]
        distances = sizes - 2 * centred.block(rows, width, lower)
        if isinstance(self.base, VectorMatrix):
            vectors = self.base.vectors
            r, j = np.nonzero(~(distances > _CANCELLED * sizes))
            a_pair = vectors.nnz // len(norms) if sparse.issparse(vectors) else vectors.shape[1]
            for part in spans(len(r), BAND_CELLS // (a_pair + 1) + 1):
                differences = vectors[rows[r[part]]] - vectors[j[part]]
                distances[r[part], j[part]] = squared_norms(differences)
        else:
            name = self.corpus.name
            self.check(rows, distances)
            if len(negative := np.argwhere(distances < -_CANCELLED * np.abs(sizes))):
                r, j = negative[0].tolist()
                raise ValueError(
                    f"{name(int(rows[r]))} and {name(j)} have a negative squared distance, since "
                    "the base kernel is not positive semi-definite"
                )
            distances[distances <= _ROUNDING * np.abs(sizes)] = 0
        return np.exp(-self.gamma * distances, out=distances)


@public
class LinearKernel(Kernel):
    """The dot product of dense or sparse rows, or of a column with one vector a cell.

    A dict of index to float, as `read` gives for SVM-light's vectors, is a sparse row too.

    Examples
    --------
    >>> from strkern import LinearKernel
    >>> LinearKernel().pair([1, 2], [3, 4])
    11.0
    """

    @property
    def _reads_vectors(self) -> bool:
        return True

    def _check_parameters(self) -> None:
        pass

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return VectorMatrix(corpus, job, encode_vectors(corpus))


class _KernelOverBase(Kernel):
    base: Kernel | None
    gamma: float

    @property
    def _base(self) -> Kernel:
        return LinearKernel() if self.base is None else self.base

    @property
    def _reads_vectors(self) -> bool:
        return self._base._reads_vectors

    def _check_parameters(self) -> None:
        check_kernel("base", self._base)
        check_real("gamma", self.gamma)


@public
class PolynomialKernel(_KernelOverBase):
    """(gamma · base(x, z) + coef0) ** degree.

    Parameters
    ----------
    base : Kernel or None
        None is `LinearKernel`.
    degree : int
    gamma : float above 0
    coef0 : float of at least 0

    Examples
    --------
    >>> from strkern import PolynomialKernel
    >>> PolynomialKernel().pair([1, 2], [3, 4])
    144.0
    """

    def __init__(
        self, base: Kernel | None = None, *, degree: int = 2, gamma: float = 1.0, coef0: float = 1.0
    ) -> None:
        self.base = base
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_whole("degree", self.degree, 1)
        check_real("degree", self.degree)  # a whole number may still be beyond float64
        check_real("coef0", self.coef0, allow_zero=True)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        gamma, coef0, degree = float(self.gamma), float(self.coef0), int(self.degree)
        base = self._base._matrix(corpus, job)
        return ElementwiseMatrix(corpus, job, lambda k: (gamma * k + coef0) ** degree, [base])


@public
class RBFKernel(_KernelOverBase):
    """exp(-gamma · d²), where d is the distance in the feature space of ``base``.

    Parameters
    ----------
    base : Kernel or None
        None is `LinearKernel`. A sample with no features is the zero vector.
    gamma : float above 0

    Examples
    --------
    >>> from strkern import RBFKernel
    >>> round(RBFKernel().pair([1e9, 0], [1e9, 1]), 4)
    0.3679
    """

    def __init__(self, base: Kernel | None = None, *, gamma: float = 1.0) -> None:
        self.base = base
        self.gamma = gamma

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return GaussianMatrix(corpus, job, self._base._matrix(corpus, job), float(self.gamma))
