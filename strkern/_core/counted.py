"""Kernels that count features, and the expansion of any `Features`.

Its tables hold Σᵢ coefᵢ g(aᵢ, q) for a feature with the count aᵢ in sample i, and q in a new one.
"""

import math
from functools import reduce

import numpy as np
from scipy import sparse

from .expansion import Expansion, FoldedExpansion
from .features.evidence import Evidence
from .features.products import Multipliers
from .features.space import CountedSpace, Counts, Levels, as_sparse, full_rows
from .features.terms import Features, Term
from .gram import Matrix
from .gram.output import in_halves
from .kernel import Kernel
from .runtime import Floats, Integers, Job, require_memory, spans, steps
from .samples import Corpus, Samples

# The sums that are written out take no more memory than the rows that they came from.
_CELLS_PER_ENTRY = 0.5
_CELLS_PER_BLOCK = 1 << 20
_OUT_OF_ROOM = "Weighing the features", "Use fewer samples."
_FEW_OUTPUTS = 4
_SAMPLES_PER_BLOCK = 2048


class ProductTable:
    """q Σ coefᵢ aᵢ times any `multipliers`, in memory that does not grow with the outputs.

    The most frequent features have their sums written out. The others' are added up on request,
    from the few samples that have them. `coef` has a row for each sample.
    """

    def __init__(self, term: Term, coef: Floats, multipliers: Multipliers | None = None) -> None:
        rows, n_features = term.counts.rows, term.n_features
        require_memory(30 * len(rows.features), *_OUT_OF_ROOM)
        self.weights = term.counts.weights
        self.coef = np.ascontiguousarray(coef)
        self.multipliers = multipliers
        self.block_size = _CELLS_PER_BLOCK // coef.shape[1] + 1
        self.postings = as_sparse(rows, n_features).T.tocsr()
        n_written = int(max(_CELLS_PER_ENTRY * len(rows.features), n_features) / coef.shape[1])
        frequent = np.argsort(-np.diff(self.postings.indptr), kind="stable")[:n_written]
        self.sums = self._sums_of(frequent)
        # The last place is that of all unknown features.
        self.places = np.full(n_features + 1, -1, np.int32)
        self.places[frequent] = np.arange(len(frequent))

    def _sums_of(self, features: Integers) -> Floats:
        sums: Floats = self.postings[features] @ self.coef
        if self.multipliers is not None:
            sums *= self.multipliers.of_features(features.astype(np.int32), 0, sums.shape[1])
        return sums

    def score(self, counts: Counts) -> Floats:
        """Return Σ count · portion · weight · the feature's sums, over each row."""
        rows = counts.powers(1)
        factors = rows.all_values() * _weights_of(rows.features, self.weights)
        places = self.places.take(rows.features, mode="clip")
        scores = _sum_rows(self.sums, places, factors, rows.starts)
        rare = np.flatnonzero((places < 0) & (rows.features < len(self.weights)))
        for block in spans(len(rare), self.block_size):
            entries = rare[block]
            sums, starts = self._sums_of(rows.features[entries]), entries.searchsorted(rows.starts)
            scores += _sum_rows(sums, np.arange(len(sums)), factors[entries], starts)
        return scores

    def combined(self, output_signs: Floats) -> Floats:
        """Return each feature's sums, times the signs and added up."""
        features, totals = np.arange(len(self.weights)), np.empty(len(self.weights))
        for block in spans(len(features), self.block_size):
            totals[block] = self._sums_of(features[block]) @ output_signs
        return totals


class MinimumTable:
    """Σ coefᵢ aᵢ over the aᵢ below q, plus q Σ coefᵢ over the others.

    Both sums are kept at each of the support's `Levels`. So its size is levels times outputs, where
    a `LevelSpace` has an entry for every level that a count reaches, whatever the outputs.
    """

    def __init__(self, term: Term, coef: Floats) -> None:
        rows, self.weights, _ = term.counts
        require_memory(40 * len(rows.features), *_OUT_OF_ROOM)
        self.levels = levels = Levels(rows, term.n_features)
        require_memory(32 * len(levels.counts) * coef.shape[1], *_OUT_OF_ROOM)
        _, reached, _ = levels.locate(rows.features, rows.all_values())
        entries = np.ones(len(reached)), reached, rows.starts
        sums = sparse.csr_array(entries, (rows.n_samples, len(levels.counts))).T @ coef
        self.below = _running_sums(sums * levels.counts[:, None], levels.features)
        self.above = _running_sums(sums[::-1], levels.features[::-1])[::-1].copy()

    def score(self, counts: Counts) -> Floats:
        """Return Σ weight · portion · the feature's sums at its count, over each row."""
        rows, _, portions = counts
        q = rows.all_values()
        starts, reached, stops = self.levels.locate(rows.features, q)
        # A portion scales the minimum, so it cannot go into the count.
        factors = _weights_of(rows.features, self.weights) * (1 if portions is None else portions)
        lower = np.where(reached > starts, reached - 1, -1)
        upper = np.where(reached < stops, reached, -1)
        below = _sum_rows(self.below, lower, factors, rows.starts)
        return below + _sum_rows(self.above, upper, factors * q, rows.starts)

    def combined(self, output_signs: Floats) -> Floats:
        """Return each feature's Σ coefᵢ over the samples that have it, summed with the signs."""
        starts = self.levels.starts
        present = np.flatnonzero(np.diff(starts))
        totals = np.zeros(self.levels.n_features)
        totals[present] = self.above[starts[present]] @ output_signs
        return totals


