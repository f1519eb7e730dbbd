"""Kernels over vectors, three of which also work over any other kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._core.algebra import KernelOfKernels
from .._core.expansion import BLOCK_CELLS, Expansion, PrimalExpansion
from .._core.gram import BAND_CELLS, Matrix, combine_rows, squared_norms
from .._core.gram.matrix import BandedMatrix, CombinedMatrix, finite_diagonal, finite_pairs
from .._core.gram.vectors import VectorMatrix
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, public, spans
from .._core.runtime.parameters import check_real, check_whole
from .._core.samples import Corpus, Samples
from .._core.samples.vectors import encode_vectors, vectors_of

# Below this share of the squared norms, a squared distance has lost too many digits.
_CANCELLED = 1e-4
_ROUNDING = 1e-14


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

    _reads = "vector"

    def _check_parameters(self) -> None:
        pass

    def _rescale(self, vectors: Any) -> Any:
        """Return dense or CSR rows in the units in which they are multiplied."""
        return vectors

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return VectorMatrix(corpus, job, self._rescale(encode_vectors(corpus)))

    def _vectors(self, samples: Samples, job: Job) -> tuple[Any, float]:
        return self._rescale(vectors_of(samples)), 1.0

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        vectors = self._rescale(vectors_of(support)) if len(support) else None
        if vectors is None or (issparse(vectors) and vectors.shape[1] * len(coef) > BLOCK_CELLS):
            return super()._expand(support, coef, job)
        first = support.take(slice(1))

        def encode(samples: Samples, job: Job) -> Any:
            # Beside a sample of the support, new ones are checked for their width and columns.
            return self._rescale(encode_vectors(Corpus(first, samples))[1:])

        return PrimalExpansion(self, support, coef, combine_rows(coef, vectors), encode)


class _KernelOverBase(KernelOfKernels):
    base: Kernel | None

    @property
    def _parts(self) -> list[Kernel]:
        return [LinearKernel() if self.base is None else self.base]


@public
class PolynomialKernel(_KernelOverBase):
    """(gamma · base(x, z) + coef0) ** degree.

    Parameters
    ----------
    base : Kernel or None
        The kernel that it is built on. None is `LinearKernel`.
    degree : int
        The power, at least 1.
    gamma : float
        The factor on ``base``, above 0.
    coef0 : float
        The constant, at least 0. Larger values favour the terms of lower degree.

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
        check_real("gamma", self.gamma)
        check_whole("degree", self.degree, 1)
        check_real("degree", self.degree)  # a whole number may still be beyond float64
        check_real("coef0", self.coef0, allow_zero=True)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        gamma, coef0, degree = float(self.gamma), float(self.coef0), int(self.degree)
        base = self._parts[0]._matrix(corpus, job)
        return CombinedMatrix(corpus, job, [base], function=lambda k: (gamma * k + coef0) ** degree)


@public
class RBFKernel(_KernelOverBase):
    """exp(-gamma · d²), where d is the distance in the feature space of ``base``.

    Parameters
    ----------
    base : Kernel or None
        The kernel of the distance, or None for `LinearKernel`. No features is the zero vector.
    gamma : float
        How fast the value falls with distance, above 0.

    Examples
    --------
    >>> from strkern import RBFKernel
    >>> round(RBFKernel().pair([1e9, 0], [1e9, 1]), 4)
    0.3679
    """

    def __init__(self, base: Kernel | None = None, *, gamma: float = 1.0) -> None:
        self.base = base
        self.gamma = gamma

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_real("gamma", self.gamma)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return GaussianMatrix(corpus, job, self._parts[0]._matrix(corpus, job), float(self.gamma))


@public
class TanimotoKernel(_KernelOverBase):
    """base(x, z) / (base(x, x) + base(z, z) - base(x, z)), and 0 where the divisor is 0.

    Over bit vectors, such as molecular fingerprints, it is the Jaccard index. Over
    ``BagKernel(counting="intersection", normalize=False)`` it is the MinMax kernel.

    Parameters
    ----------
    base : Kernel or None
        The kernel that it is built on. None is `LinearKernel`.

    Examples
    --------
    >>> from strkern import TanimotoKernel
    >>> TanimotoKernel().pair([1, 1, 0, 1], [1, 0, 1, 1])
    0.5
    """

    def __init__(self, base: Kernel | None = None) -> None:
        self.base = base

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return TanimotoMatrix(corpus, job, self._parts[0]._matrix(corpus, job))


