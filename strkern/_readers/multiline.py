"""Formats whose samples take several lines: FASTA, CoNLL-U, and trees in brackets."""

import re
from collections.abc import Iterator
from itertools import groupby

import conllu
from conllu.exceptions import ParseException

from .._trees.tree import Tree
from .source import Source
from .table import Options, Table

_N_FIELDS = 10
_BRACKET = re.compile(r"[()]")
# The Penn Treebank's banners start with "*x*".
_SPACE_AND_COMMENTS = re.compile(r"(?:\s++|(?:#|\*x\*).*+)*+")


def read_fasta(source: Source, options: Options) -> Table:
    numbers, labels, pieces = [], [], list[list[str]]()
    for number, line in source.filled_lines():
        line = line.strip()
        if line.startswith(">"):
            numbers.append(number)
            labels.append(line[1:])
            pieces.append([])
        elif line.startswith((";", "#", "!")):
            continue
        elif not pieces:
            raise source.error(number, 'expected a header that starts with ">"')
        elif ">" in line:
            raise source.error(number, 'a header\'s ">" must start a line. Add a line break')
        elif "\x1b" in line:
            raise source.error(number, "a sequence has a control character. Delete it")
        else:
            pieces[-1] += line.upper().split()
    return Table.fixed(source.places(numbers), labels, text=list(map("".join, pieces)))


def read_conllu(source: Source, options: Options) -> Table:
    numbers, texts, trees = [], [], []
    for is_filled, group in groupby(enumerate(source.lines, 1), lambda row: bool(row[1].strip())):
        block = dict(group)
        words = {n: line for n, line in block.items() if is_filled and not line.startswith("#")}
        for number, line in words.items():
            if line.rstrip("\t ").count("\t") != _N_FIELDS - 1:
                raise source.error(number, f"expected {_N_FIELDS} fields with tabs between them")
        if words:
            numbers.append(min(block))
            try:
                text, tree = _sentence("\n".join(block.values()), options)
            except (ParseException, ValueError) as error:
                raise source.error(numbers[-1], f"in the sentence from here, {error}") from None
            texts.append(text)
            trees.append(tree)
    return Table.fixed(source.places(numbers), None, text=texts, tree=trees)


def _sentence(block: str, options: Options) -> tuple[str, Tree | ValueError]:
    """The text and the tree; or, if it is unparsed, the error for one who asks for the tree."""
    [sentence] = conllu.parse(block)
    # The others are multiword tokens, such as 1-2, and empty nodes, such as 1.1.
    words = [token for token in sentence if isinstance(token["id"], int)]
    if [word["id"] for word in words] != list(range(1, len(words) + 1)):
        raise ValueError("the words are not numbered 1, 2, 3, ... Is a blank line missing?")
    forms, tags = [word["form"] for word in words], [word["xpos"] or word["upos"] for word in words]
    text, heads = sentence.metadata.get("text") or " ".join(forms), [word["head"] for word in words]
    if None in heads:
        return text, ValueError(
            'the sentence from here has no tree, as a head is "_" (None). For the text alone, set '
            f"{options.spell('columns', 'text')}"
        )
    relations, has_tags = [word["deprel"] for word in words], set(tags) != {"_"}
    return text, Tree.from_dependencies(forms, heads, relations, tags if has_tags else None)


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
