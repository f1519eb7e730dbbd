"""Parquet, through pyarrow. Sizes are checked before anything is expanded."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from .._core.runtime.machine import require_memory
from .binary import check_limit, load_bytes, parsing, plain_cell
from .lazy import LazyColumns
from .table import Options, Table, canonical

MAX_BYTES, MAX_VALUES = 10**9, 5 * 10**7

_MEMORY_PER_BYTE, _MEMORY_PER_VALUE = 4, 100


def read_parquet(path: str, options: Options) -> tuple[str, Table]:
    name, data = load_bytes(path, options)
    with parsing(name, "a Parquet file", options):
        import pyarrow as pa
        import pyarrow.parquet as pq

        # Not a Python file, which Arrow's threads could still hold when the interpreter exits.
        stream = pa.BufferOutputStream()
        stream.write(data.getbuffer())
        content = stream.getvalue()
        metadata = pq.read_metadata(content)
        n_values = _check_metadata(name, metadata)
        file = pq.ParquetFile(content, read_dictionary=_dictionary_columns(metadata))
        batches, n_bytes = [], 0
        for batch in _batches(file):
            n_bytes += sum(map(_expanded_size, batch.columns))
            check_limit(name, n_bytes, MAX_BYTES, "bytes")
            batches.append(batch)
    needed = _MEMORY_PER_BYTE * n_bytes + _MEMORY_PER_VALUE * n_values
    require_memory(needed, f"Reading {name}", "Split the file.")
    # pandas stores an unnamed index as a column.
    fields = enumerate(file.schema_arrow.names)
    kept = {i: field for i, field in fields if not field.startswith("__index_level_")}
    columns = [partial(_column, name, field, batches, i) for i, field in kept.items()]
    names = list(map(canonical, kept.values()))
    return name, Table(names, LazyColumns(columns), lambda row: f"{name}, row {row + 1}")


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
    needed = n_bytes + 8 * n_values
    require_memory(needed, f"Reading {name}", "Split the file.")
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
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value
    return plain_cell(value)
