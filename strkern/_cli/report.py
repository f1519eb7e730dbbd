"""The scores of an evaluation, as text or JSON."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from .._core.runtime.text import as_cell, printable

# A wider confusion matrix wraps on a terminal, so its cells are listed instead.
_MAX_MATRIX_CLASSES = 20


@dataclass
class Report:
    truth: Sequence[str]
    predicted: Sequence[str]
    n_train: int
    method: str
    kernel: str
    seconds: float

    def __post_init__(self) -> None:
        self.classes = sorted({*self.truth, *self.predicted})
        self.cells = Counter(zip(self.truth, self.predicted, strict=True))
        self.accuracy = sum(self.cells[label, label] for label in self.classes) / len(self.truth)
        self.by_class = precision_recall_fscore_support(
            self.truth, self.predicted, labels=self.classes, zero_division=0
        )
        self.macro_f1 = float(np.mean(self.by_class[2]))

    def as_json(self) -> str:
        return json.dumps(
            {
                "accuracy": self.accuracy,
                "macro_f1": self.macro_f1,
                "n_train": self.n_train,
                "n_test": len(self.truth),
                "kernel": self.kernel,
                "seconds": round(self.seconds, 3),
            }
        )

    def as_text(self) -> str:
        summary = [
            f"accuracy  {self.accuracy:.1%}",
            f"macro F1  {self.macro_f1:.1%}",
            f"method    {printable(self.method)}",
            f"kernel    {printable(self.kernel)}",
            f"time      {self.seconds:.1f} s",
        ]
        scores = [
            [label, *(f"{score:.1%}" for score in shares), f"{count:.0f}"]
            for label, *shares, count in zip(self.classes, *self.by_class, strict=True)
        ]
        table = _align([["class", "precision", "recall", "F1", "samples"], *scores])
        return "\n\n".join(["\n".join(summary), table, self._confusions()])

    def _confusions(self) -> str:
        if len(self.classes) > _MAX_MATRIX_CLASSES:
            cells = [[*pair, str(count)] for pair, count in sorted(self.cells.items())]
            return "confusion matrix\n" + _align([["true", "predicted", "samples"], *cells])
        rows = [[a, *(str(self.cells[a, b]) for b in self.classes)] for a in self.classes]
        title = "confusion matrix (rows are true, columns predicted)\n"
        return title + _align([["", *self.classes], *rows])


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
