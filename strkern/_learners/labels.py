"""Users' labels and weights, checked, and classes as numbers."""

from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import describe, is_missing

# NumPy's strings all take the memory of the longest.
_MAX_FIXED_LENGTH = 100
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class Targets(NamedTuple):
    """`members` has a sparse row of samples for each class. `form` is that of the user's y."""

    classes: NDArray[Any]
    members: Any
    form: Literal["one", "lists", "sets", "matrix", "sparse"]


def read_targets(y: Any, n_samples: int) -> Targets:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if sparse.issparse(y):
        return _read_matrix(y, n_samples, "sparse")
    if hasattr(y, "__array__"):
        y = np.asarray(y)
    elif isinstance(y, Iterable) and not isinstance(y, str | bytes | Set | Mapping):
        y = list(y)
    else:
        raise ValueError(f"y is {describe(y)}; expected a list with a label for each sample")
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] > 1 and _is_binary(y):
        return _read_matrix(y, n_samples, "matrix")
    is_flat_array = isinstance(y, np.ndarray) and (y.ndim != 2 or y.shape[1] == 1)
    if not (is_flat_array and (y.dtype != object or y.ndim != 1)):
        is_several = [issubclass(kind, _COLLECTIONS) for kind in set(map(type, y))]
        if any(is_several) and any(getattr(row, "ndim", 1) for row in y):
            return _read_collections(list(y), n_samples)
    return _read_one_each(y, n_samples)


def _is_binary(cells: NDArray[Any]) -> bool:
    if cells.dtype == object:
        return all(isinstance(cell, Real | np.bool_) and cell in (0, 1) for cell in cells.flat)
    return cells.dtype.kind in "biuf" and bool(((cells == 0) | (cells == 1)).all())


def _check_length(n_labels: int, n_samples: int) -> None:
    if n_labels != n_samples:
        raise ValueError(f"X has {n_samples} samples and y has {n_labels} labels")


def _number(labels: Any, name: Callable[[int], str]) -> tuple[NDArray[Any], Integers]:
    """The classes in order, and the class of each label."""
    is_typed = isinstance(labels, np.ndarray) and labels.dtype != object
    if not is_typed and np.ndim(labels[:1]) == 1 and set(map(type, labels)) <= {str, np.str_}:
        names = sorted(set(labels))
        is_long = max(map(len, names), default=0) > _MAX_FIXED_LENGTH
        numbers = {label: number for number, label in enumerate(names)}
        classes = np.array(names, object if is_long or isinstance(labels, np.ndarray) else str)
        return classes, np.fromiter(map(numbers.__getitem__, labels), int, len(labels))
    for index, label in enumerate(
        () if is_typed and labels.dtype.kind != "f" else np.asarray(labels, object).ravel()
    ):
        if is_missing(label):
            raise ValueError(
                f"{name(index)} is {label}: missing or NaN. Drop samples with no label"
            )
    labels = column_or_1d(labels, warn=True)
    if labels.dtype == object and all(isinstance(label, Real) for label in labels):
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
        if len(fractions := np.flatnonzero(labels % 1)):
            raise ValueError(
                f"Unknown label type: continuous. {name(int(fractions[0]))} is "
                f"{labels[fractions[0]]}, and a class cannot be a fraction. Use KernelRegressor"
            )
    elif labels.dtype.kind not in "biuU":
        check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def _members(classes: Integers, samples: Integers, shape: tuple[int, int]) -> Any:
    return sparse.csr_array((np.ones(len(classes), bool), (classes, samples)), shape)


def _read_one_each(y: Any, n_samples: int) -> Targets:
    classes, numbers = _number(y, lambda i: f"y[{i}]")
    _check_length(len(numbers), n_samples)
    if len(classes) < 2:
        raise ValueError(f"y has one class, {classes.tolist()[0]!r}; fit needs at least two")
    members = _members(numbers, np.arange(n_samples), (len(classes), n_samples))
    return Targets(classes, members, "one")


def _read_matrix(y: Any, n_samples: int, form: Literal["matrix", "sparse"]) -> Targets:
    _check_length(y.shape[0], n_samples)
    matrix = sparse.csr_array(y if form == "sparse" else y.astype(bool))
    if form == "sparse" and matrix.shape[1] == 1:
        return _read_one_each(matrix.toarray().ravel(), n_samples)
    if not _is_binary(matrix.data):
        raise ValueError("A sparse y may hold only 0 and 1, with a column for each label")
    return _varied(Targets(np.arange(matrix.shape[1]), (matrix != 0).T.tocsr(), form))


