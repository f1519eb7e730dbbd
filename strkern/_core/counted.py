"""Kernels that count features, and the expansion of any `Features`."""

import math
from functools import reduce

import numpy as np

from .expansion import Expansion, FoldedExpansion
from .features.evidence import Evidence
from .features.occurrences import CountedSpace
from .features.space import Counts, full_rows
from .features.tables import MinimumTable, ProductTable
from .features.terms import Features, Term
from .gram.matrix import Matrix
from .gram.output import in_halves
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
        found = self.features.find(sample, job)
        results = []
        for t, [scale] in enumerate(self._scales(found, job)):
            term = self.features.terms[t]
            rows = found[t].rows
            entries = full_rows(np.arange(len(rows.features) + 1), rows.features, rows.all_values())
            credits = self.tables[t].score(found[t]._replace(rows=entries)) @ (output_signs * scale)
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
