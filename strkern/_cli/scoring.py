"""How well predictions for unseen samples match the truth."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_regressor
from sklearn.metrics import roc_auc_score

from .targets import as_lists, has_several


class Outcome(NamedTuple):
    """One model's predictions. With two exclusive `classes`, `scores` favour the second."""

    predicted: list[Any]
    classes: tuple[str, ...] = ()
    scores: Any = None


@dataclass
class Scores:
    """`summary` is under its JSON keys. `by_class` has precision, recall, F1 and samples."""

    summary: dict[str, float | None]
    by_class: dict[str, tuple[float, float, float, int]] = field(default_factory=dict)
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)


def outcome_of(model: Any, samples: Any) -> Outcome:
    if is_regressor(model):
        return Outcome(model.predict(samples).tolist())
    scores = model.decision_function(samples)
    labels = model._outputs.predict(scores.reshape(len(scores), -1))
    predicted = labels if isinstance(labels, list) else labels.tolist()
    if scores.ndim > 1:
        return Outcome(predicted)
    return Outcome(predicted, tuple(model.classes_.tolist()), scores)


def score(truth: list[Any], outcomes: list[Outcome]) -> Scores:
    """Pool the outcomes, which follow one another as `truth` does."""
    predicted = [each for outcome in outcomes for each in outcome.predicted]
    if isinstance(truth[0], float):
        return _score_numbers(np.array(truth), np.array(predicted))
    is_multilabel = has_several(truth) or any(isinstance(each, list) for each in predicted)
    scores = _score_labels(as_lists(truth), as_lists(predicted), is_multilabel)
    if not is_multilabel:
        scores.confusions.update(zip(truth, predicted, strict=True))
        classes = tuple(sorted(set(truth)))
        if all(outcome.classes == classes for outcome in outcomes):
            values = np.concatenate([outcome.scores for outcome in outcomes])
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
