"""The first sheet of an Excel workbook, through openpyxl. Headers are found as in CSV."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from typing import Any

from .._core.runtime.machine import require_memory
from .._core.runtime.text import counted
from .binary import check_limit, load_bytes, parsing
from .headers import Rows, tabulate
from .source import Source
from .table import Options, Table

MAX_BYTES, MAX_CELLS = 2 * 10**8, 5 * 10**6

_MEMORY_PER_BYTE = 10
_CELL, _FORMULA = re.compile(rb"[<:]c[\s/>]"), re.compile(rb"[<:]f[\s/>]")


class _Sheet(Source):
    def places(self, numbers: Sequence[int]) -> Callable[[int], str]:
        return lambda row: f"{self.name}, row {numbers[row]}"

    def error(self, number: int, problem: str) -> ValueError:
        return ValueError(f"{self.name}, row {number}: {problem}")


def read_xlsx(path: str, options: Options) -> tuple[str, Table]:
    name, data = load_bytes(path, options)
    with parsing(name, "an .xlsx workbook", options), warnings.catch_warnings():
        # They are about styles and extensions that saving the workbook would lose.
        warnings.filterwarnings("ignore", module="openpyxl")
        has_formulas = _survey(name, data)
        rows, unsaved = _read_rows(name, data, has_formulas)
    if unsaved:
        warnings.warn(
            f"{name}: took {counted(len(unsaved), 'formula')} with no stored result as text, first "
            f"in row {unsaved[0]}. A spreadsheet program stores results when it saves",
            UserWarning,
            stacklevel=2,
        )
    hint = "Give every column a name in the header"
    return name, tabulate(_Sheet(name, "", "utf-8"), rows, options, hint)


def _survey(name: str, data: io.BytesIO) -> bool:
    """Check the limits without parsing, which is slow. Return whether there may be formulas."""
    with zipfile.ZipFile(data) as archive:
        # zipfile gives no more of a member than its declared size.
        n_bytes = sum(member.file_size for member in archive.infolist())
        check_limit(name, n_bytes, MAX_BYTES, "bytes")
        n_cells, has_formulas = 0, False
        for member in archive.infolist():
            with archive.open(member) as stream:
                while "sheet" in member.filename and (chunk := stream.read(1 << 20)):
                    n_cells += len(_CELL.findall(chunk))
                    check_limit(name, n_cells, MAX_CELLS, "cells")
                    has_formulas = has_formulas or bool(_FORMULA.search(chunk))
    require_memory(_MEMORY_PER_BYTE * n_bytes, f"Reading {name}", "Split the file.")
    return has_formulas


def _first_sheet(data: io.BytesIO, as_results: bool) -> Iterator[Sequence[Any]]:
    import openpyxl

    options = {"read_only": True, "data_only": as_results, "keep_links": False}
    with closing(openpyxl.load_workbook(io.BytesIO(data.getvalue()), **options)) as book:
        sheet = book.worksheets[0]
        sheet.reset_dimensions()  # some programs declare too few rows, or every possible one
        yield from sheet.iter_rows()


def _read_rows(name: str, data: io.BytesIO, has_formulas: bool) -> tuple[Rows, list[int]]:
    """Rows of equal width, and the row of each formula that has no stored result."""
    rows: Rows = {}
    unsaved, n_cells, n_characters, width = [], 0, 0, 0
    formulas = _first_sheet(data, as_results=False)
    for number, cells in enumerate(_first_sheet(data, as_results=True), 1):
        n_cells += max(len(cells), 1)
        check_limit(name, n_cells, MAX_CELLS, "cells")
        values = [cell.value for cell in cells]
        for i, written in enumerate(next(formulas) if has_formulas else ()):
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
    # The table need not start in the first column.
    left = min((next((i for i, c in enumerate(row) if c), 0) for row in rows.values()), default=0)
    return {n: row[left:] + [""] * (width - len(row)) for n, row in rows.items()}, unsaved


def _text(value: Any) -> str:
    """A cell as a spreadsheet would write it to CSV."""
    if isinstance(value, str):
        # The format's escape for control characters.
        return re.sub(r"_x(00[01][0-9A-Fa-f])_", lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)
