"""What a model says of some samples, with its classes as text. It needs NumPy alone."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._core.runtime.text import escape_separator
from .._core.runtime.types import Floats
from .unknown_texts import are_unknown


class Outcome(NamedTuple):
    """For each sample a label, a list of labels, or a regressor's targets.

    `scores` has a column for each of `classes`. Of two exclusive classes, the first has the
    negative of the second's score. `best_scores` are what ``--min-score`` reads.
    """

    predicted: list[Any]
    classes: tuple[str, ...] = ()
    scores: Floats = np.empty((0, 0))
    best_scores: Floats = np.empty(0)


def is_regressor(model: Any) -> bool:
    """Return whether a fitted model predicts numbers. A compact one has no scikit-learn tags."""
    return not hasattr(model, "classes_")


def outcome_of(model: Any, samples: Any, may_reject: bool = True) -> Outcome:
    """If it `may_reject`, a text that the model does not know has the best score -∞."""
    if is_regressor(model):
        targets = model.predict(samples).reshape(len(samples), -1)
        return Outcome((targets[:, 0] if targets.shape[1] == 1 else targets).tolist())
    outputs = model._outputs
    classes = tuple(map(str, outputs.labels.tolist()))
    scores = model.decision_function(samples).reshape(len(samples), outputs.n_outputs)
    predicted: list[Any]
    if outputs.form == "one":
        scores = np.hstack([-scores, scores]) if outputs.n_outputs < len(classes) else scores
        predicted = [classes[best] for best in scores.argmax(axis=1)]
    else:
        predicted = [list(compress(classes, row)) for row in outputs.probabilities(scores) > 0.5]
    best_scores = scores.max(axis=1)
    if may_reject:
        best_scores[are_unknown(model, samples)] = -np.inf
    return Outcome(predicted, classes, scores, best_scores)


def label_text(label: Any) -> str:
    """Return a label as text, or several joined with commas, with their own commas escaped."""
    if isinstance(label, list):
        return ",".join(escape_separator(each, ",") for each in label)
    return str(label)
