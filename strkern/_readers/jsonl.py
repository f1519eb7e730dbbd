"""JSON Lines: one object a line."""

import json
from typing import Any

from .source import Source
from .table import Options, Table, canonical

# Objects with ever new keys would otherwise make a table of quadratic size.
MAX_KEYS = 1000


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key comes twice")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_fields)


def read_jsonl(source: Source, options: Options) -> Table:
    rows, names = {}, dict[str, None]()
    for number, line in source.filled_lines():
        try:
            row = _DECODER.decode(line)
            if not isinstance(row, dict):
                raise ValueError(f"it is a {type(row).__name__}")
            rows[number] = _fields([(canonical(key), _cell(value)) for key, value in row.items()])
        except (RecursionError, ValueError) as error:
            problem = "this is an array" if line.startswith("[") else getattr(error, "msg", error)
            raise source.error(number, f"expected one JSON object a line ({problem})") from None
        names |= dict.fromkeys(rows[number])
        if len(names) > MAX_KEYS:
            raise source.error(number, f"over the limit of {MAX_KEYS:,} different keys. Nest them")
    cells = [[row.get(name) for row in rows.values()] for name in names]
    return Table(list(names), cells, source.places(list(rows)))


def _cell(value: Any) -> Any:
    """Single values are strings, as in any other table. Lists may be tokens or vectors."""
    if isinstance(value, int | float):
        return json.dumps(value) if value == value else None
    return value
