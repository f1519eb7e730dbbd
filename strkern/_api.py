"""Everything that ``from strkern import ...`` offers. The package runs each import on demand."""

from ._collections.bags import BagKernel
from ._collections.cells import CategoryKernel, NumberKernel
from ._collections.pairs import DifferenceKernel, WithinPairKernel
from ._collections.sets import PairKernel, SetKernel
from ._compact.model import CompactModel
from ._core.algebra import (
    ColumnKernel,
    NormalizedKernel,
    ProductKernel,
    ScaledKernel,
    SumKernel,
)
from ._core.explaining.explanation import Explanation
from ._core.kernel import Kernel
from ._core.runtime.machine import show_config
from ._embeddings.kernel import EmbeddingKernel
from ._graphs.graph import Graph
from ._graphs.kernels import OptimalAssignmentKernel, ShortestPathKernel, WeisfeilerLehmanKernel
from ._kmers.kernels import GappedKmerKernel, GkmKernel, MismatchKernel, WeightedDegreeKernel
from ._learners.classifier import KernelClassifier
from ._learners.nystroem import NystroemFeatures
from ._learners.perceptron import KernelPerceptron
from ._learners.regressor import KernelRegressor
from ._learners.svm import KernelSVC
from ._learners.transformers import GramTransformer
from ._learners.vectorizer import KernelVectorizer
from ._lexicon.vectors import VectorSimilarity
from ._lexicon.wordnet import WordNetSimilarity
from ._readers.dataset import Dataset, read
from ._records.grouping import dedupe
from ._records.linking import link
from ._records.results import Groups, Links
from ._search.matches import Matches
from ._search.neighbors import KernelNeighbors
from ._storage.files import load, save
from ._storage.lsgkm import load_lsgkm
from ._strings.gappy.kernel import SubsequenceKernel
from ._strings.substrings import SpectrumKernel, SubstringKernel
from ._trees.kernels import PartialTreeKernel, SubsetTreeKernel, SubtreeKernel
from ._trees.tree import Tree
from ._vectors.functions import FunctionKernel, is_psd
from ._vectors.kernels import LinearKernel, PolynomialKernel, RBFKernel, TanimotoKernel

__all__ = [
    "BagKernel",
    "CategoryKernel",
    "ColumnKernel",
    "CompactModel",
    "Dataset",
    "DifferenceKernel",
    "EmbeddingKernel",
    "Explanation",
    "FunctionKernel",
    "GappedKmerKernel",
    "GkmKernel",
    "GramTransformer",
    "Graph",
    "Groups",
    "Kernel",
    "KernelClassifier",
    "KernelNeighbors",
    "KernelPerceptron",
    "KernelRegressor",
    "KernelSVC",
    "KernelVectorizer",
    "LinearKernel",
    "Links",
    "Matches",
    "MismatchKernel",
    "NormalizedKernel",
    "NumberKernel",
    "NystroemFeatures",
    "OptimalAssignmentKernel",
    "PairKernel",
    "PartialTreeKernel",
    "PolynomialKernel",
    "ProductKernel",
    "RBFKernel",
    "ScaledKernel",
    "SetKernel",
    "ShortestPathKernel",
    "SpectrumKernel",
    "SubsequenceKernel",
    "SubsetTreeKernel",
    "SubstringKernel",
    "SubtreeKernel",
    "SumKernel",
    "TanimotoKernel",
    "Tree",
    "VectorSimilarity",
    "WeightedDegreeKernel",
    "WeisfeilerLehmanKernel",
    "WithinPairKernel",
    "WordNetSimilarity",
    "dedupe",
    "is_psd",
    "link",
    "load",
    "load_lsgkm",
    "read",
    "save",
    "show_config",
]
