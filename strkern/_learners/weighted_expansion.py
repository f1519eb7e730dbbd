"""The scores and explanations of dual terms under a weighting, which is learned again for them."""

from typing import Any

import numpy as np

from .._core.counted import FeatureExpansion, MinimumTable, ProductTable
from .._core.features.evidence import Evidence
from .._core.features.space import Counts
from .._core.gram import check_finite
from .._core.kernel import Kernel
from .._core.runtime import Floats, Job
from .._core.samples import Samples
from .._solvers.design import split_by_features
from .._training.explicit import ExplicitTerms, explicit_summands
from .._training.weighting import WeightingParams, learn_weights


class WeightedExpansion(FeatureExpansion):
    """The weighted terms' expansion, plus that of the `others`, which have no features."""

    def __init__(
        self,
        kernel: Kernel,
        support: Samples,
        coef: Floats,
        classes: Any,
        params: WeightingParams,
        job: Job,
    ) -> None:
        terms = ExplicitTerms.of(explicit_summands(kernel), support, 1, job)
        # Dual terms are normalised in each output.
        terms.ngrams = [None] * len(terms.ngrams)
        [self.weights] = learn_weights(terms, classes, params, job)
        self.support_scales = self.weights.scales(job)
        super().__init__(kernel, support, coef, self.weights.features, job)
        _, others = split_by_features(kernel)
        self.used = np.flatnonzero(coef.any(axis=0))
        self.others = None
        if others is not None:
            self.others = others._expand(support.take(self.used), coef[:, self.used], job)

    def _fold(self, job: Job) -> list[ProductTable | MinimumTable]:
        tables: list[ProductTable | MinimumTable] = []
        for t, multipliers in enumerate(self.weights.multipliers):
            # A regressor has one column of multipliers for all its outputs, and they are all 1.
            by_output = multipliers if multipliers.n_outputs == len(self.coef) else None
            coef = self.coef.T * self.support_scales[t]
            tables.append(ProductTable(self.features.terms[t], coef, by_output))
        return tables

    def _scales(self, found: list[Counts], job: Job) -> list[Floats]:
        by_term = zip(self.features.terms, self.weights.multipliers, found, strict=True)
        values = [
            multipliers.weighted_sums(counts.powers(2), term.counts.weights, counts.weights, job)
            for term, multipliers, counts in by_term
        ]
        return self.features.scale_rule(values)

    def scores(self, samples: Samples, job: Job) -> Floats:
        """Return the scores. The plain kernel's rows are no fallback, as they lack the weights."""
        with np.errstate(all="ignore"):
            scores = self.quick_scores(samples, job)
        check_finite(scores, lambda i, _: f"{samples.name(i)}, summed over the support,")
        return scores if self.others is None else scores + self.others.scores(samples, job)

    def kernel_row(self, sample: Samples, output: int, job: Job) -> Floats:
        output = min(output, self.weights.multipliers[0].n_outputs - 1)
        found = self.features.find(sample, job)
        row = np.zeros(len(self.support))
        for t, [scales] in enumerate(self._scales(found, job)):
            rows, weights, _ = self.features.terms[t].counts
            new = found[t].powers(1)
            values = np.bincount(new.features, new.all_values(), len(weights))[: len(weights)]
            [multipliers] = self.weights.multipliers[t].to_array(len(weights), output, 1).T
            values = values * weights * multipliers * scales[output]
            row += rows.weighted_sums(values, values, job=job) * self.support_scales[t][:, output]
        if self.others is not None:
            row[self.used] += self.others.kernel_row(sample, output, job)
        return row

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        found = super().evidence(sample, output_signs, n, job)
        if self.others is not None:
            found += self.others.evidence_in_sum(sample, output_signs, n, job)
        return found

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        found = super().top_features(output_signs, n, job)
        if self.others is not None:
            found += self.others.top_features_in_sum(output_signs, n, job)
        return found
