"""The public face of the readers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._core.runtime import PathLike, public
from .datafile import DataFile
from .joined import JoinedFiles, are_splits, join
from .labels import Labels, classes_in
from .table import Options, warn


@dataclass(repr=False)
@public
class Dataset:
    """What `read` returns.

    Attributes
    ----------
    columns : dict of str to list
        Each sample column's name, with its samples. ``len(data)`` is their number.
    X : list
        The only column, or one dict for each row if there are several.
    y : list of str, list of lists of str, or None
        The labels, or None if there are none. They are lists if a sample can have several.
    encoding : str
        The one that was used; those of several files are joined with commas. For a folder, it is
        the commonest other than ASCII, if any.
    ids : list of str, or None
        The column of ids, or the headers of a FASTA file.
    """

    columns: dict[str, list[Any]]
    y: Labels | None
    encoding: str
    ids: list[str] | None = None

    @cached_property
    def X(self) -> list[Any]:
        """The only column, or one dict for each row if there are several."""
        first, *others = self.columns.values()
        return rows_of(self.columns) if others else first

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __repr__(self) -> str:
        labels = "no labels" if self.y is None else f"{len(classes_in(self.y)):,} classes"
        return f"<Dataset of {len(self):,} samples, columns {list(self.columns)}, {labels}>"


def rows_of(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def read(
    path: PathLike | Sequence[PathLike],
    *,
    format: str | None = None,
    label_column: str | None = None,
    columns: Sequence[str] | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    label_separator: str | None = None,
    id_column: str | None = None,
) -> Dataset:
    """Read samples and labels from a file, which may be gzipped, or from a folder of classes.

    Parameters
    ----------
    path : str or path, or a list of them
        Several files are joined. A FASTA file or a file without labels then takes its name, up to
        the first dot, as its class; the latter with a warning if another file has labels.
    format : str, optional
        "csv", "tsv", "label" (a label, a space, the text), "lines", "jsonl", "json", "parquet",
        "xlsx", "fasta", "conllu", "trees", "svmlight-tk" or "folders". By default the name and the
        first lines decide. "parquet" and "xlsx" need the extra ``tables``.
    label_column : str, optional
        The column of labels, by default "label". Names ignore case and surrounding space.
    columns : list of str, optional
        The columns of samples. By default "text" and "tree" where present, else all but the label
        and the id.
    delimiter : str, optional
        The one character between a table's cells, not a double quote or a line break. By default it
        is found from the file.
    header : bool, optional
        Whether a table's first row names its columns. By default it is found from the file.
    encoding : str, optional
        The text's encoding, such as "utf-8" or "cp1252". By default it is found from the file.
    label_separator : str, optional
        Splits each label cell, so that ``y`` holds lists. JSON lists need none, nor does a file
        with several ``__label__`` words on some line.
    id_column : str, optional
        The column of ids, by default "id".

    Returns
    -------
    Dataset
        The samples as ``X`` and the labels as ``y``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from strkern import read
    >>> _ = Path("mail.csv").write_text("Label;Text\\nspam;Win, now!\\nham;Lunch?\\n")
    >>> data = read("mail.csv")
    >>> data.X, data.y
    (['Win, now!', 'Lunch?'], ['spam', 'ham'])
    """
    names = [columns] if isinstance(columns, str) else None if columns is None else list(columns)
    options = Options(
        format, label_column, names, delimiter, header, encoding, label_separator, id_column
    )
    paths = [path] if isinstance(path, str | bytes | os.PathLike) else list(path)
    if not paths:
        raise ValueError("The list of paths is empty; name at least one file")
    files = [DataFile.open(os.fsdecode(each), options, len(paths) > 1) for each in paths]
    for file in files:
        for note in file.table.notes if file.format == "folders" else ():
            warn(file.name, note)
    file = join(files, names_are_classes=len(files) > 1)
    if isinstance(file, JoinedFiles) and are_splits(filter(None, file.classes)):
        warn(file.name, "the names are taken as classes, but name data splits. Read each alone")
    if isinstance(file, JoinedFiles) and file.classes[0] and len(set(file.classes)) == 1:
        problem = f"all are the class {file.classes[0]!r}, their name up to its first dot"
        warn(file.name, f"{problem}. Name each for its class")
    labels = file.labels()
    samples = {name: file.column(name) for name in file.sample_names()}
    return Dataset(samples, labels, file.encoding, file.ids())
