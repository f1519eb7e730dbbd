"""Kernels whose features can be listed, as a table with a row of weights for each."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._kernels.bags import rescale_rows
from .._kernels.counted import Occurrences
from .._native.job import Job
from .._native.numbering import Numbering
from .._native.trees import Trees
from .._structures.bags import Bags, encode_bags
from .._structures.encoding import encode_trees
from .._structures.graph import encode_graphs
from .._structures.samples import Corpus, Samples
from .._structures.tree import tree_at
from .._typing import Floats, Integers
from .base import Evidence, FoldedExpansion, Ranking, inverse_norms
from .tables import TABLES
from .vocabulary import TextKind, Vocabulary, locate


class Counted(NamedTuple):
    """Some samples' features, in a numbering of their own."""

    encoded: Any
    occurrences: Occurrences
    counts: Any  # a sparse row for each sample
    known: Integers  # each feature's number in the support, or -1

    @classmethod
    def of(cls, encoded: Any, own: Occurrences, in_support: Integers) -> "Counted":
        """`in_support` has the support's number for each occurrence."""
        is_feature = own.features >= 0
        starts = np.append(0, np.cumsum(is_feature))[own.offsets]
        features, shape = own.features[is_feature], (len(starts) - 1, len(own.weights))
        known = np.full(len(own.weights), -1)
        known[features] = in_support[is_feature]
        counts = sparse.csr_array((np.ones(len(features)), features, starts), shape)
        counts.sum_duplicates()
        return cls(encoded, own, counts, known)


class CountedExpansion(FoldedExpansion, ABC):
    unit = 1.0

    def __init__(self, kernel: Any, support: Samples, coef: Floats, job: Job) -> None:
        super().__init__(kernel, support, coef)
        self.counting = getattr(kernel, "counting", "count")
        self.learned = self.learn(job)
        with np.errstate(all="ignore"):
            coef = coef * self._scales(self.learned) if kernel.normalize else coef
            self.table = TABLES[self.counting](self.learned.counts, coef)

    @abstractmethod
    def learn(self, job: Job) -> Counted:
        """Count the support's features, and keep what `count` needs to know them again."""

    @abstractmethod
    def count(self, samples: Samples, job: Job) -> Counted: ...

    def spell(self, counted: Counted, feature: int) -> Any:
        raise NotImplementedError

    def place(
        self, sample: Samples, counted: Counted, features: Ranking, shares: Floats
    ) -> Evidence:
        """From a share for each occurrence to one for each position."""
        raise NotImplementedError

    def _scales(self, counted: Counted) -> Floats:
        if not self.kernel.normalize:
            return np.full(counted.counts.shape[0], self.unit)
        own = counted.counts.copy()
        own.data **= {"count": 2, "presence": 0, "intersection": 1}[self.counting]
        return inverse_norms(own @ counted.occurrences.weights)

    def _credits(self, counted: Counted, starts: Integers) -> Floats:
        """Raw scores, with a row for each run of the counts' entries."""
        own, amounts = counted.counts.indices, counted.counts.data
        return self.table.score(
            counted.known[own], amounts, counted.occurrences.weights[own], starts
        )

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        counted = self.count(samples, job)
        return self._credits(counted, counted.counts.indptr) * self._scales(counted)[:, None]

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        counted = self.count(sample, job)
        own, occurring = counted.counts.indices, counted.occurrences.features + 1
        values = np.zeros(counted.counts.shape[1])
        values[own] = self._credits(counted, np.arange(len(own) + 1)) @ side
        values *= self._scales(counted)
        best = np.argsort(-np.abs(values), kind="stable")[: min(n, np.count_nonzero(values))]
        features = [(self.spell(counted, i), float(values[i])) for i in best]
        shares = np.append(0, values)[occurring] / np.bincount(occurring)[occurring]
        return [self.place(sample, counted, features, shares)]

    def strongest(self, side: Floats, n: int, job: Job) -> Ranking:
        weights = self.table.sums @ side * self.learned.occurrences.weights
        weights *= self.unit ** (0.5 if self.kernel.normalize else 1)
        best = np.argsort(-weights, kind="stable")[: min(n, np.count_nonzero(weights > 0))]
        return [(self.spell(self.learned, i), float(weights[i])) for i in best]


