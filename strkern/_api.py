"""Everything that ``from strkern import ...`` offers."""

from ._kernels.algebra import (
    ColumnKernel,
    NormalizedKernel,
    ProductKernel,
    ScaledKernel,
    SumKernel,
)
from ._kernels.base import Kernel
from ._kernels.kmers import GappedKmerKernel, MismatchKernel, WeightedDegreeKernel
from ._kernels.subsequences import SubsequenceKernel
from ._kernels.substrings import SpectrumKernel, SubstringKernel
from ._kernels.trees import SubsetTreeKernel
from ._learners.perceptron import KernelPerceptron
from ._learners.svm import KernelSVC
from ._learners.transformers import GramTransformer
from ._machine import show_config
from ._structures.tree import Tree

__all__ = [
    "ColumnKernel",
    "GappedKmerKernel",
    "GramTransformer",
    "Kernel",
    "KernelPerceptron",
    "KernelSVC",
    "MismatchKernel",
    "NormalizedKernel",
    "ProductKernel",
    "ScaledKernel",
    "SpectrumKernel",
    "SubsequenceKernel",
    "SubsetTreeKernel",
    "SubstringKernel",
    "SumKernel",
    "Tree",
    "WeightedDegreeKernel",
    "show_config",
]
