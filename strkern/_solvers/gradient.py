"""Projected gradient with Barzilai-Borwein steps, for a kernel that is cheap to multiply by.

Each step costs one product. As in Dai and Fletcher (2006), the objective may rise for a while; only
if it stays high is a step cut to the best point on its line. Curvature may be negative, since an
indefinite kernel's problem is still bounded by its box.
"""

import math
from collections import deque
from typing import Any

import numpy as np

from .._core.kernel import Product
from .._core.runtime import Floats, Job
from .problem import TOLERANCE, Problem, Solution

_MAX_STEPS = 5000
_MEMORY = 20
_LONGEST_STEP = 1e10


def project(problem: Problem, point: Floats) -> Floats:
    """The nearest feasible coefficients: the point, clipped after a shift that is searched for."""
    ends = np.concatenate([point - problem.lower, point - problem.upper, point])
    ends = ends[np.isfinite(ends)]
    low, high = ends.min(), ends.max()
    shift = float(np.clip(0, low, high))
    for _ in range(200):
        coef = np.clip(point - shift, problem.lower, problem.upper)
        excess, is_free = coef.sum(), (problem.lower < coef) & (coef < problem.upper)
        if abs(excess) <= 1e-14 * np.abs(coef).sum():
            break
        low, high = (shift, high) if excess > 0 else (low, shift)
        shift += excess / max(np.count_nonzero(is_free), 1e-300)
        shift = shift if low < shift < high else (low + high) / 2
    return np.asarray(coef)


def descend_by_products(
    problem: Problem, product: Product, job: Job, start: Any = 0, tolerance: float = TOLERANCE
) -> Solution:
    coef = project(problem, np.zeros(len(problem.targets)) + start)
    done = job.done
    scores = product(coef, job) if coef.any() else np.zeros(len(coef))
    recent = deque([0.0], _MEMORY)
    moves = deque[tuple[float, float]](maxlen=2)
    step = 0.0
    for _ in range(_MAX_STEPS):
        if (gap := problem.gap(coef, scores)) <= tolerance:
            break
        gradient = scores + problem.ridge * coef - problem.targets
        gradient += problem.intercept(coef, scores)
        goal = project(problem, coef - (step or 1) * gradient)
        direction = goal - coef
        change = product(direction, job)
        # Not by BLAS, whose threads would change the sums and then spin beside ours.
        slope = float((direction * gradient).sum())
        curvature = float((direction * (change + problem.ridge * direction)).sum())
        if not math.isfinite(curvature):
            raise OverflowError("The scores pass float64 in training. Use normalize=True")
        is_cut = recent[-1] + slope + curvature / 2 > max(recent) or not step
        length = min(-slope / curvature, 1.0) if is_cut and curvature > 0 else 1.0
        coef = goal if length == 1 else coef + length * direction
        scores += length * change
        recent.append(recent[-1] + length * slope + length**2 * curvature / 2)
        moves.append((length**2 * float((direction**2).sum()), length**2 * curvature))
        distance, bend = np.sum(moves, axis=0)
        step = distance / bend if bend > 0 and curvature > 0 else 10 * (step or 1)
        step = min(step, _LONGEST_STEP)
        job.done = max(job.done, done + job.share * min(math.log(gap) / math.log(tolerance), 1))
        job.check_in()
    job.done = done
    intercept = problem.intercept(coef, scores)
    return Solution(coef, intercept, problem.gap(coef, scores) <= tolerance, scores + intercept)
