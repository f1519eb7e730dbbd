"""The second stage: each feature's idf is multiplied, in each output, by 1 - μ + μ·|r|/m.

r is the naive Bayes log ratio of the output's class against the rest (Wang and Manning 2012), and m
the mean of |r| over the features of the training samples. Where a class lacks a feature, r depends
on the feature's frequency alone, so only the pairs of feature and class that occur are listed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from ..._core.features.products import Multipliers
from ..._core.features.statistics import FeatureStatistics
from ..._core.features.terms import Features, inverse_norms, scaled_sum
from ..._core.runtime.job import Job
from ..._core.runtime.progress import muted, spans
from ..._core.runtime.types import Floats, Integers
from ..solvers.design import Design, SharedTerm
from .lane_table import LaneTable

# m is the mean over evenly spaced samples that hold about this many features.
_ENTRIES_FOR_THE_MEAN = 2_000_000
_PAIRS_PER_BLOCK = 1 << 16
_NO_SAMPLES = np.empty(0, np.int64)


class WeightingParams(NamedTuple):
    """A model stores these, so that it stays the same if their defaults change."""

    class_share: float  # μ
    pseudo_count: float = 1.0


class ClassCounts(NamedTuple):
    """One term's features, counted by class. `members` has a sparse row of samples for each output.

    A feature's mass is the mean share that it has of a sample's squared norm. `singleton_masses`
    adds that up over each sample's singletons.
    """

    members: Any
    in_all: Integers
    in_class: Any
    class_shares: Floats
    masses: Floats
    singleton_masses: Floats

    @classmethod
    def of(cls, statistics: FeatureStatistics, members: Any, job: Job) -> Self:
        rows, weights, _ = statistics.counts
        n = rows.n_samples
        some = slice(None, None, min(len(rows.features) // _ENTRIES_FOR_THE_MEAN, n // 200) + 1)
        norms = statistics.self_values[some]
        factors = np.zeros(n)
        factors[some] = inverse_norms(norms) ** 2 / max(int(np.count_nonzero(norms)), 1)
        masses = statistics.shared.squares_by_feature(factors)
        masses *= weights[: len(masses)]
        in_class = statistics.frequencies_by_group(members, job)
        shares = np.diff(members.indptr) / n
        singleton_masses = factors * statistics.shared.singleton_values
        return cls(members, statistics.frequencies, in_class, shares, masses, singleton_masses)

    def without(self, statistics: FeatureStatistics, held_out: Integers, job: Job) -> Self:
        """Return the counts that the other samples give."""
        n = self.members.shape[1]
        is_out = sparse.csr_array(
            (np.ones(len(held_out), bool), held_out, [0, len(held_out)]), (1, n)
        )
        members_out = self.members.multiply(is_out).tocsr()
        sizes = np.diff(self.members.indptr) - np.diff(members_out.indptr)
        return self._replace(
            in_all=self.in_all - statistics.frequencies_by_group(is_out, job).toarray()[:, 0],
            in_class=self.in_class - statistics.frequencies_by_group(members_out, job),
            class_shares=sizes / (n - len(held_out)),
        )


def _log_ratios(in_class: Any, in_all: Any, shares: Floats, pseudo_count: float) -> Floats:
    """Return |r|. Each side's count is scaled to the whole set before it gets its pseudo-count."""
    in_class = np.float32(in_class)
    inside = in_class / np.maximum(shares, 1e-12) + pseudo_count
    outside = (np.float32(in_all) - in_class) / np.maximum(1 - shares, 1e-12) + pseudo_count
    return np.asarray(np.abs(np.log(inside / outside)) * ((shares > 0) & (shares < 1)), np.float32)


