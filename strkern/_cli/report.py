"""The scores of an evaluation, as text or JSON."""

import json
import unicodedata
from dataclasses import dataclass

from .._core.runtime.text import as_cell, printable
from .scoring import Scores

# A wider confusion matrix wraps on a terminal, so its cells are listed instead.
_MAX_MATRIX_CLASSES = 20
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
    n_train: int
    n_test: int
    method: str
    kernel: str
    seconds: float

    def as_json(self) -> str:
        return json.dumps(
            {
                **self.scores.summary,
                "n_train": self.n_train,
                "n_test": self.n_test,
                "kernel": self.kernel,
                "seconds": round(self.seconds, 3),
            }
        )

    def as_text(self) -> str:
        summary = {}
        for key, value in self.scores.summary.items():
            name, style = _MEASURES[key]
            summary[name] = "undefined" if value is None else format(value, style)
        summary |= {"method": self.method, "kernel": self.kernel, "time": f"{self.seconds:.1f} s"}
        parts = ["\n".join(f"{name:<10}{printable(text)}" for name, text in summary.items())]
        if self.scores.by_class:
            rows = [
                [label, *(f"{share:.1%}" for share in shares), str(count)]
                for label, (*shares, count) in self.scores.by_class.items()
            ]
            parts.append(_align([["class", "precision", "recall", "F1", "samples"], *rows]))
        if self.scores.confusions:
            parts.append(self._confusions())
        return "\n\n".join(parts)

    def _confusions(self) -> str:
        classes, counts = list(self.scores.by_class), self.scores.confusions
        if len(classes) > _MAX_MATRIX_CLASSES:
            cells = [[*pair, str(count)] for pair, count in sorted(counts.items())]
            return "confusion matrix\n" + _align([["true", "predicted", "samples"], *cells])
        rows = [[a, *(str(counts[a, b]) for b in classes)] for a in classes]
        title = "confusion matrix (rows are true, columns predicted)\n"
        return title + _align([["", *classes], *rows])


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
