"""Models, parameters and samples as JSON, with their arrays set aside.

None, bools, numbers, strings and lists are themselves. Anything else is an object of one key, which
names its kind. Only the kinds here can be read, so a file cannot make `load` call anything else.
"""

import base64
import os
from collections.abc import Callable, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from .._core.kernel import Kernel
from .._core.samples import describe, is_frame, is_missing, is_nltk_tree
from .._core.samples.cells import is_known_by_its_text
from .._core.samples.containers import is_series
from .._graphs.graph import Graph
from .._kmers.kernels import LsgkmKernel
from .._learners.base import KernelEstimator
from .._lexicon.lexicons import VectorSimilarity, WordNetSimilarity
from .._trees.tree import Tree, from_nltk
from .._vectors.standardized import StandardizedKernel


def _public_class(name: str) -> Any:
    # Users get these from load_lsgkm and from fit.
    private = {cls.__name__: cls for cls in (LsgkmKernel, StandardizedKernel)}
    cls = private.get(name) or getattr(import_module("strkern"), name, None)
    return cls if isinstance(cls, type) and issubclass(cls, Kernel | KernelEstimator) else None


def _is_fitted_attribute(name: str) -> bool:
    is_public = name.endswith("_") and not name.startswith("_")
    return is_public or name in ("_primal", "_dual", "_text_columns")


class _Record(tuple[Any, ...]):
    """Stands for a named tuple. Making a real one would compile the file's names."""

    _fields: list[str]

    def _make(self, items: list[Any]) -> "_Record":
        return _record(self._fields, items)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))


def _record(fields: list[str], items: list[Any]) -> _Record:
    record = _Record(items)
    record._fields = fields
    return record


