"""The support vector machine, on scikit-learn's libsvm."""

from collections.abc import Mapping
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.svm import SVC

from .._core.kernel import Kernel
from .._core.runtime.parameters import check_real
from .._core.runtime.progress import open_job, steps
from .._core.runtime.public import public
from .._core.runtime.types import Floats, Integers
from .dual import DualClassifier
from .labels import one_against_rest
from .model import warn_of_empty_samples


@public
class KernelSVC(DualClassifier):
    """A one-vs-rest support vector machine: one Gram matrix, of which only the support is kept.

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
        gram = self._gram(kernel, samples.take(kept))
        warn_of_empty_samples(gram.diagonal())
        _check_fits_libsvm(gram)
        signs = one_against_rest(targets[kept], len(classes))
        coef, intercept = np.zeros((len(signs), len(samples))), np.zeros(len(signs))
        # libsvm ignores Ctrl-C, so it runs on daemon threads, which nothing waits for afterwards.
        with open_job(self.n_threads, self.progress) as job, ThreadPool(job.n_threads) as pool:
            fits = pool.imap(partial(self._fit_output, gram, weights[kept]), signs)
            for output in steps(job, range(len(signs))):
                coef[output, kept], intercept[output] = next(fits)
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

    def _fit_output(self, gram: Floats, weights: Floats, signs: Floats) -> tuple[Floats, float]:
        coef = np.zeros(len(signs))
        if signs.max() < 0:
            return coef, -1.0  # every sample of this class has zero weight
        with config_context(assume_finite=True):
            svm = SVC(kernel="precomputed", C=self.C, random_state=0).fit(gram, signs, weights)
        coef[svm.support_] = svm.dual_coef_[0]
        return coef, float(svm.intercept_[0])


def _check_fits_libsvm(gram: Floats) -> None:
    largest = max(gram.max(), -gram.min())
    if largest > np.finfo(np.float32).max:
        raise OverflowError(
            f"The kernel reaches {largest:.2g}, beyond the float32 in which libsvm keeps it. Use "
            "normalize=True"
        )
