"""JSON: one object a line, or one array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from .binary import plain_cell
from .lazy import LazyColumns
from .source import Source
from .table import Options, Table, canonical

# Objects with ever new keys would otherwise make a table of quadratic size.
MAX_KEYS = 1000

_SPACE = re.compile(r"\s*")


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key comes twice")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_fields)


def _row(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"it is a {type(value).__name__}")
    return _fields([(canonical(key), plain_cell(cell)) for key, cell in value.items()])


def read_jsonl(source: Source, options: Options) -> Table:
    return _tabulate(source, _line_rows(source, options))


def read_json(source: Source, options: Options) -> Table:
    return _tabulate(source, _array_rows(source, options))


def _line_rows(source: Source, options: Options) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in source.filled_lines():
        try:
            yield number, _row(_DECODER.decode(line))
        except (RecursionError, ValueError) as error:
            problem = f"expected one JSON object a line ({getattr(error, 'msg', error)})"
            if line.lstrip().startswith("["):
                problem = (
                    "expected one JSON object a line (this is an array). For an array of objects, "
                    f"use {options.spell('format', 'json')}"
                )
            raise source.error(number, problem) from None


def _array_rows(source: Source, options: Options) -> Iterator[tuple[int, dict[str, Any]]]:
    """Decode the objects one at a time, to know the line of each."""
    text = source.text

    def skip_space(position: int) -> int:
        return match.end() if (match := _SPACE.match(text, position)) else position

    start, previous, number = skip_space(0), 0, 1
    if not text.startswith("[", start):
        hint = f"For one object a line, use {options.spell('format', 'jsonl')}"
        raise source.error(1, f"expected a JSON array of objects. {hint}")
    end = start = skip_space(start + 1)
    try:
        while not text.startswith("]", end):
            number, previous = number + text.count("\n", previous, start), start
            value, end = _DECODER.raw_decode(text, start)
            yield number, _row(value)
            end = skip_space(end)
            if not text.startswith((",", "]"), end):
                raise json.JSONDecodeError("no ',' or ']' follows an object", text, end)
            start = skip_space(end + 1)
        if (rest := skip_space(end + 1)) < len(text):
            raise json.JSONDecodeError("something follows the array", text, rest)
    except (RecursionError, ValueError) as error:
        problem = f"expected a JSON array of objects ({getattr(error, 'msg', error)})"
        raise source.error(getattr(error, "lineno", number), problem) from None


def _tabulate(source: Source, rows: Iterable[tuple[int, dict[str, Any]]]) -> Table:
    """A key costs memory only in the rows that have it, until its column is asked for."""
    numbers, by_key = list[int](), dict[str, dict[int, Any]]()
    for index, (number, row) in enumerate(rows):
        numbers.append(number)
        for key, cell in row.items():
            by_key.setdefault(key, {})[index] = cell
        if len(by_key) > MAX_KEYS:
            raise source.error(number, f"over the limit of {MAX_KEYS:,} different keys. Nest them")
    columns = [partial(_column, cells, len(numbers)) for cells in by_key.values()]
    return Table(list(by_key), LazyColumns(columns), source.places(numbers))


def _column(cells: dict[int, Any], n_rows: int) -> list[Any]:
    return list(map(cells.get, range(n_rows)))
