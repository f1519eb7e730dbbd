"""The Nyström method (Williams and Seeger 2001): φ(x) = k(x, L) k(L, L)^(-1/2), on landmarks L."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state

from .._core.expansion import BLOCK_CELLS
from .._core.features.terms import inverse_norms
from .._core.gram.output import kernel_rows
from .._core.kernel import Kernel
from .._core.runtime.machine import require_memory
from .._core.runtime.parameters import check_whole
from .._core.runtime.products import dot_rows
from .._core.runtime.progress import interruptibly, open_job, spans, steps
from .._core.runtime.public import public
from .._core.runtime.types import Floats
from .._core.runtime.warn import warn
from .._core.samples.containers import Samples
from .base import KernelEstimator, atomic

# A negative eigenvalue smaller than this share of the largest is rounding.
_EIGENVALUE_TOLERANCE = 1e-8


def _inverse_root(gram: Floats) -> Floats:
    """Return M such that M.T @ M is a pseudo-inverse, without directions that are rounding."""
    # Without this scaling, one landmark with huge values would make all the others rounding.
    scales = inverse_norms(gram.diagonal())
    values, vectors = interruptibly(np.linalg.eigh, gram * scales * scales[:, None])
    largest = max(values[-1], 1)
    if values[0] < -_EIGENVALUE_TOLERANCE * largest or gram.diagonal().min() < 0:
        message = "The kernel is not positive semi-definite, so no features can reproduce it"
        warn(message)
    kept = values > largest * max(len(gram), 100) * np.finfo(float).eps
    basis = vectors[:, kept]
    return np.asarray(interruptibly(np.matmul, basis / np.sqrt(values[kept]), basis.T) * scales)


@public
class NystroemFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):  # type: ignore[misc]
    """Vectors whose dot products approximate a kernel, for any linear model.

    The values are exact between a landmark and any sample. Time and memory are linear in the
    number of samples.

    Parameters
    ----------
    kernel : Kernel or None
        None chooses by the kind of sample, as `KernelSVC` does.
    n_components : int
        The number of landmarks, and of features. If there are fewer samples, all are landmarks.
    random_state : int, RandomState or None
        Seeds the choice of landmarks.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use, or one for a tiny job.
    progress : bool, optional
        Whether to show a progress bar. By default one shows after two seconds, on a terminal or in
        a notebook.

    Attributes
    ----------
    kernel_ : Kernel
        A copy of the kernel given, or the one that `fit` chose.
    components_ : list, DataFrame or array
        The landmarks.
    component_indices_ : ndarray of shape (n_landmarks,)
        Their positions in the training set.
    normalization_ : ndarray
        The features are ``kernel_(X, components_) @ normalization_.T``.
    n_features_in_ : int
        The number of columns, if `fit` was given a DataFrame or vectors.
    feature_names_in_ : ndarray of str
        The columns' names, if it was given a DataFrame whose names are all strings.

    Examples
    --------
    >>> from strkern import NystroemFeatures
    >>> NystroemFeatures(n_components=2).fit_transform(["superb", "super", "dreadful"]).shape
    (3, 2)
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        n_components: int = 1000,
        random_state: int | np.random.RandomState | None = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    @property
    def _n_features_out(self) -> int:
        return len(self.normalization_)

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the landmarks at random, and compute ``normalization_`` from their matrix.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The training samples, by row. There must be at least one.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._fit(X)
        return self

    def transform(self, X: Any) -> Floats:
        """Return one row of features for each sample.

        Parameters
        ----------
        X : samples
            New samples, in the form that `fit` took.

        Returns
        -------
        ndarray of shape (n_samples, n_landmarks)
            ``kernel_(X, components_) @ normalization_.T``.
        """
        return self._features(self._new_samples(X))

    @atomic
    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return the training samples' features, reading a generator only once.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The training samples, by row. There must be at least one.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        ndarray of shape (n_samples, n_landmarks)
            What `transform` gives for ``X``.
        """
        return self._features(self._fit(X))

    def _fit(self, X: Any) -> Samples:
        size = check_whole("n_components", self.n_components, 1)
        kernel, samples = self._training_samples(X)
        chosen = np.sort(check_random_state(self.random_state).permutation(len(samples))[:size])
        require_memory(48 * len(chosen) ** 2, "The landmarks' matrix", "Lower n_components.")
        landmarks = samples.take(chosen)
        self.normalization_ = _inverse_root(self._gram(kernel, landmarks))
        self._keep_vectors(kernel, landmarks)
        self.kernel_ = kernel
        self.components_ = landmarks.data
        self.component_indices_ = chosen
        return samples

    def _features(self, samples: Samples) -> Floats:
        landmarks = Samples.of(self.components_, "components_")
        n_bytes = 8 * len(samples) * len(landmarks)
        require_memory(n_bytes, "The features", "Transform the samples in batches.")
        features = np.empty((len(samples), len(landmarks)))
        with open_job(self.n_threads, self.progress) as job:
            for block in steps(job, spans(len(samples), BLOCK_CELLS // len(landmarks) + 1)):
                gram = kernel_rows(self.kernel_._matrix, samples.take(block), landmarks, job)
                features[block] = dot_rows(gram, self.normalization_, job)
        return features
