"""What each value of ``lowercase`` does to a text, and where the new characters came from."""

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Literal, TypeAlias
from unicodedata import combining, normalize

import numpy as np

from .folding import fold
from .loosening import is_attached, loosen, loosen_non_ascii
from .names import read_name_numbers, read_name_words, read_names

Lowercase: TypeAlias = bool | Literal["fold", "loose", "name", "name-words", "name-numbers"]

_Conversions: TypeAlias = dict[Lowercase, Callable[[list[str]], list[str]]]

_PUBLIC_CONVERSIONS: _Conversions = {
    False: lambda texts: texts,
    True: lambda texts: [text.lower() for text in texts],
    "fold": lambda texts: [text.lower() if text.isascii() else fold(text) for text in texts],
    "loose": loosen,
}
_NAME_CONVERSIONS: _Conversions = {
    "name": read_names,
    "name-words": read_name_words,
    "name-numbers": read_name_numbers,
}
_CONVERSIONS = _PUBLIC_CONVERSIONS | _NAME_CONVERSIONS


def check_lowercase(value: object) -> None:
    choices = ", ".join(map(repr, _PUBLIC_CONVERSIONS))
    message = f"lowercase must be one of {choices}; got {value!r}"
    if not isinstance(value, bool | np.bool_ | str):
        raise TypeError(message)
    if value not in _CONVERSIONS:
        raise ValueError(message)


def convert_case(texts: list[str], lowercase: Lowercase) -> list[str]:
    """Return the texts as a kernel with this ``lowercase`` reads them."""
    return _CONVERSIONS[lowercase](texts)


def original_spans(text: str, lowercase: Lowercase) -> list[tuple[int, int]]:
    """Return, for each character of the converted text, the span of `text` that it came from.

    Where characters are composed or reordered, the span is a whole letter with its marks.
    """
    if lowercase == "loose":
        return _loose_spans(text)
    if lowercase in _NAME_CONVERSIONS:
        return _name_spans(text, *convert_case([text], lowercase))
    pieces = convert_case(list(text), lowercase)
    is_piecewise = ["".join(pieces)] == convert_case([text], lowercase)
    clusters = _clusters(text, lambda piece: convert_case([piece], lowercase)[0], _is_combining)
    spans = []
    for start, stop in [(0, len(text))] if is_piecewise else clusters:
        [converted] = convert_case([text[start:stop]], lowercase)
        if converted == "".join(pieces[start:stop]):
            spans += [(i, i + 1) for i in range(start, stop) for _ in pieces[i]]
        else:
            spans += [(start, stop)] * len(converted)
    return spans


def _loose_spans(text: str) -> list[tuple[int, int]]:
    """Return the spans of whole letters with their marks, and of the run behind each space."""
    located = [
        (character.isascii() and not character.isalnum(), (start, stop))
        for start, stop in _clusters(text, loosen_non_ascii, is_attached)
        for character in loosen_non_ascii(text[start:stop])
    ]
    spans: list[tuple[int, int]] = []
    gap: list[tuple[int, int]] = []
    for is_space, run in groupby(located, itemgetter(0)):
        run_spans = [span for _, span in run]
        if not is_space:
            spans += gap + run_spans
        elif spans:
            gap = [(run_spans[0][0], run_spans[-1][1])]
    return spans


def _name_spans(text: str, name: str) -> list[tuple[int, int]]:
    """Find a name's letters and digits in the loose text. Other characters get an empty span."""
    [loose], loose_spans = loosen([text]), _loose_spans(text)
    spans = []
    position = stop = 0
    for character in name:
        if character != " " and (found := loose.find(character, position)) >= 0:
            position = found + 1
            start, stop = loose_spans[found]
        else:
            start = stop
        spans.append((start, stop))
    return spans


def _is_combining(character: str) -> bool:
    return combining(normalize("NFKD", character)[0]) > 0


def _clusters(
    text: str, convert: Callable[[str], str], is_mark: Callable[[str], bool]
) -> Iterator[tuple[int, int]]:
    """Yield the span of each letter with its marks, and with any letters that it composes with."""
    start = 0
    for i in range(1, len(text)):
        if is_mark(text[i]):
            continue
        before, character, joined = map(convert, [text[start:i], text[i], text[start : i + 1]])
        if len(joined) == len(before) + len(character):
            yield start, i
            start = i
    yield start, len(text)
