"""Parquet, through pyarrow. Sizes are checked before anything is expanded."""

import json
from collections.abc import Callable, Iterator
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
        import pyarrow as pa

        # Not a Python file, which Arrow's threads could still hold when the interpreter exits.
        stream = pa.BufferOutputStream()
        stream.write(data)
        file, batches = _read_batches(name, stream.getvalue(), is_whole=True)
        return name, _table(path, name, file, list(batches), 0, options)


def parquet_batches(path: str, options: Options) -> Iterator[Table]:
    with parsing(path, "a Parquet file", options):
        file, batches = _read_batches(path, path, is_whole=False)
        first = 0
        yield _table(path, path, file, [], first, options)
        for batch in batches:
            yield _table(path, path, file, [batch], first, options)
            first += len(batch)


def _table(
    path: str, name: str, file: Any, batches: list[Any], first: int, options: Options
) -> Table:
    schema = file.schema_arrow
    rows = range(first, first + sum(map(len, batches)))
    implied = _implied_columns(path, file, rows, options)
    kept = {i: field for i, field in enumerate(schema.names) if not field.startswith(_INDEX)}
    columns = [partial(_column, name, batches, i) for i in kept]
    names = list(map(canonical, kept.values()))
    implied = {key: build for key, build in implied.items() if key not in names}
    cells = LazyColumns([*columns, *implied.values()])
    table = Table([*names, *implied], cells, lambda row: f"{name}, row {first + row + 1}")
    table.class_names = _class_names(schema, options.label)
    table.titles = dict(zip(names, kept.values(), strict=True))
    return table


def _read_batches(name: str, content: Any, is_whole: bool) -> tuple[Any, Iterator[Any]]:
    """Return the file and its record batches. The limits are for all, or else for each of them."""
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(content)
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
    if is_whole:
        check_limit(name, max(n_values, metadata.num_rows), MAX_VALUES, "values")
        check_limit(name, n_declared, MAX_BYTES, "bytes")
        check_memory(name, n_declared + 8 * n_values)
    # In a dictionary, a long text that is often repeated is measured without copies.
    file = pq.ParquetFile(content, read_dictionary=sorted(text_columns - delta_columns))
    # A delta-encoded value can be as long as its whole chunk, so few are read at a time.
    n_rows = max(1, MAX_BYTES // max(longest_delta, 1000 if is_whole else 30_000))

    def batches() -> Iterator[Any]:
        n_bytes = 0
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(n_rows, [group], use_threads=False):
                n_bytes = n_bytes * is_whole + sum(map(_expanded_size, batch.columns))
                check_limit(name, n_bytes, MAX_BYTES, "bytes")
                yield batch
        check_memory(name, (_MEMORY_PER_BYTE * n_bytes + _MEMORY_PER_VALUE * n_values) * is_whole)

    return file, batches()


def _implied_columns(path: str, file: Any, rows: range, options: Options) -> dict[str, _Builder]:
    """Return the columns in folders such as ``label=spam``, and pandas' index if it is a range."""
    columns: dict[str, _Builder] = {}
    for folder in Path(path).absolute().parent.parts:
        key, mark, value = folder.partition("=")
        if mark and canonical(key) in options.header_names:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            columns[canonical(key)] = partial(mul, [cell], len(rows))
    # Other tools may have left pandas' metadata stale.
    with suppress(AttributeError, LookupError, OverflowError, TypeError, ValueError):
        [index] = file.schema_arrow.pandas_metadata["index_columns"]
        values = range(index["start"], index["stop"], index["step"])
        name = canonical(index["name"])
        if len(values) == file.metadata.num_rows and name in {"id", *options.header_names}:
            columns[name] = lambda: [str(values[row]) for row in rows]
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
