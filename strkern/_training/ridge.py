"""The regressor's third stage: (K + diag(ridge)) coef + intercept = y, with Σ coef = 0."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from .._core.gram import squared_norms
from .._core.runtime import Floats, steps
from .._core.runtime.progress import interruptibly
from .._solvers.descent import Primal
from .._solvers.design import Design
from .._solvers.problem import Problem, Solution
from .._solvers.solve import Solver, Task
from .training_set import TrainingSet
from .weighting import FeatureWeights

# For targets of standard deviation 1: where the solvers stop, and past which they warn.
_TOLERANCE = 1e-5
_MAX_ERROR = 1e-2
_MAX_DIRECT_SIZE = 4000
_MAX_DIRECT_WORK = 10**7
_MAX_ITERATIONS = 2000


def solve_ridge(
    targets: Floats, ridge: Floats, training: TrainingSet, weights: FeatureWeights | None
) -> list[Solution]:
    """Return a solution for each row of targets, which are standardised for the solvers."""
    units = np.maximum(np.abs(targets).max(axis=1, keepdims=True), 1e-300)
    means = (targets / units).mean(axis=1, keepdims=True) * units
    units *= np.maximum((targets / units).std(axis=1, keepdims=True), 1e-12)
    design = training.unweighted
    if weights is not None:
        design = design.plus(weights.designs(training.job)[0])
    norms = np.sqrt(np.abs(training.self_values) + squared_norms(training.vectors.dense))
    solutions = []
    found = _solve((targets - means) / units, ridge, training, design)
    for (coef, intercept, converged, _), [unit], [mean] in zip(found, units, means, strict=True):
        # Huge coefficients that cancel leave a prediction to rounding, whatever the residual was.
        rounding = np.finfo(float).eps * (np.abs(coef) * norms).sum() * norms.max()
        is_exact = converged and rounding < _MAX_ERROR
        solution = Solution(coef * unit, intercept * unit + mean, is_exact)
        solutions.append(training.vectors.uncenter(solution))
    return solutions


def _solve(targets: Floats, ridge: Floats, training: TrainingSet, design: Design) -> list[Solution]:
    job = training.job
    vectors = training.vectors.dense.astype(float, copy=False)
    n, n_columns = vectors.shape
    if training.implicit is None and not design.diagonal.any() and 0 < n_columns < n:
        rounding = np.finfo(float).eps * squared_norms(vectors).sum()
        if rounding > _TOLERANCE * np.median(ridge):
            return interruptibly(_solve_in_the_primal, vectors, targets, ridge)
    solver = Solver(training.implicit, training.samples, len(targets), job)

    def product(coef: Floats) -> Floats:
        job.check_in()
        scores = Primal(design, coef, job).scores(job) + vectors @ (coef @ vectors)
        return np.asarray(scores if solver.gram is None else scores + solver.gram @ coef)

    coefs = None
    if solver.is_whole and n <= _MAX_DIRECT_SIZE and n * design.n_entries <= _MAX_DIRECT_WORK:
        gram = vectors @ vectors.T + (0 if solver.gram is None else solver.gram)
        for i in range(n if design.terms else 0):
            gram[i] += Primal(design, np.eye(1, n, i)[0], job).scores(job)
        coefs = _solve_directly(gram, targets, ridge)
    elif solver.is_whole and 0 < n_columns <= _MAX_DIRECT_SIZE:
        solve = _conjugate_gradients(product, ridge, training.self_values, vectors)
        coefs = np.array([solve(row) for row in steps(job, list(targets))])
    if coefs is not None:
        residuals = targets - [product(coef) for coef in coefs] - ridge * coefs
        return [_checked(*each, ridge) for each in zip(coefs, residuals, strict=True)]
    design = design.plus(Design.of_vectors(vectors, job))
    tasks = [Task(Problem.squared_error(row, ridge), design) for row in targets]
    return solver.solve(tasks, _TOLERANCE)


def _solve_in_the_primal(vectors: Floats, targets: Floats, ridge: Floats) -> list[Solution]:
    """Find the columns' weights, and then the smallest coefficients that add up to them.

    The dual's are residual / ridge, which for large numbers cancel to nothing but rounding.
    """
    n_columns = vectors.shape[1]
    roots = ridge[:, None] ** -0.5
    centered = vectors - np.average(vectors, axis=0, weights=1 / ridge)
    system = np.vstack([centered * roots, np.eye(n_columns)])
    scales = np.abs(system).max(axis=0)
    means = np.average(targets, axis=1, weights=1 / ridge)
    right = np.pad((targets.T - means) * roots, [(0, n_columns), (0, 0)])
    scaled, _, rank, _ = np.linalg.lstsq(system / scales, right)
    weights = scaled / scales[:, None]
    coefs = np.linalg.lstsq((vectors - vectors.mean(axis=0)).T, weights)[0]
    residuals = centered @ weights + means - vectors @ (vectors.T @ coefs)
    return [
        Solution(coef, errors.mean(), bool(rank == n_columns and np.ptp(errors) < _MAX_ERROR))
        for coef, errors in zip(coefs.T, residuals.T, strict=True)
    ]


def _solve_directly(gram: Floats, targets: Floats, ridge: Floats) -> Floats:
    """Factorise a small matrix, which costs the same however badly it is conditioned."""
    n = len(gram)
    means = gram.mean(axis=0)
    system = np.ones((n + 1, n + 1))
    system[:n, :n] = gram - means - means[:, None] + means.mean()
    system[np.arange(n), np.arange(n)] += ridge
    system[n, n] = 0
    right = np.vstack([targets.T, np.zeros(len(targets))])
    try:
        return np.ascontiguousarray(interruptibly(np.linalg.solve, system, right)[:n].T)
    except np.linalg.LinAlgError:
        raise ValueError("alpha is lost in the rounding of the kernel's values; raise it") from None


def _conjugate_gradients(
    product: Callable[[Floats], Floats], ridge: Floats, diagonal: Floats, vectors: Floats
) -> Callable[[Floats], Floats]:
    """Return a solver for dense vectors, on which steps of one coefficient would crawl.

    The preconditioner is exact for the vectors, the intercept and the other terms' diagonal, by
    Woodbury's identity.
    """
    weights = 1 / (ridge + np.maximum(diagonal, 0))
    centered = vectors - np.average(vectors, axis=0, weights=weights)
    values, basis = np.linalg.eigh((centered.T * weights) @ centered)

    def center(values: Floats) -> Floats:
        return np.asarray(values - np.average(values, weights=weights))

    def precondition(residual: Floats) -> Floats:
        residual = center(residual)
        primal = basis @ ((weights * residual) @ centered @ basis / (1 + np.maximum(values, 0)))
        return np.asarray(weights * (residual - centered @ primal))

    shape = (len(ridge), len(ridge))
    system = LinearOperator(shape, lambda coef: center(product(coef) + ridge * coef), dtype=float)
    inverse = LinearOperator(shape, precondition, dtype=float)
    options = {"rtol": _TOLERANCE / 10, "maxiter": _MAX_ITERATIONS, "M": inverse}
    return lambda targets: cg(system, center(targets), **options)[0]


def _checked(coef: Floats, residuals: Floats, ridge: Floats) -> Solution:
    """Return the solution, which has converged if the intercept accounts for all the residuals."""
    weights = np.minimum(np.median(ridge) / ridge, 1)
    intercept = float(np.average(residuals, weights=weights))
    error = (np.abs(residuals - intercept) * weights).max()
    return Solution(coef, intercept, bool(error < _MAX_ERROR))