class BagExpansion(CountedExpansion):
    def _encode(self, samples: Samples) -> Bags:
        return encode_bags(Corpus(samples), self.kernel.analyzer, self.kernel.lowercase)

    def _counted(self, bags: Bags) -> Counted:
        items, counts = bags.items, bags.counts()
        if self.kernel.normalize and self.counting == "count":
            rescale_rows(counts)
        occurrences = Occurrences(items.symbols, items.offsets, np.ones(len(items.vocabulary)))
        return Counted(items, occurrences, counts, self.vocabulary.numbers_of(items))

    def learn(self, job: Job) -> Counted:
        bags = self._encode(self.support)
        self.vocabulary, self.kind = Vocabulary(bags.items), TextKind(self.support)
        return self._counted(bags)

    def count(self, samples: Samples, job: Job) -> Counted:
        self.kind.check(samples)
        return self._counted(self._encode(samples))

    def spell(self, counted: Counted, feature: int) -> Any:
        return counted.encoded.vocabulary[feature]

    def place(
        self, sample: Samples, counted: Counted, features: Ranking, shares: Floats
    ) -> Evidence:
        tokens = [self.spell(counted, i) for i in counted.encoded.symbols]
        shown, positions = locate(sample, tokens, self.kernel)
        return Evidence(shown, features, positions, shares)


class SubtreeExpansion(CountedExpansion):
    def learn(self, job: Job) -> Counted:
        trees = encode_trees(Corpus(self.support))
        self.vocabulary, self.numbering = Vocabulary(trees.labels), Numbering()
        own = self.kernel._occurrences(trees, self.numbering, job)
        self.numbering.closed, self.unit = True, float(self.kernel.decay)
        return Counted.of(trees, own, own.features)

    def count(self, samples: Samples, job: Job) -> Counted:
        trees = encode_trees(Corpus(samples))
        own = self.kernel._occurrences(trees, Numbering(), job)
        translated = Trees(self.vocabulary.translate(trees.labels), trees.sizes)
        return Counted.of(trees, own, self.numbering.subtrees(translated, job))

    def spell(self, counted: Counted, feature: int) -> str:
        return str(
            tree_at(counted.encoded, int((counted.occurrences.features == feature).argmax()))
        )

    def place(
        self, sample: Samples, counted: Counted, features: Ranking, shares: Floats
    ) -> Evidence:
        sizes, nodes = counted.encoded.sizes, np.arange(len(shares))
        ending = np.bincount(nodes + sizes, shares / sizes)[: len(nodes)]
        by_node = np.cumsum(shares / sizes - ending)
        return Evidence(tree_at(counted.encoded, 0), features, nodes.tolist(), by_node)


class GraphExpansion(CountedExpansion):
    def learn(self, job: Job) -> Counted:
        graphs = encode_graphs(Corpus(self.support), self.kernel.node_label, self.kernel.edge_label)
        self.nodes, self.edges = Vocabulary(graphs.labels), Vocabulary(graphs.edge_labels)
        self.numbering = Numbering()
        own = self.kernel._occurrences(graphs, self.numbering, job)
        self.numbering.closed = True
        return Counted.of(None, own, own.features)

    def count(self, samples: Samples, job: Job) -> Counted:
        graphs = encode_graphs(Corpus(samples), self.kernel.node_label, self.kernel.edge_label)
        own = self.kernel._occurrences(graphs, Numbering(), job)
        translated = graphs._replace(
            labels=self.nodes.translate(graphs.labels),
            edge_labels=self.edges.translate(graphs.edge_labels),
        )
        return Counted.of(None, own, self.kernel._colours(translated, self.numbering, job))
