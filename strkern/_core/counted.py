"""Kernels that count features, and the expansion of any `Features`."""

import math
from functools import reduce

import numpy as np

from .expansion import Expansion, FoldedExpansion
from .features.evidence import Evidence
from .features.occurrences import CountedSpace
from .features.rows import Rows
from .features.space import full_rows
from .features.tables import fold_term
from .features.terms import Features, Term
from .gram.matrix import Matrix
from .kernel import Kernel
from .runtime.job import Job
from .runtime.types import Floats
from .samples.containers import Corpus, Samples

_FEW_OUTPUTS = 4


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
        # Running sums of minima take memory for each output, and levels of whole counts do not.
        if len(coef) > _FEW_OUTPUTS and all(_has_few_levels(term) for term in features.terms):
            features = features.as_products()
        self.features = features
        with np.errstate(all="ignore"):
            self.tables = [
                fold_term(term, coef.T * scales[:, None], job)
                for term, scales in zip(features.terms, features.scales(), strict=True)
            ]

    def _raw_scores(self, t: int, rows: Rows, job: Job) -> Floats:
        return self.tables[t].score(rows, self.features.terms[t].counts.weights, job)

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        found, scores = self.features.find(samples, job), np.zeros((len(samples), len(self.coef)))
        for t, scales in enumerate(self.features.scales(found)):
            scores += self._raw_scores(t, found[t].powers(1), job) * scales[:, None]
        return scores

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        found, results = self.features.find(sample, job), []
        for t, scale in enumerate(self.features.scales(found)):
            term, rows = self.features.terms[t], found[t].powers(1)
            entries = full_rows(np.arange(len(rows.features) + 1), rows.features, rows.all_values())
            credits = self._raw_scores(t, entries, job) @ output_signs * scale
            evidence = term.space.evidence(term.read(sample), found[t], credits, n, job)
            results.append(reduce(Evidence.on, reversed(term.columns), evidence))
        return results

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        results = []
        for term, table in zip(self.features.terms, self.tables, strict=True):
            weights = table.combined(output_signs) * term.counts.weights * math.sqrt(term.unit)
            evidence = Evidence(
                None, term.space.strongest(term.counts, weights, n, job), [], np.empty(0)
            )
            results.append(reduce(Evidence.on, reversed(term.columns), evidence))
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

    def _features(self, samples: Samples, job: Job) -> Features:
        return Features.learn(self._space(), samples, job, self.normalize, self._unit)

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        return FeatureExpansion(self, support, coef, self._features(support, job), job)
