"""Digests of kernels and samples that are the same in another process, as a pickle's are not.

Progress files hold the plain digests, so those must stay as they are. What they leave out, such as
the module of a function or the class of a dict, goes into a second, detailed digest.
"""

import copyreg
import hashlib
import inspect
import json
import pickle
import sys
from collections.abc import Iterator, Mapping, Set
from enum import Enum
from functools import cached_property
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from .values import ValueEncoder

_CONTAINERS = (str, bytes, bytearray, int, float, list, tuple, Set, Mapping, np.ndarray)
# The encoding of these packages' values already says what they are.
_SPELLED = frozenset({"builtins", "numpy", "pandas", "scipy", "strkern"})
# Since Python 3.14 a class has such a function, which closes over the class's line number.
_ANNOTATORS = ("__annotate__", "__annotate_func__")


class Describer(ValueEncoder):
    """Also spells what a model file could not hold. Nothing is ever read back from it.

    `unknown` names all that it could not spell. Unless that is empty, equal digests prove nothing.
    """

    _numbers_cycles = False

    def __init__(self) -> None:
        super().__init__()
        self.unknown: set[str] = set()
        self._open: list[int] = []

    def digest(self, value: Any) -> str:
        try:
            text = json.dumps(self.encode(value))
        # A user's object can raise anything, and a list can hold itself.
        except Exception as error:
            self.unknown.add(f"an object whose inspection raised {type(error).__name__}")
            self._open.clear()
            text = ""
        return hashlib.sha256(text.encode()).hexdigest()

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
            return {"cycle": self._open.index(id(value)) if self._numbers_cycles else None}
        self._open.append(id(value))
        parts = self.encode(self._parts(value))
        self._open.pop()
        return {type(value).__name__: parts}

    def _parts(self, value: Any) -> Any:
        value = inspect.unwrap(value) if hasattr(value, "cache_info") else value
        match value:
            case ModuleType() if sys.modules.get(value.__name__) is value:
                return value.__name__
            case CodeType():
                return [value.co_code, value.co_consts, value.co_names]
            case type():
                return _class_parts(value)
            case FunctionType():
                return _function_parts(value)
            case staticmethod() | classmethod():
                return value.__func__
            case property():
                return [value.fget, value.fset]
            case cached_property():
                return value.func
        try:
            return _reduced(value)
        except Exception:
            self.unknown.add(f"an object of type {type(value).__name__}")
            return None


class DetailedDescriber(Describer):
    """Tells apart values that the plain spelling would not."""

    _numbers_cycles = True

    def __init__(self) -> None:
        super().__init__()
        self._classes: dict[type, str] = {}

    def encode(self, value: Any) -> Any:
        cls, spelled = type(value), super().encode(value)
        if isinstance(value, np.ma.MaskedArray):
            return [spelled, self.encode(np.ma.getmaskarray(value))]
        if str(cls.__module__).partition(".")[0] in _SPELLED or id(value) in self._open:
            return spelled
        if isinstance(value, _CONTAINERS):
            state = [getattr(value, "__dict__", None), getattr(value, "default_factory", None)]
        else:
            state = [value.graph] if hasattr(value, "is_multigraph") else []
        self._open.append(id(value))
        details = self._all(state)
        self._open.pop()
        return {"instance": [spelled, self._class(cls), details]}

    def _class(self, cls: type) -> Any:
        """A million samples of one class describe it once."""
        if self._open:
            return self.encode_unknown(cls)
        if cls not in self._classes:
            self._classes[cls] = self.digest(cls)
        return self._classes[cls]

    def _parts(self, value: Any) -> Any:
        parts = super()._parts(value)
        match value:
            case CodeType():
                counts = value.co_argcount, value.co_kwonlyargcount
                return [parts, counts, value.co_varnames, value.co_exceptiontable]
            case type() if _is_users(value):
                return [parts, value.__bases__, _members(value)]
            case FunctionType():
                return [parts, value.__module__]
            case MethodType():
                return [parts, value.__func__]
        if isinstance(parts, list) and type(value) in copyreg.dispatch_table:
            return [parts, copyreg.dispatch_table[type(value)](value)]
        if inspect.isbuiltin(value):
            return [parts, value.__module__]
        return parts


