"""The classifier's third stage: the squared hinge, without each holdout and then with all."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from .._core.gram import squared_norms
from .._core.gram.output import write
from .._core.runtime import Floats, Integers, Job, muted, spans, steps
from .._solvers.design import Design
from .._solvers.problem import Problem, Solution, sum_to_zero
from .._solvers.solve import Solver, Task
from .lane_table import LaneTable
from .lanes import LaneDescent
from .targets import OneVsRestProblem
from .training_set import TrainingSet
from .weighting import FeatureWeights, LaneTerms, lane_count, output_groups

# The lanes' root mean square violation: with a weighting, without one, and for held-out scores.
_WEIGHTED_TOLERANCE = 0.07
_UNWEIGHTED_TOLERANCE = 0.003
_HOLDOUT_TOLERANCE = 0.25
# The other solvers' largest violation: for the model, and for held-out scores.
_GAP = 0.01
_HOLDOUT_GAP = 0.1
# A sample whose C is as small as this implies has no effect.
_MAX_RIDGE = 1e30
_MAX_C = 1e100


@dataclass(eq=False)
class HingeFit:
    """`weights` are as `learn_weights` gives them, or none if there is no weighting."""

    problem: OneVsRestProblem
    training: TrainingSet
    holdouts: list[Integers]
    weights: list[FeatureWeights]
    C: float
    seed: int

    def solve(self) -> tuple[list[Solution], list[Floats]]:
        """Return a solution for each output, and each holdout's scores with a column for each."""
        training, n_outputs = self.training, self.problem.members.shape[0]
        # Each stage has the samples that it holds out. The last holds out none.
        self.stages = [*self.holdouts, np.empty(0, np.int64)]
        solver = Solver(training.implicit, training.samples, n_outputs, training.job, self.seed)
        solutions, scores = self.in_lanes() if solver.is_whole else self.output_by_output(solver)
        return list(map(training.vectors.uncenter, solutions)), scores

    def _sample_C(self, outputs: slice) -> tuple[Floats, Floats]:
        """Return each sample's sign, and its C, with a column for each of these outputs."""
        in_class = self.problem.members[outputs].T.toarray(order="C")
        weights = self.problem.weights(in_class, slice(None), outputs)
        return 2.0 * in_class - 1, np.minimum(weights, _MAX_C / self.C) * self.C

    def output_by_output(self, solver: Solver) -> tuple[list[Solution], list[Floats]]:
        """Solve where the implicit terms have no whole matrix."""
        training, job = self.training, self.training.job
        signs, sample_C = self._sample_C(slice(None))
        others = training.unweighted.plus(Design.of_vectors(training.vectors.dense, job))
        solutions: list[Solution] = []
        scores = []
        for stage in steps(job, range(len(self.stages))):
            held_out = self.stages[stage]
            designs = [others] * signs.shape[1]
            if self.weights:
                designs = [others.plus(design) for design in self.weights[stage].designs(job)]
            is_used = ~np.isin(np.arange(len(signs)), held_out)
            problems = map(Problem.squared_hinge, signs.T, sample_C.T * is_used)
            starts = (each.coef for each in solutions) if solutions else repeat(None)
            tasks = list(map(Task, problems, designs, starts))
            solutions = solver.solve(tasks, _HOLDOUT_GAP if len(held_out) else _GAP)
            scores.append(np.array([each.scores for each in solutions]).T[held_out])
        return solutions, scores[:-1]

    def in_lanes(self) -> tuple[list[Solution], list[Floats]]:
        job = self.training.job
        groups = output_groups(self.problem.members.shape[0])
        stages = range(len(self.stages))
        with muted(job):
            self.dense = self._dense_terms()
        # One group would be one task, so the model is trained beside its calibration; unless so
        # little is held out that the model can go on from there at no cost.
        n_held_out = sum(map(len, self.stages))
        calibrates_in_parallel = len(groups) == 1 and n_held_out > len(self.training.samples) / 100
        runs = [stages[-1:], stages[:-1]] if calibrates_in_parallel else [stages]
        tasks = [(outputs, run) for outputs in groups for run in runs]
        results = job.map(lambda task, job: self._solve_group(*tasks[task], job), len(tasks))
        solutions = [solution for group, _ in results for solution in group]
        by_stage = zip(*(scores for _, scores in results if scores), strict=True)
        return solutions, list(map(np.hstack, by_stage))

    @cached_property
    def _unit(self) -> float:
        """What the kernel is divided by to suit float32. A power of 4 changes no digit."""
        return float(4.0 ** round(math.log(self.training.spread, 4)))

    def _dense_terms(self) -> tuple[Floats, Floats, Floats]:
        """Return the vectors, the centred matrix, and each sample's product with its origin."""
        training, implicit = self.training, self.training.implicit
        vectors = (training.vectors.dense / math.sqrt(self._unit)).astype(np.float32, order="C")
        if implicit is None:
            return vectors, np.empty((0, 0), np.float32), np.empty(0)
        n = len(training.samples)
        # Centring would expose the rounding of values that are far larger than their spread.
        is_far = training.self_values.mean() > 100 * training.spread
        gram = np.empty((n, n), np.float64 if is_far else np.float32)
        write((implicit * (1 / self._unit))._matrix, training.samples, None, gram, training.job)
        origin = gram[training.references].mean(axis=0)
        shifts = origin - origin[training.references].mean()

        def center(band: int, _: Job) -> None:
            gram[bands[band]] -= origin
            gram[bands[band]] -= shifts[bands[band], None]

        bands = spans(n, 16)
        training.job.map(center, len(bands))
        return vectors, gram.astype(np.float32, copy=False), origin.astype(float)

    def _lane_terms(self, outputs: slice, job: Job) -> LaneTerms:
        """Return the weighted terms and then the unweighted ones, in the lanes' unit."""
        n_lanes = lane_count(self.problem.members.shape[0])
        design = self.training.unweighted
        tables = [
            LaneTable(t.statistics.shared, t.weights, n_lanes, None, 0, job) for t in design.terms
        ]
        scales = [term.scales[:, None] for term in design.terms]
        vectors, gram, _ = self.dense
        singleton_values = design.singleton_values[:, None]
        diagonal = design.diagonal[:, None]
        if self.weights:
            weighted = self.weights[-1].lane_terms(outputs, job)
            tables = weighted.tables + tables
            scales = weighted.scales + scales
            singleton_values = singleton_values + weighted.singleton_values
            diagonal = diagonal + weighted.diagonal
        dense_values = squared_norms(vectors) + (np.maximum(gram.diagonal(), 0) if gram.size else 0)
        scales = [each / math.sqrt(self._unit) for each in scales]
        diagonal = diagonal / self._unit + dense_values[:, None]
        return LaneTerms(tables, scales, singleton_values / self._unit, diagonal)

    def _solve_group(
        self, outputs: slice, stages: range, job: Job
    ) -> tuple[list[Solution], list[Floats]]:
        """Take one descent through these stages. Only the very last gives solutions."""
        terms = self._lane_terms(outputs, job)
        signs, sample_C = self._sample_C(outputs)
        n_outputs = signs.shape[1]
        with np.errstate(over="ignore", divide="ignore"):
            ridge = np.minimum(0.5 / self._unit / sample_C, _MAX_RIDGE)
        n_spare = lane_count(self.problem.members.shape[0]) - n_outputs
        signs = np.pad(signs * (ridge < _MAX_RIDGE), [(0, 0), (0, n_spare)])
        ridge = np.pad(ridge, [(0, 0), (0, n_spare)], constant_values=1)
        vectors, gram, origin = self.dense
        descent = LaneDescent(terms, signs, ridge, self.seed, vectors, gram)
        del signs, sample_C, ridge
        tolerance = _WEIGHTED_TOLERANCE if self.weights else _UNWEIGHTED_TOLERANCE
        scores = []
        for stage in stages:
            if len(held_out := self.stages[stage]):
                descent.solve(held_out, _HOLDOUT_TOLERANCE * tolerance / _WEIGHTED_TOLERANCE, job)
                by_lane = self._holdout_scores(descent, terms, outputs, stage, job)
                scores.append(by_lane[:, :n_outputs])
        if len(held_out):
            return [], scores
        converged = descent.solve(held_out, tolerance, job)
        coef, intercepts = descent.coef()
        if not (np.isfinite(coef).all() and np.isfinite(intercepts).all()):
            raise OverflowError("The scores pass float32 in training. Use normalize=True")
        solutions = []
        for lane, intercept in zip(coef[:n_outputs], intercepts.tolist(), strict=False):
            rounding = 0.0
            if gram.size:
                lane = sum_to_zero(lane)
                intercept -= (lane * origin).sum()
                rounding = np.finfo(float).eps * np.abs(lane * origin).sum()
            lane = lane if 1e-20 < self._unit < 1e20 else lane.astype(float)
            solutions.append(Solution(lane / self._unit, intercept, converged and rounding < _GAP))
        return solutions, scores

    def _holdout_scores(
        self, descent: LaneDescent, terms: LaneTerms, outputs: slice, stage: int, job: Job
    ) -> Floats:
        """Return the held-out samples' scores, under weights that have not seen their classes."""
        held_out = self.stages[stage]
        tables = list(terms.tables)
        scales = [each[held_out] for each in terms.scales]
        if self.weights:
            weighted = self.weights[stage].lane_terms(outputs, job)
            for t, table in enumerate(weighted.tables):
                table.copy_model(tables[t])
                tables[t] = table
                scales[t] = weighted.scales[t] / math.sqrt(self._unit)
        by_term = (table.scores(held_out, job) * s for table, s in zip(tables, scales, strict=True))
        return np.asarray(sum(by_term, descent.dense_scores(held_out)))
