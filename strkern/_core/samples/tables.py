"""Samples that are the rows of a table, in which cells may be missing."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from .containers import Samples, column_position, is_frame, is_missing, is_nltk_tree, is_series


def column_names(samples: Samples) -> list[Any]:
    """Return the names of a table's columns, or their positions. Other samples have none."""
    data = samples.data
    if is_frame(data):
        return list(data.columns)
    if isinstance(data, np.ndarray):
        return list(range(data.shape[1]))
    if not isinstance(data, list):
        return []
    if isinstance(data[0], Mapping):
        return list(dict.fromkeys(chain.from_iterable(filter(_is_mapping, data))))
    if isinstance(data[0], tuple | list) and not is_nltk_tree(data[0]):
        return list(getattr(data[0], "_fields", range(len(data[0]))))
    return []


def _is_mapping(row: Any) -> bool:
    return isinstance(row, dict | Mapping)


def column_with_gaps(samples: Samples, name: Any) -> Samples:
    """Return a column, with None where a dict has no such key."""
    if isinstance(samples.data, list) and all(map(_is_mapping, samples.data)):
        cells = [row.get(name) for row in samples.data]
        return Samples(cells, lambda i: f"{samples.name(i)}[{name!r}]")
    return samples.column(name)


def fill_missing(samples: Samples, fill_values: dict[Any, Any]) -> Samples:
    """Return the rows with these columns' fill values in their missing cells."""
    data = samples.data
    if isinstance(data, list):
        _refuse_misnamed_fields(samples, fill_values)
    columns = {
        name: [value if is_missing(cell) else cell for cell in column_with_gaps(samples, name).data]
        for name, value in fill_values.items()
        if value is not None or not is_frame(data)
    }
    if is_frame(data):
        table = data.copy(deep=False)
        for name, cells in columns.items():
            position = column_position(list(data.columns), name)
            if data.iloc[:, position].isna().any():
                table.isetitem(position, np.fromiter(cells, object, len(cells)))
        return Samples(table, samples.name)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return Samples(rows, samples.name)


def _refuse_misnamed_fields(samples: Samples, names: Mapping[Any, Any]) -> None:
    """Refuse a dict that lacks all the fields, or has one of them in another case."""
    by_lower_case = {name.strip().lower(): name for name in names if isinstance(name, str)}
    for index, row in enumerate(samples.data):
        if not _is_mapping(row) or not (others := row.keys() - names.keys()):
            continue
        meant = {by_lower_case.get(str(field).strip().lower()) for field in others} - {None}
        if len(others) == len(row) or meant - row.keys():
            raise ValueError(
                f"{samples.name(index)} has the fields {list(row)}, and the model reads "
                f"{list(names)}. Rename them"
            )


def table_names(table: Any) -> list[Any]:
    """Return the names of a pandas, polars or Arrow table's columns. Anything else has none."""
    if isinstance(table, Samples):
        return table.schema.names if table.schema else table_names(table.data)
    if not hasattr(table, "columns"):
        return []
    return list(table.columns if is_frame(table) else getattr(table, "column_names", table.columns))


def check_positions(
    names: list[Any], fitted: Sequence[str] | None, positions: Iterable[int]
) -> None:
    """Refuse a table in which a column that is read by position has moved. A rename is fine."""
    if not names or fitted is None:
        return
    in_both = set(names) & set(fitted)
    width = min(len(names), len(fitted))
    for i in positions:
        if -width <= i < width and names[i] != fitted[i] and {names[i], fitted[i]} & in_both:
            raise ValueError(
                f"Column {i} of X is {names[i]!r}, but in fit it was {fitted[i]!r}, and the "
                "kernel reads it by position. Put the columns in the order that they had in fit"
            )


def only_columns(data: Any, columns: Iterable[Any] | None) -> Any:
    """Return samples to store, without their index or the columns that are not read."""
    if is_frame(data):
        table = data if columns is None else _read_columns(data, list(columns))
        table = table.reset_index(drop=True)
        table.attrs = {}
        return table
    if data is None or columns is None:
        return data
    return [_read_fields(row, list(columns)) for row in data]


def _read_columns(table: Any, read: list[Any]) -> Any:
    """Return the columns that are read. If any is read by position, the others stay, but empty."""
    names = list(table.columns)
    if set(read) <= set(names):
        return table.iloc[:, [i for i, name in enumerate(names) if name in read]]
    kept = {column_position(names, column) % len(names) for column in read}
    blanked = table.copy(deep=False)
    for position in set(range(len(names))) - kept:
        blanked.isetitem(position, [None] * len(table))
    return blanked


def _read_fields(row: Any, read: list[Any]) -> Any:
    """Return the fields that are read. In a sequence, None keeps the place of any other."""
    if is_series(row) or isinstance(row, Mapping):
        return {name: value for name, value in row.items() if name in read}
    names = getattr(row, "_fields", range(len(row)))
    fields = [
        value if {names[i], i, i - len(row)} & {*read} else None for i, value in enumerate(row)
    ]
    if hasattr(row, "_fields"):
        return row._make(fields)
    return tuple(fields) if isinstance(row, tuple) else fields
