"""The support of a subset-tree or partial-tree kernel as one weighted forest."""

import math
from typing import Any

import numpy as np

from .._core.expansion import Expansion, FoldedExpansion, is_modest
from .._core.features.evidence import Evidence, Ranking
from .._core.gram.builder import SelfValues
from .._core.gram.matrix import pairwise_matrix
from .._core.runtime.job import Job
from .._core.runtime.machine import require_memory
from .._core.runtime.types import Floats
from .._core.samples.containers import Corpus, Samples
from .._core.samples.vocabulary import Vocabulary
from .encoding import encode_trees
from .engines import TreeProblem
from .forest import Trees
from .fragment_search import search_fragments
from .subtrees import Subtrees
from .sweep import score_trees
from .tree import tree_at

# Within e to this power, products of two norms are safe in float64.
_SAFE_LOGARITHM = 300


def _self_values(problem: TreeProblem) -> SelfValues:
    return pairwise_matrix(problem.corpus, problem.job, problem.pairwise, True).self_values


def _scales(values: SelfValues) -> Floats:
    """Inverse norms, with NaN for those that need wide numbers."""
    logarithms = values.logarithms()
    logarithms[np.abs(logarithms) > _SAFE_LOGARITHM] = np.nan
    scales: Floats = values.signs() * np.exp(-logarithms / 2)
    return scales


class TreeExpansion(FoldedExpansion):
    def __init__(self, kernel: Any, support: Samples, coef: Floats, job: Job) -> None:
        super().__init__(kernel, support, coef)
        problem = kernel._problem(Corpus(support), job)
        self.vocabulary, self.forest = Vocabulary(problem.trees.labels), problem.columns
        self.decays, self.unit = problem.weights, math.prod(b**p for b, p in problem.factors)
        self.log_unit = sum(power * math.log(base) for base, power in problem.factors)
        self.log_norms: Floats = np.zeros(len(support))
        if kernel.normalize:
            values = _self_values(problem)
            coef, self.log_norms = coef * _scales(values), self._log_norms(values)
        size, self.weights = 16 * len(self.forest) * len(coef), None
        if is_modest(size, len(problem.trees.sizes)):
            require_memory(size, "Weighing the trees", "Use fewer trees.")
            self.weights = self.forest.sum_by_member(np.ascontiguousarray(coef.T)).T.copy()

    def scores(self, samples: Samples, job: Job) -> Floats:
        # With many outputs, kernel rows take less time as well as less memory.
        if self.weights is None:
            return Expansion.scores(self, samples, job)
        return super().scores(samples, job)

    def _log_norms(self, values: SelfValues) -> Floats:
        return (values.logarithms() + self.log_unit) / 2

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        assert self.weights is not None
        problem = self.kernel._problem(Corpus(samples), job)
        trees = Trees(self.vocabulary.translate(problem.trees.labels), problem.trees.sizes)
        scores = np.zeros((len(samples), len(self.coef)))
        score_trees(trees, self.forest, self.decays, self.weights, scores, job)
        if self.kernel.normalize:
            return scores * _scales(_self_values(problem))[:, None]
        return scores * (self.unit or np.nan)

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        log_norms = self.log_norms
        if self.kernel.normalize:
            own = _self_values(self.kernel._problem(Corpus(sample), job))
            log_norms = log_norms + self._log_norms(own)
        trees = encode_trees(Corpus(self.support, sample))
        subtrees = Subtrees(trees, output_signs @ self.coef, log_norms, job)
        shares, features = self.kernel._split(subtrees, n, job)
        tree = tree_at(trees, subtrees.n_support_nodes)
        return [Evidence(tree, features, list(range(len(shares))), shares)]

    def strongest(self, output_signs: Floats, n: int, job: Job) -> Ranking:
        trees = encode_trees(Corpus(self.support))
        subtrees = Subtrees(trees, output_signs @ self.coef, self.log_norms, job)
        return search_fragments(subtrees, float(self.kernel.decay), n, job, in_sample=False)
