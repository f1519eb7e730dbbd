"""A fitted model, f(z) = Σᵢ αᵢ k(xᵢ, z) + b for each output, whatever the outputs stand for."""

import warnings
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from sklearn.utils import Tags

from .._core.expansion import Expansion, expand_if_it_fits
from .._core.explaining.explanation import (
    Explanation,
    gather_features,
    gather_parts,
    gather_top_features,
)
from .._core.features.evidence import Ranking, TooLargeToSplitError, largest
from .._core.kernel import Kernel, check_kernel
from .._core.outputs import Classes, Numbers
from .._core.runtime.job import Job
from .._core.runtime.machine import ProcessLock
from .._core.runtime.parameters import check_whole
from .._core.runtime.progress import muted, open_job
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Samples, are_tiny
from .base import KernelEstimator
from .inputs import SampleInput
from .precomputed import input_of
from .solvers.problem import Solution


class _ExpansionCache:
    """A fitted model's expansion, made on first use and left out of pickles."""

    def __init__(self) -> None:
        self.lock = ProcessLock()
        self.expansion: Expansion | None = None
        self.coef: Floats | None = None
        self.weights: Any = None  # left by fit, to save learning them again


class KernelModel(KernelEstimator):
    support_: Integers
    support_samples_: Any
    dual_coef_: Floats
    intercept_: Floats

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        input_of(self, self.kernel).set_tags(tags)
        return tags

    @property
    def _input(self) -> SampleInput:
        self._check_fitted()
        return input_of(self, self.kernel_)

    @cached_property
    def _folded(self) -> _ExpansionCache:
        return _ExpansionCache()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_folded"}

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
        self._folded = _ExpansionCache()
        input_of(self, self.kernel).keep(kernel, samples, self.support_)

    def _scores(self, samples: Samples) -> Floats:
        """A column for each output."""
        is_tiny = are_tiny(samples, self._input.support())
        with open_job(self.n_threads, self.progress, is_tiny) as job:
            return self._expansion(job).scores(samples, job) + self.intercept_

    def _expansion(self, job: Job, to_explain: bool = False) -> Expansion:
        folded = self._folded
        with folded.lock:
            is_stale = folded.expansion is None or folded.coef is not self.dual_coef_
            was_too_large = to_explain and type(folded.expansion) is Expansion
            if is_stale or was_too_large:
                with muted(job):
                    folded.expansion = self._fold(job, to_explain)
                folded.coef = self.dual_coef_
            assert folded.expansion is not None
            return folded.expansion

    def _fold(self, job: Job, to_explain: bool) -> Expansion:
        kernel = self._input.kernel()
        support = self._input.support()
        check_kernel("kernel_", kernel)
        if self.dual_coef_.shape != (len(self.intercept_), len(support)):
            raise ValueError("dual_coef_ does not fit intercept_ and support_samples_; fit again")
        return self._expand(kernel, support, np.asarray(self.dual_coef_, float), job, to_explain)

    def _expand(
        self, kernel: Kernel, support: Samples, coef: Floats, job: Job, to_explain: bool
    ) -> Expansion:
        if to_explain:
            return kernel._expand(support, coef, job)
        return expand_if_it_fits(kernel, support, coef, job)

    @property
    def coef_(self) -> Floats:
        """The primal weights, of shape (n_outputs, n_features), under `LinearKernel` alone."""
        weights = self._input.kernel()._primal_weights(self._input.support(), self.dual_coef_)
        return weights if len(self.support_) else np.zeros((len(weights), self.n_features_in_))

    @property
    def _outputs(self) -> Classes | Numbers:
        raise NotImplementedError

    def predict(self, X: Any) -> Any:
        """Return each sample's class or targets; or, of several labels, those likelier than not.

        Parameters
        ----------
        X : samples
            New samples, in the form that `fit` took. Under "precomputed", ``kernel(test, train)``.

        Returns
        -------
        ndarray, list or csr_array
            One class a sample, or a regressor's targets in the shape that it learned from. Several
            labels come in the form that ``y`` had in training.
        """
        scores = self._scores(self._input.new(X))
        return self._outputs.predict(scores)

    def top_features(self, label: Any = None, n: int = 10, *, lowest: bool = False) -> Ranking:
        """Return the features that speak most for a class, as (feature, weight), strongest first.

        A feature is a substring, a tuple of tokens, an item or a tree fragment in brackets.
        Substrings that always occur together in the support are listed once, and fragments come
        from a bounded search.

        Parameters
        ----------
        label : class label or int, optional
            One of ``classes_``, or the column of a regressor's target. It may be left out for two
            exclusive classes, where it is ``classes_[1]``, and for one target.
        n : int
            The most features to return, at least 0.
        lowest : bool
            Lists the most negative weights instead.

        Returns
        -------
        list of (feature, float)
            Up to ``n`` features with their weights, all positive, or with ``lowest`` all negative.
        """
        if not self._input.kernel()._is_readable:
            raise TypeError(
                "top_features needs a substring, spectrum, bag, subtree or subset-tree kernel with "
                f"no similarity, or a sum with one; got {self.kernel_!r}. Use explain(x).examples"
            )
        output_signs = self._outputs.signs(label)
        with open_job(self.n_threads, False) as job:
            search = partial(self._expansion(job, to_explain=True).top_features, job=job)
            return gather_top_features(search, output_signs, n, lowest)

    def explain(self, x: Any, label: Any = None, n: int = 10) -> Explanation:
        """Split one sample's score over training samples, features, and its own symbols or nodes.

        Parameters
        ----------
        x : sample
            One sample, or one row of a table. Under "precomputed", one row of
            ``kernel(test, train)``.
        label : class label or int, optional
            One of ``classes_``, by default the one that scores highest. For a regressor, a target's
            column, which is needed only if there are several.
        n : int
            The most examples, and the most features, to list.

        Returns
        -------
        Explanation
            The score and the intercept, with the ``examples``, ``features`` and ``parts`` behind
            them.
        """
        sample = self._input.one(x)
        why = self._split_score(sample, label, n)
        output_signs = self._outputs.signs(why.label)
        with open_job(self.n_threads, False) as job:
            row = self._expansion(job).kernel_row(sample, int(np.abs(output_signs).argmax()), job)
        # Adding zero turns -0.0 into 0.0.
        votes = output_signs @ self.dual_coef_ * row + 0.0
        best = np.argsort(-np.abs(votes), kind="stable")[:n]
        examples = list(zip(self.support_[best].tolist(), votes[best].tolist(), strict=True))
        texts = tuple(map(self._input.start_of, best.tolist()))
        return replace(why, examples=examples, _example_texts=texts)

    def _split_score(self, sample: Samples, label: Any, n: int) -> Explanation:
        """Return the explanation without its examples, which cost a pass over the support."""
        n = check_whole("n", n, 0)
        scores = self._scores(sample)
        label = self._outputs.to_explain(label, scores)
        output_signs = self._outputs.signs(label)
        features = parts = None
        views: list[Any] = []
        if self._input.kernel()._has_parts:
            with open_job(self.n_threads, False) as job:
                expansion = self._expansion(job, to_explain=True)
                search = cache(lambda length: expansion.evidence(sample, output_signs, length, job))
                try:
                    parts, views = gather_parts(search(n))
                except TooLargeToSplitError as error:
                    warnings.warn(f"The explanation has no parts: {error}", stacklevel=3)
                if self._input.kernel()._is_readable:
                    features = largest(gather_features(search, n), n)
        score = float(scores[0] @ output_signs)
        intercept = float(self.intercept_ @ output_signs + 0)
        return Explanation(label, score, intercept, [], features, parts, views)
