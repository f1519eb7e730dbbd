"""The file of wrongly predicted samples that ``evaluate --errors`` writes."""

from collections.abc import Iterator, Sequence
from typing import Any

from .._core.runtime.text import counted
from .._core.runtime.types import Floats
from . import tell
from .inputs import id_cells, take
from .outcome import Outcome, label_text
from .scoring import Trial
from .writers import Column, open_table


def write_errors(path: str, trial: Trial) -> None:
    """Write them as TSV, the surest first."""
    file = trial.file
    judged = zip(trial.rows, trial.truth, _predictions(trial.outcomes), strict=True)
    errors = [
        (confidence, row, label, predicted)
        for row, label, (predicted, classes, scores) in judged
        if (confidence := _confidence(label, predicted, classes, scores)) is not None
    ]
    errors.sort(key=lambda error: (-error[0], error[1]))
    rows = [row for _, row, _, _ in errors]
    labels = [_label_cells(label, predicted) for _, _, label, predicted in errors]
    columns = [
        Column("id", take(id_cells(file), rows)),
        Column("label", [label for label, _ in labels]),
        Column("predicted", [predicted for _, predicted in labels]),
        Column("confidence", [confidence for confidence, *_ in errors], ""),
        *(Column(name, take(file.cells(name, "columns"), rows)) for name in trial.columns),
    ]
    with open_table(path, as_printed=True) as write:
        write(columns)
    tell(f"wrote {path}: {counted(len(errors), 'error')}")


def _label_cells(label: Any, predicted: Any) -> list[str]:
    """Return the two cells. Beside a list, one label is a list too, so that both split alike."""
    pair = [label, predicted]
    if any(isinstance(each, list) for each in pair):
        pair = [each if isinstance(each, list) else [each] for each in pair]
    return list(map(label_text, pair))


def _predictions(outcomes: Sequence[Outcome]) -> Iterator[tuple[Any, dict[str, int], Floats]]:
    """Yield each sample's prediction, the positions of its model's classes, and their scores."""
    for outcome in outcomes:
        classes = {name: position for position, name in enumerate(outcome.classes)}
        for index, predicted in enumerate(outcome.predicted):
            yield predicted, classes, outcome.scores[index] if classes else outcome.scores


def _confidence(
    label: Any, predicted: Any, classes: dict[str, int], scores: Floats
) -> float | None:
    """Return how sure the model is of a wrong prediction, or None if it is right."""
    if isinstance(label, float):
        return abs(predicted - label) or None

    def score_of(name: str) -> float:
        # A class that the model never saw is no likelier than any that it did.
        return float(scores[classes[name]] if name in classes else scores.min())

    if isinstance(label, str) and isinstance(predicted, str):
        return None if label == predicted else score_of(predicted) - score_of(label)
    true, chosen = ({each} if isinstance(each, str) else set(each) for each in (label, predicted))
    return max((abs(score_of(name)) for name in true ^ chosen), default=None)
