"""How many samples have each feature, and the idf weighting that follows from it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..runtime import Floats, Integers, Job, spans
from ..samples import Samples
from .evidence import Evidence, Ranking
from .frequencies import SharedRows, renumber, sort_by_frequency
from .rows import Rows
from .space import Counts, FeatureSpace
from .terms import Features


@dataclass(frozen=True, eq=False)
class FeatureStatistics:
    """Some samples' features, numbered from frequent to rare."""

    counts: Counts  # all the features, in the new numbering
    shared: SharedRows  # those that `min_df` or more samples have, which come first
    frequencies: Integers  # how many samples have each shared feature
    numbers: Integers  # the new number of each old one
    self_values: Floats  # Σ weight · value² for each sample

    @classmethod
    def of(cls, counts: Counts, job: Job, idf_power: int = 0, min_df: int = 2) -> Self:
        """Take over the rows of `counts`. With an `idf_power`, weight them as `IdfSpace` says."""
        rows = counts.rows
        factors = inverse_frequencies(rows.n_samples) ** idf_power
        numbers = rows.frequencies(len(counts.weights), job)
        frequencies, weights = sort_by_frequency(numbers, counts.weights, factors, min_df)
        shared = SharedRows(rows, numbers, weights, len(frequencies), idf_power > 0, job)
        self_values = rows.weighted_sums(weights, weights, squared=True, job=job)
        return cls(Counts(rows, weights), shared, frequencies, numbers, self_values)


def frequencies_by_group(shared: SharedRows, groups: Any, job: Job) -> Any:
    """Count shared features by group, as CSR with a column for each CSR row of `groups`."""
    # A few groups are counted in pieces, so that even one keeps all the threads busy.
    piece_size = max(groups.nnz // job.n_threads + 1, 1000)
    pieces = [
        (group, groups.indices[start:stop][piece].astype(np.int64))
        for group, (start, stop) in enumerate(pairwise(groups.indptr.tolist()))
        for piece in spans(max(stop - start, 1), piece_size)
    ]
    found = job.map(lambda piece, _: shared.count_features(pieces[piece][1]), len(pieces))
    features, frequencies = map(np.concatenate, zip(*found, strict=True))
    owners = np.array([group for group, _ in pieces], np.int32)
    places = features, owners.repeat([len(each) for each, _ in found])
    return sparse.csr_array((frequencies, places), (shared.n_features, groups.shape[0]))


def inverse_frequencies(n_samples: int) -> Floats:
    """Return idf = 1 + ln((1 + n) / (1 + d)) for each d from 0 to n."""
    return np.asarray(1 + math.log(1 + n_samples) - np.log1p(np.arange(n_samples + 1)))


class IdfSpace(FeatureSpace):
    """Another space's features, weighted by a power of their idf, and with 1 + ln c for c above 1.

    The weight multiplies the product of two values, so the power 2 gives TF-IDF's vectors. A
    feature that the support lacks has the idf of d = 0.
    """

    def __init__(self, base: FeatureSpace, statistics: FeatureStatistics, power: int) -> None:
        self.base = base
        self.columns = base.columns
        self.numbers = statistics.numbers
        self.idf = inverse_frequencies(statistics.shared.n_samples) ** power

    def find(self, samples: Samples, job: Job) -> Counts:
        counts = self.base.find(samples, job)
        renumber(counts.rows, self.numbers, True, job)
        return counts._replace(weights=counts.weights * self.idf[0])

    def _base_numbers(self) -> Integers:
        inverse = np.empty_like(self.numbers)
        inverse[self.numbers] = np.arange(len(inverse))
        return inverse

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return self.base.spell(self._base_numbers()[features], job)

    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        return self.base.evidence(sample, self.base.find(sample, job), credits, n, job)

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        rows = support.rows
        plain_weights = support.weights / self.idf[rows.frequencies(len(weights), job)]
        features = self._base_numbers()[rows.features]
        rows = Rows(rows.starts, features, rows.value_starts, rows.values)
        support = Counts(rows, plain_weights[self.numbers])
        return self.base.strongest(support, weights[self.numbers], n, job)


def weight_by_idf(
    features: Features, job: Job, power: int = 1, min_dfs: Iterable[int] = repeat(2)
) -> tuple[Features, list[FeatureStatistics]]:
    """Return the features in an `IdfSpace` each, and each term's statistics. It reuses the rows."""
    terms, statistics = [], []
    for term, min_df in zip(features.as_products().terms, min_dfs, strict=False):
        counted = FeatureStatistics.of(term.counts, job, power, min_df)
        space = IdfSpace(term.space, counted, power)
        terms.append(replace(term, space=space, counts=counted.counts))
        statistics.append(counted)
    return Features(terms, features.scale_rule), statistics
