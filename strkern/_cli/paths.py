"""Finds the inputs, and refuses an output that would replace one, or a file of another kind."""

import glob
import json
import os
import re
import stat
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import IO

from .._core.runtime.atomic import check_target
from .._readers.folders import files_in
from .inputs import MODEL_START
from .writers import ENDINGS, ending_of

# How each kind of output starts.
_ERRORS = rb"id\tlabel\tpredicted\tconfidence"
# A float as Python prints it. Only the first bytes are read, so the last number may be cut short.
_FLOAT = rb"-?\d++(?:\.(?:\d*[1-9]|0)(?:e[-+]\d+)?|e[-+]\d+)"
_MATRICES = {
    ".csv": rb"(?:" + _FLOAT + rb"[,\n])++[-+.e\d]*\Z",
    ".libsvm": rb"\S+ 0:1 ",
}
# A table's names, joined with commas.
_TABLES = {
    "predict": r"(id,)?label(_1)?(,(features|(label|score|probability)_\d+))*",
    "match": "query_id,match_id,score,query,match",
    "link": "left_id,right_id,probability,left,right(?!.*,same,)",
    "dedupe": "id,leader_id,score,text",
}
_START_LENGTH = 2**16


def expand_wildcards(arguments: Namespace) -> list[str]:
    """Expand ``*`` and ``?`` in the inputs' names, as Windows does not. Return all the names."""
    lists = [arguments.train or [], arguments.reviewed or [], *(arguments.test or ())]
    for paths in lists:
        paths[:] = chain.from_iterable(list(map(_matches, paths)))
    given = vars(arguments)
    for name in filter(given.get, ("model", "file", "against", "queries", "reference", "known")):
        first, *others = _matches(given[name])
        if others:
            raise ValueError(
                f"{given[name]} matches {1 + len(others)} files, such as {first} and {others[0]}, "
                "but only one can be read here. Name it"
            )
        given[name] = first
        lists.append([first])
    return list(chain.from_iterable(lists))


def _matches(pattern: str) -> list[str]:
    if os.path.lexists(pattern) or not {"*", "?"} & set(pattern):
        return [pattern]
    # On Windows a bracket is part of a name.
    if paths := sorted(glob.glob(pattern.replace("[", "[[]"))):
        return paths
    raise FileNotFoundError(f"No file matches {pattern}")


def check_outputs(arguments: Namespace, inputs: list[str]) -> None:
    """Raise if an output could destroy data. Call it before any work."""
    output, review, errors = arguments.output, arguments.review, arguments.errors
    if review:
        from .reviews import check_has_no_answers

        if output and check_target(output) == check_target(review):
            raise ValueError(f"-o and --review both name {review}. Give each its own file")
        if _replaces_table("--review", review, inputs):
            check_has_no_answers(review)
    if errors:
        if not (arguments.train or arguments.test):
            raise ValueError(
                f"--errors names the file to write, and needs a data file too, as in: evaluate "
                f"data.csv --errors errors.tsv. {errors} is unchanged"
            )
        _check_file("--errors", errors, inputs, _ERRORS)
    if not output:
        printed = _file_behind(sys.stdout)
        for path in inputs:
            if printed and any(os.path.samestat(printed, each) for each in _parts(path)):
                raise ValueError(f"Standard output goes into the input {path}. Choose another file")
    elif start_of_names := _TABLES.get(arguments.command):
        # A file of labelled samples starts as predictions do, so more columns need a reason.
        is_open = arguments.keep or arguments.scores or arguments.probabilities
        start_of_names += "," if is_open or arguments.command != "predict" else ",$"
        is_replaced = _replaces_table("-o", output, inputs)
        if is_replaced and not re.match(start_of_names, ",".join([*_header(output), ""])):
            raise _not_an_output("-o", output)
    else:
        ending = ending_of(output)
        start = _MATRICES.get(ending, b"") if arguments.command == "gram" else MODEL_START
        # No command reads samples from a file with one of these endings.
        _check_file("-o", output, inputs, b"" if ending in (".strkern", ".npy") else start)


def _replaces_table(flag: str, output: str, inputs: list[str]) -> bool:
    """Return whether it would replace a file that is not empty."""
    if not (library := ENDINGS.get(ending_of(output))):
        raise ValueError(f"{flag} {output}: the name must end in one of {', '.join(ENDINGS)}")
    if not find_spec(library):
        raise ImportError(f"{flag} {output} needs {library}: pip install 'strkern[tables]'")
    _check_file(flag, output, inputs, b"")
    return os.path.exists(output) and os.path.getsize(output) > 0


def _header(path: str) -> list[str]:
    """Return a table's names, without reading its rows; or none if it is no such table."""
    ending = ending_of(path)
    # Each library has its own errors for a damaged file.
    with open(path, "rb") as file, suppress(Exception):
        if ending == ".parquet":
            return list(import_module("pyarrow.parquet").read_schema(path).names)
        if ending == ".xlsx":
            [sheet] = import_module("openpyxl").load_workbook(file, read_only=True).worksheets
            return list(map(str, next(sheet.values)))
        line = file.readline().decode("utf-8-sig").strip()
        return list(json.loads(line)) if ending == ".jsonl" else re.split("[,\t]", line)
    return []


def _not_an_output(flag: str, output: str) -> ValueError:
    return ValueError(
        f"{flag} {output} would overwrite a file that is not such an output, and may be your data. "
        f"Give {flag} a new name, or delete the file first"
    )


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
                raise _not_an_output(flag, output)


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
