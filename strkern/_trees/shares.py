"""Splits a score over a tree's nodes, without listing its fragments.

A fragment of s nodes gives each 1/s of its contribution, and 1/s = ∫ t^(s-1) dt from 0 to 1. The
kernel's own recurrence gives the integrand, and Gauss-Legendre quadrature the integral.

Subset trees: a further factor of t^(its children) on each production multiplies every fragment by
t^(s-1). A node is in the fragments that are rooted at it, and in those that expand its parent. Of
those that expand a pair of nodes, the share Δ / (1 + Δ) also expands a pair of their children.

Partial trees: a further factor of t on depth_decay multiplies every fragment by tˢ. A node's share
is then ∫ Σᵥ adjoint(u, v) · Δ(u, v) / t dt, where the adjoint is the score's derivative by Δ(u, v):
the weight of v, plus what reaches it through the pair's parents. A pair of children is in the
subsequences that are made of any before it, itself, and any after it.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit, roots_legendre

from .._core.features.evidence import TooLargeToSplitError
from .._core.runtime import Floats, Integers, Job, fits_in_memory, require_memory, spans
from .fragment_search import Subtrees

_MAX_STEPS = 1e10
_CELLS_AT_ONCE = 1 << 22
# Subtrees with one label and width: their ranks within the label, and a row of children for each.
_Batch = tuple[Integers, Integers]


def _quadrature(n_nodes: int) -> tuple[Floats, Floats]:
    """Points from 0 to 1, and their widths, that integrate every power below `n_nodes`."""
    # The first is exact for any polynomial of this degree, and the second to rounding for powers.
    points, widths = roots_legendre(min(n_nodes // 2 + 1, int(4 * math.sqrt(n_nodes)) + 4))
    return (points + 1) / 2, widths / 2


def shares_of_nodes(subtrees: Subtrees, decay: float, job: Job) -> Floats:
    first, productions = subtrees.n_support_nodes, subtrees.productions
    matches, ranks = _find_matches(subtrees, productions)
    n_nodes, n_cells = len(productions) - first, sum(map(len, matches.values()))
    points, all_widths = _quadrature(n_nodes)
    if n_cells * len(points) > _MAX_STEPS:
        raise ValueError("Explaining x takes over 10¹⁰ steps. Split the tree, or use SubtreeKernel")
    require_memory(40 * n_cells, "Explaining the tree", "Split the tree.")
    # A node's link is its parent, and which matches of that have which of its own as that child.
    links, children = {}, {}
    for node, matched in matches.items():
        together = list(subtrees.children(np.append([node], subtrees.examples[matched])))
        children[node] = [child[0] - first for child in together]
        for child in together:
            if child[0] in matches:
                above = np.flatnonzero(productions[child[1:]] == productions[child[0]])
                links[child[0]] = node, above, ranks[subtrees.of_node[child[1:][above]]]

    shares = np.zeros(n_nodes)
    for some in spans(len(points), _CELLS_AT_ONCE // (n_cells + 1) + 1):
        log_t, widths = np.log(points[some]), all_widths[some]
        # Holds log Δ on the way up, and the fragments that expand each pair on the way down.
        table = {
            node: np.tile(math.log(decay) + len(children[node]) * log_t, (len(matched), 1))
            for node, matched in matches.items()
        }
        for node in sorted(links, reverse=True):
            parent, above, below = links[node]
            table[parent][above] += np.logaddexp(0, table[node][below])
            job.check_in()
        for node, matched in matches.items():
            log_delta = table[node]
            rooted = np.exp(log_delta + subtrees.exponents[matched, None])
            table[node] = rooted * subtrees.weights[matched, None]
            shares[node - first] += table[node].sum(axis=0) @ widths
            if node in links:
                parent, above, below = links[node]
                np.add.at(table[node], below, table[parent][above] * expit(log_delta[below]))
            shares[children[node]] += table[node].sum(axis=0) @ widths
            job.check_in()
    return shares


def _find_matches(subtrees: Subtrees, by_node: Integers) -> tuple[dict[int, Integers], Integers]:
    """Return the support's subtrees with each node's key, and each subtree's rank among them."""
    first = subtrees.n_support_nodes
    order = np.flatnonzero(subtrees.examples < first)
    order = order[np.argsort(by_node[subtrees.examples[order]], kind="stable")]
    keys, wanted = by_node[subtrees.examples[order]], by_node[first:]
    ranks = np.zeros(len(subtrees.examples), int)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys, keys)
    starts, stops = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right")
    nodes = np.flatnonzero((wanted >= 0) & (starts < stops)).tolist()
    return {first + node: order[starts[node] : stops[node]] for node in nodes}, ranks


def _prefix_sums(deltas: Floats, decay: float) -> Floats:
    """For [child of u, match, child of v, t]: 1 + the subsequences that can precede each pair."""
    from scipy.signal import lfilter  # slow to import, and needed nowhere else

    result, above = np.ones_like(deltas), np.zeros_like(deltas[0])
    for i in range(1, len(deltas)):
        above = decay * above + deltas[i - 1] * result[i - 1]
        result[i] += lfilter([0, 1], [1, -decay], above, axis=1)
    return result


