"""Everything that ``from strkern import ...`` offers."""

from ._kernels.algebra import (
    ColumnKernel,
    NormalizedKernel,
    ProductKernel,
    ScaledKernel,
    SumKernel,
)
from ._kernels.bags import BagKernel
from ._kernels.base import Kernel
from ._kernels.functions import FunctionKernel, is_psd
from ._kernels.graphs import WeisfeilerLehmanKernel
from ._kernels.kmers import GappedKmerKernel, MismatchKernel, WeightedDegreeKernel
from ._kernels.sets import PairKernel, SetKernel
from ._kernels.subsequences import SubsequenceKernel
from ._kernels.substrings import SpectrumKernel, SubstringKernel
from ._kernels.trees import PartialTreeKernel, SubsetTreeKernel, SubtreeKernel
from ._kernels.vectors import LinearKernel, PolynomialKernel, RBFKernel
from ._learners.explanation import Explanation
from ._learners.nystroem import NystroemFeatures
from ._learners.perceptron import KernelPerceptron
from ._learners.svm import KernelSVC
from ._learners.transformers import GramTransformer
from ._lexicon.vectors import VectorSimilarity
from ._lexicon.wordnet import WordNetSimilarity
from ._machine import show_config
from ._readers.dataset import Dataset, read
from ._storage.archive import load, save
from ._structures.graph import Graph
from ._structures.tree import Tree

__all__ = [
    "BagKernel",
    "ColumnKernel",
    "Dataset",
    "Explanation",
    "FunctionKernel",
    "GappedKmerKernel",
    "GramTransformer",
    "Graph",
    "Kernel",
    "KernelPerceptron",
    "KernelSVC",
    "LinearKernel",
    "MismatchKernel",
    "NormalizedKernel",
    "NystroemFeatures",
    "PairKernel",
    "PartialTreeKernel",
    "PolynomialKernel",
    "ProductKernel",
    "RBFKernel",
    "ScaledKernel",
    "SetKernel",
    "SpectrumKernel",
    "SubsequenceKernel",
    "SubsetTreeKernel",
    "SubstringKernel",
    "SubtreeKernel",
    "SumKernel",
    "Tree",
    "VectorSimilarity",
    "WeightedDegreeKernel",
    "WeisfeilerLehmanKernel",
    "WordNetSimilarity",
    "is_psd",
    "load",
    "read",
    "save",
    "show_config",
]
