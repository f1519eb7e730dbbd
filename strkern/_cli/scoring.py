"""How well predictions for unseen samples match the truth."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from .._core.runtime.types import Floats
from .._readers.datafile import DataFile
from .fitted import Outcome
from .targets import as_lists

_REJECTED_SHARES = (0.01, 0.05, 0.1)
# Closer scores count as tied, since another batch or machine may round them the other way.
_TIE = 1e-9


class Counts(NamedTuple):
    """How often a class is predicted rightly, is true, and is predicted."""

    hits: int
    true: int
    chosen: int

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(self.true + self.chosen, 1)


@dataclass
class Trial:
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

    @cached_property
    def predicted(self) -> list[Any]:
        return [each for outcome in self.outcomes for each in outcome.predicted]

    @cached_property
    def is_right(self) -> list[bool]:
        pairs = zip(as_lists(self.truth), as_lists(self.predicted), strict=True)
        return [set(true) == set(chosen) for true, chosen in pairs]

    @property
    def has_one_label(self) -> bool:
        return isinstance(self.truth[0], str) and isinstance(self.predicted[0], str)

    @cached_property
    def by_class(self) -> dict[str, Counts]:
        hits, true, chosen = (Counter[str]() for _ in Counts._fields)
        for labels, predicted in zip(as_lists(self.truth), as_lists(self.predicted), strict=True):
            hits.update(set(labels) & set(predicted))
            true.update(set(labels))
            chosen.update(predicted)
        return {c: Counts(hits[c], true[c], chosen[c]) for c in sorted(true | chosen)}

    def measures(self) -> dict[str, Any]:
        """Return the scores under their JSON keys."""
        if isinstance(self.truth[0], float):
            return _measure_numbers(np.array(self.truth), np.array(self.predicted))
        counts = list(self.by_class.values()) or [Counts(0, 0, 0)]
        macro_f1 = np.mean([each.f1 for each in counts])
        measures: dict[str, Any] = {"accuracy": np.mean(self.is_right), "macro_f1": macro_f1}
        if not self.has_one_label:
            return measures | {"micro_f1": Counts(*np.sum(counts, axis=0)).f1}
        # No fold trains on one class, so of two classes each has both.
        classes = self.outcomes[0].classes
        if len(classes) == 2 and set(classes) == set(self.truth):
            scores = np.concatenate([outcome.scores[:, 1] for outcome in self.outcomes])
            measures["auc"] = roc_auc_score([c == classes[1] for c in self.truth], scores)
        best_scores = np.concatenate([outcome.best_scores for outcome in self.outcomes])
        if rejection := rejection_table(best_scores, self.is_right):
            measures["rejection"] = rejection
        return measures


def _measure_numbers(truth: Floats, predicted: Floats) -> dict[str, Any]:
    unit = max(np.abs(truth).max(), np.abs(predicted).max()) or 1.0  # squares could overflow
    truth, predicted = truth / unit, predicted / unit
    # A constant has no correlation.
    varies = truth.std() > 0 < np.ptp(truth) and predicted.std() > 0 < np.ptp(predicted)
    pearson = np.corrcoef(truth, predicted)[0, 1] if varies else None
    return {"pearson": pearson, "rmse": unit * root_mean_squared_error(truth, predicted)}


def rejection_table(best_scores: Floats, is_right: list[bool]) -> list[dict[str, float]]:
    """Return thresholds for ``--min-score``, the share that each rejects, and the accuracy left."""
    # Every threshold rejects the unknown texts.
    n_unknown = int(np.isinf(best_scores).sum())
    order = np.argsort(best_scores)[n_unknown:]
    if not len(order):
        return []
    upper = best_scores[order]
    # A threshold between lower[i] and upper[i] rejects i more.
    lower = np.append(upper[0] - 0.01 * max(1, abs(upper[0])), upper[:-1])
    cuts = np.flatnonzero(upper - lower > _TIE * np.maximum(1, np.abs(upper)))
    hits = np.array(is_right)[order]
    rows = []
    for share in _REJECTED_SHARES:
        cut = int(cuts[np.abs(n_unknown + cuts - share * len(is_right)).argmin()])
        threshold = _short_number_between(float(lower[cut]), float(upper[cut]))
        rejected = (n_unknown + cut) / len(is_right)
        rows.append({"rejected": rejected, "min_score": threshold, "accuracy": hits[cut:].mean()})
    return rows


def _short_number_between(lower: float, upper: float) -> float:
    """Return a number of few decimals that is well clear of both ends."""
    middle = lower / 2 + upper / 2
    rounded = (round(middle, n_decimals) for n_decimals in count(3))
    # Adding zero turns -0.0 into 0.0.
    return next(each for each in rounded if abs(each - middle) < (upper - lower) / 4) + 0.0
