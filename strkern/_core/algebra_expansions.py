"""Expansions of sums, columns and normalisations, from those of their parts."""

from dataclasses import dataclass

from .._kernels.base import Kernel
from .._kernels.output import diagonal
from .._native.job import Job
from .._progress import steps
from .._structures.samples import Samples
from .._typing import Floats
from .base import Evidence, Expansion, FoldedExpansion, inverse_norms


def scales_of(kernel: Kernel, samples: Samples, job: Job) -> Floats:
    return inverse_norms(diagonal(kernel._matrix, samples, job))


@dataclass(eq=False)
class SumExpansion(FoldedExpansion):
    parts: list[Expansion]

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        left, right = [part.scores(samples, job) for part in steps(job, self.parts)]
        return left + right

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        return [found for part in self.parts for found in part.evidence(sample, side, n, job)]

    def top_features(self, side: Floats, n: int, job: Job) -> list[Evidence]:
        return [found for part in self.parts for found in part.top_features(side, n, job)]


@dataclass(eq=False)
class _WrappedExpansion(Expansion):
    base: Expansion

    def top_features(self, side: Floats, n: int, job: Job) -> list[Evidence]:
        return self.base.top_features(side, n, job)


class ColumnExpansion(_WrappedExpansion):
    def scores(self, samples: Samples, job: Job) -> Floats:
        return self.base.scores(samples.column(self.kernel.column), job)

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        return self._mark(self.base.evidence(sample.column(self.kernel.column), side, n, job))

    def top_features(self, side: Floats, n: int, job: Job) -> list[Evidence]:
        return self._mark(self.base.top_features(side, n, job))

    def _mark(self, found: list[Evidence]) -> list[Evidence]:
        name = self.kernel.column
        column = tuple(name) if isinstance(name, list) else name
        return [each._replace(columns=(column, *each.columns)) for each in found]


class NormalizedExpansion(_WrappedExpansion):
    def scores(self, samples: Samples, job: Job) -> Floats:
        return self.base.scores(samples, job) * scales_of(self.kernel.base, samples, job)[:, None]

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        [scale] = scales_of(self.kernel.base, sample, job).tolist()
        return [found.times(scale) for found in self.base.evidence(sample, side, n, job)]
