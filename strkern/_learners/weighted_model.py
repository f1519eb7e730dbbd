"""What `KernelClassifier` and `KernelRegressor` share: a model whose features may be weighted."""

from typing import Any

import numpy as np

from .._core.expansion import Expansion
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Samples
from .default_kernel import WEIGHTED_KERNELS
from .model import KernelModel
from .solvers.design import split_by_features
from .solvers.problem import Solution
from .training import Training
from .weighting.expansion import WeightedExpansion
from .weighting.statistics import Recipe
from .weighting.weighted import Weighable, Weighting


class WeightedModel(KernelModel):
    """Under a weighting, the support is every sample with a weight, since all give statistics."""

    weighting_: dict[str, float] | None
    support_classes_: Any
    _default_kernels = WEIGHTED_KERNELS

    def _keep_weighted(
        self,
        kernel: Kernel,
        samples: Samples,
        kept: Integers,
        solutions: list[Solution],
        training: Training,
        weighting: Weighting | None,
    ) -> None:
        """The solutions are over the `kept` samples."""
        coef = np.zeros((len(solutions), len(samples)))
        for row, solution in zip(coef, solutions, strict=True):
            row[kept] = solution.coef
        intercept = np.array([solution.intercept for solution in solutions])
        self.weighting_ = None if training.recipe is None else training.recipe._asdict()
        self.support_classes_ = None if weighting is None else weighting.members
        self._keep(kernel, samples, coef, intercept, None if weighting is None else kept)
        self._folded.weighting = weighting

    def _expand(self, kernel: Kernel, support: Samples, job: Job, to_explain: bool) -> Expansion:
        listed, rest = split_by_features(kernel)
        if self.weighting_ is None or listed is None:
            return super()._expand(kernel, support, job, to_explain)
        if self._folded.weighting is None:
            if self.support_classes_.shape[1] != len(support):
                raise ValueError("support_classes_ does not fit support_samples_; fit again")
            weighable = Weighable(listed, support, self.support_classes_, job)
            self._folded.weighting = Weighting(weighable, Recipe(**self.weighting_), job)
        return WeightedExpansion(
            kernel, support, self.dual_coef_, self._folded.weighting, rest, job
        )

    def _votes(self, sample: Samples, output_signs: Floats, job: Job) -> Floats:
        expansion = self._expansion(job)
        if isinstance(expansion, WeightedExpansion):
            return expansion.votes(sample, output_signs, job)
        return super()._votes(sample, output_signs, job)