class _Splitter:
    def __init__(self, subtrees: Subtrees, weights: tuple[float, float, float], job: Job) -> None:
        self.subtrees, self.job = subtrees, job
        self.decay, self.depth_decay, self.leaf_weight = weights
        self.symbols = subtrees.trees.labels.symbols
        self.labels = self.symbols[subtrees.examples]
        self.matches, self.ranks = _find_matches(subtrees, self.symbols)
        self.children = {u: [c[0] for c in subtrees.children(np.array([u]))] for u in self.matches}
        by_label = {self.symbols[u]: members for u, members in self.matches.items()}
        self.batches = {label: list(self._batches(each)) for label, each in by_label.items()}

    def _batches(self, members: Integers) -> Iterator[_Batch]:
        sizes, nodes = self.subtrees.sizes, self.subtrees.examples[members]
        ranks = np.flatnonzero(sizes[nodes] > 1)
        last_children = nodes[ranks] + 1
        while len(ranks):
            following = last_children + sizes[last_children]
            is_done = following == nodes[ranks] + sizes[nodes[ranks]]
            if is_done.any():
                children = np.column_stack(list(self.subtrees.children(nodes[ranks[is_done]])))
                yield ranks[is_done], self.subtrees.of_node[children]
            ranks, last_children = ranks[~is_done], following[~is_done]

    def _factors(self, u: int, t: Floats) -> Floats:
        sizes, members = self.subtrees.sizes, self.matches[u]
        n_leaves = (sizes[self.subtrees.examples[members]] == 1) + int(sizes[u] == 1)
        return np.outer(self.depth_decay * self.leaf_weight ** (n_leaves / 2), t)

    def _tables(self, u: int, deltas: dict[int, Floats]) -> Iterator[tuple[_Batch, Floats]]:
        """Δ of each child of u with each child of its matches."""
        for ranks, below in self.batches[self.symbols[u]] if self.children[u] else ():
            table = np.zeros((len(self.children[u]), *below.shape, deltas[u].shape[1]))
            for row, child in zip(table, self.children[u], strict=True):
                if child in deltas:
                    is_match = self.labels[below] == self.symbols[child]
                    row[is_match] = deltas[child][self.ranks[below[is_match]]]
            yield (ranks, below), table
            self.job.check_in()

    def shares(self, t: Floats, widths: Floats) -> Floats:
        subtrees, decay, deltas = self.subtrees, self.decay, dict[int, Floats]()
        for u in reversed(self.matches):
            deltas[u] = np.full((len(self.matches[u]), len(t)), decay**2)
            for (ranks, _), table in self._tables(u, deltas):
                deltas[u][ranks] += (table * _prefix_sums(table, decay)).sum(axis=(0, 2))
            deltas[u] *= self._factors(u, t)
        weights = subtrees.weights * np.exp(subtrees.exponents)
        adjoints = {u: np.outer(weights[each], np.ones(len(t))) for u, each in self.matches.items()}
        shares = np.zeros(len(self.symbols) - subtrees.n_support_nodes)
        for u in self.matches:
            shares[u - subtrees.n_support_nodes] = (adjoints[u] * deltas[u] * (widths / t)).sum()
            passed = adjoints[u] * self._factors(u, t)
            for (ranks, below), table in self._tables(u, deltas):
                through = _prefix_sums(table, decay)
                through *= _prefix_sums(table[::-1, :, ::-1], decay)[::-1, :, ::-1]
                through *= passed[ranks, None]
                for row, child in zip(through, self.children[u], strict=True):
                    if child in adjoints:
                        is_match = self.labels[below] == self.symbols[child]
                        np.add.at(adjoints[child], self.ranks[below[is_match]], row[is_match])
        return shares


def partial_shares(subtrees: Subtrees, weights: tuple[float, float, float], job: Job) -> Floats:
    """Return each node's share of the score, for the tree that follows the support."""
    splitter = _Splitter(subtrees, weights, job)
    sizes = {label: sum(rows.size for _, rows in each) for label, each in splitter.batches.items()}
    n_cells = sum(len(each) * sizes[splitter.symbols[u]] for u, each in splitter.children.items())
    n_cells += sum(map(len, splitter.matches.values()))
    points, widths = _quadrature(len(subtrees.sizes) - subtrees.n_support_nodes)
    if n_cells * len(points) > _MAX_STEPS / 10 or not fits_in_memory(40 * n_cells):
        raise TooLargeToSplitError("it would take over 10⁹ steps")
    with np.errstate(all="ignore"):
        blocks = spans(len(points), _CELLS_AT_ONCE // (n_cells + 1) + 1)
        shares = np.sum([splitter.shares(points[some], widths[some]) for some in blocks], axis=0)
    if not np.isfinite(shares).all():
        raise TooLargeToSplitError("its parts are beyond float64")
    return np.asarray(shares)
