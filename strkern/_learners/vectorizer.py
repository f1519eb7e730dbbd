"""A kernel's own features, as a sparse matrix."""

from collections import Counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import TransformerMixin

from .._core.features.export import export_rows
from .._core.features.space import Counts
from .._core.gram.matrix import check_finite
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.machine import require_memory
from .._core.runtime.parameters import check_whole
from .._core.runtime.progress import muted, open_job
from .._core.runtime.public import public
from .._core.runtime.text import spell
from .._core.runtime.types import Integers
from .._core.samples.containers import Samples
from .base import KernelEstimator


class _Columns:
    """The features of the training samples, and which of them are columns."""

    def __init__(self, kernel: Kernel, samples: Samples, min_df: int, job: Job) -> None:
        self.features = kernel._features(samples, job).as_products()
        self.indices: list[Integers] = []  # for each term, each feature's column, or -1
        self.width = 0
        for term in self.features.terms:
            is_kept = term.counts.rows.frequencies(term.n_features, job) >= min_df
            is_kept &= term.counts.weights > 0
            indices = np.where(is_kept, self.width + is_kept.cumsum() - 1, -1)
            self.indices.append(indices.astype(np.int32))
            self.width += int(is_kept.sum())
        self.roots = [np.sqrt(term.counts.weights) for term in self.features.terms]

    def matrix(self, samples: Samples, found: list[Counts], job: Job) -> Any:
        """Return the samples' rows, from the counts that were `found` for each term."""
        scales = self.features.scales(found)
        for each in scales:
            check_finite(each, lambda i: f"{samples.name(i)} with itself")
        rows = [counts.powers(1) for counts in found]
        n_entries = sum(len(each.features) for each in rows)
        require_memory(12 * n_entries, "The features", "Transform the samples in batches.")
        terms = list(zip(rows, self.indices, self.roots, scales, strict=True))
        data, indices, starts = export_rows(terms, len(samples), job)
        # Much of scikit-learn takes only 32-bit indices.
        starts = starts.astype(np.int32) if len(data) < 2**31 else starts
        matrix = sparse.csr_array((data, indices, starts), (len(samples), self.width))
        matrix.has_canonical_format = True
        return matrix

    def names(self, job: Job) -> list[str]:
        names: dict[str, None] = {}
        repeats: Counter[str] = Counter()
        for term, indices in zip(self.features.terms, self.indices, strict=True):
            prefix = "".join(f"{spell(column)}: " for column in term.path)
            for feature in term.space.names(np.flatnonzero(indices >= 0), job):
                name = plain = prefix + feature
                while name in names:
                    repeats[plain] += 1
                    name = f"{plain} #{repeats[plain] + 1}"
                names[name] = None
        return list(names)


@public
class KernelVectorizer(TransformerMixin, KernelEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """A kernel's features as a ``scipy.sparse.csr_array``, for any scikit-learn model.

    With ``F = fit_transform(X)``, ``F @ F.T`` is ``kernel(X)`` and ``transform(Z) @ F.T`` is
    ``kernel(Z, X)``. Substrings with the same counts in every training sample may share a column.

    Parameters
    ----------
    kernel : Kernel or None
        A substring, spectrum, bag, subtree or graph kernel with no similarity, or sums, scalings,
        columns and normalisations of those. None chooses by the kind of sample.
    min_df : int
        Drops the columns that fewer training samples have, after the rows are normalised.
    n_threads, progress
        As in a kernel's call.

    Attributes
    ----------
    kernel_ : Kernel
    samples_ : list, DataFrame or array
        The training samples, from which a stored vectorizer finds its columns again.
    min_df_ : int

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
        self._columns = _Columns(kernel, samples, min_df, job)
        self.kernel_ = kernel
        self.samples_ = samples.data
        self.min_df_ = min_df
        return samples

    def _fitted_columns(self, job: Job) -> _Columns:
        self._check_fitted()
        if "_columns" not in vars(self):
            with muted(job):
                samples = Samples.of(self.samples_, "samples_")
                self._columns = _Columns(self.kernel_, samples, self.min_df_, job)
        return self._columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the columns."""
        with open_job(self.n_threads, self.progress) as job:
            self._fit(X, job)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the training samples' features without reading them again."""
        with open_job(self.n_threads, self.progress) as job:
            samples = self._fit(X, job)
            found = [term.counts for term in self._columns.features.terms]
            return self._columns.matrix(samples, found, job)

    def transform(self, X: Any) -> Any:
        """Return a row for each sample. Features unseen in training count only in its norm."""
        samples = self._new_samples(X)
        with open_job(self.n_threads, self.progress) as job:
            columns = self._fitted_columns(job)
            return columns.matrix(samples, columns.features.find(samples, job), job)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: the features stay sparse, whatever container a pipeline asks for."""
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return a readable name for each column. The second of two equal ones ends in "#2"."""
        with open_job(self.n_threads, False) as job:
            return np.array(self._fitted_columns(job).names(job), object)
