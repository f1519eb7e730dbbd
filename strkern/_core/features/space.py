"""The features of some samples, numbered so that they can be found again in others."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..gram import Matrix
from ..gram.matrix import Factors, collect_postings, postings_matrix
from ..gram.postings import CountedSymbols, Postings
from ..gram.vectors import SparsePairs
from ..runtime import Floats, Integers, Job, require_memory, spell
from ..samples import Corpus, Samples, Sequences
from .evidence import Evidence, Ranking
from .rows import Rows, count_rows

_BYTES_PER_OCCURRENCE = 100
_BYTES_PER_ENTRY = 60


class Counts(NamedTuple):
    """Some samples' features. `weights` are those of the new ones, numbered after the known ones.

    Where a feature stands for several, as a suffix-tree edge does for its substrings, a new sample
    may have only a part of its weight: that is an entry's portion.
    """

    rows: Rows
    weights: Floats
    portions: Floats | None = None

    def powers(self, exponent: int) -> Rows:
        """Return the rows with each value raised to a power, and times its portion."""
        if exponent == 1 and self.portions is None:
            return self.rows
        values = self.rows.values**exponent
        return with_values(self.rows, values if self.portions is None else values * self.portions)


def full_rows(starts: Integers, features: Integers, values: Floats) -> Rows:
    """Rows with a value for every entry, as portions need."""
    return Rows(starts, features, starts, values)


def with_values(rows: Rows, values: Floats) -> Rows:
    return Rows(rows.starts, rows.features, rows.value_starts, values)


def as_sparse(rows: Rows, n_features: int) -> Any:
    """Return a SciPy matrix, which shares no memory with the rows."""
    entries = rows.all_values(), rows.features.copy(), rows.starts.copy()
    return sparse.csr_array(entries, (rows.n_samples, n_features))


class FeatureSpace(ABC):
    """It is read-only once it has learned, so threads can share it."""

    # Whether two values of a feature give their minimum, and not their product.
    takes_minimum = False
    # The part of a sample that its features stand in, if it picks one by itself.
    columns: tuple[Any, ...] = ()

    def learn(self, support: Samples, job: Job) -> Counts:
        """Number the support's features, once. A space that is made from another needs no more."""
        raise NotImplementedError

    @abstractmethod
    def find(self, samples: Samples, job: Job) -> Counts:
        """Return the features of new samples, in the support's numbering."""

    @abstractmethod
    def spell(self, features: Integers, job: Job) -> list[Any]:
        """Return some of the support's features, as a person would read them."""

    @abstractmethod
    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        """From what each entry of one sample's `counts` adds to its score."""

    def names(self, features: Integers, job: Job) -> list[str]:
        """`spell` as text, for the columns of a table."""
        return list(map(spell, self.spell(features, job)))

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        """Return the features with the n largest positive weights, from a weight for each."""
        best = np.argsort(-weights, kind="stable")[: min(n, np.count_nonzero(weights > 0))]
        return list(zip(self.spell(best, job), weights[best].tolist(), strict=True))


class Occurrences(NamedTuple):
    """Sample i has features[offsets[i]:offsets[i + 1]], where -1 is none."""

    features: Integers
    offsets: Integers
    weights: Floats  # as in `Counts`
    amounts: Floats | None = None  # by default each occurrence counts once

    def summed(self) -> Any:
        """Return the amounts as a SciPy matrix, with one entry for each sample and feature."""
        amounts = np.ones(len(self.features)) if self.amounts is None else self.amounts
        width = max(len(self.weights), int(self.features.max(initial=0)) + 1)
        shape = len(self.offsets) - 1, width
        counts = sparse.csr_array((amounts, self.features, self.offsets), shape, copy=True)
        counts.sum_duplicates()
        return counts

    def into_counts(self, counting: str, job: Job) -> Counts:
        """It reuses the memory of `features`."""
        if self.amounts is None or counting == "presence":
            rows = count_rows(self.features, self.offsets, counting == "presence", job)
            return Counts(rows, self.weights)
        counts = self.summed()
        return Counts(full_rows(counts.indptr, counts.indices, counts.data), self.weights)

    def matrix(
        self, corpus: Corpus, job: Job, normalize: bool, counting: str, factors: Factors = ()
    ) -> Matrix:
        """For whole amounts below 2³¹."""
        check_room(len(self.features))
        if corpus.is_paired:
            rows = as_sparse(self.into_counts(counting, job).rows, len(self.weights))
            rows.sort_indices()
            minimum = counting == "intersection"
            return SparsePairs(corpus, job, normalize, factors, rows, minimum, self.weights)
        if self.amounts is not None and counting != "presence":
            return postings_matrix(corpus, job, self._lists(counting), normalize, factors, counting)
        symbols = Sequences(self.features, self.offsets, [])
        collector = partial(CountedSymbols, symbols, self.weights)
        lists = collect_postings(corpus, job, collector, 1, counting)
        return postings_matrix(corpus, job, lists, normalize, factors, counting)

    def _lists(self, counting: str) -> tuple[Postings, Floats]:
        counts = self.summed()[:, : len(self.weights)].tocsc()
        is_shared = np.diff(counts.indptr) > 1
        shared = counts[:, is_shared]
        lists = Postings(shared.shape[1], shared.nnz)
        features, postings = lists.feature_array[:-1], lists.posting_array[:-1]
        features["start"], features["weight"] = shared.indptr[:-1], self.weights[is_shared]
        postings["sample"], postings["count"] = shared.indices, shared.data
        return lists, counts.power(2 if counting == "count" else 1) @ self.weights


