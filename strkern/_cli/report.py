"""The scores of an evaluation, as text or JSON."""

import json
import unicodedata
from dataclasses import dataclass

import numpy as np

from .._core.runtime.text import as_cell, printable
from .scoring import Scores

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


@dataclass
class Report:
    scores: Scores
    n_train: int | None
    n_test: int
    method: str
    kernel: str
    seconds: float

    def as_json(self) -> str:
        rejection = [row._asdict() for row in self.scores.rejection]
        return json.dumps(
            {
                **self.scores.summary,
                **({"rejection": rejection} if rejection else {}),
                "n_train": self.n_train,
                "n_test": self.n_test,
                "kernel": self.kernel,
                "seconds": round(self.seconds, 3),
            }
        )

    def as_text(self, all_classes: bool) -> str:
        summary = {}
        for key, value in self.scores.summary.items():
            name, style = _MEASURES[key]
            summary[name] = "undefined" if value is None else format(value, style)
        summary |= {"method": self.method, "kernel": self.kernel, "time": f"{self.seconds:.1f} s"}
        parts = ["\n".join(f"{name:<10}{printable(text)}" for name, text in summary.items())]
        if len(self.scores.by_class) > _MAX_MATRIX_CLASSES and not all_classes:
            parts += self._worst()
        else:
            if self.scores.by_class:
                parts.append(self._classes(list(self.scores.by_class)))
            if self.scores.confusions:
                parts.append(self._confusions())
        if self.scores.rejection:
            parts.append(self._rejection())
        return "\n\n".join(parts)

    def _classes(self, labels: list[str]) -> str:
        rows = [["class", "precision", "recall", "F1", "samples"]]
        for label in labels:
            *shares, count = self.scores.by_class[label]
            rows.append([label, *(f"{share:.1%}" for share in shares), str(count)])
        return _align(rows)

    def _worst(self) -> list[str]:
        """Return the classes of least F1, the larger first, and the commonest confusions."""
        by_class = self.scores.by_class
        worst = sorted(by_class, key=lambda label: (by_class[label][2], -by_class[label][3]))
        title = f"the {_N_WORST} worst of {len(by_class):,} classes (--all-classes prints all)\n"
        parts = [title + self._classes(worst[:_N_WORST])]
        wrong = [(pair, n) for pair, n in self.scores.confusions.items() if pair[0] != pair[1]]
        wrong.sort(key=lambda entry: (-entry[1], entry[0]))
        if wrong:
            parts.append("commonest confusions\n" + _list_confusions(wrong[:_N_WORST]))
        return parts

    def _rejection(self) -> str:
        # With an exponent, a negative threshold would be taken for an option.
        rows = [
            [f"{rejected:.1%}", np.format_float_positional(threshold, trim="0"), f"{accuracy:.1%}"]
            for rejected, threshold, accuracy in self.scores.rejection
        ]
        return _align([["rejected", "min-score", "accuracy on the rest"], *rows])

    def _confusions(self) -> str:
        classes, counts = list(self.scores.by_class), self.scores.confusions
        if len(classes) > _MAX_MATRIX_CLASSES:
            return "confusion matrix\n" + _list_confusions(sorted(counts.items()))
        rows = [[a, *(str(counts[a, b]) for b in classes)] for a in classes]
        title = "confusion matrix (rows are true, columns predicted)\n"
        return title + _align([["", *classes], *rows])


def _list_confusions(counts: list[tuple[tuple[str, str], int]]) -> str:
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
