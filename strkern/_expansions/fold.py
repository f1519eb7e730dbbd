"""Chooses the expansion for a kernel, and makes those of the algebra from their parts'."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from .._kernels.algebra import ColumnKernel, NormalizedKernel, ScaledKernel, SumKernel
from .._kernels.bags import BagKernel
from .._kernels.base import Kernel
from .._kernels.graphs import WeisfeilerLehmanKernel
from .._kernels.output import diagonal
from .._kernels.substrings import SpectrumKernel, SubstringKernel
from .._kernels.trees import PartialTreeKernel, SubsetTreeKernel, SubtreeKernel
from .._kernels.vectors import LinearKernel
from .._native.job import Job
from .._progress import open_job, steps
from .._structures.samples import NO_SAMPLES, Corpus, Samples, is_frame
from .._structures.vectors import vectors_of
from .._typing import Floats
from .base import BLOCK_CELLS, Evidence, Expansion, FoldedExpansion, inverse_norms
from .counted import BagExpansion, GraphExpansion, SubtreeExpansion
from .substrings import SubstringExpansion
from .trees import TreeExpansion


def has_features(kernel: Any) -> bool:
    """Whether scores under the kernel can be explained by features that a person can read."""
    if isinstance(kernel, SumKernel):
        return has_features(kernel.left) and has_features(kernel.right)
    if isinstance(kernel, ScaledKernel | NormalizedKernel | ColumnKernel):
        return has_features(kernel.base)
    readable = SubstringKernel, SpectrumKernel, BagKernel, SubtreeKernel, SubsetTreeKernel
    return isinstance(kernel, readable) and getattr(kernel, "similarity", None) is None


def fold(kernel: Kernel, support: Samples, coef: Floats, job: Job) -> Expansion:
    match kernel:
        case SumKernel():
            parts = [fold(part, support, coef, job) for part in (kernel.left, kernel.right)]
            return SumExpansion(kernel, support, coef, parts)
        case ScaledKernel():
            with np.errstate(over="ignore"):
                scaled = coef * float(kernel.weight)
            return fold(kernel.base, support, scaled, job)
        case ColumnKernel():
            base = fold(kernel.base, support.column(kernel.column), coef, job)
            return ColumnExpansion(kernel, support, coef, base)
        case NormalizedKernel() if _is_inner_product(kernel.base):
            base = fold(kernel.base, support, coef * _scales(kernel.base, support, job), job)
            return NormalizedExpansion(kernel, support, coef, base)
        case SpectrumKernel():
            return SubstringExpansion(kernel._as_substrings(), support, coef, job)
        case SubstringKernel():
            return SubstringExpansion(kernel, support, coef, job)
        case BagKernel(similarity=None):
            return BagExpansion(kernel, support, coef, job)
        case SubtreeKernel():
            return SubtreeExpansion(kernel, support, coef, job)
        case WeisfeilerLehmanKernel():
            return GraphExpansion(kernel, support, coef, job)
        case SubsetTreeKernel() | PartialTreeKernel(similarity=None):
            return TreeExpansion(kernel, support, coef, job)
        case LinearKernel() if len(support) and not is_frame(support.data):
            vectors = vectors_of(support)
            if not sparse.issparse(vectors) or vectors.shape[1] * len(coef) <= BLOCK_CELLS:
                primal = Samples(coef @ vectors, lambda _: support.name(0))
                return Expansion(kernel, primal, np.eye(len(coef)))
    # Encoding the samples refuses a bad one now, not at the first call.
    with suppress(MemoryError):
        kernel._matrix(Corpus(NO_SAMPLES, support), job)
    return Expansion(kernel, support, coef)


def _is_inner_product(kernel: Kernel) -> bool:
    """If not, normalising may clip its values, and is then no scaling of the samples."""
    parameters = kernel.get_params().items()
    return not any(
        name.endswith(("function", "similarity")) and value is not None
        for name, value in parameters
    )


def _scales(kernel: Kernel, samples: Samples, job: Job) -> Floats:
    return inverse_norms(diagonal(kernel._matrix, samples, job))


@dataclass(eq=False)
class SumExpansion(FoldedExpansion):
    parts: list[Expansion]

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        left, right = [part.scores(samples, job) for part in steps(job, self.parts)]
        return left + right

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        return [found for part in self.parts for found in part.evidence(sample, side, n, job)]

    def top_features(self, side: Floats, n: int, job: Job) -> list[Evidence]:
        return [found for part in self.parts for found in part.top_features(side, n, job)]


@dataclass(eq=False)
class _WrappedExpansion(Expansion):
    base: Expansion

    def top_features(self, side: Floats, n: int, job: Job) -> list[Evidence]:
        return self.base.top_features(side, n, job)


class ColumnExpansion(_WrappedExpansion):
    def scores(self, samples: Samples, job: Job) -> Floats:
        return self.base.scores(samples.column(self.kernel.column), job)

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        return self._mark(self.base.evidence(sample.column(self.kernel.column), side, n, job))

    def top_features(self, side: Floats, n: int, job: Job) -> list[Evidence]:
        return self._mark(self.base.top_features(side, n, job))

    def _mark(self, found: list[Evidence]) -> list[Evidence]:
        name = self.kernel.column
        column = tuple(name) if isinstance(name, list) else name
        return [each._replace(columns=(column, *each.columns)) for each in found]


class NormalizedExpansion(_WrappedExpansion):
    def scores(self, samples: Samples, job: Job) -> Floats:
        return self.base.scores(samples, job) * _scales(self.kernel.base, samples, job)[:, None]

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        [scale] = _scales(self.kernel.base, sample, job).tolist()
        return [found.times(scale) for found in self.base.evidence(sample, side, n, job)]


def fold_if_it_fits(kernel: Kernel, support: Samples, coef: Floats, job: Job) -> Expansion:
    try:
        return fold(kernel, support, coef, job)
    except MemoryError:
        return Expansion(kernel, support, coef)


class ScoringFunction:
    """f(Z) = k(Z, X) @ coef.T. It takes ``n_threads`` and ``progress`` as a kernel's call does."""

    def __init__(self, kernel: Kernel, X: Any, coef: Any) -> None:
        support = Samples.of(X).take(slice(None))
        weights = np.array(coef.toarray() if sparse.issparse(coef) else coef, np.float64)
        if (
            weights.ndim not in (1, 2)
            or weights.shape[-1] != len(support)
            or 0 in weights.shape[:-1]
        ):
            raise ValueError(
                f"coef must have the shape ({len(support)},) or (n_outputs, {len(support)}), for "
                f"the samples of X; got {weights.shape}"
            )
        if not np.isfinite(weights).all():
            raise ValueError("coef holds NaN or infinity")
        self._is_flat = weights.ndim == 1
        with open_job(progress=False) as job:
            self._expansion = fold_if_it_fits(clone(kernel), support, np.atleast_2d(weights), job)

    def __call__(
        self, Z: Any, *, n_threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        with open_job(n_threads, progress) as job:
            scores = self._expansion.scores(Samples.of(Z, "Z"), job)
        return scores[:, 0] if self._is_flat else scores
