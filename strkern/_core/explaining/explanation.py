"""Why a classifier gave a sample its score."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ..features.evidence import Evidence, Predicate, Ranking, largest
from ..runtime import Floats, printable, public, spell
from ..runtime.parameters import check_flag, check_whole
from ..samples import Samples, is_missing
from ..samples.containers import TreeBase
from .highlighting import View, as_html

# Of kernels that read one column, this many features each are added up before they are ranked.
_MERGED_FEATURES = 500
_ROUNDING = 1e-13
_EXAMPLE_LENGTH = 60


@dataclass(frozen=True, repr=False)
@public
class Explanation:
    """What ``explain`` returns. It prints as a table, and is highlighted text in a notebook.

    Attributes
    ----------
    label : class label, int or None
        The class, or the regressor's target, that is explained. Positive numbers speak for it.
    score : float
        The model's score for it.
    intercept : float
        The part of the score that is the same for every sample.
    examples : list of (training index, vote)
        The largest by absolute value. All the votes and the intercept add up to the score.
    features : list of (feature, contribution), or None
        The largest by absolute value. None if the kernel has no features to read.
    parts : list of (column, position, contribution), or None
        One for each symbol or node; with the intercept they add up to the score. A position is a
        ``(start, stop)`` span of a string, a token's index or a node's index in preorder. In a sum,
        a term that cannot be split has one part, whose position is None.
    """

    label: Any
    score: float
    intercept: float
    examples: list[tuple[int, float]]
    features: list[tuple[Any, float]] | None
    parts: list[tuple[Any, Any, float]] | None
    _views: list[View] = field(default_factory=list)
    _example_texts: tuple[str, ...] = ()

    def _tables(self) -> dict[str, list[tuple[str, float]]]:
        texts = self._example_texts or [""] * len(self.examples)
        tables = {
            "features": [(spell(feature), value) for feature, value in self.features or ()],
            "terms that cannot be split": [
                ("the whole sample" if column is None else spell(column), share)
                for column, position, share in self.parts or ()
                if position is None
            ],
            "training samples": [
                (f"#{index} {printable(text)}".rstrip(), vote)
                for (index, vote), text in zip(self.examples, texts, strict=False)
            ],
        }
        return {title: rows for title, rows in tables.items() if rows}

    def _heading(self) -> tuple[str, str]:
        summary = f"score {self.score:+.4g}, of which the intercept is {self.intercept:+.4g}"
        return "prediction" if self.label is None else printable(str(self.label)), summary

    def __repr__(self) -> str:
        lines = [": ".join(self._heading())]
        for title, rows in self._tables().items():
            lines += [f"{title}:", *(f"{value:+#12.4g}  {name}" for name, value in rows)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return as_html(*self._heading(), self._views, self._tables())


def start_of(sample: Samples, columns: list[Any]) -> str:
    """Return the start of one sample's text, or of the columns that are read. Vectors have none."""
    cells = [sample.column(name).data[0] for name in columns] or sample.rows()
    if not columns and isinstance(cells[0], tuple):
        cells = list(cells[0])
    text = " | ".join(filter(None, map(_as_text, cells)))
    return text if len(text) <= _EXAMPLE_LENGTH else f"{text[: _EXAMPLE_LENGTH - 1]}…"


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | tuple) and all(isinstance(token, str) for token in cell):
        cell = " ".join(cell)
    if isinstance(cell, bytes):
        cell = cell.decode("latin-1")
    is_shown = isinstance(cell, str | TreeBase | Real) and not is_missing(cell)
    return " ".join(str(cell)[: 10 * _EXAMPLE_LENGTH].split()) if is_shown else ""


def gather_features(search: Callable[[int], list[Evidence]], n: int) -> Ranking:
    """Sum the features of `search(length)` over kernels, by column, to rank the best `n`."""
    found = search(n)
    if len({each.columns for each in found}) < len(found):
        found = search(max(n, _MERGED_FEATURES))
    totals: dict[Any, float] = defaultdict(float)
    for each in found:
        for feature, value in each.features:
            plain = str(feature) if isinstance(feature, Predicate) else feature
            totals[each.columns, plain] += value
    return [(feature, value) for (_, feature), value in totals.items() if value]


def gather_top_features(
    search: Callable[[Floats, int], list[Evidence]], output_signs: Floats, n: int, lowest: bool
) -> Ranking:
    """Return the `n` most positive or negative weights, from `search(output_signs, length)`."""
    n = check_whole("n", n, 0)
    sign = -1 if check_flag("lowest", lowest) else 1

    def both_ways(length: int) -> list[Evidence]:
        # Where kernels are merged, one may have against the class what another has for it.
        against = search(-sign * output_signs, length) if length > n else []
        return search(sign * output_signs, length) + [found.times(-1) for found in against]

    best = largest([entry for entry in gather_features(both_ways, n) if entry[1] > 0], n)
    return [(feature, sign * weight) for feature, weight in best]


def gather_parts(found: list[Evidence]) -> tuple[list[tuple[Any, Any, float]], list[View]]:
    """Return the contributions summed by column and position, and a view of each column."""
    parts: dict[tuple[Any, Any], float] = defaultdict(float)
    views: list[View] = []
    whole_terms = []
    for each in found:
        column = each.columns if len(each.columns) > 1 else next(iter(each.columns), None)
        if not np.isfinite(each.shares).all():
            raise OverflowError("The parts of the score are beyond float64. Rescale the counts")
        if each.positions == [None]:
            whole_terms.append((column, None, float(each.shares[0])))
            continue
        # Running sums leave rounding errors where no feature is.
        is_real = np.abs(each.shares) > _ROUNDING * np.abs(each.shares).max(initial=0)
        shares = list(zip(each.positions, np.where(is_real, each.shares, 0).tolist(), strict=True))
        for position, share in shares:
            parts[column, position] += share
        if same := [view for view in views if (view.column, view.sample) == (column, each.sample)]:
            same[0].shares.extend(shares)
        else:
            views.append(View(column, each.sample, shares))
    return [(*key, share) for key, share in parts.items()] + whole_terms, views
