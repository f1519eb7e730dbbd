"""What each feature of one term is multiplied by, in each output: idf · (1 - μ + μ·r²/m).

r is the naive Bayes log ratio of the output's class against the rest (Wang and Manning 2012), and m
the mean of r² over the features of the training samples. Where a class lacks a feature, r depends
on the feature's frequency alone, so only the pairs of feature and class that occur are listed.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._core.features.multipliers import Multipliers
from ..._core.features.space import Counts, with_values
from ..._core.features.terms import inverse_norms
from ..._core.runtime.job import Job
from ..._core.runtime.types import Floats, Integers


class Recipe(NamedTuple):
    """A model stores these, so that it stays the same if their defaults change."""

    class_share: float  # μ
    pseudo_count: float = 1.0


def damped(counts: Counts) -> Counts:
    """With 1 + ln(count) for each count above 1."""
    values = counts.rows.values
    values = np.where(values > 1, 1 + np.log(np.maximum(values, 1)), values)
    return counts._replace(rows=with_values(counts.rows, values))


class TermWeights:
    """From the samples that are `known`. `members` has a sparse row of samples for each output."""

    def __init__(self, counts: Counts, members: Any, known: Integers, recipe: Recipe) -> None:
        rows, n_features, n = counts.rows, len(counts.weights), len(known)
        totals, features, _ = rows.frequencies_by_group(n_features, np.array([0, n]), known)
        frequencies = np.zeros(n_features, np.int32)
        frequencies[features] = totals
        self.unseen_idf = 1 + math.log(1 + n)
        self.weights = counts.weights * (self.unseen_idf - np.log1p(np.arange(n + 1)))[frequencies]
        # Frequencies are numbered by rank, from 0 for features that no known sample has.
        is_present = np.bincount(frequencies, minlength=2) > 0
        is_present[:2] = True
        self.ranks = (is_present.cumsum(dtype=np.int32) - 1)[frequencies]
        self.recipe, self.rates = recipe, np.diff(members.indptr) / n
        by_rank = self._squared_ratios(0, np.flatnonzero(is_present)[:, None], self.rates)
        groups = (members.indptr.astype(np.int64), members.indices.astype(np.int64))
        in_class, self.features, self.starts = rows.frequencies_by_group(n_features, *groups)
        self.outputs = np.repeat(np.arange(len(self.rates), dtype=np.int32), np.diff(self.starts))
        pairs = self._squared_ratios(in_class, frequencies[self.features], self.rates[self.outputs])

        masses = self._masses(counts, known)
        means = np.bincount(self.ranks, masses, len(by_rank)) @ by_rank
        excess = (pairs - by_rank[self.ranks[self.features], self.outputs]) * masses[self.features]
        means += np.bincount(self.outputs, excess, len(means))
        self.slopes = recipe.class_share / np.where(means > 1e-12, means, np.inf)
        self.by_rank = self._multipliers(by_rank, self.slopes)
        self.pairs = self._multipliers(pairs, self.slopes[self.outputs])
        self.lone = self._multipliers(self._squared_ratios(1, 1, self.rates), self.slopes)
        self.multipliers = self._tabulate(len(rows.features))

    def _squared_ratios(self, in_class: Any, in_all: Any, rates: Floats) -> Floats:
        """Each side's count is scaled to the whole set before it gets its pseudo-count."""
        pseudo = self.recipe.pseudo_count
        inside = in_class / np.maximum(rates, 1e-12) + pseudo
        outside = (in_all - in_class) / np.maximum(1 - rates, 1e-12) + pseudo
        return np.asarray(np.log(inside / outside) ** 2 * ((rates > 0) & (rates < 1)))

    def _multipliers(self, squared_ratios: Floats, slopes: Floats) -> Floats:
        return np.asarray(1 - self.recipe.class_share + slopes * squared_ratios, np.float32)

    def _masses(self, counts: Counts, known: Integers) -> Floats:
        """Each feature's mean share of a sample's squared norm."""
        squares, masses = counts.powers(2), np.zeros(len(self.weights))
        factors = np.zeros(squares.n_samples)
        norms = squares.weighted_sums(self.weights, self.weights)[known]
        factors[known] = inverse_norms(norms) ** 2 / max(np.count_nonzero(norms), 1)
        squares.add_scaled(factors, masses)
        return masses * self.weights

    def _tabulate(self, n_entries: int) -> Multipliers:
        """The features that are in the most classes get rows of their own, as memory allows."""
        n_features, n_outputs = len(self.weights), len(self.rates)
        n_classes = np.bincount(self.features, minlength=n_features)
        n_at_least = np.bincount(n_classes, minlength=1)[::-1].cumsum()[::-1]
        room = max(n_entries / 4, n_features) / n_outputs
        has_row = n_classes >= max(np.count_nonzero(n_at_least > room), 1)
        table = np.concatenate([self.by_rank, self.by_rank[self.ranks[has_row]]])
        places = np.where(
            has_row, len(self.by_rank) - 1 + has_row.cumsum(dtype=np.int32), self.ranks
        )
        is_tabled = has_row[self.features]
        table[places[self.features[is_tabled]], self.outputs[is_tabled]] = self.pairs[is_tabled]
        rest = ~is_tabled
        exceptions = self.pairs[rest], (self.features[rest], self.outputs[rest])
        return Multipliers(table, places, sparse.csr_array(exceptions, (n_features, n_outputs)))

    def of_output(self, output: int) -> Floats:
        """Each feature's whole weight."""
        multipliers = self.by_rank[:, output].take(self.ranks)
        own = slice(self.starts[output], self.starts[output + 1])
        multipliers[self.features[own]] = self.pairs[own]
        return self.weights * multipliers

    def self_values(self, counts: Counts, job: Job) -> Floats:
        """A column for each output."""
        later = counts.weights * self.unseen_idf
        return self.multipliers.weighted_sums(counts.powers(2), self.weights, later, job)
