"""The fourth stage: the kept weights are fitted again, to the full model's training scores.

That needs no labels, and carries over whatever the sample and class weights did. The descent starts
from the full model's coefficients, and the targets are set so that those would be its optimum if
nothing had been dropped.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._core.features.frequencies import SharedRows, renumber
from ..._core.features.rows import count_rows
from ..._core.runtime.job import Job
from ..._core.runtime.types import Floats
from ..._core.samples.case import convert_case
from ..._core.samples.containers import Samples
from ..linear.lane_table import LaneTable
from ..linear.lanes import LaneDescent
from ..linear.weighting import LaneTerms, lane_count, output_groups
from .tries import Trie

# For a kernel whose self-values are about 1.
_RIDGE = 0.4
_TOLERANCE = 0.07


class FullModel(NamedTuple):
    """A model on its support, in units that make its scores and its self-values about 1.

    `coef` and `scores` have a row for each output.
    """

    support: Samples
    coef: Floats
    scores: Floats
    intercepts: Floats
    is_classifier: bool


def refit(tries: list[Trie], model: FullModel, job: Job) -> tuple[list[Trie], Floats]:
    """Return the tries with new primal weights, and the intercepts."""
    n_outputs, n = model.coef.shape
    n_lanes = lane_count(n_outputs)
    rows, scales = zip(*(_rows(trie, model.support, job) for trie in tries), strict=True)
    primal_weights = [np.empty_like(trie.candidates.primal_weights) for trie in tries]
    groups = output_groups(n_outputs)

    def in_lanes(by_output: Floats) -> Floats:
        return np.pad(by_output.T, [(0, 0), (0, n_lanes - len(by_output))])

    def solve(group: int, job: Job) -> Floats:
        outputs = groups[group]
        tables, places = [], []
        for trie, view in zip(tries, rows, strict=True):
            nodes, own_outputs, _, kernel_weights, _ = trie.candidates
            pairs = np.flatnonzero(own_outputs // n_lanes == group)
            tables.append(LaneTable(view, np.zeros(view.n_features), n_lanes, None, 0, job))
            places.append((pairs, nodes[pairs], own_outputs[pairs] - outputs.start))
            np.asarray(tables[-1].cells)[places[-1][1], 1, places[-1][2]] = kernel_weights[pairs]
        by_term = zip(tables, scales, strict=True)
        diagonal = sum(table.self_values(np.arange(n), job) * s * s for table, s in by_term)
        terms = LaneTerms(tables, list(scales), np.zeros((n, 1)), np.asarray(diagonal))
        signs, targets = map(in_lanes, _targets(model, outputs))
        no_vectors, no_gram = np.empty((n, 0), np.float32), np.empty((0, 0), np.float32)
        descent = LaneDescent(terms, no_vectors, no_gram, signs, np.full_like(signs, _RIDGE), 0)
        intercepts = in_lanes(model.intercepts[outputs, None])[0]
        descent.start(in_lanes(model.coef[outputs]), intercepts, targets, model.is_classifier)
        descent.solve(
            np.empty(0, np.int64), _TOLERANCE if model.is_classifier else _TOLERANCE / 3, job
        )
        for weights, table, (pairs, nodes, lanes) in zip(
            primal_weights, tables, places, strict=True
        ):
            weights[pairs] = np.asarray(table.cells)[nodes, 0, lanes]
        return descent.coef()[1]

    intercepts = np.concatenate(job.map(solve, len(groups)))[:n_outputs]
    refitted = [
        replace(trie, candidates=trie.candidates._replace(primal_weights=weights))
        for trie, weights in zip(tries, primal_weights, strict=True)
    ]
    return refitted, intercepts


def _rows(trie: Trie, support: Samples, job: Job) -> tuple[SharedRows, Floats]:
    """Return the support's rows and their scales, exactly as the compact model will read them."""
    term = trie.to_term(np.ones(trie.candidates.outputs.max(initial=0) + 1))
    texts = convert_case(trie.ngrams.term.read(support).objects(), term.lowercase)
    nodes, offsets, scales = term.table.find(texts, job)
    rows = count_rows(nodes, offsets, term.counting == "presence", job)
    renumber(rows, np.empty(0, np.int32), term.counting == "log", job)
    return SharedRows.of_all(rows, len(trie.parents)), scales[:, None] * trie.ngrams.factor


def _targets(model: FullModel, outputs: slice) -> tuple[Floats, Floats]:
    """Return the side from which each score is to reach its target, and that target."""
    coef = model.coef[outputs]
    targets = model.scores[outputs] + _RIDGE * coef
    if not model.is_classifier:
        return np.ones_like(targets), targets
    # A sample with no coefficient need only stay beyond the margin, where the others' targets are.
    lower, upper = (
        ((targets * side).sum(axis=1) + usual)[:, None] / (side.sum(axis=1) + 1)[:, None]
        for side, usual in ((coef < 0, -1), (coef > 0, 1))
    )
    signs = np.where(coef == 0, np.where(2 * targets > lower + upper, 1, -1), np.sign(coef))
    return signs, np.where(coef == 0, np.clip(targets, lower, upper), targets)
