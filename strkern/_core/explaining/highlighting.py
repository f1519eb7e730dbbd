"""An explanation as HTML. Tints are translucent and text inherits its colour, for any theme."""

import html
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..runtime import Floats, printable
from ..samples.containers import TreeBase

_Piece: TypeAlias = tuple[str, float]

_FOR = "230,120,0"
_AGAINST = "0,130,230"
_SHADES = 12
# A larger tree is too wide to draw, and is shown in brackets.
_MAX_DRAWN_NODES = 150
_LINE = "1px solid rgba(128,128,128,.7)"


class View(NamedTuple):
    """What is shown of one column, and the contribution of each position in it."""

    column: Any
    sample: Any
    shares: list[tuple[Any, float]]


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _tint(strength: float) -> str:
    return f"background:rgba({_FOR if strength > 0 else _AGAINST},{0.7 * abs(strength):.2f})"


def _pieces(sample: Any, shares: list[tuple[Any, float]]) -> tuple[Iterable[str], Floats]:
    """Return the characters, tokens or nodes of a sample, and their contributions."""
    if isinstance(sample, str | bytes | bytearray):
        text = sample if isinstance(sample, str) else sample.decode("latin-1")
        values = np.zeros(len(text))
        for (start, stop), share in shares:
            values[start:stop] += share / (stop - start)
        return text, values
    labels = sample._flat()[0] if isinstance(sample, TreeBase) else sample
    positions, contributions = zip(*shares, strict=True)
    totals = np.bincount(np.unique(positions, return_inverse=True)[1], contributions)
    return map(str, labels), totals.astype(float)


def _text(characters: list[_Piece]) -> str:
    joined: list[_Piece] = []
    for character, strength in characters:
        # A tag between a letter and its accent would pull them apart.
        is_attached = unicodedata.category(character)[0] == "M" or character == "\u200d"
        if joined and (is_attached or joined[-1][0] == "\u200d"):
            strength = joined[-1][1]
        joined.append((character, strength))
    runs = groupby(joined, lambda piece: round(piece[1] * _SHADES) / _SHADES)
    return "".join(_span("".join(c for c, _ in run), strength) for strength, run in runs)


def _span(text: str, strength: float, tag: str = "span") -> str:
    shown = "".join(c if c in "\n\t" else _escape(c) for c in text.replace("\r\n", "\n"))
    return f'<{tag} style="{_tint(strength)}">{shown}</{tag}>'


def _tree(tree: TreeBase, nodes: list[_Piece]) -> str:
    _, sizes = tree._flat()
    is_drawn = len(nodes) <= _MAX_DRAWN_NODES
    column = '<div style="display:flex;flex-direction:column;align-items:center;margin:0 3px">'
    row = f'<div style="display:flex;border-top:{_LINE};border-radius:8px;padding-top:4px">'
    pieces = []
    ends = []  # of the subtrees that are open
    for node, (label, strength) in enumerate(nodes):
        span = _span(label, strength, "bdi")
        if sizes[node] > 1:
            pieces.append(f"{column}{span}{row}" if is_drawn else f" ({span}")
            ends.append(node + sizes[node])
        else:
            pieces.append(f"{column}{span}</div>" if is_drawn else f" {span}")
        while ends and ends[-1] == node + 1:
            ends.pop()
            pieces.append("</div></div>" if is_drawn else ")")
    style = "display:flex;white-space:pre" if is_drawn else ""
    return f'<div dir="ltr" style="{style}">{"".join(pieces)}</div>'


def _view(column: Any, sample: Any, shares: list[tuple[Any, float]]) -> str:
    labels, values = _pieces(sample, shares)
    # The few largest values are clipped, or a long text would be pale.
    peak = np.quantile(np.abs(values[values != 0]), 0.98) if values.any() else 1
    pieces = list(zip(labels, np.clip(values / peak, -1, 1).tolist(), strict=True))
    if isinstance(sample, TreeBase):
        body = _tree(sample, pieces)
    elif isinstance(sample, str | bytes | bytearray):
        body = _text(pieces)
    else:
        body = " ".join(_span(*piece) for piece in pieces)
    title = "" if column is None else f'<div style="opacity:.7">{_escape(str(column))}</div>'
    style = "white-space:pre-wrap;unicode-bidi:plaintext;overflow-wrap:anywhere;overflow:auto"
    return f'{title}<div style="{style};max-height:32em;margin-bottom:.8em">{body}</div>'


def _table(title: str, rows: list[_Piece]) -> str:
    peak = max(abs(value) for _, value in rows) or 1
    cells = "".join(
        f'<div style="text-align:right;padding:0 .4em;{_tint(value / peak)}">{value:+#.3g}</div>'
        f'<div style="white-space:pre-wrap"><bdi>{_escape(name)}</bdi></div>'
        for name, value in rows
    )
    grid = "display:grid;grid-template-columns:auto 1fr;gap:1px .6em"
    return f'<div><div style="opacity:.7">{title}</div><div style="{grid}">{cells}</div></div>'


def as_html(label: str, summary: str, views: list[View], tables: dict[str, list[_Piece]]) -> str:
    """Return a heading, each column's highlighted sample, and the tables."""
    key = f"{_span('for', 0.7)} {_span('against', -0.7)}"
    blocks = [f"<p><b><bdi>{_escape(label)}</bdi></b>: {summary} &ensp;{key}</p>"]
    blocks += [_view(*view) for view in views if view.shares]
    listed = "".join(_table(title, rows) for title, rows in tables.items())
    blocks.append(f'<div style="display:flex;flex-wrap:wrap;gap:1em 3em">{listed}</div>')
    # The classes keep a notebook from typesetting the text between two dollar signs.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="line-height:1.6">{"".join(blocks)}</div>'
