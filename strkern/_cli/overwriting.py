"""Refuses an output that would change an input, or replace a file of another kind."""

import os
import re
import stat
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from .._compact import MAGIC
from .._core.runtime.atomic import check_target
from .._readers.folders import files_in
from .wildcards import SINGLE_INPUTS

# No command reads samples from such a file.
_OUTPUT_SUFFIXES = ".strkern", ".npy"
# How each kind of output starts.
_MODEL = rb"PK\x03\x04.{26}strkern\.json|" + re.escape(MAGIC)
_ERRORS = rb"id\tlabel\tpredicted\tconfidence"
# A float as Python prints it. Only the first bytes are read, so the last number may be cut short.
_FLOAT = rb"-?\d++(?:\.(?:\d*[1-9]|0)(?:e[-+]\d+)?|e[-+]\d+)"
_MATRICES = {
    ".csv": rb"(?:" + _FLOAT + rb"[,\n])++[-+.e\d]*\Z",
    ".libsvm": rb"\S+ 0:1 ",
}
_START_LENGTH = 2**16


def check_outputs(arguments: Namespace) -> None:
    """Call it before any work."""
    given = vars(arguments)
    listed = [
        path for paths in (given.get("train", ()), *(given.get("test") or ())) for path in paths
    ]
    inputs = [*listed, *filter(None, map(given.get, SINGLE_INPUTS))]
    if output := given.get("output"):
        suffix = Path(output).suffix.lower()
        start = _MATRICES.get(suffix, b"") if arguments.command == "gram" else _MODEL
        _check_file("-o", output, inputs, b"" if suffix in _OUTPUT_SUFFIXES else start)
        return
    if errors := given.get("errors"):
        if not listed:
            raise ValueError(
                f"--errors names the file to write, and needs a data file too, as in: evaluate "
                f"data.csv --errors errors.tsv. {errors} is unchanged"
            )
        _check_file("--errors", errors, inputs, _ERRORS)
    if printed := _file_behind(sys.stdout):
        for path in inputs:
            if any(os.path.samestat(printed, each) for each in _parts(path)):
                raise ValueError(f"Standard output goes into the input {path}. Choose another file")


def _check_file(flag: str, output: str, inputs: list[str], start: bytes) -> None:
    target = check_target(output)
    existing = target.stat() if target.exists() else None
    folders = [folder.stat() for folder in target.parents]
    for path in inputs:
        for part in _parts(path):
            if existing and os.path.samestat(existing, part):
                raise ValueError(f"{flag} {output} would overwrite the input. Choose another name")
            if stat.S_ISDIR(part.st_mode) and any(os.path.samestat(part, f) for f in folders):
                raise ValueError(
                    f"{flag} {output} is inside the input folder {path}. Write it somewhere else"
                )
    if existing and existing.st_size:
        with target.open("rb") as file:
            if not re.match(start, file.read(_START_LENGTH), re.DOTALL):
                raise ValueError(
                    f"{flag} {output} would overwrite a file that is not such an output, and may "
                    f"be your data. Give {flag} a new name, or delete the file first"
                )


def _parts(path: str) -> Iterator[os.stat_result]:
    """Yield the status of each file and folder that reading a path opens, through any links."""
    if path == "-":
        yield from filter(None, [_file_behind(sys.stdin)])
    elif os.path.isdir(path):
        files = list(files_in(Path(path)))
        yield from map(Path.stat, [Path(path), *{file.parent for file in files}, *files])
    elif os.path.exists(path):
        yield os.stat(path)


def _file_behind(stream: IO[str] | None) -> os.stat_result | None:
    """Return the status of the ordinary file that a stream is redirected to or from, if any."""
    with suppress(OSError):
        if stream and stat.S_ISREG((status := os.fstat(stream.fileno())).st_mode):
            return status
    return None
