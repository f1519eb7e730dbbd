"""Digests of kernels and samples that are the same in another process, as a pickle's are not."""

import hashlib
import inspect
import json
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .values import Encoder


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(_Describer().encode(value)).encode()).hexdigest()


class _Describer(Encoder):
    """Also spells what a model file could not hold. Nothing is ever read back from it."""

    def __init__(self) -> None:
        super().__init__()
        self._open: set[int] = set()

    def _set_aside(self, array: Any) -> Any:
        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        return [str(array.dtype), array.shape, hashlib.sha256(content.data).hexdigest()]

    def encode(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            # A dict that was filled from a set has a new order in each process.
            return {"dict": sorted(map(self._all, value.items()), key=repr)}
        return super().encode(value)

    def encode_unknown(self, value: Any) -> Any:
        if id(value) in self._open:
            return {"cycle": None}
        self._open.add(id(value))
        parts = self.encode(_parts(value))
        self._open.remove(id(value))
        return {type(value).__name__: parts}


def _parts(value: Any) -> Any:
    value = inspect.unwrap(value) if hasattr(value, "cache_info") else value
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, type):
        methods = [each for each in vars(value).values() if isinstance(each, FunctionType)]
        return [value.__qualname__, methods if value.__module__ == "__main__" else value.__module__]
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        # A library's globals are its own state, but a script's are the function's parameters.
        is_library = value.__module__ != "__main__" and value.__module__ in sys.modules
        used = {} if is_library else _globals_read(value.__code__, value.__globals__)
        return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used]
    try:
        parts = value.__reduce_ex__(2)
    except TypeError:
        return None  # a lock or an open file, say
    return [list(part) if isinstance(part, Iterator) else part for part in parts]


def _globals_read(code: CodeType, namespace: dict[str, Any]) -> dict[str, Any]:
    found = {name: namespace[name] for name in code.co_names if name in namespace}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            found |= _globals_read(inner, namespace)
    return found
