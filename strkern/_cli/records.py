"""The fields, ids and blocking keys of a file that `match` or `dedupe` reads."""

import re
import unicodedata
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._core.runtime.text import as_tsv_cell, counted
from .._readers.datafile import DataFile
from .._readers.table import Table, canonical
from . import tell
from .inputs import open_file
from .kernels import specs_of

# Tables of names seldom have a column "label" or "text", by which other headers are found.
_HEADER_NAMES = "id", "name", "title"
_USUAL_NAMES: list[str] = ["text", "tree"]
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


def open_records(path: str, arguments: Namespace, columns: Sequence[str] | None) -> DataFile:
    """Open a file that needs no labels, with `columns` in place of ``--columns``."""
    named = [arguments.block, *(spec.column for spec in specs_of(arguments))]
    expected = [*_HEADER_NAMES, *filter(None, named)]
    own_arguments = Namespace(**{**vars(arguments), "columns": columns})
    return open_file(path, own_arguments, expected, expects_labels=False)


def field_names(file: DataFile, arguments: Namespace, flag: str = "--columns") -> list[str]:
    """Return the columns to compare: those given, those that the kernels name, or the usual."""
    if file.options.columns:
        names = list(map(canonical, file.options.columns))
        if len(set(names)) < len(names):
            raise ValueError(f"{flag} has a column twice. Give each once")
        return names
    named = [spec.column for spec in specs_of(arguments)]
    usual = [] if named and all(named) else _usual_names(file, arguments.block, flag)
    return list(dict.fromkeys([*usual, *map(canonical, filter(None, named))]))


def _usual_names(file: DataFile, block: str | None, flag: str) -> list[str]:
    if file.table.samples:
        return file.table.samples
    others = [name for name in file.names if name not in ("id", canonical(block or ""))]
    if len(others) > 1:
        others = [name for name in others if name != file.label_name]
    if usual := [name for name in _USUAL_NAMES if name in others]:
        return usual
    if len(others) != 1:
        raise ValueError(
            f"{file.name}: choose the columns to compare with {flag}, from: {', '.join(file.names)}"
        )
    return others


def select_fields(file: DataFile, names: list[str], option: str = "columns") -> DataFile:
    """Return the file with only these columns. A missing text is empty, as it is in a CSV file."""
    tell(f"{file.name}: columns {', '.join(names)}")
    columns = [_with_empty_texts(file.cells(name, option)) for name in names]
    table = Table(names, columns, file.table.place, samples=names)
    return replace(file, table=table, options=replace(file.options, columns=names))


def _with_empty_texts(cells: list[Any]) -> list[Any]:
    if all(cell is None or isinstance(cell, str) for cell in cells):
        return [cell or "" for cell in cells]
    return cells


def joined_texts(fields: DataFile, separator: str) -> list[str]:
    rows = zip(*fields.table.cells, strict=True)
    return [separator.join(map(str, row)) for row in rows]


def text_cells(fields: DataFile) -> list[str]:
    """Return each sample as one cell to print."""
    return list(map(as_tsv_cell, joined_texts(fields, " | ")))


def block_keys(file: DataFile, column: str | None) -> list[str] | None:
    """Return each row's key under ``--block``, spelled alike in every format."""
    if column is None:
        return None
    keys = list(map(_block_key, file.cells(column, "block")))
    if n_empty := keys.count(""):
        tell(
            f"warning: {file.table.place(keys.index(''))}: {column!r} is empty, so the row is "
            f"compared only with other such rows ({counted(n_empty, 'row')} in all)"
        )
    return keys


def _block_key(cell: object) -> str:
    key = "" if cell is None else unicodedata.normalize("NFC", str(cell).strip())
    # pandas writes whole numbers as 1.0 once their column has a gap.
    if _WHOLE_FLOAT.fullmatch(key):
        return key.removesuffix(".0")
    # JSON, pandas and spreadsheets each have their own case for these.
    return key.lower() if key.lower() in ("true", "false") else key
