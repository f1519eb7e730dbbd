"""The support vector machine."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core.kernel import Kernel
from .._core.runtime.parameters import check_real
from .._core.runtime.progress import open_job
from .._core.runtime.public import public
from .._core.runtime.types import Floats, Integers
from .dual import DualClassifier
from .labels import one_against_rest
from .model import warn_of_empty_samples, warn_unless_converged
from .solvers.choice import solve_svm


@public
class KernelSVC(DualClassifier):
    """A one-vs-rest support vector machine, with the hinge loss and an unregularised intercept.

    It reaches libsvm's optimum, to its tolerance of 1e-3, but holds a Gram matrix only where that
    is small and the fastest way. Memory is otherwise linear in the samples.

    Parameters
    ----------
    kernel : Kernel, "precomputed" or None
        None chooses by the kind of sample.
    C : float
        The price of a training error. Smaller values regularise more.
    class_weight : dict, "balanced" or None
        Multiplies ``C`` for the samples of each label.
    n_threads, progress
        As in a kernel's call. The threads also train the classes side by side.

    Attributes
    ----------
    classes_ : ndarray
    kernel_ : Kernel or "precomputed"
        A copy of the kernel in use.
    support_ : ndarray
        The indices of the support samples in the training set.
    support_samples_ : list, DataFrame, array or None
        Those samples, or None if the kernel is "precomputed".
    dual_coef_ : ndarray of shape (n_outputs, n_support)
        Two classes have one output, which is positive for ``classes_[1]``.
    intercept_ : ndarray of shape (n_outputs,)

    Examples
    --------
    >>> from strkern import KernelSVC
    >>> model = KernelSVC().fit(["win a prize", "see you at noon"], ["spam", "ham"])
    >>> model.predict(["you win prizes"]).tolist()
    ['spam']
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        *,
        C: float = 10.0,
        class_weight: dict[Any, float] | str | None = None,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from samples, or from ``kernel(train)`` if the kernel is "precomputed"."""
        check_real("C", self.C)
        kernel, samples, classes, targets = self._read_training_set(X, y)
        weights = self._weights(classes, targets, sample_weight)
        # libsvm drops samples of zero weight without renumbering a precomputed matrix.
        kept = np.flatnonzero(weights)
        if len(np.unique(targets[kept])) < 2:
            raise ValueError(
                "Samples with positive weights must have at least two classes; the other weights "
                "are zero"
            )
        signs = one_against_rest(targets[kept], len(classes))
        # A class whose samples all have zero weight needs no solver: it is never predicted.
        outputs = np.flatnonzero(signs.max(axis=1) > 0)
        with open_job(self.n_threads, self.progress) as job:
            solutions, self_values = solve_svm(
                kernel, samples.take(kept), signs[outputs], float(self.C), weights[kept], job
            )
        warn_of_empty_samples(self_values)
        warn_unless_converged(solutions, "C")
        coef, intercept = np.zeros((len(signs), len(samples))), np.full(len(signs), -1.0)
        for output, solution in zip(outputs, solutions, strict=True):
            coef[output, kept], intercept[output] = solution.coef, solution.intercept
        self.classes_ = classes
        self._keep(kernel, samples, coef, intercept)
        return self

    def _weights(self, classes: NDArray[Any], targets: Integers, sample_weight: Any) -> Floats:
        weights: Floats = np.asarray(1.0 if sample_weight is None else sample_weight, float)
        if weights.shape not in ((), targets.shape):
            raise ValueError(f"sample_weight has the shape {weights.shape}; need {targets.shape}")
        weights = weights * self._class_weights(classes.tolist(), targets)[targets]
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("sample_weight and class_weight must be finite and not negative")
        return weights

    def _class_weights(self, labels: list[Any], targets: Integers) -> Floats:
        if self.class_weight == "balanced":
            return len(targets) / len(labels) / np.bincount(targets)
        weights = {} if self.class_weight is None else self.class_weight
        if not isinstance(weights, Mapping):
            raise ValueError(f'class_weight must be a dict, "balanced" or None; got {weights!r}')
        # A fold may lack a class, so a stray key is a mistake only if some class has no weight.
        if weights.keys() - set(labels) and set(labels) - weights.keys():
            raise ValueError(f"class_weight names {list(weights)}, but the classes are {labels}")
        return np.array([weights.get(label, 1) for label in labels], float)
