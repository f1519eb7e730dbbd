"""A kernel's own features, as a sparse matrix."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin

from .._core.features.columns import Columns
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.parameters import check_whole
from .._core.runtime.progress import muted, open_job
from .._core.runtime.public import public
from .._core.samples.containers import Samples
from .base import KernelEstimator, atomic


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
class KernelVectorizer(TransformerMixin, KernelEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """A kernel's features as a ``scipy.sparse.csr_array``, for any scikit-learn model.

    With ``F = fit_transform(X)``, ``F @ F.T`` is ``kernel(X)`` and ``transform(Z) @ F.T`` is
    ``kernel(Z, X)``. Substrings with the same counts in every training sample may share a column.

    Parameters
    ----------
    kernel : Kernel or None
        A substring, spectrum, bag, difference, category, number, subtree or graph kernel with no
        similarity, or sums, scalings, columns and normalisations of those. Any other is a
        ``TypeError``; use `NystroemFeatures`. None chooses as `KernelSVC` does, which suits text
        only.
    min_df : int
        Drops the columns that fewer training samples have, after the rows are normalised. Above 1,
        the products no longer equal the kernel.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use, or one for a tiny job.
    progress : bool, optional
        Whether to show a progress bar. By default one shows after two seconds, on a terminal or in
        a notebook.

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

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        min_df: int = 1,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.min_df = min_df
        self.n_threads = n_threads
        self.progress = progress

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_columns"}

    def _fit(self, X: Any, job: Job) -> Samples:
        min_df = check_whole("min_df", self.min_df, 1)
        kernel, samples = self._training_samples(X)
        if not kernel._has_features:
            raise TypeError(
                f"{kernel._describe()} has no features that can be listed. NystroemFeatures "
                "approximates any kernel"
            )
        samples = samples.take(slice(None))
        self._columns = _columns_of(kernel, samples, min_df, job)
        self.kernel_ = kernel
        self.samples_ = samples.data
        self.min_df_ = min_df
        return samples

    def _fitted_columns(self, job: Job) -> Columns:
        self._check_fitted()
        if "_columns" not in vars(self):
            with muted(job):
                samples = Samples.of(self.samples_, "samples_")
                self._columns = _columns_of(self.kernel_, samples, self.min_df_, job)
        return self._columns

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the training samples' features, and give them columns.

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
        with open_job(self.n_threads, self.progress) as job:
            self._fit(X, job)
        return self

    @atomic
    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the training samples' features without reading them again.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The training samples, by row. There must be at least one.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        csr_array of shape (n_samples, n_features)
            A row for each sample, with the columns that `get_feature_names_out` names.
        """
        with open_job(self.n_threads, self.progress) as job:
            samples = self._fit(X, job)
            return self._columns.matrix(samples, self._columns.features.support_counts, job)

    def transform(self, X: Any) -> Any:
        """Return a row for each sample. Features unseen in training count only in its norm.

        Parameters
        ----------
        X : samples
            New samples, in the form that `fit` took.

        Returns
        -------
        csr_array of shape (n_samples, n_features)
            A row for each sample, with the columns that `get_feature_names_out` names.
        """
        samples = self._new_samples(X)
        with open_job(self.n_threads, self.progress) as job:
            columns = self._fitted_columns(job)
            return columns.matrix(samples, columns.features.find(samples, job), job)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: the features stay sparse, whatever container a pipeline asks for.

        Parameters
        ----------
        transform : str, optional
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        self
            This estimator.
        """
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return a readable name for each column. The second of two equal ones ends in "#2".

        Parameters
        ----------
        input_features : array-like of str, optional
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        ndarray of shape (n_features,)
            Distinct strings, in the order of the columns.
        """
        with open_job(self.n_threads, False) as job:
            return np.array(self._fitted_columns(job).names(job), object)