def _weights_of(features: Integers, weights: Floats) -> Floats:
    """Return each feature's weight, and any number for one that is unknown."""
    return weights.take(features, mode="clip") if len(weights) else np.zeros(len(features))


def _sum_rows(table: Floats, rows: Integers, factors: Floats, starts: Integers) -> Floats:
    """Return Σ factor · table[row] over each run of entries. A row of -1 adds nothing."""
    known = np.flatnonzero(rows >= 0)
    entries = factors[known], rows[known], known.searchsorted(starts)
    return np.asarray(sparse.csr_array(entries, (len(starts) - 1, len(table))) @ table)


def _running_sums(values: Floats, groups: Floats) -> Floats:
    """Return running sums within each group. One sum over all would round small groups away."""
    sums = values.copy()
    step = 1
    while (same := np.flatnonzero(groups[step:] == groups[:-step])).size:
        sums[same + step] += sums[same]
        step *= 2
    return sums


def _has_few_levels(counts: Floats) -> bool:
    return bool((counts % 1 == 0).all() and counts.sum() <= 20 * len(counts))


class FeatureExpansion(FoldedExpansion):
    """The support's features, with the coefficients folded into a table for each term."""

    def __init__(
        self, kernel: Kernel, support: Samples, coef: Floats, features: Features, job: Job
    ) -> None:
        super().__init__(kernel, support, coef)
        # A MinimumTable grows with the outputs, and a LevelSpace with the distinct counts.
        minima = [term.counts.rows.values for term in features.terms if term.space.takes_minimum]
        if len(coef) > _FEW_OUTPUTS and all(map(_has_few_levels, minima)):
            features = features.as_products()
        self.features = features
        with np.errstate(all="ignore"):
            self.tables = self._fold(job)

    def _fold(self, job: Job) -> list[ProductTable | MinimumTable]:
        by_term = zip(self.features.terms, self.features.scales(job=job), strict=True)
        return [
            (MinimumTable if term.space.takes_minimum else ProductTable)(term, (self.coef * s).T)
            for term, s in by_term
        ]

    def _scales(self, found: list[Counts], job: Job) -> list[Floats]:
        """Return each term's scales of new samples, as one column or as one for each output."""
        return [scales[:, None] for scales in self.features.scales(found, job)]

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        """Return the scores, holding the features of only one block of samples at a time."""

        def score_block(block: Samples) -> Floats:
            found = self.features.find(block, job)
            by_term = zip(self.tables, found, self._scales(found, job), strict=True)
            return np.asarray(sum(table.score(counts) * scale for table, counts, scale in by_term))

        scores = np.empty((len(samples), len(self.coef)))
        for block in steps(job, spans(len(samples), _SAMPLES_PER_BLOCK)):
            scores[block] = in_halves(score_block, samples.take(block))
        return scores

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        terms, found = self.features.terms, self.features.find(sample, job)
        results = []
        by_term = zip(terms, self.tables, found, self._scales(found, job), strict=True)
        for term, table, counts, [scale] in by_term:
            rows = counts.rows
            entries = full_rows(np.arange(len(rows.features) + 1), rows.features, rows.all_values())
            credits = table.score(counts._replace(rows=entries)) @ (output_signs * scale)
            evidence = term.space.evidence(term.read(sample), counts, credits, n, job)
            results.append(reduce(Evidence.on, reversed(term.path), evidence))
        return results

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        results = []
        for term, table in zip(self.features.terms, self.tables, strict=True):
            weights = table.combined(output_signs) * term.counts.weights * math.sqrt(term.unit)
            strongest = term.space.strongest(term.counts, weights, n, job)
            evidence = Evidence(None, strongest, [], np.empty(0))
            results.append(reduce(Evidence.on, reversed(term.path), evidence))
        return results


class CountedKernel(Kernel):
    """A kernel that gives a `CountedSpace`, and gets its matrix, features and expansion from it."""

    normalize: bool

    @property
    def _has_features(self) -> bool:
        return True

    def _space(self) -> CountedSpace:
        raise NotImplementedError

    @property
    def _unit(self) -> float:
        """What the space's weights are multiplied by. Kept apart, it cannot make them vanish."""
        return 1.0

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        space, factors = self._space(), [(self._unit, 1)]
        occurrences = space.first_occurrences(corpus, job)
        return occurrences.matrix(corpus, job, self.normalize, space.counting, factors)

    def _features(self, samples: Samples, job: Job, padded: bool = False) -> Features:
        return Features.learn(self._space(), samples, job, self.normalize, self._unit)

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        return FeatureExpansion(self, support, coef, self._features(support, job), job)
