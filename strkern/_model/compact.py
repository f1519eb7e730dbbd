"""The model to ship."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Self

from numpy.typing import NDArray

from .._core.features.evidence import Evidence
from .._core.outputs import Classes
from .._core.runtime import Floats, open_job, public
from .._core.samples import Samples
from .._core.samples.tables import (
    adapt_samples,
    check_positions,
    fill_missing,
    one_sample,
    table_names,
)
from .file_format import decode
from .predictor import Predictor, decision_function, predict_proba


def _of_classifier(method: Callable[..., Floats]) -> Any:
    """Make a method that a regressor's compact model lacks."""
    return property(wraps(method)(lambda model: model._classes and partial(method, model)))


@public
class CompactModel(Predictor):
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
    decision_function = _of_classifier(decision_function)
    predict_proba = _of_classifier(predict_proba)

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
        self._columns = {name: each.sample_kind for each in readers for name in each.first_columns}
        self._reads = readers[0].sample_kind if readers else "text"
        self._reads_texts = all(reader.sample_type != "other" for reader in readers)
        empty = {"sequence": "", "bag": []}
        self._fill_values = {each.columns[0]: empty.get(each.kind) for each in readers if fills}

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
    def intercept_(self) -> Floats:  # type: ignore[override]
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
        return self._sample_scores(self._adapted(Samples.of(X))) if scores is None else scores

    def _one_sample(self, x: Any) -> Samples:
        return self._adapted(one_sample(x, bool(self._columns) or self._reads == "text"))

    def _sample_scores(self, samples: Samples) -> Floats:
        return self._linear.scores(samples, self._intercepts, self._open_job)

    def _evidence(self, sample: Samples, output_signs: Floats, n: int) -> list[Evidence]:
        return self._linear.evidence(sample, output_signs, n)

    def _top_features(self, output_signs: Floats, n: int) -> list[Evidence]:
        return self._linear.top_features(output_signs, n)
