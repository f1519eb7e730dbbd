"""Chooses how to train an SVM. Costs are rough nanoseconds."""

import numpy as np

from ..._core.gram.output import diagonal
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.progress import muted, part_of, steps
from ..._core.runtime.types import Floats
from ..._core.samples.containers import Samples
from .design import Design, lay_out
from .gradient import descend_by_products
from .libsvm import solve_by_libsvm
from .problem import TOLERANCE, Problem, Solution
from .solve import solve

SOLVERS = ("libsvm", "descent")
# Up to here libsvm is over in a moment, and listing the features would not pay.
SMALL = 2000
# Features serve any size, so beside them a matrix is allowed less memory.
_MAX_MATRIX_BESIDE_FEATURES = 11_000


def choose_solver(design: Design, n_outputs: int) -> str:
    """For a kernel that is all features, and whose matrix would fit."""
    n = len(design.diagonal)
    matrix = 6.0 * n * n
    for term in design.terms:
        frequencies = term.rows.frequencies(len(term.weights)).astype(float)
        matrix += np.minimum(frequencies**2 / 2, n * n / 200).sum()
    # Against the rest, a class has fewer support samples the more classes there are.
    by_libsvm = matrix + 25 * n * n * n_outputs**0.2
    by_descent = 110 * (design.n_entries + 20 * n) * n_outputs**0.5
    return "libsvm" if by_libsvm < by_descent and n <= _MAX_MATRIX_BESIDE_FEATURES else "descent"


def solve_svm(
    kernel: Kernel, samples: Samples, signs: Floats, C: float, weights: Floats, job: Job
) -> tuple[list[Solution], Floats]:
    """A solution for each row of `signs`, and the samples' self-values. Weights are positive."""
    n, fits = len(samples), len(samples) <= kernel._max_gram_size(samples)
    with muted(job):
        product = kernel._product(samples, len(signs), job)
    if product is not None:
        solutions = [
            descend_by_products(
                Problem.hinge(row, C * weights), product, np.zeros(n), TOLERANCE, job
            )[0]
            for row in steps(job, list(signs))
        ]
        if not fits or all(solution.converged for solution in solutions):
            # A sample with no features has a product of zero with anything.
            return solutions, np.abs(product(np.ones(n), job))
    if not (fits and (n <= SMALL or not kernel._has_features)):
        design, rest = lay_out(kernel, samples, job)
        if not fits or (rest is None and choose_solver(design, len(signs)) == "descent"):
            self_values = design.diagonal
            with muted(job):
                if rest is not None:
                    self_values = self_values + diagonal(rest._matrix, samples, job)
            problems = [Problem.hinge(row, C * weights) for row in signs]
            solutions = solve(problems, design, rest, samples, job)
            # Steps of one coefficient crawl where a sample has both labels and C is huge.
            if not fits or all(solution.converged for solution in solutions):
                return solutions, self_values
        del design
    with part_of(job, 0.5):
        gram = kernel._gram(samples, job)
    with part_of(job, 0.5):
        return solve_by_libsvm(gram, signs, C, weights, job), gram.diagonal().copy()
