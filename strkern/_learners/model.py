"""A fitted model: primal weights where its kernel allows them, and else Σᵢ αᵢ k(xᵢ, z)."""

from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from .._core.expansion import Expansion, expand_if_it_fits
from .._core.explaining.explanation import Explanation, start_of
from .._core.features.evidence import Evidence
from .._core.gram import combine_rows, kernel_rows
from .._core.kernel import Kernel, check_kernel
from .._core.runtime import Floats, Integers, Job, muted, open_job
from .._core.runtime.machine import ProcessLock
from .._core.samples import Samples, are_tiny, is_nltk_tree
from .._core.samples.containers import is_series
from .._core.samples.tables import has_text_field, one_sample
from .._core.samples.vectors import vectors_of
from .._model.predictor import Predictor
from .._solvers.problem import Solution
from .._training.explicit import ExplicitTerms, explicit_summands
from .._training.fold import Folding
from .._training.weighting import WeightingParams, learn_weights
from .base import KernelEstimator
from .primal import Primal
from .weighted_expansion import WeightedExpansion


class _FromSamples:
    """Stands for an attribute that a model lacks if it was stored without its samples."""

    def __get__(self, model: Any, owner: type) -> Any:
        raise AttributeError(
            f"This {owner.__name__} has no support: it is not fitted, or was stored without its "
            "samples. Fit it with keep_samples=True to store them"
        )


class _SampleIndexes:
    """What is built from the support when it is first needed: by dual terms, and by `explain`."""

    def __init__(self) -> None:
        self.lock = ProcessLock()
        self.expansion: Expansion | None = None
        self.coef: Floats | None = None
        self.folding: Folding | None = None


