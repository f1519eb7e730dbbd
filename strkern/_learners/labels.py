"""Classes as numbers, and as the signs of one-against-the-rest outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import is_missing


def encode_labels(y: Any, n_samples: int) -> tuple[NDArray[Any], Integers]:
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


def one_against_rest(targets: Integers, n_classes: int) -> Floats:
    """+1 or -1 for each output and sample. Two classes have one output."""
    outputs = np.arange(1 if n_classes == 2 else 0, n_classes)
    return np.where(targets == outputs[:, None], 1.0, -1.0)
