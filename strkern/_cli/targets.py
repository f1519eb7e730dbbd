"""A file's labels as what a learner is to predict: classes, lists of them, or numbers."""

from itertools import compress
from typing import Any

import numpy as np

from .._core.runtime import Integers, counted, is_number
from .._core.samples import Samples
from .._readers.datafile import DataFile
from .._readers.joined import JoinedFiles, are_splits
from . import tell
from .cells import is_finite_number

# More samples than this, each alone in its class, must be labelled by a column of names.
_MAX_LONE_CLASSES = 10


def has_several(labels: Any) -> bool:
    """Return whether some sample has a list of more or fewer labels than one."""
    return any(isinstance(row, list) and len(row) != 1 for row in labels)


def as_lists(labels: Any) -> list[list[str]]:
    return [row if isinstance(row, list) else [row] for row in labels]


def labels_of(file: DataFile, as_fasttext: bool = False) -> list[Any]:
    """Return each sample's label, or lists of labels if some sample needs one."""
    if (labels := file.labels(as_fasttext)) is not None:
        return labels if has_several(labels) else [label for [label] in as_lists(labels)]
    if file.format == "lines":
        hint = "If each line starts with one, use --format label"
    elif file.table.samples is None and len(file.names) > 1:
        hint = f"Set --label-column to one of: {', '.join(file.names)}"
    else:
        hint = "Put the samples in a table with a column 'label'"
    raise ValueError(f"{file.name} has no labels. {hint}")


def single_labels(file: DataFile, user: str) -> list[str]:
    """Return one label for each sample, for a `user` that takes no more."""
    labels = labels_of(file)
    for index, row in enumerate(labels):
        if has_several([row]):
            raise ValueError(f"{file.table.place(index)}: {len(row)} labels, but {user} takes one")
    return labels


def numbers_of(file: DataFile) -> list[float]:
    labels = single_labels(file, "the regressor")
    for index, label in enumerate(labels):
        if not is_finite_number(label.strip()):
            problem = f"{label[:40]!r} is not a finite number, which the regressor needs"
            raise ValueError(f"{file.table.place(index)}: {problem}. Check --label-column")
    return list(map(float, labels))


def classes_of(file: DataFile, as_fasttext: bool = False) -> list[Any]:
    """Return the labels of a training file, if they can be classes."""
    labels = labels_of(file, as_fasttext)
    if not has_several(labels):
        check_classes(file, list(dict.fromkeys(labels)), len(labels))
    return labels


def check_classes(file: DataFile, classes: list[str], n_samples: int) -> None:
    """Refuse or doubt labels that are unlikely to be classes, given one for each sample."""
    n_classes = len(classes)
    if n_classes == 1 and isinstance(file, JoinedFiles) and all(file.classes):
        raise ValueError(
            f"{file.name} all give the class {classes[0]!r}, which is a file's name up to its "
            "first dot. Start each name with its class"
        )
    if n_classes == 1 or n_classes == n_samples > _MAX_LONE_CLASSES:
        problem = "the same label" if n_classes == 1 else "a label of its own"
        raise ValueError(
            f"Every sample of {file.name} has {problem}, such as {classes[0][:40]!r}. Check "
            "--label-column; in FASTA, the whole header is the label. For numbers, use --learner "
            "regressor"
        )
    if doubt := _doubt(file, classes, n_samples):
        tell(f"warning: {file.name}: {doubt}")


def _doubt(file: DataFile, classes: list[str], n_samples: int) -> str | None:
    """Return why the labels are unlikely to be meant as classes, and what to do."""
    are_numbers = all(map(is_number, classes))
    if are_numbers and (fractions := [each for each in classes if float(each) % 1]):
        return (
            f"the labels are fractions, such as {fractions[0][:40]}, and each is taken as a class. "
            "To predict a number, use --learner regressor"
        )
    if n_samples > _MAX_LONE_CLASSES and 2 * len(classes) > n_samples:
        if file.format == "fasta":
            hint = "In FASTA the whole header is the label; give a file for each class instead"
        elif are_numbers:
            hint = "To predict a number, use --learner regressor; or set --label-column"
        else:
            hint = "If these are texts or ids, set --label-column, and if need be --columns"
        found = f"{n_samples:,} samples have {len(classes):,} different labels"
        return f"{found}, such as {classes[0][:40]!r}. {hint}"
    # The reader of folders has its own warning.
    if file.format != "folders" and are_splits(classes):
        is_named = isinstance(file, JoinedFiles) and any(file.classes)
        hint = "Name each file for its class, and give test files to evaluate after --test"
        cure = hint if is_named else "Set --label-column"
        return f"the classes {classes} name data splits. {cure}"
    return None


def row_hashes(file: DataFile, samples: Samples, labels: list[Any]) -> Integers:
    """Return two for each row: of its id and sample, or 0 if it has no id; and of its label."""
    if not any(ids := file.ids() or ()):
        return np.zeros((2, len(labels)), np.int64)
    keys = [each and hash((each, repr(row))) for each, row in zip(ids, samples.data, strict=True)]
    return np.array([[key or 0 for key in keys], [hash(repr(label)) for label in labels]])


def corrections(hashes: Integers) -> tuple[Integers, Integers]:
    """Return, for each row, the first and the last with its id and sample, if their labels differ.

    Any other row is its own first and last.
    """
    keys, labels = hashes
    firsts = np.arange(len(keys))
    lasts = firsts.copy()
    rows = np.flatnonzero(keys)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    is_repeat = keys[rows[1:]] == keys[rows[:-1]]
    changes = rows[1:][is_repeat & (labels[rows[1:]] != labels[rows[:-1]])]
    rows = rows[np.isin(keys[rows], keys[changes])]
    firsts[rows] = rows[np.searchsorted(keys[rows], keys[rows])]
    lasts[rows] = rows[np.searchsorted(keys[rows], keys[rows], "right") - 1]
    if len(changes):
        tell(f"{counted(len(changes), 'later row')} corrected the label of the same id and sample")
    return firsts, lasts


def corrected_targets(file: DataFile, samples: Samples, labels: list[Any]) -> tuple[list[Any], Any]:
    """Return the labels after any corrections, and which rows are not those corrections."""
    firsts, lasts = corrections(row_hashes(file, samples, labels))
    return [labels[last] for last in lasts.tolist()], firsts == np.arange(len(labels))


def fit_corrected(model: Any, file: DataFile, samples: Samples, labels: list[Any]) -> int:
    """Fit the model, and return on how many samples."""
    labels, is_kept = corrected_targets(file, samples, labels)
    model.fit(samples.take(np.flatnonzero(is_kept)), list(compress(labels, is_kept)))
    return int(is_kept.sum())
