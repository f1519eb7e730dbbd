"""The model to ship."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from numpy.typing import NDArray

from .._core.explaining.explanation import (
    Explanation,
    gather_features,
    gather_parts,
    gather_top_features,
)
from .._core.features.evidence import Ranking, largest
from .._core.outputs import Classes
from .._core.runtime.parameters import check_whole
from .._core.runtime.progress import open_job
from .._core.runtime.public import public
from .._core.runtime.types import Floats
from .._core.samples.adapting import adapt_samples, one_sample
from .._core.samples.containers import Samples
from .._core.samples.tables import check_positions, fill_missing, table_names
from .file_format import decode


@public
class CompactModel:
    """The most useful features of a fitted model, with 8-bit weights and no training sample.

    ``KernelClassifier.compact`` and ``KernelRegressor.compact`` make one, and `load` opens one. It
    needs only NumPy, cannot be changed or fitted, and may be shared by threads. Its methods take
    and give what the full model's do.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Only a classifier has them.
    intercept_ : ndarray of shape (n_outputs,)
        The constant that is added to each output's score.

    Examples
    --------
    >>> from strkern import KernelClassifier
    >>> texts = ["win a prize", "a free prize", "see you at noon", "lunch at noon"]
    >>> model = KernelClassifier().fit(texts, ["spam", "spam", "ham", "ham"]).compact()
    >>> model.predict(["Your prize"]).tolist()
    ['spam']
    """

    _n_threads: int | None = None

    def __init__(self) -> None:
        raise TypeError("Make a CompactModel with model.compact(), or open one with strkern.load")

    @classmethod
    def _from_bytes(cls, data: bytes, name: str) -> Self:
        model = cls.__new__(cls)
        model.__setstate__(data, name)
        return model

    def _to_bytes(self) -> bytes:
        return self._file

    __getstate__ = _to_bytes

    def __setstate__(self, data: bytes, name: str = "The pickled model") -> None:
        self._file = data
        contents = decode(data, name)
        self._outputs, self._intercepts, self._linear, self._feature_names, fills = contents
        readers = [term.reader for term in self._linear.terms]
        self._columns = {
            name: reader.sample_kind for reader in readers for name in reader.first_columns
        }
        self._reads = readers[0].sample_kind if readers else "text"
        self._reads_texts = all(reader.sample_type != "other" for reader in readers)
        self._fill_values = None
        if fills:
            empty = {"sequence": "", "bag": []}
            self._fill_values = {reader.columns[0]: empty.get(reader.kind) for reader in readers}

    def _describe(self) -> str:
        n_ngrams = sum(len(term.parents) - 1 for term in self._linear.terms)
        return f"compact model of {n_ngrams:,} n-grams in {len(self._file):,} bytes"

    def __repr__(self) -> str:
        return f"<{self._describe()}>"

    @property
    def _classes(self) -> Classes:
        if not isinstance(self._outputs, Classes):
            raise AttributeError("This compact model is from a regressor, which has no classes")
        return self._outputs

    @property
    def classes_(self) -> NDArray[Any]:
        """A copy of a classifier's sorted labels."""
        return self._classes.labels.copy()

    @property
    def intercept_(self) -> Floats:
        """A copy of the constants that are added to the scores, one for each output."""
        return self._intercepts.copy()

    def _adapted(self, samples: Samples) -> Samples:
        columns = list(self._columns)
        positions = [column for column in columns if isinstance(column, int)]
        check_positions(table_names(samples), self._feature_names, positions)
        reads_text = self._reads_texts if columns else self._reads == "text"
        samples = adapt_samples(samples.with_fields(columns), columns, reads_text)
        return fill_missing(samples, self._fill_values) if self._fill_values else samples

    def _open_job(self) -> Any:
        return open_job(self._n_threads, progress=False)

    def _scores(self, X: Any) -> Floats:
        scores = self._linear.text_scores(X, self._intercepts, self._open_job)
        if scores is not None:
            return scores
        return self._linear.scores(self._adapted(Samples.of(X)), self._intercepts, self._open_job)

    def predict(self, X: Any) -> Any:
        """Return each sample's class, its labels, or its targets.

        Parameters
        ----------
        X : list, Series or array of str; or a DataFrame, dicts or tuples
            The texts, or rows that have the columns which the model reads.

        Returns
        -------
        ndarray, list or csr_array
            One class a sample, or a regressor's targets in the shape that it learned from. Several
            labels come in the form that ``y`` had in training.
        """
        return self._outputs.predict(self._scores(X))

    @property
    def decision_function(self) -> Callable[[Any], Floats]:
        """Return each sample's score for each class. Only a classifier has this method.

        Parameters
        ----------
        X : list, Series or array of str; or a DataFrame, dicts or tuples
            The texts, or rows that have the columns which the model reads.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            Two exclusive classes have one score a sample, which is positive for ``classes_[1]``.
        """
        return partial(self._convert_scores, self._classes.decision)

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        """Return the probability of each class. Only a classifier has this method.

        Parameters
        ----------
        X : list, Series or array of str; or a DataFrame, dicts or tuples
            The texts, or rows that have the columns which the model reads.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow ``classes_``. Rows add up to 1, unless samples have several labels.
        """
        return partial(self._convert_scores, self._classes.probabilities)

    def _convert_scores(self, convert: Callable[[Floats], Floats], X: Any) -> Floats:
        return convert(self._scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return a classifier's accuracy, or a regressor's R². It imports scikit-learn.

        Parameters
        ----------
        X : list, Series or array of str; or a DataFrame, dicts or tuples
            The texts, or rows that have the columns which the model reads.
        y : array-like
            The true labels or targets, in the form that the full model learned from.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the score. By default all are equal.
        """
        return self._outputs.score(y, self.predict(X), sample_weight)

    def top_features(self, label: Any = None, n: int = 10, *, lowest: bool = False) -> Ranking:
        """Return the n-grams that speak most for a class, as (feature, weight), strongest first.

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
        search = self._linear.top_features
        return gather_top_features(search, self._outputs.signs(label), n, lowest)

    def explain(self, x: Any, label: Any = None, n: int = 10) -> Explanation:
        """Split one sample's score exactly over its n-grams, and over its characters or words.

        Parameters
        ----------
        x : sample
            One text, or one row of a table.
        label : class label or int, optional
            One of ``classes_``, by default the one that scores highest. For a regressor, a target's
            column, which is needed only if there are several.
        n : int
            The most features to list. There are no ``examples``.

        Returns
        -------
        Explanation
            The score and the intercept, with the ``features`` and ``parts`` behind them.
        """
        n = check_whole("n", n, 0)
        sample = self._adapted(one_sample(x, bool(self._columns) or self._reads == "text"))
        scores = self._scores(sample)
        label = self._outputs.to_explain(label, scores)
        signs = self._outputs.signs(label)
        search = partial(self._linear.evidence, sample, signs)
        parts, views = gather_parts(search(0))
        features = largest(gather_features(search, n), n)
        intercept = float(self._intercepts @ signs + 0)
        return Explanation(label, float(scores[0] @ signs), intercept, [], features, parts, views)