class ValueEncoder:
    def __init__(self) -> None:
        self.arrays: list[Any] = []
        self._numbers: dict[int, int] = {}

    def _set_aside(self, array: Any) -> int:
        """An array that appears twice, as a lexicon's does, is stored once."""
        if self._numbers.setdefault(id(array), len(self.arrays)) == len(self.arrays):
            self.arrays.append(array)
        return self._numbers[id(array)]

    def _all(self, values: Any) -> list[Any]:
        return [value if type(value) is str else self.encode(value) for value in values]

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic() if value.dtype.kind in "biufSU":
                return self.encode(float(value) if value.dtype.kind == "f" else value.item())
            case None | bool() | int() | float() | str():
                return value
            case bytes() | bytearray():
                return {"bytes": base64.b64encode(value).decode()}
            case Tree():
                return {"tree": value.__getstate__()}
            case list():
                return self.encode(from_nltk(value)) if is_nltk_tree(value) else self._all(value)
            case tuple():
                fields, items = getattr(value, "_fields", None), self._all(value)
                return {"tuple": items} if fields is None else {"record": [list(fields), items]}
            case Set():
                kind = "frozenset" if isinstance(value, frozenset) else "set"
                return {kind: sorted(self._all(value), key=repr)}
            case Mapping():
                return {"dict": [self._all(value), self._all(value.values())]}
            case np.ndarray() if value.dtype.hasobject:
                return {"objects": [value.shape, self._all(value.flat)]}
            case np.ndarray():
                return {"array": self._set_aside(value)}
            case Graph():
                return {"graph": self._all([value.labels, value.edges, value.edge_labels])}
            case VectorSimilarity():
                return {"vectors": self._all(value.__getstate__())}
            case WordNetSimilarity():
                return {"wordnet": value.path}
            case np.random.RandomState():
                return {"random": self.encode(value.get_state(legacy=False))}
            case _ if _public_class(type(value).__name__) is type(value):
                return {"estimator": self._estimator(value)}
        if sparse.issparse(value):
            rows = sparse.csr_array(value)
            return {"sparse": self._all([rows.data, rows.indices, rows.indptr, rows.shape])}
        if is_frame(value):
            columns = [column.tolist() for _, column in value.items()]
            return {"table": [self._all(value.columns), self._all(columns), len(value)]}
        if is_series(value):
            return {"series": [self._all(value.tolist()), self._all(value.index)]}
        if hasattr(type(value), "is_multigraph"):
            nodes, edges = list(value.nodes(data=True)), list(value.edges(data=True))
            return {"networkx": self._all([nodes, edges])}
        return None if is_missing(value) else self.encode_unknown(value)

    def encode_unknown(self, value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if is_known_by_its_text(value):
            return str(value)
        if isinstance(value, timedelta):
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
        if isinstance(value, Decimal):
            return {"decimal": str(value)}
        for kind in time, datetime, date:
            if isinstance(value, kind):
                return {kind.__name__: value.isoformat()}
        problem = f"The model holds {describe(value)}, which strkern.save cannot store"
        raise ValueError(f"{problem}, since loading runs no code. Use pickle for this model")

    def _estimator(self, model: Any) -> Any:
        parameters = {k: self.encode(v) for k, v in model.get_params(deep=False).items()}
        state = model.__getstate__() if isinstance(model, KernelEstimator) else vars(model)
        fitted = {name: self.encode(state[name]) for name in filter(_is_fitted_attribute, state)}
        return [type(model).__name__, parameters, fitted]


def decode(value: Any, read_array: Callable[[int], Any]) -> Any:
    if isinstance(value, list):
        return [each if type(each) is str else decode(each, read_array) for each in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    if kind == "array":
        return read_array(content)
    if kind != "estimator":
        return _MAKERS[kind](decode(content, read_array))
    name, parameters, fitted = content
    if _public_class(name) is None or not all(map(_is_fitted_attribute, fitted)):
        raise ValueError(f"{name!r} with {list(fitted)} is no strkern model")
    model = _public_class(name)(**{k: decode(v, read_array) for k, v in parameters.items()})
    model.__setstate__({k: decode(v, read_array) for k, v in fitted.items()})
    return model


def _with_state(value: Any, state: Any) -> Any:
    value.__setstate__(state)
    return value


def _wordnet(path: str | None) -> WordNetSimilarity:
    """As after pickle, WordNet is not looked for until it is used."""
    similarity = WordNetSimilarity.__new__(WordNetSimilarity)
    vars(similarity).update(path=path)
    return similarity


def _objects(shape: list[int], values: list[Any]) -> Any:
    return np.fromiter(values, object, len(values)).reshape(shape)


def _sparse(data: Any, indices: Any, starts: Any, shape: tuple[int, ...]) -> Any:
    rows = sparse.csr_array((data, indices, starts), shape)
    rows.check_format(full_check=True)
    return rows


def _table(names: list[Any], columns: list[Any], n_rows: int) -> Any:
    pandas, typed = import_module("pandas"), {}
    for number, column in enumerate(columns):
        cells = _objects([n_rows], column or [None] * n_rows)
        kinds = set(map(type, cells))
        # Left to itself, pandas may keep strings in Arrow, which refuses lone surrogates.
        # Beside a null, integers would become floats, and long ones would be rounded.
        stays = isinstance(next(iter(cells), ""), str) or (int in kinds and len(kinds) > 1)
        series = pandas.Series(cells, dtype=object)
        typed[number] = series if stays else series.infer_objects()
    return pandas.DataFrame(typed).set_axis(names, axis=1)


def _networkx(nodes: list[Any], edges: list[Any]) -> Any:
    graph = import_module("networkx").Graph()
    graph.update(edges, nodes)
    return graph


_MAKERS: dict[str, Callable[[Any], Any]] = {
    "bytes": base64.b64decode,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda content: timedelta(*content),
    "decimal": Decimal,
    "tuple": tuple,
    "record": lambda content: _record(*content),
    "set": set,
    "frozenset": frozenset,
    "dict": lambda content: dict(zip(*content, strict=True)),
    "objects": lambda content: _objects(*content),
    "sparse": lambda content: _sparse(*content),
    "tree": lambda state: _with_state(Tree.__new__(Tree), state),
    "graph": lambda content: Graph(*content),
    "networkx": lambda content: _networkx(*content),
    "table": lambda content: _table(*content),
    "series": lambda content: import_module("pandas").Series(*content),
    "vectors": lambda state: _with_state(VectorSimilarity.__new__(VectorSimilarity), state),
    "wordnet": _wordnet,
    "random": lambda state: _with_state(np.random.RandomState(), state),
}
