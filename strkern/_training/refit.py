"""Fits a pruned model's weights again, to the scores that the full model gives some samples.

That needs no labels, and carries over whatever the sample and class weights did. The descent starts
from the kept weights, and is regularised towards them, so it changes nothing if none was dropped.
"""

from dataclasses import replace

import numpy as np

from .._core.features.frequencies import SharedRows, renumber
from .._core.features.rows import Rows, count_rows
from .._core.features.space import full_rows
from .._core.runtime import Floats, Job
from .._core.samples import Samples
from .._model.term import Term
from .lane_table import LaneTable
from .lanes import LaneDescent
from .weighting import LaneTerms, lane_count, output_groups

# For a kernel whose self-values are about 1.
_RIDGE = 0.4
_TOLERANCE = 0.04
_LEVELS = 2**20


def term_rows(term: Term, samples: Samples, job: Job) -> tuple[Rows, Floats]:
    """Return the samples' nodes with their values, and their scales, as the scorer has them."""
    source = term.read(samples, {})
    nodes, offsets, scales = term.table.find(source, job)
    if isinstance(source, list) or source[2] is None or term.counting == "presence":
        rows = count_rows(nodes, offsets, term.counting == "presence", job)
    else:
        # The root stands for the unknown items, and has no weights.
        rows = full_rows(offsets, np.maximum(nodes, 0), source[2].copy())
    renumber(rows, np.empty(0, np.int32), term.counting == "log", job)
    return rows, scales


def refit(
    terms: list[Term], samples: Samples, scores: Floats, intercepts: Floats, units: Floats, job: Job
) -> tuple[list[Term], Floats]:
    """Return the terms and the intercepts. A classifier's `units` are all 0."""
    n, n_outputs = scores.shape
    n_lanes = lane_count(n_outputs)
    is_classifier = not units.any()
    origins = np.zeros(n_outputs) if is_classifier else intercepts
    units = np.where(units > 0, units, 1)
    targets = (scores - origins) / units
    rows = []
    scales = []
    # In these units each term's self-values are about 1 over the number of terms.
    sizes = []
    for term in terms:
        counts, by_sample = term_rows(term, samples, job)
        rows.append(SharedRows.of_all(counts, len(term.parents)))
        squares = rows[-1].squares_by_feature(by_sample**2 / n) @ term.norm_weights
        sizes.append(np.sqrt(squares * len(terms)) or 1.0)
        scales.append(by_sample[:, None] / sizes[-1])
    weights = [
        term.values * (size * np.array(term.scales) / units)[term.outputs]
        for term, size in zip(terms, sizes, strict=True)
    ]
    nodes = [term.nodes for term in terms]
    groups = output_groups(n_outputs)

    def solve(group: int, job: Job) -> Floats:
        outputs = groups[group]
        padding = (0, 0), (0, n_lanes - (outputs.stop - outputs.start))
        tables = []
        places = []
        for t, term in enumerate(terms):
            entries = np.flatnonzero(term.outputs // n_lanes == group)
            features = nodes[t][entries]
            lanes = term.outputs[entries] - outputs.start
            tables.append(LaneTable(rows[t], np.zeros(rows[t].n_features), n_lanes, None, 0, job))
            np.asarray(tables[t].cells)[features, 0, lanes] = weights[t][entries]
            np.asarray(tables[t].cells)[features, 1, lanes] = term.norm_weights[features]
            places.append((entries, features, lanes))
        by_term = zip(tables, scales, strict=True)
        diagonal = sum(table.self_values(np.arange(n), job) * s * s for table, s in by_term)
        lane_terms = LaneTerms(tables, scales, np.zeros((n, 1)), np.asarray(diagonal))
        wanted = targets[:, outputs]
        # A classifier's score need only reach its side of the margin.
        signs = np.pad(np.where(wanted > 0, 1.0, -1.0), padding)
        descent = LaneDescent(lane_terms, signs, np.full_like(signs, _RIDGE), 0)
        start = np.pad(((intercepts - origins) / units)[None, outputs], padding)[0]
        wanted = np.pad(wanted.clip(-1, 1) if is_classifier else wanted, padding)
        descent.aim(start, wanted, is_classifier)
        descent.solve(np.empty(0, np.int64), _TOLERANCE if is_classifier else _TOLERANCE / 2, job)
        for t, (entries, features, lanes) in enumerate(places):
            weights[t][entries] = np.asarray(tables[t].cells)[features, 0, lanes]
        return descent.coef()[1]

    found = np.concatenate(job.map(solve, len(groups)))[:n_outputs]
    refitted = []
    for term, size, values in zip(terms, sizes, weights, strict=True):
        step = np.abs(values).max(initial=1e-30) / _LEVELS
        whole = np.rint(values / step).astype(np.int32)
        refitted.append(replace(term, values=whole, scales=(units * step / size).tolist()))
    return refitted, found * units + origins
