"""Checks that the parts of a loaded model are all there, and fit each other."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from scipy import sparse

from .._core.kernel import Kernel, check_kernel
from .._core.outputs import LABEL_FORMS
from .._core.runtime.parameters import check_choice, check_real, check_whole
from .._core.samples.containers import Samples, is_frame, is_missing
from .._learners.stored_state import SAMPLE_STATE


def check_consistency(model: Any) -> None:
    """Raise an error that names the first attribute that is missing, invalid or does not fit."""
    if isinstance(model, Kernel):
        model._check_parameters()
        return
    required = ["kernel_", *_REQUIRED[type(model).__name__].split()]
    if "_primal" in vars(model) and not vars(model).keys() & SAMPLE_STATE:
        required = [name for name in required if name not in SAMPLE_STATE]
        required += ["_text_columns", *["_dual"] * (model._primal.dual_kernel is not None)]
    if missing := [name for name in required if name not in vars(model)]:
        raise ValueError(f"it has no {', '.join(missing)}")
    if not _is_precomputed(model):
        check_kernel("kernel_", model.kernel_)
    for name, (expected, holds) in _RULES.items():
        if name in vars(model) and not holds(vars(model)[name], model):
            raise ValueError(f"{name} must be {expected}")
    _check_parameters(vars(model))


def _check_parameters(fitted: dict[str, Any]) -> None:
    for name in fitted.keys() & {"C_", "temperature_"}:
        check_real(name, fitted[name])
    for name in fitted.keys() & {"min_df_", "n_iter_", "n_features_in_"}:
        check_whole(name, fitted[name], 1)
    if "label_form_" in fitted:
        check_choice("label_form_", fitted["label_form_"], LABEL_FORMS)
    if weighting := fitted.get("weighting_"):
        check_real("weighting_'s class_share", weighting["class_share"], at_most=1, allow_zero=True)
        check_real("weighting_'s pseudo_count", weighting["pseudo_count"])


def _is_precomputed(model: Any) -> bool:
    takes_matrix = type(model).__name__ in ("KernelSVC", "KernelPerceptron")
    return takes_matrix and model.kernel_ == "precomputed"


def _is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1


def _are_floats(value: Any, shape: tuple[int, ...], sizes: tuple[int, ...] = (8,)) -> bool:
    """Return whether this is a finite array of the shape, whose floats have one of the sizes."""
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return False
    return value.shape == shape and value.itemsize in sizes and bool(np.isfinite(value).all())


def _are_indices(value: Any, model: Any) -> bool:
    if not _is_vector(value) or value.dtype.kind != "i":
        return False
    stop = vars(model).get("n_features_in_", 0) if _is_precomputed(model) else math.inf
    return bool((value[1:] > value[:-1]).all() and ((value >= 0) & (value < stop)).all())


def _are_samples(value: Any, model: Any, indices: Any = None) -> bool:
    """Return whether these are samples of the model's width, one for each of any `indices`."""
    if _is_precomputed(model):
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
    return n_samples > 0 if indices is None else n_samples == len(indices)


def _fit_blocks(value: Any, model: Any) -> bool:
    if not isinstance(value, list):
        return value is None
    are_keys = all(isinstance(key, Hashable) for key in value)
    return are_keys and len(value) == len(Samples.of(model.samples_))


def _fit_intercepts(value: Any, model: Any) -> bool:
    return _is_vector(value) and len(value) > 0 and _are_floats(value, value.shape, (4, 8))


def _fit_coefficients(value: Any, model: Any) -> bool:
    sizes = (4, 8) if "weighting_" in vars(model) else (8,)
    return _are_floats(value, (len(model.intercept_), len(model.support_)), sizes)


def _fit_classes(value: Any, model: Any) -> bool:
    if not _is_vector(value) or len(set(value)) < len(value) or any(map(is_missing, value)):
        return False
    n_outputs = len(model.intercept_)
    if vars(model).get("label_form_", "one") != "one":
        return len(value) == n_outputs
    return n_outputs != 2 and len(value) == max(n_outputs, 2)


def _fit_support_classes(value: Any, model: Any) -> bool:
    if model.weighting_ is None:
        return value is None
    n_rows = len(model.intercept_) if "classes_" in vars(model) else 1
    is_boolean = sparse.issparse(value) and value.dtype == bool and value.data.all()
    return bool(is_boolean and value.shape == (n_rows, len(model.support_)))


def _fit_dual(value: Any, model: Any) -> bool:
    samples, coef, classes = value
    n_samples = len(Samples.of(samples))
    n_rows = len(model.intercept_) if "classes_" in vars(model) else 1
    has_classes = classes is None or classes.shape == (n_rows, n_samples)
    return has_classes and _are_floats(coef, (len(model.intercept_), n_samples), (4, 8))


def _is_link(value: Any, model: Any) -> bool:
    if value is None:
        return True
    if not (_are_floats(value, (2, np.size(value) // 2)) and value.size):
        return False
    return bool((np.diff(value[0]) > 0).all() and (np.diff(value.sum(axis=0)) > 0).all())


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

# What each attribute must be, and a test of its value in the model. A rule relies on those above.
_RULES: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "kernel_": (
        "a kernel whose features can be listed",
        lambda kernel, model: "min_df_" not in vars(model) or kernel._has_features,
    ),
    "feature_names_in_": (
        "n_features_in_ names",
        lambda names, model: _is_vector(names) and len(names) == vars(model).get("n_features_in_"),
    ),
    "samples_": ("valid samples", _are_samples),
    "blocks_": ("None, or a key for each of samples_", _fit_blocks),
    "fill_values_": (
        "a value for each column that kernel_ reads",
        lambda values, model: isinstance(values, dict) and [*values] == [*model.kernel_._columns],
    ),
    "use_idf_": ("True or False", lambda value, _: isinstance(value, bool)),
    "component_indices_": ("ascending indices", _are_indices),
    "components_": (
        "a valid sample for each of component_indices_",
        lambda samples, model: _are_samples(samples, model, model.component_indices_),
    ),
    "normalization_": (
        "finite float64, with a row and a column for each of component_indices_",
        lambda matrix, model: _are_floats(matrix, 2 * model.component_indices_.shape),
    ),
    "support_": ("ascending indices of training samples", _are_indices),
    "support_samples_": (
        'a valid sample for each of support_, or None under "precomputed"',
        lambda samples, model: _are_samples(samples, model, model.support_),
    ),
    "intercept_": ("a finite float for each output", _fit_intercepts),
    "dual_coef_": ("finite floats, of shape (len(intercept_), len(support_))", _fit_coefficients),
    "classes_": ("distinct labels that fit label_form_ and the outputs", _fit_classes),
    "target_ndim_": (
        "2, or 1 if there is one output",
        lambda ndim, model: ndim == 2 or (ndim == 1 and len(model.intercept_) == 1),
    ),
    "weighting_": (
        "None, or a dict of class_share and pseudo_count",
        lambda params, _: (
            params is None
            or (isinstance(params, dict) and params.keys() == {"class_share", "pseudo_count"})
        ),
    ),
    "support_classes_": (
        "a sparse boolean matrix of outputs by support_, or None if weighting_ is",
        _fit_support_classes,
    ),
    "_dual": ("samples, each with a finite coefficient and any classes in each output", _fit_dual),
    "link_": ("None, or the knots and offsets of an increasing function", _is_link),
}
