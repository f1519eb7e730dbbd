"""What every estimator shares: settling its kernel, and checking its samples."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._core.gram.output import kernel_rows
from .._core.kernel import Kernel
from .._core.runtime.machine import require_memory
from .._core.runtime.progress import open_job
from .._core.runtime.types import Floats
from .._core.samples.containers import Samples, are_tiny, is_frame
from .._core.samples.vectors import vectors_of
from .default_kernel import COLUMN_KERNELS, settle_kernel


class KernelEstimator(BaseEstimator):  # type: ignore[misc]
    kernel: Any
    kernel_: Any
    n_threads: int | None
    progress: bool | None
    _default_kernels = COLUMN_KERNELS

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = getattr(self.kernel, "_reads", None) != "vector"
        tags.input_tags.sparse = True
        return tags

    def _training_samples(self, X: Any) -> tuple[Kernel, Samples]:
        samples = Samples.of(X)
        if len(samples) == 0:
            raise ValueError("X has 0 samples; fit needs at least 1")
        kernel = settle_kernel(self.kernel, samples, self._default_kernels)
        for name in {"n_features_in_", "feature_names_in_"} & vars(self).keys():
            delattr(self, name)
        return kernel, self._checked(kernel, samples, reset=True)

    def _new_samples(self, X: Any) -> Samples:
        self._check_fitted()
        samples, has_width = Samples.of(X), hasattr(self, "n_features_in_")
        return self._checked(self.kernel_, samples, reset=False) if has_width else samples

    def _checked(self, kernel: Kernel, samples: Samples, reset: bool) -> Samples:
        """Vectors get scikit-learn's usual checks of their width and their columns' names."""
        if kernel._reads != "vector" or len(samples) == 0:
            return samples
        if is_frame(samples.data):
            validate_data(self, samples.data, reset=reset, skip_check_array=True)
        vectors = check_array(vectors_of(samples), accept_sparse=True, ensure_all_finite=False)
        if not is_frame(samples.data):
            validate_data(self, vectors, reset=reset, skip_check_array=True)
        return Samples(vectors, samples.name)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "kernel_")

    def _check_fitted(self) -> None:
        # scikit-learn's check takes as long as scoring a text does.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _check_input_features(self, names: Any) -> None:
        """As scikit-learn's transformers do, for ``get_feature_names_out``."""
        self._check_fitted()
        if names is None:
            return
        if not np.array_equal(getattr(self, "feature_names_in_", names), names):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != (width := getattr(self, "n_features_in_", len(names))):
            raise ValueError(
                f"input_features should have length equal to number of features ({width}), got "
                f"{len(names)}"
            )

    def _gram(self, kernel: Kernel, rows: Samples, columns: Samples | None = None) -> Floats:
        height, width = len(rows), len(rows if columns is None else columns)
        hint = "Use KernelSVC, KernelVectorizer or NystroemFeatures, which need no such matrix."
        require_memory(8 * height * width, f"A {height:,} × {width:,} Gram matrix", hint)
        with open_job(self.n_threads, self.progress, are_tiny(rows, columns)) as job:
            return kernel_rows(kernel._matrix, rows, columns, job)