def check_room(n_occurrences: int, hint: str = "Split the samples.") -> None:
    require_memory(_BYTES_PER_OCCURRENCE * n_occurrences, "Indexing the features", hint)


class CountedSpace(FeatureSpace):
    """Words, subtrees and the like. A subclass numbers occurrences, and knows where each stands."""

    support: Samples
    spellings: Sequence[Any]  # by feature, unless it has its own `spell`
    # Equally strong features are listed in the order in which a sample alone would number them.
    numbers_from_the_end = False

    def __init__(self, counting: str = "count") -> None:
        self.counting, self.takes_minimum = counting, counting == "intersection"

    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        """Start the numbering. A space that has a `learn` of its own needs none of this."""
        raise NotImplementedError

    @abstractmethod
    def occurrences(self, samples: Samples, job: Job) -> Occurrences: ...

    def place(self, sample: Samples, features: Ranking, shares: Floats) -> Evidence:
        """From a share for each occurrence to one for each position."""
        raise NotImplementedError

    def learn(self, support: Samples, job: Job) -> Counts:
        self.support = support
        return self.first_occurrences(Corpus(support), job).into_counts(self.counting, job)

    def find(self, samples: Samples, job: Job) -> Counts:
        return self.occurrences(samples, job).into_counts(self.counting, job)

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return [self.spellings[feature] for feature in features.tolist()]

    def examples(self, features: Integers, job: Job) -> Integers:
        """Return the first of the support's occurrences of each of these features."""
        distinct, firsts = np.unique(self.occurrences(self.support, job).features, True)
        return firsts[np.searchsorted(distinct, features)]

    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        # The occurrences that are of no feature make one more entry, which is worth nothing.
        occurring = np.append(self.occurrences(sample, job).features, [-1])
        features, firsts, entries, repeats = np.unique(occurring, True, True, True)
        credits = np.append([0], credits[np.argsort(counts.rows.features)])
        ties = np.unique(occurring[::-1], True)[1] if self.numbers_from_the_end else firsts
        best = np.lexsort((ties, -np.abs(credits)))[: min(n, np.count_nonzero(credits))]
        names = self.spell_in(sample, features[best], firsts[best], job)
        ranking = list(zip(names, credits[best].tolist(), strict=True))
        return self.place(sample, ranking, (credits / repeats)[entries[:-1]])

    def spell_in(
        self, sample: Samples, features: Integers, firsts: Integers, job: Job
    ) -> list[Any]:
        """`spell` for features of one sample, which has them first at these occurrences."""
        return self.spell(features, job)


