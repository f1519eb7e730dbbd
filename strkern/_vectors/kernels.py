"""Kernels over vectors, three of which also work over any other kernel."""

from typing import Any

import numpy as np
from scipy import sparse

from .._core.algebra import KernelOfKernels
from .._core.expansion import BLOCK_CELLS, Expansion, PrimalExpansion
from .._core.gram.derived import ElementwiseMatrix
from .._core.gram.matrix import Matrix
from .._core.gram.vectors import VectorMatrix, combine_rows
from .._core.kernel import Kernel, check_kernel
from .._core.runtime.job import Job
from .._core.runtime.parameters import check_real, check_whole
from .._core.runtime.public import public
from .._core.runtime.types import Floats
from .._core.samples.containers import Corpus, Samples
from .._core.samples.vectors import encode_vectors, vectors_of
from .matrices import GaussianMatrix, TanimotoMatrix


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

    def _primal_weights(self, support: Samples, coef: Floats) -> Floats:
        return np.asarray(self._rescale(combine_rows(coef, self._rescale(vectors_of(support)))))

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        if len(support):
            vectors = self._rescale(vectors_of(support))
            if not sparse.issparse(vectors) or vectors.shape[1] * len(coef) <= BLOCK_CELLS:
                first = support.take(slice(1))
                weights = combine_rows(coef, vectors)
                # Beside a sample of the support, new ones are checked for their width and columns.
                return PrimalExpansion(
                    self,
                    support,
                    coef,
                    weights,
                    lambda new, _: self._rescale(encode_vectors(Corpus(first, new))[1:]),
                )
        return super()._expand(support, coef, job)


class _KernelOverBase(KernelOfKernels):
    base: Kernel | None

    @property
    def _base(self) -> Kernel:
        return LinearKernel() if self.base is None else self.base

    @property
    def _parts(self) -> list[Kernel]:
        return [self._base]

    def _check_parameters(self) -> None:
        check_kernel("base", self._base)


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
        base = self._base._matrix(corpus, job)
        return ElementwiseMatrix(corpus, job, lambda k: (gamma * k + coef0) ** degree, [base])


@public
class RBFKernel(_KernelOverBase):
    """exp(-gamma · d²), where d is the distance in the feature space of ``base``.

    Parameters
    ----------
    base : Kernel or None
        The kernel that gives the distance. None is `LinearKernel`. A sample with no features is the
        zero vector.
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
        return GaussianMatrix(corpus, job, self._base._matrix(corpus, job), float(self.gamma))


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
        return TanimotoMatrix(corpus, job, self._base._matrix(corpus, job))
