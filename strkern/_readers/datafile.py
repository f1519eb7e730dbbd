"""Opens a file, and picks the labels and the samples from its table."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from .._core.runtime.machine import pause_collection
from .._core.runtime.parameters import check_choice, check_flag
from .folders import read_folders
from .formats import BINARY_READERS, READERS, find_format, format_by_name
from .labels import Labels, are_empty, has_fasttext_lists, read_labels
from .source import Source
from .table import Options, Table, canonical, parse_trees


@dataclass
class DataFile:
    """A file that has been read. A column is checked only when it is asked for."""

    name: str
    format: str
    encoding: str
    table: Table
    options: Options
    first_row: int = 0  # of a batch, in its file

    @classmethod
    @pause_collection()
    def of_source(cls, source: Source, options: Options, kind: str | None = None) -> Self:
        kind = kind or options.format or find_format(source, options)
        try:
            table = READERS[kind][0](source, options)
        except ValueError as error:
            hint = "" if options.format else f" (read as {kind}; see {options.spell('format')})"
            raise ValueError(f"{error}{hint}") from None
        return cls(source.name, kind, source.encoding, table, options)

    @classmethod
    @pause_collection()
    def open(
        cls, path: str, options: Options, is_part: bool = False, may_be_empty: bool = False
    ) -> Self:
        """`is_part` allows a Parquet file with no rows, as Spark writes among a table's parts."""
        check_options(options)
        if options.format == "folders" or (options.format is None and os.path.isdir(path)):
            table, encoding = read_folders(path, options)
            file = cls(path, "folders", encoding, table, options)
        elif (kind := options.format or format_by_name(path) or "") in BINARY_READERS:
            name, table = BINARY_READERS[kind][0](path, options)
            file = cls(name, kind, "utf-8", table, options)
        else:
            file = cls.of_source(Source.of_path(path, options), options)
        if len(file.table) == 0 and not (may_be_empty or (is_part and file.format == "parquet")):
            raise ValueError(f"{file.name} has no samples, read as {file.format}")
        # One of the two files that are matched may lack the column.
        if options.id_column and options.expects_labels and len(file.table):
            file.cells(options.id_column, "id_column")
        return file

    @property
    def names(self) -> list[str]:
        return [name for name in self.table.names if name]

    @property
    def label_name(self) -> str:
        return self.options.label if self.table.samples is None else "label"

    @cached_property
    def id_name(self) -> str:
        name = canonical(self.options.id_column or "id")
        return name if name in self.names else "id"

    def sample_names(self) -> list[str]:
        others = [name for name in self.names if name not in (self.label_name, self.id_name)]
        usual = [name for name in ("text", "tree") if name in others]
        if names := list(self.options.columns or self.table.samples or usual or others):
            return names
        raise ValueError(f"{self.name} has no column of samples; it has: {', '.join(self.names)}")

    @cached_property
    def _positions(self) -> dict[str, int]:
        """Of the columns whose name comes once."""
        counts = Counter(self.table.names)
        return {name: i for i, name in enumerate(self.table.names) if counts[name] == 1}

    def cells(self, name: str, option: str) -> list[Any]:
        """Return a column unchecked, with None for a missing cell."""
        if (position := self._positions.get(canonical(name))) is None:
            count = self.table.names.count(canonical(name))
            how_many = f"{count} columns" if count else "no column"
            problem = f"has {how_many} named {name!r}; it has: {', '.join(self.names)}"
            cure = f"Rename them, or set {self.options.spell(option)}"
            raise ValueError(f"{self.name} {problem}. {cure}")
        return self.table.cells[position]

    @pause_collection()
    def column(self, name: str, option: str = "columns") -> list[Any]:
        cells, place = self.cells(name, option), self.table.place
        if None in cells and self.options.is_for_predicting and canonical(name) != "tree":
            return ["" if cell is None else cell for cell in cells]
        if None in cells:
            cure = f"Fill it in, or choose others with {self.options.spell(option)}"
            raise ValueError(f"{place(cells.index(None))}: {name!r} is missing. {cure}")
        if canonical(name) == "tree":
            parse_trees(cells, place)
        return cells

    def _label_cells(self) -> list[Any]:
        if self.options.label_column is None and self.label_name not in self.names:
            return []
        # A command's --label-column may be meant for its other file.
        name = self.label_name if self.options.as_flags else self.options.label
        return self.cells(name, "label_column")

    @property
    def has_fasttext_lists(self) -> bool:
        return has_fasttext_lists(self._label_cells())

    def labels(self, as_fasttext: bool = False) -> Labels | None:
        """None if there is no such column, or nothing in it.

        `as_fasttext` drops the prefix ``__label__`` even if no line has several.
        """
        cells, is_fasttext = self._label_cells(), as_fasttext or self.has_fasttext_lists
        # A later batch's empty cells are rows without labels, not a file without any.
        if not cells or (are_empty(cells) and not self.first_row):
            return None
        return read_labels(cells, self.options, is_fasttext, self.table.place)

    def ids(self) -> list[str] | None:
        """The column of ids, or FASTA's headers. A missing id is empty."""
        name = "label" if self.format == "fasta" else self.id_name
        if name not in self.names:
            return None
        cells = self.table.cells[self.table.names.index(name)]
        return ["" if cell is None else str(cell).strip() for cell in cells]


def check_options(options: Options) -> None:
    if options.format is not None:
        formats = [*READERS, *BINARY_READERS, "folders"]
        check_choice(options.spell("format").rstrip("="), options.format, formats)
    if options.header is not None:
        check_flag("header", options.header)
    names = [options.label_column or "", options.id_column or "", options.encoding or ""]
    if not all(isinstance(name, str) for name in [*names, *(options.columns or ())]):
        raise TypeError("label_column, id_column, encoding and each of columns must be a str")
    separator = options.label_separator
    if separator is not None and not (isinstance(separator, str) and separator):
        option = options.spell("label_separator")
        raise ValueError(f"{option} needs a character, such as ','; got {separator!r}")
    delimiter = options.delimiter
    is_character = isinstance(delimiter, str) and re.fullmatch('[^"\r\n]', delimiter)
    if delimiter is not None and not is_character:
        option = options.spell("delimiter")
        raise ValueError(f"{option} needs one character, such as ';'; got {delimiter!r}")
