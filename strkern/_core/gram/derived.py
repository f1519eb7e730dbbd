"""Matrices that are computed from the values of other matrices."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ..runtime.job import Job
from ..runtime.progress import steps
from ..runtime.types import Floats, Integers
from ..samples.containers import Corpus
from .builder import Scaling, SelfValues
from .matrix import BandedMatrix, Matrix, check_not_negative, finite_diagonal, finite_pairs


@dataclass(eq=False)
class ElementwiseMatrix(BandedMatrix):
    """A function of other matrices' values, which may overwrite its arguments."""

    corpus: Corpus
    job: Job
    function: Callable[..., Floats]
    operands: list[Matrix]

    def diagonal(self) -> Floats:
        return self.function(*(operand.diagonal() for operand in self.operands))

    def paired(self) -> Floats:
        return self.function(*(operand.paired() for operand in self.operands))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        return self.function(*[m.block(rows, width, lower) for m in steps(self.job, self.operands)])


@dataclass(eq=False)
class ReducedMatrix(BandedMatrix):
    """The sum or product of any number of matrices, of which two bands are held at a time."""

    corpus: Corpus
    job: Job
    operator: np.ufunc
    operands: list[Matrix]

    def _reduce(self, values: Iterable[Floats]) -> Floats:
        return reduce(lambda total, each: self.operator(total, each, out=total), values)

    def diagonal(self) -> Floats:
        return reduce(self.operator, (operand.diagonal() for operand in self.operands))

    def paired(self) -> Floats:
        return self._reduce(operand.paired() for operand in self.operands)

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        return self._reduce(m.block(rows, width, lower) for m in steps(self.job, self.operands))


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

    def paired(self) -> Floats:
        scaling, n = self.scaling, self.corpus.n_columns
        return scaling.apply_to_pairs(SelfValues(np.append(np.zeros(n), finite_pairs(self.raw))), n)
