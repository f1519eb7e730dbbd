"""Kernel ridge regression."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array

from .._core.features.evidence import Ranking
from .._core.features.space import as_sparse
from .._core.kernel import Kernel
from .._core.runtime.parameters import check_choice, check_real, check_whole
from .._core.runtime.progress import open_job, part_of
from .._core.runtime.public import public
from .._core.runtime.types import Floats
from .._core.samples.containers import are_tiny, describe
from .explanation import Explanation
from .labels import check_sample_weight
from .model import warn_of_empty_samples, warn_unless_converged
from .solvers.design import Design
from .solvers.problem import Problem, Solution
from .solvers.solve import Task
from .training import Training
from .weighted_model import WeightedModel
from .weighting.statistics import Recipe
from .weighting.weighted import Weighting

# Of the residuals, for targets of standard deviation 1.
_TOLERANCE = 1e-5
_MAX_DIRECT_SIZE, _MAX_DIRECT_WORK = 4000, 10**7
_LEAST_WEIGHT = 1e-100


@public
class KernelRegressor(RegressorMixin, WeightedModel):  # type: ignore[misc]
    """Kernel ridge regression with an unregularised intercept, for one target or several.

    It minimises Σ weight · (y - f(x))² + alpha · |w|². Time and memory are linear in the data for
    any kernel that `KernelVectorizer` takes.

    Parameters
    ----------
    kernel : Kernel or None
        None chooses as for `KernelClassifier`.
    alpha : float above 0
        Larger values regularise more.
    weighting : {"idf", None}
        "idf" favours rare features. None uses the kernel as given.
    n_threads, progress
        As in a kernel's call.

    Attributes
    ----------
    kernel_, support_, support_samples_, dual_coef_, intercept_
        As for `KernelSVC`, with an output for each target.

    Examples
    --------
    >>> from strkern import KernelRegressor
    >>> model = KernelRegressor().fit(["superb", "fair", "dreadful"], [5, 3, 1])
    >>> bool(model.predict(["a superb film"]) > 3)
    True
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        alpha: float = 1.0,
        weighting: str | None = "idf",
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.weighting = weighting
        self.n_threads = n_threads
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a number for each sample, or from a row of them."""
        alpha, recipe = check_real("alpha", self.alpha), None
        if self.weighting is not None:
            check_choice("weighting, if not None,", self.weighting, ["idf"])
            recipe = Recipe(class_share=0.0)
        kernel, samples = self._training_samples(X)
        targets = _read_numbers(y, len(samples))
        weights = check_sample_weight(sample_weight, len(samples))
        if len(kept := np.flatnonzero(weights)) == 0:
            raise ValueError("Every sample_weight is zero; at least one must be positive")
        with open_job(self.n_threads, self.progress, are_tiny(samples)) as job:
            nobody = sparse.csr_array((1, len(kept)), dtype=bool)
            training = Training(kernel, samples.take(kept), nobody, recipe, job)
            weighting, self_values = training.weigh(np.empty(0, int)), training.self_values
            columns = np.ascontiguousarray(targets.reshape(len(targets), -1)[kept].T)
            with part_of(job, 0.75):
                solutions = _solve(
                    training,
                    weighting,
                    columns,
                    alpha / np.maximum(weights[kept], alpha * _LEAST_WEIGHT),
                )
        warn_of_empty_samples(self_values)
        warn_unless_converged(solutions, "alpha")
        self.target_ndim_ = targets.ndim
        self._keep_weighted(kernel, samples, kept, solutions, training, weighting)
        return self

    def predict(self, X: Any) -> Floats:
        """Of shape (n,), or (n, n_targets) if y had two dimensions."""
        scores = self._scores(self._input.new(X))
        return scores[:, 0] if self.target_ndim_ == 1 else scores

    def _output_signs(self, label: Any) -> Floats:
        n = len(self.intercept_)
        if not (
            (label is None and n == 1) or (isinstance(label, Integral) and 0 <= int(label) < n)
        ):
            raise ValueError(f"label must be a target's column, from 0 to {n - 1}; got {label!r}")
        return np.where(np.arange(n) == (label or 0), 1.0, 0.0)

    def top_features(self, label: int | None = None, n: int = 10) -> Ranking:
        """The features that raise the prediction most. Of several targets, `label` is one."""
        self._check_readable()
        return self._top_features(self._output_signs(label), check_whole("n", n, 0))

    def explain(self, x: Any, label: int | None = None, n: int = 10) -> Explanation:
        """Split one sample's prediction, as `KernelClassifier.explain` does a score."""
        sample, n = self._input.one(x), check_whole("n", n, 0)
        return self._explain(sample, label, self._output_signs(label), n)


