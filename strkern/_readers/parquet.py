"""Parquet, through pyarrow. Sizes are checked before anything is expanded."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from operator import mul
from pathlib import Path
from typing import Any

from .._core.runtime.machine import require_memory
from .source import check_limit, load_bytes, parsing
from .table import LazyColumns, Options, Table, canonical, plain_cell

MAX_BYTES, MAX_VALUES = 10**9, 5 * 10**7

_MEMORY_PER_BYTE, _MEMORY_PER_VALUE = 4, 100


def read_parquet(path: str, options: Options) -> tuple[str, Table]:
    name, data = load_bytes(path, options)
    with parsing(name, "a Parquet file", options):
        import pyarrow as pa
        import pyarrow.parquet as pq

        # Not a Python file, which Arrow's threads could still hold when the interpreter exits.
        stream = pa.BufferOutputStream()
        stream.write(data)
        content = stream.getvalue()
        metadata = pq.read_metadata(content)
        n_values = _check_metadata(name, metadata)
        file = pq.ParquetFile(content, read_dictionary=_dictionary_columns(metadata))
        batches, n_bytes = [], 0
        for batch in _batches(file):
            n_bytes += sum(map(_expanded_size, batch.columns))
            check_limit(name, n_bytes, MAX_BYTES, "bytes")
            batches.append(batch)
        implied = _implied_columns(path, file, options)
    needed = _MEMORY_PER_BYTE * n_bytes + _MEMORY_PER_VALUE * n_values
    require_memory(needed, f"Reading {name}", "Split the file.")
    # pandas stores an unnamed index as a column.
    fields = enumerate(file.schema_arrow.names)
    kept = {i: field for i, field in fields if not field.startswith("__index_level_")}
    columns = [partial(_column, name, field, batches, i) for i, field in kept.items()]
    names = list(map(canonical, kept.values()))
    implied = {key: build for key, build in implied.items() if key not in names}
    cells = LazyColumns([*columns, *implied.values()])
    table = Table([*names, *implied], cells, lambda row: f"{name}, row {row + 1}")
    table.class_names = _class_names(file.schema_arrow, options.label)
    table.titles = {canonical(field): field for field in kept.values()}
    return name, table


def _implied_columns(path: str, file: Any, options: Options) -> dict[str, Callable[[], list[Any]]]:
    """Return the columns in folders such as ``label=spam``, and pandas' index if it is a range."""
    n_rows = file.metadata.num_rows
    columns: dict[str, Callable[[], list[Any]]] = {}
    for folder in (each for each in Path(path).absolute().parent.parts if "=" in each):
        import pyarrow as pa
        import pyarrow.dataset as ds

        if canonical(key := folder.partition("=")[0]) in options.header_names:
            partition = ds.HivePartitioning(pa.schema({key: pa.string()})).parse(f"/{folder}/")
            columns[canonical(key)] = partial(mul, [ds.get_partition_keys(partition)[key]], n_rows)
    # Other tools may have left pandas' metadata stale.
    with suppress(AttributeError, LookupError, OverflowError, TypeError, ValueError):
        [index] = file.schema_arrow.pandas_metadata["index_columns"]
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


def _chunks(metadata: Any) -> Iterator[tuple[Any, Any]]:
    """The description of each column, with that of its part in each row group."""
    schema = metadata.schema
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        yield from ((schema.column(i), group.column(i)) for i in range(group.num_columns))


def _check_metadata(name: str, metadata: Any) -> int:
    """Return the number of values, if the sizes that the file declares are within the limits."""
    n_values = n_bytes = 0
    for column, chunk in _chunks(metadata):
        n_values += chunk.num_values
        n_bytes += max(chunk.total_uncompressed_size, chunk.num_values * column.length)
    check_limit(name, max(n_values, metadata.num_rows), MAX_VALUES, "values")
    check_limit(name, n_bytes, MAX_BYTES, "bytes")
    require_memory(n_bytes + 8 * n_values, f"Reading {name}", "Split the file.")
    return n_values


def _is_delta(chunk: Any) -> bool:
    return any(each.startswith("DELTA") and "BYTE_ARRAY" in each for each in chunk.encodings)


def _dictionary_columns(metadata: Any) -> list[str]:
    """Those of text, so that a long text that is often repeated is measured without copies."""
    chunks = [chunk for _, chunk in _chunks(metadata) if chunk.physical_type == "BYTE_ARRAY"]
    delta = {chunk.path_in_schema for chunk in chunks if _is_delta(chunk)}
    return sorted({chunk.path_in_schema for chunk in chunks} - delta)


def _batches(file: Any) -> Iterator[Any]:
    """A delta-encoded value can be as long as its whole chunk, so few are read at a time."""
    sizes = (c.total_uncompressed_size for _, c in _chunks(file.metadata) if _is_delta(c))
    n_rows = max(1, MAX_BYTES // max(max(sizes, default=0), 1000))
    for group in range(file.num_row_groups):
        yield from file.iter_batches(n_rows, [group], use_threads=False)


def _expanded_size(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_expanded_size, array.flatten()))
    return _expanded_size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _column(name: str, field: str, batches: list[Any], index: int) -> list[Any]:
    values = (value for batch in batches for value in batch.column(index).to_pylist())
    try:
        return [_cell(value) for value in values]
    except (OverflowError, ValueError) as error:
        raise ValueError(f"{name}: cannot read the column {field!r} ({error})") from None


def _cell(value: Any) -> Any:
    """Some writers store text as bytes."""
    with suppress(UnicodeDecodeError):
        return value.decode() if isinstance(value, bytes) else plain_cell(value)
    return value
