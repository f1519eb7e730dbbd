"""Features that can be numbered and counted: words, n-grams, subtrees, graph colours."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..gram.matrix import Factors, Matrix, collect_postings, postings_matrix
from ..gram.postings import CountedSymbols, Postings
from ..gram.vectors import SparsePairs
from ..runtime.job import Job
from ..runtime.machine import require_memory
from ..runtime.types import Floats, Integers
from ..samples.containers import Corpus, Samples
from ..samples.sequences import Sequences
from .evidence import Evidence, Ranking
from .rows import count_rows
from .space import Counts, FeatureSpace, as_sparse, full_rows

_BYTES_PER_OCCURRENCE = 100


class Occurrences(NamedTuple):
    """Sample i has features[offsets[i]:offsets[i + 1]], where -1 is none.

    `weights` are as in `Counts`. Each occurrence counts once, unless there are `amounts`.
    """

    features: Integers
    offsets: Integers
    weights: Floats
    amounts: Floats | None = None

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
    """A subclass numbers occurrences, and knows where each stands in its sample."""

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
