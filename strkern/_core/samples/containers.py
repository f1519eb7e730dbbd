"""The containers that samples come in, read by row, with a name for each sample in errors."""

import reprlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import chain, islice
from numbers import Integral
from operator import length_hint
from typing import Any

import numpy as np

from ..runtime import Integers
from .frames import Schema, column_values, is_column, is_table, table_rows
from .frames import is_frame as is_frame
from .frames import is_series as is_series

_TINY_COUNT, _TINY_BULK = 100, 2000
_PARTS_FOR_THE_BULK = 64


class TreeBase:
    """What code outside the tree family may know of `Tree`: it is one sample, of some nodes."""

    __slots__ = ()
    _size: int

    def _flat(self) -> tuple[list[str], Sequence[int]]:
        """Return the labels in preorder, and the sizes of their subtrees."""
        raise NotImplementedError


def is_nltk_tree(sample: object) -> bool:
    return isinstance(sample, list) and callable(getattr(sample, "label", None))


def is_sequence(sample: object) -> bool:
    return isinstance(sample, tuple | list | np.ndarray) and not is_nltk_tree(sample)


def is_sparse(data: object) -> bool:
    """Return whether it is a SciPy sparse matrix, without importing SciPy to find out."""
    # Another thread may be halfway through importing it.
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return issparse is not None and bool(issparse(data))


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def describe(value: object) -> str:
    return str(value) if is_missing(value) else f"{reprlib.repr(value)} ({type(value).__name__})"


