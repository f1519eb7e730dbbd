"""How well a trial's predictions match the truth: measures, tables, and the file of errors."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from .._core.runtime import Floats, counted, printable
from .._core.runtime.atomic import replacing
from .._core.runtime.text import as_cell
from .._readers.datafile import DataFile
from . import tell
from .fitted import Outcome, label_text
from .inputs import id_cells, take
from .targets import as_lists
from .writers import Column, write_draft

_REJECTED_SHARES = (0.01, 0.05, 0.1)
# Closer scores count as tied, since another batch or machine may round them the other way.
_TIE = 1e-9
# A wider confusion matrix wraps on a terminal, so its cells are listed instead.
_MAX_MATRIX_CLASSES = 20
# The rows of each table in the short report.
_N_WORST = 15
# For each JSON key, its name in the text and its format.
_MEASURES = {
    "accuracy": ("accuracy", ".1%"),
    "macro_f1": ("macro F1", ".1%"),
    "micro_f1": ("micro F1", ".1%"),
    "auc": ("AUC", ".3f"),
    "pearson": ("Pearson", ".3f"),
    "rmse": ("RMSE", ".4g"),
}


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


def report(trial: Trial, seconds: float, all_classes: bool) -> str:
    measures, summary = trial.measures(), {}
    for key, (name, style) in _MEASURES.items():
        if key in measures:
            summary[name] = "undefined" if measures[key] is None else format(measures[key], style)
    summary |= {"method": trial.method, "kernel": trial.kernel, "time": f"{seconds:.1f} s"}
    parts = ["\n".join(f"{name:<10}{printable(text)}" for name, text in summary.items())]
    if "accuracy" in measures and trial.by_class:
        parts += _class_tables(trial, all_classes)
    if "rejection" in measures:
        rows = [["rejected", "min-score", "accuracy on the rest"]]
        for row in measures["rejection"]:
            # With an exponent, a negative threshold would be taken for an option.
            threshold = np.format_float_positional(row["min_score"], trim="0")
            rows.append([f"{row['rejected']:.1%}", threshold, f"{row['accuracy']:.1%}"])
        parts.append(_align(rows))
    return "\n\n".join(parts)


def _class_tables(trial: Trial, all_classes: bool) -> list[str]:
    """Return the scores by class, and any confusions. Of many classes, only the worst."""
    by_class, classes = trial.by_class, list(trial.by_class)
    pairs = Counter(zip(trial.truth, trial.predicted, strict=True) if trial.has_one_label else ())
    if len(classes) <= _MAX_MATRIX_CLASSES:
        rows = [[a, *(str(pairs[a, b]) for b in classes)] for a in classes]
        title = "confusion matrix (rows are true, columns predicted)\n"
        confusions = title + _align([["", *classes], *rows])
        scores = _class_scores(trial, classes)
    elif all_classes:
        confusions = "confusion matrix\n" + _list_confusions(sorted(pairs.items()))
        scores = _class_scores(trial, classes)
    else:
        pairs = Counter({pair: n for pair, n in sorted(pairs.items()) if pair[0] != pair[1]})
        confusions = "commonest confusions\n" + _list_confusions(pairs.most_common(_N_WORST))
        worst = sorted(classes, key=lambda label: (by_class[label].f1, -by_class[label].true))
        title = f"the {_N_WORST} worst of {len(classes):,} classes (--all-classes prints all)\n"
        scores = title + _class_scores(trial, worst[:_N_WORST])
    return [scores, confusions] if pairs else [scores]


def _class_scores(trial: Trial, labels: list[str]) -> str:
    rows = [["class", "precision", "recall", "F1", "samples"]]
    for label in labels:
        hits, true, chosen = counts = trial.by_class[label]
        shares = hits / max(chosen, 1), hits / max(true, 1), counts.f1
        rows.append([label, *(f"{share:.1%}" for share in shares), str(true)])
    return _align(rows)


def _list_confusions(counts: Iterable[tuple[tuple[str, str], int]]) -> str:
    rows = [[*pair, str(count)] for pair, count in counts]
    return _align([["true", "predicted", "samples"], *rows])


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.category(c) == "Mn" for c in text)


def _align(rows: list[list[str]]) -> str:
    rows = [list(map(as_cell, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        others = [pad + cell for pad, cell in zip(pads[1:], row[1:], strict=True)]
        lines.append("  ".join([row[0] + pads[0], *others]))
    return "\n".join(lines)


def write_errors(path: str, trial: Trial) -> None:
    """Write the wrong predictions as TSV, the surest first."""
    places = [(outcome, i) for outcome in trial.outcomes for i in range(len(outcome.predicted))]
    wrong = [i for i, is_right in enumerate(trial.is_right) if not is_right]
    confidences = {i: _confidence(trial.truth[i], *places[i]) for i in wrong}
    wrong.sort(key=lambda i: (-confidences[i], trial.rows[i]))
    file, rows = trial.file, take(trial.rows, wrong)
    labels, predicted = take(trial.truth, wrong), take(trial.predicted, wrong)
    if isinstance(trial.truth[0], list) or isinstance(trial.predicted[0], list):
        # Beside a list, one label is a list too, so that both split alike.
        labels, predicted = as_lists(labels), as_lists(predicted)
    columns = [
        Column("id", take(id_cells(file), rows)),
        Column("label", list(map(label_text, labels))),
        Column("predicted", list(map(label_text, predicted))),
        Column("confidence", [confidences[i] for i in wrong], ""),
        *(Column(name, take(file.cells(name, "columns"), rows)) for name in trial.columns),
    ]
    with replacing(path) as draft:
        write_draft(draft, "", [columns])
    tell(f"wrote {path}: {counted(len(wrong), 'error')}")


def _confidence(label: Any, outcome: Outcome, index: int) -> float:
    """Return how sure the model is of its wrong prediction for one of an outcome's samples."""
    predicted = outcome.predicted[index]
    if isinstance(label, float):
        return float(abs(predicted - label))
    scores: dict[str, float] = dict(zip(outcome.classes, outcome.scores[index], strict=True))
    # A class that the model never saw is no likelier than any that it did.
    lowest = min(scores.values())
    if isinstance(label, str) and isinstance(predicted, str):
        return float(scores[predicted] - scores.get(label, lowest))
    true, chosen = map(set, as_lists([label, predicted]))
    return float(max(abs(scores.get(name, lowest)) for name in true ^ chosen))
