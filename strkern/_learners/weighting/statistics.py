"""What each feature of one term is multiplied by, in each output: idf · (1 - μ + μ·|r|/m).

r is the naive Bayes log ratio of the output's class against the rest (Wang and Manning 2012), and m
the mean of |r| over the features of the training samples. Where a class lacks a feature, r depends
on the feature's frequency alone, so only the pairs of feature and class that occur are listed.
"""

import math
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._core.features.multipliers import Multipliers
from ..._core.features.space import Counts
from ..._core.features.terms import inverse_norms
from ..._core.runtime.types import Floats, Integers
from ..solvers.design import Sharing
from .lanes import LaneTable

# m is the mean over evenly spaced samples that hold about this many features.
_ENTRIES_FOR_THE_MEAN = 2_000_000


class Recipe(NamedTuple):
    """A model stores these, so that it stays the same if their defaults change."""

    class_share: float  # μ
    pseudo_count: float = 1.0


class TermCounts:
    """One term's features in all the training samples. `members` has their row for each output."""

    def __init__(self, counts: Counts, members: Any) -> None:
        self.sharing = sharing = Sharing(counts)
        n, self.n_entries = counts.rows.n_samples, len(counts.rows.features)
        idf = 1 + math.log(1 + n) - np.log1p(np.arange(n + 2))
        self.unseen_idf, self.weights = idf[0], counts.weights * idf[sharing.frequencies]
        self.shared_weights, self.lone_values = (
            self.weights[sharing.kept],
            sharing.lone_values * idf[1],
        )
        self.in_class = sharing.rows.frequencies_by_group(len(sharing.kept), members)
        self._find_masses(n)

    def _find_masses(self, n: int) -> None:
        """The mean share of a squared norm that each shared feature has, and each sample's own."""
        rows, weights = self.sharing.rows, self.shared_weights
        some = slice(None, None, min(self.n_entries // _ENTRIES_FOR_THE_MEAN, n // 200) + 1)
        self.self_values = norms = (
            rows.weighted_sums(weights, weights, squared=True) + self.lone_values
        )
        factors, self.masses = np.zeros(n), np.zeros(len(weights))
        factors[some] = inverse_norms(norms[some]) ** 2 / max(int(np.count_nonzero(norms[some])), 1)
        rows.add_scaled(factors, self.masses, squared=True)
        self.masses *= weights
        self.lone_masses = factors * self.lone_values


class TermWeights:
    """The multipliers, from the classes of all the samples but those `held_out`.

    `by_rank` has them for a feature that the class lacks, by the rank of its frequency; `pairs` for
    the shared features that it has; and `lone` for a feature of one of its samples alone.
    """

    def __init__(
        self, counts: TermCounts, members: Any, held_out: Integers, recipe: Recipe
    ) -> None:
        self.counts, self.members, self.recipe = counts, members, recipe
        sharing, n = counts.sharing, members.shape[1]
        frequencies, in_class, sizes = (
            sharing.frequencies[sharing.kept],
            counts.in_class,
            np.diff(members.indptr),
        )
        if len(held_out):
            is_out = sparse.csr_array(
                (np.ones(len(held_out), bool), held_out, [0, len(held_out)]), (1, n)
            )
            gone = sparse.vstack([is_out, members.multiply(is_out)], "csr")
            taken = sharing.rows.frequencies_by_group(len(frequencies), gone)
            frequencies = frequencies - taken[[0]].toarray()[0]
            in_class, sizes = in_class - taken[1:], sizes - np.diff(gone.indptr)[1:]
        self.rates = (sizes / (n - len(held_out))).astype(np.float32)
        is_present = np.bincount(frequencies, minlength=2) > 0
        is_present[:2] = True
        self.ranks = (is_present.cumsum(dtype=np.int32) - 1)[frequencies]
        self.by_rank = self._ratios(0, np.flatnonzero(is_present)[:, None], self.rates)
        self.lone, self.pairs = self._ratios(1, 1, self.rates), in_class.astype(np.float32)
        lone_masses = members @ counts.lone_masses
        means = np.bincount(self.ranks, counts.masses, len(self.by_rank)) @ self.by_rank
        means += (
            lone_masses * self.lone + (counts.lone_masses.sum() - lone_masses) * self.by_rank[1]
        )
        for output, (start, stop) in enumerate(pairwise(in_class.indptr)):
            features, ratios = in_class.indices[start:stop], self.pairs.data[start:stop]
            ratios[:] = self._ratios(ratios, frequencies[features], self.rates[output])
            usual = self.by_rank[:, output][self.ranks[features]]
            means[output] += ((ratios - usual) * counts.masses[features]).sum()
        slopes = (recipe.class_share / np.where(means > 1e-6, means, np.inf)).astype(np.float32)
        for ratios, slope in (
            (self.by_rank, slopes),
            (self.lone, slopes),
            (self.pairs.data, np.repeat(slopes, np.diff(in_class.indptr))),
        ):
            ratios *= slope
            ratios += 1 - recipe.class_share

    def _ratios(self, in_class: Any, in_all: Any, rates: Any) -> Floats:
        """|r|. Each side's count is scaled to the whole set before it gets its pseudo-count."""
        pseudo, in_class, in_all = (
            self.recipe.pseudo_count,
            np.float32(in_class),
            np.float32(in_all),
        )
        inside = in_class / np.maximum(rates, 1e-12) + pseudo
        outside = (in_all - in_class) / np.maximum(1 - rates, 1e-12) + pseudo
        return np.asarray(
            np.abs(np.log(inside / outside)) * ((rates > 0) & (rates < 1)), np.float32
        )

    def lane_table(self, outputs: Integers) -> LaneTable:
        counts, by_rank = self.counts, np.ascontiguousarray(self.by_rank[:, outputs])
        return LaneTable(
            counts.sharing.rows, counts.shared_weights, by_rank, self.ranks, self.pairs, outputs
        )

    def of_output(self, output: int) -> Floats:
        """The whole weight of each of the term's features."""
        sharing, own = self.counts.sharing, self.pairs[[output]]
        multipliers = self.by_rank[:2, output][np.minimum(sharing.frequencies, 1)]
        multipliers[sharing.kept] = self.by_rank[self.ranks, output]
        multipliers[sharing.kept[own.indices]] = own.data
        in_class = self.members[[output]].toarray()[0]
        multipliers[sharing.lone_features[in_class[sharing.owners]]] = self.lone[output]
        return np.asarray(self.counts.weights * multipliers)

    @cached_property
    def multipliers(self) -> Multipliers:
        """For new samples. The most frequent features get rows of their own, as memory allows."""
        sharing, n_outputs = self.counts.sharing, len(self.rates)
        n_features, n_ranks = len(sharing.frequencies), len(self.by_rank)
        n_tabled = min(len(sharing.kept), max(self.counts.n_entries // 4, n_features) // n_outputs)
        table = np.concatenate([self.by_rank, self.by_rank[self.ranks[:n_tabled]]])
        places = np.minimum(sharing.frequencies, 1)
        places[sharing.kept] = np.append(n_ranks + np.arange(n_tabled), self.ranks[n_tabled:])
        pairs, lone = self.pairs.tocoo(), self.members.T.tocsr()[sharing.owners].tocoo()
        is_tabled = pairs.col < n_tabled
        table[n_ranks + pairs.col[is_tabled], pairs.row[is_tabled]] = pairs.data[is_tabled]
        rest = np.flatnonzero(~is_tabled)
        features = np.append(sharing.kept[pairs.col[rest]], sharing.lone_features[lone.row])
        values, outputs = (
            np.append(pairs.data[rest], self.lone[lone.col]),
            np.append(pairs.row[rest], lone.col),
        )
        return Multipliers(
            table, places, sparse.csr_array((values, (features, outputs)), (n_features, n_outputs))
        )
