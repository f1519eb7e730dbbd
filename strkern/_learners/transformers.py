"""Samples as features: kernel values, their Nyström approximation, or the kernel's features."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state

from .._core.expansion import BLOCK_CELLS
from .._core.features.columns import Columns
from .._core.features.terms import inverse_norms
from .._core.gram import kernel_rows
from .._core.kernel import Kernel
from .._core.runtime import Floats, Job, muted, open_job, public, require_memory, spans, steps, warn
from .._core.runtime.parameters import check_whole
from .._core.runtime.products import dot_rows
from .._core.runtime.progress import interruptibly
from .._core.samples import Samples
from .base import KernelEstimator, atomic

# A negative eigenvalue smaller than this share of the largest is rounding.
_EIGENVALUE_TOLERANCE = 1e-8


class KernelTransformer(TransformerMixin, KernelEstimator):  # type: ignore[misc]
    """Checks the samples, and hands them to a subclass's `_fit` and `_transform`."""

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the output's columns from the training samples.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The training samples, by row. There must be at least one.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        """
        self._fit(*self._training_samples(X))
        return self

    def transform(self, X: Any) -> Any:
        """Return a row of features for each sample.

        Parameters
        ----------
        X : samples
            New samples, in the form that `fit` took.

        Returns
        -------
        ndarray or csr_array of shape (n_samples, n_features)
            The columns that `get_feature_names_out` names. Only `KernelVectorizer`'s are sparse.
        """
        return self._transform(self._new_samples(X))

    @atomic
    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return what `transform` gives for ``X``, reading a generator only once.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The training samples, by row. There must be at least one.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        """
        return self._fit_transform(*self._training_samples(X))

    def _fit_transform(self, kernel: Kernel, samples: Samples) -> Any:
        self._fit(kernel, samples)
        return self._transform(samples)


@public
@dataclass(eq=False, repr=False)
class GramTransformer(ClassNamePrefixFeaturesOutMixin, KernelTransformer):  # type: ignore[misc]
    """Turns samples into ``kernel(X, training samples)``, for a "precomputed" estimator.

    `fit_transform` computes the symmetric training matrix for half the work.

    Parameters
    ----------
    kernel : Kernel or None
        None chooses by the kind of sample, as `KernelSVC` does.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use, or one for a tiny job.
    progress : bool, optional
        Whether to show a progress bar. By default a terminal or notebook gets one after 2 seconds.

    Attributes
    ----------
    kernel_ : Kernel
        A copy of the kernel given, or the one that `fit` chose.
    samples_ : list, DataFrame or array
        The training samples.
    n_features_in_ : int
        The number of columns, if `fit` was given a DataFrame or vectors.
    feature_names_in_ : ndarray of str
        The columns' names, if it was given a DataFrame whose names are all strings.

    Examples
    --------
    >>> from sklearn.kernel_ridge import KernelRidge
    >>> from sklearn.pipeline import make_pipeline
    >>> from strkern import GramTransformer
    >>> model = make_pipeline(GramTransformer(), KernelRidge(kernel="precomputed"))
    >>> model.fit(["superb", "dreadful"], [5, 1]).predict(["super"]).shape
    (1,)
    """

    kernel: Kernel | None = None
    _: KW_ONLY
    n_threads: int | None = None
    progress: bool | None = None

    def _fit(self, kernel: Kernel, samples: Samples) -> None:
        kernel.diag(samples.data)  # refuses a bad sample now, not at transform
        self._keep(kernel, samples)

    def _transform(self, samples: Samples) -> Floats:
        return self._gram(self.kernel_, samples, Samples.of(self.samples_, "samples_"))

    def _fit_transform(self, kernel: Kernel, samples: Samples) -> Floats:
        self._keep(kernel, samples)
        return self._gram(kernel, samples)

    def _keep(self, kernel: Kernel, samples: Samples) -> None:
        self._keep_vectors(kernel, samples)
        self.kernel_ = kernel
        self.samples_ = samples.take(slice(None)).data

    @property
    def _n_features_out(self) -> int:
        return len(Samples.of(self.samples_))


def _inverse_root(gram: Floats) -> Floats:
    """Return M such that M.T @ M is a pseudo-inverse, without directions that are rounding."""
    # Without this scaling, one landmark with huge values would make all the others rounding.
    scales = inverse_norms(gram.diagonal())
    values, vectors = interruptibly(np.linalg.eigh, gram * scales * scales[:, None])
    largest = max(values[-1], 1)
    if values[0] < -_EIGENVALUE_TOLERANCE * largest or gram.diagonal().min() < 0:
        warn("The kernel is not positive semi-definite, so no features can reproduce it")
    kept = values > largest * max(len(gram), 100) * np.finfo(float).eps
    basis = vectors[:, kept]
    return np.asarray(interruptibly(np.matmul, basis / np.sqrt(values[kept]), basis.T) * scales)


@public
@dataclass(eq=False, repr=False)
class NystroemFeatures(ClassNamePrefixFeaturesOutMixin, KernelTransformer):  # type: ignore[misc]
    """Vectors whose dot products approximate a kernel, for any linear model.

    They are k(x, L) k(L, L)^(-1/2), on random landmarks L (Williams and Seeger 2001). The values
    are exact between a landmark and any sample. Time and memory are linear in the samples.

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
        Whether to show a progress bar. By default a terminal or notebook gets one after 2 seconds.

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

    kernel: Kernel | None = None
    _: KW_ONLY
    n_components: int = 1000
    random_state: int | np.random.RandomState | None = 0
    n_threads: int | None = None
    progress: bool | None = None

    @property
    def _n_features_out(self) -> int:
        return len(self.normalization_)

    def _fit(self, kernel: Kernel, samples: Samples) -> None:
        size = check_whole("n_components", self.n_components, 1)
        chosen = np.sort(check_random_state(self.random_state).permutation(len(samples))[:size])
        require_memory(48 * len(chosen) ** 2, "The landmarks' matrix", "Lower n_components.")
        landmarks = samples.take(chosen)
        self.normalization_ = _inverse_root(self._gram(kernel, landmarks))
        self._keep_vectors(kernel, landmarks)
        self.kernel_ = kernel
        self.components_ = landmarks.data
        self.component_indices_ = chosen

    def _transform(self, samples: Samples) -> Floats:
        landmarks = Samples.of(self.components_, "components_")
        n_bytes = 8 * len(samples) * len(landmarks)
        require_memory(n_bytes, "The features", "Transform the samples in batches.")
        features = np.empty((len(samples), len(landmarks)))
        with open_job(self.n_threads, self.progress) as job:
            for block in steps(job, spans(len(samples), BLOCK_CELLS // len(landmarks) + 1)):
                gram = kernel_rows(self.kernel_._matrix, samples.take(block), landmarks, job)
                features[block] = dot_rows(gram, self.normalization_, job)
        return features


def _columns_of(kernel: Kernel, samples: Samples, min_df: int, job: Job) -> Columns:
    """Return the samples' features, with a column for each that `min_df` of them have."""
    features = kernel._features(samples, job).as_products()
    indices = []
    width = 0
    for term in features.terms:
        is_kept = term.counts.rows.frequencies(term.n_features, job) >= min_df
        is_kept &= term.counts.weights > 0
        indices.append(np.where(is_kept, width + is_kept.cumsum() - 1, -1).astype(np.int32))
        width += int(is_kept.sum())
    return Columns(features, indices, width, is_canonical=True)


@public
@dataclass(eq=False, repr=False)
class KernelVectorizer(KernelTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A kernel's features as a ``scipy.sparse.csr_array``, for any scikit-learn model.

    With ``F = fit_transform(X)``, ``F @ F.T`` is ``kernel(X)`` and ``transform(Z) @ F.T`` is
    ``kernel(Z, X)``. Substrings with the same counts in every training sample may share a column.
    Features unseen in training count only in a sample's norm.

    Parameters
    ----------
    kernel : Kernel or None
        A substring, spectrum, bag, difference, category, number, subtree or graph kernel with no
        similarity, or sums, scalings, columns and normalisations of those. Any other is a
        ``TypeError``; use `NystroemFeatures`. None is `KernelSVC`'s default, for text only.
    min_df : int
        Drops the columns that fewer training samples have, after the rows are normalised. Above 1,
        the products no longer equal the kernel.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use, or one for a tiny job.
    progress : bool, optional
        Whether to show a progress bar. By default a terminal or notebook gets one after 2 seconds.

    Attributes
    ----------
    kernel_ : Kernel
        A copy of the kernel given, or the one that `fit` chose.
    samples_ : list, DataFrame or array
        The training samples, from which a stored vectorizer finds its columns again.
    min_df_ : int
        The ``min_df`` that the columns were chosen with.
    n_features_in_ : int
        The number of columns, if `fit` was given a DataFrame or vectors.
    feature_names_in_ : ndarray of str
        The columns' names, if it was given a DataFrame whose names are all strings.

    Examples
    --------
    >>> from strkern import KernelVectorizer, SpectrumKernel
    >>> vectorizer = KernelVectorizer(SpectrumKernel(2, normalize=False))
    >>> vectorizer.fit_transform(["banana", "nab"]).toarray().tolist()
    [[1.0, 2.0, 2.0, 0.0], [0.0, 0.0, 1.0, 1.0]]
    >>> vectorizer.get_feature_names_out().tolist()
    ['ba', 'an', 'na', 'ab']
    """

    kernel: Kernel | None = None
    _: KW_ONLY
    min_df: int = 1
    n_threads: int | None = None
    progress: bool | None = None

    _caches = ("_columns",)

    def _fit(self, kernel: Kernel, samples: Samples) -> None:
        min_df = check_whole("min_df", self.min_df, 1)
        if not kernel._has_features:
            raise TypeError(
                f"{kernel._describe()} has no features that can be listed. NystroemFeatures "
                "approximates any kernel"
            )
        samples = samples.take(slice(None))
        with open_job(self.n_threads, self.progress) as job:
            self._columns = _columns_of(kernel, samples, min_df, job)
        self.kernel_ = kernel
        self.samples_ = samples.data
        self.min_df_ = min_df

    def _fitted_columns(self, job: Job) -> Columns:
        self._check_fitted()
        if "_columns" not in vars(self):
            with muted(job):
                samples = Samples.of(self.samples_, "samples_")
                self._columns = _columns_of(self.kernel_, samples, self.min_df_, job)
        return self._columns

    def _fit_transform(self, kernel: Kernel, samples: Samples) -> Any:
        self._fit(kernel, samples)
        with open_job(self.n_threads, False) as job:
            return self._columns.matrix(samples, self._columns.features.support_counts, job)

    def _transform(self, samples: Samples) -> Any:
        with open_job(self.n_threads, self.progress) as job:
            columns = self._fitted_columns(job)
            return columns.matrix(samples, columns.features.find(samples, job), job)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: the features stay sparse, whatever container a pipeline asks for.

        Parameters
        ----------
        transform : str, optional
            Ignored. It is there for scikit-learn's pipelines.
        """
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return an array of the columns' names. The second of two equal ones ends in "#2".

        Parameters
        ----------
        input_features : array-like of str, optional
            Ignored. It is there for scikit-learn's pipelines.
        """
        with open_job(self.n_threads, False) as job:
            return np.array(self._fitted_columns(job).names(job), object)
