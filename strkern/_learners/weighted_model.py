"""What `KernelClassifier` and `KernelRegressor` share: a model whose features may be weighted."""

from typing import Any

import numpy as np
from scipy import sparse

from .._core.expansion import Expansion
from .._core.gram.output import diagonal
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.progress import muted, part_of
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Samples
from .default_kernel import WEIGHTED_KERNELS
from .model import KernelModel
from .solvers.design import Design, lay_out, split_by_features
from .solvers.problem import Solution
from .solvers.solve import Solver
from .weighting.expansion import WeightedExpansion
from .weighting.statistics import Recipe
from .weighting.weighted import WeightedDesigns, Weighting, weighable_features


class Training:
    """One fit's samples, with the kernel laid out for the solvers under any weighting."""

    def __init__(
        self, kernel: Kernel, samples: Samples, recipe: Recipe | None, job: Job, seed: int = 0
    ) -> None:
        self.samples, self.job, self.features = samples, job, None
        listed, rest = split_by_features(kernel)
        self.recipe = None if listed is None else recipe
        with part_of(job, 0.25):
            if listed is None or recipe is None:
                self.plain, rest = lay_out(kernel, samples, job)
            else:
                self.features = weighable_features(listed, samples, job)
                self.designs = WeightedDesigns(self.features, job)
        self.solver = Solver(rest, samples, job, seed)

    def weigh(self, members: Any, known: Integers | None = None) -> Weighting | None:
        if self.features is None or self.recipe is None:
            return None
        with muted(self.job):
            return Weighting(
                self.features, _by_class(members, self.recipe), self.recipe, self.job, known
            )

    def design(self, weighting: Weighting | None, output: int) -> Design:
        if weighting is None:
            return self.plain
        return self.designs.of(weighting, min(output, weighting.members.shape[0] - 1))

    def self_values(self, weighting: Weighting | None) -> Floats:
        values, rest = self.design(weighting, 0).diagonal, self.solver.rest
        if self.solver.gram is not None:
            return values + self.solver.gram.diagonal()
        with muted(self.job):
            return (
                values if rest is None else values + diagonal(rest._matrix, self.samples, self.job)
            )


def _by_class(members: Any, recipe: Recipe) -> Any:
    return members if recipe.class_share else sparse.csr_array((1, members.shape[1]), dtype=bool)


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
        coef[:, kept] = [solution.coef for solution in solutions]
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
            features, recipe = weighable_features(listed, support, job), Recipe(**self.weighting_)
            self._folded.weighting = Weighting(features, self.support_classes_, recipe, job)
        return WeightedExpansion(
            kernel, support, self.dual_coef_, self._folded.weighting, rest, job
        )

    def _votes(self, sample: Samples, output_signs: Floats, job: Job) -> Floats:
        expansion = self._expansion(job)
        if isinstance(expansion, WeightedExpansion):
            return expansion.votes(sample, output_signs, job)
        return super()._votes(sample, output_signs, job)
