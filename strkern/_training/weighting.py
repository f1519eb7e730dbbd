"""Naive Bayes feature weighting (Wang and Manning 2012).

In each output, a feature's idf is multiplied by 1 - μ + μ·|r|/m. r is the log ratio of the output's
class against the rest, and m the mean of |r| over the features of the training samples. Where a
class lacks a feature, r depends on its frequency alone, so only the pairs that occur are listed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core.features.products import Multipliers
from .._core.features.statistics import FeatureStatistics, frequencies_by_group
from .._core.features.terms import Features, inverse_norms, scaled_sum
from .._core.runtime import Floats, Integers, Job, muted, spans
from .._solvers.design import Design, SharedTerm
from .explicit import ExplicitTerms
from .lane_table import LaneTable

# m is the mean over evenly spaced samples that hold about this many features.
_ENTRIES_FOR_THE_MEAN = 2_000_000
_PAIRS_PER_BLOCK = 1 << 16


class WeightingParams(NamedTuple):
    """A model stores these, so that it stays the same if their defaults change."""

    class_share: float  # μ
    pseudo_count: float = 1.0


WEIGHTINGS = {"class": WeightingParams(class_share=0.75), "idf": WeightingParams(class_share=0.0)}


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
        in_class = frequencies_by_group(statistics.shared, members, job)
        shares = np.diff(members.indptr) / n
        singleton_masses = factors * statistics.shared.singleton_values
        return cls(members, statistics.frequencies, in_class, shares, masses, singleton_masses)

    def without(self, statistics: FeatureStatistics, held_out: Integers, job: Job) -> Self:
        """Return the counts that the other samples give."""
        n = self.members.shape[1]
        entries = np.ones(len(held_out), bool), held_out, [0, len(held_out)]
        is_out = sparse.csr_array(entries, (1, n))
        members_out = self.members.multiply(is_out).tocsr()
        sizes = np.diff(self.members.indptr) - np.diff(members_out.indptr)
        return self._replace(
            in_all=self.in_all
            - frequencies_by_group(statistics.shared, is_out, job).toarray()[:, 0],
            in_class=self.in_class - frequencies_by_group(statistics.shared, members_out, job),
            class_shares=sizes / (n - len(held_out)),
        )


class MeanFactors(NamedTuple):
    """A term's mean multipliers over the outputs: by shared feature, and by singletons' owner."""

    shared: Floats
    by_owner: Floats


def _log_ratios(in_class: Any, in_all: Any, shares: Floats, pseudo_count: float) -> Floats:
    """Return |r|. Each side's count is scaled to the whole set before it gets its pseudo-count."""
    in_class = np.float32(in_class)
    inside = in_class / np.maximum(shares, 1e-12) + pseudo_count
    outside = (np.float32(in_all) - in_class) / np.maximum(1 - shares, 1e-12) + pseudo_count
    return np.asarray(np.abs(np.log(inside / outside)) * ((shares > 0) & (shares < 1)), np.float32)


