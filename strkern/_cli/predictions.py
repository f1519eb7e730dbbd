"""A model's predictions, as rows of TSV cells."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

from sklearn.base import is_regressor

from .._core.runtime.text import as_tsv_cell
from .._core.samples.containers import Samples


def check_table(model: Any, name: str, scores: bool, probabilities: bool) -> None:
    if is_regressor(model) and (scores or probabilities):
        raise ValueError(f"{name} holds a regressor. Drop --scores and --probabilities")
    if probabilities and not hasattr(model, "predict_proba"):
        raise ValueError(f"{name} gives no probabilities. Train it with --learner classifier")


def header(model: Any, probabilities: bool) -> list[str]:
    """Two exclusive classes have two probabilities, but one score."""
    classes = [as_tsv_cell(str(label)) for label in model.classes_.tolist()]
    return ["label", *(classes if probabilities else classes[-len(model.intercept_) :])]


def rows(model: Any, samples: Samples, scores: bool, probabilities: bool) -> Iterator[list[Any]]:
    """Each sample's label and any numbers asked for; or its predicted targets."""
    if is_regressor(model):
        return (row.tolist() for row in model.predict(samples).reshape(len(samples), -1))
    values = model.decision_function(samples)
    if getattr(model, "_is_multilabel", False):
        classes = list(map(str, model.classes_.tolist()))
        labels = [",".join(compress(classes, row)) for row in model._probabilities(values) > 0.5]
    else:
        labels = list(map(str, model._classes_for(values).tolist()))
    cells = {label: as_tsv_cell(label) for label in set(labels)}
    shown = model._probabilities(values) if probabilities else values.reshape(len(values), -1)
    return (
        [cells[label], *(row.tolist() if scores or probabilities else ())]
        for label, row in zip(labels, shown, strict=True)
    )


def id_cells(ids: list[str] | None, n_samples: int) -> list[str]:
    """A sample without an id has its position, from 1."""
    return [as_tsv_cell(own) or str(i) for i, own in enumerate(ids or [""] * n_samples, 1)]
