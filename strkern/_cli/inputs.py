"""Files, and the columns of them that a model reads."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._core.runtime.text import counted
from .._core.samples.containers import Samples
from .._readers.datafile import DataFile
from .._readers.dataset import rows_of
from .._readers.joined import JoinedFiles, join
from .._readers.table import Options, canonical
from . import tell
from .cells import read_column
from .models import check_is_no_model
from .writers import Column

_MAX_PARTS_OF_A_NAME = 8


def open_file(
    path: str,
    arguments: Namespace,
    expected: Sequence[str] = (),
    expects_labels: bool = True,
    is_part: bool = False,
) -> DataFile:
    check_is_no_model(path)
    names = "format", "label_column", "columns", "delimiter", "header", "encoding"
    given = {name: getattr(arguments, name) for name in (*names, "label_separator", "id_column")}
    given["columns"] = arguments.pair or arguments.columns
    expected = [*expected, *(",".join(run) for run in _runs(arguments.columns or []))]
    options = Options(**given, expected=expected, as_flags=True, expects_labels=expects_labels)
    file = DataFile.open(path, options, is_part)
    if arguments.columns:
        file.options = replace(options, columns=_rejoined(arguments.columns, file.names))
    for name in arguments.pair or ():
        file.column(name, "pair")
    found = f"{file.name}: {counted(len(file.table), 'sample')}, {file.format}, {file.encoding}"
    is_guess = arguments.encoding is None and not file.encoding.startswith(("utf", "ascii"))
    tell(found + (" (a guess; set --encoding if it is wrong)" if is_guess else ""))
    for note in file.table.notes:
        tell(f"{file.name}: {note}")
    return file


def _runs(parts: list[str]) -> list[list[str]]:
    """Return the adjacent parts of ``--columns`` that could be one name, cut at its commas."""
    lengths = range(2, _MAX_PARTS_OF_A_NAME + 1)
    return [parts[i : i + n] for n in lengths for i in range(len(parts) - n + 1)]


def _rejoined(parts: list[str], names: list[str]) -> list[str]:
    """Join adjacent parts that spell one of a file's names, unless each is a name itself."""
    parts, known = list(parts), set(names)
    for length in range(_MAX_PARTS_OF_A_NAME, 1, -1):
        for start in reversed(range(len(parts) - length + 1)):
            run = parts[start : start + length]
            if canonical(",".join(run)) in known and not known.issuperset(map(canonical, run)):
                parts[start : start + length] = [",".join(run)]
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
    return [own or str(i) for i, own in enumerate(ids, 1)]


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
    """The kind of column that a file may have for it."""
    return kind if kind in ("tree", "vector") else "text"


def samples_in(
    file: DataFile,
    wanted: Mapping[Any, str] | None,
    reads: str,
    pair: Sequence[str] | None = None,
    allows_gaps: bool = False,
) -> Samples:
    """Return a file's samples, so that a model's error about one of them gives its file and line.

    `wanted` has the kind of each column that the model reads. If it is None, the model `reads`
    plain samples of that kind. `pair` has the file's names for a stored model's first two columns.
    """
    place = file.table.place
    sources = sources_in(file, wanted, reads, pair)
    if wanted is None:
        return Samples(read_column(file, sources[0], reads), lambda i: f"{place(i)}: it")
    columns = {
        name: read_column(file, source, kind, allows_gaps)
        for (name, kind), source in zip(wanted.items(), sources, strict=True)
    }
    return Samples(rows_of(columns), lambda i: f"{place(i)}: row")


def sources_in(
    file: DataFile, wanted: Mapping[Any, str] | None, reads: str, pair: Sequence[str] | None = None
) -> list[str]:
    """Return the names of the columns that `samples_in` reads."""
    if pair and len(wanted or ()) < 2:
        raise ValueError(
            "--pair needs a model that reads two columns by name. Train it with --pair"
        )
    kind = kind_read(next(iter(wanted.values())) if wanted else reads)
    if wanted and all(isinstance(name, str) for name in wanted):
        return [*pair, *list(wanted)[2:]] if pair else list(_named(list(wanted), kind, file))
    if wanted and len(wanted) > 1:
        raise ValueError(
            f"The model reads the fields {[*wanted]} by position; apply it from Python"
        )
    own = file.sample_names()
    return [own[0] if len(own) == 1 else kind]


def _named(wanted: list[str], kind: str, file: DataFile) -> Sequence[str]:
    """The file's columns that stand for those that a kernel reads."""
    names, chosen = set(map(canonical, wanted)), file.options.columns or ()
    # A file with no header names its only column for what it holds.
    if len(wanted) == 1 and set(file.names) - {file.label_name} == {kind}:
        return [kind]
    is_renamed = len(chosen) == len(wanted) and names != set(map(canonical, chosen))
    return chosen if is_renamed else wanted
