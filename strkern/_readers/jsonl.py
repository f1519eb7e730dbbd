"""JSON: one object a line, or one array of objects."""

import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from .source import Source
from .table import LazyColumns, Options, Table, canonical, plain_cell, warn

# Objects with ever new keys would otherwise make a table of quadratic size.
MAX_KEYS = 1000

_BEFORE_ITEM = re.compile(r"\A\s*\[\s*+(?!\])|(?!\A)\s*,\s*")
_AFTER_ITEMS = re.compile(r"(?:\A\s*\[)?\s*(\]\s*)?")
_KEY_OF_ROWS = re.compile(r'("[^"\n]{1,80}")\s*:\s*\[\s*[\[{]')
_STRAY_COMMA = re.compile(r"(,\s*[]}]|[]}],)$")
_EXAMPLE = '{"label": "a", "text": "b"}'


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key comes twice")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_fields)


def read_jsonl(source: Source, options: Options) -> Table:
    table = _tabulate(source, source.filled_lines(), options, "jsonl")
    if len(table) == 1 and (wrapper := _wrapper(source.text.strip(), options)):
        # It may also be one sample with nested values.
        warn(source.name, f"read it as one sample. {wrapper}")
    return table


def read_json(source: Source, options: Options) -> Table:
    return _tabulate(source, _array_items(source.text), options, "json")


def _array_items(text: str) -> Iterator[tuple[int, str]]:
    """Yield each item's first line, and its text."""
    number, start, end, decoder = 1, 0, 0, json.JSONDecoder()
    while gap := _BEFORE_ITEM.match(text, end):
        number, start = number + text.count("\n", start, gap.end()), gap.end()
        _, end = decoder.raw_decode(text, start)
        yield number, text[start:end]
    if (rest := _AFTER_ITEMS.match(text, end)) and not (rest[1] and rest.end() == len(text)):
        raise json.JSONDecodeError("a bracket or a comma is missing", text, rest.end())


def _tabulate(
    source: Source, items: Iterable[tuple[int, str]], options: Options, kind: str
) -> Table:
    """A key costs memory only in the rows that have it, until its column is asked for."""
    numbers, number, titles = array("q"), 1, dict[str, str]()
    # Flat, as a dict or an int for each row is slow to reach once they outgrow the caches.
    by_key = defaultdict[str, tuple[Any, list[Any]]](lambda: (array("q"), []))
    try:
        for number, item in items:
            if not isinstance(row := _DECODER.decode(item), dict):
                raise ValueError(f"it is a {type(row).__name__}")
            for key, title in _fields([(canonical(title), title) for title in row]).items():
                titles[key] = title
                indices, cells = by_key[key]
                indices.append(len(numbers))
                cells.append(plain_cell(row[title]))
            numbers.append(number)
            if len(by_key) > MAX_KEYS:
                raise ValueError(f"over the limit of {MAX_KEYS:,} different keys. Nest them")
    except (RecursionError, ValueError) as error:
        raise _error(source, options, kind, number, error) from None
    keys = [k for k, (_, cells) in by_key.items() if type(cells[0]) is dict and "text" in cells[0]]
    if len(keys) == 1 and not (options.columns or "text" in by_key):
        cure = f"Move it up, as in {_EXAMPLE}"
        warn(source.name, f"each row's text is wrapped in {keys[0]!r}. {cure}")
    columns = [partial(_column, *column, len(numbers)) for column in by_key.values()]
    return Table(list(by_key), LazyColumns(columns), source.places(numbers), titles=titles)


def _column(indices: Iterable[int], cells: list[Any], n_rows: int) -> list[Any]:
    if len(cells) == n_rows:
        return cells
    return list(map(dict(zip(indices, cells, strict=True)).get, range(n_rows)))


def _error(source: Source, options: Options, tried: str, number: int, error: Any) -> ValueError:
    expected = "a JSON array of objects" if tried == "json" else "one JSON object a line"
    number = getattr(error, "lineno", number) if tried == "json" else number
    cause, column = getattr(error, "msg", error), getattr(error, "colno", 1) - 1
    if cause != error and _STRAY_COMMA.search(error.doc, error.pos - 99, error.pos + 1):
        cause = "a trailing comma; delete it"
    advice = _advice(source.text.strip(), options, tried)
    return source.error(number, f"expected {expected} ({cause}){advice}", column)


def _advice(text: str, options: Options, tried: str) -> str:
    """Return sentences to add to an error, if the file's first value shows another layout."""
    try:
        value, end = _DECODER.raw_decode(text)
    except (RecursionError, ValueError):
        return ""
    is_object, is_whole = isinstance(value, dict), end == len(text)
    if is_object and is_whole and (wrapper := _wrapper(text, options)):
        return f". {wrapper}"
    is_array = is_whole and isinstance(value, list) and all(type(row) is dict for row in value)
    if not (is_array or (is_object and "\n" not in text[:end])):
        return f". Make each row an object like {_EXAMPLE}, on a line of its own, as jq -c does"
    found = "json" if is_array else "jsonl"
    return "" if found == tried else f". For this layout, use {options.spell('format', found)}"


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
