"""What `KernelClassifier` and `KernelRegressor` share: steps of `fit`, and what they store."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._core.kernel import Kernel
from .._core.runtime import Floats, Job, muted, open_job, warn
from .._core.runtime.parameters import check_choice, check_flag, check_whole
from .._core.samples import Samples, are_tiny
from .._core.samples.tables import column_names, fill_missing
from .._core.samples.vectors import vectors_of
from .._training.fold import Folding
from .._training.frequencies import default_min_df
from .._training.repeats import Repeats, find_repeats
from .._training.training_set import TrainingSet
from .._training.weighting import WEIGHTINGS, FeatureWeights, WeightingParams
from .._vectors.standardized import StandardizedKernel
from .compaction import compact
from .default_kernel import WEIGHTED_KERNELS
from .diagnostics import warn_of_dwarfed_terms, warn_of_empty_samples
from .model import KernelModel
from .primal import Primal
from .semantic import Semantic
from .stored_state import without_samples
from .table_kernel import table_kernel


class PrimalModel(KernelModel):
    """A model that weights its features, and ends `fit` with primal weights."""

    weighting: str | None
    min_df: int | None
    keep_samples: bool
    _weightings: tuple[str, ...]
    _holdout_loss: Callable[[Samples, Any, Kernel, Floats], float]
    _default_kernels = WEIGHTED_KERNELS
    compact = compact

    @property
    def _weighting_params(self) -> WeightingParams | None:
        return None if self.weighting is None else WEIGHTINGS[self.weighting]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._primal is None:
            return state
        state["_primal"] = self._primal.state()
        if self.keep_samples or "support_" not in state:
            return state
        columns = self.kernel_._columns or [None]
        state["_text_columns"] = [column for column in columns if self._held_texts(column)]
        return without_samples(state, self._primal.dual_kernel)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_primal" in state:
            self._primal = Primal.from_state(state["_primal"], self.kernel_, len(self.intercept_))

    def _training_samples(self, X: Any) -> tuple[Kernel, Samples]:
        check_flag("keep_samples", self.keep_samples)
        if self.min_df is not None:
            check_whole("min_df, if not None,", self.min_df, 1)
        if self.weighting is not None:
            check_choice("weighting, if not None,", self.weighting, self._weightings)
        elif (self.min_df or 1) > 1:
            warn("min_df drops nothing under weighting=None. Use a weighting, or compact(min_df=…)")
        for name in vars(self).keys() & {"fill_values_", "_primal", "_dual", "_text_columns"}:
            delattr(self, name)
        kernel, samples = super()._training_samples(X)
        return kernel, self._filled(samples)

    def _settle_kernel(self, samples: Samples) -> Kernel:
        if not (self.kernel == "table" and column_names(samples)):
            return super()._settle_kernel(samples)
        kernel, self.fill_values_ = table_kernel(samples)
        kernel._check_parameters()
        return kernel

    def _adapted(self, samples: Samples) -> Samples:
        return self._filled(super()._adapted(samples))

    def _filled(self, samples: Samples) -> Samples:
        is_table = hasattr(self, "fill_values_")
        return fill_missing(samples, self.fill_values_) if is_table else samples

    def _final_kernel(self, kernel: Kernel, samples: Samples, y: Any, weights: Floats) -> Kernel:
        """Return the kernel with what it learns from the samples, and their vectors, in it."""
        used = np.flatnonzero(weights)
        if self.kernel is None and kernel._reads == "vector":
            return StandardizedKernel.of(vectors_of(samples.take(used)), weights[used])
        if isinstance(kernel, Semantic):
            # The final fit gives any warning that holds for it.
            with warnings.catch_warnings(action="ignore"):
                kernel = kernel.choose(weights, partial(self._holdout_loss, samples, y))
        self._keep_vectors(kernel, samples.take(used))
        return kernel

    def _training_set(
        self, kernel: Kernel, samples: Samples, targets: Any, weights: Floats, job: Job
    ) -> tuple[TrainingSet, Repeats]:
        """Return the rows that `find_repeats` needs. With no weighting, all count as given.

        So they do if the samples are only categories and numbers, which recur by nature.
        """
        min_df = None if self.weighting is None else int(self.min_df or 1)
        training = TrainingSet.of(kernel, samples, min_df, job)
        kinds = set((kernel._columns or {None: kernel._reads}).values())
        if min_df is None or kinds <= {"category", "number"}:
            return training, Repeats(1, np.arange(len(samples)))
        repeats = find_repeats(training.first_copies, targets, weights)
        if repeats.factor > 1:
            del training
            with muted(job):
                training = TrainingSet.of(kernel, samples.take(repeats.needed), min_df, job)
        return training, repeats

    def _fold(self, training: TrainingSet, weights: FeatureWeights | None, members: Any) -> None:
        """End a fit: turn the coefficients into primal weights, wherever the kernel allows."""
        if self.kernel is not None:
            warn_of_dwarfed_terms(self.kernel_, training.samples, training.job)
        warn_of_empty_samples(training.self_values + training.vectors.self_values)
        params = self._weighting_params
        self.weighting_ = params._asdict() if params and weights else None
        self.support_classes_ = members if weights else None
        support = self._support()
        with open_job(self.n_threads, False, are_tiny(support)) as job:
            folding = None
            if training.weighted is not None:
                min_df = self.min_df or default_min_df(training.first_copies)
                folding = Folding(training.weighted, weights, int(min_df), job)
            coef, is_classifier = self.dual_coef_, hasattr(self, "classes_")
            self._primal = Primal.fold(self.kernel_, support, coef, folding, is_classifier, job)