def _read_collections(rows: list[Any], n_samples: int) -> Targets:
    _check_length(len(rows), n_samples)
    for index, row in enumerate(rows):
        if not isinstance(row, _COLLECTIONS) or getattr(row, "ndim", 1) != 1:
            raise ValueError(
                f"y[{index}] is {describe(row)}, and other samples have lists of labels. Give "
                "each sample a flat list, which may be empty"
            )
    sizes, labels = list(map(len, rows)), [label for row in rows for label in row]
    if set(sizes) == {1}:
        return _read_one_each(labels, n_samples)
    are_sets = all(isinstance(row, Set) for row in rows)
    if len(set(sizes)) == 1 and labels and not are_sets and _is_binary(np.array(labels, object)):
        return _read_matrix(np.array(labels).reshape(n_samples, -1), n_samples, "matrix")
    if len({isinstance(label, str) for label in labels if not is_missing(label)}) > 1:
        raise ValueError("The labels in y mix strings and numbers. Make them all one or the other")
    samples = np.repeat(np.arange(n_samples), sizes)
    classes, numbers = _number(labels, lambda i: f"A label in y[{samples[i]}]")
    members = _members(numbers, samples, (len(classes), n_samples))
    return _varied(Targets(classes, members, "sets" if are_sets else "lists"))


def _varied(targets: Targets) -> Targets:
    sizes, n_samples = np.diff(targets.members.indptr), targets.members.shape[1]
    if not ((sizes > 0) & (sizes < n_samples)).any():
        raise ValueError("y has one class: every sample has the same labels. fit needs two")
    return targets


def encode_labels(y: Any, n_samples: int) -> tuple[NDArray[Any], Integers]:
    """The classes and each sample's class, for a learner of one label a sample."""
    targets = read_targets(y, n_samples)
    if targets.form != "one":
        raise ValueError(
            "y has several labels a sample (multilabel), which only KernelClassifier learns"
        )
    return targets.classes, targets.members.tocsc().indices.astype(int)


def unwrap_labels(y: Any) -> Any:
    """Lists or sets that each hold one label, as those labels. Any other y stays as it is."""
    is_flat = isinstance(y, list | tuple) or getattr(y, "ndim", None) == 1
    if is_flat and all(isinstance(row, list | tuple | Set) and len(row) == 1 for row in y):
        return [label for [label] in y]
    return y


def check_sample_weight(sample_weight: Any, n_samples: int) -> Floats:
    weights: Floats = np.asarray(1.0 if sample_weight is None else sample_weight, float)
    if weights.shape not in ((), (n_samples,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}; need {(n_samples,)}")
    return _check_not_negative(weights * np.ones(n_samples))


def _check_not_negative(weights: Floats) -> Floats:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight and class_weight must be finite and not negative")
    return weights


def class_weights(class_weight: Any, labels: list[Any], sizes: Integers) -> Floats:
    """A factor for each class, from its number of samples."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(sizes.sum() / len(labels) / np.maximum(sizes, 1))
    weights = {} if class_weight is None else class_weight
    if not isinstance(weights, Mapping):
        raise ValueError(f'class_weight must be a dict, "balanced" or None; got {weights!r}')
    # A fold may lack a class, so a stray key is a mistake only if some class has no weight.
    if weights.keys() - set(labels) and set(labels) - weights.keys():
        raise ValueError(f"class_weight names {list(weights)}, but the classes are {labels}")
    return _check_not_negative(np.array([weights.get(label, 1) for label in labels], float))


def check_two_classes(n_classes: int) -> None:
    if n_classes < 2:
        raise ValueError(
            "Samples with positive weights must have at least two classes; the other weights are "
            "zero"
        )


def one_against_rest(targets: Integers, n_classes: int) -> Floats:
    """+1 or -1 for each output and sample. Two classes have one output."""
    outputs = np.arange(1 if n_classes == 2 else 0, n_classes)
    return np.where(targets == outputs[:, None], 1.0, -1.0)