def _read_numbers(y: Any, n_samples: int) -> Floats:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    given = np.asarray(y) if hasattr(y, "__array__") else np.asarray(y, object)
    for index, value in np.ndenumerate(given) if given.dtype.kind not in "biuf" else ():
        if not isinstance(value, Real | np.bool_):
            raise ValueError(
                f"y[{index[0] if index else ''}] is {describe(value)}; expected a number, or rows "
                "of equally many. For classes, use KernelClassifier"
            )
    targets: Floats = check_array(given, ensure_2d=False, dtype=float, ensure_all_finite=False)
    if len(bad := np.argwhere(~np.isfinite(targets))):
        raise ValueError(f"y[{bad[0, 0]}] is NaN or infinity. Drop samples with no target")
    if len(targets) != n_samples:
        raise ValueError(f"X has {n_samples} samples and y has {len(targets)} targets")
    return targets


def _solve(
    training: Training, weighting: Weighting | None, targets: Floats, ridge: Floats
) -> list[Solution]:
    """On standardised targets, so that the tolerance means the same for all."""
    units = np.maximum(np.abs(targets).max(axis=1, keepdims=True), 1e-300)
    means = (targets / units).mean(axis=1, keepdims=True) * units
    units *= np.maximum((targets / units).std(axis=1, keepdims=True), 1e-12)
    standard, design, gram = (
        (targets - means) / units,
        training.designs(weighting)(0),
        training.solver.gram,
    )
    n, is_whole = len(ridge), gram is not None or training.solver.rest is None
    if is_whole and n <= _MAX_DIRECT_SIZE and n * design.n_entries <= _MAX_DIRECT_WORK:
        whole = _matrix_of(design) + (0 if gram is None else gram)
        solutions = _solve_directly(whole, standard, ridge)
    else:
        tasks = [Task(Problem.squared_error(row, ridge), design) for row in standard]
        solutions = training.solver.exactly(tasks, _TOLERANCE)
    return [
        each._replace(coef=each.coef * unit, intercept=float(each.intercept * unit + mean))
        for each, [unit], [mean] in zip(solutions, units, means, strict=True)
    ]


def _solve_directly(gram: Floats, targets: Floats, ridge: Floats) -> list[Solution]:
    """A small matrix is factorised at the same cost however badly it is conditioned."""
    n, means = len(gram), gram.mean(axis=0)
    system = np.ones((n + 1, n + 1))
    system[:n, :n], system[n, n] = gram - means - means[:, None] + means.mean(), 0
    system[np.arange(n), np.arange(n)] += ridge
    right = np.vstack([targets.T, np.zeros(len(targets))])
    found = np.linalg.solve(system, right).T
    return [Solution(row[:n], row[n] - means @ row[:n]) for row in found]


def _matrix_of(design: Design) -> Floats:
    matrix = np.diag(design.unshared)
    for rows, weights, scales in design.terms:
        features = as_sparse(rows, len(weights)).multiply(scales[:, None]).tocsr()
        matrix += (features.multiply(weights) @ features.T).toarray()
    return matrix
