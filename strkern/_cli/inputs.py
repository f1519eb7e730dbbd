"""Files, and the columns of them that a model reads."""

import gzip
import os
import re
import sys
import zlib
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._core.runtime import counted
from .._core.runtime.progress import QUIET_SECONDS
from .._core.samples import Samples
from .._model import MAGIC
from .._readers.batches import read_batches
from .._readers.datafile import DataFile
from .._readers.dataset import rows_of
from .._readers.joined import JoinedFiles, join
from .._readers.table import Options, canonical
from . import tell
from .cells import read_column
from .writers import Column

# A full model is a ZIP file, whose first member's name follows a header of 30 bytes.
MODEL_START = rb"PK\x03\x04.{26}strkern\.json|" + re.escape(MAGIC)
_LSGKM_START = rb"svm_type \w+\s+kernel_type "
_START_LENGTH = 64
_MAX_PARTS_OF_A_NAME = 8


def start_of(path: str) -> bytes:
    """Return a file's first bytes, after any gzip, if that leaves them for its reader."""
    if path == "-":
        peek = getattr(getattr(sys.stdin, "buffer", None), "peek", None)
        return bytes(peek(_START_LENGTH)) if peek and not sys.stdin.isatty() else b""
    if not os.path.isfile(path):
        return b""
    try:
        with gzip.open(path) as unpacked:
            return unpacked.read(_START_LENGTH)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        with open(path, "rb") as file:
            return file.read(_START_LENGTH)


def open_file(
    path: str, arguments: Namespace, expected: Sequence[str] = (), is_part: bool = False
) -> DataFile:
    """Read a file of samples, and tell what it holds. The `expected` names mark a header."""
    file = _checked(DataFile.open(path, _options(path, arguments, expected), is_part))
    _tell_contents(file, counted(len(file.table), "sample"))
    return file


def open_batches(path: str, arguments: Namespace, expected: Sequence[str]) -> Iterator[DataFile]:
    """Yield a file's batches, and then tell what it held."""
    first = last = None
    files = map(_checked, read_batches(path, _options(path, arguments, expected)))
    # A count would garble rows that are typed or printed on the same terminal.
    is_shown = os.path.isfile(path) and bool(arguments.output or not sys.stdout.isatty())
    for last in _counting(files) if is_shown and sys.stderr.isatty() else files:
        first = first or last
        yield last
    if first and last:
        n_samples = counted(last.first_row + len(last.table), "sample")
        scope = "" if last is first else f"in its first {len(first.table):,} samples, "
        _tell_contents(replace(first, encoding=last.encoding), n_samples, scope)


def _counting(files: Iterator[DataFile]) -> Iterator[DataFile]:
    """Show how many samples are done, since a stream's length is not known."""
    from tqdm import tqdm

    with tqdm(bar_format="strkern: {n:,} samples", delay=QUIET_SECONDS, leave=False) as bar:
        for file in files:
            yield file
            bar.update(len(file.table))


def _options(path: str, arguments: Namespace, expected: Sequence[str]) -> Options:
    if re.match(MODEL_START + b"|" + _LSGKM_START, start_of(path), re.DOTALL):
        raise ValueError(
            f"{'standard input' if path == '-' else path} is a model, and samples are expected "
            "here. A model goes first in `strkern predict MODEL FILE`, or after `evaluate --model`"
        )
    names = "format", "label_column", "columns", "delimiter", "header", "encoding"
    given = {name: getattr(arguments, name) for name in (*names, "label_separator", "id_column")}
    given["columns"] = arguments.pair or arguments.columns
    parts = arguments.columns or []
    expected = [*expected, *(",".join(parts[run]) for run in _runs(parts))]
    expects_labels = arguments.command not in ("match", "link", "dedupe")
    given["is_for_predicting"] = arguments.command in ("predict", "suggest")
    given["is_pair"] = bool(arguments.pair)
    return Options(**given, expected=expected, as_flags=True, expects_labels=expects_labels)


def _checked(file: DataFile) -> DataFile:
    parts = list(file.options.columns or ())
    if file.options.is_pair:
        for name in parts:
            file.column(name, "pair")
    elif parts:
        file.options = replace(file.options, columns=_rejoined(parts, set(file.names)))
    return file


def _tell_contents(file: DataFile, n_samples: str, scope: str = "") -> None:
    found = f"{file.name}: {n_samples}, {file.format}, {file.encoding}"
    is_guess = file.options.encoding is None and not file.encoding.startswith(("utf", "ascii"))
    tell(found + (" (a guess; set --encoding if it is wrong)" if is_guess else ""))
    for note in file.table.notes:
        tell(f"{file.name}: {scope}{note}")


