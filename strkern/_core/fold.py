"""Chooses the expansion for a kernel."""

from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.algebra import ColumnKernel, NormalizedKernel, ScaledKernel, SumKernel
from .._kernels.bags import BagKernel
from .._kernels.base import Kernel
from .._kernels.graphs import WeisfeilerLehmanKernel
from .._kernels.output import check_samples
from .._kernels.substrings import SpectrumKernel, SubstringKernel
from .._kernels.trees import PartialTreeKernel, SubsetTreeKernel, SubtreeKernel
from .._kernels.vectors import LinearKernel
from .._native.job import Job
from .._structures.samples import Samples, is_frame
from .._structures.vectors import vectors_of
from .._typing import Floats
from .algebra import ColumnExpansion, NormalizedExpansion, SumExpansion, scales_of
from .base import BLOCK_CELLS, Expansion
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
            base = fold(kernel.base, support, coef * scales_of(kernel.base, support, job), job)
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
    check_samples(kernel._matrix, support, job)
    return Expansion(kernel, support, coef)


def _is_inner_product(kernel: Kernel) -> bool:
    """If not, normalising may clip its values, and is then no scaling of the samples."""
    parameters = kernel.get_params().items()
    return not any(
        name.endswith(("function", "similarity")) and value is not None
        for name, value in parameters
    )


def fold_if_it_fits(kernel: Kernel, support: Samples, coef: Floats, job: Job) -> Expansion:
    try:
        return fold(kernel, support, coef, job)
    except MemoryError:
        return Expansion(kernel, support, coef)
