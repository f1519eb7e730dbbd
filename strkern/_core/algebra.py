"""Kernels made from other kernels, and their expansions from those of their parts."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from .expansion import Expansion, FoldedExpansion, finite_scores
from .features.evidence import Evidence
from .features.terms import Features, inverse_norms
from .gram import Matrix, diagonal
from .gram.matrix import CombinedMatrix, NormalizedMatrix
from .kernel import Kernel, Kind, Product, check_kernel
from .runtime import Floats, Job, public, steps
from .runtime.parameters import check_real
from .samples import Corpus, Samples

_MAX_CHAIN = 200


def _operand(kernel: Kernel) -> str:
    """Describe a kernel as it would be written after a factor, or before ``.on``."""
    text = _describe(kernel)
    return f"({text})" if isinstance(kernel, _BinaryKernel | ScaledKernel) else text


def _describe(kernel: object) -> str:
    """Describe an operand, which may be anything until a call checks it."""
    return kernel._describe() if isinstance(kernel, Kernel) else repr(kernel)


class KernelOfKernels(Kernel):
    """A function of its parts' values on the same samples. It declares what they all declare."""

    @property
    def _parts(self) -> list[Kernel]:
        return [self.base]

    def _check_parameters(self) -> None:
        check_kernel("base", self._parts[0])

    @property
    def _reads(self) -> Kind:
        kinds = {part._reads for part in self._parts}
        if "tree" in kinds:  # a kernel for text can read the brackets of a tree too
            return "tree"
        return kinds.pop() if len(kinds) == 1 else "other"

    @property
    def _columns(self) -> dict[Any, Kind] | None:
        merged: dict[Any, Kind] = {}
        for part in self._parts:
            if (columns := part._columns) is None:
                return None
            merged |= {name: kind for name, kind in columns.items() if merged.get(name) != "tree"}
        return merged

    @property
    def _is_inner_product(self) -> bool:
        return all(part._is_inner_product for part in self._parts)


class _KernelOfFeatures(KernelOfKernels):
    """A kernel of kernels that keeps its parts' features."""

    @property
    def _has_features(self) -> bool:
        return all(part._has_features for part in self._parts)

    @property
    def _is_readable(self) -> bool:
        return any(part._is_readable for part in self._parts)

    @property
    def _has_parts(self) -> bool:
        return any(part._has_parts for part in self._parts)