@dataclass(frozen=True, eq=False)
class Samples:
    """One argument's samples: a list, a DataFrame, an array of rows or a CSR matrix."""

    data: Any
    name: Callable[[int], str]
    schema: Schema | None = None

    @classmethod
    def of(cls, X: Any, argument: str = "X") -> "Samples":
        if isinstance(X, Samples):
            return X
        schema = None
        if is_table(X) and not is_frame(X):
            X, schema = table_rows(X, argument)
        elif type(X) is not list and not is_frame(X):
            X = _as_rows(X, argument)
        return cls(X, lambda i: f"{argument}[{i}]", schema)

    @classmethod
    def one(cls, sample: Any, argument: str = "x") -> "Samples":
        return cls([sample], lambda _: argument)

    def __len__(self) -> int:
        return len(self.data) if isinstance(self.data, list) else int(self.data.shape[0])

    def take(self, indices: Integers | slice) -> "Samples":
        chosen = np.arange(*indices.indices(len(self))) if isinstance(indices, slice) else indices
        if isinstance(self.data, list):
            data = list(map(self.data.__getitem__, chosen.tolist()))
        else:
            data = self.data.iloc[chosen] if is_frame(self.data) else self.data[chosen]
        return Samples(data, lambda i: self.name(int(chosen[i])), self.schema)

    def bulk(self) -> float:
        """Return roughly how many symbols, nodes or numbers they hold, judged from some of them."""
        some = self.take(slice(None, None, len(self) // 100 + 1)).rows()
        return sum(map(_bulk, some)) * len(self) / max(len(some), 1)

    def objects(self) -> list[Any]:
        """Return the samples, for a kernel that reads one sequence, tree or graph from each."""
        if isinstance(data := self.data, list):
            return data
        if is_frame(data):
            table = f"a table with the columns {reprlib.repr(list(data.columns))}"
            raise TypeError(f"The samples are {table}. Choose one with kernel.on(column)")
        if is_sparse(data):
            raise TypeError("The samples are a sparse matrix, which only a vector kernel reads")
        if data.ndim == 2 and data.shape[1] == 1 and data.dtype.kind in "OSUT":
            raise TypeError(
                "The samples are a 2-D array with one column, where each row would be one token. "
                "Choose the column with kernel.on(column), here .on(0), or pass a 1-D array"
            )
        return list(data)

    def rows(self) -> list[Any]:
        """Return the samples, whatever they are. A DataFrame's are Series."""
        if is_frame(self.data):
            # In one row of floats, long integers would be rounded.
            table = self.data.astype(object) if len(set(self.data.dtypes)) > 1 else self.data
            return [row for _, row in table.iterrows()]
        if is_sparse(self.data):
            return [self.data[[i]] for i in range(len(self))]
        return list(self.data)

    def with_fields(self, columns: Iterable[Any]) -> "Samples":
        """Return the rows as dicts, if they are a table's array and any column is a name."""
        is_array = isinstance(self.data, np.ndarray)
        if not (self.schema and is_array and any(isinstance(each, str) for each in columns)):
            return self
        rows = [dict(zip(self.schema.names, row, strict=True)) for row in self.data.tolist()]
        return replace(self, data=rows)

    def column(self, column: Any) -> "Samples":
        """Return one field of each sample, or a list of fields as one vector."""
        if isinstance(column, list):
            values = self._fields(column)
        elif is_frame(self.data):
            position = column_position(list(self.data.columns), column)
            values = column_values(self.data.iloc[:, position])
        else:
            rows = self.with_fields([column]).data
            if is_sparse(rows):
                raise TypeError("A sparse matrix has no fields; slice its columns instead")
            values = [
                row[column] if type(row) is dict and column in row else self._field(row, column, i)
                for i, row in enumerate(rows)
            ]
        return Samples(values, lambda i: f"{self.name(i)}[{column!r}]")

    def _fields(self, columns: list[Any]) -> list[Any]:
        if is_frame(self.data):
            names = list(self.data.columns)
            chosen = self.data.iloc[:, [column_position(names, column) for column in columns]]
            if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in chosen.dtypes):
                return list(np.ascontiguousarray(chosen))
        return list(map(list, zip(*(self.column(each).data for each in columns), strict=True)))

    def _field(self, row: Any, column: Any, index: int) -> Any:
        if hasattr(row, "_asdict") and isinstance(column, str):
            row = row._asdict()
        if is_series(row):
            row = row.to_dict()
        if isinstance(row, dict | Mapping):
            if column in row:
                return row[column]
            fields = f"its fields are {list(row)}"
        elif is_sequence(row):
            if isinstance(column, Integral) and -len(row) <= int(column) < len(row):
                return row[int(column)]
            fields = f"it has {len(row)}, numbered from 0"
        else:
            needs = f".on({column!r}) needs the rows of a DataFrame, dicts or tuples"
            raise TypeError(f"{self.name(index)} is {describe(row)}; {needs}")
        raise ValueError(f"{self.name(index)} has no field {column!r}; {fields}")


def _bulk(sample: Any, depth: int = 3) -> int:
    if isinstance(sample, TreeBase):
        return sample._size
    if depth and (isinstance(sample, dict | list | tuple) or is_series(sample)):
        parts = sample.values() if isinstance(sample, dict) else sample
        # A long list is judged by its start: reading every token would cost more than the kernel.
        first = [_bulk(part, depth - 1) for part in islice(parts, _PARTS_FOR_THE_BULK)]
        return sum(first) * len(parts) // max(len(first), 1)
    return int(sample.size) if is_sparse(sample) else length_hint(sample, 1)


def column_position(names: list[Any], column: Any) -> int:
    """Return where a table has a column, which is given by its name or else by its position."""
    if names.count(column) > 1:
        raise ValueError(f"The table has several columns named {column!r}; rename all but one")
    if column in names:
        return names.index(column)
    if not (isinstance(column, Integral) and -len(names) <= int(column) < len(names)):
        raise ValueError(f"The table has no column {column!r}; its columns are {names}")
    return int(column)


def _as_rows(X: Any, argument: str) -> Any:
    if is_column(X):
        return column_values(X, argument)
    if is_sparse(X) and X.ndim == 2:
        return import_module("scipy.sparse").csr_array(X)
    lone = (str, bytes, bytearray, Mapping, TreeBase)
    if isinstance(X, lone) or is_nltk_tree(X) or hasattr(X, "edges"):
        problem = f"{argument} is one {type(X).__name__}; expected a list of samples"
        raise TypeError(f"{problem}. Pass [{argument}], or for two samples, use kernel.pair(x, z)")
    if isinstance(X, Set):
        raise TypeError(f"{argument} is a set, whose samples have no order; pass a list")
    if np.ma.is_masked(X):
        raise ValueError(f"{argument} has masked values. Drop them, or use its filled(value)")
    if hasattr(X, "__array__") and (X := np.asarray(X)).ndim > 0:
        if X.dtype.names:
            return [dict(zip(X.dtype.names, row, strict=True)) for row in X.tolist()]
        # In nanoseconds, dates and durations would become plain numbers.
        X = X.astype(f"{X.dtype.kind}8[us]") if X.dtype.kind in "mM" else X
        return X.tolist() if X.ndim == 1 else X
    if not isinstance(X, Iterable) or isinstance(X, np.ndarray):
        raise TypeError(f"{argument} is {describe(X)}; expected a list of samples")
    return list(X)


def are_tiny(*arguments: Samples | None) -> bool:
    """Return whether any kernel's work on them is over in about a millisecond."""
    parts = [samples for samples in arguments if samples is not None]
    if sum(map(len, parts)) > _TINY_COUNT or not all(isinstance(p.data, list) for p in parts):
        return False
    return sum(_bulk(sample) for samples in parts for sample in samples.data) <= _TINY_BULK


NO_SAMPLES = Samples.of([])


@dataclass(frozen=True, eq=False)
class Corpus:
    """The samples of one matrix, numbered columns first. Without `rows`, it is symmetric.

    If it `is_paired`, only the value of each row with the column of the same index is wanted.
    """

    columns: Samples
    rows: Samples | None = None
    is_paired: bool = False

    @property
    def parts(self) -> tuple[Samples, ...]:
        return (self.columns,) if self.rows is None else (self.columns, self.rows)

    @property
    def n_columns(self) -> int:
        return len(self.columns)

    @property
    def first_row(self) -> int:
        return 0 if self.rows is None else self.n_columns

    @property
    def n_pairs(self) -> int:
        n = self.n_columns
        if self.is_paired:
            return n
        return n * (n + 1) // 2 if self.rows is None else n * len(self.rows)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(part.objects() for part in self.parts)

    def name(self, index: int) -> str:
        if self.rows is None or index < self.n_columns:
            return self.columns.name(index)
        return self.rows.name(index - self.n_columns)

    def map(self, change: Callable[[Samples], Samples]) -> "Corpus":
        columns = change(self.columns)
        return Corpus(columns, None if self.rows is None else change(self.rows), self.is_paired)

    def refuse(self, index: int, sample: object, expected: str) -> TypeError:
        """Return the error for a sample of the wrong type."""
        hint = "Drop or fill missing values, and convert any others"
        if isinstance(sample, Mapping):
            hint = "Choose a field with kernel.on(column)"
        return TypeError(f"{self.name(index)} is {describe(sample)}; expected {expected}. {hint}")
