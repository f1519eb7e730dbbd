"""Several files, read as one."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

from .datafile import DataFile
from .labels import Labels, classes_in, spelled_as, warn_of_case
from .table import LazyColumns, Table, warn

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}


def join(files: Sequence[DataFile], names_are_classes: bool) -> DataFile:
    """Join files. With `names_are_classes`, a FASTA file or one without labels is a class."""
    if not any(len(file.table) for file in files):
        raise ValueError(f"{files[0].name} has no samples, and nor have the other files")
    files = [file for file in files if len(file.table)]
    if len(files) == 1 and not names_are_classes:
        return files[0]
    joined = JoinedFiles(files, [_class_of(file) if names_are_classes else None for file in files])
    check_agreement(joined)
    return joined


def check_agreement(*groups: DataFile) -> None:
    """Check that files which are read together, or trained and tested on, label alike."""
    parts = [part for group in groups for part in _parts(group)]
    labelled = [file for file, name in parts if name is None and file.label_name in file.names]
    for file, name in parts:
        is_partition = f"{file.label_name}=" in os.path.dirname(file.name).lower()
        if name and file.format != "fasta" and (labelled or is_partition):
            other = labelled[0].name if labelled else "its folder's name"
            cure = f"If that is wrong, give it a column {file.options.label!r}; it has {file.names}"
            warn(file.name, f"it has no labels, unlike {other}, so its name is its class. {cure}")
    if labelled:
        longest = max(labelled, key=lambda file: len(file.table.class_names))
        check_numbering(labelled, longest.table.class_names, longest.name)


def class_names_of(file: DataFile) -> list[str]:
    """Return the names of its numbered classes, if it or any of its parts gives them."""
    return max((part.table.class_names for part, _ in _parts(file)), key=len)


def check_numbering(files: Sequence[DataFile], names: list[str], source: str) -> None:
    """Check that each file numbers its classes as `source` does, which has these `names`."""
    for file in (part for each in files for part, name in _parts(each) if names and name is None):
        theirs = file.table.class_names
        spelled_out = set() if theirs else classes_in(file.labels() or ()).intersection(names)
        are_numbers = all(name == str(names.index(name)) for name in spelled_out)
        if theirs[: len(names)] != names[: len(theirs)] or not are_numbers:
            raise ValueError(
                f"{source} numbers its classes in the order {names[:9]}, but {file.name} has "
                f"{theirs[:9] or 'their names'}. Write the names for the numbers in each file"
            )


def _parts(file: DataFile) -> Iterable[tuple[DataFile, str | None]]:
    if isinstance(file, JoinedFiles):
        return zip(file.files, file.classes, strict=True)
    return [(file, None)]


def _class_of(file: DataFile) -> str | None:
    can_have_labels = file.table.samples is None or "label" in file.names
    if file.format != "fasta" and can_have_labels:
        if file.labels() is not None:
            return None
        if file.label_name in file.names:
            cure = "Fill it in; or delete it, if the file's name is the class"
            raise ValueError(f"{file.table.place(0)}: {file.label_name!r} is empty. {cure}")
    name = os.path.basename(os.path.abspath(file.name))
    return name.lstrip(".").partition(".")[0] or name


def are_splits(classes: Iterable[str]) -> bool:
    """Whether they all name parts of a data set, such as "train" and "test"."""
    names = {name.lower() for name in classes}
    return len(names) > 1 and names <= _SPLITS


def has_numeric_labels(file: DataFile) -> bool:
    """Whether "0.5" and ".50" are one label."""
    return any(part.format == "svmlight-tk" for part, _ in _parts(file))


class JoinedFiles(DataFile):
    """The columns that all the files have. Each file checks its own cells, and names their lines.

    `classes` has, for each file, the class of all its samples, or None if it has its own labels.
    """

    def __init__(self, files: Sequence[DataFile], classes: Sequence[str | None]) -> None:
        self.files, self.classes = files, classes
        self._starts = [0, *accumulate(len(file.table) for file in files)]
        names = self._shared([file.names for file in files])
        cells = LazyColumns([partial(self._unchecked, name) for name in names])
        is_fixed = all(file.table.samples is not None for file in files)
        table = Table(names, cells, self._place, files[0].table.samples if is_fixed else None)
        described = zip(*((file.name, file.format, file.encoding) for file in files), strict=True)
        name, kind, encoding = (", ".join(dict.fromkeys(values)) for values in described)
        super().__init__(name, kind, encoding, table, files[0].options)

    def _unchecked(self, name: str) -> list[Any]:
        tables = (file.table for file in self.files)
        return [cell for table in tables for cell in table.cells[table.names.index(name)]]

    def _place(self, row: int) -> str:
        index = bisect_right(self._starts, row) - 1
        return self.files[index].table.place(row - self._starts[index])

    def _shared(self, names: list[list[str]]) -> list[str]:
        if shared := set(names[0]).intersection(*names):
            return [name for name in names[0] if name in shared]
        each = "; ".join(f"{file.name} has {', '.join(file.names)}" for file in self.files)
        raise ValueError(f"The files share no column of samples: {each}. Give them the same names")

    def sample_names(self) -> list[str]:
        return self._sample_names

    @cached_property
    def _sample_names(self) -> list[str]:
        shared = self._shared(names := [file.sample_names() for file in self.files])
        if others := sorted(set().union(*names).difference(shared)):
            warn(self.name, f"left out the columns {others}, which only some of the files have")
        return shared

    def column(self, name: str, option: str = "columns") -> list[Any]:
        return [cell for file in self.files for cell in file.column(name, option)]

    @property
    def has_fasttext_lists(self) -> bool:
        return any(name is None and file.has_fasttext_lists for file, name in _parts(self))

    def labels(self, as_fasttext: bool = False) -> Labels | None:
        as_fasttext = as_fasttext or self.has_fasttext_lists
        labels, known, are_numbers = list[Any](), set[str](), has_numeric_labels(self)
        for file, name in _parts(self):
            written = file.labels(as_fasttext) if name is None else [name] * len(file.table)
            if written is None:
                cure = "Its name is a class only if there are several training files"
                raise ValueError(f"{file.name} has no labels. {cure}")
            respelled = spelled_as(written, known, are_numbers)
            labels += respelled
            known |= classes_in(respelled)
        warn_of_case(labels, self._place)
        if any(isinstance(row, list) for row in labels):
            return [row if isinstance(row, list) else [row] for row in labels]
        return labels

    def ids(self) -> list[str] | None:
        if not any(file.ids() for file in self.files):
            return None
        return [each for file in self.files for each in file.ids() or [""] * len(file.table)]
