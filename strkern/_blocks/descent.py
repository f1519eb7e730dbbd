"""Dual coordinate descent over blocks, each of which keeps its coefficients (Yu et al. 2010).

The primal weights pass from block to block. Groups of outputs are independent, so several such
chains can run at once. No function changes its arguments, since Dask may run it again.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core.features.frequencies import SharedRows
from .._core.features.rows import Rows
from .._core.features.statistics import frequencies_by_group
from .._core.runtime import Floats, Job
from .._model.term import Term
from .._training.fold import n_levels
from .._training.lane_table import LaneTable, join_groups
from .._training.lanes import LaneDescent
from .._training.refit import term_rows
from .._training.targets import OneVsRestProblem
from .._training.weighting import ClassCounts, LaneTerms, WeightingParams, class_multipliers


class TermRows(NamedTuple):
    """A block's `Rows` in one term, as plain arrays, and its samples' scales."""

    arrays: tuple[Any, Any, Any, Any]
    scales: Floats

    @classmethod
    def of(cls, term: Term, samples: Any, job: Job) -> Self:
        rows, scales = term_rows(term, samples, job)
        return cls((rows.starts, rows.features, rows.value_starts, rows.values), scales)


class Block(NamedTuple):
    """Some samples, with a classifier's `problem` or a regressor's standardised `numbers`."""

    samples: Any
    problem: OneVsRestProblem | None
    numbers: Floats | None

    def targets(self, outputs: slice) -> tuple[Floats, Floats]:
        """Return each sample's target and its weight, with a column for each of these outputs."""
        if self.problem is None:
            assert self.numbers is not None
            return self.numbers[:, outputs], np.ones_like(self.numbers[:, outputs])
        in_class = self.problem.members[outputs].T.toarray(order="C")
        return 2.0 * in_class - 1, self.problem.weights(in_class, slice(None), outputs)


def count_classes(term: Term, found: TermRows, members: Any, job: Job) -> list[Any]:
    """Return the sums that `weighted_term` needs, which add up over the blocks."""
    rows, scales = Rows(*found.arrays), found.scales
    shared = SharedRows.of_all(rows, len(term.parents))
    in_class = frequencies_by_group(shared, members, job)
    if not term.normalize:
        weights = term.norm_weights.astype(float)
        scales = 1 / np.sqrt(rows.weighted_sums(weights, weights, squared=True) + 1e-30)
    masses = shared.squares_by_feature(scales**2) * term.norm_weights
    sizes = np.diff(members.indptr)
    return [rows.frequencies(shared.n_features, job), in_class, sizes, masses, len(scales)]


def weighted_term(
    term: Term, sums: list[Any], params: WeightingParams, job: Job
) -> tuple[Term, Any]:
    """Return the term with its norms under the classes' mean weighting, and their multipliers."""
    in_all, in_class, sizes, masses, n = sums
    # The n-grams that the term lacks are taken for singletons, of one sample in no class.
    no_class = sparse.csr_array((len(sizes), 1), dtype=bool)
    rest = np.array([max(1 - masses.sum() / n, 0)])
    counts = ClassCounts(no_class, in_all, in_class, sizes / n, masses / n, rest)
    with np.errstate(all="ignore"):
        multipliers, means = class_multipliers(counts, np.empty(0, np.int32), params, job)
    unknown_weights = [weight * (1 - params.class_share) for weight in term.unknown_weights]
    norm_weights = (term.norm_weights * means.shared).astype(np.float32)
    return replace(term, norm_weights=norm_weights, unknown_weights=unknown_weights), multipliers


def rescaled(found: TermRows, plain: Term, weighted: Term) -> Floats:
    """Return the samples' scales under the weighted term, without reading them again."""
    if not plain.normalize or plain.unknown_weights == weighted.unknown_weights:
        return found.scales
    # All the unknown n-grams' weights changed by one factor, so only the others' need a new sum.
    factor = max(weighted.unknown_weights) / max(plain.unknown_weights)
    changes = weighted.norm_weights - factor * plain.norm_weights.astype(float)
    known = Rows(*found.arrays).weighted_sums(changes, changes, squared=True) * found.scales**2
    return np.asarray(found.scales / np.sqrt(factor + known))


