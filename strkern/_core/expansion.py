"""What every expansion offers, and the one that serves any kernel."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from .._kernels.matrix import check_finite
from .._kernels.output import kernel_rows
from .._native.job import Job
from .._progress import spans, steps
from .._structures.samples import Samples
from .._typing import Floats

BLOCK_CELLS = 1 << 24

Ranking: TypeAlias = list[tuple[Any, float]]


class Evidence(NamedTuple):
    """What one kernel of a sum finds in one sample. `shares` go with `positions`."""

    sample: Any
    features: Ranking
    positions: list[Any]
    shares: Floats
    columns: tuple[Any, ...] = ()

    def times(self, factor: float) -> Self:
        features = [(feature, value * factor) for feature, value in self.features]
        return self._replace(features=features, shares=self.shares * factor)


@dataclass(eq=False)
class Expansion:
    """Scores through blocks of kernel values. `coef` has a row for each output.

    In `evidence` and `top_features`, the outputs are multiplied by `side` and summed.
    """

    kernel: Any
    support: Samples
    coef: Floats

    def scores(self, samples: Samples, job: Job) -> Floats:
        scores = np.empty((len(samples), len(self.coef)))
        for block in steps(job, spans(len(samples), BLOCK_CELLS // (len(self.support) + 1) + 1)):
            gram = kernel_rows(self.kernel._matrix, samples.take(block), self.support, job)
            with np.errstate(over="ignore", invalid="ignore"):
                scores[block] = gram @ self.coef.T
        check_finite(scores, lambda i, _: f"{samples.name(i)}, summed over the support,")
        return scores

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        raise NotImplementedError

    def strongest(self, side: Floats, n: int, job: Job) -> Ranking:
        """The features with the n largest positive weights."""
        raise NotImplementedError

    def top_features(self, side: Floats, n: int, job: Job) -> list[Evidence]:
        """Those of each kernel in a sum, as evidence about no sample."""
        return [Evidence(None, self.strongest(side, n, job), [], np.empty(0))]


class FoldedExpansion(Expansion):
    """Works in plain float64, and leaves what is beyond that, or memory, to the kernel itself."""

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        """With NaN or infinity for any sample that it cannot score."""
        raise NotImplementedError

    def scores(self, samples: Samples, job: Job) -> Floats:
        try:
            with np.errstate(all="ignore"):
                scores = self.quick_scores(samples, job)
        except MemoryError:
            scores = np.full((len(samples), len(self.coef)), np.nan)
        if not np.isfinite(scores).all():
            hard = np.flatnonzero(~np.isfinite(scores).all(axis=1))
            scores[hard] = super().scores(samples.take(hard), job)
        return scores


def inverse_norms(self_values: Floats) -> Floats:
    """Zero for a sample with no features, and NaN for one whose value has overflowed."""
    inverses: Floats = np.where(self_values > 0, self_values, np.inf) ** -0.5
    inverses[np.isinf(self_values)] = np.nan
    return inverses


def largest(ranking: Ranking, n: int) -> Ranking:
    return sorted(ranking, key=lambda entry: -abs(entry[1]))[:n]
