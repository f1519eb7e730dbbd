"""``evaluate --model``: a stored model's predictions for labelled files."""

from argparse import Namespace
from itertools import chain
from typing import Any

from .._readers.datafile import DataFile
from .._readers.joined import JoinedFiles, check_numbering, class_names_of, join
from . import tell
from .fitted import FittedModel
from .inputs import open_files
from .outcome import is_regressor, outcome_of
from .scoring import Trial
from .targets import classes_in, labels_as_known, numbers_of, warn_of_new_labels

_TRAINING_OPTIONS = "kernel", "learner", "C", "class_weight", "folds", "group"


def try_stored_model(arguments: Namespace) -> Trial:
    name = arguments.model
    paths = [*arguments.train, *chain.from_iterable(arguments.test or ())]
    if given := [each for each in _TRAINING_OPTIONS if getattr(arguments, each) is not None]:
        flag = f"--{given[0].replace('_', '-')}"
        raise ValueError(f"{flag} is for training, and {name} is trained. Drop it or --model")
    if not paths:
        raise ValueError(f"Give the labelled files to score on: evaluate --model {name} FILE")
    fitted = FittedModel.open(arguments)
    model = fitted.model
    if is_regressor(model) and len(model.intercept_) > 1:
        raise ValueError(f"{name} predicts several targets, and a file has one. Score it in Python")
    file = open_files(paths, arguments, fitted.names, names_are_classes=len(paths) > 1)
    truth: list[Any]
    if is_regressor(model):
        truth = numbers_of(file)
    else:
        classes = model.classes_.tolist()
        known = set(map(str, classes))
        file = _named_if_a_class(file, known)
        _check_class_numbers(file, model, name)
        truth = labels_as_known(file, classes)
        warn_of_new_labels(file, truth, known)
    outcomes = [outcome_of(model, fitted.samples(file))]
    rows = list(range(len(truth)))
    method = f"{name}, tested on {len(truth):,} samples"
    columns = fitted.sources(file)
    return Trial(file, columns, rows, truth, outcomes, None, method, fitted.description)


def _check_class_numbers(file: DataFile, model: Any, name: str) -> None:
    if hasattr(model, "class_names_"):
        check_numbering([file], model.class_names_, name)
    elif names := class_names_of(file):
        if set(names).intersection(map(str, model.classes_)) - set(map(str, range(len(names)))):
            raise ValueError(
                f"{file.name} numbers its classes in the order {names[:9]}, but {name} has their "
                "names. Write the names in place of the numbers"
            )
        tell(
            f"warning: {file.name} numbers its classes in the order {names[:9]}, and {name} does "
            "not record its own. The scores hold only if its training file had that order"
        )


def _named_if_a_class(file: DataFile, known: set[str]) -> DataFile:
    """Give a lone file its name as its class, if the model knows that and none of its labels."""
    if isinstance(file, JoinedFiles) or known & classes_in(file.labels() or ()):
        return file
    named = join([file], names_are_classes=True)
    return named if isinstance(named, JoinedFiles) and named.classes[0] in known else file
