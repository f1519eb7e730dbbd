"""What the classifiers share: f(z) = Σᵢ αᵢ k(xᵢ, z) + b for each output, one against the rest."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from .._kernels.base import Kernel
from .._kernels.output import prepare_output, write
from .._progress import open_job, spans, steps
from .._structures.samples import Samples, is_frame, is_missing
from .._structures.vectors import vectors_of
from .._typing import Floats, Integers
from .default_kernel import settle_kernel

_BLOCK_CELLS = 1 << 24


class KernelEstimator(BaseEstimator):  # type: ignore[misc]
    kernel: Any
    kernel_: Any
    n_threads: int | None
    progress: bool | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        only_numbers = self.kernel == "precomputed" or getattr(self.kernel, "_reads_vectors", False)
        tags.input_tags.string = not only_numbers
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def _training_samples(self, X: Any) -> tuple[Kernel, Samples]:
        samples = Samples.of(X)
        if len(samples) == 0:
            raise ValueError("X has 0 samples; fit needs at least 1")
        kernel = settle_kernel(self.kernel, samples)
        for name in {"n_features_in_", "feature_names_in_"} & vars(self).keys():
            delattr(self, name)
        return kernel, self._checked(kernel, samples, reset=True)

    def _new_samples(self, X: Any) -> Samples:
        check_is_fitted(self)
        return self._checked(self.kernel_, Samples.of(X), reset=False)

    def _checked(self, kernel: Kernel, samples: Samples, reset: bool) -> Samples:
        """Vectors get scikit-learn's usual checks of their width and their columns' names."""
        if not kernel._reads_vectors or len(samples) == 0:
            return samples
        if is_frame(samples.data):
            validate_data(self, samples.data, reset=reset, skip_check_array=True)
        vectors = check_array(vectors_of(samples), accept_sparse=True, ensure_all_finite=False)
        if not is_frame(samples.data):
            validate_data(self, vectors, reset=reset, skip_check_array=True)
        return Samples(vectors, samples.name)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "kernel_")

    def _gram(self, kernel: Kernel, rows: Samples, columns: Samples | None = None) -> Floats:
        out = prepare_output((len(rows), len(rows if columns is None else columns)), None, None)
        with open_job(self.n_threads, self.progress) as job:
            write(kernel._matrix, rows, columns, out, job)
        return out


class DualClassifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    classes_: NDArray[Any]
    support_: Integers
    support_samples_: Any
    dual_coef_: Floats
    intercept_: Floats

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _read_training_set(self, X: Any, y: Any) -> tuple[Any, Samples, NDArray[Any], Integers]:
        """The kernel, the samples (or matrix rows), the classes and each sample's class."""
        if self.kernel == "precomputed":
            kernel, samples = self.kernel, Samples.of(_check_precomputed(X))
            if samples.data.shape[0] != samples.data.shape[1]:
                raise ValueError(
                    f'With kernel="precomputed", fit needs the square matrix kernel(train); got '
                    f"the shape {samples.data.shape}"
                )
        else:
            kernel, samples = self._training_samples(X)
        classes, targets = _encode_labels(y, len(samples))
        return kernel, samples, classes, targets

    def _keep(
        self, kernel: Any, samples: Samples, classes: NDArray[Any], coef: Floats, intercept: Floats
    ) -> None:
        """Become fitted, all at once. `coef` has a column for every training sample."""
        self.kernel_, self.classes_, self.intercept_ = kernel, classes, intercept
        self.support_ = np.flatnonzero(coef.any(axis=0))
        self.dual_coef_ = np.ascontiguousarray(coef[:, self.support_])
        if kernel == "precomputed":
            self.support_samples_, self.n_features_in_ = None, len(samples)
        else:
            self.support_samples_ = samples.take(self.support_).data

    def decision_function(self, X: Any) -> Floats:
        """Scores, of shape (n,) for two classes, where a positive one means ``classes_[1]``.

        With more classes the shape is (n, n_classes).
        """
        check_is_fitted(self)
        if self.kernel_ == "precomputed":
            scores = self._score_precomputed(_check_precomputed(X))
        else:
            scores = self._score_samples(self._new_samples(X))
        scores += self.intercept_
        return scores[:, 0] if len(self.intercept_) == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each sample."""
        scores = self.decision_function(X)
        best: Integers = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[best]

    def _score_precomputed(self, gram: Floats) -> Floats:
        if gram.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {gram.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: got a matrix of shape {gram.shape}, and "
                f"need {(len(gram), self.n_features_in_)}. Pass kernel(test, train)"
            )
        return gram[:, self.support_] @ self.dual_coef_.T

    def _score_samples(self, samples: Samples) -> Floats:
        support = Samples.of(self.support_samples_, "support_samples_")
        scores = np.empty((len(samples), len(self.intercept_)))
        with open_job(self.n_threads, self.progress) as job:
            for block in steps(job, spans(len(samples), _BLOCK_CELLS // (len(support) + 1) + 1)):
                rows = samples.take(block)
                gram = np.empty((len(rows), len(support)))
                write(self.kernel_._matrix, rows, support, gram, job)
                scores[block] = gram @ self.dual_coef_.T
        return scores


def one_against_rest(targets: Integers, n_classes: int) -> Floats:
    """+1 or -1 for each output and sample. Two classes have one output."""
    outputs = np.arange(1 if n_classes == 2 else 0, n_classes)
    return np.where(targets == outputs[:, None], 1.0, -1.0)


def warn_of_empty_samples(self_values: Floats) -> None:
    if count := np.count_nonzero(self_values == 0):
        warnings.warn(
            f"{count} of {len(self_values)} training samples have no features under this kernel: "
            "they are empty, or shorter than its patterns",
            UserWarning,
            stacklevel=3,
        )


def _check_precomputed(X: Any) -> Floats:
    try:
        gram: Floats = check_array(X, dtype=np.float64, order="C", input_name="X")
    except ValueError as error:
        error.add_note('With kernel="precomputed", X is a matrix of kernel values.')
        raise
    return gram


def _encode_labels(y: Any, n_samples: int) -> tuple[NDArray[Any], Integers]:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    for index, label in enumerate(np.asarray(y, object).ravel()):
        if is_missing(label):
            raise ValueError(f"y[{index}] is {label}: missing or NaN. Drop samples with no label")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n_samples:
        raise ValueError(f"X has {n_samples} samples and y has {len(labels)} labels")
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    classes, targets = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has one class, {classes.tolist()[0]!r}; fit needs at least two")
    return classes, targets
