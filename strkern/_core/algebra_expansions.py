"""Expansions of sums, columns and normalisations, from those of their parts."""

from dataclasses import dataclass
from functools import reduce
from itertools import chain

import numpy as np

from .expansion import Expansion, FoldedExpansion
from .features.evidence import Evidence
from .features.terms import inverse_norms
from .gram.matrix import check_finite
from .gram.output import diagonal
from .kernel import Kernel
from .runtime.job import Job
from .runtime.progress import steps
from .runtime.types import Floats
from .samples.containers import Samples


def scales_of(kernel: Kernel, samples: Samples, job: Job) -> Floats:
    return inverse_norms(diagonal(kernel._matrix, samples, job))


@dataclass(eq=False)
class SumExpansion(FoldedExpansion):
    parts: list[Expansion]

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        return reduce(np.add, (part.scores(samples, job) for part in steps(job, self.parts)))

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        by_part = (part.evidence_in_sum(sample, output_signs, n, job) for part in self.parts)
        return list(chain.from_iterable(by_part))

    evidence_in_sum = evidence

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        by_part = (part.top_features_in_sum(output_signs, n, job) for part in self.parts)
        return list(chain.from_iterable(by_part))


@dataclass(eq=False)
class _WrappedExpansion(Expansion):
    base: Expansion

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        return self.base.top_features(output_signs, n, job)


class ScaledExpansion(_WrappedExpansion):
    """Scales last, as the matrix does. In the coefficients, a weight could leave float64 early."""

    def scores(self, samples: Samples, job: Job) -> Floats:
        with np.errstate(over="ignore"):
            scores = self.base.scores(samples, job) * float(self.kernel.weight)
        check_finite(scores, lambda i, _: f"{samples.name(i)}, summed over the support,")
        return scores

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        return self._scale(self.base.evidence(sample, output_signs, n, job))

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        return self._scale(self.base.top_features(output_signs, n, job))

    def _scale(self, found: list[Evidence]) -> list[Evidence]:
        return [each.times(float(self.kernel.weight)) for each in found]


class ColumnExpansion(_WrappedExpansion):
    def scores(self, samples: Samples, job: Job) -> Floats:
        return self.base.scores(samples.column(self.kernel.column), job)

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        return self._mark(
            self.base.evidence(sample.column(self.kernel.column), output_signs, n, job)
        )

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        return self._mark(self.base.top_features(output_signs, n, job))

    def _mark(self, found: list[Evidence]) -> list[Evidence]:
        return [each.on(self.kernel.column) for each in found]


class NormalizedExpansion(_WrappedExpansion):
    def scores(self, samples: Samples, job: Job) -> Floats:
        return self.base.scores(samples, job) * scales_of(self.kernel.base, samples, job)[:, None]

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        [scale] = scales_of(self.kernel.base, sample, job).tolist()
        return [found.times(scale) for found in self.base.evidence(sample, output_signs, n, job)]
