"""What `evaluate` shows of a trial: tables of scores, and the file of wrong predictions."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.runtime.atomic import replacing
from .._core.runtime.text import as_cell, counted, printable
from . import tell
from .fitted import Outcome, label_text
from .inputs import id_cells, take
from .scoring import Trial
from .targets import as_lists
from .writers import Column, write_draft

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
