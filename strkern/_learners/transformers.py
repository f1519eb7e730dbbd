"""Kernel values as features."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._core.kernel import Kernel
from .._core.runtime.public import public
from .._core.runtime.types import Floats
from .._core.samples.containers import Samples
from .base import KernelEstimator, atomic


@public
class GramTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):  # type: ignore[misc]
    """Turns samples into ``kernel(X, training samples)``, for a "precomputed" estimator.

    Parameters
    ----------
    kernel : Kernel or None
        None chooses by the kind of sample, as `KernelSVC` does.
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

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.n_threads = n_threads
        self.progress = progress

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check and keep the training samples.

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
        kernel, samples = self._training_samples(X)
        kernel.diag(samples.data)  # refuses a bad sample now, not at transform
        self._keep(kernel, samples)
        return self

    def transform(self, X: Any) -> Floats:
        """Return the matrix of X with the training samples.

        Parameters
        ----------
        X : samples
            New samples, in the form that `fit` took.

        Returns
        -------
        ndarray of shape (n_samples, n_training_samples)
            ``kernel_(X, samples_)``.
        """
        samples = self._new_samples(X)
        return self._gram(self.kernel_, samples, Samples.of(self.samples_, "samples_"))

    @atomic
    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return the symmetric training matrix for half the work.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The training samples, by row. There must be at least one.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        ndarray of shape (n_samples, n_samples)
            ``kernel_(X)``.
        """
        kernel, samples = self._training_samples(X)
        gram = self._gram(kernel, samples)
        self._keep(kernel, samples)
        return gram

    def _keep(self, kernel: Kernel, samples: Samples) -> None:
        self._keep_vectors(kernel, samples)
        self.kernel_ = kernel
        self.samples_ = samples.take(slice(None)).data

    @property
    def _n_features_out(self) -> int:
        return len(Samples.of(self.samples_))
