"""Several files, read as one."""

import os
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import partial
from itertools import accumulate
from typing import Any

from .._core.runtime.text import is_number
from .datafile import DataFile
from .labels import Labels, unify_spellings
from .lazy import LazyColumns
from .table import Table

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}


def join(files: Sequence[DataFile], names_are_classes: bool) -> DataFile:
    """With `names_are_classes`, a FASTA file or one without labels is a class, named after it."""
    if len(files) == 1 and not names_are_classes:
        return files[0]
    return JoinedFiles(files, [_class_of(file) if names_are_classes else None for file in files])


def _class_of(file: DataFile) -> str | None:
    can_have_labels = file.table.samples is None or "label" in file.names
    if file.format != "fasta" and can_have_labels and file.labels() is not None:
        return None
    name = os.path.basename(os.path.abspath(file.name))
    return name.lstrip(".").partition(".")[0] or name


def are_splits(classes: Iterable[str]) -> bool:
    """Whether they all name parts of a data set, such as "train" and "test"."""
    names = {name.lower() for name in classes}
    return len(names) > 1 and names <= _SPLITS


def has_numeric_labels(file: DataFile) -> bool:
    """Whether "+1" and "1.0" are one label."""
    parts = file.files if isinstance(file, JoinedFiles) else [file]
    return any(part.format == "svmlight-tk" for part in parts)


def spelled_as(labels: list[Any], known: list[Any]) -> list[Any]:
    """Give each number among `labels` its first spelling in `known`."""
    first = {_value(label): label for label in reversed(known) if isinstance(label, str)}
    return [first.get(_value(each), each) if isinstance(each, str) else each for each in labels]


def _value(label: str) -> Decimal | str:
    with suppress(InvalidOperation):
        return Decimal(label) if is_number(label) else label
    return label


class JoinedFiles(DataFile):
    """The columns that all the files have. Each file checks its own cells, and names their lines.

    `classes` has, for each file, the class of all its samples, or None if it has its own labels.
    """

    def __init__(self, files: Sequence[DataFile], classes: Sequence[str | None]) -> None:
        self.files, self.classes = files, classes
        self._starts = [0, *accumulate(len(file.table) for file in files)]
        self._samples: list[str] | None = None
        shared = set.intersection(*(set(file.names) for file in files))
        names = [name for name in files[0].names if name in shared]
        if not names:
            raise self._mismatch()
        cells = LazyColumns([partial(self._unchecked, name) for name in names])
        is_fixed = all(file.table.samples is not None for file in files)
        table = Table(names, cells, self._place, files[0].table.samples if is_fixed else None)
        name, kind, encoding = (
            ", ".join(dict.fromkeys(getattr(file, field) for file in files))
            for field in ("name", "format", "encoding")
        )
        super().__init__(name, kind, encoding, table, files[0].options)

    def _unchecked(self, name: str) -> list[Any]:
        tables = (file.table for file in self.files)
        return [cell for table in tables for cell in table.cells[table.names.index(name)]]

    def _place(self, row: int) -> str:
        index = bisect_right(self._starts, row) - 1
        return self.files[index].table.place(row - self._starts[index])

    def _mismatch(self) -> ValueError:
        each = "; ".join(f"{file.name} has {', '.join(file.names)}" for file in self.files)
        return ValueError(f"The files share no column of samples: {each}. Give them the same names")

    def sample_names(self) -> list[str]:
        if self._samples is None:
            own = [file.sample_names() for file in self.files]
            shared = set.intersection(*map(set, own))
            if not shared:
                raise self._mismatch()
            if others := sorted(set().union(*own) - shared):
                message = f"left out the columns {others}, which only some of the files have"
                warnings.warn(f"{self.name}: {message}", UserWarning, stacklevel=3)
            self._samples = [name for name in own[0] if name in shared]
        return self._samples

    def column(self, name: str, option: str = "columns") -> list[Any]:
        return [cell for file in self.files for cell in file.column(name, option)]

    @property
    def has_fasttext_lists(self) -> bool:
        pairs = zip(self.files, self.classes, strict=True)
        return any(name is None and file.has_fasttext_lists for file, name in pairs)

    def labels(self, as_fasttext: bool = False) -> Labels | None:
        as_fasttext = as_fasttext or self.has_fasttext_lists
        labels: list[Any] = []
        for file, name in zip(self.files, self.classes, strict=True):
            own = file.labels(as_fasttext) if name is None else [name] * len(file.table)
            if own is None:
                raise ValueError(
                    f"{file.name} has no labels. Its name is a class only if there are several "
                    "training files"
                )
            labels += own
        labels = unify_spellings(labels)
        if any(isinstance(row, list) for row in labels):
            return [row if isinstance(row, list) else [row] for row in labels]
        return spelled_as(labels, labels) if has_numeric_labels(self) else labels

    def ids(self) -> list[str] | None:
        own = [file.ids() for file in self.files]
        if not any(own):
            return None
        pairs = zip(self.files, own, strict=True)
        return [each for file, ids in pairs for each in ids or [""] * len(file.table)]
