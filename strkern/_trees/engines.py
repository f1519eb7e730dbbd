"""Chooses and prepares the engine for a subset-tree or partial-tree kernel."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from .._core.gram.builder import Engine
from .._core.gram.limits import check_table_sizes
from .._core.gram.matrix import Factors, Matrix, pairwise_matrix
from .._core.runtime.job import Job
from .._core.runtime.machine import require_memory
from .._core.samples.containers import Corpus
from .._core.samples.sequences import Sequences
from .._lexicon.base import Similarity, SimilarityTable
from .._lexicon.similarity import Similarities
from .._lexicon.smoothed import SmoothedMatrix
from .forest import Forest, Trees
from .sweep import PairwiseTrees, SharedSubtrees

ENGINES = ("pairwise", "forest")

_BYTES_PER_NODE = 200
# Merging a tree into the forest costs about as much as sweeping it this many times.
_SWEEPS_PER_MERGE = 3


@dataclass(eq=False)
class TreeProblem:
    """One matrix to be computed: of partial trees if there is a `depth_decay`."""

    corpus: Corpus
    job: Job
    trees: Trees
    normalize: bool
    decay: float
    depth_decay: float | None = None
    leaf_weight: float = 1.0
    n_smoothed: int = 0

    def __post_init__(self) -> None:
        require_memory(
            _BYTES_PER_NODE * len(self.trees.sizes), "Indexing the trees", "Split the trees."
        )
        check_table_sizes(
            self.corpus,
            self.trees.labels.lengths * (1.0 if self.depth_decay is None else 2.0),
            self.normalize,
            "Split the trees",
            lambda i, j: self.build(j, j + 1).count_cells(self.trees, i, self.job),
        )

    @property
    def factors(self) -> Factors:
        if self.depth_decay is None:
            return [(self.decay, 1)]
        return [(self.decay, 2), (self.depth_decay, 1)]

    @property
    def weights(self) -> tuple[float, float, float]:
        return self.decay, self.depth_decay or 1, self.leaf_weight

    def _new_forest(self) -> Forest:
        return Forest(self.depth_decay is not None, self.n_smoothed)

    def build(self, start: int, stop: int) -> Forest:
        return self._new_forest().build(self.trees, start, stop, self.job)

    @cached_property
    def columns(self) -> Forest:
        return self.build(0, self.corpus.n_columns)

    def pairwise(self, similarities: Similarities | None = None) -> Engine:
        return PairwiseTrees(self.trees, self._new_forest(), *self.weights, similarities)

    def shared(self, similarities: Similarities | None = None) -> Engine:
        return SharedSubtrees(self.trees, self.columns, *self.weights, similarities)


def choose_engine(corpus: Corpus) -> str:
    n_rows = 1 if corpus.is_paired else len(corpus) - corpus.first_row
    return "forest" if n_rows > _SWEEPS_PER_MERGE else "pairwise"


def tree_matrix(problem: TreeProblem, engine: str | None = None) -> Matrix:
    corpus = problem.corpus
    matrix = pairwise_matrix(
        corpus, problem.job, problem.pairwise, problem.normalize, problem.factors
    )
    if (engine or choose_engine(corpus)) == "forest":
        matrix.make_engine = problem.shared
    return matrix


def smoothed_matrix(problem: TreeProblem, similarity: Similarity) -> Matrix:
    labels, job = problem.trees.labels, problem.job
    table = SimilarityTable(similarity, labels.vocabulary[: problem.n_smoothed], job)
    make = partial(SmoothedMatrix, problem.corpus, job, problem.normalize, problem.factors)
    return make(labels, table, problem.pairwise, problem.shared)


def with_leaves_first(trees: Trees) -> tuple[Trees, int]:
    """Number the leaves' labels apart from the inner nodes' and before them; and how many."""
    labels, is_leaf = trees.labels, trees.sizes == 1
    words, numbers = np.unique(labels.symbols[is_leaf], return_inverse=True)
    symbols = labels.symbols + np.int32(len(words))
    symbols[is_leaf] = numbers
    vocabulary = [labels.vocabulary[word] for word in words] + labels.vocabulary
    return Trees(Sequences(symbols, labels.offsets, vocabulary), trees.sizes), len(words)
