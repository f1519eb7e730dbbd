"""What every estimator shares: settling its kernel, and checking its samples and their columns."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import wraps
from numbers import Integral
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._core.gram import kernel_rows
from .._core.kernel import Kernel, encoders_in, keep_vectors
from .._core.runtime import Floats, open_job, require_memory
from .._core.runtime.machine import pause_collection
from .._core.samples import Samples, are_tiny, is_frame
from .._core.samples.copies import detached
from .._core.samples.tables import adapt_samples, check_positions, only_columns, table_names
from .._core.samples.vectors import vectors_of
from .default_kernel import COLUMN_KERNELS, settle_kernel
from .diagnostics import warn_of_unread_columns

# A fitted estimator keeps its samples in one of these.
SAMPLE_ATTRIBUTES = ("support_samples_", "samples_", "components_")
Method = TypeVar("Method", bound=Callable[..., Any])


def atomic(fit: Method) -> Method:
    """Make a method that fails, or is interrupted, leave its estimator as it was.

    The method must replace attributes, and never change their values in place.
    """

    @wraps(fit)
    def fit_or_restore(self: Any, *arguments: Any, **options: Any) -> Any:
        state = dict(vars(self))
        try:
            with pause_collection():
                return fit(self, *arguments, **options)
        except BaseException:
            vars(self).clear()
            vars(self).update(state)
            raise

    return cast(Method, fit_or_restore)


class KernelEstimator(BaseEstimator):  # type: ignore[misc]
    kernel: Any
    kernel_: Any
    n_threads: int | None
    progress: bool | None
    _text_columns: list[Any]  # in a model that is stored without its samples
    _default_kernels = COLUMN_KERNELS
    # The attributes that are made again when they are needed.
    _caches: tuple[str, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Columns that the kernel does not read may be private, and are not stored."""
        state = {name: value for name, value in vars(self).items() if name not in self._caches}
        for name in state.keys() & SAMPLE_ATTRIBUTES:
            state[name] = only_columns(state[name], getattr(self.kernel_, "_columns", None))
        return state

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Unlike a stored model, a copy has all that this one has."""
        twin = object.__new__(type(self))
        state = {name: value for name, value in vars(self).items() if name not in self._caches}
        twin.__dict__.update(deepcopy(state, memo))
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = getattr(self.kernel, "_reads", None) != "vector"
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.kernel == "table"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "kernel_")

    def _check_fitted(self) -> None:
        # scikit-learn's check takes as long as scoring a text does.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _training_samples(self, X: Any) -> tuple[Kernel, Samples]:
        """Return the kernel to fit with and the checked samples, and record X's columns."""
        samples = Samples.of(X)
        if len(samples) == 0:
            raise ValueError("X has 0 samples; fit needs at least 1")
        kernel = self._settle_kernel(samples)
        table = samples.data if is_frame(samples.data) else X
        self._record_columns(table)
        if kernel._reads == "vector":
            samples = self._as_vectors(samples, table, reset=True)
        if self.kernel is None:
            warn_of_unread_columns(kernel, samples)
        samples = samples.with_fields(kernel._columns or ())
        # No user holds the rows of `Samples`, so nothing will change them.
        return kernel, samples if isinstance(X, Samples) else detached(samples)

    def _settle_kernel(self, samples: Samples) -> Kernel:
        return settle_kernel(self.kernel, samples, self._default_kernels)

    def _keep_vectors(self, kernel: Kernel, samples: Samples) -> None:
        """Encode the samples now, if the kernel has an encoder, and keep their vectors in it."""
        if encoders_in(kernel):
            with open_job(self.n_threads, self.progress) as job:
                keep_vectors(kernel, samples, job)

    def _new_samples(self, X: Any, argument: str = "X") -> Samples:
        """Return the samples of X, checked against what `fit` saw."""
        self._check_fitted()
        samples = Samples.of(X, argument)
        if hasattr(self, "n_features_in_") and len(samples):
            table = samples.data if is_frame(samples.data) else X
            if self.kernel_._reads == "vector":
                return self._as_vectors(samples, table, reset=False)
            self._check_positions(table, _positions_read(self.kernel_, self.n_features_in_))
        return self._adapted(samples)

    def _adapted(self, samples: Samples) -> Samples:
        """Return the samples as rows or as plain samples, whichever the kernel reads."""
        columns = list(self.kernel_._columns or ())
        is_text = self._held_texts(*columns) if len(columns) == 1 else self.kernel_._reads == "text"
        return adapt_samples(samples.with_fields(columns), columns, is_text)

    def _held_texts(self, column: Any) -> bool:
        """Return whether a column, or with None the samples, held texts in `fit`."""
        if "_text_columns" in vars(self):
            return column in self._text_columns
        [kept] = (vars(self)[name] for name in SAMPLE_ATTRIBUTES if name in vars(self))
        first = Samples.of(kept.iloc[:1] if is_frame(kept) else kept[:1])
        cells = first.rows() if column is None else first.column(column).data
        return all(isinstance(cell, str | bytes) for cell in cells)

    def _as_vectors(self, samples: Samples, table: Any, reset: bool) -> Samples:
        """Return the samples as one matrix, after scikit-learn's checks of names and width."""
        is_table = hasattr(table, "columns")
        if is_table:
            validate_data(self, table, reset=reset, skip_check_array=True)
        vectors = check_array(vectors_of(samples), accept_sparse=True, ensure_all_finite=False)
        if not is_table:
            validate_data(self, vectors, reset=reset, skip_check_array=True)
        return Samples(vectors, samples.name)

    def _record_columns(self, table: Any) -> None:
        """Set a table's width, and its names if all are strings. Forget those of an earlier fit."""
        for name in {"n_features_in_", "feature_names_in_"} & vars(self).keys():
            delattr(self, name)
        if names := table_names(table):
            self.n_features_in_ = len(names)
            if all(isinstance(name, str) for name in names):
                self.feature_names_in_ = np.array(names, object)

    def _check_positions(self, table: Any, positions: Iterable[int]) -> None:
        check_positions(table_names(table), getattr(self, "feature_names_in_", None), positions)

    def _gram(self, kernel: Kernel, rows: Samples, columns: Samples | None = None) -> Floats:
        """Return the kernel's matrix of the rows with the columns, or with themselves."""
        width = len(rows if columns is None else columns)
        hint = "Use KernelSVC, KernelVectorizer or NystroemFeatures, which need no such matrix."
        require_memory(8 * len(rows) * width, f"A {len(rows):,} × {width:,} Gram matrix", hint)
        with open_job(self.n_threads, self.progress, are_tiny(rows, columns)) as job:
            return kernel_rows(kernel._matrix, rows, columns, job)


def _positions_read(kernel: Kernel, width: int) -> list[int]:
    """Return the columns that the kernel, or any part of it, chooses by position."""
    if kernel._reads == "vector":
        return list(range(width))
    if kernel._columns is not None:
        return [int(column) for column in kernel._columns if isinstance(column, Integral)]
    return [i for part in getattr(kernel, "_parts", ()) for i in _positions_read(part, width)]
