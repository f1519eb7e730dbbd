"""A file of any size, as batches of rows.

Each batch is read below the file's first lines, whose rows are then left out. So the readers of
whole files serve, and find the same header and dialect every time.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from .datafile import DataFile, check_options
from .formats import BINARY_READERS, find_format, format_by_name
from .parquet import parquet_batches
from .source import Source, read_parts
from .table import Options

# Each format that can be read in batches, and how many of its first lines settle how.
_FIRST_LINES = {"csv": 300, "tsv": 300, "label": 200, "lines": 1, "jsonl": 10}
# A row that goes on for more characters than this has a stray quote.
_MAX_ROW_LENGTH = 50_000_000


def read_batches(path: str, options: Options) -> Iterator[DataFile]:
    """Yield the batches that have rows. A file of another format is one batch."""
    check_options(options)
    kind = options.format or ("folders" if os.path.isdir(path) else format_by_name(path))
    files: Iterable[DataFile]
    if kind == "parquet" and os.path.isfile(path) and not path.lower().endswith(".gz"):
        tables = parquet_batches(path, options)
        files = (DataFile(path, "parquet", "utf-8", table, options) for table in tables)
    elif kind in ("folders", *BINARY_READERS):
        files = [DataFile.open(path, options, may_be_empty=True)]
    else:
        files = _text_batches(path, options)
    first_row = 0
    for file in files:
        if len(file.table):
            yield replace(file, first_row=first_row)
        first_row += len(file.table)


def _text_batches(path: str, options: Options) -> Iterator[DataFile]:
    is_live = options.format in ("lines", "jsonl") and not os.path.isfile(path)
    parts = read_parts(path, options, is_live)
    first = next(parts)
    kind = options.format or find_format(first, options)
    if kind not in _FIRST_LINES:
        yield DataFile.of_source(Source.join(chain([first], parts)), options, kind)
        return
    head = rest = ""
    n_head_rows = n_skipped = 0
    for part in chain([first], parts):
        if not (text := rest + part.text):
            continue
        n_repeated = head.count("\n")
        source = replace(part, text=head + text, n_repeated=n_repeated, n_skipped=n_skipped)
        source.has_more &= len(text) < _MAX_ROW_LENGTH
        file = DataFile.of_source(source, options, kind)
        yield replace(file, table=file.table.after(n_head_rows)) if n_head_rows else file
        n_read = len(source.lines) - 1 if source.n_read is None else source.n_read
        rest = "\n".join(source.lines[n_read:]) if source.has_more else ""
        n_skipped += n_read - n_repeated
        if not n_head_rows and source.has_more:
            n_lines = _FIRST_LINES[kind]
            while not n_head_rows and n_lines < 2 * (n_read + _FIRST_LINES[kind]):
                head, n_head_rows = _head(source, min(n_lines, n_read), options, kind)
                n_lines *= 2
            n_skipped -= head.count("\n") - n_repeated


def _head(source: Source, n_lines: int, options: Options, kind: str) -> tuple[str, int]:
    """Return the whole rows among the first lines, as text, and how many samples they are."""
    ended = [f"{line}\n" for line in source.lines[:n_lines]]
    start = replace(source, text="".join(ended), n_read=None)
    n_rows = len(DataFile.of_source(start, options, kind).table)
    return "".join(ended[: start.n_read]), n_rows
