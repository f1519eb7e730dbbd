"""The fields, ids and blocking keys of the files that `match`, `link` and `dedupe` read."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from .._core.runtime import counted
from .._readers.datafile import DataFile
from .._readers.table import Table, canonical
from .._records import tables
from .._records.tables import block_key
from . import tell
from .inputs import id_cells, kept_columns, open_file, take
from .kernels import specs_of
from .writers import Column

# The digits that are right, so that a copy's score prints as 1.
SCORE_FORMAT = ".6g"
# Tables of names seldom have a column "label" or "text", by which other headers are found.
_HEADER_NAMES = "id", "name", "title"
_USUAL_NAMES = "text", "tree"
_LINK_HEADER = "left_id", "right_id", "probability", "left", "right"


class RecordFile:
    """A file with checked ids. `fields` has only the columns to compare."""

    def __init__(self, file: DataFile, names: list[str], arguments: Namespace, option: str) -> None:
        tell(f"{file.name}: columns {', '.join(names)}")
        columns = [_with_empty_texts(file.cells(name, option)) for name in names]
        self.file, self.fields = file, with_columns(file, names, columns)
        self.ids = _unique_ids(file)
        self.block_names = list(dict.fromkeys(map(canonical, arguments.block or ())))
        self.keep = [n for n in arguments.keep or () if n == "all" or canonical(n) in file.names]

    @cached_property
    def texts(self) -> list[str]:
        """Each row as one cell to show."""
        return joined_texts(self.fields, " | ")

    def kept(
        self, rows: Sequence[int | None], prefix: str = "", id_name: str = "right_id"
    ) -> list[Column]:
        return kept_columns(self.file, self.keep, rows, id_name, prefix)

    def table(self, order: Sequence[int] | None = None) -> tables.Table:
        """Return the columns to compare, and those to block on."""
        columns = dict(zip(self.fields.names, self.fields.table.cells, strict=True))
        for name in self.block_names:
            if name not in columns:
                columns[name] = self.file.cells(name, "block")
        if order:
            columns = {name: take(cells, order) for name, cells in columns.items()}
        return tables.Table(self.file.name, len(self.ids), list(columns), columns.__getitem__)

    def block_keys(self) -> list[str] | None:
        """Return each row's key under ``--block``, spelled alike in every format."""
        columns, key_of = [], cache(block_key)
        for name in self.block_names:
            cells = self.file.cells(name, "block")
            keys = [key_of(cell) if isinstance(cell, str) else block_key(cell) for cell in cells]
            if n_empty := keys.count(""):
                tell(
                    f"warning: {self.file.table.place(keys.index(''))}: {name!r} is empty, so the "
                    f"row is compared only with other such rows ({counted(n_empty, 'row')} in all)"
                )
            columns.append(keys)
        if len(columns) > 1:
            return list(map(str, zip(*columns, strict=True)))
        return columns[0] if columns else None


def open_one(path: str, arguments: Namespace) -> RecordFile:
    file = _open(path, arguments, arguments.columns)
    _check_named_columns([file], arguments)
    return RecordFile(file, _field_names(file, arguments, "--columns"), arguments, "columns")


def open_two(first: str, second: str, arguments: Namespace) -> tuple[RecordFile, RecordFile]:
    """Return both files, with the fields of the second named as those of the first."""
    if first == second == "-":
        raise ValueError("Only one of the two files can be standard input")
    left = _open(first, arguments, arguments.columns)
    right = _open(second, arguments, arguments.reference_columns or arguments.columns)
    _check_named_columns([left, right], arguments)
    names = _field_names(left, arguments, "--columns")
    others = _field_names(right, arguments, "--reference-columns")
    if arguments.columns and not arguments.reference_columns:
        # A plain list has no header, so --columns is meant for the other file.
        if left.names == ["text"]:
            names = left.names
        elif right.names == ["text"]:
            others = right.names
    elif arguments.command == "link" and not arguments.reference_columns:
        if shared := [name for name in names if name in others]:
            names = others = shared
        elif ["text"] not in (names, others):
            raise ValueError(
                f"The files share no column to compare: {left.name} has {', '.join(names)}, and "
                f"{right.name} has {', '.join(others)}. Pair them with --columns and "
                "--reference-columns"
            )
    if len(names) != len(others):
        raise ValueError(
            f"Cannot compare {counted(len(names), 'column')} of {left.name} "
            f"({', '.join(names)}) with {len(others)} of {right.name} "
            f"({', '.join(others)}). Give as many --columns as --reference-columns"
        )
    records = RecordFile(left, names, arguments, "columns")
    reference = RecordFile(right, others, arguments, "reference_columns")
    reference.fields = with_columns(right, names, reference.fields.table.cells)
    return records, reference


