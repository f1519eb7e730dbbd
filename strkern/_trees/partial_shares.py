"""Splits a partial-tree score over a tree's nodes, without listing its fragments.

As in `fragment_shares`, 1/s = ∫ t^(s-1) dt. Here each node of a fragment has one factor of
depth_decay, so giving that a further factor of t multiplies a fragment of s nodes by tˢ. A node's
share is then ∫ Σᵥ adjoint(u, v) · Δ(u, v) / t dt, where the adjoint is the score's derivative by
Δ(u, v): the weight of v, plus what reaches it through the pair's parents. A pair of children is in
the subsequences that are made of any before it, itself, and any after it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.features.evidence import TooLargeToSplitError
from .._core.runtime.job import Job
from .._core.runtime.machine import fits_in_memory
from .._core.runtime.progress import spans
from .._core.runtime.types import Floats, Integers
from .fragment_shares import MAX_STEPS, quadrature
from .subtrees import Subtrees

_CELLS_AT_ONCE = 1 << 22


class _Batch(NamedTuple):
    """The support's subtrees that have one label and one number of children."""

    ranks: Integers  # among those with the label
    children: Integers  # a row of subtrees for each


def _prefix_sums(deltas: Floats, decay: float) -> Floats:
    """For [child of u, match, child of v, t]: 1 + the subsequences that can precede each pair."""
    from scipy.signal import lfilter  # slow to import, and needed nowhere else

    result, above = np.ones_like(deltas), np.zeros_like(deltas[0])
    for i in range(1, len(deltas)):
        above = decay * above + deltas[i - 1] * result[i - 1]
        result[i] += lfilter([0, 1], [1, -decay], above, axis=1)
    return result


class _Splitter:
    def __init__(self, subtrees: Subtrees, kernel: Any, job: Job) -> None:
        self.subtrees, self.kernel, self.job = subtrees, kernel, job
        self.symbols, first = subtrees.trees.labels.symbols, subtrees.n_support_nodes
        known = np.flatnonzero(subtrees.examples < first)
        self.labels, self.ranks = (
            self.symbols[subtrees.examples],
            np.zeros(len(subtrees.examples), int),
        )
        self.matches, self.batches = {}, {}
        for label in np.unique(self.symbols[first:]).tolist():
            self.matches[label] = members = known[self.labels[known] == label]
            self.ranks[members], self.batches[label] = np.arange(len(members)), self._batch(members)
        self.nodes = [
            u for u in range(first, len(self.symbols)) if len(self.matches[self.symbols[u]])
        ]
        self.children = {
            u: [int(c[0]) for c in subtrees.children(np.array([u]))] for u in self.nodes
        }

    def _batch(self, members: Integers) -> list[_Batch]:
        sizes, nodes = self.subtrees.sizes, self.subtrees.examples[members]
        ranks = np.flatnonzero(sizes[nodes] > 1)
        batches, columns = [], [nodes[ranks] + 1]
        while len(ranks):
            following = columns[-1] + sizes[columns[-1]]
            is_done = following == nodes[ranks] + sizes[nodes[ranks]]
            if is_done.any():
                children = self.subtrees.of_node[np.column_stack(columns)[is_done]]
                batches.append(_Batch(ranks[is_done], children))
                ranks, following = ranks[~is_done], following[~is_done]
                columns = [column[~is_done] for column in columns]
            columns.append(following)
        return batches

    def n_cells(self) -> int:
        widths = {label: sum(b.children.size for b in each) for label, each in self.batches.items()}
        labels = self.symbols[self.nodes].tolist()
        return sum(
            len(self.matches[a]) + len(self.children[u]) * widths[a]
            for u, a in zip(self.nodes, labels, strict=True)
        )

    def _factors(self, u: int, t: Floats) -> Floats:
        sizes, members = self.subtrees.sizes, self.matches[self.symbols[u]]
        n_leaves = (sizes[self.subtrees.examples[members]] == 1) + int(sizes[u] == 1)
        return np.outer(self.kernel.depth_decay * self.kernel.leaf_weight ** (n_leaves / 2), t)

    def _tables(self, u: int, deltas: dict[int, Floats]) -> Iterator[tuple[_Batch, Floats]]:
        """Δ of each child of u with each child of its matches."""
        for batch in self.batches[self.symbols[u]] if self.children[u] else ():
            table = np.zeros((len(self.children[u]), *batch.children.shape, deltas[u].shape[1]))
            for row, child in zip(table, self.children[u], strict=True):
                if child in deltas:
                    is_match = self.labels[batch.children] == self.symbols[child]
                    row[is_match] = deltas[child][self.ranks[batch.children[is_match]]]
            yield batch, table
            self.job.check_in()

    def shares(self, t: Floats, widths: Floats) -> Floats:
        subtrees, decay, deltas = self.subtrees, float(self.kernel.decay), dict[int, Floats]()
        for u in reversed(self.nodes):
            deltas[u] = np.full((len(self.matches[self.symbols[u]]), len(t)), decay**2)
            for batch, table in self._tables(u, deltas):
                deltas[u][batch.ranks] += (table * _prefix_sums(table, decay)).sum(axis=(0, 2))
            deltas[u] *= self._factors(u, t)
        weights = subtrees.weights * np.exp(subtrees.exponents)
        adjoints = {
            u: np.outer(weights[self.matches[self.symbols[u]]], np.ones(len(t))) for u in self.nodes
        }
        shares = np.zeros(len(self.symbols) - subtrees.n_support_nodes)
        for u in self.nodes:
            shares[u - subtrees.n_support_nodes] = (adjoints[u] * deltas[u] * (widths / t)).sum()
            passed = adjoints[u] * self._factors(u, t)
            for batch, table in self._tables(u, deltas):
                through = (
                    _prefix_sums(table, decay)
                    * _prefix_sums(table[::-1, :, ::-1], decay)[::-1, :, ::-1]
                )
                through *= passed[batch.ranks, None]
                for row, child in zip(through, self.children[u], strict=True):
                    if child in adjoints:
                        is_match = self.labels[batch.children] == self.symbols[child]
                        np.add.at(
                            adjoints[child], self.ranks[batch.children[is_match]], row[is_match]
                        )
        return shares


def partial_shares(subtrees: Subtrees, kernel: Any, job: Job) -> Floats:
    """Return each node's share of the score, for the tree that follows the support."""
    splitter = _Splitter(subtrees, kernel, job)
    n_nodes, n_cells = len(subtrees.sizes) - subtrees.n_support_nodes, splitter.n_cells()
    points, widths = quadrature(n_nodes)
    if n_cells * len(points) > MAX_STEPS / 10 or not fits_in_memory(40 * n_cells):
        raise TooLargeToSplitError("it would take over 10⁹ steps")
    with np.errstate(all="ignore"):
        blocks = spans(len(points), _CELLS_AT_ONCE // (n_cells + 1) + 1)
        shares = np.sum([splitter.shares(points[some], widths[some]) for some in blocks], axis=0)
    if not np.isfinite(shares).all():
        raise TooLargeToSplitError("its parts are beyond float64")
    return np.asarray(shares)
