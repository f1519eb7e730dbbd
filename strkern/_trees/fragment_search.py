"""The strongest fragments of a subset-tree model, by branch and bound.

A fragment weighs decay^productions · Σ weights of the subtrees that it matches. A larger one
matches only some of those, so their positive weights, or their negative ones, bound it. Growing
only to the right of the last extension reaches each fragment once.
"""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from .._core.features.evidence import Ranking
from .._core.runtime import Floats, Integers, Job
from .._core.samples import Numbering
from .forest import Trees, number_subtrees
from .tree import escape_label

# Each step tries every way to grow one fragment at one node.
_STEPS, _STEPS_PER_RESULT = 2000, 20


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


class _Fragment(NamedTuple):
    pieces: tuple[str, ...]  # of its text
    factor: float
    matches: Integers  # subtrees
    slots: list[tuple[int, Integers]]  # where it may grow: a piece, and that node in each match


# A fragment, one of its slots, and a production to put there. It is built only when it is needed.
_Extension = tuple[_Fragment, int, int]


def _extend(subtrees: Subtrees, extension: _Extension, decay: float) -> _Fragment:
    smaller, slot, production = extension
    at, nodes = smaller.slots[slot]
    kept, labels = subtrees.productions[nodes] == production, subtrees.trees.labels
    children = list(subtrees.children(nodes[kept]))
    symbols = [labels.symbols[each[0]] for each in (nodes[kept], *children)]
    root, *below = (escape_label(labels.vocabulary[symbol]) for symbol in symbols)
    pieces = (*smaller.pieces[:at], f"({root}", *below, ")", *smaller.pieces[at + 1 :])
    slots = list(enumerate(children, at + 1))
    slots += [(i + len(children) + 1, later[kept]) for i, later in smaller.slots[slot + 1 :]]
    slots = [slot for slot in slots if subtrees.sizes[slot[1]].max() > 1]
    return _Fragment(pieces, smaller.factor * decay, smaller.matches[kept], slots)


def search_fragments(subtrees: Subtrees, decay: float, n: int, job: Job) -> Ranking:
    """The largest contributions to the sample's score, or without one the largest weights."""
    all_subtrees = np.arange(len(subtrees.examples))
    all_weights = subtrees.weights * np.exp(subtrees.exponents)
    in_sample = subtrees.of_node[subtrees.n_support_nodes :]
    all_counts = np.bincount(in_sample, minlength=len(all_subtrees))

    def extensions(fragment: _Fragment, least: float) -> Iterator[tuple[float, float, _Extension]]:
        """Yield (value, bound, extension) for each extension whose bound passes `least`."""
        weights, factor = all_weights[fragment.matches], fragment.factor * decay
        for slot, (_, nodes) in enumerate(fragment.slots):
            productions, groups = np.unique(subtrees.productions[nodes], return_inverse=True)
            values = factor * np.bincount(groups, weights)
            bounds = factor * np.bincount(groups, np.maximum(weights, 0))
            if len(in_sample):
                counts = np.bincount(groups, all_counts[fragment.matches])
                values, bounds = values * counts, np.maximum(bounds, bounds - values) * counts
            for i in np.flatnonzero((bounds > least) & (productions >= 0)):
                yield float(values[i]), float(bounds[i]), (fragment, slot, productions[i])

    fragment = _Fragment(("",), 1.0, all_subtrees, [(0, subtrees.examples)])
    tie_breaker = count()
    best: list[tuple[float, int, float, _Extension]] = []
    pending: list[tuple[float, int, _Extension]] = []
    threshold, steps_left = 0.0, _STEPS + _STEPS_PER_RESULT * n
    while n and steps_left > 0:
        for value, bound, extension in extensions(fragment, threshold):
            heapq.heappush(pending, (-bound, next(tie_breaker), extension))
            if (strength := abs(value) if len(in_sample) else value) > threshold:
                keep = heapq.heappush if len(best) < n else heapq.heapreplace
                keep(best, (strength, -next(tie_breaker), value, extension))
                threshold = best[0][0] if len(best) == n else 0.0
        if not pending or -pending[0][0] <= threshold:
            break
        steps_left -= 1 + len(fragment.slots)
        fragment = _extend(subtrees, heapq.heappop(pending)[2], decay)
        job.check_in()
    found = [(_extend(subtrees, each, decay), value) for *_, value, each in sorted(best)[::-1]]
    return [(" ".join(fragment.pieces).replace(" )", ")"), value) for fragment, value in found]
