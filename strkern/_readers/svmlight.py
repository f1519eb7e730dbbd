"""SVM-light-TK: ``label |BT| tree |BT| tree |ET| index:value ... |BV| index:value ... |EV|``."""

import math
import re
from typing import Any

from .._trees.tree import Tree
from .source import Source
from .table import Options, Table

MAX_PARTS = 1000

_ROW = re.compile(r"\s*([^\s|]*+)([^|]*+)(?:\|BT\|(.*)\|ET\|)?(.*)")


def read_svmlight(source: Source, options: Options) -> Table:
    rows = {}
    for number, line in source.filled_lines():
        try:
            if not line.lstrip().startswith("#"):
                rows[number] = _row(line)
        except ValueError as error:
            raise source.error(number, str(error)) from None
    names = sorted({name for row in rows.values() for name in row}, key=lambda n: (n[0], len(n), n))
    cells = [
        [row.get(name, {} if name.startswith("vector") else None) for row in rows.values()]
        for name in names
    ]
    samples = [name for name in names if name not in ("label", "qid")]
    return Table(names, cells, source.places(list(rows)), samples)


def _numbered(name: str, parts: list[str]) -> dict[str, str]:
    if len(parts) > MAX_PARTS:
        raise ValueError(f"over the limit of {MAX_PARTS:,} {name}s a line")
    return {f"{name}{i if i > 1 else ''}": part for i, part in enumerate(parts, 1) if part.strip()}


def _row(line: str) -> dict[str, Any]:
    match = _ROW.fullmatch(line)
    if match is None or "|BT|" in match[4].partition("#")[0]:
        raise ValueError("the trees must start with |BT| and end with |ET|")
    row: dict[str, Any] = {"label": match[1]}
    for name, text in _numbered("tree", (match[3] or "").split("|BT|")).items():
        row[name] = Tree.parse(text)
    vectors = f"{match[2]} {match[4]}".partition("#")[0].replace("|EV|", " ")
    if query := re.search(r"qid:(\S+)", vectors):
        row["qid"], vectors = query[1], vectors.replace(query[0], "")
    for name, text in _numbered(
        "vector", vectors.strip().removeprefix("|BV|").split("|BV|")
    ).items():
        row[name] = dict(map(_entry, text.split()))
        if len(row[name]) < len(text.split()):
            raise ValueError("a vector has one index twice")
    return row


def _entry(text: str) -> tuple[int, float]:
    index, _, value = text.partition(":")
    try:
        if index.isdecimal() and math.isfinite(float(value)):
            return int(index), float(value)
    except ValueError:
        pass
    raise ValueError(f"{text[:40]!r} is not index:value, as in 3:0.5")
