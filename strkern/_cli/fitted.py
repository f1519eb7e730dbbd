"""A fitted model, full or compact, and what it says of a file's samples. It needs NumPy alone."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._core.runtime import Floats
from .._core.runtime.text import escape_separator
from .._core.samples import Samples
from .._readers.datafile import DataFile
from .._storage.files import is_compact, load
from .inputs import samples_in, start_of
from .unknown_texts import are_unknown


class FittedModel:
    """`pair` has the files' names for the model's first two columns."""

    def __init__(self, model: Any, pair: Sequence[str] | None = None) -> None:
        self.model = model
        self.pair = pair
        # A compact model has no kernel, and says what it reads as one does.
        self.kernel = model if is_compact(model) else model.kernel_
        self.names = [name for name in self.kernel._columns or () if isinstance(name, str)]

    @property
    def is_linear(self) -> bool:
        """Whether n-grams, items and cells give all of the score, which is then quick to find."""
        primal = getattr(self.model, "_primal", None)
        return is_compact(self.model) or bool(primal and primal.is_linear)

    def set_threads(self, n_threads: int | None) -> None:
        setattr(self.model, "_n_threads" if is_compact(self.model) else "n_threads", n_threads)

    def samples(self, file: DataFile) -> Samples:
        fills = "_fill_values" if is_compact(self.model) else "fill_values_"
        return samples_in(file, self.kernel, self.pair, bool(getattr(self.model, fills, None)))


def open_model(arguments: Namespace) -> FittedModel:
    # No strkern model is gzipped, so a damaged gzip file is for `load_lsgkm` to judge.
    if start_of(arguments.model).startswith((b"svm_type", b"\x1f\x8b")):
        from .._storage.lsgkm import load_lsgkm

        model: Any = load_lsgkm(arguments.model)
    else:
        model = load(arguments.model)
    if not (is_compact(model) or (hasattr(model, "predict") and model.kernel_ != "precomputed")):
        problem = "holds no classifier of samples, and no regressor"
        raise ValueError(f"{arguments.model} {problem}. Use strkern train")
    fitted = FittedModel(model, arguments.pair)
    fitted.set_threads(arguments.threads)
    return fitted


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
    """Predict the samples. If it `may_reject`, an unknown text has the best score -∞."""
    if is_regressor(model):
        targets = model.predict(samples).reshape(len(samples), -1)
        return Outcome((targets[:, 0] if targets.shape[1] == 1 else targets).tolist())
    outputs = model._outputs
    classes = tuple(map(str, outputs.labels.tolist()))
    scores = model.decision_function(samples).reshape(len(samples), outputs.n_outputs)
    predicted: list[Any]
    if outputs.form == "one":
        scores = np.hstack([-scores, scores]) if outputs.n_outputs < len(classes) else scores
        predicted = [classes[best] for best in scores.argmax(axis=1).tolist()]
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
