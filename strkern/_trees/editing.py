"""Marked and pruned copies of a tree, made on its flat arrays so that any depth will do."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from .._core.samples.containers import describe

Span: TypeAlias = tuple[int, int]


def check_span(name: str, span: Any, length: int, unit: str) -> Span:
    try:
        start, stop = map(operator.index, span)
    except (TypeError, ValueError):
        raise TypeError(f"{name} is {describe(span)}; expected (start, stop)") from None
    if not 0 <= start < stop <= length:
        problem = "empty" if start == stop else "reversed" if stop < start else "out of range"
        raise ValueError(
            f"{name}, the span ({start}, {stop}), is {problem}. It needs 0 ≤ start < stop ≤ "
            f"{length}, the number of {unit}"
        )
    return start, stop


def _parents(sizes: Sequence[int]) -> list[int]:
    parents, path = [], [-1]
    for node in range(len(sizes)):
        while path[-1] >= 0 and path[-1] + sizes[path[-1]] <= node:
            path.pop()
        parents.append(path[-1])
        path.append(node)
    return parents


def mark(labels: list[str], sizes: Sequence[int], words: Iterable[str], prefix: str) -> list[str]:
    if isinstance(words, str) or not isinstance(prefix, str):
        raise TypeError(
            "words must be a collection of str, such as other.leaves(), and prefix a str"
        )
    wanted, marked = set(words), list(labels)
    for node, parent in enumerate(_parents(sizes)):
        if sizes[node] == 1 and parent >= 0 and labels[node] in wanted:
            marked[parent] = prefix + labels[parent].removeprefix(prefix)
    return marked


def enclosing(
    labels: list[str], sizes: Sequence[int], first: Any, second: Any
) -> tuple[list[str], list[int]]:
    leaves, parents = [node for node, size in enumerate(sizes) if size == 1], _parents(sizes)
    spans = [
        check_span(name, span, len(leaves), "leaves")
        for name, span in (("first", first), ("second", second))
    ]
    left, right = leaves[min(spans)[0]], leaves[max(stop for _, stop in spans) - 1]
    marked = list(labels)
    for prefix, (start, stop) in zip(("arg2-", "arg1-"), reversed(spans), strict=True):
        for parent in {parents[leaf] for leaf in leaves[start:stop]} - {-1}:
            marked[parent] = prefix + marked[parent]
    # In preorder, what is left is the path down to the first leaf, and all from it to the last.
    path = [left]
    while parents[path[-1]] >= 0 and (len(path) == 1 or path[-1] + sizes[path[-1]] <= right):
        path.append(parents[path[-1]])
    nodes = [*reversed(path), *range(left + 1, right + 1)]
    offset = len(path) - 1 - left
    ends = [min(node + sizes[node], right + 1) + offset for node in nodes]
    return [marked[node] for node in nodes], [end - place for place, end in enumerate(ends)]
