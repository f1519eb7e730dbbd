"""Writes a table in batches: to standard output, or to a file of the kind that its ending names."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from .._core.runtime import printable
from .._core.runtime.atomic import replacing
from .._core.runtime.text import defuse

# Each ending, with the library that it needs.
ENDINGS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "json",
    ".parquet": "pyarrow",
    ".xlsx": "openpyxl",
}
_MAX_SHEET_ROWS, _MAX_SHEET_CELL = 2**20, 2**15 - 1
# What XML would refuse or change, and what a spreadsheet would read as an escape of that.
_NOT_FOR_XML = re.compile(r"[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")


class Column(NamedTuple):
    """Its cells are numbers if it has a `number_format`, and else texts. An empty one is None."""

    name: str
    cells: Sequence[Any]
    number_format: str | None = None

    def values(self) -> Sequence[Any]:
        if (spec := self.number_format) is not None:
            return [None if cell is None else float(format(cell, spec)) for cell in self.cells]
        return [cell if cell is None else _text(cell) for cell in self.cells]


# At least one batch of rows, each as its columns.
Batches: TypeAlias = Iterable[Sequence[Column]]


def _text(cell: Any) -> str:
    if type(cell) is str:
        return cell
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def ending_of(path: str | Path) -> str:
    return Path(path).suffix.lower()


def check_ending(flag: str, path: str) -> None:
    if not (library := ENDINGS.get(ending_of(path))):
        raise ValueError(f"{flag} {path}: the name must end in one of {', '.join(ENDINGS)}")
    if not find_spec(library):
        raise ImportError(f"{flag} {path} needs {library}: pip install 'strkern[tables]'")


def write_table(path: str | None, batches: Batches, has_header: bool = True) -> None:
    """Write a file that appears only when whole. With no path, print, perhaps with no header."""
    if not path:
        _write_lines(sys.stdout, "", map(_named_apart, batches), has_header)
        return
    with replacing(path) as draft:
        write_draft(draft, ending_of(path), batches)


def write_draft(draft: Path, ending: str, batches: Batches) -> None:
    """Write in the format of an ending, or with none as for printing: TSV with one line a row."""
    named = map(_named_apart, batches)
    if ending in _BINARY_WRITERS:
        _BINARY_WRITERS[ending](draft, named)
        return
    with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        if ending == ".jsonl":
            _write_json(stream, named)
        else:
            _write_lines(stream, ending, named, has_header=True)


def _named_apart(columns: Sequence[Column]) -> list[Column]:
    named: dict[str, Column] = {}
    for column in columns:
        name, number = column.name, 1
        while name in named:
            number += 1
            name = f"{column.name}_{number}"
        named[name] = column._replace(name=name)
    return list(named.values())


def _write_lines(stream: IO[str], ending: str, batches: Batches, has_header: bool) -> None:
    delimiter = "," if ending == ".csv" else "\t"

    def as_field(cell: str) -> str:
        text = defuse(cell)
        text = text if ending else printable(text)
        if '"' in text or delimiter in text or "\n" in text or "\r" in text:
            return '"' + text.replace('"', '""') + '"'
        return text

    def fields(column: Column) -> Iterator[str]:
        if (spec := column.number_format) is None:
            is_plain = set(map(type, column.cells)) == {str}
            return map(cache(as_field), column.cells if is_plain else map(_text, column.cells))
        return ("" if cell is None else format(cell, spec) for cell in column.cells)

    for index, columns in enumerate(batches):
        if has_header and index == 0 and columns:
            stream.write(delimiter.join(as_field(column.name) for column in columns) + "\n")
        rows = zip(*map(fields, columns), strict=True)
        stream.write("\n".join([*map(delimiter.join, rows), ""]))
        stream.flush()


def _write_json(stream: IO[str], batches: Batches) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for columns in batches:
        names = [column.name for column in columns]
        cells = [each.cells if each.number_format is None else each.values() for each in columns]
        for row in zip(*cells, strict=True):
            stream.write(encode(dict(zip(names, row, strict=True))) + "\n")


def _write_parquet(path: Path, batches: Batches) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    first = next(rest := iter(batches))
    types = {each.name: "string" if each.number_format is None else "double" for each in first}
    with pq.ParquetWriter(path, schema := pa.schema(types)) as writer:
        for columns in chain([first], rest):
            writer.write_table(pa.table([column.values() for column in columns], schema=schema))


def _write_workbook(path: Path, batches: Batches) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet, n_rows = book.create_sheet(), 1

    def as_cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = _NOT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if len(text) > _MAX_SHEET_CELL:
            raise ValueError(f"The cell {text[:40]!r}… is too long for Excel. Write .csv instead")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # or "=1" would be a formula, and "#N/A" an error
        return cell

    with closing(sheet):
        for index, columns in enumerate(batches):
            n_rows += len(columns[0].cells)
            if n_rows > _MAX_SHEET_ROWS:
                raise ValueError(f"Excel holds at most {_MAX_SHEET_ROWS:,} rows. Write .csv")
            if index == 0:
                sheet.append([as_cell(column.name) for column in columns])
            for row in zip(*(column.values() for column in columns), strict=True):
                sheet.append(list(map(as_cell, row)))
    book.save(path)


_BINARY_WRITERS = {".parquet": _write_parquet, ".xlsx": _write_workbook}
