"""Writes a table in batches: to standard output, or to a file of the kind that its ending names."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from .._core.runtime.atomic import replacing
from .._core.runtime.text import defuse, printable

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


Write: TypeAlias = Callable[[Sequence[Column]], None]


def _text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


@contextmanager
def open_table(
    path: str | None, has_header: bool = True, as_printed: bool = False
) -> Iterator[Write]:
    """Yield a function to call with each batch of rows, as columns; at least once.

    What is printed is TSV with one line a row, and may lack its header.
    """
    with ExitStack() as stack:
        draft = stack.enter_context(replacing(path)) if path else None
        ending = Path(path).suffix.lower() if path and not as_printed else ""
        write: Callable[[Sequence[Column], bool], None]
        if draft and ending in _BINARY_WRITERS:
            write = stack.enter_context(_BINARY_WRITERS[ending](draft))
        else:
            stream: IO[str] = sys.stdout
            if draft:
                opened = draft.open("w", encoding="utf-8", errors="backslashreplace", newline="")
                stream = stack.enter_context(opened)
            write = partial(_write_json if ending == ".jsonl" else _write_lines, stream, ending)
        needs_header = has_header or bool(path)

        def write_batch(columns: Sequence[Column]) -> None:
            nonlocal needs_header
            write(list(_named_apart(columns)), needs_header)
            needs_header = False

        yield write_batch


def _named_apart(columns: Sequence[Column]) -> Iterator[Column]:
    taken = set()
    for column in columns:
        name, number = column.name, 1
        while name in taken:
            number += 1
            name = f"{column.name}_{number}"
        taken.add(name)
        yield column._replace(name=name)


def _write_lines(stream: IO[str], ending: str, columns: Sequence[Column], is_first: bool) -> None:
    delimiter = "," if ending == ".csv" else "\t"

    def as_field(cell: Any) -> str:
        text = defuse(cell if isinstance(cell, str) else _text(cell))
        text = text if ending else printable(text)
        if '"' in text or delimiter in text or "\n" in text or "\r" in text:
            return '"' + text.replace('"', '""') + '"'
        return text

    def fields(column: Column) -> Iterator[str]:
        if (spec := column.number_format) is None:
            return map(as_field, column.cells)
        return ("" if cell is None else format(cell, spec) for cell in column.cells)

    if is_first:
        stream.write(delimiter.join(as_field(column.name) for column in columns) + "\n")
    rows = zip(*map(fields, columns), strict=True)
    stream.writelines(delimiter.join(row) + "\n" for row in rows)
    stream.flush()


def _write_json(stream: IO[str], ending: str, columns: Sequence[Column], is_first: bool) -> None:
    names = [column.name for column in columns]
    cells = [each.cells if each.number_format is None else each.values() for each in columns]
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for row in zip(*cells, strict=True):
        stream.write(encode(dict(zip(names, row, strict=True))) + "\n")


@contextmanager
def _open_parquet(path: Path) -> Iterator[Callable[[Sequence[Column], bool], None]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    writer: Any = None

    def write(columns: Sequence[Column], is_first: bool) -> None:
        nonlocal writer
        types = {c.name: pa.string() if c.number_format is None else pa.float64() for c in columns}
        table = pa.table({column.name: column.values() for column in columns}, pa.schema(types))
        if is_first:
            writer = stack.enter_context(pq.ParquetWriter(path, table.schema))
        writer.write_table(table)

    with ExitStack() as stack:
        yield write


@contextmanager
def _open_workbook(path: Path) -> Iterator[Callable[[Sequence[Column], bool], None]]:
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

    def write(columns: Sequence[Column], is_first: bool) -> None:
        nonlocal n_rows
        n_rows += len(columns[0].cells)
        if n_rows > _MAX_SHEET_ROWS:
            raise ValueError(f"Excel holds at most {_MAX_SHEET_ROWS:,} rows. Write .csv instead")
        if is_first:
            sheet.append([as_cell(column.name) for column in columns])
        for row in zip(*(column.values() for column in columns), strict=True):
            sheet.append(list(map(as_cell, row)))

    with closing(sheet):
        yield write
    book.save(path)


_BINARY_WRITERS = {".parquet": _open_parquet, ".xlsx": _open_workbook}