def _runs(parts: list[str]) -> list[slice]:
    """Return the adjacent parts of ``--columns`` that could be one name, the longest first."""
    lengths = range(_MAX_PARTS_OF_A_NAME, 1, -1)
    return [slice(i, i + n) for n in lengths for i in reversed(range(len(parts) - n + 1))]


def _rejoined(parts: list[str], names: set[str]) -> list[str]:
    """Join adjacent parts that spell one of a file's names, unless each is a name itself."""
    for run in _runs(parts):
        name = ",".join(parts[run])
        if canonical(name) in names and not names.issuperset(map(canonical, parts[run])):
            return _rejoined([*parts[: run.start], name, *parts[run.stop :]], names)
    return parts


def open_files(
    paths: Sequence[str], arguments: Namespace, expected: Sequence[str], names_are_classes: bool
) -> DataFile:
    files = [open_file(path, arguments, expected, is_part=len(paths) > 1) for path in paths]
    joined = join(files, names_are_classes)
    if isinstance(joined, JoinedFiles):
        for file, name in zip(joined.files, joined.classes, strict=True):
            if name is not None:
                tell(f"{file.name}: class {name!r}")
    return joined


def id_cells(file: DataFile) -> list[str]:
    """Return the ids to print. A sample without one has its position, from 1."""
    ids = file.ids() or [""] * len(file.table)
    return [given or str(position) for position, given in enumerate(ids, file.first_row + 1)]


def take(cells: Sequence[Any], rows: Sequence[int | None]) -> list[Any]:
    return [None if row is None else cells[row] for row in rows]


def kept_columns(
    file: DataFile, keep: Sequence[str], rows: Sequence[int | None], id_name: str, prefix: str = ""
) -> list[Column]:
    """Return the columns of ``--keep``, without the id if the output has it as `id_name`."""
    names = [each for name in keep for each in (file.names if name == "all" else [name])]
    return [
        Column(prefix + file.table.titles.get(name, name), take(file.cells(name, "keep"), rows))
        for name in dict.fromkeys(map(canonical, names))
        if name != file.id_name or prefix + name != id_name or name not in file.names
    ]


def kind_read(kind: str) -> str:
    """Return the kind of column that a file may have for a kind of sample."""
    return kind if kind in ("tree", "vector") else "text"


def as_samples(file: DataFile, cells: list[Any] | dict[str, list[Any]]) -> Samples:
    """Return a column, or named columns as rows, whose errors give a sample's file and line."""
    if isinstance(cells, dict):
        return Samples(rows_of(cells), lambda i: f"{file.table.place(i)}: row")
    return Samples(cells, lambda i: f"{file.table.place(i)}: it")


def samples_in(
    file: DataFile, kernel: Any, pair: Sequence[str] | None = None, allows_gaps: bool = False
) -> Samples:
    """Return a file's samples as a kernel, or a compact model, reads them."""
    sources = sources_in(file, kernel, pair)
    if not kernel._columns:
        return as_samples(file, read_column(file, sources[0], kernel._reads))
    columns = {
        name: read_column(file, source, kind, allows_gaps)
        for (name, kind), source in zip(kernel._columns.items(), sources, strict=True)
    }
    return as_samples(file, columns)


def sources_in(file: DataFile, kernel: Any, pair: Sequence[str] | None = None) -> list[str]:
    """Return the file's names for the kernel's columns. `pair` has those for the first two."""
    wanted = list(kernel._columns or ())
    kind = kind_read(kernel._columns[wanted[0]] if wanted else kernel._reads)
    is_by_name = bool(wanted) and all(isinstance(name, str) for name in wanted)
    if len(wanted) > 1 and not is_by_name:
        raise ValueError(f"The model reads the fields {wanted} by position; apply it from Python")
    if pair and len(wanted) < 2:
        raise ValueError("--pair needs a model that reads two columns. Train it with --pair")
    if pair:
        return [*pair, *wanted[2:]]
    if not is_by_name:
        return file.sample_names() if len(file.sample_names()) == 1 else [kind]
    # A file with no header names its only column for what it holds.
    if len(wanted) == 1 and set(file.names) - {file.label_name} == {kind}:
        return [kind]
    chosen = list(file.options.columns or ())
    is_renamed = set(map(canonical, wanted)) != set(map(canonical, chosen))
    return chosen if is_renamed and len(chosen) == len(wanted) else wanted
