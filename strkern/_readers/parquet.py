"""Parquet, through pyarrow. Sizes are checked before anything is expanded."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from operator import mul
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .source import check_limit, check_memory, load_bytes, parsing
from .table import LazyColumns, Options, Table, canonical, plain_cell

MAX_BYTES, MAX_VALUES = 10**9, 5 * 10**7

_MEMORY_PER_BYTE, _MEMORY_PER_VALUE = 4, 100
# pandas stores an unnamed index as such a column.
_INDEX = "__index_level_"
_Builder = Callable[[], list[Any]]


def read_parquet(path: str, options: Options) -> tuple[str, Table]:
    name, data = load_bytes(path, options)
    with parsing(name, "a Parquet file", options):
        schema, batches = _read_batches(name, data)
        implied = _implied_columns(path, schema, sum(map(len, batches)), options)
    kept = {i: field for i, field in enumerate(schema.names) if not field.startswith(_INDEX)}
    columns = [partial(_column, name, batches, i) for i in kept]
    names = list(map(canonical, kept.values()))
    implied = {key: build for key, build in implied.items() if key not in names}
    cells = LazyColumns([*columns, *implied.values()])
    table = Table([*names, *implied], cells, lambda row: f"{name}, row {row + 1}")
    table.class_names = _class_names(schema, options.label)
    table.titles = dict(zip(names, kept.values(), strict=True))
    return name, table


def _read_batches(name: str, data: bytes) -> tuple[Any, list[Any]]:
    """Return the schema and the record batches, if they are within the limits."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Not a Python file, which Arrow's threads could still hold when the interpreter exits.
    stream = pa.BufferOutputStream()
    stream.write(data)
    metadata = pq.read_metadata(content := stream.getvalue())
    n_values = n_declared = longest_delta = 0
    text_columns, delta_columns = set(), set()
    for group, index in product(range(metadata.num_row_groups), range(metadata.num_columns)):
        chunk, width = metadata.row_group(group).column(index), metadata.schema.column(index).length
        n_values += chunk.num_values
        n_declared += max(chunk.total_uncompressed_size, chunk.num_values * width)
        if {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}.intersection(chunk.encodings):
            delta_columns.add(chunk.path_in_schema)
            longest_delta = max(longest_delta, chunk.total_uncompressed_size)
        elif chunk.physical_type == "BYTE_ARRAY":
            text_columns.add(chunk.path_in_schema)
    check_limit(name, max(n_values, metadata.num_rows), MAX_VALUES, "values")
    check_limit(name, n_declared, MAX_BYTES, "bytes")
    check_memory(name, n_declared + 8 * n_values)
    # In a dictionary, a long text that is often repeated is measured without copies.
    file = pq.ParquetFile(content, read_dictionary=sorted(text_columns - delta_columns))
    # A delta-encoded value can be as long as its whole chunk, so few are read at a time.
    n_rows = max(1, MAX_BYTES // max(longest_delta, 1000))
    batches, n_bytes = [], 0
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(n_rows, [group], use_threads=False):
            n_bytes += sum(map(_expanded_size, batch.columns))
            check_limit(name, n_bytes, MAX_BYTES, "bytes")
            batches.append(batch)
    check_memory(name, _MEMORY_PER_BYTE * n_bytes + _MEMORY_PER_VALUE * n_values)
    return file.schema_arrow, batches


def _implied_columns(path: str, schema: Any, n_rows: int, options: Options) -> dict[str, _Builder]:
    """Return the columns in folders such as ``label=spam``, and pandas' index if it is a range."""
    columns: dict[str, _Builder] = {}
    for folder in Path(path).absolute().parent.parts:
        key, mark, value = folder.partition("=")
        if mark and canonical(key) in options.header_names:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            columns[canonical(key)] = partial(mul, [cell], n_rows)
    # Other tools may have left pandas' metadata stale.
    with suppress(AttributeError, LookupError, OverflowError, TypeError, ValueError):
        [index] = schema.pandas_metadata["index_columns"]
        values = range(index["start"], index["stop"], index["step"])
        if len(values) == n_rows and canonical(index["name"]) in {"id", *options.header_names}:
            columns[canonical(index["name"])] = lambda: list(map(str, values))
    return columns


def _class_names(schema: Any, label: str) -> list[str]:
    """Return the names that Hugging Face's datasets stores for numbered labels, if any."""
    with suppress(AttributeError, LookupError, RecursionError, TypeError, ValueError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        [feature] = (value for key, value in features.items() if canonical(key) == label)
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return list(map(str, feature["names"]))
    return []


def _expanded_size(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_expanded_size, array.flatten()))
    return _expanded_size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _column(name: str, batches: list[Any], index: int) -> list[Any]:
    try:
        return [_cell(value) for batch in batches for value in batch.column(index).to_pylist()]
    except (OverflowError, ValueError) as error:
        field = batches[0].schema.names[index]
        raise ValueError(f"{name}: cannot read the column {field!r} ({error})") from None


def _cell(value: Any) -> Any:
    """Some writers store text as bytes."""
    with suppress(UnicodeDecodeError):
        return value.decode() if isinstance(value, bytes) else plain_cell(value)
    return value
