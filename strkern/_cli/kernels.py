"""The kernel that ``--kernel name:parameter=value,...`` or a default puts on a file's columns."""

import inspect
import re
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

import strkern

from .._collections.sets import DifferenceKernel
from .._core.kernel import Kernel
from .._core.samples import Samples
from .._core.samples.vectors import vectors_of
from .._learners.default_kernel import COLUMN_KERNELS, WEIGHTED_KERNELS, Defaults
from .._learners.semantic import Semantic
from .._readers.datafile import DataFile
from .._readers.table import canonical, kind_of
from .._vectors.kernels import LinearKernel
from .._vectors.standardized import StandardizedKernel
from . import tell
from .cells import has_fixed_digits, holds_magnitudes, holds_numbers, read_any_kind, read_column
from .inputs import as_samples, kind_read, open_files

_TEXTS = ("alphabet", "model", "file", "revision", "prefix")
# A comma before a number continues a list, as in knots=0,10,20. A column's name runs to its closing
# quote, or else to the next parameter.
_SETTING = re.compile(
    r'\s*column\s*=(?:\s*"(?:[^"]|"")+"\s*|[^,]*(?:,[^,=]++(?!=))*)|(?:[^,]|,(?=\s*[-+.\d]))+'
)
_CONSTANTS = {"true": True, "false": False, "none": None}
# A standardised vector's variance is up to 10, and a tree's or a text's kernel is at most 1.
_VECTOR_WEIGHT = 0.1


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


def needs_table(file: DataFile, arguments: Namespace) -> bool:
    """Return whether there is no kernel, and some of ``--columns``, or all, hold numbers."""
    if arguments.kernel or arguments.pair:
        return False
    names = list(map(canonical, file.sample_names()))
    numeric = set(_numeric_columns(file, [name for name in names if name not in COLUMN_KERNELS]))
    if not any(holds_magnitudes(file, name) for name in numeric):
        return False
    if len(names) == 1:
        return not has_fixed_digits(file, names[0])
    return bool(file.options.columns) or numeric == set(names)


def open_training_files(paths: Sequence[str], arguments: Namespace) -> DataFile:
    expected = [spec.column for spec in specs_of(arguments) if spec.column]
    return open_files(paths, arguments, expected, names_are_classes=len(paths) > 1)


def kernel_for(file: DataFile, arguments: Namespace, defaults: Defaults) -> Kernel:
    """Return the sum of the kernels that were given, or else of a learner's defaults."""
    specs = specs_of(arguments)
    if arguments.pair:
        kernels = _pair_kernels(specs, file, list(map(canonical, arguments.pair)))
    else:
        kernels = [k for spec in specs for k in on_its_columns(spec, file)]
        kernels = kernels or _default_kernels(file, defaults)
    kernel: Kernel = reduce(add, kernels)
    if is_semantic(arguments):
        if defaults is not WEIGHTED_KERNELS:
            raise ValueError("--kernel semantic is for --learner classifier or regressor")
        kernel = Semantic(kernel)
    columns = list(kernel._columns or ())
    check_columns_are_read(kernel, file.options.columns)
    _check_label_is_unread(file, columns)
    tell(f"kernel {kernel._describe()}")
    tell(f"columns {', '.join(columns)}")
    return kernel


def table_samples(file: DataFile, arguments: Namespace) -> Samples:
    """Return the rows that ``--kernel table`` chooses its terms from, with numbers as numbers."""
    if arguments.pair:
        raise ValueError("--kernel table reads each column alone. Drop it, or use --columns")
    unread = file.label_name, file.id_name, canonical(arguments.group or "")
    others = [name for name in file.names if name not in unread]
    chosen = file.options.columns or file.table.samples or others or file.sample_names()
    names = list(dict.fromkeys(map(canonical, chosen)))
    _check_label_is_unread(file, names)
    tell(f"columns {', '.join(names)}")
    return as_samples(file, {name: read_any_kind(file, name) for name in names})


def _check_label_is_unread(file: DataFile, columns: list[str]) -> None:
    if file.label_name in columns:
        raise ValueError(f"{file.label_name!r} is the label column, so the kernel may not read it")


