"""The matrix of a subset-tree or partial-tree kernel, and its support as one forest."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._core.expansion import FoldedExpansion
from .._core.features.evidence import Evidence, Ranking
from .._core.gram import BAND_CELLS, Engine, EngineMatrix, SelfValues
from .._core.gram.builder import Scaling, fill_rows
from .._core.gram.matrix import Factors, check_table_sizes
from .._core.runtime import Floats, Job, require_memory, spans, steps
from .._core.runtime.products import dot_rows
from .._core.samples import Corpus, Samples, Sequences, Vocabulary
from .._lexicon.similarity import Similarities
from .forest import Forest, Trees
from .fragment_search import Subtrees, search_fragments
from .shares import partial_shares, shares_of_nodes
from .sweep import TreeSweep
from .tree import encode_trees, tree_at

ENGINES = ("pairwise", "forest")

_BYTES_PER_NODE = 200
# Merging a tree into the forest costs about as much as sweeping it this many times.
_SWEEPS_PER_MERGE = 3
# Within e to this power, products of two norms are safe in float64.
_SAFE_LOGARITHM = 150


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
        size = _BYTES_PER_NODE * len(self.trees.sizes)
        require_memory(size, "Indexing the trees", "Split the trees.")
        lengths = self.trees.labels.lengths * (1.0 if self.depth_decay is None else 2.0)
        check_table_sizes(self.corpus, lengths, self.normalize, "Split the trees", self._n_cells)

    def _n_cells(self, i: int, j: int) -> float:
        forest = self._new_forest().build(self.trees, j, j + 1, self.job)
        return forest.count_cells(self.trees, i, self.job)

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

    @cached_property
    def columns(self) -> Forest:
        return self._new_forest().build(self.trees, 0, self.corpus.n_columns, self.job)

    def pairwise(self, similarities: Similarities | None = None) -> Engine:
        return TreeSweep(self.trees, self._new_forest(), self.weights, True, similarities)

    def shared(self, similarities: Similarities | None = None) -> Engine:
        return TreeSweep(self.trees, self.columns, self.weights, False, similarities)

    def matrix(self, algorithm: str = "auto") -> EngineMatrix:
        is_shared = algorithm == "auto" and choose_engine(self.corpus) == "forest"
        engines = self.pairwise, self.shared if is_shared else None
        return EngineMatrix(self.corpus, self.job, self.normalize, self.factors, *engines)

    def log_norms(self) -> Floats:
        """Return the logarithm of what each tree's values are divided by."""
        if not self.normalize:
            return np.zeros(len(self.corpus))
        log_unit = sum(power * math.log(base) for base, power in self.factors)
        return np.asarray(self.matrix().self_values.logarithms() + log_unit) / 2


def choose_engine(corpus: Corpus) -> str:
    n_rows = 1 if corpus.is_paired else len(corpus) - corpus.first_row
    return "forest" if n_rows > _SWEEPS_PER_MERGE else "pairwise"


def _scales(log_norms: Floats) -> Floats:
    """Return the inverse norms, with NaN for those that need wide numbers."""
    return np.exp(-np.where(np.abs(log_norms) > _SAFE_LOGARITHM, np.nan, log_norms))


class TreeExpansion(FoldedExpansion):
    """Scores through kernel rows, with the support's forest and norms kept."""

    def __init__(self, kernel: Any, support: Samples, coef: Floats, job: Job) -> None:
        super().__init__(kernel, support, coef)
        problem = kernel._problem(Corpus(support), job)
        self.vocabulary, self.forest = Vocabulary(problem.trees.labels), problem.columns
        self.log_norms = problem.log_norms()
        self.scaled_coef = coef * _scales(self.log_norms)

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        problem, n = self.kernel._problem(Corpus(samples), job), len(self.support)
        labels = self.vocabulary.translate(problem.trees.labels)
        # The builder numbers rows after the columns, for which empty trees stand here.
        labels = Sequences(labels.symbols, np.append(np.zeros(n, np.int64), labels.offsets), [])
        trees = Trees(labels, problem.trees.sizes)
        make_engine = partial(TreeSweep, trees, self.forest, problem.weights, False)
        scaling = Scaling(SelfValues(np.empty(0)), False, problem.factors)
        scores = np.empty((len(samples), len(self.coef)))
        for block in steps(job, spans(len(samples), BAND_CELLS // (n + 1) + 1)):
            rows = n + np.arange(len(samples))[block]
            gram = np.empty((len(rows), n))
            fill_rows(make_engine, scaling, rows, gram, False, job)
            scores[block] = dot_rows(gram, self.scaled_coef, job)
        return scores * _scales(problem.log_norms())[:, None]

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        problem = self.kernel._problem(Corpus(sample), job)
        trees, features = encode_trees(Corpus(self.support, sample)), []
        log_norms = self.log_norms + problem.log_norms()
        subtrees = Subtrees(trees, output_signs @ self.coef, log_norms, job)
        if problem.depth_decay is None:
            shares = shares_of_nodes(subtrees, problem.decay, job)
            features = search_fragments(subtrees, problem.decay, n, job)
        else:
            shares = partial_shares(subtrees, problem.weights, job)
        return [Evidence(tree_at(problem.trees, 0), features, list(range(len(shares))), shares)]

    def strongest(self, output_signs: Floats, n: int, job: Job) -> Ranking:
        trees = encode_trees(Corpus(self.support))
        subtrees = Subtrees(trees, output_signs @ self.coef, self.log_norms, job)
        return search_fragments(subtrees, float(self.kernel.decay), n, job)
