"""Writes a Gram matrix in the format that its file's name asks for."""

import gc
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .._core.runtime.atomic import replacing
from .._core.runtime.machine import require_memory
from .._core.runtime.text import escape_separator, is_number
from .._core.runtime.types import Floats
from .._readers.labels import spelled_as
from . import tell

SUFFIXES = (".npy", ".csv", ".libsvm")


def write_matrix(
    path: Path, shape: tuple[int, int], fill: Callable[[Floats], object], labels: list[str]
) -> None:
    """`labels` are for LIBSVM's format."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".npy":
            with _unmapping():
                _write_mapped(draft, shape, fill)
            return
        require_memory(8 * shape[0] * shape[1], "The matrix", "Write a .npy file instead.")
        fill(gram := np.empty(shape))
        if path.suffix.lower() == ".csv":
            line, starts = ",".join(["%r"] * shape[1]), [""] * shape[0]
        else:
            # LIBSVM takes a subnormal number for a malformed line.
            for row in gram:
                row[np.abs(row) < sys.float_info.min] = 0
            line = " ".join(f"{j}:%r" for j in range(1, shape[1] + 1))
            starts = [f"{label} 0:{i} " for i, label in enumerate(labels, 1)]
        with draft.open("w", encoding="ascii", newline="\n") as file:
            for start, row in zip(starts, gram, strict=True):
                file.write(f"{start}{line % tuple(row.tolist())}\n")


def _write_mapped(path: Path, shape: tuple[int, int], fill: Callable[[Floats], object]) -> None:
    mapped = np.lib.format.open_memmap(path, "w+", np.float64, shape)
    fill(mapped)
    mapped.flush()


@contextmanager
def _unmapping() -> Iterator[None]:
    """Windows cannot rename or remove a mapped file, and a traceback or a cycle keeps the map."""
    try:
        yield
    except BaseException as raised:
        error: BaseException | None = raised
        while error:
            traceback.clear_frames(error.__traceback__)
            error = error.__context__
        raise
    finally:
        gc.collect()


def libsvm_labels(labels: list[str], training: list[str]) -> list[str]:
    """Numbers stay. Other labels are numbered in sorted order, the training labels first."""
    labels = spelled_as(labels, set(training))
    classes = sorted(set(training))
    if all(map(is_number, classes)):
        if strays := sorted(label for label in set(labels) if not is_number(label)):
            raise ValueError(f"The training labels are numbers, but {strays[0]!r} is not one")
        _warn_of_truncation(sorted({*classes, *labels}))
        return ["0" if 0 < abs(float(each)) < sys.float_info.min else each for each in labels]
    numbers = {label: str(i) for i, label in enumerate(classes + sorted({*labels} - {*classes}))}
    legend = [
        f"{number} = {escape_separator(label, ',(?= )')}" for label, number in numbers.items()
    ]
    tell(f"labels {', '.join(legend)}")
    return [numbers[label] for label in labels]


def _warn_of_truncation(classes: list[str]) -> None:
    """To classify, svm-train casts each label to a C int."""
    numbers = {label: float(label) for label in classes}
    if altered := [label for label, x in numbers.items() if x % 1 or not -(2**31) <= x < 2**31]:
        tell(
            f"warning: svm-train truncates labels such as {altered[0][:40]} to 32-bit integers, "
            "which can merge classes. Regression (-s 3 or -s 4) keeps them; for classes, use names "
            "or small whole numbers"
        )
