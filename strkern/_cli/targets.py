"""A file's labels as what a learner is to predict: classes, lists of them, or numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.runtime.text import is_number
from .._readers.datafile import DataFile
from .._readers.joined import JoinedFiles, are_splits, has_numeric_labels
from .._readers.labels import classes_in as classes_in
from .._readers.labels import spelled_as
from . import tell

# More samples than this, each alone in its class, must be labelled by a column of names.
_MAX_LONE_CLASSES = 10


def has_several(labels: Any) -> bool:
    """Whether some sample has a list of more or fewer labels than one."""
    return any(isinstance(row, list) and len(row) != 1 for row in labels)


def as_lists(labels: Any) -> list[list[str]]:
    return [row if isinstance(row, list) else [row] for row in labels]


def labels_of(file: DataFile, as_fasttext: bool = False) -> list[Any]:
    """A list for each sample only if some sample needs one."""
    if (labels := file.labels(as_fasttext)) is not None:
        return labels if has_several(labels) else [label for [label] in as_lists(labels)]
    if file.format == "lines":
        hint = "If each line starts with one, use --format label"
    elif file.table.samples is None and len(file.names) > 1:
        hint = f"Set --label-column to one of: {', '.join(file.names)}"
    else:
        hint = "Put the samples in a table with a column 'label'"
    raise ValueError(f"{file.name} has no labels. {hint}")


def labels_as_known(file: DataFile, classes: list[Any]) -> list[Any]:
    """Return a file's labels, spelled as a stored model's classes are printed."""
    are_numbers = has_numeric_labels(file) or not any(isinstance(each, str) for each in classes)
    return spelled_as(labels_of(file), map(str, classes), are_numbers)


def warn_of_new_labels(file: DataFile, labels: list[Any], known: set[str]) -> None:
    if strange := sorted(classes_in(labels) - known):
        tell(f"warning: {file.name} has labels that are not in training, such as {strange[0]!r}")


def single_labels(file: DataFile, user: str, as_fasttext: bool = False) -> list[str]:
    """One label for each sample, for a `user` that takes no more."""
    labels = labels_of(file, as_fasttext)
    for index, row in enumerate(labels):
        if has_several([row]):
            raise ValueError(f"{file.table.place(index)}: {len(row)} labels, but {user} takes one")
    return labels


def numbers_of(file: DataFile) -> list[float]:
    numbers = []
    for index, label in enumerate(single_labels(file, "the regressor")):
        try:
            numbers.append(float(label))
        except ValueError:
            numbers.append(math.nan)
        if not math.isfinite(numbers[-1]):
            raise ValueError(
                f"{file.table.place(index)}: {label[:40]!r} is not a finite number, which the "
                "regressor needs. Check --label-column"
            )
    return numbers


def classes_of(file: DataFile, as_fasttext: bool = False) -> list[Any]:
    """The labels of a training file, if they can be classes."""
    labels = labels_of(file, as_fasttext)
    if has_several(labels):
        return labels
    n_classes = len(set(labels))
    if n_classes == 1 and isinstance(file, JoinedFiles) and all(file.classes):
        raise ValueError(
            f"{file.name} all give the class {labels[0]!r}, which is a file's name up to its first "
            "dot. Start each name with its class"
        )
    if n_classes == 1 or n_classes == len(labels) > _MAX_LONE_CLASSES:
        problem = "the same label" if n_classes == 1 else "a label of its own"
        raise ValueError(
            f"Every sample of {file.name} has {problem}, such as {labels[0][:40]!r}. Check "
            "--label-column; in FASTA, the whole header is the label. For numbers, use --learner "
            "regressor"
        )
    if doubt := _doubt(file, labels):
        tell(f"warning: {file.name}: {doubt}")
    return labels


def _doubt(file: DataFile, labels: list[str]) -> str | None:
    """Why the labels are unlikely to be meant as classes, and what to do."""
    classes = list(dict.fromkeys(labels))
    are_numbers = all(map(is_number, classes))
    if are_numbers and (fractions := [each for each in classes if float(each) % 1]):
        return (
            f"the labels are fractions, such as {fractions[0][:40]}, and each is taken as a class. "
            "To predict a number, use --learner regressor"
        )
    if len(labels) > _MAX_LONE_CLASSES and 2 * len(classes) > len(labels):
        if file.format == "fasta":
            hint = "In FASTA the whole header is the label; give a file for each class instead"
        elif are_numbers:
            hint = "To predict a number, use --learner regressor; or set --label-column"
        else:
            hint = "If these are texts or ids, set --label-column, and if need be --columns"
        return (
            f"{len(labels):,} samples have {len(classes):,} different labels, such as "
            f"{classes[0][:40]!r}. {hint}"
        )
    # The reader of folders has its own warning.
    if file.format != "folders" and are_splits(classes):
        is_named = isinstance(file, JoinedFiles) and any(file.classes)
        hint = "Name each file for its class, and give test files to evaluate after --test"
        return (
            f"the classes {classes} name data splits. {hint if is_named else 'Set --label-column'}"
        )
    return None


def as_array(targets: Any) -> NDArray[Any]:
    """One object for each sample. NumPy's own strings would all be as long as the longest."""
    return np.fromiter(targets, object, len(targets))
