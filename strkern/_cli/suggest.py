"""``strkern suggest``: the samples that a model is least sure of, without near copies."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._core.runtime import spans
from .._strings.substrings import SpectrumKernel
from .fitted import is_regressor, label_text, open_model, outcome_of
from .inputs import id_cells, open_batches, sources_in
from .writers import Column, write_table

_NEAR_COPY = 0.8
_CANDIDATES_AT_ONCE = 500


class _Candidate(NamedTuple):
    margin: float
    id: str
    cells: list[Any]
    predicted: str

    @property
    def text(self) -> str:
        return " ".join(str(cell) for cell in self.cells if cell).strip()


def suggest(arguments: Namespace) -> None:
    fitted = open_model(arguments)
    if is_regressor(fitted.model):
        raise ValueError(f"{arguments.model} holds a regressor, and suggest needs a classifier")
    chosen: list[_Candidate] = []
    for file in open_batches(arguments.file, arguments, fitted.names):
        outcome = outcome_of(fitted.model, fitted.samples(file), may_reject=False)
        if fitted.model._outputs.form == "one":
            margins = np.ptp(np.partition(outcome.scores, -2)[:, -2:], axis=1)
        else:
            margins = np.abs(outcome.scores).min(axis=1)
        sources = sources_in(file, fitted.kernel, fitted.pair)
        cells = zip(*(file.cells(name, "columns") for name in sources), strict=True)
        labels = map(label_text, outcome.predicted)
        found = map(_Candidate, margins.tolist(), id_cells(file), map(list, cells), labels)
        chosen = _least_sure([*chosen, *found], arguments.n)
    # Under the model's names for them, so that `train` can join the file to the earlier ones.
    names = fitted.names or ["text"]
    columns = [Column("id", [each.id for each in chosen])]
    columns += [Column(name, [each.cells[i] for each in chosen]) for i, name in enumerate(names)]
    columns.append(Column("predicted", [each.predicted for each in chosen]))
    write_table(arguments.output, [[*columns, Column("label", [None] * len(chosen))]])


def _least_sure(candidates: list[_Candidate], n: int) -> list[_Candidate]:
    """Return the n with the smallest margins that are neither empty nor like an earlier one."""
    kernel = SpectrumKernel(3, counting="presence", lowercase="loose")
    candidates.sort(key=lambda each: each.margin)
    chosen: list[_Candidate] = []
    for span in spans(len(candidates), _CANDIDATES_AT_ONCE):
        some = chosen + [each for each in candidates[span] if each.text]
        texts = [f"_{each.text}_" for each in some]
        are_alike = kernel(texts[len(chosen) :], texts, progress=False) >= _NEAR_COPY
        is_chosen = np.arange(len(some)) < len(chosen)
        for i, row in enumerate(are_alike, len(chosen)):
            is_chosen[i] = not row[is_chosen].any()
        chosen = [some[i] for i in np.flatnonzero(is_chosen)[:n]]
        if len(chosen) == n:
            break
    return chosen
