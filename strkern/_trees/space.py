"""Complete subtrees as features."""

from typing import Any

import numpy as np

from .._core.features.evidence import Evidence, Ranking
from .._core.features.occurrences import CountedSpace, Occurrences, check_room
from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus, Samples
from .._core.samples.sequences import Numbering
from .._core.samples.vocabulary import Vocabulary
from .encoding import encode_trees
from .forest import Trees, number_subtrees
from .tree import tree_at


class SubtreeSpace(CountedSpace):
    """Complete subtrees as features, one at each inner node. Weights lack one factor of decay."""

    numbers_from_the_end = True

    def __init__(self, decay: float) -> None:
        super().__init__()
        self.decay, self.numbering = decay, Numbering()

    def _number(self, trees: Trees, numbering: Numbering, job: Job) -> Occurrences:
        check_room(len(trees.sizes))
        numbers = number_subtrees(trees, numbering, job)
        numbers[trees.sizes == 1] = -1
        nodes = np.flatnonzero(numbers >= numbering.first)
        inner_before = np.append(0, np.cumsum(trees.sizes > 1))
        n_inner = inner_before[nodes + trees.sizes[nodes]] - inner_before[nodes]
        weights = np.zeros(len(numbering) - numbering.first)
        weights[numbers[nodes] - numbering.first] = self.decay ** (n_inner - 1)
        return Occurrences(numbers, trees.labels.offsets, weights)

    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        self.trees = encode_trees(corpus)
        self.vocabulary = Vocabulary(self.trees.labels)
        return self._number(self.trees, self.numbering, job)

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        trees = encode_trees(Corpus(samples))
        translated = Trees(self.vocabulary.extend(trees.labels), trees.sizes)
        return self._number(translated, Numbering(self.numbering), job)

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return [str(tree_at(self.trees, node)) for node in self.examples(features, job).tolist()]

    def spell_in(
        self, sample: Samples, features: Integers, firsts: Integers, job: Job
    ) -> list[Any]:
        trees = encode_trees(Corpus(sample))
        return [str(tree_at(trees, node)) for node in firsts.tolist()]

    def place(self, sample: Samples, features: Ranking, shares: Floats) -> Evidence:
        trees, nodes = encode_trees(Corpus(sample)), np.arange(len(shares))
        ending = np.bincount(nodes + trees.sizes, shares / trees.sizes)[: len(nodes)]
        by_node = np.cumsum(shares / trees.sizes - ending)
        return Evidence(tree_at(trees, 0), features, nodes.tolist(), by_node)
