"""Reads ``--kernel name:parameter=value,...``."""

import inspect
import re
from argparse import Namespace
from contextlib import suppress
from typing import Any, NamedTuple

import strkern

from .._core.kernel import Kernel

_TEXTS = ("alphabet", "model", "file", "revision", "prefix")
# A comma before a number continues a list, as in knots=0,10,20. A column's name runs to its closing
# quote, or else to the next parameter.
_SETTING = re.compile(
    r'\s*column\s*=(?:\s*"(?:[^"]|"")+"\s*|[^,]*(?:,[^,=]++(?!=))*)|(?:[^,]|,(?=\s*[-+.\d]))+'
)
_CONSTANTS = {"true": True, "false": False, "none": None}


def _can_be_typed(cls: Any) -> bool:
    """Return whether a kernel needs neither another kernel nor a function as a parameter."""
    parameters = inspect.signature(cls).parameters.values()
    return all(p.default is not p.empty or p.name in ("alphabet", "knots") for p in parameters)


KERNELS = {
    re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name.removesuffix("Kernel")).lower(): cls
    for name in dir(strkern)
    if re.fullmatch(".+Kernel", name) and _can_be_typed(cls := getattr(strkern, name))
}


class Spec(NamedTuple):
    text: str
    kernel: Kernel
    column: str | None


def parse_spec(text: str) -> Spec:
    try:
        return Spec(text, *_kernel_and_column(text))
    except (TypeError, ValueError) as error:
        raise ValueError(f"--kernel {text}: {error}") from None


def _kernel_and_column(text: str) -> tuple[Kernel, str | None]:
    name, _, settings = text.partition(":")
    if name == "semantic":
        raise ValueError("semantic stands alone. For settings, use embedding")
    if name == "table":
        raise ValueError("table stands alone, and is for evaluate and train")
    if name not in KERNELS:
        raise ValueError(f"unknown kernel. Choose from: semantic, table, {', '.join(KERNELS)}")
    parameters = inspect.signature(KERNELS[name]).parameters
    values: dict[str, Any] = {key: None for key, p in parameters.items() if p.default is p.empty}
    column = None
    for setting in _SETTING.findall(settings):
        key, equals, value = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if not equals or key not in (*parameters, "column"):
            known = ", ".join([*parameters, "column"])
            raise ValueError(f"{setting!r} is not parameter=value. The parameters are: {known}")
        if key == "column":
            column = value[1:-1].replace('""', '"') if re.fullmatch('".+"', value) else value
        elif key == "knots":
            values[key] = [_literal(knot) for knot in value.split(",")]
        elif key == "prefix":
            # Its final space parts it from the text, as in E5's "query: ".
            values[key] = setting.partition("=")[2]
        else:
            values[key] = value if key in _TEXTS else _literal(value)
    if values.get("knots", ()) is None:
        raise ValueError("give knots, as in number:knots=0,10,20, or use --kernel table")
    kernel = KERNELS[name](**values)
    kernel._check_parameters()
    return kernel, column


def _literal(text: str) -> object:
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return _CONSTANTS.get(text.lower(), text)


def is_semantic(arguments: Namespace) -> bool:
    return bool(arguments.kernel == ["semantic"])


def is_table(arguments: Namespace) -> bool:
    return arguments.kernel == ["table"] and arguments.command in ("evaluate", "train")


def specs_of(arguments: Namespace) -> list[Spec]:
    if is_semantic(arguments) or is_table(arguments):
        return []
    return list(map(parse_spec, arguments.kernel or ()))
