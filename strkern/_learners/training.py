"""One fit's samples, with the kernel laid out for the solvers under any weighting."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from .._core.gram.output import diagonal
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.progress import muted, part_of
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Samples
from .solvers.design import Design, lay_out, split_by_features
from .solvers.solve import Solver
from .weighting.statistics import Recipe
from .weighting.weighted import Weighable, Weighting

_SAMPLES_FOR_THE_SPREAD = 200


class Training:
    """`members` has a sparse row of samples for each output's class, which may be empty."""

    def __init__(
        self,
        kernel: Kernel,
        samples: Samples,
        members: Any,
        recipe: Recipe | None,
        job: Job,
        seed: int = 0,
    ) -> None:
        self.samples, self.job, self.seed, self.weighable = samples, job, seed, None
        listed, rest = split_by_features(kernel)
        self.recipe = None if listed is None else recipe
        with part_of(job, 0.25):
            if listed is None or recipe is None:
                self.plain, rest = lay_out(kernel, samples, job)
            else:
                self.weighable = Weighable(listed, samples, members, job)
        self.solver = Solver(rest, samples, members.shape[0], job, seed)

    def weigh(self, held_out: Integers) -> Weighting | None:
        if self.weighable is None or self.recipe is None:
            return None
        with muted(self.job):
            return Weighting(self.weighable, self.recipe, self.job, held_out)

    def designs(self, weighting: Weighting | None) -> Callable[[int], Design]:
        """By output."""
        if weighting is None:
            return lambda _: self.plain
        group = lru_cache(2)(lambda number: weighting.group(number, Job(1, self.job.simd)))
        return lambda output: weighting.design(
            group(output // weighting.width), output % weighting.width
        )

    @cached_property
    def self_values(self) -> Floats:
        """Under idf alone, where there is a weighting."""
        if self.weighable is None:
            values = self.plain.diagonal
        else:
            raw = [term.self_values for term in self.weighable.terms]
            scales = self.weighable.features.scale_rule(raw)
            values = np.sum([v * s * s for v, s in zip(raw, scales, strict=True)], axis=0)
        if self.solver.gram is not None:
            return np.asarray(values + self.solver.gram.diagonal())
        with muted(self.job):
            rest = self.solver.rest
            return (
                values if rest is None else values + diagonal(rest._matrix, self.samples, self.job)
            )

    def spread(self) -> float:
        """The mean self-value, taken about the mean for terms with no features."""
        spread, rest, samples = float(self.self_values.mean()), self.solver.rest, self.samples
        if rest is not None:
            some = np.unique(np.linspace(0, len(samples) - 1, _SAMPLES_FOR_THE_SPREAD).astype(int))
            with muted(self.job):
                spread = (
                    self.self_values[some].mean() - rest._gram(samples.take(some), self.job).mean()
                )
        return float(f"{spread:.2g}") if 1e-12 * self.self_values.mean() < spread < np.inf else 1.0
