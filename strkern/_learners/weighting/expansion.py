"""Scores and explanations under a `Weighting`."""

import numpy as np

from ..._core.counted import FeatureExpansion
from ..._core.expansion import FoldedExpansion
from ..._core.features.evidence import Evidence
from ..._core.features.products import ProductTable
from ..._core.features.rows import Rows
from ..._core.features.space import Counts
from ..._core.gram.matrix import check_finite
from ..._core.gram.output import kernel_rows
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.progress import spans, steps
from ..._core.runtime.types import Floats
from ..._core.samples.containers import Samples
from .weighted import Weighting

_SAMPLES_PER_BLOCK = 20_000


class WeightedExpansion(FeatureExpansion):
    """`rest` is the part of the kernel that has no features, and so no weights."""

    def __init__(
        self,
        kernel: Kernel,
        support: Samples,
        coef: Floats,
        weighting: Weighting,
        rest: Kernel | None,
        job: Job,
    ) -> None:
        FoldedExpansion.__init__(self, kernel, support, coef)
        self.features, self.weighting = weighting.features, weighting
        self.scales = weighting.scales(job)
        self._fold(self.scales, job)
        used, self.rest_kernel = np.flatnonzero(coef.any(axis=0)), rest
        self.rest = None if rest is None else rest._expand(support.take(used), coef[:, used], job)
        # Without classes there is one column of multipliers, all 1.
        self.by_class = weighting.members.shape[0] == len(coef)

    def _find(self, samples: Samples, job: Job) -> tuple[list[Counts], list[Floats]]:
        return self.weighting.find(samples, job)

    def _output(self, output_signs: Floats) -> int:
        return int(np.abs(output_signs).argmax()) if self.by_class else 0

    def _weights(self, t: int, output_signs: Floats) -> Floats:
        return self.weighting.terms[t].of_output(self._output(output_signs))

    def _raw_scores(self, t: int, rows: Rows, job: Job) -> Floats:
        table, term = self.tables[t], self.weighting.terms[t]
        assert isinstance(table, ProductTable)
        return table.score(
            rows, term.counts.weights, job, term.multipliers if self.by_class else None
        )

    def scores(self, samples: Samples, job: Job) -> Floats:
        """The plain kernel's rows are no fallback here, since they lack the weights."""
        scores = np.empty((len(samples), len(self.coef)))
        for block in steps(job, spans(len(samples), _SAMPLES_PER_BLOCK)):
            some = samples if len(samples) <= _SAMPLES_PER_BLOCK else samples.take(block)
            with np.errstate(all="ignore"):
                scores[block] = self.quick_scores(some, job)
        check_finite(scores, lambda i, _: f"{samples.name(i)}, summed over the support,")
        return scores if self.rest is None else scores + self.rest.scores(samples, job)

    def votes(self, sample: Samples, output_signs: Floats, job: Job) -> Floats:
        output, (found, scales) = self._output(output_signs), self._find(sample, job)
        row = np.zeros(len(self.support))
        for t, term in enumerate(self.features.terms):
            own = np.zeros(term.n_features + len(found[t].weights))
            found[t].powers(1).add_scaled(scales[t][:, output].copy(), own)
            weights = own[: term.n_features] * self._weights(t, output_signs)
            products = term.counts.rows.weighted_sums(weights, weights)
            row += products * self.scales[t][:, output]
        votes: Floats = output_signs @ self.coef * row
        if self.rest_kernel is not None:
            used = np.flatnonzero(self.coef.any(axis=0))
            [row] = kernel_rows(self.rest_kernel._matrix, sample, self.support.take(used), job)
            votes[used] += output_signs @ self.coef[:, used] * row
        return votes

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        others = [] if self.rest is None else self.rest.evidence(sample, output_signs, n, job)
        return super().evidence(sample, output_signs, n, job) + others

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        others = [] if self.rest is None else self.rest.top_features(output_signs, n, job)
        return super().top_features(output_signs, n, job) + others
