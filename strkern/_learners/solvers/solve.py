"""Solves each output's problem to a certified tolerance, by `Descent` on blocks of samples.

The terms that have features cost no memory beyond those. For the rest, the block is all the samples
if their matrix is small. Otherwise it is the free coefficients and the worst violators, and after
each round the rest's expansion brings every score up to date (chunking; Osuna et al. 1997).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core.expansion import expand_if_it_fits
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.progress import muted, steps
from ..._core.runtime.types import Floats, Integers
from ..._core.samples.containers import Samples
from .descent import Descent
from .design import Design
from .gradient import descend_by_products
from .primal import Primal
from .problem import TOLERANCE, Block, Problem, Solution

_OVERFLOW = "The scores pass float64 in training. Use normalize=True"
_FIRST_BLOCK = 2048
_MAX_BLOCK = 10_000
_MAX_ROUNDS = 1000
# A solve gives up after the work of this many passes, and at least about this many nanoseconds.
_MAX_PASSES, _LEAST_BUDGET = 2000, 1e10


@dataclass(eq=False)
class _Output:
    """One output's coefficients so far. `offsets` are its scores under the rest."""

    problem: Problem
    design: Design
    coef: Floats
    offsets: Floats
    budget: float
    seed: int
    intercept: float = 0.0
    gap: float = np.inf
    n_rounds: int = 0

    def measure(self, job: Job) -> None:
        self.scores = Primal(self.design, self.coef, job).scores(job) + self.offsets
        with np.errstate(invalid="ignore"):
            self.gap = self.problem.gap(self.coef, self.scores)
        if not np.isfinite(self.scores).all():
            raise OverflowError(_OVERFLOW)
        self.intercept = self.problem.intercept(self.coef, self.scores)

    def is_open(self, tolerance: float) -> bool:
        return self.gap > tolerance and self.budget > 0 and self.n_rounds < _MAX_ROUNDS

    def start_descent(self, block: Block, job: Job) -> tuple[Primal, Descent]:
        primal, seed = Primal(self.design, self.coef, job), self.seed + self.n_rounds
        return primal, Descent(primal, self.problem, block, self.intercept, self.budget, seed)

    def descend(self, block: Block, tolerance: float, job: Job) -> None:
        _, descent = self.start_descent(block, job)
        descent.solve(tolerance, job)
        self.coef[block.samples] += self.problem.balancing(
            self.coef, block.samples, descent.gradients()
        )
        self.problem.snap(self.coef)
        self.budget, self.n_rounds = descent.budget, self.n_rounds + 1

    def choose_block(self, capacity: int) -> Integers:
        at_least, at_most = self.problem.wishes(self.coef, self.scores)
        is_free = at_least == at_most
        size = min(max(_FIRST_BLOCK, 2 * int(is_free.sum())), capacity)
        # Half want to rise and half to fall, or the constraint could hold them all still.
        shuffled = np.random.default_rng(self.n_rounds).permutation(len(is_free))
        rising = shuffled[np.argsort(-at_least[shuffled], kind="stable")]
        falling = shuffled[np.argsort(at_most[shuffled], kind="stable")]
        by_need = np.column_stack([rising, falling]).ravel()
        n_urgent = max(size - int(is_free.sum()), size // 4, 2)
        wanted = np.concatenate([by_need[:n_urgent], shuffled[is_free[shuffled]], by_need])
        return np.sort(wanted[np.sort(np.unique(wanted, return_index=True)[1])[:size]])

    def solution(self, tolerance: float) -> Solution:
        return Solution(self.coef, self.intercept, self.gap <= tolerance)


def _block(design: Design, samples: Integers, gram: Floats | None, job: Job) -> Block:
    weights = np.zeros(len(design.diagonal))
    weights[samples] = 1 / len(samples)
    diagonal, means = design.diagonal[samples], Primal(design, weights, job).scores(job)[samples]
    if gram is None:
        return Block(samples, diagonal, means)
    return Block(samples, diagonal + gram.diagonal(), means + gram.mean(axis=1), gram)


class Task(NamedTuple):
    """One output's problem, the design of its features, and where to start."""

    problem: Problem
    design: Design
    start: Solution | None = None


class Solver:
    """For the sum of each task's design and `rest`, whose matrix it keeps if that is small."""

    def __init__(
        self, rest: Kernel | None, samples: Samples, n_outputs: int, job: Job, seed: int = 0
    ) -> None:
        self.rest, self.samples, self.job, self.seed = rest, samples, job, seed
        self.capacity = len(samples) if rest is None else rest._max_gram_size(samples)
        with muted(job):
            self.product = None if rest is None else rest._product(samples, n_outputs, job)
            self.is_whole, self.gram = len(samples) <= self.capacity and not self.product, None
            if rest is not None and self.is_whole:
                self.gram = rest._gram(samples, job)

    def _by_products(self, task: Task, tolerance: float, watch: Integers) -> Solution:
        def product(coef: Floats, job: Job) -> Floats:
            assert self.product is not None
            return self.product(coef, job) + Primal(task.design, coef, job).scores(job)

        start = np.zeros(len(self.samples)) if task.start is None else task.start.coef
        solution, scores = descend_by_products(task.problem, product, start, tolerance, self.job)
        return solution._replace(watched=scores[watch] + solution.intercept)

    def _begin(self, task: Task) -> _Output:
        n, start = len(self.samples), task.start
        cost_per_row = 20 + (self.rest is not None) * min(n, _MAX_BLOCK) // 10
        budget = max(_MAX_PASSES * (task.design.n_entries + n * cost_per_row), _LEAST_BUDGET)
        output = _Output(task.problem, task.design, np.zeros(n), np.zeros(n), budget, self.seed)
        if start is not None and self.is_whole:
            output.coef, output.intercept = start.coef.copy(), start.intercept
            if self.gram is not None and start.coef.any():
                output.offsets = np.einsum("ij,j", self.gram, output.coef)
        return output

    def exactly(self, tasks: Sequence[Task], tolerance: float = TOLERANCE) -> list[Solution]:
        """With a certified gap. The tasks share one design."""
        if self.product is not None:
            nobody = np.empty(0, int)
            return [self._by_products(task, tolerance, nobody) for task in steps(self.job, tasks)]
        if not self.is_whole:
            return [output.solution(tolerance) for output in self._in_blocks(tasks, tolerance)]
        with muted(self.job):
            whole = _block(tasks[0].design, np.arange(len(self.samples)), self.gram, self.job)

        def solve_one(index: int, job: Job) -> Solution:
            output = self._begin(tasks[index])
            while output.is_open(tolerance):
                inner = tolerance / 2 * 0.7 ** min(output.n_rounds, 10)
                output.descend(whole._replace(offsets=output.offsets), inner, job)
                if self.gram is not None:
                    output.offsets = np.einsum("ij,j", self.gram, output.coef)
                output.measure(job)
            return output.solution(tolerance)

        return self.job.map(solve_one, len(tasks))

    def roughly(
        self, task_of: Callable[[int], Task], n_outputs: int, tolerance: float, watch: Integers
    ) -> list[Solution]:
        """For problems with a ridge, which need no centring, and no certificate to predict well."""
        if self.product is not None:
            outputs_in_turn = steps(self.job, range(n_outputs))
            return [self._by_products(task_of(i), tolerance, watch) for i in outputs_in_turn]
        if not self.is_whole:
            outputs = self._in_blocks(list(map(task_of, range(n_outputs))), tolerance)
            return [
                o.solution(tolerance)._replace(watched=o.scores[watch] + o.intercept)
                for o in outputs
            ]
        n = len(self.samples)
        matrix_part = _block(Design.empty(n), np.arange(n), self.gram, self.job)

        def solve_one(index: int, job: Job) -> Solution:
            output = self._begin(task_of(index))
            diagonal = matrix_part.diagonal + output.design.diagonal
            block = matrix_part._replace(diagonal=diagonal, offsets=output.offsets)
            primal, descent = output.start_descent(block, job)
            descent.solve(tolerance, job)
            watched = primal.scores_of(watch) + output.offsets[watch] + descent.intercept
            if not (np.isfinite(output.coef).all() and math.isfinite(descent.intercept)):
                raise OverflowError(_OVERFLOW)
            return Solution(output.coef, descent.intercept, descent.converged, watched)

        return self.job.map(solve_one, n_outputs)

    def _in_blocks(self, tasks: Sequence[Task], tolerance: float) -> list[_Output]:
        rest, samples, job = self.rest, self.samples, self.job
        assert rest is not None
        capacity, outputs = max(min(self.capacity, _MAX_BLOCK), 2), list(map(self._begin, tasks))
        start, share = job.done, job.share
        with muted(job):
            for output in outputs:
                output.measure(job)
            while open_outputs := [output for output in outputs if output.is_open(tolerance)]:
                changes = np.array([-output.coef for output in open_outputs])
                for output in open_outputs:
                    chosen = output.choose_block(capacity)
                    block = _block(
                        output.design, chosen, rest._gram(samples.take(chosen), job), job
                    )
                    inner = max(output.gap / 50, tolerance / 4)
                    output.descend(block._replace(offsets=output.offsets[chosen]), inner, job)
                    del block  # before the next one is made
                changes += [output.coef for output in open_outputs]
                changed = np.flatnonzero(changes.any(axis=0))
                expansion = expand_if_it_fits(rest, samples.take(changed), changes[:, changed], job)
                for output, scores in zip(
                    open_outputs, expansion.scores(samples, job).T, strict=True
                ):
                    output.offsets += scores
                    output.measure(job)
                gaps = np.clip([output.gap for output in outputs], tolerance, 1)
                job.done = max(job.done, start + share * np.log(gaps).mean() / np.log(tolerance))
        return outputs


def solve(
    problems: Sequence[Problem],
    design: Design,
    rest: Kernel | None,
    samples: Samples,
    job: Job,
    tolerance: float = TOLERANCE,
) -> list[Solution]:
    """`Solver.exactly`, from zero."""
    tasks = [Task(problem, design) for problem in problems]
    return Solver(rest, samples, len(tasks), job).exactly(tasks, tolerance)
