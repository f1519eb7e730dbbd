"""Kernels made from other kernels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._native.gram import Scaling, SelfValues
from .._native.job import Job
from .._parameters import check_real
from .._progress import steps
from .._public import public
from .._structures.samples import Corpus
from .._typing import Floats, Integers
from .base import Kernel, check_kernel
from .matrix import BandedMatrix, Matrix, check_not_negative, finite_diagonal


@dataclass(eq=False)
class ElementwiseMatrix(BandedMatrix):
    """A function of other matrices' values, which may overwrite its arguments."""

    corpus: Corpus
    job: Job
    function: Callable[..., Floats]
    operands: list[Matrix]

    def diagonal(self) -> Floats:
        return self.function(*(operand.diagonal() for operand in self.operands))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        return self.function(*[m.block(rows, width, lower) for m in steps(self.job, self.operands)])


@dataclass(eq=False)
class NormalizedMatrix(BandedMatrix):
    corpus: Corpus
    job: Job
    raw: Matrix

    @property
    def is_bounded(self) -> bool:
        return True

    @cached_property
    def self_values(self) -> Floats:
        values = finite_diagonal(self.raw)
        check_not_negative(values, self.corpus)
        return values

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling(SelfValues(self.self_values), normalize=True)

    def diagonal(self) -> Floats:
        return np.sign(self.self_values)

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        scaling, values = self.scaling, self.raw.block(rows, width, lower)
        self.raw.check(rows, values)
        scaling.apply(rows, values)
        return values


class _BinaryKernel(Kernel):
    _operator: np.ufunc

    def __init__(self, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right

    @property
    def _reads_vectors(self) -> bool:
        return self.left._reads_vectors and self.right._reads_vectors

    def _check_parameters(self) -> None:
        check_kernel("left", self.left)
        check_kernel("right", self.right)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        operands = [self.left._matrix(corpus, job), self.right._matrix(corpus, job)]
        return ElementwiseMatrix(corpus, job, lambda a, b: self._operator(a, b, out=a), operands)


@public
class SumKernel(_BinaryKernel):
    """``left(x, z) + right(x, z)``, written ``left + right``. It is not normalised again."""

    _operator = np.add


@public
class ProductKernel(_BinaryKernel):
    """``left(x, z) * right(x, z)``, written ``left * right``. It is not normalised again."""

    _operator = np.multiply


@public
class ScaledKernel(Kernel):
    """``weight * base(x, z)`` for a weight of at least 0, written ``weight * base``."""

    def __init__(self, base: Kernel, weight: float) -> None:
        self.base = base
        self.weight = weight

    @property
    def _reads_vectors(self) -> bool:
        return self.base._reads_vectors

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)
        check_real("weight", self.weight, allow_zero=True)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        weight, base = float(self.weight), self.base._matrix(corpus, job)
        return ElementwiseMatrix(corpus, job, lambda k: np.multiply(k, weight, out=k), [base])


@public
class ColumnKernel(Kernel):
    """``base(x[column], z[column])``, written ``base.on(column)``.

    Parameters
    ----------
    base : Kernel
    column : name, position, or list of them
        A field of a DataFrame, of dicts or of tuples. A list of numeric fields is one vector.
    """

    def __init__(self, base: Kernel, column: Any) -> None:
        self.base = base
        self.column = column

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)
        names = self.column if isinstance(self.column, list) else [self.column]
        if not names or not all(isinstance(name, Hashable) for name in names):
            raise TypeError(f"column must be a name, a position or a list; got {self.column!r}")

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return self.base._matrix(corpus.map(lambda part: part.column(self.column)), job)


@public
class NormalizedKernel(Kernel):
    """``base(x, z) / sqrt(base(x, x) * base(z, z))``, and 0 for a sample with no features.

    It works on the float64 values of ``base``. Where those overflow, give ``base`` itself
    ``normalize=True``.
    """

    def __init__(self, base: Kernel) -> None:
        self.base = base

    @property
    def _reads_vectors(self) -> bool:
        return self.base._reads_vectors

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return NormalizedMatrix(corpus, job, self.base._matrix(corpus, job))


def columns_read(kernel: Kernel) -> list[Any] | None:
    """The fields of a row that a kernel reads, or None if any part of it reads whole samples."""
    if isinstance(kernel, ColumnKernel):
        return kernel.column if isinstance(kernel.column, list) else [kernel.column]
    if isinstance(kernel, _BinaryKernel):
        left, right = columns_read(kernel.left), columns_read(kernel.right)
        return None if left is None or right is None else list(dict.fromkeys(left + right))
    base = getattr(kernel, "base", None)
    return None if base is None or kernel._has_members else columns_read(base)
