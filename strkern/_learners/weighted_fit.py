"""The steps of `fit` that `KernelClassifier` and `KernelRegressor` share."""

import warnings
from typing import Any

import numpy as np

from .._core.kernel import Kernel
from .._core.runtime.parameters import check_choice, check_flag, check_whole
from .._core.runtime.progress import open_job
from .._core.runtime.types import Floats
from .._core.samples.containers import Samples, are_tiny
from .._core.samples.vectors import vectors_of
from .._training.fold import Folding
from .._training.frequencies import default_min_df
from .._training.training_set import TrainingSet
from .._training.weighting import WEIGHTINGS, FeatureWeights, WeightingParams
from .._vectors.standardized import StandardizedKernel
from .primal import Primal
from .semantic import Semantic


def checked_weighting(model: Any) -> tuple[WeightingParams | None, int | None]:
    """Return the weighting's settings, and the least frequency that training need look at."""
    check_flag("keep_samples", model.keep_samples)
    min_df = 1 if model.min_df is None else check_whole("min_df, if not None,", model.min_df, 1)
    if model.weighting is None:
        return None, None
    return WEIGHTINGS[
        check_choice("weighting, if not None,", model.weighting, model._weightings)
    ], min_df


def final_kernel(model: Any, kernel: Kernel, samples: Samples, y: Any, weights: Floats) -> Kernel:
    """Return the kernel with what it learns from the samples, and their vectors, in it."""
    used = np.flatnonzero(weights)
    if model.kernel is None and kernel._reads == "vector":
        return StandardizedKernel.of(vectors_of(samples.take(used)), weights[used])
    if isinstance(kernel, Semantic):

        def holdout_loss(trial: Kernel, trial_weights: Floats) -> float:
            # The final fit gives any warning that holds for it.
            with warnings.catch_warnings(action="ignore"):
                return float(model._holdout_loss(trial, samples, y, trial_weights))

        kernel = kernel.choose(weights, holdout_loss)
    model._keep_vectors(kernel, samples.take(used))
    return kernel


def fold(model: Any, training: TrainingSet, weights: FeatureWeights | None, members: Any) -> None:
    """End a fit: turn the model's coefficients into primal weights, wherever its kernel allows."""
    params, _ = checked_weighting(model)
    model.weighting_ = params._asdict() if params and weights else None
    model.support_classes_ = members if weights else None
    support = model._input.support()
    with open_job(model.n_threads, False, are_tiny(support)) as job:
        folding = None
        if training.weighted is not None:
            min_df = model.min_df or default_min_df(training.first_copies)
            folding = Folding(training.weighted, weights, int(min_df), job)
        is_classifier = hasattr(model, "classes_")
        model._primal = Primal.fold(
            model.kernel_, support, model.dual_coef_, folding, is_classifier, job
        )
