"""A user's own kernel, and the test of whether it is one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._core.gram import Matrix
from .._core.gram.matrix import BandedMatrix, NormalizedMatrix
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, public, steps
from .._core.runtime.parameters import check_flag
from .._core.runtime.progress import interruptibly
from .._core.samples import Corpus
from .._lexicon.base import check_calls, checked_result


@dataclass(eq=False)
class FunctionMatrix(BandedMatrix):
    function: Callable[[Any, Any], float]
    samples: list[Any]

    def _call(self, i: int, j: int) -> float:
        def describe_call() -> str:
            return f"function({self.corpus.name(i)}, {self.corpus.name(j)})"

        try:
            value = self.function(self.samples[i], self.samples[j])
        except Exception as error:
            error.add_note(f"Raised by {describe_call()}")
            raise
        return checked_result(value, describe_call)

    def diagonal(self) -> Floats:
        return np.array([self._call(i, i) for i in range(len(self.samples))])

    def paired(self) -> Floats:
        n = self.corpus.n_columns
        return np.array([self._call(n + j, j) for j in range(n)])

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        values = np.zeros((len(rows), width))
        for r, i in enumerate(steps(self.job, rows.tolist())):
            stop = min(i + 1, width) if lower else width
            values[r, :stop] = [self._call(i, j) for j in range(stop)]
        return values


@public
class FunctionKernel(Kernel):
    """Your own symmetric ``function(x, z)``, called in Python once for each pair.

    Parameters
    ----------
    function : callable
        Takes two samples and returns a finite number. Over 10⁸ pairs are refused. See `is_psd`.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import FunctionKernel
    >>> FunctionKernel(min)([1, 2]).tolist()
    [[1.0, 1.0], [1.0, 2.0]]
    """

    _is_inner_product = False

    def __init__(self, function: Callable[[Any, Any], float], *, normalize: bool = False) -> None:
        self.function = function
        self.normalize = normalize

    def _check_parameters(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be callable as function(x, z); got {self.function!r}")
        check_flag("normalize", self.normalize)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        check_calls(corpus.n_pairs, "the function", "Use fewer samples a call.")
        samples = [row for part in corpus.parts for row in part.rows()]
        raw = FunctionMatrix(corpus, job, self.function, samples)
        return NormalizedMatrix(corpus, job, raw) if self.normalize else raw


def is_psd(K: ArrayLike) -> bool:
    """Return whether a matrix is symmetric and positive semi-definite within rounding, in O(n³).

    Parameters
    ----------
    K : array-like or sparse matrix of shape (n, n)
        Finite kernel values, as ``kernel(X)`` gives. More rounding is allowed for float32.

    Examples
    --------
    >>> from strkern import is_psd
    >>> is_psd([[1, 0.5], [0.5, 1]]), is_psd([[1, 2], [2, 1]])
    (True, False)
    """
    given = np.asarray(sparse.csr_array(K).toarray() if sparse.issparse(K) else K)
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise ValueError(f"K must be a square matrix, like kernel(X); got the shape {given.shape}")
    gram = given.astype(np.float64)
    if not np.isfinite(gram).all():
        raise ValueError("K holds NaN or infinity")
    if not gram.any():
        return True
    # Scaling both sides keeps the eigenvalues' signs, and one huge sample then hides no other.
    norms = np.sqrt(np.abs(gram.diagonal()))
    norms[norms == 0] = np.sqrt(np.abs(gram).max())
    with np.errstate(over="ignore"):
        gram = np.clip(gram / norms / norms[:, None], -2, 2)
    tolerance = len(gram) * (1e-6 if given.dtype == np.float32 else 1e-12)
    is_symmetric = np.abs(gram - gram.T).max() <= tolerance
    return bool(is_symmetric and interruptibly(np.linalg.eigvalsh, gram)[0] >= -tolerance)
