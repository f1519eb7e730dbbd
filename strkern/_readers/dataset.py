"""Picks the labels and the samples from a file's table."""

import os
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from .._parameters import check_choice, check_flag
from .._public import public
from .._structures.tree import Tree
from .._typing import PathLike
from .folders import read_folders
from .formats import READERS, find_format
from .source import Source
from .table import Options, Table, canonical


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


@dataclass
class DataFile:
    """A file that has been read. A column is checked only when it is asked for."""

    name: str
    format: str
    encoding: str
    table: Table
    options: Options

    @classmethod
    def open(cls, path: str, options: Options) -> Self:
        _check_options(options)
        if options.format == "folders" or (options.format is None and os.path.isdir(path)):
            table, encoding = read_folders(path, options)
            file = cls(path, "folders", encoding, table, options)
        else:
            if path == "-" and options.as_flags and sys.stdin is not None:
                source = Source.of_stream("standard input", sys.stdin.buffer, options)
            else:
                source = Source.of_path(path, options)
            kind = options.format or find_format(source, options)
            try:
                table = READERS[kind](source, options)
            except ValueError as error:
                hint = f" (read as {kind}; see {options.spell('format')})" * (not options.format)
                raise ValueError(f"{error}{hint}") from None
            file = cls(source.name, kind, source.encoding, table, options)
        if len(file.table) == 0:
            raise ValueError(f"{file.name} has no samples, read as {file.format}")
        return file

    @property
    def names(self) -> list[str]:
        return [name for name in self.table.names if name]

    @property
    def label_name(self) -> str:
        return self.options.label if self.table.samples is None else "label"

    def sample_names(self) -> list[str]:
        others = [name for name in self.names if name not in (self.label_name, "id")]
        usual = [name for name in ("text", "tree") if name in others]
        if names := list(self.options.columns or self.table.samples or usual or others):
            return names
        raise ValueError(f"{self.name} has no column of samples; it has: {', '.join(self.names)}")

    def _cells(self, name: str, option: str) -> list[Any]:
        if (count := self.table.names.count(canonical(name))) != 1:
            how_many = f"{count} columns" if count else "no column"
            raise ValueError(
                f"{self.name} has {how_many} named {name!r}; it has: "
                f"{', '.join(self.names)}. Rename them, or set {self.options.spell(option)}"
            )
        return self.table.cells[self.table.names.index(canonical(name))]

    def column(self, name: str, option: str = "columns") -> list[Any]:
        cells, place = self._cells(name, option), self.table.place
        if None in cells:
            raise ValueError(
                f"{place(cells.index(None))}: {name!r} is missing. Fill it in, or choose others "
                f"with {self.options.spell(option)}"
            )
        if canonical(name) != "tree":
            return cells
        trees: list[Tree] = []
        try:
            trees.extend(cell if isinstance(cell, Tree) else Tree.parse(cell) for cell in cells)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{place(len(trees))}: {error}") from None
        return trees

    def labels(self) -> list[str] | None:
        """None if there is no such column, or nothing in it."""
        if self.options.label_column is None and self.label_name not in self.names:
            return None
        # A command's --label-column may be meant for its other file.
        name = self.label_name if self.options.as_flags else self.options.label
        cells = self._cells(name, "label_column")
        labels = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
        if not any(labels) and not any(isinstance(cell, list | dict) for cell in cells):
            return None
        if "" in labels:
            place = self.table.place(labels.index(""))
            raise ValueError(f"{place}: expected one label. Give the row one, or delete the row")
        return labels


def _check_options(options: Options) -> None:
    if options.format is not None:
        check_choice(options.spell("format").rstrip("="), options.format, [*READERS, "folders"])
    if options.header is not None:
        check_flag("header", options.header)
    names = [options.label_column or "", options.encoding or "", *(options.columns or ())]
    if not all(isinstance(name, str) for name in names):
        raise TypeError("label_column, encoding and each of columns must be a str")
    delimiter = options.delimiter
    if delimiter is not None and not (
        isinstance(delimiter, str) and re.fullmatch('[^"\r\n]', delimiter)
    ):
        option = options.spell("delimiter")
        raise ValueError(f"{option} needs one character, such as ';'; got {delimiter!r}")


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
