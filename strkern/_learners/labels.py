"""Labels and weights: checking them, and numbering the classes."""

from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._core.runtime import Floats, Integers, warn
from .._core.samples import as_array, describe, is_missing
from .._training.targets import OneVsRestProblem

_MAX_FIXED_LENGTH = 100
LABEL_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class Targets(NamedTuple):
    """`members` has a sparse row of samples for each class. `form` is one of `LABEL_FORMS`."""

    classes: NDArray[Any]
    members: Any
    form: str


def read_targets(y: Any, n_samples: int) -> Targets:
    """Return the classes of y, in any of its forms, and the samples of each."""
    targets = _read_any_form(y, n_samples)
    if targets.form == "lists" and len(getattr(y, "shape", ())) == 2:
        warn(
            "y has several columns, and is not a matrix of 0 and 1, so each row is read as a set "
            "of labels. For separate targets, fit a model for each column; for sets, pass lists"
        )
    return targets


def encode_labels(y: Any, n_samples: int) -> tuple[NDArray[Any], Integers]:
    """Return the classes and each sample's class, for a learner of one label a sample."""
    targets = _read_any_form(y, n_samples)
    if targets.form != "one":
        raise ValueError(
            "y has several labels a sample (multilabel), which only KernelClassifier learns"
        )
    return targets.classes, targets.members.tocsc().indices.astype(int)


def _read_any_form(y: Any, n_samples: int) -> Targets:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if sparse.issparse(y):
        return _read_matrix(y, n_samples, "sparse")
    y = as_array(y, "y")
    if hasattr(y, "__array__"):
        y = np.asarray(y)
        y = y.astype(object) if y.dtype.kind == "T" else y
    elif isinstance(y, Iterable) and not isinstance(y, str | bytes | Set | Mapping):
        y = list(y)
    else:
        raise ValueError(f"y is {describe(y)}; expected a list with a label for each sample")
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] > 1:
        form = _matrix_form(y)
        return _read_matrix(y, n_samples, form) if form else _read_collections(list(y), n_samples)
    if isinstance(y, list) or (y.dtype == object and y.ndim == 1):
        has_collections = any(issubclass(kind, LABEL_COLLECTIONS) for kind in set(map(type, y)))
        if has_collections and any(getattr(row, "ndim", 1) for row in y):
            return _read_collections(list(y), n_samples)
    return _read_one_each(y, n_samples)


def _matrix_form(cells: NDArray[Any]) -> str | None:
    """Return "matrix" if all cells are 0 or 1, "signs" if all are -1 or 1, and else None."""
    is_numeric = cells.dtype.kind in "biuf"
    if not (is_numeric or all(isinstance(cell, Real | np.bool_) for cell in cells.flat)):
        return None
    absent = cells[cells != 1]
    if (absent == 0).all():
        return "matrix"
    return "signs" if (absent == -1).all() else None


def _check_length(n_labels: int, n_samples: int) -> None:
    if n_labels != n_samples:
        raise ValueError(f"X has {n_samples} samples and y has {n_labels} labels")


def _encode(labels: Any, name: Callable[[int], str]) -> tuple[NDArray[Any], Integers]:
    """Return the sorted classes, and each label's index in them. `name` is for errors."""
    is_array = isinstance(labels, np.ndarray)
    kind = labels.dtype.kind if is_array else "O"
    if kind == "O" and np.ndim(labels[:1]) == 1 and set(map(type, labels)) <= {str, np.str_}:
        names = sorted(set(labels))
        # NumPy's strings all take the memory of the longest, and drop a final NUL.
        needs_objects = any(len(each) > _MAX_FIXED_LENGTH or each.endswith("\0") for each in names)
        classes = np.array(names, object if needs_objects or is_array else str)
        indices = {label: index for index, label in enumerate(names)}
        return classes, np.fromiter(map(indices.__getitem__, labels), int, len(labels))
    for i, label in enumerate(np.asarray(labels, object).ravel() if kind in "Of" else ()):
        if is_missing(label):
            raise ValueError(f"{name(i)} is {label}: missing or NaN. Drop samples with no label")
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


def _read_one_each(y: Any, n_samples: int) -> Targets:
    classes, indices = _encode(y, lambda i: f"y[{i}]")
    _check_length(len(indices), n_samples)
    if len(classes) < 2:
        raise ValueError(f"y has one class, {classes.tolist()[0]!r}; fit needs at least two")
    members = sparse.csr_array((np.ones(n_samples, bool), (indices, np.arange(n_samples))))
    return Targets(classes, members, "one")


def _read_matrix(y: Any, n_samples: int, form: str) -> Targets:
    _check_length(y.shape[0], n_samples)
    matrix = sparse.csr_array(y if form == "sparse" else y == 1)
    if matrix.shape[1] == 1:
        return _read_one_each(matrix.toarray().ravel(), n_samples)
    if _matrix_form(matrix.data) != "matrix":
        raise ValueError("A sparse y may hold only 0 and 1, with a column for each label")
    return _multilabel_targets(np.arange(matrix.shape[1]), (matrix != 0).T.tocsr(), form)


