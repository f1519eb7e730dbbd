"""Reads ``--kernel name:parameter=value,...``."""

import inspect
import re
from dataclasses import dataclass
from typing import Any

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
    """Kernels that need another kernel or a function as a parameter cannot."""
    if cls is Kernel:
        return False
    parameters = inspect.signature(cls).parameters.values()
    return all(p.default is not p.empty or p.name in ("alphabet", "knots") for p in parameters)


KERNELS = {
    re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name.removesuffix("Kernel")).lower(): cls
    for name in dir(strkern)
    if name.endswith("Kernel") and _can_be_typed(cls := getattr(strkern, name))
}


@dataclass(frozen=True)
class Spec:
    text: str
    kernel: Kernel
    column: str | None


def parse_spec(text: str) -> Spec:
    name, _, settings = text.partition(":")
    if name == "semantic":
        raise ValueError(f"--kernel {text}: semantic stands alone. For settings, use embedding")
    if name == "table":
        raise ValueError(f"--kernel {text}: table stands alone, and is for evaluate and train")
    if name not in KERNELS:
        names = ", ".join(["semantic", "table", *KERNELS])
        raise ValueError(f"--kernel {text}: unknown kernel. Choose from: {names}")
    parameters = inspect.signature(KERNELS[name]).parameters
    values: dict[str, Any] = {key: None for key, p in parameters.items() if p.default is p.empty}
    column = None
    for setting in _SETTING.findall(settings):
        key, equals, value = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if not equals or key not in (*parameters, "column"):
            raise ValueError(
                f"--kernel {text}: {setting!r} is not parameter=value. The parameters of {name} "
                f"are: {', '.join([*parameters, 'column'])}"
            )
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
        raise ValueError(
            f"--kernel {text}: give knots, as in number:knots=0,10,20; or use --kernel table, "
            "which chooses them"
        )
    kernel = KERNELS[name](**values)
    try:
        kernel._check_parameters()
    except (TypeError, ValueError) as error:
        raise ValueError(f"--kernel {text}: {error}") from None
    return Spec(text, kernel, column)


def _literal(text: str) -> object:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            pass
    return _CONSTANTS.get(text.lower(), text)
