"""Kernels that count features, and the expansion of any `Features`."""

import math
from functools import reduce

import numpy as np

from .expansion import Expansion, FoldedExpansion
from .features.evidence import Evidence
from .features.occurrences import CountedSpace
from .features.products import ProductTable
from .features.space import Counts, full_rows
from .features.tables import MinimumTable, fold_term
from .features.terms import Features, Term
from .gram.matrix import Matrix
from .kernel import Kernel
from .runtime.job import Job
from .runtime.progress import spans, steps
from .runtime.types import Floats
from .samples.containers import Corpus, Samples

_FEW_OUTPUTS = 4
_SAMPLES_PER_BLOCK = 2048


def _has_few_levels(term: Term) -> bool:
    values = term.counts.rows.values
    return not term.space.takes_minimum or bool(
        (values % 1 == 0).all() and values.sum() <= 20 * len(values)
    )


class FeatureExpansion(FoldedExpansion):
    """The support's features, with the coefficients folded into a table for each term."""

    def __init__(
        self, kernel: Kernel, support: Samples, coef: Floats, features: Features, job: Job
    ) -> None:
        super().__init__(kernel, support, coef)
        # A MinimumTable grows with the outputs, and a LevelSpace with the distinct counts.
        if len(coef) > _FEW_OUTPUTS and all(_has_few_levels(term) for term in features.terms):
            features = features.as_products()
        self.features = features
        with np.errstate(all="ignore"):
            self.tables = self._fold(job)

    def _fold(self, job: Job) -> list[ProductTable | MinimumTable]:
        by_term = zip(self.features.terms, self.features.scales(job=job), strict=True)
        return [fold_term(term, self.coef.T * scales[:, None], job) for term, scales in by_term]

    def _scales(self, found: list[Counts], job: Job) -> list[Floats]:
        """Return each term's scales of new samples, as one column or as one for each output."""
        return [scales[:, None] for scales in self.features.scales(found, job)]

    def _term_scores(self, t: int, counts: Counts, job: Job) -> Floats:
        table = self.tables[t]
        weights = self.features.terms[t].counts.weights
        if isinstance(table, MinimumTable):
            # A portion scales the minimum, so it cannot go into the count.
            return table.score(counts.rows, weights, job, counts.portions)
        return table.score(counts.powers(1), weights, job)

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        return self._score_in_blocks(samples, _SAMPLES_PER_BLOCK, job)

    def _score_in_blocks(self, samples: Samples, block_size: int, job: Job) -> Floats:
        """Return the scores, holding the features of only one block of samples at a time."""
        if len(samples) > block_size:
            blocks = map(samples.take, steps(job, spans(len(samples), block_size)))
            return np.concatenate([self._score_in_blocks(some, block_size, job) for some in blocks])
        try:
            return self._score_block(samples, job)
        except MemoryError:
            if len(samples) <= 1:
                raise
        return self._score_in_blocks(samples, len(samples) // 2, job)

    def _score_block(self, samples: Samples, job: Job) -> Floats:
        scores = np.zeros((len(samples), len(self.coef)))
        found = self.features.find(samples, job)
        for t, scales in enumerate(self._scales(found, job)):
            scores += self._term_scores(t, found[t], job) * scales
        return scores

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        found = self.features.find(sample, job)
        results = []
        for t, [scale] in enumerate(self._scales(found, job)):
            term = self.features.terms[t]
            rows = found[t].rows
            entries = full_rows(np.arange(len(rows.features) + 1), rows.features, rows.all_values())
            by_entry = self._term_scores(t, found[t]._replace(rows=entries), job)
            credits = by_entry @ (output_signs * scale)
            evidence = term.space.evidence(term.read(sample), found[t], credits, n, job)
            results.append(reduce(Evidence.on, reversed(term.path), evidence))
        return results

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        results = []
        for t, term in enumerate(self.features.terms):
            weights = self.tables[t].combined(output_signs) * term.counts.weights
            weights *= math.sqrt(term.unit)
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
