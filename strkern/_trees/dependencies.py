"""Dependency parses as trees, in the three styles of Croce, Moschitti and Basili (2011)."""

import operator
from collections.abc import Iterable

from .._core.runtime.parameters import check_choice
from .tree import Tree


def dependency_tree(
    words: Iterable[str],
    heads: Iterable[int],
    relations: Iterable[str],
    tags: Iterable[str] | None,
    style: str,
) -> Tree:
    check_choice("style", style, ("grct", "lct", "loct"))
    words, relations = _strings("words", words), _strings("relations", relations)
    heads = list(heads)
    tags = None if tags is None else _strings("tags", tags)
    lengths = [len(column) for column in (words, heads, relations, tags) if column is not None]
    if len(set(lengths)) > 1 or not words:
        raise ValueError(
            f"Each word needs a head, a relation and any tag; the lengths are {lengths}"
        )
    dependents = _dependents(heads)
    order = list(dependents[-1])
    for word in order:
        order += dependents[word]
    if len(order) < len(words):
        stray = min(set(range(len(words))) - set(order))
        raise ValueError(f"The heads above word {stray + 1} form a cycle; a root's head is 0")
    built: dict[int, Tree] = {}
    for word in reversed(order):
        children: list[Tree | str] = [built.pop(other) for other in dependents[word]]
        relation, tag = f"rel:{relations[word]}", [f"tag:{tags[word]}"] if tags else []
        if style == "grct":
            n_before = sum(other < word for other in dependents[word])
            children.insert(n_before, Tree(tag[0], [words[word]]) if tag else words[word])
            built[word] = Tree(relation, children)
        else:
            built[word] = Tree(
                words[word], [*children, *tag, relation] if style == "lct" else children
            )
    roots = [built[word] for word in dependents[-1]]
    return roots[0] if len(roots) == 1 else Tree("ROOT", roots)


def _strings(name: str, values: Iterable[str]) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"{name} is one str; expected a list with one for each word")
    strings = list(values)
    for index, value in enumerate(strings):
        if not isinstance(value, str):
            raise TypeError(f"{name}[{index}] is {value!r}; expected a str")
    return strings


def _dependents(heads: list[int]) -> list[list[int]]:
    """Those of each word, by position from 0, and last the roots."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads):
        if not hasattr(head, "__index__") or not 0 <= head <= len(heads):
            raise ValueError(
                f"heads[{word}] is {head!r}; expected 0 for a root, or a word's number from 1 to "
                f"{len(heads)}"
            )
        dependents[operator.index(head) - 1].append(word)
    return dependents
