"""Solves each output's problem to a certified tolerance, by `Descent` on blocks of samples.

The terms that have features cost no memory beyond those. For the rest, the block is all the samples
if their matrix is small. Otherwise it is the free coefficients and the worst violators, and after
each round the rest's expansion brings every score up to date (chunking; Osuna et al. 1997).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._core.expansion import expand_if_it_fits
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.progress import muted
from ..._core.runtime.types import Floats, Integers
from ..._core.samples.containers import Samples
from .descent import Descent
from .design import Design
from .primal import Primal
from .problem import TOLERANCE, Block, Problem, Solution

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
    intercept: float = 0.0
    gap: float = np.inf
    n_rounds: int = 0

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
        descent = Descent(primal, self.problem, block, self.intercept, self.budget, self.n_rounds)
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


def _start(problem: Problem, design: Design, cost_per_row: int) -> _Output:
    n = len(problem.targets)
    budget = max(_MAX_PASSES * (design.n_entries + n * (20 + cost_per_row)), _LEAST_BUDGET)
    return _Output(problem, design, np.zeros(n), np.zeros(n), budget)


def solve(
    problems: Sequence[Problem],
    design: Design,
    rest: Kernel | None,
    samples: Samples,
    job: Job,
    tolerance: float = TOLERANCE,
) -> list[Solution]:
    """For the sum of the kernel that `design` lays out and `rest`."""
    n = len(samples)
    if rest is not None and n > rest._max_gram_size(samples):
        return _solve_in_blocks(problems, design, rest, samples, job, tolerance)
    with muted(job):
        gram = None if rest is None else rest._gram(samples, job)
        whole = _block(design, np.arange(n), gram, job)

    def solve_one(index: int, job: Job) -> Solution:
        output = _start(problems[index], design, 0 if gram is None else n // 10)
        while output.is_open(tolerance):
            inner = tolerance / 2 * 0.7 ** min(output.n_rounds, 10)
            output.descend(whole._replace(offsets=output.offsets), inner, job)
            if gram is not None:
                output.offsets = np.einsum("ij,j", gram, output.coef)
            output.measure(job)
        return output.solution(tolerance)

    return job.map(solve_one, len(problems))


def _solve_in_blocks(
    problems: Sequence[Problem],
    design: Design,
    rest: Kernel,
    samples: Samples,
    job: Job,
    tolerance: float,
) -> list[Solution]:
    capacity = max(min(rest._max_gram_size(samples), _MAX_BLOCK), 2)
    outputs = [_start(problem, design, capacity // 10) for problem in problems]
    start, share = job.done, job.share
    with muted(job):
        for output in outputs:
            output.measure(job)
        while open_outputs := [output for output in outputs if output.is_open(tolerance)]:
            changes = np.array([-output.coef for output in open_outputs])
            for output in open_outputs:
                chosen = output.choose_block(capacity)
                block = _block(design, chosen, rest._gram(samples.take(chosen), job), job)
                inner = max(output.gap / 50, tolerance / 4)
                output.descend(block._replace(offsets=output.offsets[chosen]), inner, job)
                del block  # before the next one is made
            changes += [output.coef for output in open_outputs]
            changed = np.flatnonzero(changes.any(axis=0))
            expansion = expand_if_it_fits(rest, samples.take(changed), changes[:, changed], job)
            for output, scores in zip(open_outputs, expansion.scores(samples, job).T, strict=True):
                output.offsets += scores
                output.measure(job)
            gaps = np.clip([output.gap for output in outputs], tolerance, 1)
            job.done = max(job.done, start + share * np.log(gaps).mean() / np.log(tolerance))
    return [output.solution(tolerance) for output in outputs]
