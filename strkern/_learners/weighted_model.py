"""What `KernelClassifier` and `KernelRegressor` share: a model whose features may be weighted."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._compact.model import CompactModel
from .._core.expansion import Expansion
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.parameters import check_choice, check_whole
from .._core.runtime.progress import open_job, part_of
from .._core.runtime.types import Floats
from .._core.samples.containers import Samples, are_tiny
from .._core.samples.tables import column_names, fill_missing
from .._core.samples.vectors import vectors_of
from .._vectors.standardized import StandardizedKernel
from .compaction.build import build_compact_model
from .compaction.ngrams import list_ngrams, substring_terms
from .compaction.refit import FullModel
from .default_kernel import WEIGHTED_KERNELS
from .linear.expansion import WeightedExpansion
from .linear.training_set import idf_features
from .linear.weighting import FeatureWeights, WeightingParams, learn_weights
from .model import KernelModel
from .semantic import Semantic
from .solvers.design import split_by_features
from .table_kernel import table_kernel

_WEIGHTINGS = {"class": WeightingParams(class_share=0.75), "idf": WeightingParams(class_share=0.0)}


class WeightedModel(KernelModel):
    """Under a weighting, the support is every sample with a weight, since all give statistics."""

    weighting: str | None
    weighting_: dict[str, float] | None
    support_classes_: Any
    fill_values_: dict[Any, Any]
    _weightings: tuple[str, ...]
    _default_kernels = WEIGHTED_KERNELS

    def _training_samples(self, X: Any) -> tuple[Kernel, Samples]:
        if hasattr(self, "fill_values_"):
            del self.fill_values_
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
        has_fill_values = hasattr(self, "fill_values_")
        return fill_missing(samples, self.fill_values_) if has_fill_values else samples

    def _weighting_params(self) -> WeightingParams | None:
        if self.weighting is None:
            return None
        return _WEIGHTINGS[
            check_choice("weighting, if not None,", self.weighting, self._weightings)
        ]

    def _final_kernel(self, kernel: Kernel, samples: Samples, y: Any, weights: Floats) -> Kernel:
        """Return the kernel with what it learns from the samples, and their vectors, in it."""
        self._weighting_params()  # a bad one is refused before any text is encoded
        if self.kernel is None and kernel._reads == "vector":
            used = np.flatnonzero(weights)
            return StandardizedKernel.of(vectors_of(samples.take(used)), weights[used])
        if isinstance(kernel, Semantic):

            def holdout_loss(trial: Kernel, trial_weights: Floats) -> float:
                # The final fit gives any warning that holds for it.
                with warnings.catch_warnings(action="ignore"):
                    return self._holdout_loss(trial, samples, y, trial_weights)

            kernel = kernel.choose(weights, holdout_loss)
        self._keep_vectors(kernel, samples.take(np.flatnonzero(weights)))
        return kernel

    def _holdout_loss(self, kernel: Kernel, samples: Samples, y: Any, weights: Floats) -> float:
        raise NotImplementedError

    def _keep_weights(
        self, weights: FeatureWeights | None, params: WeightingParams | None, members: Any
    ) -> None:
        """Store what the weights can be learned again from, and keep them for prediction."""
        self.weighting_ = None if weights is None or params is None else params._asdict()
        self.support_classes_ = None if weights is None else members
        self._folded.weights = weights

    def compact(self, max_bytes: int = 2_000_000, *, min_df: int = 2) -> CompactModel:
        """Return a small, quick model of the most useful n-grams, which holds no training sample.

        The kernel must be made of sums, scalings and columns of substring and spectrum kernels that
        have a longest length and no function of yours.

        Parameters
        ----------
        max_bytes : int
            The most bytes that its file may take.
        min_df : int
            It holds no n-gram that fewer training samples have. Copies count once.

        Returns
        -------
        CompactModel
            A new model, which predicts and explains with NumPy alone. This one is unchanged.
        """
        max_bytes = check_whole("max_bytes", max_bytes, 1)
        min_df = check_whole("min_df", min_df, 1)
        kernel = self._input.kernel()
        support = self._input.support()
        terms = substring_terms(kernel, support)
        params = None if self.weighting_ is None else WeightingParams(**self.weighting_)
        with open_job(self.n_threads, self.progress, are_tiny(support)) as job:
            with part_of(job, 0.3):
                scores = self._expansion(job).support_scores(job) + self.intercept_
                ngrams = list_ngrams(
                    terms, support, params, self.support_classes_, self._folded.weights, job
                )
            coef = np.asarray(self.dual_coef_, float)
            model = FullModel(support, coef, scores.T, self.intercept_, is_classifier(self))
            with part_of(job, 0.7):
                return build_compact_model(ngrams, model, self._outputs, max_bytes, min_df, job)

    def _expand(
        self, kernel: Kernel, support: Samples, coef: Floats, job: Job, to_explain: bool
    ) -> Expansion:
        explicit, _ = split_by_features(kernel)
        if self.weighting_ is None or explicit is None:
            return super()._expand(kernel, support, coef, job, to_explain)
        if self._folded.weights is None:
            if self.support_classes_.shape[1] != len(support):
                raise ValueError("support_classes_ does not fit support_samples_; fit again")
            features, statistics = idf_features(explicit, support, job)
            params = WeightingParams(**self.weighting_)
            [self._folded.weights] = learn_weights(
                features, statistics, self.support_classes_, params, job
            )
        return WeightedExpansion(kernel, support, coef, self._folded.weights, job)
