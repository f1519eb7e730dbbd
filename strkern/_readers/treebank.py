"""Trees in brackets, on one line or many."""

import re
from collections.abc import Iterator

from .source import Source
from .table import Options, Table

_BRACKET = re.compile(r"[()]")
# The Penn Treebank's banners start with "*x*".
_SPACE_AND_COMMENTS = re.compile(r"(?:\s++|(?:#|\*x\*).*+)*+")


def split_trees(source: Source) -> Iterator[tuple[int, str]]:
    """Each tree's first line, and its text."""
    text, start, stop, line = source.text, 0, 0, 1
    while (gap := _SPACE_AND_COMMENTS.match(text, stop)) and gap.end() < len(text):
        line, start, depth = line + text.count("\n", start, gap.end()), gap.end(), 0
        if text[start] != "(":
            raise source.error(line, f"{text[start : start + 20]!r} stands outside any tree")
        for bracket in _BRACKET.finditer(text, start):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                break
        else:
            raise source.error(line, 'the tree that starts here lacks a ")"')
        stop = bracket.end()
        yield line, text[start:stop]


def read_trees(source: Source, options: Options) -> Table:
    trees = list(split_trees(source))
    return Table.fixed(source.places([n for n, _ in trees]), None, tree=[t for _, t in trees])