class _BinaryKernel(KernelOfKernels):
    _operator: np.ufunc

    def __init__(self, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right

    @property
    def _parts(self) -> list[Kernel]:
        """The operands of a whole chain of this operator, from left to right."""
        parts, pending = [], list[Kernel]([self])
        while pending:
            if isinstance(kernel := pending.pop(), type(self)):
                pending += [kernel.right, kernel.left]
            else:
                parts.append(kernel)
        return parts

    @classmethod
    def _join(cls, left: Kernel, right: Kernel) -> Kernel:
        """Join two kernels, as a balanced tree if a chain grows too deep for pickle and clone."""
        joined, depth = cls(left, right), 0
        for side in "left", "right":
            kernel: Kernel = joined
            while isinstance(kernel, cls):
                kernel, depth = getattr(kernel, side), depth + 1
        return joined if depth <= _MAX_CHAIN else cls._balanced(joined._parts)

    @classmethod
    def _balanced(cls, kernels: list[Kernel]) -> Kernel:
        if (half := len(kernels) // 2) == 0:
            return kernels[0]
        return cls(cls._balanced(kernels[:half]), cls._balanced(kernels[half:]))

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        # scikit-learn's own takes time exponential in the depth.
        return self._describe()

    def _check_parameters(self) -> None:
        check_kernel("left", self.left)
        check_kernel("right", self.right)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        operands = [part._matrix(corpus, job) for part in self._parts]
        return CombinedMatrix(corpus, job, operands, self._operator)


@public
class SumKernel(_BinaryKernel, _KernelOfFeatures):
    """``left(x, z) + right(x, z)``, written ``left + right``. It is not normalised again.

    Parameters
    ----------
    left : Kernel
        The first operand.
    right : Kernel
        The second operand, which reads the same samples.
    """

    _operator = np.add

    def _product(self, samples: Samples, n_outputs: int, job: Job) -> Product | None:
        products = []
        for part in self._parts:
            if (product := part._product(samples, n_outputs, job)) is None:
                return None
            products.append(product)
        return lambda coef, job: reduce(np.add, (product(coef, job) for product in products))

    def _summands(self) -> list[Kernel]:
        return [summand for part in self._parts for summand in part._summands()]

    def _features(self, samples: Samples, job: Job, padded: bool = False) -> Features:
        return Features.sum([k._features(samples, job, padded) for k in steps(job, self._parts)])

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        parts = [part._expand(support, coef, job) for part in self._parts]
        return SumExpansion(self, support, coef, parts)

    def _describe(self) -> str:
        return " + ".join(map(_describe, self._parts))


@public
class ProductKernel(_BinaryKernel):
    """``left(x, z) * right(x, z)``, written ``left * right``. It is not normalised again.

    Parameters
    ----------
    left : Kernel
        The first operand.
    right : Kernel
        The second operand, which reads the same samples.
    """

    _operator = np.multiply

    def _describe(self) -> str:
        return " * ".join(map(_operand, self._parts))


@public
class ScaledKernel(_KernelOfFeatures):
    """``weight * base(x, z)`` for a weight of at least 0, written ``weight * base``.

    Parameters
    ----------
    base : Kernel
        The kernel to scale.
    weight : float
        The factor, finite and at least 0.
    """

    def __init__(self, base: Kernel, weight: float) -> None:
        self.base = base
        self.weight = weight

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_real("weight", self.weight, allow_zero=True)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        weight, base = float(self.weight), self.base._matrix(corpus, job)
        return CombinedMatrix(corpus, job, [base], function=lambda k: np.multiply(k, weight, out=k))

    def _product(self, samples: Samples, n_outputs: int, job: Job) -> Product | None:
        base, weight = self.base._product(samples, n_outputs, job), float(self.weight)
        return None if base is None else lambda coef, job: weight * base(coef, job)

    def _vectors(self, samples: Samples, job: Job) -> tuple[Any, float] | None:
        base = self.base._vectors(samples, job)
        return None if base is None else (base[0], base[1] * float(self.weight))

    def _summands(self) -> list[Kernel]:
        return [ScaledKernel(summand, self.weight) for summand in self.base._summands()]

    def _features(self, samples: Samples, job: Job, padded: bool = False) -> Features:
        return self.base._features(samples, job, padded).times(float(self.weight))

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        base, weight = self.base._expand(support, coef, job), float(self.weight)
        return ScaledExpansion(self, support, coef, base, weight, lambda *_: np.array([weight]))

    def _describe(self) -> str:
        return f"{self.weight!r} * {_operand(self.base)}"


@public
class ColumnKernel(_KernelOfFeatures):
    """``base(x[column], z[column])``, written ``base.on(column)``.

    Parameters
    ----------
    base : Kernel
        The kernel that compares the fields.
    column : hashable or list
        A field's name or position in a DataFrame, dict or tuple. A list of them is one vector.
    """

    _reads = "other"

    def __init__(self, base: Kernel, column: Any) -> None:
        self.base = base
        self.column = column

    @property
    def _names(self) -> list[Any]:
        return self.column if isinstance(self.column, list) else [self.column]

    @property
    def _columns(self) -> dict[Any, Kind] | None:
        return dict.fromkeys(self._names, self.base._reads)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not self._names or not all(isinstance(name, Hashable) for name in self._names):
            raise TypeError(f"column must be a name, a position or a list; got {self.column!r}")

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return self.base._matrix(corpus.map(lambda part: part.column(self.column)), job)

    def _product(self, samples: Samples, n_outputs: int, job: Job) -> Product | None:
        return self.base._product(samples.column(self.column), n_outputs, job)

    def _vectors(self, samples: Samples, job: Job) -> tuple[Any, float] | None:
        return self.base._vectors(samples.column(self.column), job)

    def _summands(self) -> list[Kernel]:
        return [ColumnKernel(summand, self.column) for summand in self.base._summands()]

    def _features(self, samples: Samples, job: Job, padded: bool = False) -> Features:
        return self.base._features(samples.column(self.column), job, padded).on(self.column)

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        base = self.base._expand(support.column(self.column), coef, job)
        return ColumnExpansion(self, support, coef, base)

    def _describe(self) -> str:
        return f"{_operand(self.base)}.on({self.column!r})"


@public
class NormalizedKernel(_KernelOfFeatures):
    """``base(x, z) / sqrt(base(x, x) * base(z, z))``, and 0 for a sample with no features.

    Where the float64 values of ``base`` overflow, give ``base`` itself ``normalize=True``.

    Parameters
    ----------
    base : Kernel
        The kernel to normalise, such as a sum, whose diagonal is not 1.
    """

    def __init__(self, base: Kernel) -> None:
        self.base = base

    @property
    def _is_readable(self) -> bool:
        return self._is_inner_product and self.base._is_readable

    @property
    def _has_parts(self) -> bool:
        return self._is_inner_product and self.base._has_parts

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return NormalizedMatrix(corpus, job, self.base._matrix(corpus, job))

    def _features(self, samples: Samples, job: Job, padded: bool = False) -> Features:
        return self.base._features(samples, job, padded).normalized()

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        if not self._is_inner_product:
            return super()._expand(support, coef, job)
        base = self.base._expand(support, coef * self._scales(support, job), job)
        return ScaledExpansion(self, support, coef, base, 1.0, self._scales)

    def _product(self, samples: Samples, n_outputs: int, job: Job) -> Product | None:
        if not (self._is_inner_product and (base := self.base._product(samples, n_outputs, job))):
            return None
        scales = self._scales(samples, job)
        return lambda coef, job: scales * base(coef * scales, job)

    def _scales(self, samples: Samples, job: Job) -> Floats:
        return inverse_norms(diagonal(self.base._matrix, samples, job))


@dataclass(eq=False)
class SumExpansion(FoldedExpansion):
    parts: list[Expansion]

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        return reduce(np.add, (part.scores(samples, job) for part in steps(job, self.parts)))

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        by_part = (part.evidence_in_sum(sample, output_signs, n, job) for part in self.parts)
        return [each for found in by_part for each in found]

    evidence_in_sum = evidence

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        by_part = (part.top_features_in_sum(output_signs, n, job) for part in self.parts)
        return [each for found in by_part for each in found]


@dataclass(eq=False)
class ScaledExpansion(Expansion):
    """Scales the `base` scores last: in the coefficients, a weight could leave float64 early."""

    base: Expansion
    weight: float  # on the weights of features
    scales: Callable[[Samples, Job], Floats]  # on the scores of samples

    def scores(self, samples: Samples, job: Job) -> Floats:
        with np.errstate(over="ignore"):
            scores = self.base.scores(samples, job) * self.scales(samples, job)[:, None]
        return finite_scores(scores, samples)

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        [scale] = self.scales(sample, job).tolist()
        return [found.times(scale) for found in self.base.evidence(sample, output_signs, n, job)]

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        return [found.times(self.weight) for found in self.base.top_features(output_signs, n, job)]


@dataclass(eq=False)
class ColumnExpansion(Expansion):
    base: Expansion

    def scores(self, samples: Samples, job: Job) -> Floats:
        return self.base.scores(samples.column(self.kernel.column), job)

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        found = self.base.evidence(sample.column(self.kernel.column), output_signs, n, job)
        return [each.on(self.kernel.column) for each in found]

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        found = self.base.top_features(output_signs, n, job)
        return [each.on(self.kernel.column) for each in found]
