"""Samples as the rows of a table: its columns, its missing cells, and rows as plain samples."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from numbers import Integral, Number
from typing import Any

import numpy as np

from .containers import Samples, column_position, is_frame, is_missing, is_sequence, is_series

_TEXT = "text"


def column_names(samples: Samples) -> list[Any]:
    """Return the names of a table's columns, or their positions. Other samples have none."""
    data = samples.data
    if is_frame(data):
        return list(data.columns)
    if isinstance(data, np.ndarray):
        return list(range(data.shape[1]))
    first: Any = data[0] if isinstance(data, list) else None
    if isinstance(first, Mapping):
        return list(dict.fromkeys(chain.from_iterable(filter(_is_mapping, data))))
    is_row = is_sequence(first) and not isinstance(first, np.ndarray)
    return list(getattr(first, "_fields", range(len(first)))) if is_row else []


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
    if isinstance(samples.data, list):
        _refuse_misnamed_fields(samples, fill_values)

    def filled(name: Any) -> list[Any]:
        cells = column_with_gaps(samples, name).data
        return [fill_values[name] if is_missing(cell) else cell for cell in cells]

    if not is_frame(samples.data):
        rows = zip(*map(filled, fill_values), strict=True)
        return Samples([dict(zip(fill_values, row, strict=True)) for row in rows], samples.name)
    table = samples.data.copy(deep=False)
    for name in (name for name, value in fill_values.items() if value is not None):
        position = column_position(list(table.columns), name)
        if table.iloc[:, position].isna().any():
            table.isetitem(position, np.fromiter(filled(name), object, len(table)))
    return Samples(table, samples.name)


def _refuse_misnamed_fields(samples: Samples, names: Mapping[Any, Any]) -> None:
    """Refuse a dict that lacks all the fields, or has one of them in another case."""
    by_lower_case = {name.strip().lower(): name for name in names if isinstance(name, str)}
    for index, row in enumerate(samples.data):
        if not _is_mapping(row) or not (others := row.keys() - names.keys()):
            continue
        meant = {by_lower_case.get(str(field).strip().lower()) for field in others} - {None}
        if len(others) == len(row) or meant - row.keys():
            problem = f"{samples.name(index)} has the fields {list(row)}"
            raise ValueError(f"{problem}, and the model reads {list(names)}. Rename them")


def table_names(table: Any) -> list[Any]:
    """Return the names of a pandas, polars or Arrow table's columns. Anything else has none."""
    if isinstance(table, Samples):
        return table.schema.names if table.schema else table_names(table.data)
    if not hasattr(table, "columns"):
        return []
    return list(table.columns if is_frame(table) else getattr(table, "column_names", table.columns))


def check_positions(names: list[Any], fitted: list[str] | None, positions: Iterable[int]) -> None:
    """Refuse a table in which a column that is read by position has moved. A rename is fine."""
    if not names or fitted is None:
        return
    in_both = set(names) & set(fitted)
    width = min(len(names), len(fitted))
    for i in positions:
        if -width <= i < width and names[i] != fitted[i] and {names[i], fitted[i]} & in_both:
            problem = f"Column {i} of X is {names[i]!r}, but in fit it was {fitted[i]!r}"
            raise ValueError(f"{problem}, and it is read by position. Order the columns as in fit")


def only_columns(data: Any, columns: Iterable[Any] | None) -> Any:
    """Return samples to store, without their index or the columns that are not read."""
    if not is_frame(data):
        if data is None or columns is None:
            return data
        return [_read_fields(row, set(columns)) for row in data]
    table, names = data.reset_index(drop=True), list(data.columns)
    table.attrs = {}
    read = names if columns is None else list(columns)
    if set(read) <= set(names):
        return table.iloc[:, [i for i, name in enumerate(names) if name in read]]
    # A column is read by position, so the others stay, but empty.
    kept = {column_position(names, column) % len(names) for column in read}
    for position in set(range(len(names))) - kept:
        table.isetitem(position, [None] * len(table))
    return table


def _read_fields(row: Any, read: set[Any]) -> Any:
    """Return the fields that are read. In a sequence, None keeps the place of any other."""
    if is_series(row) or isinstance(row, Mapping):
        return {name: value for name, value in row.items() if name in read}
    names = getattr(row, "_fields", range(len(row)))
    fields = [cell if {names[i], i, i - len(row)} & read else None for i, cell in enumerate(row)]
    if hasattr(row, "_fields"):
        return row._make(fields)
    return tuple(fields) if isinstance(row, tuple) else fields


def adapt_samples(samples: Samples, columns: list[Any], reads_text: bool) -> Samples:
    """Return the samples in the form that a model was fitted on. Others are left for it to refuse.

    `columns` are those that the model reads, and none if it reads plain samples. `reads_text` says
    that those samples, or the cells of its one column, are texts.
    """
    if len(columns) == 1:
        return _as_rows(samples, columns[0], reads_text)
    data = samples.data
    if columns or not reads_text:
        return samples
    if is_frame(data):
        if _TEXT not in data.columns:
            reads = f"The model reads plain texts, or a table's column {_TEXT!r}"
            raise TypeError(f"{reads}, and this table has {list(data)}. Pass the texts alone")
        return samples.column(_TEXT)
    if not isinstance(data, list) or set(map(type, data)) <= {str}:
        return samples
    is_row = list(map(has_text_field, data))
    texts = [sample[_TEXT] if is_row[i] else sample for i, sample in enumerate(data)]
    return Samples(texts, lambda i: samples.name(i) + (f"[{_TEXT!r}]" if is_row[i] else ""))


def has_text_field(sample: Any) -> bool:
    """Return whether it is a row with a text. In a bag of counts, "text" is only a word."""
    if not (isinstance(sample, Mapping) or is_series(sample)) or _TEXT not in sample:
        return False
    return is_missing(sample[_TEXT]) or not isinstance(sample[_TEXT], Number | np.bool_)


def _as_rows(samples: Samples, column: Any, reads_text: bool) -> Samples:
    data = samples.data
    # A sequence is tokens or a vector only if it can be no row, and the column held no texts.
    sequences_are_rows = reads_text or isinstance(column, Integral)
    if not isinstance(data, list):
        if is_frame(data) or sequences_are_rows:
            return samples
        data = samples.rows()

    def is_row(sample: Any) -> bool:
        has_names = _is_mapping(sample) or is_series(sample) or hasattr(sample, "_asdict")
        return has_names or (sequences_are_rows and is_sequence(sample))

    rows = [each if type(each) is not str and is_row(each) else {column: each} for each in data]
    return Samples(rows, samples.name)


def one_sample(x: Any, takes_rows: bool) -> Samples:
    """Return the sample to be explained, which may be a table of one row if it `takes_rows`."""
    if isinstance(x, np.void):
        x = dict(zip(x.dtype.names or (), x.item(), strict=True))
    if len(getattr(x, "shape", ())) != 2 or not takes_rows:
        return Samples.one(x)
    if x.shape[0] != 1:
        raise ValueError(f"x has {x.shape[0]} rows; explain takes one sample")
    return replace(Samples.of(x, "x"), name=lambda _: "x")