def check_columns_are_read(kernel: Kernel, names: Sequence[str] | None) -> None:
    if unread := [name for name in names or () if canonical(name) not in (kernel._columns or ())]:
        raise ValueError(f"No --kernel reads the column {unread[0]!r}. Give column=, or drop it")


def kind_held(file: DataFile, name: str) -> str:
    """Return whether a column holds a "text", a "tree" or a "vector"."""
    if name in COLUMN_KERNELS:
        return name
    cells = file.cells(name, "columns")
    numbers = cells[0].values() if isinstance(cells[0], dict) else cells[0]
    is_vector = name.startswith("vector") or any(isinstance(each, float) for each in numbers or ())
    return "vector" if is_vector and isinstance(cells[0], dict | list) else kind_of(cells)


def on_its_columns(spec: Spec, file: DataFile) -> list[Kernel]:
    """Return the kernel on the column that it names; or the only one; or those of its kind."""
    names, kind = list(map(canonical, file.sample_names())), kind_read(spec.kernel._reads)
    if spec.column:
        names = [canonical(spec.column)]
    if spec.kernel._reads == "vector" and (numeric := _numeric_columns(file, names)):
        # Columns of one number each are the parts of a vector.
        return [spec.kernel.on(numeric)]
    if len(names) > 1 and spec.kernel._reads == "number":
        names = _numeric_columns(file, names) or ["number"]
    elif len(names) > 1:
        chosen = [name for name in names if file.options.columns and kind_held(file, name) == kind]
        names = chosen or [kind]
    held = (file.cells(name, "columns")[0] for name in names if name in file.names)
    if isinstance(spec.kernel, DifferenceKernel) and not any(isinstance(c, list) for c in held):
        raise ValueError(f"--kernel {spec.text} reads two columns. Give --pair, and no column=")
    if missing := [name for name in names if name not in file.names]:
        raise ValueError(
            f"--kernel {spec.text}: {file.name} has no column {missing[0]!r}. Give column= one of: "
            f"{', '.join(name for name in file.names if name != file.label_name)}"
        )
    return [spec.kernel.on(name) for name in names]


def _numeric_columns(file: DataFile, names: list[str]) -> list[str]:
    return [name for name in names if name in file.names and holds_numbers(file, name)]


def _pair_kernels(specs: list[Spec], file: DataFile, pair: list[str]) -> list[Kernel]:
    """Return the terms for a pair. Most kernels read each member, unless they name a column."""
    if not specs:
        if others := [name for name in pair if kind_held(file, name) != "text"]:
            raise ValueError(
                f"The default kernel for --pair compares texts, and the column {others[0]!r} "
                f"holds a {kind_held(file, others[0])}. Give a --kernel"
            )
        return [WEIGHTED_KERNELS["pair"]().on(pair)]
    kernels: list[Kernel] = []
    # The model's columns then start with the pair, in the order that `predict --pair` relies on.
    ranks = {"": 0, pair[0]: 1, pair[1]: 2}
    for spec in sorted(specs, key=lambda spec: ranks.get(canonical(spec.column or ""), 3)):
        if spec.column:
            kernels += on_its_columns(spec, file)
        elif isinstance(spec.kernel, DifferenceKernel):
            kernels.append(spec.kernel.on(pair))
        else:
            kernels += [spec.kernel.on(name) for name in pair]
    return kernels


def _default_kernels(file: DataFile, defaults: Defaults) -> list[Kernel]:
    names = list(map(canonical, file.sample_names()))
    if not file.options.columns and len(names) > 1:
        names = [name for name in names if name in COLUMN_KERNELS]
    if not names:
        raise ValueError(
            f"{file.name} has no column 'text' or 'tree'. Choose with --columns, and if need be "
            f"--label-column, from: {', '.join(file.names)}. Or read them all with --kernel table"
        )
    kernels = []
    for name in names:
        kernel = defaults.get(kind := kind_held(file, name), LinearKernel)()
        if kind == "vector" and defaults is WEIGHTED_KERNELS:
            vectors = vectors_of(as_samples(file, read_column(file, name, kind)))
            kernel = StandardizedKernel.of(vectors, np.ones(vectors.shape[0]))
            kernel = kernel * _VECTOR_WEIGHT if len(names) > 1 else kernel
        kernels.append(kernel.on(name))
    return kernels
