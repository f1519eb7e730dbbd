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
from itertools import chain
from pathlib import Path
from typing import IO

from .._core.runtime.atomic import check_target
from .._readers.folders import files_in
from .inputs import MODEL_START
from .writers import check_ending, ending_of

# A float as Python prints it. Only the first bytes are read, so the last number may be cut short.
_FLOAT = rb"-?\d++(?:\.(?:\d*[1-9]|0)(?:e[-+]\d+)?|e[-+]\d+)"
_MATRICES = {".csv": rb"(?:" + _FLOAT + rb"[,\n])++[-+.e\d]*\Z", ".libsvm": rb"\S+ 0:1 "}
# How a table's names start, with a comma after each.
_TABLES = {
    "predict": rb"(id,)?label(_1)?(,(features|(label|score|probability)_\d+))*,",
    "suggest": b"id,",
    "match": b"query_id,match_id,score,query,match,",
    "link": b"left_id,right_id,probability,left,right(?!.*,same,),",
    "dedupe": b"id,leader_id,score,text,",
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
        check_ending("--review", review)
        if _replaces_file("--review", review, inputs):
            check_has_no_answers(review)
    if errors:
        if not (arguments.train or arguments.test):
            raise ValueError(
                f"--errors names the file to write, and needs a data file too, as in: evaluate "
                f"data.csv --errors errors.tsv. {errors} is unchanged"
            )
        _check_kind("--errors", errors, inputs, b"id\tlabel\tpredicted\tconfidence")
    if not output:
        printed = _file_behind(sys.stdout)
        for path in inputs:
            if printed and any(os.path.samestat(printed, each) for each in _parts(path)):
                raise ValueError(f"Standard output goes into the input {path}. Choose another file")
    elif names := _TABLES.get(arguments.command):
        check_ending("-o", output)
        if arguments.command == "suggest" and _replaces_file("-o", output, inputs):
            raise ValueError(f"-o {output} exists, and may have your labels. Give a new name")
        # A file of labelled samples starts as predictions do, so more columns need a reason.
        is_open = arguments.keep or arguments.scores or arguments.probabilities
        end = b"" if is_open or arguments.command != "predict" else b"$"
        _check_kind("-o", output, inputs, names + end, is_table=True)
    else:
        ending = ending_of(output)
        start = _MATRICES.get(ending, b"") if arguments.command == "gram" else MODEL_START
        # No command reads samples from a file with one of these endings.
        _check_kind("-o", output, inputs, b"" if ending in (".strkern", ".npy") else start)


def _check_kind(
    flag: str, output: str, inputs: list[str], start: bytes, is_table: bool = False
) -> None:
    """Raise if the output would replace a file, or a table's names, with another `start`."""
    if not _replaces_file(flag, output, inputs):
        return
    with open(output, "rb") as file:
        found = ",".join([*_header(file), ""]).encode() if is_table else file.read(_START_LENGTH)
    if not re.match(start, found, re.DOTALL):
        raise ValueError(
            f"{flag} {output} would overwrite a file that is not such an output, and may be your "
            f"data. Give {flag} a new name, or delete the file first"
        )


def _header(file: IO[bytes]) -> list[str]:
    """Return a table's names, without reading its rows; or none if it is no such table."""
    ending = ending_of(file.name)
    # Each library has its own errors for a damaged file.
    with suppress(Exception):
        if ending == ".parquet":
            return list(import_module("pyarrow.parquet").read_schema(file).names)
        if ending == ".xlsx":
            [sheet] = import_module("openpyxl").load_workbook(file, read_only=True).worksheets
            return list(map(str, next(sheet.values)))
        line = file.readline().decode("utf-8-sig").strip()
        return [*json.loads(line).keys()] if ending == ".jsonl" else re.split("[,\t]", line)
    return []


def _replaces_file(flag: str, output: str, inputs: list[str]) -> bool:
    """Return whether the output is a file that is not empty. Raise if it is among the inputs."""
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
    return bool(existing and existing.st_size)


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
