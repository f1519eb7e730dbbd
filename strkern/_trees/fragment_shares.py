"""Splits a subset-tree score over a tree's nodes, without listing its fragments.

A fragment of s nodes gives each 1/s of its contribution, and 1/s = ∫ t^(s-1) dt from 0 to 1. Giving
each production a further factor of t^(its children) multiplies every fragment by just t^(s-1), so
the kernel's own recurrence gives the integrand, and Gauss-Legendre quadrature the integral.

A node is in the fragments that are rooted at it, and in those that expand its parent. Of those that
expand a pair of nodes, the share Δ / (1 + Δ) also expands a pair of their children.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, roots_legendre

from .._core.runtime.job import Job
from .._core.runtime.machine import require_memory
from .._core.runtime.progress import spans
from .._core.runtime.types import Floats, Integers
from .subtrees import Subtrees

MAX_STEPS = 1e10

_CELLS_AT_ONCE = 1 << 22


class _Link(NamedTuple):
    """Which of a parent's matches have which of a node's matches as that child."""

    parent: int
    above: Integers
    below: Integers


def quadrature(n_nodes: int) -> tuple[Floats, Floats]:
    """Points from 0 to 1, and their widths, that integrate every power below `n_nodes`."""
    # The first is exact for any polynomial of this degree, and the second to rounding for powers.
    points, widths = roots_legendre(min(n_nodes // 2 + 1, int(4 * math.sqrt(n_nodes)) + 4))
    return (points + 1) / 2, widths / 2


def shares_of_nodes(subtrees: Subtrees, decay: float, job: Job) -> Floats:
    first, productions = subtrees.n_support_nodes, subtrees.productions
    matches, ranks = _find_matches(subtrees)
    n_nodes, n_cells = len(productions) - first, sum(map(len, matches.values()))
    points, all_widths = quadrature(n_nodes)
    n_points = len(points)
    if n_cells * n_points > MAX_STEPS:
        raise ValueError("Explaining x takes over 10¹⁰ steps. Split the tree, or use SubtreeKernel")
    require_memory(40 * n_cells, "Explaining the tree", "Split the tree.")
    links, children = {}, {}
    for node, matched in matches.items():
        together = list(subtrees.children(np.append([node], subtrees.examples[matched])))
        children[node] = [child[0] - first for child in together]
        for child in together:
            if child[0] in matches:
                above = np.flatnonzero(productions[child[1:]] == productions[child[0]])
                links[child[0]] = _Link(node, above, ranks[subtrees.of_node[child[1:][above]]])

    shares = np.zeros(n_nodes)
    for some in spans(n_points, _CELLS_AT_ONCE // (n_cells + 1) + 1):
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


def _find_matches(subtrees: Subtrees) -> tuple[dict[int, Integers], Integers]:
    """The support's subtrees with each node's production, and each subtree's rank among them."""
    first = subtrees.n_support_nodes
    order = np.flatnonzero(subtrees.examples < first)
    order = order[np.argsort(subtrees.productions[subtrees.examples[order]], kind="stable")]
    keys, own = subtrees.productions[subtrees.examples[order]], subtrees.productions[first:]
    ranks = np.zeros(len(subtrees.examples), int)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys, keys)
    starts, stops = np.searchsorted(keys, own), np.searchsorted(keys, own, "right")
    nodes = np.flatnonzero((own >= 0) & (starts < stops)).tolist()
    return {first + node: order[starts[node] : stops[node]] for node in nodes}, ranks