class Levels:
    """The distinct pairs of a feature and its count in some rows, numbered in sorted order.

    Level l is the count `counts[l]` of `features[l]`. Feature f has the levels from `starts[f]` to
    `starts[f + 1]`, and the feature `n_features` stands for all unknown ones, which have none.
    """

    def __init__(self, rows: Rows, n_features: int) -> None:
        self.n_features = n_features
        values = rows.all_values()
        self._distinct_counts = np.unique(values)
        self._stride = len(self._distinct_counts) + 1
        # For integers, sorting is several times faster than the hash table of np.unique.
        keys = np.sort(self._keys_of(rows.features, values))
        self._keys = keys[np.diff(keys, prepend=-1) > 0]
        self.features, ranks = np.divmod(self._keys, self._stride)
        self.counts = self._distinct_counts[ranks]
        self.starts = np.append(0, np.bincount(self.features, minlength=n_features + 1).cumsum())

    def _keys_of(self, features: Integers, counts: Floats) -> Integers:
        ranks = np.searchsorted(self._distinct_counts, counts)
        return features.astype(np.int64) * self._stride + ranks

    def locate(self, features: Integers, counts: Floats) -> tuple[Integers, Integers, Integers]:
        """Return where each feature's levels start, where they reach its count, and their stop."""
        known = np.minimum(features, self.n_features)
        starts, stops = self.starts[known], self.starts[known + 1]
        reached = starts.copy()
        # Most counts are the smallest of all, and need no search.
        larger = np.flatnonzero(counts > self._distinct_counts.min(initial=np.inf))
        reached[larger] = np.searchsorted(self._keys, self._keys_of(known[larger], counts[larger]))
        return starts, reached, stops


class LevelSpace(FeatureSpace):
    """min(a, b) as a dot product: Σ over `Levels` of the step to each · [a ≥ level] · [b ≥ level].

    A new sample has a portion of the level that its count ends in, and a last entry for all that is
    beyond the support.
    """

    def __init__(self, base: FeatureSpace, support: Counts) -> None:
        self.base = base
        self.base_support = support
        self.levels = levels = Levels(support.rows, len(support.weights))
        is_lowest = np.diff(levels.features, prepend=-1) > 0
        self.lower_counts = np.where(is_lowest, 0, np.roll(levels.counts, 1))
        self.weights = support.weights[levels.features] * (levels.counts - self.lower_counts)

    def _expand_entries(self, rows: Rows) -> tuple[Integers, Integers, Integers]:
        """Return the levels that the entries have, the entry of each, and where each row starts."""
        firsts, reached, stops = self.levels.locate(rows.features, rows.all_values())
        sizes = np.minimum(reached + 1, stops) - firsts
        starts = np.append(0, sizes.cumsum())
        require_memory(_BYTES_PER_ENTRY * starts[-1], "Listing the counts", "Round the counts.")
        entries = np.repeat(np.arange(len(sizes)), sizes)
        levels = np.arange(len(entries)) + (firsts - starts[:-1])[entries]
        return levels, entries, starts[rows.starts]

    def support_counts(self) -> Counts:
        levels, _, starts = self._expand_entries(self.base_support.rows)
        return Counts(Rows(starts, levels, np.zeros_like(starts), np.empty(0)), self.weights)

    def find(self, samples: Samples, job: Job) -> Counts:
        n, base = len(samples), self.base.find(samples, job)
        levels, entries, starts = self._expand_entries(base.rows)
        lower, upper = self.lower_counts[levels], self.levels.counts[levels]
        portions = (np.minimum(base.rows.all_values()[entries], upper) - lower) / (upper - lower)
        portions *= 1 if base.portions is None else base.portions[entries]
        known = full_rows(starts, levels, portions).weighted_sums(self.weights, self.weights)
        whole = base.powers(1).weighted_sums(self.base_support.weights, base.weights)
        features = np.insert(levels, starts[1:], len(self.weights) + np.arange(n))
        rows = full_rows(starts + np.arange(n + 1), features, np.ones(len(features)))
        with np.errstate(invalid="ignore"):
            return Counts(rows, np.maximum(whole - known, 0), np.insert(portions, starts[1:], 1))

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return self.base.spell(self.levels.features[features], job)

    def names(self, features: Integers, job: Job) -> list[str]:
        distinct, which = np.unique(self.levels.features[features], return_inverse=True)
        names = self.base.names(distinct, job)
        counts = self.levels.counts[features].tolist()
        return [f"{names[i]} ≥ {count:g}" for i, count in zip(which.tolist(), counts, strict=True)]

    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        base = self.base.find(sample, job)
        _, entries, _ = self._expand_entries(base.rows)
        by_entry = np.bincount(entries, credits[:-1], len(base.rows.features))
        return self.base.evidence(sample, base, by_entry.astype(float), n, job)

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        lowest = self.lower_counts == 0
        by_feature = np.zeros(len(self.base_support.weights))
        by_feature[self.levels.features[lowest]] = weights[lowest] / self.levels.counts[lowest]
        return self.base.strongest(self.base_support, by_feature, n, job)
