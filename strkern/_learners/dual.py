"""What the classifiers share: f(z) = Σᵢ αᵢ k(xᵢ, z) + b for each output, one against the rest."""

import threading
import warnings
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array

from .._expansions.base import Evidence, Expansion, Ranking, largest
from .._expansions.fold import fold, fold_if_it_fits, has_features
from .._kernels.algebra import columns_read
from .._kernels.base import check_kernel
from .._kernels.output import kernel_rows
from .._kernels.vectors import LinearKernel
from .._native.job import Job
from .._parameters import check_whole
from .._progress import muted, open_job
from .._structures.samples import Samples, is_series
from .._structures.tree import is_nltk_tree
from .._structures.vectors import vectors_of
from .._typing import Floats, Integers
from .base import KernelEstimator
from .explanation import Explanation, gather_features, gather_parts
from .labels import encode_labels


class _Folded:
    """A fitted model's expansion, made on first use and left out of pickles."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.expansion: Expansion | None = None
        self.coef: Floats | None = None


class DualClassifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    classes_: NDArray[Any]
    support_: Integers
    support_samples_: Any
    dual_coef_: Floats
    intercept_: Floats

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @cached_property
    def _folded(self) -> _Folded:
        return _Folded()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_folded"}

    def _read_training_set(self, X: Any, y: Any) -> tuple[Any, Samples, NDArray[Any], Integers]:
        """The kernel, the samples (or matrix rows), the classes and each sample's class."""
        if self.kernel == "precomputed":
            kernel, samples = self.kernel, Samples.of(_check_precomputed(X))
            if samples.data.shape[0] != samples.data.shape[1]:
                raise ValueError(
                    f'With kernel="precomputed", fit needs the square matrix kernel(train); got '
                    f"the shape {samples.data.shape}"
                )
        else:
            kernel, samples = self._training_samples(X)
        classes, targets = encode_labels(y, len(samples))
        return kernel, samples, classes, targets

    def _keep(
        self, kernel: Any, samples: Samples, classes: NDArray[Any], coef: Floats, intercept: Floats
    ) -> None:
        """Become fitted, all at once. `coef` has a column for every training sample."""
        self.kernel_, self.classes_, self.intercept_ = kernel, classes, intercept
        self._folded = _Folded()
        self.support_ = np.flatnonzero(coef.any(axis=0))
        self.dual_coef_ = np.ascontiguousarray(coef[:, self.support_])
        if kernel == "precomputed":
            self.support_samples_, self.n_features_in_ = None, len(samples)
        else:
            self.support_samples_ = samples.take(self.support_).data

    def decision_function(self, X: Any) -> Floats:
        """Scores, of shape (n,) for two classes, where a positive one means ``classes_[1]``.

        With more classes the shape is (n, n_classes).
        """
        self._check_fitted()
        if self.kernel_ == "precomputed":
            scores = self._score_precomputed(_check_precomputed(X))
        else:
            samples = self._new_samples(X)
            with open_job(self.n_threads, self.progress) as job:
                scores = self._expansion(job).scores(samples, job)
        scores += self.intercept_
        return scores[:, 0] if len(self.intercept_) == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each sample."""
        return self._classes_for(self.decision_function(X))

    def _classes_for(self, scores: Floats) -> NDArray[Any]:
        best: Integers = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[best]

    def _score_precomputed(self, gram: Floats) -> Floats:
        if gram.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {gram.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: got a matrix of shape {gram.shape}, and "
                f"need {(len(gram), self.n_features_in_)}. Pass kernel(test, train)"
            )
        return gram[:, self.support_] @ self.dual_coef_.T

    def _expansion(self, job: Job, to_explain: bool = False) -> Expansion:
        folded = self._folded
        with folded.lock:
            is_stale = folded.expansion is None or folded.coef is not self.dual_coef_
            was_too_large = to_explain and type(folded.expansion) is Expansion
            if is_stale or was_too_large:
                with muted(job):
                    folded.expansion, folded.coef = self._fold(job, to_explain), self.dual_coef_
            assert folded.expansion is not None
            return folded.expansion

    def _fold(self, job: Job, to_explain: bool) -> Expansion:
        check_kernel("kernel_", self.kernel_)
        support = self._support()
        if self.dual_coef_.shape != (len(self.intercept_), len(support)):
            raise ValueError("dual_coef_ does not fit intercept_ and support_samples_; fit again")
        return (fold if to_explain else fold_if_it_fits)(
            self.kernel_, support, self.dual_coef_, job
        )

    def _support(self) -> Samples:
        return Samples.of(self.support_samples_, "support_samples_")

    @property
    def coef_(self) -> Floats:
        """The primal weights, of shape (n_outputs, n_features), under `LinearKernel` alone."""
        self._check_fitted()
        if not isinstance(self.kernel_, LinearKernel):
            raise AttributeError("coef_ needs kernel=LinearKernel(); see top_features")
        if len(self.support_) == 0:
            return np.zeros((len(self.intercept_), self.n_features_in_))
        return np.asarray(self.dual_coef_ @ vectors_of(self._support()))

    def _side(self, label: Any) -> Floats:
        """What the outputs are multiplied by, and summed, to give a class's score."""
        labels = self.classes_.tolist()
        if np.ndim(label) or label not in labels:
            raise ValueError(f"label must be one of the classes {labels}; got {label!r}")
        if len(labels) == 2:
            return np.array([1.0 if labels.index(label) else -1.0])
        return np.where(np.arange(len(labels)) == labels.index(label), 1.0, 0.0)

    def top_features(self, label: Any = None, n: int = 10) -> Ranking:
        """The features that speak most for a class, as (feature, weight), strongest first.

        A feature is a substring, a tuple of tokens, an item or a tree fragment in brackets.
        Substrings that always occur together in the support are listed once, and fragments come
        from a bounded search.

        Parameters
        ----------
        label : one of ``classes_``
            With two classes, ``classes_[1]`` by default.
        n : int
            The most features to return.
        """
        self._check_fitted()
        n = check_whole("n", n, 0)
        if not has_features(self.kernel_):
            raise TypeError(
                "top_features needs a substring, spectrum, bag, subtree or subset-tree kernel with "
                f"no similarity, or a sum of those; got {self.kernel_!r}. Use explain(x).examples"
            )
        side = self._side(self.classes_[1] if label is None and len(self.classes_) == 2 else label)
        with open_job(self.n_threads, False) as job:
            search = partial(self._expansion(job, to_explain=True).top_features, job=job)

            def both_ways(length: int) -> list[Evidence]:
                # Where kernels are merged, one may have against the class what another has for it.
                against = search(-side, length) if length > n else []
                return search(side, length) + [found.times(-1) for found in against]

            return largest([entry for entry in gather_features(both_ways, n) if entry[1] > 0], n)

    def explain(self, x: Any, label: Any = None, n: int = 10) -> Explanation:
        """Split one sample's score over training samples, features, and its own symbols or nodes.

        Parameters
        ----------
        x : one sample
            Of a table, one row. Under "precomputed", one row of ``kernel(test, train)``.
        label : one of ``classes_``
            By default the predicted one.
        n : int
            The most examples, and the most features, to list.
        """
        self._check_fitted()
        n = check_whole("n", n, 0)
        sample = self._one_sample(x)
        given = sample.data if self.kernel_ == "precomputed" else sample
        scores = self.decision_function(given)
        label = self._classes_for(scores).tolist()[0] if label is None else label
        side, features, parts, views = self._side(label), None, None, list[Any]()
        with open_job(self.n_threads, False) as job:
            if self.kernel_ == "precomputed":
                row = _check_precomputed(given)[0, self.support_]
            else:
                row = kernel_rows(
                    self.kernel_._matrix, self._new_samples(sample), self._support(), job
                )[0]
            if has_features(self.kernel_):
                expansion = self._expansion(job, to_explain=True)
                search = cache(lambda length: expansion.evidence(sample, side, length, job))
                features = largest(gather_features(search, n), n)
                parts, views = gather_parts(search(n))
        # Adding zero turns -0.0 into 0.0.
        votes = side @ self.dual_coef_ * row + 0.0
        examples = largest(list(zip(self.support_.tolist(), votes.tolist(), strict=True)), n)
        score, intercept = float(scores.ravel() @ side), float(self.intercept_ @ side + 0)
        return Explanation(label, score, intercept, examples, features, parts, views)

    def _one_sample(self, x: Any) -> Samples:
        reads_vectors = self.kernel_ == "precomputed" or self.kernel_._reads_vectors
        if is_series(x) and reads_vectors:
            x = x.to_frame().T
        elif isinstance(x, np.void):
            x = dict(zip(x.dtype.names or (), x.item(), strict=True))
        if getattr(x, "ndim", 0) == 2 and (reads_vectors or columns_read(self.kernel_)):
            if x.shape[0] != 1:
                raise ValueError(f"x has {x.shape[0]} rows; explain takes one sample")
            return Samples(Samples.of(x, "x").data, lambda _: "x")
        is_list = is_series(x) or (isinstance(x, list | np.ndarray) and not is_nltk_tree(x))
        if is_list and _are_texts(self.support_samples_) and len(x) == 1:
            raise TypeError("x is a list of one sample, as predict takes. Pass x[0] itself")
        return Samples.one(x)


def _are_texts(samples: Any) -> bool:
    return isinstance(samples, list) and all(isinstance(each, str) for each in samples)


def warn_of_empty_samples(self_values: Floats) -> None:
    if count := np.count_nonzero(self_values == 0):
        warnings.warn(
            f"{count} of {len(self_values)} training samples have no features under this kernel: "
            "they are empty, or shorter than its patterns",
            UserWarning,
            stacklevel=3,
        )


def _check_precomputed(X: Any) -> Floats:
    try:
        gram: Floats = check_array(X, dtype=np.float64, order="C", input_name="X")
    except ValueError as error:
        error.add_note('With kernel="precomputed", X is a matrix of kernel values.')
        raise
    return gram
