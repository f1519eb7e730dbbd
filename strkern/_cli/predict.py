"""``strkern predict``, which imports neither scikit-learn nor SciPy for a compact model."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

from .._core.runtime.text import as_tsv_cell
from .._core.samples.containers import Samples
from .._storage.files import is_compact
from . import tell
from .inputs import id_cells, open_file, samples_in
from .models import open_model


def predict(arguments: Namespace) -> None:
    model = open_model(arguments.model)
    columns: Mapping[Any, str] | None
    if is_compact(model):
        model = model._with_threads(arguments.threads)
        columns = dict.fromkeys(model._columns, "text") or None
        reads = "text"
        description = model._describe()
    else:
        _check_predicts(model, arguments.model)
        model.set_params(n_threads=arguments.threads)
        columns = model.kernel_._columns
        reads = model.kernel_._reads
        description = f"kernel {model.kernel_._describe()}"
    _check_table(model, arguments.model, arguments.scores, arguments.probabilities)
    tell(description)
    file = open_file(arguments.file, arguments, list(map(str, columns or ())))
    samples = samples_in(file, columns, reads, arguments.pair)
    rows = _rows(model, samples, arguments.scores, arguments.probabilities)
    if arguments.ids:
        ids = id_cells(file)
        rows = ([own, *row] for own, row in zip(ids, rows, strict=True))
    if arguments.scores or arguments.probabilities:
        print(*["id"] * arguments.ids, *_header(model, arguments.probabilities), sep="\t")
    for row in rows:
        print(*row, sep="\t")


def _check_predicts(model: Any, name: str) -> None:
    if not hasattr(model, "predict") or not model._input.reads_samples:
        raise ValueError(
            f"{name} holds no classifier of samples, and no regressor. Use strkern train"
        )


def _is_regressor(model: Any) -> bool:
    return not hasattr(model, "classes_")


def _check_table(model: Any, name: str, scores: bool, probabilities: bool) -> None:
    if _is_regressor(model) and (scores or probabilities):
        raise ValueError(f"{name} holds a regressor. Drop --scores and --probabilities")
    if probabilities and not hasattr(model, "predict_proba"):
        raise ValueError(f"{name} gives no probabilities. Train it with --learner classifier")


def _header(model: Any, probabilities: bool) -> list[str]:
    """Two exclusive classes have two probabilities, but one score."""
    classes = [as_tsv_cell(str(label)) for label in model.classes_.tolist()]
    return ["label", *(classes if probabilities else classes[-len(model.intercept_) :])]


def _rows(model: Any, samples: Samples, scores: bool, probabilities: bool) -> Iterator[list[Any]]:
    """Each sample's label and any numbers asked for; or its predicted targets."""
    if _is_regressor(model):
        return (row.tolist() for row in model.predict(samples).reshape(len(samples), -1))
    classes = model._outputs
    values = model.decision_function(samples).reshape(len(samples), classes.n_outputs)
    if classes.form == "one":
        labels = list(map(str, classes.predict(values).tolist()))
    else:
        names = list(map(str, classes.labels.tolist()))
        labels = [",".join(compress(names, row)) for row in classes.probabilities(values) > 0.5]
    cells = {label: as_tsv_cell(label) for label in set(labels)}
    shown = classes.probabilities(values) if probabilities else values
    return (
        [cells[label], *(row.tolist() if scores or probabilities else ())]
        for label, row in zip(labels, shown, strict=True)
    )
