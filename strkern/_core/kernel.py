"""The contract that every kernel keeps."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, clone

from .expansion import Expansion, ScoringFunction
from .features.terms import Features
from .gram import Matrix, diagonal, kernel_rows
from .gram.matrix import finite_pairs
from .gram.output import check_samples, in_halves, prepare_output, write
from .runtime import Floats, Job, open_job, public, spans, steps
from .runtime.machine import available_memory
from .samples import Corpus, Samples, are_tiny

_PAIRS_PER_BLOCK, _PAIRS_PER_SMALL_BLOCK = 4096, 16

# From coefficients to K · coef, over some samples.
Product: TypeAlias = Callable[[Floats, Job], Floats]
Kind: TypeAlias = Literal["text", "tree", "graph", "vector", "category", "number", "other"]


@public
class Kernel(BaseEstimator):  # type: ignore[misc]
    """A similarity between samples. Call it for a Gram matrix.

    A kernel holds nothing but its parameters, which are checked at each call. Combine kernels with
    ``+``, ``*`` and `on`. The class is for type checks, not for subclassing.
    """

    # Makes a NumPy scalar on the left of * defer to __rmul__.
    __array_ufunc__ = None
    # The most memory in which it pays to keep rows of its matrix.
    _max_cache_bytes = 2 << 30

    # What a kernel declares. Code outside it asks these, and never looks at its class.
    @property
    def _reads(self) -> Kind:
        """What a whole sample is."""
        return "other"

    @property
    def _columns(self) -> dict[Any, Kind] | None:
        """The fields of a row that it reads, and what each is; None if it reads whole samples."""
        return None

    @property
    def _is_inner_product(self) -> bool:
        """If not, normalising may clip its values, and is then no scaling of the samples."""
        return True

    @property
    def _has_features(self) -> bool:
        """Whether `_features` can list them."""
        return False

    @property
    def _is_readable(self) -> bool:
        """Whether its expansion explains a score by features that a person can read."""
        return False

    @property
    def _has_parts(self) -> bool:
        """Whether its expansion splits a score over a sample's symbols or nodes."""
        return self._is_readable

    @property
    def _keeps_vectors(self) -> bool:
        """Whether its samples are so costly to encode that a fitted model keeps their vectors."""
        return False

    def _keeping(self) -> AbstractContextManager[None]:
        """Return a context, after which it keeps just the vectors that it used there."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        raise NotImplementedError("Kernel is abstract; use one of strkern's kernels")

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        raise NotImplementedError

    def _features(self, samples: Samples, job: Job, padded: bool = False) -> Features:
        """With `padded`, a text whose characters are read in order has a space at each end."""
        raise NotImplementedError

    def _vectors(self, samples: Samples, job: Job) -> tuple[Any, float] | None:
        """Return a dense or CSR matrix V and a weight c, if its values are c V Vᵀ."""
        return None

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        """f(z) = Σᵢ coefᵢ k(xᵢ, z) for each row of `coef`. By default, through kernel rows."""
        check_samples(self._matrix, support, job)
        return Expansion(self, support, coef)

    def _product(self, samples: Samples, n_outputs: int, job: Job) -> Product | None:
        """Return a way to multiply by the matrix without it, if training is faster that way."""
        return None

    def _summands(self) -> list["Kernel"]:
        """Kernels that add up to this one, so that a solver can take each in its own way."""
        return [self]

    def _max_gram_size(self, samples: Samples) -> int:
        """Return the most of these samples whose `_gram` a solver should ask for."""
        return math.isqrt(min(self._max_cache_bytes, available_memory() // 3) // 8)

    def _gram(self, samples: Samples, job: Job) -> Floats:
        """Return the square matrix, which the caller must not change."""
        return kernel_rows(self._matrix, samples, None, job)

    def _describe(self) -> str:
        """On one line, with the algebra as a user would write it."""
        return " ".join(repr(self).split())

    def __call__(
        self,
        X: Any,
        Y: Any = None,
        *,
        out: Floats | None = None,
        dtype: DTypeLike | None = None,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> Floats:
        """Return the matrix of kernel values.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The samples of the rows. A DataFrame needs `on`, unless its rows are vectors.
        Y : samples, optional
            The samples of the columns. By default ``X``, for exact symmetry at half the cost.
        out : ndarray or memmap, optional
            A writable, C-ordered array to fill. A memmap may be larger than memory.
        dtype : float64 or float32, optional
            By default that of ``out``, else float64. Sums run in float64, and are then rounded.
        n_threads : int, optional
            The number of threads. None or -1 is all that are allowed, or one for a tiny job.
        progress : bool, optional
            Whether to show a bar. By default it shows after two seconds, in a terminal or notebook.

        Returns
        -------
        ndarray of shape (len(X), len(Y))
            k(X[i], Y[j]) at [i, j]. It is ``out``, if that was given.
        """
        self._check_parameters()
        rows = Samples.of(X)
        columns = None if Y is None or Y is X else Samples.of(Y, "Y")
        out = prepare_output((len(rows), len(rows if columns is None else columns)), out, dtype)
        with open_job(n_threads, progress, are_tiny(rows, columns)) as job:
            write(self._matrix, rows, columns, out, job)
        return out

    def pair(self, x: Any, z: Any) -> float:
        """Return the kernel value of two samples. For many pairs, `paired` is far faster.

        Parameters
        ----------
        x : sample
            The first sample, such as a str or a tree.
        z : sample
            The second, of the same kind.
        """
        self._check_parameters()
        row, column = Samples.one(x), Samples.one(z, "z")
        with open_job(is_tiny=are_tiny(row, column)) as job:
            return float(kernel_rows(self._matrix, row, column, job)[0, 0])

    def paired(
        self, X: Any, Z: Any, *, n_threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        """Return the vector of k(X[i], Z[i]), at the cost of those pairs alone.

        Parameters
        ----------
        X : samples
            The first sample of each pair.
        Z : samples
            The second sample of each pair. There must be as many as in ``X``.
        n_threads : int, optional
            The number of threads, as in a call.
        progress : bool, optional
            Whether to show a progress bar, as in a call.

        Examples
        --------
        >>> from strkern import SubstringKernel
        >>> SubstringKernel(normalize=False).paired(["aardvark", "cat"], ["ark", "dog"]).tolist()
        [10.0, 0.0]
        """
        self._check_parameters()
        first, second = Samples.of(X), Samples.of(Z, "Z")
        if len(first) != len(second):
            raise ValueError(f"X has {len(first)} samples and Z has {len(second)}; pair them up")
        with open_job(n_threads, progress, are_tiny(first, second)) as job:
            return self._paired(first, second, job)

    def _paired(self, first: Samples, second: Samples, job: Job) -> Floats:
        def pair_values(rows: Samples, columns: Samples) -> Floats:
            return finite_pairs(self._matrix(Corpus(columns, rows, is_paired=True), job))

        # A similarity is tabled over a block's whole vocabulary, so its blocks are small.
        size = _PAIRS_PER_BLOCK if self._is_inner_product else _PAIRS_PER_SMALL_BLOCK
        values = np.empty(len(first))
        for block in steps(job, spans(len(first), size)):
            values[block] = in_halves(pair_values, first.take(block), second.take(block))
        return values

    def diag(self, X: Any) -> Floats:
        """Return the vector of k(x, x) for each sample, without the rest of the matrix.

        Parameters
        ----------
        X : samples
            The samples, in any container that a call takes.
        """
        self._check_parameters()
        samples = Samples.of(X)
        with open_job(is_tiny=are_tiny(samples)) as job:
            return diagonal(self._matrix, samples, job)

    def expansion(self, X: Any, coef: ArrayLike) -> Callable[..., Floats]:
        """Return the function f(z) = Σᵢ coefᵢ · k(Xᵢ, z).

        Where it can, it folds ``X`` into one index. Except under subset and partial trees, a sample
        then costs the same however many there are in ``X``. The function does not pickle.

        Parameters
        ----------
        X : samples
            The samples that are summed over, such as a model's support.
        coef : array-like of shape (len(X),) or (n_outputs, len(X))
            Their finite coefficients, with a row for each output.

        Returns
        -------
        callable
            ``f(Z, *, n_threads=None, progress=None)``, which equals ``k(Z, X) @ coef.T``.

        Examples
        --------
        >>> from strkern import SubstringKernel
        >>> f = SubstringKernel(normalize=False).expansion(["aardvark", "ark"], [1, -1])
        >>> f(["ark"]).tolist()
        [4.0]
        """
        self._check_parameters()
        return ScoringFunction(clone(self), X, coef)

    def on(self, column: Any) -> "Kernel":
        """Return the `ColumnKernel` k(x[column], z[column]), for a DataFrame, dicts or tuples.

        Parameters
        ----------
        column : hashable or list
            The field's name or position. A list of numeric fields is one vector.
        """
        from .algebra import ColumnKernel

        return ColumnKernel(self, column)

    def __add__(self, other: "Kernel") -> "Kernel":
        from .algebra import SumKernel

        return SumKernel._join(self, other) if isinstance(other, Kernel) else NotImplemented

    def __radd__(self, other: int) -> "Kernel":
        # sum() starts from zero.
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from .algebra import ProductKernel, ScaledKernel

        if isinstance(other, Kernel):
            return ProductKernel._join(self, other)
        return ScaledKernel(self, other) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__


def check_kernel(name: str, kernel: object) -> None:
    if not isinstance(kernel, Kernel):
        expected = "a strkern kernel, such as SubstringKernel()"
        raise TypeError(f"{name} must be {expected}; got {kernel!r}")
    kernel._check_parameters()


def encoders_in(kernel: Kernel) -> set[Kernel]:
    """Return the parts of a kernel that keep vectors."""
    parts = [each for each in vars(kernel).values() if isinstance(each, Kernel)]
    return {kernel} if kernel._keeps_vectors else set().union(*map(encoders_in, parts))


def keep_vectors(kernel: Kernel, samples: Samples, job: Job) -> None:
    """Make the encoders in a model's own copy of a kernel keep these samples' vectors."""
    terms = [term for term in kernel._summands() if encoders_in(term)]
    with ExitStack() as stack:
        for encoder in set().union(*map(encoders_in, terms)):
            stack.enter_context(encoder._keeping())
        for term in steps(job, terms):
            if term._vectors(samples, job) is None:
                term._matrix(Corpus(samples), job)
