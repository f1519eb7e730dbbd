"""Checks that the parts of a loaded model are all there, and fit each other."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from scipy import sparse

from .._core.kernel import Kernel, check_kernel
from .._core.outputs import LABEL_FORMS
from .._core.runtime.parameters import check_choice, check_real, check_whole
from .._core.samples import Samples, is_frame, is_missing
from .._learners.stored_state import SAMPLE_STATE

_TAKE_A_MATRIX = "KernelSVC", "KernelPerceptron"
_MODEL = "support_ support_samples_ dual_coef_ intercept_"
_WEIGHTED_MODEL = f"{_MODEL} weighting_ support_classes_"
# Attributes that only some models have, or only those of later releases, are not listed here.
_REQUIRED = {
    "KernelSVC": f"{_MODEL} classes_",
    "KernelPerceptron": f"{_MODEL} classes_ n_iter_",
    "KernelClassifier": f"{_WEIGHTED_MODEL} classes_ label_form_ C_ temperature_",
    "KernelRegressor": f"{_WEIGHTED_MODEL} target_ndim_",
    "KernelVectorizer": "samples_ min_df_",
    "GramTransformer": "samples_",
    "KernelNeighbors": "samples_ blocks_ use_idf_",
    "NystroemFeatures": "components_ component_indices_ normalization_",
}


def check_consistency(model: Any) -> None:
    """Raise an error that names the first attribute that is missing, invalid or does not fit."""
    if isinstance(model, Kernel):
        model._check_parameters()
        return
    fitted, required = vars(model), ["kernel_", *_REQUIRED[type(model).__name__].split()]
    if "_primal" in fitted and not fitted.keys() & SAMPLE_STATE:
        required = [name for name in required if name not in SAMPLE_STATE]
        required += ["_text_columns", *["_dual"] * (model._primal.dual_kernel is not None)]
    if missing := [name for name in required if name not in fitted]:
        raise ValueError(f"it has no {', '.join(missing)}")
    if type(model).__name__ not in _TAKE_A_MATRIX or model.kernel_ != "precomputed":
        check_kernel("kernel_", model.kernel_)
    for name in fitted.keys() & {"C_", "temperature_"}:
        check_real(name, fitted[name])
    for name in fitted.keys() & {"min_df_", "n_iter_", "n_features_in_"}:
        check_whole(name, fitted[name], 1)
    check_choice("label_form_", fitted.get("label_form_", "one"), LABEL_FORMS)
    if (weighting := fitted.get("weighting_")) is not None:
        if set(weighting) != {"class_share", "pseudo_count"}:
            raise ValueError("weighting_ must have class_share and pseudo_count")
        check_real("weighting_'s class_share", weighting["class_share"], at_most=1, allow_zero=True)
        check_real("weighting_'s pseudo_count", weighting["pseudo_count"])
    for rule, holds in _rules(model).items():
        if (name := rule.split()[0]) in fitted and not holds(fitted[name]):
            raise ValueError(rule)


def _rules(model: Any) -> dict[str, Callable[[Any], Any]]:
    """Return each rule with a test of the attribute that it starts with. Earlier ones hold."""
    fitted, kernel = vars(model), model.kernel_
    n_inputs = fitted.get("n_features_in_", 0)
    n_outputs = np.size(fitted.get("intercept_", ()))
    n_support = np.size(fitted.get("support_", ()))
    n_components = np.size(fitted.get("component_indices_", ()))
    n_rows = n_outputs if "classes_" in fitted else 1
    stop = n_inputs if kernel == "precomputed" else math.inf
    sizes = (4, 8) if "weighting_" in fitted else (8,)

    def fit_support_classes(classes: Any) -> bool:
        if model.weighting_ is None:
            return classes is None
        is_boolean = sparse.issparse(classes) and classes.dtype == bool and classes.data.all()
        return bool(is_boolean and classes.shape == (n_rows, n_support))

    def fit_dual(samples: Any, coef: Any, classes: Any) -> bool:
        n_samples = len(Samples.of(samples))
        has_classes = classes is None or classes.shape == (n_rows, n_samples)
        return has_classes and _are_floats(coef, (n_outputs, n_samples))

    return {
        "min_df_ needs a kernel_ whose features can be listed": lambda _: kernel._has_features,
        "feature_names_in_ must fit n_features_in_": lambda x: _is_vector(x) and len(x) == n_inputs,
        "samples_ must be valid samples": lambda x: _are_samples(x, model),
        "blocks_ must fit samples_": lambda x: x is None or _are_keys(x, model.samples_),
        "fill_values_ must fit kernel_": lambda x: [*x.keys()] == [*kernel._columns],
        "use_idf_ must be True or False": lambda x: isinstance(x, bool),
        "component_indices_ must be ascending indices": lambda x: _are_indices(x, stop),
        "components_ must fit component_indices_": lambda x: _are_samples(x, model, n_components),
        "normalization_ must fit components_": lambda x: _are_floats(x, (n_components,) * 2, (8,)),
        "support_ must be ascending indices": lambda x: _are_indices(x, stop),
        "support_samples_ must fit support_": lambda x: _are_samples(x, model, n_support),
        "intercept_ must be finite floats": lambda x: n_outputs and _are_floats(x, (n_outputs,)),
        "dual_coef_ must fit intercept_": lambda x: _are_floats(x, (n_outputs, n_support), sizes),
        "classes_ must fit label_form_ and intercept_": lambda x: _are_classes(x, model),
        "target_ndim_ must be 2, or 1 for one output": lambda x: x == 2 or x == n_outputs == 1,
        "support_classes_ must fit weighting_ and support_": fit_support_classes,
        "_dual must be samples with their coefficients and classes": lambda x: fit_dual(*x),
        "link_ must be None or an increasing function": lambda x: x is None or _is_link(x),
    }


def _is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1


def _are_floats(value: Any, shape: tuple[int, ...], sizes: tuple[int, ...] = (4, 8)) -> bool:
    """Return whether this is a finite array of the shape, whose floats have one of the sizes."""
    is_right = isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.shape == shape
    return is_right and value.itemsize in sizes and bool(np.isfinite(value).all())


def _are_indices(value: Any, stop: float) -> bool:
    is_ascending = _is_vector(value) and value.dtype.kind == "i" and (value[1:] > value[:-1]).all()
    return bool(is_ascending and ((value >= 0) & (value < stop)).all())


def _are_samples(value: Any, model: Any, count: int | None = None) -> bool:
    """Return whether these are `count` samples, or at least one, of the model's width."""
    if model.kernel_ == "precomputed":
        return value is None
    if not isinstance(value, list):
        shape: tuple[int, ...] = getattr(value, "shape", ())
        if len(shape) < 2:
            return False
        has_all_columns = shape[1] == vars(model).get("n_features_in_", shape[1])
        read = model.kernel_._columns
        if not (has_all_columns or (read and is_frame(value) and set(value.columns) == set(read))):
            return False
    if model.kernel_._reads == "vector":
        numbers = value.data if sparse.issparse(value) else value
        if isinstance(numbers, np.ndarray) and not np.isfinite(numbers).all():
            return False
    n_samples = len(Samples.of(value))
    return n_samples > 0 if count is None else n_samples == count


def _are_keys(value: Any, samples: Any) -> bool:
    are_keys = isinstance(value, list) and all(isinstance(key, Hashable) for key in value)
    return are_keys and len(value) == len(Samples.of(samples))


def _are_classes(value: Any, model: Any) -> bool:
    if not _is_vector(value) or len(set(value)) < len(value) or any(map(is_missing, value)):
        return False
    n_outputs = len(model.intercept_)
    if vars(model).get("label_form_", "one") != "one":
        return len(value) == n_outputs
    return n_outputs != 2 and len(value) == max(n_outputs, 2)


def _is_link(value: Any) -> bool:
    are_points = _are_floats(value, (2, np.size(value) // 2), (8,)) and value.size
    return bool(are_points and (np.diff([value[0], value.sum(axis=0)]) > 0).all())
