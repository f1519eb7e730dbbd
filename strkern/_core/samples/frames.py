"""The one conversion of the columns and tables of pandas, polars and Arrow.

NumPy's own would merge long integers beside a null, drop time zones, and turn a null among Arrow's
categories into a category. narwhals is imported late, since plain lists never need it.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

_LIBRARIES = ("pandas", "polars", "pyarrow", "narwhals", "dask.dataframe")
_MAX_EXACT_INTEGER = 2**53


class Schema(NamedTuple):
    """What a polars or Arrow table said of its columns, which its rows alone may not show."""

    names: list[str]
    categorical: set[str]


def is_table(data: object) -> bool:
    """Return whether it is any library's table. Asking a lazy one itself would start work."""
    return hasattr(type(data), "columns")


def is_frame(data: object) -> bool:
    """Return whether it is a pandas DataFrame. Dask's has the same methods, but is lazy."""
    return is_table(data) and hasattr(data, "iloc") and not hasattr(type(data), "compute")


def is_series(data: object) -> bool:
    return hasattr(data, "iloc") and not is_table(data)


def is_column(data: object) -> bool:
    """Return whether it is a frame library's series, index or array."""
    is_sized = hasattr(data, "__len__") and hasattr(data, "__array__") and not is_table(data)
    return is_sized and (is_series(data) or type(data).__module__.startswith(_LIBRARIES))


def column_values(column: Any, argument: str = "X") -> list[Any]:
    """Return a column's cells as Python values, with None for each null, NaN, NA or NaT."""
    return _values(_series(column, argument))


def as_array(data: Any, argument: str) -> Any:
    """Return a column or table as an array, of objects if need be. Anything else stays."""
    if is_table(data):
        return np.column_stack([_array(series) for _, series in _named_series(data, argument)])
    return _array(_series(data, argument)) if is_column(data) else data


def table_rows(table: Any, argument: str) -> tuple[Any, Schema]:
    """Return a polars or Arrow table as a DataFrame; without pandas, as an array or as dicts."""
    columns = dict(_named_series(table, argument))
    categorical = {name for name in columns if _type_name(columns[name]) in ("Categorical", "Enum")}
    schema = Schema(list(columns), categorical)
    if find_spec("pandas"):
        cells = {name: _pandas_cells(series) for name, series in columns.items()}
        return import_module("pandas").DataFrame(cells), schema
    if columns and all(map(_fits_floats, columns.values())):
        return np.column_stack([series.to_numpy() for series in columns.values()]), schema
    rows = list(zip(*map(_values, columns.values()), strict=True))
    if rows and all(series.dtype.is_numeric() for series in columns.values()):
        return np.array(rows, object), schema
    return [dict(zip(columns, row, strict=True)) for row in rows], schema


def _eager(native: Any, argument: str) -> Any:
    try:
        return import_module("narwhals").from_native(native, eager_only=True, allow_series=True)
    except TypeError:
        problem = f"{argument} is a lazy table or column, or one of an unknown kind"
        cure = "Call its collect() or compute(), or pass one of pandas, polars or Arrow"
        raise TypeError(f"{problem}. {cure}") from None


def _series(column: Any, argument: str) -> Any:
    # narwhals takes neither pandas' indexes and arrays, nor Arrow's arrays of one chunk.
    library = type(column).__module__.partition(".")[0]
    if library == "pandas" and not is_series(column):
        cells = column.to_flat_index() if hasattr(column, "levels") else column
        column = import_module(library).Series(cells)
    elif library == "pyarrow" and not hasattr(column, "chunks"):
        column = import_module(library).chunked_array([column])
    return _eager(column, argument)


def _named_series(table: Any, argument: str) -> list[tuple[Any, Any]]:
    if is_frame(table):
        return [(name, _series(column, argument)) for name, column in table.items()]
    if type(table).__name__ == "RecordBatch":
        table = import_module("pyarrow").table(table)
    return [(series.name, series) for series in _eager(table, argument).iter_columns()]


def _type_name(series: Any) -> str:
    return type(series.dtype).__name__


def _values(series: Any) -> list[Any]:
    is_pandas = series.implementation.is_pandas_like()
    # Without pandas, Arrow refuses a moment with nanoseconds.
    if not is_pandas and _type_name(series) == "Datetime" and series.dtype.time_unit == "ns":
        # Arrow rounds in local time, and refuses the hour that comes twice when summer time ends.
        zone = series.dtype.time_zone
        series = (series.dt.convert_time_zone("UTC") if zone else series).dt.truncate("1us")
        series = series.dt.convert_time_zone(zone) if zone else series
    values: list[Any] = series.to_list()
    if is_pandas:
        for index in np.flatnonzero(series.is_null().to_numpy()).tolist():
            values[index] = None
    if series.dtype.is_float():
        return [value if value == value else None for value in values]
    return values


def _is_plain(series: Any) -> bool:
    """Return whether NumPy has a type of numbers that holds all the cells."""
    is_number = series.dtype.is_float() or series.dtype.is_integer() or series.dtype.is_boolean()
    return bool(is_number and not series.null_count())


def _fits_floats(series: Any) -> bool:
    if series.dtype.is_integer():
        largest = max(-int(series.min() or 0), int(series.max() or 0))
        return largest <= _MAX_EXACT_INTEGER and not series.null_count()
    return bool(series.dtype.is_float())


def _array(series: Any) -> Any:
    is_naive = series.dtype.is_temporal() and not getattr(series.dtype, "time_zone", None)
    if _is_plain(series) or (is_naive and not series.null_count()):
        return series.to_numpy()
    values = _values(series)
    kinds = set(map(type, values))
    if kinds == {int} and max(values) >= 2**63:
        # NumPy would make floats of them.
        return np.array(values, np.uint64 if 0 <= min(values) <= max(values) < 2**64 else object)
    if kinds in ({int}, {float}, {bool}) or (kinds == {list} and _type_name(series) == "Array"):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def _pandas_cells(series: Any) -> Any:
    pandas = import_module("pandas")
    if _is_plain(series) or series.dtype.is_float():
        return series.to_numpy()
    values = _values(series)
    if series.dtype.is_integer():
        return pandas.array(values, "Int64" if series.dtype.is_signed_integer() else "UInt64")
    return pandas.Series(values, dtype=object)
