"""What a classifier is to learn, and its two stages: without some samples, and then with all."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from .._core.runtime.job import Job
from .._core.runtime.progress import steps
from .._core.runtime.types import Floats, Integers
from .calibration import calibrate, holdouts
from .labels import Targets, check_sample_weight, check_two_classes, class_weights
from .solvers.problem import Problem, Solution
from .solvers.solve import Task
from .training import Training
from .weighting.lanes import LaneDescent
from .weighting.weighted import Weighting

# Where each solver stops: for the final model, and for one that only calibrates.
_LARGEST_VIOLATIONS = 0.01, 0.1
_MEAN_VIOLATIONS = 0.05, 0.15
# A sample whose price is as small as this implies has no effect.
_MAX_RIDGE = np.float32(1e30)


@dataclass
class Lesson:
    """What is to be learned of the `kept` samples. `members` has a row for each output."""

    kept: Integers
    classes: Any
    members: Any
    weights: Floats
    by_side: Floats  # for each output, the factors of the samples outside its class and in it
    is_multilabel: bool

    @classmethod
    def of(cls, targets: Targets, class_weight: Any, sample_weight: Any) -> Self:
        classes, is_multilabel = targets.members, targets.form != "one"
        sizes, n = np.diff(classes.indptr), classes.shape[1]
        weights = check_sample_weight(sample_weight, n)
        by_class = class_weights(class_weight, targets.classes.tolist(), sizes)
        by_side = np.ones((len(sizes), 2))
        if not is_multilabel:
            weights = weights * (by_class @ classes)
        elif isinstance(class_weight, str):
            by_side = n / 2 / np.maximum(np.column_stack([n - sizes, sizes]), 1)
        else:
            by_side[:, 1] = by_class
        kept = np.flatnonzero(weights)
        classes = classes[:, kept]
        check_two_classes(
            len(kept) if is_multilabel else int(np.count_nonzero(np.diff(classes.indptr)))
        )
        members = classes[[1]] if len(sizes) == 2 and not is_multilabel else classes
        return cls(kept, classes, members, weights[kept], by_side, is_multilabel)

    def solve(
        self, training: Training, C: float, starts: list[Solution] | None, held_out: Integers
    ) -> tuple[list[Solution], Weighting | None]:
        """Without the samples that are `held_out`, whose scores the solutions have."""
        (n_outputs, n), prices = self.members.shape, C * self.weights
        prices[held_out], weighting = 0, training.weigh(held_out)
        if starts is None:
            coef = np.zeros(n)
            starts = [Solution(coef, 2 * size / n - 1) for size in np.diff(self.members.indptr)]
        if weighting is not None and training.solver.rest is None:
            solve = partial(self._in_lanes, weighting, prices, starts, training.seed)
            groups = training.job.map(solve, weighting.n_groups)
            return [solution for group in groups for solution in group][:n_outputs], weighting
        design_of = training.designs(weighting)

        def task_of(output: int) -> Task:
            sides = self.members[[output]].toarray()[0] * 1
            problem = Problem.squared_hinge(2.0 * sides - 1, prices * self.by_side[output][sides])
            return Task(problem, design_of(output), starts[output])

        tolerance = _LARGEST_VIOLATIONS[len(held_out) > 0]
        return training.solver.roughly(task_of, n_outputs, tolerance, held_out), weighting

    def _in_lanes(
        self,
        weighting: Weighting,
        prices: Floats,
        starts: list[Solution],
        seed: int,
        number: int,
        job: Job,
    ) -> list[Solution]:
        group, outputs = weighting.group(number, job), weighting.outputs(number)
        outside, inside = self.by_side[outputs].T.astype(np.float32)
        with np.errstate(over="ignore", divide="ignore"):
            ridge = np.minimum(0.5 / prices, _MAX_RIDGE).astype(np.float32)[:, None]
            ridge = np.minimum(ridge / np.where(group.in_class, inside, outside), _MAX_RIDGE)
        signs = (2 * group.in_class.astype(np.float32) - 1) * (ridge < _MAX_RIDGE)
        coef = np.array([starts[output].coef for output in outputs], np.float32).T
        intercepts = np.array([starts[output].intercept for output in outputs])
        ridge[signs == 0] = 0
        descent = LaneDescent(*group[:4], signs, ridge, coef, intercepts, seed)
        coef = descent.solve(_MEAN_VIOLATIONS[len(weighting.held_out) > 0], job).T.copy()
        if not (np.isfinite(coef).all() and np.isfinite(intercepts).all()):
            raise OverflowError("The scores pass float32 in training. Use normalize=True")
        watched = descent.scores_of(weighting.held_out).T
        return [
            Solution(own, float(intercept), descent.converged, scores)
            for own, intercept, scores in zip(coef, intercepts, watched, strict=True)
        ]

    def calibrate(
        self, training: Training, C: float, random: np.random.RandomState
    ) -> tuple[list[Solution] | None, float, float]:
        """Solutions to start from, and the slope and shift that fit the held-out scores."""
        parts, solutions = holdouts(self.classes, random), None
        scores = [np.empty((0, self.members.shape[0]))]
        for held_out in steps(training.job, parts):
            solutions, _ = self.solve(training, C, None, held_out)
            scores.append(np.array([solution.watched for solution in solutions]).T)
        held_out = np.concatenate([np.empty(0, int), *parts])
        truth = self.members[:, held_out].toarray().T * 1.0
        fitted = calibrate(np.vstack(scores), truth, self.weights[held_out], self.is_multilabel)
        return solutions, *fitted
