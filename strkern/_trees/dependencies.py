"""Dependency parses as trees, in the three styles of Croce, Moschitti and Basili (2011)."""

import operator
from collections.abc import Iterable
from typing import Any

from .._core.runtime.parameters import check_choice, check_flag
from .._core.samples import describe
from .tree import Tree, check_span

_STYLES = ("grct", "lct", "loct")


def dependency_tree(
    words: Iterable[str],
    heads: Iterable[int],
    relations: Iterable[str],
    tags: Iterable[str] | None,
    style: str,
    between: Any,
) -> Tree:
    check_choice("style", style, _STYLES)
    words, relations = _strings("words", words), _strings("relations", relations)
    heads = list(heads)
    tags = None if tags is None else _strings("tags", tags)
    lengths = [len(column) for column in (words, heads, relations, tags) if column is not None]
    if len(set(lengths)) > 1 or not words:
        raise ValueError(f"Each word needs a head, a relation and any tag; got lengths {lengths}")
    # By position from 0, and last the roots.
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads):
        if not hasattr(head, "__index__") or not 0 <= head <= len(heads):
            expected = f"0 for a root, or a word's number from 1 to {len(heads)}"
            raise ValueError(f"heads[{word}] is {head!r}; expected {expected}")
        dependents[operator.index(head) - 1].append(word)
    order = list(dependents[-1])
    for word in order:
        order += dependents[word]
    if len(order) < len(words):
        stray = min(set(range(len(words))) - set(order))
        raise ValueError(f"The heads above word {stray + 1} form a cycle; a root's head is 0")
    if between is not None:
        ends, order = _path_between(between, heads, order)
        on_path = set(order)
        dependents = [[word for word in each if word in on_path] for each in dependents]
        dependents[-1] = [word for word in order if heads[word] - 1 not in on_path]
        if tags:
            tags[ends[1]], tags[ends[0]] = "arg2", "arg1"
    built: dict[int, Tree] = {}
    for word in reversed(order):
        children: list[Tree | str] = [built.pop(other) for other in dependents[word]]
        relation, tag = f"rel:{relations[word]}", [f"tag:{tags[word]}"] if tags else []
        if style == "grct":
            n_before = sum(other < word for other in dependents[word])
            children.insert(n_before, Tree(tag[0], [words[word]]) if tag else words[word])
            built[word] = Tree(relation, children)
        else:
            leaves = [*tag, relation] if style == "lct" else []
            built[word] = Tree(words[word], [*children, *leaves])
    roots = [built[word] for word in dependents[-1]]
    return roots[0] if len(roots) == 1 else Tree("ROOT", roots)


def _named_spans(between: Any) -> list[tuple[str, Any]]:
    spans = list(between) if isinstance(between, Iterable) else []
    if len(spans) != 2:
        raise TypeError(f"between is {describe(between)}; expected two spans")
    return [(f"between[{i}]", span) for i, span in enumerate(spans)]


def _path_between(between: Any, heads: list[int], order: list[int]) -> tuple[list[int], list[int]]:
    """The spans' heads, and the words on the path between them. `order` has heads first."""
    depths = [0] * len(heads)
    for word in order:
        depths[word] = depths[heads[word] - 1] + 1 if heads[word] else 0
    spans = [check_span(name, span, len(heads), "words") for name, span in _named_spans(between)]
    ends = [min(reversed(range(*span)), key=depths.__getitem__) for span in spans]
    (a, b), path = ends, set(ends)
    while a != b and (heads[a] or heads[b]):
        a, b = (a, b) if depths[a] >= depths[b] else (b, a)
        path.add(a := heads[a] - 1)
    return ends, [word for word in order if word in path]


def spacy_tree(sentence: Iterable[Any], style: str, lemmas: bool, between: Any) -> Tree:
    tokens = list(sentence)
    if not tokens and between is None:
        check_choice("style", style, _STYLES)
        return Tree("ROOT")
    if not all(getattr(token, "dep_", None) for token in tokens):
        raise ValueError("sentence has no dependency parse; pass it through a spaCy parser")
    if check_flag("lemmas", lemmas) and not any(token.lemma_ for token in tokens):
        raise ValueError("sentence has no lemmas; pass it through a spaCy lemmatizer")
    numbers = {token.i: number for number, token in enumerate(tokens, 1)}
    if between is not None:
        between = [_within(name, span, tokens) for name, span in _named_spans(between)]
    words = [token.lemma_ or token.text if lemmas else token.text for token in tokens]
    heads = [0 if token.head.i == token.i else numbers.get(token.head.i, 0) for token in tokens]
    tags = [token.tag_ for token in tokens] if any(token.tag_ for token in tokens) else None
    return dependency_tree(words, heads, [token.dep_ for token in tokens], tags, style, between)


def _within(name: str, span: Any, tokens: list[Any]) -> tuple[int, int]:
    if not hasattr(span, "start"):
        raise TypeError(f"{name} is {describe(span)}; expected a spaCy Span, such as doc[1:3]")
    if not tokens or span.doc is not tokens[0].doc:
        raise ValueError(f"{name} is a span of another document")
    return span.start - tokens[0].i, span.end - tokens[0].i


def _strings(name: str, values: Iterable[str]) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"{name} is one str; expected a list with one for each word")
    strings = list(values)
    for index, value in enumerate(strings):
        if not isinstance(value, str):
            raise TypeError(f"{name}[{index}] is {value!r}; expected a str")
    return strings