@dataclass(eq=False)
class GaussianMatrix(BandedMatrix):
    base: Matrix
    gamma: float

    @cached_property
    def _centred(self) -> tuple[Matrix, Floats]:
        base = self.base
        if not isinstance(base, VectorMatrix):
            return base, finite_diagonal(base)
        if not issparse(base.vectors):
            # One outlier would take the mean far from all the rest.
            centre = np.median(base.vectors[:: len(base.vectors) // 200 + 1], axis=0)
            base = VectorMatrix(base.corpus, base.job, base.vectors - centre)
        return base, base.diagonal()

    def diagonal(self) -> Floats:
        return np.ones(len(self.corpus))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        centred, norms = self._centred
        sizes = norms[rows, None] + norms[:width]
        distances = centred.block(rows, width, lower)
        distances *= -2
        distances += sizes
        if isinstance(self.base, VectorMatrix):
            vectors = self.base.vectors
            sizes *= _CANCELLED
            r, j = np.divmod(np.flatnonzero(~(distances > sizes)), width)
            cost_per_pair = vectors.nnz // len(norms) if issparse(vectors) else vectors.shape[1]
            for part in spans(len(r), BAND_CELLS // (cost_per_pair + 1) + 1):
                differences = vectors[rows[r[part]]] - vectors[j[part]]
                distances[r[part], j[part]] = squared_norms(differences)
        else:
            self.check(rows, distances)
            self._settle(distances, sizes, lambda r, j: (int(rows[r]), j))
        distances *= -self.gamma
        return np.exp(distances, out=distances)

    def paired(self) -> Floats:
        n = self.corpus.n_columns
        if isinstance(self.base, VectorMatrix):
            differences = self.base.vectors[n:] - self.base.vectors[:n]
            return np.asarray(np.exp(-self.gamma * squared_norms(differences)))
        sizes = np.add(*np.split(finite_diagonal(self.base), 2))
        distances = sizes - 2 * finite_pairs(self.base)
        self._settle(distances, sizes, lambda j: (n + j, j))
        return np.asarray(np.exp(-self.gamma * distances))

    def _settle(
        self, distances: Floats, sizes: Floats, pair_at: Callable[..., tuple[int, int]]
    ) -> None:
        """Refuse squared distances that are clearly negative, and make rounding errors zero."""
        if len(negative := np.argwhere(distances < -_CANCELLED * np.abs(sizes))):
            pair = " and ".join(map(self.corpus.name, pair_at(*negative[0].tolist())))
            reason = "the base kernel is not positive semi-definite"
            raise ValueError(f"{pair} have a negative squared distance, since {reason}")
        distances[distances <= _ROUNDING * np.abs(sizes)] = 0


def _tanimoto(shared: Floats, first: Floats, second: Floats) -> Floats:
    # Quarters keep the sum of three finite numbers finite.
    union = (first / 4 + second / 4) - shared / 4
    return np.asarray(np.divide(shared / 4, union, out=np.zeros_like(shared), where=union != 0))


@dataclass(eq=False)
class TanimotoMatrix(BandedMatrix):
    base: Matrix

    @cached_property
    def _self_values(self) -> Floats:
        return finite_diagonal(self.base)

    def diagonal(self) -> Floats:
        return np.abs(np.sign(self._self_values))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        norms, shared = self._self_values, self.base.block(rows, width, lower)
        self.base.check(rows, shared)
        values = _tanimoto(shared, norms[rows, None], norms[:width])
        diagonal = np.flatnonzero(rows < width)
        values[diagonal, rows[diagonal]] = norms[rows[diagonal]] != 0
        return values

    def paired(self) -> Floats:
        return _tanimoto(finite_pairs(self.base), *np.split(self._self_values, 2))
