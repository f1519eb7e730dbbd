"""The estimator that finds the most similar samples."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, muted, open_job, public, spans, warn
from .._core.runtime.machine import ProcessLock
from .._core.runtime.parameters import check_choice, check_real, check_whole
from .._core.samples import Samples, are_tiny
from .._core.samples.frames import is_table
from .._learners.base import KernelEstimator, atomic
from .catalog import BlockNumbers, read_keys
from .default_kernel import columns_to_join, joined_rows, settle_search_kernel
from .encoding import Queries
from .index import Index, Limits, Matches

_building = ProcessLock()


@public
@dataclass(eq=False, repr=False)
class KernelNeighbors(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):  # type: ignore[misc]
    """Finds the most similar samples, exactly, under any kernel.

    If all the kernel's features can be listed, an inverted index skips the pairs that cannot score
    high enough. Otherwise every pair is computed, in bounded memory. Threads can share an index.

    Parameters
    ----------
    kernel : Kernel, "semantic" or None
        None, on texts, is made for names and titles: the cosine over 3-grams, words and numbers,
        whatever their case, accents and punctuation. A table with no column ``text`` or ``tree`` is
        read as one text a row, unless it holds only floats. Other samples get `KernelSVC`'s
        default. ``"semantic"`` is the mean of the default and `EmbeddingKernel`.
    weighting : "idf" or None
        ``"idf"`` gives TF-IDF's vectors to the terms whose features can be listed, so that rare
        features count for more. With None, a score is the kernel's value.
    n_neighbors : int
        The neighbours in a row of `transform`, at least 1. One more stands for the sample itself.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use, or one for a tiny job.
    progress : bool, optional
        Whether to show a bar. By default one shows after two seconds, in a terminal or notebook.

    Attributes
    ----------
    kernel_ : Kernel
        A copy of the kernel given, or the one that `fit` chose.
    samples_ : list, DataFrame or array
        The fitted samples, from which a stored index is built again at its first use.
    blocks_ : list or None
        Their blocking keys, if `fit` had any.
    block_columns_ : list or None
        The names of the keys' columns, if they came as a table.
    joined_columns_ : list or None
        The columns that were joined into the texts of ``samples_``, if any.
    use_idf_ : bool
        Whether the index was built with ``weighting="idf"``.
    n_features_in_ : int
        The number of columns, if `fit` was given a DataFrame or vectors.
    feature_names_in_ : ndarray of str
        The columns' names, if it was given a DataFrame whose names are all strings.

    Examples
    --------
    >>> from strkern import KernelNeighbors
    >>> index = KernelNeighbors().fit(["Acme Corp.", "Société Générale", "Initech"])
    >>> found = index.search(["SOCIETE GENERALE", "acme"], k=1)
    >>> found.match.tolist(), found.score.round(2).tolist()
    ([1, 0], [1.0, 0.67])
    """

    kernel: Kernel | str | None = None
    _: KW_ONLY
    weighting: str | None = "idf"
    n_neighbors: int = 10
    n_threads: int | None = None
    progress: bool | None = None

    _caches = ("_index",)

    def _settle_kernel(self, samples: Samples) -> Kernel:
        return settle_search_kernel(self.kernel, samples)

    def _new_samples(self, X: Any, argument: str = "X") -> Samples:
        if columns := getattr(self, "joined_columns_", None):
            X = joined_rows(Samples.of(X, argument), columns)
        return super()._new_samples(X, argument)

    @atomic
    def fit(self, X: Any, y: Any = None, *, blocks: Any = None) -> Self:
        """Build the index.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The samples to search among, by row. There must be at least one.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        blocks : list, Series, array or DataFrame, optional
            A key for each sample, such as a country. Only samples with equal keys are compared. All
            missing values are one key. The idf is that of all the samples.
        """
        if self.weighting is not None:
            check_choice("weighting, if not None,", self.weighting, ["idf"])
        check_whole("n_neighbors", self.n_neighbors, 1)
        is_default_table = self.kernel in (None, "semantic") and is_table(X)
        columns = columns_to_join(table := Samples.of(X)) if is_default_table else None
        kernel, samples = self._training_samples(joined_rows(table, columns) if columns else X)
        if columns:
            self._record_columns(X)
        samples = samples.take(slice(None))
        keys, key_columns = (None, None) if blocks is None else read_keys(blocks, len(samples))
        numbers = BlockNumbers(keys, len(samples), key_columns)
        use_idf = self.weighting is not None
        self._keep_vectors(kernel, samples)
        with open_job(self.n_threads, self.progress, are_tiny(samples)) as job:
            self._index = Index(kernel, samples, use_idf, numbers, job)
        self.kernel_ = kernel
        self.samples_ = samples.data
        self.blocks_ = keys
        self.block_columns_ = key_columns
        self.joined_columns_ = columns
        self.use_idf_ = use_idf
        return self

    def _fitted_index(self, job: Job) -> Index:
        if "_index" not in vars(self):
            with _building, muted(job):
                if "_index" not in vars(self):
                    samples = Samples.of(self.samples_, "samples_")
                    key_columns = getattr(self, "block_columns_", None)
                    blocks = BlockNumbers(self.blocks_, len(samples), key_columns)
                    self._index = Index(self.kernel_, samples, self.use_idf_, blocks, job)
        return self._index

    def _checked_limits(self, k: int | None, min_score: float) -> Limits:
        self._check_fitted()
        k = None if k is None else check_whole("k, if not None,", k, 1)
        min_score = check_real("min_score", min_score, allow_zero=True)
        if min_score >= 2 and self.kernel is None and self.kernel_._reads == "text":
            warn(f"min_score is {min_score:g}, and scores go from 0 to 1. For 80%, pass 0.8")
        return k, min_score

    def _open_job(self, queries: Samples | None) -> Any:
        # One query is one thread's work, unless it is compared with every sample.
        is_tiny = queries is not None and "_index" in vars(self) and are_tiny(queries)
        return open_job(self.n_threads, self.progress, is_tiny and self.kernel_._has_features)

    def _queries(self, samples: Samples | None, blocks: Any, job: Job) -> Queries:
        index = self._fitted_index(job)
        return index.queries(samples, index.query_blocks(samples, blocks), job)

    def search(
        self, Z: Any = None, *, k: int | None = 10, min_score: float = 0.0, blocks: Any = None
    ) -> Matches:
        """Return each query's best `Matches`, best first, among those whose scores are positive.

        Scores are right to 1e-6, or to 1e-5 with an embedding, and do not depend on the other
        queries. A result that would not fit in memory is a ``MemoryError``.

        Parameters
        ----------
        Z : samples, optional
            The queries. Without them, each fitted sample is searched among the others.
        k : int or None
            The most matches for a query, at least 1. None is all of them.
        min_score : float
            The least score of a match. One within the error above counts as reaching it.
        blocks : list, Series, array or DataFrame, optional
            A key for each of ``Z``, if `fit` had keys. A key that it lacked matches nothing.
            Columns are found by name, and a number or date equals its spelling as text.
        """
        limits = self._checked_limits(k, min_score)
        samples = None if Z is None else self._new_samples(Z, "Z")
        with self._open_job(samples) as job:
            queries = self._queries(samples, blocks, job)
            return self._index.search(queries, limits, job)

    def duplicates(self, min_score: float = 0.8) -> Integers:
        """Return, for each fitted sample, the position of its group's leader, which may be itself.

        Taken in order, a sample joins the best-scoring earlier leader that reaches ``min_score``,
        or else becomes a leader. So groups do not chain: each member is close to its leader.

        Parameters
        ----------
        min_score : float
            The least score with a leader at which a sample joins its group, at least 0.
        """
        return self._leaders(min_score)[0]

    def _leaders(self, min_score: float) -> tuple[Integers, Floats]:
        limits = self._checked_limits(None, min_score)
        with open_job(self.n_threads, self.progress) as job:
            return self._fitted_index(job).leaders(limits, job)

    def transform(self, X: Any, *, blocks: Any = None) -> Any:
        """Return the distances to the nearest fitted samples, for ``metric="precomputed"``.

        Distances are those of the kernel's feature space: √(2 - 2 score) under a normalised one.
        Under the default for texts, an empty name is at √2 from all but its copies. Under a kernel
        that you give, a sample with no features is at the origin, so drop those first.
        As from ``KNeighborsTransformer``, the result is a CSR array with a column for each fitted
        sample. A row has ``n_neighbors + 1`` entries, nearest first and zeros included.

        Parameters
        ----------
        X : samples
            The queries, in the form that `fit` took.
        blocks : list, Series, array or DataFrame, optional
            A key for each of ``X``, if `fit` had keys. A row has only samples of its block.
        """
        samples = self._new_samples(X)
        with self._open_job(samples) as job:
            return self._graph(self._queries(samples, blocks, job), job)

    @atomic
    def fit_transform(self, X: Any, y: Any = None, *, blocks: Any = None) -> Any:
        """Fit, and return what `transform` does for the same samples.

        Parameters
        ----------
        X : samples
            The samples to index, which are also the queries.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        blocks : list, Series, array or DataFrame, optional
            A key for each sample, as in `fit`.
        """
        self.fit(X, blocks=blocks)
        with open_job(self.n_threads, self.progress) as job:
            queries = self._queries(None, None, job)
            return self._graph(queries._replace(excluded=np.full_like(queries.rows, -1)), job)

    def _graph(self, queries: Queries, job: Job) -> Any:
        k = check_whole("n_neighbors", self.n_neighbors, 1) + 1
        kinds = {*(self.kernel_._columns or {None: self.kernel_._reads}).values()}
        are_names = self.kernel is None and kinds == {"text"}
        query, sample, distance = self._index.nearest(queries, k, are_names, job)
        shape = len(queries.rows), self._index.n_samples
        # Much of scikit-learn takes only 32-bit indices.
        dtype = sparse.get_index_dtype(maxval=max(len(query), *shape))
        starts = np.searchsorted(query, np.arange(shape[0] + 1))
        return sparse.csr_array((distance, sample.astype(dtype), starts.astype(dtype)), shape)

    @property
    def _n_features_out(self) -> int:
        return len(Samples.of(self.samples_))


def split_search(
    model: KernelNeighbors, Z: Any, k: int | None, min_score: float, blocks: Any, size: int
) -> list[Callable[[KernelNeighbors], Matches]]:
    """Return a search's parts, which can be pickled, or refuse if its matches would not fit."""
    limits = model._checked_limits(k, min_score)
    samples = None if Z is None else model._new_samples(Z, "Z")

    def part(positions: Integers) -> _SearchPart:
        data = None if samples is None else samples.take(positions).data
        return _SearchPart(data, numbers[positions], positions, limits)

    with open_job(model.n_threads, progress=False) as job:
        index = model._fitted_index(job)
        numbers = index.query_blocks(samples, blocks)
        index.require_room(lambda some: part(some).queries(index, job), len(numbers), limits, job)
    positions = np.arange(len(numbers))
    return [part(positions[span]) for span in spans(len(numbers), size) or [slice(0)]]


@dataclass(eq=False)
class _SearchPart:
    """The `data` at some positions of the queries, or with None those of the fitted samples."""

    data: Any
    blocks: Integers
    positions: Integers
    limits: Limits

    def queries(self, index: Index, job: Job) -> Queries:
        if self.data is None:
            everyone = index.queries(None, index.blocks.fitted, job)
            return everyone.take(self.positions)._replace(blocks=self.blocks)
        samples = Samples(self.data, lambda i: f"Z[{self.positions[i]}]")
        return index.queries(samples, self.blocks, job)

    def __call__(self, model: KernelNeighbors) -> Matches:
        with open_job(1, progress=False) as job:
            index = model._fitted_index(job)
            found = index.search(self.queries(index, job), self.limits, job)
        return found._replace(query=self.positions[found.query])
