"""The file of wrongly predicted samples that ``evaluate --errors`` writes."""

from collections.abc import Iterator, Sequence
from typing import Any

from .._core.runtime.atomic import replacing
from .._core.runtime.text import as_tsv_cell, counted
from .._core.runtime.types import Floats
from .._readers.datafile import DataFile
from . import tell
from .inputs import id_cells
from .outcome import Outcome, label_text
from .scoring import Trial


def write_errors(path: str, trial: Trial) -> None:
    """Write them as TSV, the surest first."""
    file = trial.file
    ids = id_cells(file)
    columns = [_sample_cells(file, name) for name in trial.columns]
    judged = zip(trial.rows, trial.truth, _predictions(trial.outcomes), strict=True)
    errors = [
        (confidence, row, label, predicted)
        for row, label, (predicted, classes, scores) in judged
        if (confidence := _confidence(label, predicted, classes, scores)) is not None
    ]
    errors.sort(key=lambda error: (-error[0], error[1]))
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", newline="\n") as output,
    ):
        header = ["id", "label", "predicted", "confidence", *map(as_tsv_cell, trial.columns)]
        print(*header, sep="\t", file=output)
        for confidence, row, label, predicted in errors:
            labels = _label_cells(label, predicted)
            sample = [as_tsv_cell(column[row]) for column in columns]
            print(ids[row], *labels, confidence, *sample, sep="\t", file=output)
    tell(f"wrote {path}: {counted(len(errors), 'error')}")


def _label_cells(label: Any, predicted: Any) -> list[str]:
    """Return the two cells. Beside a list, one label is a list too, so that both split alike."""
    pair = [label, predicted]
    if any(isinstance(each, list) for each in pair):
        pair = [each if isinstance(each, list) else [each] for each in pair]
    return [as_tsv_cell(label_text(each)) for each in pair]


def _sample_cells(file: DataFile, name: str) -> list[str]:
    return ["" if cell is None else str(cell) for cell in file.cells(name, "columns")]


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