def _reduced(value: Any) -> list[Any]:
    """What pickle would keep of a value. Raises if that does not stand for it."""
    try:
        parts = value.__reduce_ex__(2)
    except Exception:
        parts = copyreg.dispatch_table[type(value)](value)  # a compiled regex, say
    if isinstance(parts, str):
        pickle.dumps(value)  # checks that the name leads to the value
        return [*parts, vars(value)] if _is_users(type(value)) else [*parts]
    # Only these two are pickle's own iterators. Reading any other would use it up.
    return [list(p) if i in (3, 4) and isinstance(p, Iterator) else p for i, p in enumerate(parts)]


def _is_users(value: type | FunctionType) -> bool:
    """Whether no module and name say what it is."""
    return value.__module__ == "__main__" or "<locals>" in value.__qualname__


def _members(cls: type) -> dict[str, Any]:
    """Its methods and attributes, without Python's bookkeeping."""
    if issubclass(cls, Enum):
        return {name: member.value for name, member in cls.__members__.items()}
    return {
        name: member
        for name, member in vars(cls).items()
        if name not in (*_ANNOTATORS, "_abc_impl")
        and not isinstance(member, MemberDescriptorType)
        and (not name.startswith("__") or callable(member) or isinstance(member, classmethod))
    }


def _class_parts(cls: type) -> list[Any]:
    if not _is_users(cls):
        return [cls.__qualname__, cls.__module__]
    functions = {name: each for name, each in vars(cls).items() if isinstance(each, FunctionType)}
    methods = [function for name, function in functions.items() if name not in _ANNOTATORS]
    # What dataclasses, named tuples and scikit-learn add to a class follows from its methods.
    derived = {*getattr(cls, "__dataclass_fields__", ()), "_sklearn_auto_wrap_output_keys"}
    if issubclass(cls, tuple):
        derived |= {*getattr(cls, "_fields", ()), "_fields", "_field_defaults", "_make", "__new__"}
    derived |= {name for name, each in vars(cls).items() if type(each).__name__ == "RequestMethod"}
    members = _members(cls).items()
    others = {k: v for k, v in members if k not in derived and not isinstance(v, FunctionType)}
    bases = [base for base in cls.__bases__ if _is_users(base)]
    return [cls.__qualname__, methods, *([others, bases] if others or bases else [])]


def _function_parts(function: FunctionType) -> list[Any]:
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    # A library's globals are its own state, but a script's are the function's parameters.
    # functools.wraps can give a script's function the module of a library.
    modules = function.__module__, function.__globals__.get("__name__")
    is_library = "__main__" not in modules and function.__module__ in sys.modules
    used = {} if is_library else _globals_read(function.__code__, function.__globals__)
    parts = [function.__code__, function.__defaults__, function.__kwdefaults__, cells, used]
    attributes = {k: v for k, v in vars(function).items() if not k.startswith("__")}
    return [*parts, attributes] if attributes and _is_users(function) else parts


def _globals_read(code: CodeType, namespace: dict[str, Any]) -> dict[str, Any]:
    found = {name: namespace[name] for name in code.co_names if name in namespace}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            found |= _globals_read(inner, namespace)
    return found


def identify(kernel: Any, sides: list[list[Any]]) -> tuple[dict[str, str], list[str]]:
    """The digests of a kernel and each side's chunks of samples, and what they do not cover."""
    plain, detailed = Describer(), DetailedDescriber()
    digests = {"kernel": plain.digest(kernel)}
    samples = [[plain.digest(chunk) for chunk in side] for side in sides]
    details = [detailed.digest(part) for side in [[kernel], *sides] for part in side]
    digests |= {"set of samples": plain.digest(samples), "details": plain.digest(details)}
    return digests, sorted(plain.unknown | detailed.unknown)
