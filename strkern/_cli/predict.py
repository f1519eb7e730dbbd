"""``strkern predict``, which imports neither scikit-learn nor SciPy for a compact model."""

from argparse import Namespace
from collections import defaultdict
from typing import Any

import numpy as np

from .._core.runtime.text import escape_separator, spell
from .._core.runtime.types import Floats
from .._core.samples.containers import Samples
from .._storage.files import is_compact
from . import tell
from .fitted import FittedModel
from .inputs import id_cells, kept_columns, open_file
from .outcome import Outcome, is_regressor, label_text, outcome_of
from .writers import Column, open_table

_N_FEATURES = 3
# An explanation ranks by size, so those for the label are sought among more.
_N_CANDIDATES = 30
# A bar with no other character beside it would read as the one between two features.
_LONE_BAR = r"(?<![^ ])\|(?![^ ])"


def predict(arguments: Namespace) -> None:
    fitted = FittedModel.open(arguments)
    model = fitted.model
    _check_options(model, arguments)
    tell(fitted.description if is_compact(model) else f"kernel {fitted.description}")
    file = open_file(arguments.file, arguments, fitted.names)
    has_header = bool(arguments.scores or arguments.probabilities or arguments.top)
    has_ids = arguments.ids or (arguments.output and not has_header)
    kept = kept_columns(file, arguments.keep or (), range(len(file.table)), "id" if has_ids else "")
    samples = fitted.samples(file)
    outcome = outcome_of(model, samples, may_reject=arguments.min_score is not None)
    is_kept = [True] * len(samples)
    if arguments.min_score is not None:
        is_kept = (outcome.best_scores >= arguments.min_score).tolist()

    columns = [Column("id", id_cells(file))] if has_ids else []
    if is_regressor(model):
        targets = np.reshape(outcome.predicted, (len(samples), -1)).T.tolist()
        columns += [Column("label", cells, "") for cells in targets]
    elif arguments.top:
        columns += _top_columns(model, outcome, is_kept, arguments.top)
    else:
        pairs = zip(outcome.predicted, is_kept, strict=True)
        columns.append(Column("label", [label_text(label) if ok else None for label, ok in pairs]))
    if arguments.scores or arguments.probabilities:
        columns += _class_columns(model, outcome, arguments.probabilities)
    if arguments.explain:
        columns.append(_feature_column(model, arguments.model, samples, outcome, is_kept))
    with open_table(arguments.output, has_header) as write:
        write([*columns, *kept])


def _check_options(model: Any, arguments: Namespace) -> None:
    name = arguments.model
    if is_regressor(model):
        for_classes = {
            "--scores": arguments.scores,
            "--probabilities": arguments.probabilities,
            "--top": arguments.top,
            "--min-score": arguments.min_score is not None,
        }
        if given := [flag for flag, is_given in for_classes.items() if is_given]:
            raise ValueError(f"{name} holds a regressor. Drop {' and '.join(given)}")
        if arguments.explain and len(model.intercept_) > 1:
            raise ValueError(
                f"{name} predicts several targets, and --explain takes one. In Python, use "
                "explain(x, label=column)"
            )
    if arguments.probabilities and not hasattr(model, "predict_proba"):
        raise ValueError(f"{name} gives no probabilities. Train it with --learner classifier")


def _output_scores(model: Any, outcome: Outcome) -> Floats:
    """Return the scores of `decision_function`, which has one for two exclusive classes."""
    return outcome.scores[:, -model._outputs.n_outputs :]


def _class_columns(model: Any, outcome: Outcome, as_probabilities: bool) -> list[Column]:
    values = _output_scores(model, outcome)
    if as_probabilities:
        values = model._outputs.probabilities(values)
    names = outcome.classes[-values.shape[1] :]
    return [Column(name, cells, "") for name, cells in zip(names, values.T.tolist(), strict=True)]


def _top_columns(model: Any, outcome: Outcome, is_kept: list[bool], k: int) -> list[Column]:
    """Return the best `k` labels, each with its number. A rejected sample keeps the numbers."""
    values = outcome.scores
    measure = "score"
    if hasattr(model, "predict_proba"):
        values = model._outputs.probabilities(_output_scores(model, outcome))
        measure = "probability"
    # Probabilities rank as the scores do, but can round to ties.
    best = np.argsort(-outcome.scores, axis=1, kind="stable")[:, :k]
    columns = []
    for rank, positions in enumerate(best.T, 1):
        pairs = zip(positions.tolist(), is_kept, strict=True)
        labels = [outcome.classes[position] if kept else None for position, kept in pairs]
        numbers = values[np.arange(len(values)), positions].tolist()
        columns += [Column(f"label_{rank}", labels), Column(f"{measure}_{rank}", numbers, "")]
    return columns


def _feature_column(
    model: Any, name: str, samples: Samples, outcome: Outcome, is_kept: list[bool]
) -> Column:
    """Return the features for each sample's best label. A sample with no label has none."""
    if model.explain(samples.data[0], n=1).features is None:
        raise ValueError(
            f"{name} has no features that can be read, so drop --explain; or train it with a "
            "kernel that has, such as the default, substring, spectrum or bag"
        )
    cells = [
        _features_for(model, sample) if kept and predicted != [] else None
        for sample, predicted, kept in zip(samples.data, outcome.predicted, is_kept, strict=True)
    ]
    return Column("features", cells)


def _features_for(model: Any, sample: Any) -> str:
    n = _N_CANDIDATES
    while True:
        if is_compact(model):
            features = model.explain(sample, n=n).features
        else:
            features = model._split_score(model._input.one(sample), None, n).features
        # A word and the substring of its letters would read as one feature twice.
        totals: dict[str, float] = defaultdict(float)
        for feature, contribution in features:
            totals[spell(feature)] += contribution
        best = [text for text in sorted(totals, key=lambda t: -totals[t]) if totals[text] > 0]
        if len(best) >= _N_FEATURES or len(features) < n:
            shown = [escape_separator(text, _LONE_BAR) for text in best[:_N_FEATURES]]
            return " | ".join(shown)
        n *= 10
