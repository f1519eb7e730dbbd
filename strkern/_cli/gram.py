"""``strkern gram``, which writes a Gram matrix in the format that its file's name asks for."""

import gc
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .._core.runtime import Floats, is_number, require_memory
from .._core.runtime.atomic import replacing
from .._core.runtime.text import escape_separator
from .._learners.default_kernel import COLUMN_KERNELS
from .._readers.labels import spelled_as
from . import tell
from .inputs import open_file, samples_in
from .kernels import kernel_for, open_training_files
from .targets import single_labels
from .writers import ending_of


def gram(arguments: Namespace) -> None:
    path = Path(arguments.output)
    if ending_of(path) not in (".npy", ".csv", ".libsvm"):
        raise ValueError(f"-o {path}: the name must end in one of .npy, .csv, .libsvm")
    file = training = open_training_files([arguments.against or arguments.file], arguments)
    kernel = kernel_for(training, arguments, COLUMN_KERNELS)
    rows = columns = samples_in(training, kernel)
    if arguments.against:
        file = open_file(arguments.file, arguments, list(kernel._columns or ()))
        rows = samples_in(file, kernel)
    labels = ["0"] * len(rows)
    if ending_of(path) == ".libsvm" and training.labels() and file.label_name in file.names:
        labels = _libsvm_labels(single_labels(file, ".libsvm"), single_labels(training, ".libsvm"))
    shape, threads = (len(rows), len(columns)), arguments.threads
    write_matrix(path, shape, lambda out: kernel(rows, columns, out=out, n_threads=threads), labels)
    tell(f"wrote {path}: {shape[0]:,} × {shape[1]:,}")


def write_matrix(
    path: Path, shape: tuple[int, int], fill: Callable[[Floats], object], labels: list[str]
) -> None:
    """Write what `fill` puts in an array. `labels` are for LIBSVM's format."""
    with replacing(path) as draft:
        if ending_of(path) == ".npy":
            _write_mapped(draft, shape, fill)
            return
        require_memory(8 * shape[0] * shape[1], "The matrix", "Write a .npy file instead.")
        fill(matrix := np.empty(shape))
        if ending_of(path) == ".csv":
            line, starts = ",".join(["%r"] * shape[1]), [""] * shape[0]
        else:
            # LIBSVM takes a subnormal number for a malformed line.
            for row in matrix:
                row[np.abs(row) < sys.float_info.min] = 0
            line = " ".join(f"{j}:%r" for j in range(1, shape[1] + 1))
            starts = [f"{label} 0:{i} " for i, label in enumerate(labels, 1)]
        with draft.open("w", encoding="ascii", newline="\n") as file:
            for start, row in zip(starts, matrix, strict=True):
                file.write(f"{start}{line % tuple(row.tolist())}\n")


def _write_mapped(path: Path, shape: tuple[int, int], fill: Callable[[Floats], object]) -> None:
    mapped = np.lib.format.open_memmap(path, "w+", np.float64, shape)
    # Windows cannot rename or remove a mapped file, and a traceback or a cycle keeps the map.
    try:
        fill(mapped)
        mapped.flush()
    except BaseException as raised:
        error: BaseException | None = raised
        while error:
            traceback.clear_frames(error.__traceback__)
            error = error.__context__
        raise
    finally:
        del mapped
        gc.collect()


def _libsvm_labels(labels: list[str], training: list[str]) -> list[str]:
    """Number the labels in sorted order, the training labels first, unless they are numbers."""
    labels = spelled_as(labels, set(training))
    classes = sorted(set(training)) + sorted({*labels} - {*training})
    if not all(map(is_number, training)):
        legend = [f"{i} = {escape_separator(label, ',(?= )')}" for i, label in enumerate(classes)]
        tell(f"labels {', '.join(legend)}")
        numbers = {label: str(i) for i, label in enumerate(classes)}
        return [numbers[label] for label in labels]
    if strays := [label for label in classes if not is_number(label)]:
        raise ValueError(f"The training labels are numbers, but {strays[0]!r} is not one")
    # To classify, svm-train casts each label to a C int.
    if altered := [c for c in classes if float(c) % 1 or not -(2**31) <= float(c) < 2**31]:
        tell(
            f"warning: svm-train truncates labels such as {altered[0][:40]} to 32-bit integers, "
            "which can merge classes. Regression (-s 3 or -s 4) keeps them; for classes, use names "
            "or small whole numbers"
        )
    return ["0" if 0 < abs(float(each)) < sys.float_info.min else each for each in labels]
