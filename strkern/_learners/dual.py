"""What `KernelSVC` and `KernelPerceptron` share: classes, and a matrix in place of samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import InputTags, Tags

from .._core.kernel import Kernel
from .._core.outputs import Classes
from .._core.runtime import Integers
from .._core.samples import Samples
from .._model.predictor import decision_function
from .diagnostics import require_room_for_coefficients
from .labels import encode_labels
from .model import KernelModel
from .precomputed import GramRows, Precomputed, matrix_rows


class DualClassifier(ClassifierMixin, KernelModel):  # type: ignore[misc]
    classes_: NDArray[Any]
    decision_function = decision_function
    score = KernelModel.score

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.kernel == "precomputed":
            tags.input_tags = InputTags(pairwise=True)
        return tags

    @property
    def _outputs(self) -> Classes:  # type: ignore[override]
        return Classes(self.classes_)

    @property
    def _fitted_kernel(self) -> Kernel:
        kernel = super()._fitted_kernel
        return Precomputed() if self.kernel_ == "precomputed" else kernel

    def _read_training_set(self, X: Any, y: Any) -> tuple[Kernel, Samples, NDArray[Any], Integers]:
        """Return the kernel, the samples, the classes and each sample's class."""
        kernel, samples = self._training_samples(X)
        classes, targets = encode_labels(y, len(samples))
        require_room_for_coefficients(1 if len(classes) == 2 else len(classes), len(samples))
        self._keep_vectors(kernel, samples)
        return kernel, samples, classes, targets

    def _training_samples(self, X: Any) -> tuple[Kernel, Samples]:
        if self.kernel != "precomputed":
            return super()._training_samples(X)
        rows = matrix_rows(X)
        if (shape := rows.data.matrix.shape)[1] != len(rows):
            raise ValueError(
                f'With kernel="precomputed", fit needs the square matrix kernel(train); got '
                f"the shape {shape}"
            )
        self._record_columns(X)
        self.n_features_in_ = len(rows)
        return Precomputed(), rows

    def _keep_support(self, kernel: Kernel, samples: Samples) -> None:
        if not isinstance(kernel, Precomputed):
            return super()._keep_support(kernel, samples)
        self.kernel_ = "precomputed"
        self.support_samples_ = None

    def _support(self) -> Samples:
        if self.kernel_ != "precomputed":
            return super()._support()
        return Samples(GramRows(None, self.support_), lambda i: f"support_[{i}]")

    def _new_samples(self, X: Any, argument: str = "X") -> Samples:
        if not isinstance(self._fitted_kernel, Precomputed):
            return super()._new_samples(X, argument)
        rows = matrix_rows(X)
        if (shape := rows.data.matrix.shape)[1] != (width := self.n_features_in_):
            raise ValueError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting {width} "
                f"features as input: got a matrix of shape {shape}, and need {(len(rows), width)}. "
                "Pass kernel(test, train)"
            )
        self._check_positions(X, range(width))
        return rows

    def _one_sample(self, x: Any) -> Samples:
        if not isinstance(self._fitted_kernel, Precomputed):
            return super()._one_sample(x)
        if len(row := self._new_samples(x if np.ndim(x) == 2 else [x])) != 1:
            raise ValueError(f"x has {len(row)} rows; explain takes one sample")
        return row
