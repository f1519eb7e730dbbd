"""JSON: one object a line, or one array of objects."""

import json
import re
import warnings
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from .source import Source
from .table import LazyColumns, Options, Table, canonical, plain_cell

# Objects with ever new keys would otherwise make a table of quadratic size.
MAX_KEYS = 1000

_SPACE = re.compile(r"\s*")
_KEY_OF_ROWS = re.compile(r'("[^"\n]{1,80}")\s*:\s*\[\s*[\[{]')
_STRAY_COMMA = re.compile(r"(,\s*[]}]|[]}],)$")
_EXAMPLE = '{"label": "a", "text": "b"}'


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key comes twice")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_fields)


def _row(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"it is a {type(value).__name__}")
    return _fields([(canonical(key), (key, plain_cell(cell))) for key, cell in value.items()])


def read_jsonl(source: Source, options: Options) -> Table:
    table = _tabulate(source, _line_rows(source, options), options)
    if len(table) == 1 and (wrapper := _wrapper(source.text.strip(), options)):
        # It may also be one sample with nested values.
        warnings.warn(f"{source.name} is read as one sample. {wrapper}", UserWarning, stacklevel=2)
    return table


def read_json(source: Source, options: Options) -> Table:
    return _tabulate(source, _array_rows(source, options), options)


def _line_rows(source: Source, options: Options) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in source.filled_lines():
        try:
            yield number, _row(_DECODER.decode(line))
        except (RecursionError, ValueError) as error:
            raise _error(source, options, "jsonl", number, error) from None


def _error(source: Source, options: Options, tried: str, number: int, error: Any) -> ValueError:
    expected = "a JSON array of objects" if tried == "json" else "one JSON object a line"
    cause, column = getattr(error, "msg", error), getattr(error, "colno", 1) - 1
    if cause != error and _STRAY_COMMA.search(error.doc, error.pos - 99, error.pos + 1):
        cause = "a trailing comma; delete it"
    advice = _layout(source, options, tried)
    return source.error(number, f"expected {expected} ({cause}){advice}", column)


def _layout(source: Source, options: Options, tried: str) -> str:
    """Return what the file's first value says of its layout, as sentences to add to an error."""
    text = source.text.strip()
    try:
        value, end = _DECODER.raw_decode(text)
    except (RecursionError, ValueError):
        return ""
    if isinstance(value, list):
        if not all(isinstance(each, dict) for each in value):
            return f". Make each row an object, as in {_EXAMPLE}"
        if end < len(text):
            return ". Put all the objects in one array, or each on a line of its own"
        return "" if tried == "json" else f". For an array, use {options.spell('format', 'json')}"
    if end == len(text) and isinstance(value, dict) and (wrapper := _wrapper(text, options)):
        return f". {wrapper}"
    if text.find("\n", 0, end) >= 0:
        return ". An object takes several lines. Write each on one, as jq -c does"
    return "" if tried == "jsonl" else f". For one a line, use {options.spell('format', 'jsonl')}"


def _wrapper(text: str, options: Options) -> str | None:
    """Return the cause and the cure, if a file's only value holds many rows and is not one."""
    value = json.loads(text)
    if any(canonical(key) in options.header_names and isinstance(value[key], str) for key in value):
        return None
    if keys := _KEY_OF_ROWS.findall(text):
        key = '"data"' if '"data"' in keys else keys[0]
        return f"An object wraps the rows, under {key}. Save them alone, each like {_EXAMPLE}"
    is_one_field = len(value) < 2 and options.header_names.issuperset(map(canonical, value))
    if is_one_field or not all(isinstance(cell, list | dict) for cell in value.values()):
        return None
    return f"An object wraps the rows or columns. Write one row a line, as in {_EXAMPLE}"


def _array_rows(source: Source, options: Options) -> Iterator[tuple[int, dict[str, Any]]]:
    """Decode the objects one at a time, to know the line of each."""
    text = source.text

    def skip_space(position: int) -> int:
        return match.end() if (match := _SPACE.match(text, position)) else position

    start, previous, number = skip_space(0), 0, 1
    try:
        if not text.startswith("[", start):
            raise json.JSONDecodeError("it starts with no '['", text, start)
        end = start = skip_space(start + 1)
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
        raise _error(source, options, "json", getattr(error, "lineno", number), error) from None


def _tabulate(source: Source, rows: Iterable[tuple[int, Any]], options: Options) -> Table:
    """A key costs memory only in the rows that have it, until its column is asked for."""
    numbers = array("q")
    titles: dict[str, str] = {}
    # Flat, as a dict or an int for each row is slow to reach once they outgrow the caches.
    by_key = defaultdict[str, tuple[Any, list[Any]]](lambda: (array("q"), []))
    for index, (number, row) in enumerate(rows):
        numbers.append(number)
        for key, (title, cell) in row.items():
            titles[key] = title
            indices, cells = by_key[key]
            indices.append(index)
            cells.append(cell)
        if len(by_key) > MAX_KEYS:
            raise source.error(number, f"over the limit of {MAX_KEYS:,} different keys. Nest them")
    keys = [k for k, (_, cells) in by_key.items() if type(cells[0]) is dict and "text" in cells[0]]
    if len(keys) == 1 and not (options.columns or "text" in by_key):
        message = f"each row's text is wrapped in {keys[0]!r}. Move it up, as in {_EXAMPLE}"
        warnings.warn(f"{source.name}: {message}", UserWarning, stacklevel=2)
    columns = [partial(_column, *column, len(numbers)) for column in by_key.values()]
    return Table(list(by_key), LazyColumns(columns), source.places(numbers), titles=titles)


def _column(indices: Iterable[int], cells: list[Any], n_rows: int) -> list[Any]:
    if len(cells) == n_rows:
        return cells
    return list(map(dict(zip(indices, cells, strict=True)).get, range(n_rows)))
