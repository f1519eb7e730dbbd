"""How well predictions for unseen samples match the truth."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from .._readers.datafile import DataFile
from .outcome import Outcome
from .rejection import Rejection, rejection_table
from .targets import as_lists, has_several


class Trial(NamedTuple):
    """Predictions for a file's `rows`, which `truth` and the pooled `outcomes` follow.

    `columns` are the file's that were read. A stored model's `n_train` is unknown.
    """

    file: DataFile
    columns: list[str]
    rows: list[int]
    truth: list[Any]
    outcomes: list[Outcome]
    n_train: int | None
    method: str
    kernel: str


@dataclass
class Scores:
    """`summary` is under its JSON keys. `by_class` has precision, recall, F1 and samples."""

    summary: dict[str, float | None]
    by_class: dict[str, tuple[float, float, float, int]] = field(default_factory=dict)
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)
    rejection: list[Rejection] = field(default_factory=list)


def score(truth: list[Any], outcomes: list[Outcome]) -> Scores:
    """Pool the outcomes, which follow one another as `truth` does."""
    predicted = [each for outcome in outcomes for each in outcome.predicted]
    if isinstance(truth[0], float):
        return _score_numbers(np.array(truth), np.array(predicted))
    is_multilabel = has_several(truth) or any(isinstance(each, list) for each in predicted)
    scores = _score_labels(as_lists(truth), as_lists(predicted), is_multilabel)
    if not is_multilabel:
        scores.confusions.update(zip(truth, predicted, strict=True))
        best_scores = np.concatenate([outcome.best_scores for outcome in outcomes])
        is_right = [a == b for a, b in zip(truth, predicted, strict=True)]
        scores.rejection = rejection_table(best_scores, is_right)
        classes = outcomes[0].classes
        has_both = len(classes) == 2 and set(classes) == set(truth)
        if has_both and all(outcome.classes == classes for outcome in outcomes):
            values = np.concatenate([outcome.scores[:, 1] for outcome in outcomes])
            scores.summary["auc"] = float(roc_auc_score([c == classes[1] for c in truth], values))
    return scores


def _score_numbers(truth: Any, predicted: Any) -> Scores:
    """A constant has no correlation."""
    unit = max(np.abs(truth).max(), np.abs(predicted).max()) or 1.0  # squares could overflow
    truth, predicted = truth / unit, predicted / unit
    varies = truth.std() > 0 < np.ptp(truth) and predicted.std() > 0 < np.ptp(predicted)
    pearson = float(np.corrcoef(truth, predicted)[0, 1]) if varies else None
    rmse = float(unit * np.sqrt(np.mean((truth - predicted) ** 2)))
    return Scores({"pearson": pearson, "rmse": rmse})


def _score_labels(truth: list[list[str]], predicted: list[list[str]], with_micro: bool) -> Scores:
    pairs = [(set(a), set(b)) for a, b in zip(truth, predicted, strict=True)]
    true = Counter(label for a, _ in pairs for label in a)
    chosen = Counter(label for _, b in pairs for label in b)
    hits = Counter(label for a, b in pairs for label in a & b)
    by_class = {
        c: (
            hits[c] / max(chosen[c], 1),
            hits[c] / max(true[c], 1),
            2 * hits[c] / (true[c] + chosen[c]),
            true[c],
        )
        for c in sorted(true | chosen)
    }
    summary: dict[str, float | None] = {
        "accuracy": sum(a == b for a, b in pairs) / len(pairs),
        "macro_f1": float(np.mean([row[2] for row in by_class.values()] or 0)),
    }
    if with_micro:
        summary["micro_f1"] = 2 * hits.total() / max(true.total() + chosen.total(), 1)
    return Scores(summary, by_class)
