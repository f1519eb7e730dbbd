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
from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .subtrees import Subtrees
from .tree import escape_label

# Each step tries every way to grow one fragment at one node.
_STEPS, _STEPS_PER_RESULT = 2000, 20


class _Fragment(NamedTuple):
    pieces: tuple[str, ...]  # of its text
    factor: float
    matches: Integers  # subtrees
    slots: list[tuple[int, Integers]]  # where it may grow: a piece, and that node in each match


class _Extension(NamedTuple):
    """A fragment plus one production, which is built only when it is needed."""

    smaller: _Fragment
    slot: int
    production: int


class _Search(NamedTuple):
    subtrees: Subtrees
    decay: float
    weights: Floats
    counts: Integers | None  # in the sample to be explained, if there is one

    def extensions(
        self, fragment: _Fragment, threshold: float
    ) -> Iterator[tuple[float, float, _Extension]]:
        """Yield (value, bound, extension) for each extension whose bound passes the threshold."""
        weights, factor = self.weights[fragment.matches], fragment.factor * self.decay
        for slot, (_, nodes) in enumerate(fragment.slots):
            productions, groups = np.unique(self.subtrees.productions[nodes], return_inverse=True)
            values = factor * np.bincount(groups, weights)
            bounds = factor * np.bincount(groups, np.maximum(weights, 0))
            if self.counts is not None:
                counts = np.bincount(groups, self.counts[fragment.matches])
                values, bounds = values * counts, np.maximum(bounds, bounds - values) * counts
            for i in np.flatnonzero((bounds > threshold) & (productions >= 0)):
                yield float(values[i]), float(bounds[i]), _Extension(fragment, slot, productions[i])

    def make(self, extension: _Extension) -> _Fragment:
        (smaller, slot, production), subtrees = extension, self.subtrees
        at, nodes = smaller.slots[slot]
        kept, labels = subtrees.productions[nodes] == production, subtrees.trees.labels
        children = list(subtrees.children(nodes[kept]))
        own, *below = (
            escape_label(labels.vocabulary[labels.symbols[each[0]]])
            for each in (nodes[kept], *children)
        )
        pieces = (*smaller.pieces[:at], f"({own}", *below, ")", *smaller.pieces[at + 1 :])
        slots = list(enumerate(children, at + 1))
        slots += [(i + len(children) + 1, later[kept]) for i, later in smaller.slots[slot + 1 :]]
        slots = [slot for slot in slots if subtrees.sizes[slot[1]].max() > 1]
        return _Fragment(pieces, smaller.factor * self.decay, smaller.matches[kept], slots)


def search_fragments(
    subtrees: Subtrees, decay: float, n: int, job: Job, in_sample: bool
) -> Ranking:
    """The largest contributions to the last tree's score, or else the largest positive weights."""
    all_subtrees, own = np.arange(len(subtrees.examples)), subtrees.n_support_nodes
    counts = np.bincount(subtrees.of_node[own:], minlength=len(all_subtrees)) if in_sample else None
    search = _Search(subtrees, decay, subtrees.weights * np.exp(subtrees.exponents), counts)
    fragment = _Fragment(("",), 1.0, all_subtrees, [(0, subtrees.examples)])
    tie_breaker = count()
    best: list[tuple[float, int, float, _Extension]] = []
    pending: list[tuple[float, int, _Extension]] = []
    threshold, steps_left = 0.0, _STEPS + _STEPS_PER_RESULT * n
    while n and steps_left > 0:
        for value, bound, extension in search.extensions(fragment, threshold):
            heapq.heappush(pending, (-bound, next(tie_breaker), extension))
            if (strength := abs(value) if in_sample else value) > threshold:
                keep = heapq.heappush if len(best) < n else heapq.heapreplace
                keep(best, (strength, -next(tie_breaker), value, extension))
                threshold = best[0][0] if len(best) == n else 0.0
        if not pending or -pending[0][0] <= threshold:
            break
        steps_left -= 1 + len(fragment.slots)
        fragment = search.make(heapq.heappop(pending)[2])
        job.check_in()
    return [
        (" ".join(search.make(extension).pieces).replace(" )", ")"), value)
        for *_, value, extension in sorted(best, reverse=True)
    ]
