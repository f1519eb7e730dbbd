"""Writes a Gram matrix in the format that its file's name asks for."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from .._core.runtime.atomic import replacing
from .._core.runtime.machine import require_memory
from .._core.runtime.text import is_number
from .._core.runtime.types import Floats
from . import tell

SUFFIXES = (".npy", ".csv", ".libsvm")


def write_matrix(
    path: Path, shape: tuple[int, int], fill: Callable[[Floats], object], labels: list[str]
) -> None:
    """`labels` are for LIBSVM's format."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".npy":
            mapped = np.lib.format.open_memmap(draft, "w+", np.float64, shape)
            fill(mapped)
            mapped.flush()
            del mapped  # Windows cannot rename a mapped file
            return
        require_memory(8 * shape[0] * shape[1], "The matrix", "Write a .npy file instead.")
        fill(gram := np.empty(shape))
        if path.suffix.lower() == ".csv":
            line, starts = ",".join(["%r"] * shape[1]), [""] * shape[0]
        else:
            line = " ".join(f"{j}:%r" for j in range(1, shape[1] + 1))
            starts = [f"{label} 0:{i} " for i, label in enumerate(labels, 1)]
        with draft.open("w", encoding="ascii", newline="\n") as file:
            for start, row in zip(starts, gram, strict=True):
                file.write(f"{start}{line % tuple(row.tolist())}\n")


def libsvm_labels(labels: list[str], training: list[str]) -> list[str]:
    """Numbers stay. Other labels are numbered in sorted order, the training labels first."""
    classes = sorted(set(training))
    if all(map(is_number, classes)):
        if strays := sorted(label for label in set(labels) if not is_number(label)):
            raise ValueError(f"The training labels are numbers, but {strays[0]!r} is not one")
        return labels
    numbers = {label: str(i) for i, label in enumerate(classes + sorted({*labels} - {*classes}))}
    tell(f"labels {', '.join(f'{number} = {label}' for label, number in numbers.items())}")
    return [numbers[label] for label in labels]
