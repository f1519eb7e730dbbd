"""SVM-light-TK: ``label |BT| tree |BT| tree |ET| index:value ... |BV| index:value ... |EV|``."""

import math
import re
from contextlib import suppress
from typing import Any

from .source import Source
from .table import Options, Table, parse_trees

MAX_PARTS = 1000

NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_PLAIN_ROW = re.compile(rf"{NUMBER}(?:,{NUMBER})*+(?:\s++(?:qid:\S++|\d++:[-+.\deE]++))++")
# A row with no label starts with its vector.
_ROW = re.compile(r"\s*+((?!\d+:)[^\s|]*+|)([^|]*+)(?:\|BT\|(.*)\|ET\|)?(.*)")


def looks_like_svmlight(lines: list[str]) -> bool:
    """By the rows that have more than a label: the first must fit, and so must half of all."""
    rows = [row for line in lines if len((row := line.partition("#")[0].strip()).split()) > 1]
    fits = ["|BT|" in row or "|BV|" in row or bool(_PLAIN_ROW.fullmatch(row)) for row in rows]
    opens_a_tree = any("|BT|" in line for line in lines[:1])
    return opens_a_tree or (any(fits[:1]) and 2 * sum(fits) >= len(fits))


def read_svmlight(source: Source, options: Options) -> Table:
    lines = {n: line for n, line in source.filled_lines() if not line.lstrip().startswith("#")}
    rows, spellings = [], dict[float, str]()
    for number, line in lines.items():
        try:
            rows.append(row := _row(line))
        except ValueError as error:
            raise source.error(number, str(error)) from None
        if re.fullmatch(NUMBER, row["label"]):
            row["label"] = spellings.setdefault(float(row["label"]), row["label"])
    filled = {key for row in rows for key, cell in row.items() if cell or key == "label"}
    keys = sorted(filled, key=lambda key: (key[0], len(key), key))
    # If no row has a vector before its first |BV|, that mark opens the first vector.
    shift = "vector1" not in filled
    names, cells, place = [], [], source.places(list(lines))
    for key in keys:
        kind = key.rstrip("0123456789")
        position = int(key[len(kind) :] or 1) - (shift and kind == "vector")
        names.append(f"{kind}{position if position > 1 else ''}")
        cells.append([row.get(key, {} if kind == "vector" else None) for row in rows])
        if kind == "tree":
            parse_trees(cells[-1], place)
    return Table(names, cells, place, [name for name in names if name not in ("label", "qid")])


def _numbered(name: str, parts: list[str]) -> dict[str, str]:
    if len(parts) > MAX_PARTS:
        raise ValueError(f"over the limit of {MAX_PARTS:,} {name}s a line")
    return {f"{name}{i}": part.strip() for i, part in enumerate(parts, 1)}


def _row(line: str) -> dict[str, Any]:
    match = _ROW.fullmatch(line)
    if match is None or "|BT|" in match[4].partition("#")[0]:
        raise ValueError("the trees must start with |BT| and end with |ET|")
    row: dict[str, Any] = {"label": match[1]}
    if match[3] is not None:
        row |= _numbered("tree", match[3].split("|BT|"))
    vectors = f"{match[2]} {match[4]}".partition("#")[0].replace("|EV|", " ")
    if query := re.search(r"qid:(\S+)", vectors):
        row["qid"], vectors = query[1], vectors.replace(query[0], "")
    for name, text in _numbered("vector", vectors.split("|BV|")).items():
        row[name] = dict(map(_entry, text.split()))
        if len(row[name]) < len(text.split()):
            raise ValueError("a vector has one index twice")
    return row


def _entry(text: str) -> tuple[int, float]:
    index, _, value = text.partition(":")
    with suppress(ValueError):
        if index.isdecimal() and math.isfinite(float(value)):
            return int(index), float(value)
    raise ValueError(f"{text[:40]!r} is not index:value, as in 3:0.5")