def class_multipliers(
    counts: ClassCounts, owners: Integers, params: WeightingParams, job: Job
) -> tuple[Multipliers, MeanFactors]:
    class_share, pseudo_count = params
    shares = counts.class_shares.astype(np.float32)
    is_present = np.bincount(counts.in_all, minlength=2) > 0
    is_present[:2] = True
    ranks = (is_present.cumsum(dtype=np.int32) - 1)[counts.in_all]
    by_frequency = _log_ratios(0, np.flatnonzero(is_present)[:, None], shares, pseudo_count)
    of_members = _log_ratios(1, 1, shares, pseudo_count)
    pairs = counts.in_class
    ratios, excesses = np.empty((2, pairs.nnz), np.float32)
    blocks = spans(len(ranks), max(_PAIRS_PER_BLOCK * len(ranks) // (pairs.nnz + 1), 1))

    def fill_ratios(block: int, _: Job) -> Floats:
        """Return what this block's pairs add to each output's mean, beyond `by_frequency`."""
        starts = pairs.indptr[blocks[block].start : blocks[block].stop + 1]
        entries = slice(starts[0], starts[-1])
        features = np.repeat(np.arange(blocks[block].start, blocks[block].stop), np.diff(starts))
        outputs = pairs.indices[entries].astype(np.intp)
        in_all = counts.in_all[features]
        ratios[entries] = _log_ratios(pairs.data[entries], in_all, shares[outputs], pseudo_count)
        excesses[entries] = ratios[entries] - by_frequency[ranks[features], outputs]
        by_pair = excesses[entries] * counts.masses[features]
        return np.bincount(outputs, by_pair, len(shares)).astype(float)

    means = np.einsum("i,ij", np.bincount(ranks, counts.masses, len(by_frequency)), by_frequency)
    in_class = counts.members @ counts.singleton_masses
    means += in_class * of_members + (counts.singleton_masses.sum() - in_class) * by_frequency[1]
    means += sum(job.map(fill_ratios, len(blocks)))
    slopes = (class_share / np.where(means > 1e-6, means, np.inf)).astype(np.float32)
    by_frequency *= slopes
    of_members *= slopes
    ratios *= slopes[pairs.indices]
    for values in by_frequency, of_members, ratios:
        values += 1 - class_share
    exceptions = sparse.csr_array((ratios, pairs.indices, pairs.indptr), pairs.shape)
    classes = counts.members.T.tocsr()
    usual = by_frequency.mean(axis=1)
    beyond = sparse.csr_array((excesses, pairs.indices, pairs.indptr), pairs.shape) @ slopes
    by_owner = usual[1] + classes @ (of_members - by_frequency[1]) / len(shares)
    multipliers = Multipliers(by_frequency, ranks, exceptions, of_members, owners, classes)
    return multipliers, MeanFactors(usual[ranks] + beyond / len(shares), by_owner)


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
    """Each term's multipliers, from the classes of all the samples but those `held_out`.

    A term that has `means` is normalised once for all the outputs, under those, as a linear model
    needs it. Its `norms` are the samples' squared norms. Another is normalised in each output.
    """

    features: Features
    statistics: list[FeatureStatistics]
    multipliers: list[Multipliers]
    means: dict[int, MeanFactors]
    held_out: Integers
    unknown_factor: float
    norms: dict[int, Floats] = field(default_factory=dict)

    def measure_norms(self, samples: Integers, job: Job) -> None:
        """Find these samples' `norms`. A held-out sample's singletons are unknown features."""
        for t, means in self.means.items():
            shared = self.statistics[t].shared
            weights = self.statistics[t].counts.weights[: shared.n_features] * means.shared
            values = LaneTable(shared, weights, 1, None, 0, job).self_values(samples, job)[:, 0]
            factors = self.unknown_factor if len(self.held_out) else means.by_owner[samples]
            self.norms[t] = values + factors * shared.singleton_values[samples]

    def mean_factors(self, t: int, features: Integers) -> Floats:
        shared, by_owner = self.means[t]
        is_shared = features < len(shared)
        factors = np.empty(len(features))
        factors[is_shared] = shared[features[is_shared]]
        owners = np.asarray(self.statistics[t].shared.owners)[features[~is_shared] - len(shared)]
        factors[~is_shared] = by_owner[owners]
        return factors

    def lane_terms(self, outputs: slice, job: Job) -> LaneTerms:
        """Return the terms for the held-out samples, or for all if there are none."""
        n_lanes = lane_count(self.multipliers[0].n_outputs)
        tables = [
            LaneTable(each.shared, each.counts.weights, n_lanes, multipliers, outputs.start, job)
            for each, multipliers in zip(self.statistics, self.multipliers, strict=True)
        ]
        is_out = len(self.held_out) > 0
        chosen = self.held_out if is_out else np.arange(tables[0].rows.n_samples)
        singletons = [table.singleton_values(chosen, is_out) for table in tables]
        values = []
        norms = []
        with np.errstate(all="ignore"):
            for t, table in enumerate(tables):
                norm = self.norms[t][:, None] if t in self.norms else None
                if norm is not None and (n_lanes == 1 or is_out):
                    values.append(norm)
                else:
                    values.append(table.self_values(chosen, job) + singletons[t])
                norms.append(values[t] if norm is None else norm.repeat(n_lanes, 1))
            scales = self.features.scale_rule(norms)
            diagonal = scaled_sum(values, scales)
        if not np.isfinite(diagonal).all():
            raise OverflowError(
                "The weighted features pass float32. Rescale the counts, or use weighting=None"
            )
        return LaneTerms(tables, scales, scaled_sum(singletons, scales), diagonal)

    def scales(self, job: Job) -> list[Floats]:
        """Return each term's scales, with a row for each sample and a column for each output."""
        n_outputs = self.multipliers[0].n_outputs
        groups = output_groups(n_outputs)
        with muted(job):
            by_group = job.map(lambda i, job: self.lane_terms(groups[i], job).scales, len(groups))
        return [np.hstack(each)[:, :n_outputs] for each in zip(*by_group, strict=True)]

    def designs(self, job: Job) -> list[Design]:
        """Return each output's terms in float64."""
        designs = []
        for outputs in output_groups(self.multipliers[0].n_outputs):
            tables, scales, *sums = self.lane_terms(outputs, job)
            for lane in range(outputs.stop - outputs.start):
                terms = [
                    SharedTerm(statistics, table.weights(lane), s[:, lane].astype(float))
                    for statistics, table, s in zip(self.statistics, tables, scales, strict=True)
                ]
                designs.append(Design(terms, *(each[:, lane].astype(float) for each in sums)))
        return designs


def learn_weights(
    terms: ExplicitTerms,
    members: Any,
    params: WeightingParams,
    job: Job,
    holdouts: Sequence[Integers] = (),
) -> list[FeatureWeights]:
    """Return the weights without each of the `holdouts`, and last those from all the samples.

    Without classes, `members` has one empty row, which serves every output.
    """
    with muted(job), np.errstate(all="ignore"):
        all_counts = [ClassCounts.of(each, members, job) for each in terms.statistics]
    stages = [*holdouts, np.empty(0, np.int64)]
    unknown_factor = 1 - params.class_share

    def learn(stage: int, job: Job) -> FeatureWeights:
        held_out = stages[stage]
        weights = FeatureWeights(terms.features, terms.statistics, [], {}, held_out, unknown_factor)
        for t, (statistics, counts) in enumerate(zip(terms.statistics, all_counts, strict=True)):
            if len(held_out):
                counts = counts.without(statistics, held_out, job)
            with np.errstate(all="ignore"):
                multipliers, means = class_multipliers(
                    counts, statistics.shared.owners, params, job
                )
            weights.multipliers.append(multipliers)
            if terms.ngrams[t]:
                weights.means[t] = means
        return weights

    found = job.map(learn, len(stages))
    with muted(job), np.errstate(all="ignore"):
        for weights, held_out in zip(found, stages, strict=True):
            weights.measure_norms(held_out if len(held_out) else np.arange(members.shape[1]), job)
    return found