class KernelModel(Predictor, KernelEstimator):
    """`_primal` has the terms that need no sample. Without it, all the kernel's are dual.

    A model that was stored without its samples has those of its dual terms in `_dual`.
    """

    support_: Any = _FromSamples()
    support_samples_: Any = _FromSamples()
    dual_coef_: Any = _FromSamples()
    support_classes_: Any = _FromSamples()
    weighting_: Any
    _primal: Primal | None = None
    _dual: tuple[Any, Floats, Any]
    _caches = ("_indexes",)

    @property
    def _fitted_kernel(self) -> Kernel:
        self._check_fitted()
        return cast(Kernel, self.kernel_)

    def _support(self) -> Samples:
        return Samples.of(self.support_samples_, "support_samples_")

    @cached_property
    def _indexes(self) -> _SampleIndexes:
        return _SampleIndexes()

    def _keep(
        self,
        kernel: Kernel,
        samples: Samples,
        solutions: list[Solution],
        kept: Integers,
        keeps_all: bool = False,
    ) -> None:
        """Become fitted, from solutions over the samples that were `kept`."""
        coef = np.array([solution.coef for solution in solutions])
        is_support = coef.any(axis=0) | keeps_all
        self.support_ = kept[is_support]
        self.dual_coef_ = coef if keeps_all else np.ascontiguousarray(coef[:, is_support])
        self.intercept_ = np.array([solution.intercept for solution in solutions], float)
        self._indexes = _SampleIndexes()
        self._keep_support(kernel, samples)

    def _keep_support(self, kernel: Kernel, samples: Samples) -> None:
        support = samples.take(self.support_)
        self._keep_vectors(kernel, support)
        self.kernel_ = kernel
        self.support_samples_ = support.data

    def _open_job(self, is_tiny: bool = False) -> Any:
        return open_job(self.n_threads, self.progress, is_tiny)

    def _scores(self, X: Any) -> Floats:
        primal = self._primal
        if primal is not None and primal.is_linear:
            scores = primal.linear.text_scores(X, self.intercept_, self._open_job)
            if scores is not None:
                return scores
        return self._sample_scores(self._new_samples(X))

    def _sample_scores(self, samples: Samples) -> Floats:
        primal = self._primal
        scores = self.intercept_[None].repeat(len(samples), 0)
        if primal is not None and len(samples):
            scores = primal.linear.scores(samples, self.intercept_, self._open_job)
            with self._open_job(are_tiny(samples)) as job:
                scores = sum(primal.vector_scores(samples, job), scores)
        if self._dual_kernel is not None:
            with self._open_job(are_tiny(samples, self._dual_support()[0])) as job:
                scores += self._expansion(job).scores(samples, job)
        return scores

    @property
    def _dual_kernel(self) -> Kernel | None:
        return self._fitted_kernel if self._primal is None else self._primal.dual_kernel

    def _dual_support(self) -> tuple[Samples, Floats, Any]:
        """Return the samples, their coefficients, and their classes if there is a weighting."""
        if "_dual" in vars(self):
            return Samples.of(self._dual[0], "support_samples_"), *self._dual[1:]
        return self._support(), self.dual_coef_, getattr(self, "support_classes_", None)

    def _expansion(self, job: Job, to_explain: bool = False) -> Expansion:
        """Return that of the dual terms."""
        indexes = self._indexes
        kernel = cast(Kernel, self._dual_kernel)
        support, coef, classes = self._dual_support()
        with indexes.lock, muted(job):
            was_too_large = to_explain and type(indexes.expansion) is Expansion
            if indexes.expansion is not None and indexes.coef is coef and not was_too_large:
                return indexes.expansion
            check_kernel("kernel_", kernel)
            if coef.shape != (len(self.intercept_), len(support)):
                raise ValueError("dual_coef_ does not fit the support or intercept_; fit again")
            arguments = support, np.asarray(coef, float)
            if classes is not None and any(each._has_features for each in kernel._summands()):
                if classes.shape[1] != len(support):
                    raise ValueError("support_classes_ does not fit support_samples_; fit again")
                params = WeightingParams(**self.weighting_)
                indexes.expansion = WeightedExpansion(kernel, *arguments, classes, params, job)
            elif to_explain:
                indexes.expansion = kernel._expand(*arguments, job)
            else:
                indexes.expansion = expand_if_it_fits(kernel, *arguments, job)
            indexes.coef = coef
            return indexes.expansion

    def _folding(
        self, summands: dict[int, Kernel], min_df: int, job: Job, approximates: bool = False
    ) -> Folding:
        """List and weight these summands' features again, as `fit` did."""
        support, _, classes = self._dual_support()
        least = None if classes is None else min_df
        weights = None
        with muted(job):
            terms = ExplicitTerms.of(summands, support, least, job, approximates)
            if classes is not None:
                [weights] = learn_weights(terms, classes, WeightingParams(**self.weighting_), job)
        return Folding(terms, weights, min_df, job)

    @property
    def coef_(self) -> Floats:
        """The primal weights, of shape (n_outputs, n_features), under `LinearKernel` alone."""
        kernel = self._fitted_kernel
        if not hasattr(kernel, "_rescale"):
            raise AttributeError("coef_ needs kernel=LinearKernel(); see top_features")
        if self._primal is not None and self._primal.vectors:
            [(_, width, columns, used)] = self._primal.vectors
            weights = np.zeros((len(used), width))
            weights[:, columns] = used
            return np.asarray(kernel._rescale(weights))
        support, coef, _ = self._dual_support()
        if not len(support):
            return np.zeros((len(coef), self.n_features_in_))
        return np.asarray(kernel._rescale(combine_rows(coef, kernel._rescale(vectors_of(support)))))

    @property
    def _has_parts(self) -> bool:  # type: ignore[override]
        return self._fitted_kernel._has_parts

    @property
    def _is_readable(self) -> bool:  # type: ignore[override]
        return self._fitted_kernel._is_readable

    def _one_sample(self, x: Any) -> Samples:
        """Return the sample to be explained, which may be a row of a table."""
        kernel = self._fitted_kernel
        if is_series(x) and kernel._reads == "vector":
            x = x.to_frame().T
        takes_table = kernel._reads == "text" and hasattr(x, "columns")
        takes_rows = takes_table or kernel._reads == "vector" or bool(kernel._columns)
        is_column = is_series(x) and not has_text_field(x)
        is_list = is_column or (isinstance(x, list | np.ndarray) and not is_nltk_tree(x))
        if is_list and not kernel._columns and self._held_texts(None) and len(x) == 1:
            raise TypeError("x is a list of one sample, as predict takes. Pass x[0] itself")
        return self._new_samples(one_sample(x, takes_rows))

    def _top_features(self, output_signs: Floats, n: int) -> list[Evidence]:
        found = [] if self._primal is None else self._primal.linear.top_features(output_signs, n)
        if self._dual_kernel is not None:
            with open_job(self.n_threads, False) as job:
                expansion = self._expansion(job, to_explain=True)
                found += expansion.top_features_in_sum(output_signs, n, job)
        return found

    def _with_examples(self, why: Explanation, sample: Samples, n: int) -> Explanation:
        if not hasattr(self, "support_"):
            return why
        output_signs = self._outputs.signs(why.label)
        with open_job(self.n_threads, False) as job:
            row = self._kernel_row(sample, int(np.abs(output_signs).argmax()), job)
        # Adding zero turns -0.0 into 0.0.
        votes = output_signs @ self.dual_coef_ * row + 0.0
        best = np.argsort(-np.abs(votes), kind="stable")[:n]
        examples = list(zip(self.support_[best].tolist(), votes[best].tolist(), strict=True))
        if self.support_samples_ is None:
            return replace(why, examples=examples, _example_texts=("",) * len(best))
        kinds = self.kernel_._columns or {}
        texts_first = sorted(kinds, key=lambda name: kinds[name] != "text")
        texts = tuple(start_of(self._support().take(i), texts_first) for i in best[:, None])
        return replace(why, examples=examples, _example_texts=texts)

    def _kernel_row(self, sample: Samples, output: int, job: Job) -> Floats:
        """Return the sample's values with the support, under the kernel of this output."""
        support = self._support()
        row = np.zeros(len(support))
        if self._dual_kernel is not None:
            row += self._expansion(job).kernel_row(sample, output, job)
        if (primal := self._primal) is None:
            return row
        for term in primal.vectors:
            row += kernel_rows(primal.summands[term.position]._matrix, sample, support, job)[0]
        if primal.positions:
            with self._indexes.lock:
                if self._indexes.folding is None:
                    summands = explicit_summands(self.kernel_)
                    self._indexes.folding = self._folding(summands, primal.min_df, job)
                row += self._indexes.folding.kernel_row(primal.linear.terms, sample, output, job)
        return row

    def _evidence(self, sample: Samples, output_signs: Floats, n: int) -> list[Evidence]:
        with open_job(self.n_threads, False) as job:
            found = self._primal.evidence(sample, output_signs, n, job) if self._primal else []
            if self._dual_kernel is None:
                return found
            expansion = self._expansion(job, to_explain=True)
            # With nothing beside it, a term that is too large to split leaves no parts.
            search = expansion.evidence_in_sum if found else expansion.evidence
            return found + search(sample, output_signs, n, job)