def _read_collections(rows: list[Any], n_samples: int) -> Targets:
    _check_length(len(rows), n_samples)
    for index, row in enumerate(rows):
        if not isinstance(row, LABEL_COLLECTIONS) or getattr(row, "ndim", 1) != 1:
            raise ValueError(
                f"y[{index}] is {describe(row)}, and other samples have lists of labels. Give "
                "each sample a flat list, which may be empty"
            )
    sizes = list(map(len, rows))
    labels = [label for row in rows for label in row]
    if set(sizes) == {1}:
        return _read_one_each(labels, n_samples)
    are_sets = all(isinstance(row, Set) for row in rows)
    is_rectangular = len(set(sizes)) == 1 and labels and not are_sets
    if is_rectangular and (form := _matrix_form(np.array(labels, object))):
        return _read_matrix(np.array(labels).reshape(n_samples, -1), n_samples, form)
    if len({isinstance(label, str) for label in labels if not is_missing(label)}) > 1:
        raise ValueError("The labels in y mix strings and numbers. Make them all one or the other")
    samples = np.repeat(np.arange(n_samples), sizes)
    classes, indices = _encode(labels, lambda i: f"A label in y[{samples[i]}]")
    entries = np.ones(len(labels), bool), (indices, samples)
    members = sparse.csr_array(entries, (len(classes), n_samples))
    return _multilabel_targets(classes, members, "sets" if are_sets else "lists")


def _multilabel_targets(classes: NDArray[Any], members: Any, form: str) -> Targets:
    sizes = np.diff(members.indptr)
    if not ((sizes > 0) & (sizes < members.shape[1])).any():
        raise ValueError("y has one class: every sample has the same labels. fit needs two")
    return Targets(classes, members, form)


def check_sample_weight(sample_weight: Any, n_samples: int) -> Floats:
    """Return a finite, non-negative weight for each sample."""
    given = as_array(sample_weight, "sample_weight")
    weights: Floats = np.asarray(1.0 if given is None else given, float)
    if weights.shape not in ((), (n_samples,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}; need {(n_samples,)}")
    return _check_not_negative(weights * np.ones(n_samples))


def _check_not_negative(weights: Floats) -> Floats:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight and class_weight must be finite and not negative")
    return weights


def class_weights(class_weight: Any, labels: list[Any], totals: Any) -> Floats:
    """Return a factor for each class, from its samples' number or total weight."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        mean = totals.sum() / max(int(np.count_nonzero(totals)), 1)
        return np.asarray(mean / np.maximum(totals, 1e-300))
    weights = {} if class_weight is None else class_weight
    if not isinstance(weights, Mapping):
        raise ValueError(f'class_weight must be a dict, "balanced" or None; got {weights!r}')
    # A fold may lack a class, so a stray key is a mistake only if some class has no weight.
    if weights.keys() - set(labels) and set(labels) - weights.keys():
        raise ValueError(f"class_weight names {list(weights)}, but the classes are {labels}")
    return _check_not_negative(np.array([weights.get(label, 1) for label in labels], float))


def check_two_classes(n_classes: int) -> None:
    if n_classes < 2:
        raise ValueError("Samples whose weights are not zero must have at least two classes")


def one_against_rest(targets: Integers, n_classes: int) -> Floats:
    """Return +1 or -1 for each output and sample. Two classes have one output."""
    outputs = np.arange(1 if n_classes == 2 else 0, n_classes)
    return np.where(targets == outputs[:, None], 1.0, -1.0)


def one_vs_rest_problem(
    targets: Targets, class_weight: Any, sample_weight: Any
) -> OneVsRestProblem:
    """Return the targets with their checked weights. "balanced" evens out the total weights."""
    classes = targets.members
    is_multilabel = targets.form != "one"
    weights = check_sample_weight(sample_weight, classes.shape[1])
    shares = weights / (weights.max() or 1)
    totals = classes @ shares
    by_class = class_weights(class_weight, targets.classes.tolist(), totals)
    by_side = np.ones((len(totals), 2))
    if not is_multilabel:
        with np.errstate(over="ignore"):
            weights = np.minimum(weights * (by_class @ classes), np.finfo(float).max)
    elif isinstance(class_weight, str):
        sides = np.column_stack([shares.sum() - totals, totals])
        np.divide(shares.sum() / 2, sides, out=by_side, where=sides > 1e-12 * shares.sum())
    else:
        by_side[:, 1] = by_class
    kept = np.flatnonzero(weights)
    classes = classes[:, kept]
    check_two_classes(len(kept) if is_multilabel else int((np.diff(classes.indptr) > 0).sum()))
    members = classes[[1]] if len(totals) == 2 and not is_multilabel else classes
    is_uneven = bool(np.ptp(by_side) if is_multilabel else np.ptp(by_class[totals > 0]))
    by_side = by_side[-members.shape[0] :]
    weights = weights[kept]
    return OneVsRestProblem(kept, classes, members, weights, by_side, is_multilabel, is_uneven)