def _multipliers(
    counts: ClassCounts, owners: Integers, params: WeightingParams, job: Job
) -> Multipliers:
    shares = counts.class_shares.astype(np.float32)
    is_present = np.bincount(counts.in_all, minlength=2) > 0
    is_present[:2] = True
    ranks = (is_present.cumsum(dtype=np.int32) - 1)[counts.in_all]
    by_frequency = _log_ratios(0, np.flatnonzero(is_present)[:, None], shares, params.pseudo_count)
    of_members = _log_ratios(1, 1, shares, params.pseudo_count)
    pairs = counts.in_class
    ratios = np.empty(pairs.nnz, np.float32)
    blocks = spans(len(ranks), max(_PAIRS_PER_BLOCK * len(ranks) // (pairs.nnz + 1), 1))

    def fill_ratios(block: int, _: Job) -> Floats:
        """Return what this block's pairs add to each output's mean, beyond `by_frequency`."""
        starts = pairs.indptr[blocks[block].start : blocks[block].stop + 1]
        own = slice(starts[0], starts[-1])
        features = np.repeat(np.arange(blocks[block].start, blocks[block].stop), np.diff(starts))
        outputs = pairs.indices[own].astype(np.intp)
        in_all = counts.in_all[features]
        ratios[own] = _log_ratios(pairs.data[own], in_all, shares[outputs], params.pseudo_count)
        excess = ratios[own] - by_frequency[ranks[features], outputs]
        return np.bincount(outputs, excess * counts.masses[features], len(shares)).astype(float)

    means = np.einsum("i,ij", np.bincount(ranks, counts.masses, len(by_frequency)), by_frequency)
    in_class = counts.members @ counts.singleton_masses
    means += in_class * of_members + (counts.singleton_masses.sum() - in_class) * by_frequency[1]
    means += sum(job.map(fill_ratios, len(blocks)))
    slopes = (params.class_share / np.where(means > 1e-6, means, np.inf)).astype(np.float32)
    for values, slope in (
        (by_frequency, slopes),
        (of_members, slopes),
        (ratios, slopes[pairs.indices]),
    ):
        values *= slope
        values += 1 - params.class_share
    exceptions = sparse.csr_array((ratios, pairs.indices, pairs.indptr), pairs.shape)
    return Multipliers(
        by_frequency, ranks, exceptions, of_members, owners, counts.members.T.tocsr()
    )


def lane_count(n_outputs: int) -> int:
    """Return how many outputs are solved side by side."""
    return 1 if n_outputs == 1 else 8


def output_groups(n_outputs: int) -> list[slice]:
    """Return the runs of outputs that are solved side by side."""
    return spans(n_outputs, lane_count(n_outputs))


class LaneTerms(NamedTuple):
    """The terms in a group of outputs. The arrays have a row a sample, and a column a lane."""

    tables: list[LaneTable]
    scales: list[Floats]
    singleton_values: Floats
    diagonal: Floats


@dataclass(eq=False)
class FeatureWeights:
    """Each term's multipliers, from the classes of all the samples but those `held_out`."""

    features: Features
    statistics: list[FeatureStatistics]
    multipliers: list[Multipliers]
    held_out: Integers
    # Each term's raw self-values, by a group's first output. Training leaves them for prediction.
    _self_values: dict[int, list[Floats]] = field(default_factory=dict)

    def tables(self, outputs: slice, job: Job) -> list[LaneTable]:
        n_lanes = lane_count(self.multipliers[0].n_outputs)
        return [
            LaneTable(own.shared, own.counts.weights, n_lanes, multipliers, outputs.start, job)
            for own, multipliers in zip(self.statistics, self.multipliers, strict=True)
        ]

    def lane_terms(self, outputs: slice, job: Job, samples: Integers | None = None) -> LaneTerms:
        """Return the terms for these samples, or for all."""
        tables = self.tables(outputs, job)
        chosen = np.arange(tables[0].rows.n_samples) if samples is None else samples
        is_out = np.isin(chosen, self.held_out)
        singletons = [table.singleton_values(chosen, is_out) for table in tables]
        with np.errstate(all="ignore"):
            if samples is not None or (values := self._self_values.get(outputs.start)) is None:
                by_term = zip(tables, singletons, strict=True)
                values = [table.self_values(chosen, job) + own for table, own in by_term]
            scales = self.features.scale_rule(values)
            diagonal = scaled_sum(values, scales)
        if not np.isfinite(diagonal).all():
            raise OverflowError(
                "The weighted features pass float32. Rescale the counts, or use weighting=None"
            )
        if samples is None:
            self._self_values[outputs.start] = values
        return LaneTerms(tables, scales, scaled_sum(singletons, scales), diagonal)

    def scales(self, job: Job) -> list[Floats]:
        """Return each term's scales, with a row for each sample and a column for each output."""
        n_outputs = self.multipliers[0].n_outputs
        groups = output_groups(n_outputs)
        missing = [outputs for outputs in groups if outputs.start not in self._self_values]
        with muted(job):
            job.map(lambda i, job: len(self.lane_terms(missing[i], job)), len(missing))
        by_term = zip(*(self._self_values[outputs.start] for outputs in groups), strict=True)
        return self.features.scale_rule([np.hstack(each)[:, :n_outputs] for each in by_term])

    def designs(self, job: Job) -> list[Design]:
        """Return each output's terms in float64."""
        designs = []
        for outputs in output_groups(self.multipliers[0].n_outputs):
            tables, scales, *sums = self.lane_terms(outputs, job)
            for lane in range(outputs.stop - outputs.start):
                terms = [
                    SharedTerm(own, table.weights(lane), s[:, lane].astype(float))
                    for own, table, s in zip(self.statistics, tables, scales, strict=True)
                ]
                designs.append(Design(terms, *(each[:, lane].astype(float) for each in sums)))
        return designs


def learn_weights(
    features: Features,
    statistics: list[FeatureStatistics],
    members: Any,
    params: WeightingParams,
    job: Job,
    holdouts: Sequence[Integers] = (),
) -> list[FeatureWeights]:
    """Return the weights without each of the `holdouts`, and last those from all the samples.

    Without classes, `members` has one empty row, which serves every output.
    """
    with muted(job), np.errstate(all="ignore"):
        all_counts = [ClassCounts.of(own, members, job) for own in statistics]
    stages = [*holdouts, _NO_SAMPLES]

    def learn(stage: int, job: Job) -> FeatureWeights:
        multipliers = []
        for own, counts in zip(statistics, all_counts, strict=True):
            if len(stages[stage]):
                counts = counts.without(own, stages[stage], job)
            with np.errstate(all="ignore"):
                multipliers.append(_multipliers(counts, own.shared.owners, params, job))
        return FeatureWeights(features, statistics, multipliers, stages[stage])

    return job.map(learn, len(stages))
