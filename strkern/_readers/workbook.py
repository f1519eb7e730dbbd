"""A workbook's first visible sheet, through openpyxl. Headers are found as in CSV."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import repeat
from typing import Any

from .._core.runtime import counted
from .headers import Rows, tabulate
from .source import RefusalError, Source, check_limit, check_memory, load_bytes, parsing
from .table import Options, Table, canonical, warn

MAX_BYTES, MAX_CELLS = 2 * 10**8, 5 * 10**6

_MEMORY_PER_BYTE = 10
_CELL, _FORMULA = re.compile(rb"[<:]c[\s/>]"), re.compile(rb"[<:]f[\s/>]")


class _ErrorCell(str):
    """A cell such as #N/A. It fills its place while the header is found, and is then missing."""


def read_xlsx(path: str, options: Options) -> tuple[str, Table]:
    name, data = load_bytes(path, options)
    with parsing(name, "an .xlsx workbook", options), warnings.catch_warnings():
        # They are about styles and extensions that saving the workbook would lose.
        warnings.filterwarnings("ignore", module="openpyxl")
        rows, unsaved = _read_rows(name, data, options)
    if unsaved:
        problem = f"took {counted(len(unsaved), 'formula')} with no stored result as text"
        cure = "A spreadsheet program stores results when it saves"
        warn(name, f"{problem}, first in row {unsaved[0]}. {cure}")
    hint = "Give every column a name in the header"
    table = tabulate(Source(name, "", "utf-8", unit="row"), rows, options, hint)
    table.cells = [[None if type(c) is _ErrorCell else c for c in cells] for cells in table.cells]
    if n_errors := sum(cells.count(None) for cells in table.cells):
        table.notes.append(f"took {counted(n_errors, 'error cell')}, such as #N/A, as missing")
    return name, table


def _survey(name: str, data: bytes) -> bool:
    """Check the limits without parsing, which is slow. Return whether there may be formulas."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # zipfile gives no more of a member than its declared size.
        n_bytes = sum(member.file_size for member in archive.infolist())
        check_limit(name, n_bytes, MAX_BYTES, "bytes")
        check_memory(name, _MEMORY_PER_BYTE * n_bytes)
        sheets = b"".join(archive.read(each) for each in archive.namelist() if "sheet" in each)
    check_limit(name, sum(1 for _ in _CELL.finditer(sheets)), MAX_CELLS, "cells")
    return bool(_FORMULA.search(sheets))


def _open_sheet(name: str, data: bytes, as_results: bool) -> Any:
    import openpyxl.reader.excel as excel
    from openpyxl.cell.text import Text

    stream = io.BytesIO(data)
    reader = excel.ExcelReader(stream, read_only=True, data_only=as_results, keep_links=False)
    reader.read()
    # openpyxl drops the escape of "_", after which an escape and its literal text look alike.
    if any("_x" in text for text in reader.shared_strings):
        xml = reader.archive.read(reader.package.find(excel.SHARED_STRINGS).PartName[1:])
        reader.shared_strings[:] = [Text.from_tree(node).content for node in _nodes(xml, "si")]
    sheets = [each for each in reader.wb.worksheets if each.sheet_state == "visible"]
    if not sheets:
        raise RefusalError(f"{name} has only hidden sheets. Unhide the one to read")
    sheets[0].reset_dimensions()  # some programs declare too few rows, or every possible one
    return sheets[0]


def _nodes(xml: bytes, tag: str) -> Iterator[Any]:
    from openpyxl.xml.functions import iterparse, localname

    for _, node in iterparse(io.BytesIO(xml)) if tag.encode() in xml else ():
        if localname(node) == tag:
            yield node
        if localname(node) in (tag, "row"):
            node.clear()


def _fill_merged(name: str, sheet: Any, rows: Rows, header_names: set[str]) -> None:
    """Copy each merged cell down its first column, into the rows that hold anything."""
    from openpyxl.worksheet.cell_range import CellRange

    n_cells, last = 0, max(rows, default=0)
    # A read-only sheet does not list its ranges, and any other makes an object for each cell.
    for node in _nodes(sheet._get_source().read(), "mergeCell"):
        left, top, _, bottom = CellRange(node.get("ref")).bounds
        below = range(top + 1, min(bottom, last) + 1)
        check_limit(name, n_cells := n_cells + len(below), MAX_CELLS, "cells")
        value = rows[top][left - 1] if len(rows.get(top, ())) >= left else None
        # Copied down, a header of two rows would become a sample.
        if value is not None and not (top == next(iter(rows)) and canonical(value) in header_names):
            for number in rows.keys() & below:
                rows[number][left - 1] = value


def _read_rows(name: str, data: bytes, options: Options) -> tuple[Rows, list[int]]:
    """Rows of equal width, and the row of each formula that has no stored result."""
    has_formulas = _survey(name, data)
    rows: Rows = {}
    unsaved, n_cells, n_characters, width = [], 0, 0, 0
    sheet = _open_sheet(name, data, as_results=True)
    formulas = _open_sheet(name, data, as_results=False).iter_rows() if has_formulas else repeat(())
    for number, cells in enumerate(sheet.iter_rows(), 1):
        n_cells += max(len(cells), 1)
        check_limit(name, n_cells, MAX_CELLS, "cells")
        values = [_ErrorCell(c.value) if c.data_type == "e" else c.value for c in cells]
        for i, written in enumerate(next(formulas)):
            if written.data_type == "f" and values[i] is None and cells[i].data_type == "n":
                values[i] = getattr(written.value, "text", written.value)
                unsaved.append(number)
        while values and values[-1] is None:
            values.pop()
        if values:
            # A workbook stores a repeated text once.
            n_characters += sum(len(value) for value in values if isinstance(value, str))
            check_limit(name, n_characters, MAX_BYTES, "characters")
            rows[number], width = list(map(_text, values)), max(width, len(values))
            check_limit(name, width * len(rows), MAX_CELLS, "cells")
    rows = {n: row + [""] * (width - len(row)) for n, row in rows.items()}
    _fill_merged(name, sheet, rows, options.header_names)
    check_limit(name, sum(len(c) for row in rows.values() for c in row), MAX_BYTES, "characters")
    # The table need not start in the first column.
    left = min((next((i for i, c in enumerate(row) if c), 0) for row in rows.values()), default=0)
    return {n: row[left:] for n, row in rows.items()}, unsaved


def _text(value: Any) -> str:
    """A cell as a spreadsheet would write it to CSV."""
    if isinstance(value, str) and "_x" in value:
        from openpyxl.utils.escape import unescape

        # A character beyond 16 bits is escaped as two halves.
        value = unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)
