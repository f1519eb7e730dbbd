"""Expands ``*`` and ``?`` in the names of inputs, which the shells of Windows do not."""

import glob
import os
from argparse import Namespace

# The arguments that name one input. `train`, `test` and `reviewed` name several.
SINGLE_INPUTS = "model", "file", "against", "queries", "reference", "known"


def expand_wildcards(arguments: Namespace) -> None:
    given = vars(arguments)
    for name in filter(given.get, ("train", "reviewed")):
        given[name] = _expand(given[name])
    if given.get("test"):
        arguments.test = list(map(_expand, arguments.test))
    for name in filter(given.get, SINGLE_INPUTS):
        first, *others = _matches(given[name])
        if others:
            raise ValueError(
                f"{given[name]} matches {1 + len(others)} files, such as {first} and {others[0]}, "
                "but only one can be read here. Name it"
            )
        given[name] = first


def _expand(patterns: list[str]) -> list[str]:
    return [path for pattern in patterns for path in _matches(pattern)]


def _matches(pattern: str) -> list[str]:
    if os.path.lexists(pattern) or not {"*", "?"} & set(pattern):
        return [pattern]
    # On Windows a bracket is part of a name.
    if paths := sorted(glob.glob(pattern.replace("[", "[[]"))):
        return paths
    raise FileNotFoundError(f"No file matches {pattern}")
