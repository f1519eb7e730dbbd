"""Solves each output's problem to a certified tolerance, by `Descent` on blocks of samples.

Explicit terms cost no memory beyond their features. For implicit ones, the block is all the samples
if their matrix is small. Otherwise it is the free coefficients and the worst violators, and after
each round an expansion brings every score up to date (chunking; Osuna et al. 1997).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core.expansion import expand_if_it_fits
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, muted, steps
from .._core.samples import Samples
from .descent import Descent, Primal
from .design import Design
from .gradient import descend_by_products
from .problem import TOLERANCE, Block, Problem, Solution

_FIRST_BLOCK = 2048
_MAX_BLOCK = 10_000
_MAX_ROUNDS = 1000
# A solve gives up after the work of this many passes, and at least about this many nanoseconds.
_MAX_PASSES, _LEAST_BUDGET = 2000, 1e10


class Task(NamedTuple):
    """One output's problem, the design of its features, and any coefficients near its solution."""

    problem: Problem
    design: Design
    start: Floats | None = None


class Output:
    """One output's coefficients so far. `offsets` are its scores under the implicit terms."""

    def __init__(self, task: Task, solver: "Solver") -> None:
        self.problem, self.design, _ = task
        n = len(solver.samples)
        self.coef, self.offsets = np.zeros((2, n))
        cost_per_row = 20 + (solver.implicit is not None) * min(n, _MAX_BLOCK) // 10
        self.budget = max(_MAX_PASSES * (self.design.n_entries + n * cost_per_row), _LEAST_BUDGET)
        self.seed = solver.seed
        self.intercept = 0.0
        self.gap = np.inf
        self.n_rounds = 0

    def measure(self, job: Job) -> None:
        self.scores = Primal(self.design, self.coef, job).scores(job) + self.offsets
        with np.errstate(invalid="ignore"):
            self.gap = self.problem.gap(self.coef, self.scores)
        if not np.isfinite(self.scores).all():
            raise OverflowError("The scores pass float64 in training. Use normalize=True")
        self.intercept = self.problem.intercept(self.coef, self.scores)

    def is_open(self, tolerance: float) -> bool:
        return self.gap > tolerance and self.budget > 0 and self.n_rounds < _MAX_ROUNDS

    def descend(self, block: Block, tolerance: float, job: Job) -> None:
        primal = Primal(self.design, self.coef, job)
        descent = Descent(primal, self, block, self.seed + self.n_rounds)
        gradients = descent.solve(tolerance, job)
        self.coef[block.samples] += self.problem.balancing(self.coef, block.samples, gradients)
        self.problem.snap(self.coef)
        self.budget = descent.budget
        self.n_rounds += 1

    def choose_block(self, capacity: int) -> Integers:
        at_least, at_most = self.problem.intercept_bounds(self.coef, self.scores)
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
        scores = self.scores + self.intercept
        return Solution(self.coef, self.intercept, self.gap <= tolerance, scores)


def _block(design: Design, samples: Integers, gram: Floats | None, job: Job) -> Block:
    weights = np.zeros(len(design.diagonal))
    weights[samples] = 1 / len(samples)
    diagonal = design.diagonal[samples]
    means = Primal(design, weights, job).scores(job)[samples]
    if gram is None:
        return Block(samples, diagonal, means)
    return Block(samples, diagonal + gram.diagonal(), means + gram.mean(axis=1), gram)


class Solver:
    """Solves for the sum of each task's design and the `implicit` kernel.

    If `is_whole`, it has that kernel's matrix as `gram`, or there is no such kernel.
    """

    def __init__(
        self, implicit: Kernel | None, samples: Samples, n_outputs: int, job: Job, seed: int = 0
    ) -> None:
        self.implicit = implicit
        self.samples = samples
        self.job = job
        self.seed = seed
        self.capacity = len(samples) if implicit is None else implicit._max_gram_size(samples)
        with muted(job):
            self.product = None if implicit is None else implicit._product(samples, n_outputs, job)
        self.is_whole = len(samples) <= self.capacity and self.product is None

    @cached_property
    def gram(self) -> Floats | None:
        with muted(self.job):
            return None if self.implicit is None else self.implicit._gram(self.samples, self.job)

    def solve(self, tasks: Sequence[Task], tolerance: float = TOLERANCE) -> list[Solution]:
        """Return each task's solution. If `is_whole`, the tasks must share one design."""
        if self.product is not None:
            return [self._by_products(task, tolerance) for task in steps(self.job, tasks)]
        if not self.is_whole:
            return self._in_blocks([Output(task, self) for task in tasks], tolerance)
        with muted(self.job):
            whole = _block(tasks[0].design, np.arange(len(self.samples)), self.gram, self.job)

        def solve_one(index: int, job: Job) -> Solution:
            output = Output(tasks[index], self)
            while output.is_open(tolerance):
                inner = tolerance / 2 * 0.7 ** min(output.n_rounds, 10)
                output.descend(whole._replace(offsets=output.offsets), inner, job)
                if self.gram is not None:
                    output.offsets = np.einsum("ij,j", self.gram, output.coef)
                output.measure(job)
            return output.solution(tolerance)

        return self.job.map(solve_one, len(tasks))

    def _by_products(self, task: Task, tolerance: float) -> Solution:
        def product(coef: Floats, job: Job) -> Floats:
            assert self.product is not None
            return self.product(coef, job) + Primal(task.design, coef, job).scores(job)

        start = 0 if task.start is None else task.start
        return descend_by_products(task.problem, product, self.job, start, tolerance)

    def _in_blocks(self, outputs: list[Output], tolerance: float) -> list[Solution]:
        job = self.job
        start, share = job.done, job.share
        with muted(job):
            for output in outputs:
                output.measure(job)
            while open_outputs := [output for output in outputs if output.is_open(tolerance)]:
                self._solve_a_block_each(open_outputs, tolerance)
                gaps = np.clip([output.gap for output in outputs], tolerance, 1)
                job.done = max(job.done, start + share * np.log(gaps).mean() / np.log(tolerance))
        return [output.solution(tolerance) for output in outputs]

    def _solve_a_block_each(self, outputs: list[Output], tolerance: float) -> None:
        implicit, samples, job = self.implicit, self.samples, self.job
        assert implicit is not None
        changes = np.array([-output.coef for output in outputs])
        for output in outputs:
            chosen = output.choose_block(max(min(self.capacity, _MAX_BLOCK), 2))
            block = _block(output.design, chosen, implicit._gram(samples.take(chosen), job), job)
            inner = max(output.gap / 50, tolerance / 4)
            output.descend(block._replace(offsets=output.offsets[chosen]), inner, job)
            del block  # before the next one is made
        changes += [output.coef for output in outputs]
        changed = np.flatnonzero(changes.any(axis=0))
        expansion = expand_if_it_fits(implicit, samples.take(changed), changes[:, changed], job)
        for output, scores in zip(outputs, expansion.scores(samples, job).T, strict=True):
            output.offsets += scores
            output.measure(job)
