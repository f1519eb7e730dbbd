"""What a model's outputs stand for: from their scores to labels, probabilities or targets."""

from collections.abc import Set
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .runtime import Floats
from .samples import as_array

# One label a sample; lists or sets of them; a matrix of 0 and 1, of -1 and 1, or a sparse one.
LABEL_FORMS = ("one", "lists", "sets", "matrix", "signs", "sparse")


def probabilities(
    scores: Floats, temperature: float, link: Floats | None, is_multilabel: bool
) -> Floats:
    """Return a column for each class, from one for each output.

    `link` has the knots of an increasing function g, and g(knot) - knot. None is the identity.
    """
    logits = (scores if link is None else scores + np.interp(scores, *link)) / temperature
    if is_multilabel:
        return _sigmoid(logits)
    if logits.shape[1] == 1:
        return _sigmoid(logits * [-1, 1])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _sigmoid(logits: Floats) -> Floats:
    """SciPy has this and the softmax too, but a compact model must not import it."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 700))))


class Classes(NamedTuple):
    """A classifier's outputs, the columns of `scores`: one a class, or one for a binary choice."""

    labels: NDArray[Any]
    form: str = "one"
    temperature: float = 1.0
    link: Floats | None = None

    @property
    def n_outputs(self) -> int:
        return 1 if self._is_binary else len(self.labels)

    @property
    def _is_binary(self) -> bool:
        return self.form == "one" and len(self.labels) == 2

    def decision(self, scores: Floats) -> Floats:
        return scores[:, 0] if self._is_binary else scores

    def probabilities(self, scores: Floats) -> Floats:
        return probabilities(scores, self.temperature, self.link, self.form != "one")

    def predict(self, scores: Floats) -> Any:
        """Return each sample's class, or its labels that are likelier than not, in their form."""
        if self.form == "one":
            return self._best(scores)
        chosen = self.probabilities(scores) > 0.5
        if self.form in ("lists", "sets"):
            collect = set if self.form == "sets" else list
            return [collect(self.labels[row].tolist()) for row in chosen]
        matrix = np.where(chosen, 1, -1 if self.form == "signs" else 0)
        if self.form == "sparse":
            from scipy import sparse

            return sparse.csr_array(matrix)
        return matrix

    def _best(self, scores: Floats) -> NDArray[Any]:
        if len(scores) == 1:
            # NumPy's own way takes longer than scoring one text does.
            best = int(scores.item() > 0 if self._is_binary else scores.argmax())
            return self.labels[best : best + 1].copy()
        return self.labels.take(scores.ravel() > 0 if self._is_binary else scores.argmax(1))

    def to_explain(self, label: Any, scores: Floats) -> Any:
        """Return the label, or else the best class of the one sample that has these scores."""
        return self._best(scores).tolist()[0] if label is None else label

    def signs(self, label: Any) -> Floats:
        """Return what the outputs are multiplied by, and summed, to give a class's score."""
        labels = self.labels.tolist()
        if label is None and self._is_binary:
            label = labels[1]
        if np.ndim(label) or label not in labels:
            raise ValueError(f"label must be one of the classes {labels}; got {label!r}")
        if self._is_binary:
            return np.array([1.0 if labels.index(label) else -1.0])
        return np.where(np.arange(len(labels)) == labels.index(label), 1.0, 0.0)

    def score(self, y: Any, predicted: Any, sample_weight: Any) -> float:
        """Return the share of the samples whose labels are all right."""
        from sklearn.metrics import accuracy_score

        y, sample_weight = as_array(y, "y"), as_array(sample_weight, "sample_weight")
        if self.form == "one":
            return float(accuracy_score(_unwrap(y), predicted, sample_weight=sample_weight))
        if not isinstance(predicted, list):
            y, predicted = _zero_one(y), _zero_one(predicted)
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        rows = np.asarray(y) if len(getattr(y, "shape", ())) == 2 else y
        truth = [{row} if isinstance(row, str | Real) else set(row) for row in rows]
        if len(truth) != len(predicted):
            raise ValueError(f"X has {len(predicted)} samples and y has {len(truth)} labels")
        is_right = [labels == set(row) for labels, row in zip(truth, predicted, strict=True)]
        return float(np.average(is_right, weights=sample_weight))


def _zero_one(y: Any) -> Any:
    if hasattr(y, "tocsr"):
        return y
    cells = np.array(np.asarray(y).tolist())
    return cells == 1 if np.isin(cells, [-1, 0, 1]).all() else cells


def _unwrap(y: Any) -> Any:
    """Return one label a sample as scikit-learn's metrics need it, and any other y as it is."""
    if not (isinstance(y, list | tuple) or len(getattr(y, "shape", ())) == 1):
        return y
    if all(isinstance(row, list | tuple | Set) and len(row) == 1 for row in y):
        y = [label for [label] in y]
    has_final_nul = any(isinstance(label, str) and label.endswith("\0") for label in y)
    return np.array(list(y), object) if has_final_nul else y


class Numbers(NamedTuple):
    """A regressor's outputs, one for each target. `ndim` is that of the y that it learned from."""

    n_outputs: int
    ndim: int

    def predict(self, scores: Floats) -> Floats:
        return scores[:, 0] if self.ndim == 1 else scores

    def to_explain(self, label: Any, scores: Floats) -> Any:
        return label

    def signs(self, label: Any) -> Floats:
        n = self.n_outputs
        is_column = isinstance(label, Integral) and 0 <= int(label) < n
        if not (is_column or (label is None and n == 1)):
            raise ValueError(f"label must be a target's column, from 0 to {n - 1}; got {label!r}")
        return np.where(np.arange(n) == (label or 0), 1.0, 0.0)

    def score(self, y: Any, predicted: Any, sample_weight: Any) -> float:
        """Return R²."""
        from sklearn.metrics import r2_score

        y, sample_weight = as_array(y, "y"), as_array(sample_weight, "sample_weight")
        return float(r2_score(y, predicted, sample_weight=sample_weight))
