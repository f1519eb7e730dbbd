"""Logistic regression under a normal prior, which decides where there are few examples."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from .._core.runtime.products import blas_threads
from .._core.runtime.types import Floats

_MAX_ITERATIONS = 50


def most_probable(
    loss: Callable[[Floats], tuple[float, Floats]], means: Floats, deviations: Floats, least: Floats
) -> Floats:
    """Return the parameters, none under `least`, that are likeliest. `loss` has its gradient."""

    def objective(parameters: Floats) -> tuple[float, Floats]:
        value, gradient = loss(parameters)
        scaled = (parameters - means) / deviations
        return value + float(scaled @ scaled) / 2, gradient + scaled / deviations

    options = {"maxiter": _MAX_ITERATIONS}
    with blas_threads(1):
        result = minimize(
            objective, means, method="L-BFGS-B", jac=True, bounds=Bounds(least), options=options
        )
    return np.asarray(result.x)


def log_loss(logits: Floats, is_positive: Any, weights: Any = 1.0) -> tuple[float, Floats]:
    """Return the summed cross-entropy, and its gradient by each logit."""
    losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - is_positive * logits
    return float((weights * losses).sum()), weights * (expit(logits) - is_positive)


def fit_logistic(
    X: Floats, is_positive: Any, weights: Any, *, means: Floats, deviations: Floats, least: Floats
) -> Floats:
    def loss(coef: Floats) -> tuple[float, Floats]:
        value, errors = log_loss(X @ coef, is_positive, weights)
        return value, errors @ X

    return most_probable(loss, means, deviations, least)