def _open(path: str, arguments: Namespace, columns: Sequence[str] | None) -> DataFile:
    """Open a file that needs no labels, with `columns` in place of ``--columns``."""
    named = [*(arguments.block or ()), *(spec.column for spec in specs_of(arguments))]
    expected = [*_HEADER_NAMES, *filter(None, named)]
    return open_file(path, Namespace(**vars(arguments) | {"columns": columns}), expected)


def _check_named_columns(files: Sequence[DataFile], arguments: Namespace) -> None:
    """Raise for a column of ``--id-column`` or ``--keep`` that none of the files has."""
    options = {name: "keep" for name in arguments.keep or () if name != "all"}
    for name, option in {**options, arguments.id_column: "id_column"}.items():
        if name and not any(canonical(name) in file.names for file in files):
            files[0].cells(name, option)


def _field_names(file: DataFile, arguments: Namespace, flag: str) -> list[str]:
    """Return the columns to compare: those given, those that the kernels name, or the usual."""
    if file.options.columns:
        names = list(map(canonical, file.options.columns))
        if len(set(names)) < len(names):
            raise ValueError(f"{flag} has a column twice. Give each once")
        return names
    named = [spec.column for spec in specs_of(arguments)]
    usual = [] if named and all(named) else _usual_names(file, arguments, flag)
    return list(dict.fromkeys([*usual, *map(canonical, filter(None, named))]))


def _usual_names(file: DataFile, arguments: Namespace, flag: str) -> list[str]:
    if file.table.samples:
        return file.table.samples
    unread = file.id_name, *map(canonical, arguments.block or ())
    others = [name for name in file.names if name not in unread]
    if usual := [name for name in _USUAL_NAMES if name in others]:
        return usual
    is_match = arguments.command == "match"
    if len(others) > 1 and (is_match or arguments.kernel or arguments.min_score):
        others = [name for name in others if name != file.label_name]
    if not others or (is_match and len(others) > 1):
        raise ValueError(
            f"{file.name}: choose the columns to compare with {flag}, from: {', '.join(file.names)}"
        )
    return others


def _unique_ids(file: DataFile) -> list[str]:
    ids = file.ids() or id_cells(file)
    rows: dict[str, int] = {}
    for row, name in enumerate(ids):
        if not name or rows.setdefault(name, row) != row:
            problem = f"{name!r} is also in {file.table.place(rows[name])}" if name else "is empty"
            cure = "Give each row its own, or choose another column with --id-column"
            raise ValueError(f"{file.table.place(row)}: the id {problem}. {cure}")
    return ids


def with_columns(file: DataFile, names: list[str], columns: Sequence[list[Any]]) -> DataFile:
    table = Table(names, columns, file.table.place, samples=names)
    return replace(file, table=table, options=replace(file.options, columns=names))


def _with_empty_texts(cells: list[Any]) -> list[Any]:
    """Return the cells with a missing text as an empty one, as it is in a CSV file."""
    if None in cells and all(cell is None or isinstance(cell, str) for cell in cells):
        return [cell or "" for cell in cells]
    return cells


def joined_texts(fields: DataFile, separator: str) -> list[str]:
    columns = [["" if cell is None else str(cell) for cell in each] for each in fields.table.cells]
    return list(map(separator.join, zip(*columns, strict=True)))


def pair_table(
    left: RecordFile,
    right: RecordFile,
    rows: Sequence[int | None],
    others: Sequence[int | None],
    scores: Sequence[float | None],
    header: Sequence[str] = _LINK_HEADER,
) -> list[Column]:
    """Return the two ids, the score and the two texts of each pair of `rows` and `others`."""
    return [
        Column(header[0], take(left.ids, rows)),
        Column(header[1], take(right.ids, others)),
        Column(header[2], scores, SCORE_FORMAT),
        Column(header[3], take(left.texts, rows)),
        Column(header[4], take(right.texts, others)),
    ]
