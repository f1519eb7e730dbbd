"""The distinct subtrees of a weighted support, and of one more tree that may follow it."""

from collections.abc import Iterator

import numpy as np

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.sequences import Numbering
from .forest import Trees, number_subtrees


class Subtrees:
    """The distinct subtrees, with their weights and productions.

    Subtree s stands at the node examples[s]. Leaves have no production, which is -1.

    Its weight is Σ coefᵢ / normᵢ over its occurrences in the support, and is kept as
    weights[s] · exp(exponents[s]) since a norm can be far beyond float64.
    """

    def __init__(self, trees: Trees, coef: Floats, log_norms: Floats, job: Job) -> None:
        self.trees, self.sizes = trees, trees.sizes
        self.n_support_nodes = n = int(trees.labels.offsets[len(coef)])
        self.productions = number_subtrees(trees, Numbering(), job, productions=True)
        self.productions[trees.sizes == 1] = -1
        numbers = number_subtrees(trees, Numbering(), job)
        _, self.examples, self.of_node = np.unique(numbers, return_index=True, return_inverse=True)
        owners = np.repeat(np.arange(len(coef)), trees.labels.lengths[: len(coef)])
        self.exponents = np.full(len(self.examples), -np.inf)
        np.maximum.at(self.exponents, self.of_node[:n], -log_norms[owners])
        scaled = coef[owners] * np.exp(-log_norms[owners] - self.exponents[self.of_node[:n]])
        self.weights = np.bincount(self.of_node[:n], scaled, len(self.examples))

    def children(self, nodes: Integers) -> Iterator[Integers]:
        """The first children of nodes that have one production, then the second, and so on."""
        children = nodes + 1
        while children[0] < nodes[0] + self.sizes[nodes[0]]:
            yield children
            children = children + self.sizes[children]
