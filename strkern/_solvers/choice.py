"""Trains an SVM by descent, or on a whole Gram matrix by libsvm. Costs are rough nanoseconds."""

import warnings
from multiprocessing.pool import ThreadPool

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from .._core.kernel import Kernel
from .._core.runtime import Floats, Job, muted, part_of, steps
from .._core.runtime.progress import result_of
from .._core.samples import Samples
from .design import Design, Vectors, diagonal_of, lay_out
from .gradient import descend_by_products
from .problem import Problem, Solution
from .solve import Solver, Task

# Up to here libsvm is over in a moment, and listing the features would not pay.
SMALL = 2000
# Features serve any size, so beside them a matrix is allowed less memory.
_MAX_MATRIX_BESIDE_FEATURES = 11_000
# Any larger C is as good as a hard margin, and could overflow.
_MAX_C = 1e100
# Left alone, libsvm can run for hours. A step costs about a nanosecond a sample, or several.
_MAX_STEPS, _MAX_WORK = 10**7, 2 * 10**10
_MAX_GAP = 0.05


def choose_solver(design: Design, n_outputs: int) -> str:
    """For a kernel that is all features, and whose matrix would fit."""
    n = len(design.diagonal)
    matrix = 6.0 * n * n
    for term in design.terms:
        frequencies = term.statistics.frequencies.astype(float)
        matrix += np.minimum(frequencies**2 / 2, n * n / 200).sum()
    # Against the rest, a class has fewer support samples the more classes there are.
    by_libsvm = matrix + 25 * n * n * n_outputs**0.2
    by_descent = 110 * (design.n_entries + 20 * n) * n_outputs**0.5
    return "libsvm" if by_libsvm < by_descent and n <= _MAX_MATRIX_BESIDE_FEATURES else "descent"


def solve_svm(
    kernel: Kernel, samples: Samples, signs: Floats, C: float, weights: Floats, job: Job
) -> tuple[list[Solution], Floats]:
    """Return a solution for each row of `signs`, and the self-values. Weights are positive."""
    vectors, others = Vectors.split(kernel, samples, job)
    sample_C = np.minimum(weights, _MAX_C / C) * C
    problems = [Problem.hinge(row, sample_C) for row in signs]
    n = len(samples)
    fits = n <= kernel._max_gram_size(samples)

    def is_final(solutions: list[Solution]) -> bool:
        # Steps of one coefficient crawl where a sample has both labels and C is huge.
        return not fits or all(solution.converged for solution in solutions)

    with muted(job):
        product = kernel._product(samples, len(signs), job)
    if product is not None:
        solutions = [descend_by_products(each, product, job) for each in steps(job, problems)]
        if is_final(solutions):
            # A sample with no features has a product of zero with anything.
            return solutions, np.abs(product(np.ones(n), job))
    if not fits or (n > SMALL and kernel._has_features):
        design, implicit = lay_out(others, samples, job)
        if not fits or (implicit is None and choose_solver(design, len(signs)) == "descent"):
            diagonal = design.diagonal + vectors.self_values + diagonal_of(implicit, samples, job)
            for columns in vectors.dense, vectors.sparse:
                design = design.plus(Design.of_vectors(columns, job))
            tasks = [Task(problem, design) for problem in problems]
            solutions = Solver(implicit, samples, len(tasks), job).solve(tasks)
            if is_final(solutions):
                return list(map(vectors.uncenter, solutions)), diagonal
        del design
    with part_of(job, 0.5):
        gram = np.zeros((n, n)) if others is None else others._gram(samples, job)
    self_values = gram.diagonal() + vectors.self_values
    vectors.add_gram_to(gram, job)
    with part_of(job, 0.5):
        solutions = solve_by_libsvm(gram, signs, C, sample_C / C, job)
    return list(map(vectors.uncenter, solutions)), self_values


def solve_by_libsvm(
    gram: Floats, signs: Floats, C: float, weights: Floats, job: Job
) -> list[Solution]:
    if (largest := max(gram.max(), -gram.min())) > np.finfo(np.float32).max:
        reason = f"The kernel reaches {largest:.2g}, beyond the float32 in which libsvm keeps it"
        raise OverflowError(f"{reason}. Use normalize=True")
    max_iter = max(min(_MAX_STEPS, _MAX_WORK // len(gram)), 100 * len(gram))

    def solve_one(signs: Floats) -> Solution:
        svm = SVC(kernel="precomputed", C=C, max_iter=max_iter, random_state=0)
        with config_context(assume_finite=True):
            svm.fit(gram, signs, weights)
        coef = np.zeros(len(signs))
        coef[svm.support_] = svm.dual_coef_[0]
        # libsvm certifies its optimum on a float32 copy of the matrix, which may not resolve it.
        problem = Problem.hinge(signs, C * weights)
        snapped = coef.copy()
        problem.snap(snapped)
        gap = problem.gap(snapped, (sparse.csr_array([coef]) @ gram)[0])
        return Solution(coef, float(svm.intercept_[0]), svm.fit_status_ == 0 and gap < _MAX_GAP)

    # libsvm ignores Ctrl-C, so it runs on daemon threads, which nothing waits for afterwards.
    quietly = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
    with quietly, ThreadPool(job.n_threads) as pool:
        calls = [pool.apply_async(solve_one, [each]) for each in signs]
        return [result_of(call) for call in steps(job, calls)]