def _table(cells: Floats, rows: Rows | None, job: Job) -> LaneTable:
    table = _new_table(np.zeros(len(cells) - 1), rows, cells.shape[2], None, 0, job)
    np.asarray(table.cells)[:] = cells
    return table


def _new_table(weights: Floats, rows: Rows | None, *settings: Any) -> LaneTable:
    no_rows = np.zeros(1, np.int64), np.empty(0, np.int32), np.zeros(1, np.int64), np.empty(0)
    return LaneTable(SharedRows.of_all(rows or Rows(*no_rows), len(weights)), weights, *settings)


@dataclass(frozen=True, eq=False)
class Group:
    """The model of up to eight outputs: each term's `cells`, as in a `LaneTable`, and Σ coef."""

    outputs: slice
    cells: list[Floats]
    intercepts: Floats | None
    totals: Floats

    @classmethod
    def start(
        cls, outputs: slice, width: int, terms: list[Term], multipliers: list[Any], job: Job
    ) -> Self:
        tables = [
            _new_table(term.norm_weights.astype(float), None, width, each, outputs.start, job)
            for term, each in zip(terms, multipliers, strict=True)
        ]
        return cls(outputs, [np.asarray(table.cells) for table in tables], None, np.zeros(width))

    def visit(
        self, block: Block, scales: list[Floats], duals: Any, ridge: float, seed: int, job: Job
    ) -> tuple[Self, tuple[Floats, Floats]]:
        """Pass once over a block of rows. `duals` are its coefficients and self-values, or None."""
        by_term = zip(self.cells, block.samples, strict=True)
        tables = [_table(cells, Rows(*arrays), job) for cells, (arrays, _) in by_term]
        targets, weights = block.targets(self.outputs)
        n = len(targets)
        if duals is None:
            pairs = zip(tables, scales, strict=True)
            diagonal = sum(table.self_values(np.arange(n), job) * s * s for table, s in pairs)
            duals = np.zeros_like(diagonal, np.float32), np.float32(diagonal)
        padding = (0, 0), (0, len(self.totals) - targets.shape[1])
        signs = np.pad(np.where(targets > 0, 1.0, -1.0), padding)
        ridges = np.pad(np.minimum(ridge / weights, 1e30), padding, constant_values=1)
        terms = LaneTerms(tables, scales, np.zeros((n, 1)), duals[1])
        descent = LaneDescent(terms, signs, ridges, seed)
        intercepts = descent.coef()[1] if self.intercepts is None else self.intercepts
        descent.aim(intercepts, np.pad(targets, padding), block.problem is not None)
        descent.resume(duals[0], self.totals)
        descent.solve(np.empty(0, np.int64), 0, job, max_passes=1)
        coef, intercepts = descent.coef()
        if not np.isfinite(coef).all():
            raise OverflowError("The scores pass float32 in training. Use normalize=True")
        totals = self.totals + (coef.T - duals[0]).sum(axis=0, dtype=float)
        cells = [np.asarray(table.cells) for table in tables]
        return type(self)(self.outputs, cells, intercepts, totals), (coef.T, duals[1])

    def whole_weights(self, n_outputs: int, is_classifier: bool, job: Job) -> list[Any]:
        """Return the intercepts, and then what `LaneTable.whole_weights` gives for each term."""
        found: list[Any] = [self.intercepts]
        for cells in self.cells:
            levels = n_levels(n_outputs * len(cells), is_classifier)
            found.append(_table(cells, None, job).whole_weights(np.arange(len(cells) - 1), levels))
        return found


def fitted_terms(terms: list[Term], by_group: list[Any], units: Floats, job: Job) -> list[Term]:
    """Return the terms with the groups' `whole_weights`, in each output's unit."""
    fitted = []
    for t, term in enumerate(terms, 1):
        values, outputs, starts = join_groups([group[t][0] for group in by_group], job)
        steps = np.concatenate([group[t][1] for group in by_group])[: len(units)]
        scales = (steps * units * term.scales[0]).tolist()
        fitted.append(replace(term, values=values, outputs=outputs, starts=starts, scales=scales))
    return fitted
