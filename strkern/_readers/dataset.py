"""The public face of the readers."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._core.runtime.public import public
from .._core.runtime.types import PathLike
from .datafile import DataFile
from .table import Options


@dataclass(repr=False)
@public
class Dataset:
    """What `read` returns.

    Attributes
    ----------
    columns : dict of name to list of samples
    X : list
        The only column, or one dict for each row if there are several.
    y : list of str, or None
    encoding : str
        The one that was used.
    """

    columns: dict[str, list[Any]]
    y: list[str] | None
    encoding: str

    @cached_property
    def X(self) -> list[Any]:
        return (
            next(iter(self.columns.values())) if len(self.columns) == 1 else rows_of(self.columns)
        )

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __repr__(self) -> str:
        labels = "no labels" if self.y is None else f"{len(set(self.y)):,} classes"
        return f"<Dataset of {len(self):,} samples, columns {list(self.columns)}, {labels}>"


def rows_of(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def read(
    path: PathLike,
    *,
    format: str | None = None,
    label_column: str | None = None,
    columns: Sequence[str] | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read samples and labels from a file, which may be gzipped, or from a folder of classes.

    Parameters
    ----------
    path : str or path
    format : str, optional
        "csv", "tsv", "label" (a label, a space, the text), "lines", "jsonl", "fasta", "conllu",
        "trees", "svmlight-tk" or "folders". By default the name and the first lines decide.
    label_column : str, optional
        By default "label". Names ignore case and surrounding space.
    columns : list of str, optional
        By default "text" and "tree" where present, else all but the label and "id".
    delimiter, header, encoding : str, bool and str, optional
        Found from the file by default.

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
    options = Options(format, label_column, names, delimiter, header, encoding)
    file = DataFile.open(os.fspath(path), options)
    if file.format == "folders":
        for note in file.table.notes:
            warnings.warn(f"{file.name}: {note}", UserWarning, stacklevel=2)
    labels = file.labels()
    return Dataset({name: file.column(name) for name in file.sample_names()}, labels, file.encoding)
