"""CoNLL-U, as each sentence's text and its dependency tree."""

from itertools import groupby

import conllu
from conllu.exceptions import ParseException

from .._trees.tree import Tree
from .source import Source
from .table import Options, Table

_N_FIELDS = 10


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
