"""What each value of ``lowercase`` does to a text, and where the new characters came from."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, takewhile
from typing import Literal, TypeAlias
from unicodedata import combining, is_normalized, normalize

import numpy as np

Lowercase: TypeAlias = bool | Literal["fold"]

_CHUNK_LENGTH = 512
_DOTLESS_I = "\u0131"
_DOT_ABOVE = "\u0307"
_IOTA = "\u03b9"
# No combining mark is below U+0300.
_MAYBE_MARKS_ON_I = re.compile("(?<=i)[^\x00-\u02ff]+")
# This mark folds to the letter iota, so the marks around it must be put in order first.
_MAYBE_IOTA_SUBSCRIPT = re.compile("[\u0345\u1f80-\u1fff]")


def _without_dots(match: re.Match[str]) -> str:
    marks = "".join(takewhile(combining, match[0]))
    return marks.replace(_DOT_ABOVE, "") + match[0][len(marks) :]


def _decompose(text: str) -> str:
    """Return the NFKD form. `normalize` alone takes quadratic time on a long run of marks."""
    starts = range(0, len(text), _CHUNK_LENGTH)
    text = "".join([normalize("NFKD", text[start : start + _CHUNK_LENGTH]) for start in starts])
    if len(starts) == 1 or is_normalized("NFKD", text):
        return text
    runs = groupby(text, lambda character: combining(character) > 0)
    return "".join(character for _, run in runs for character in sorted(run, key=combining))


def _fold(text: str) -> str:
    """Return the case-folded text in NFKC, with Turkish dotted and dotless i as plain i."""
    folded = text.casefold().replace(_DOTLESS_I, "i").replace("i" + _DOT_ABOVE, "i")
    may_reorder = _IOTA in folded and _MAYBE_IOTA_SUBSCRIPT.search(text)
    if not may_reorder and _DOT_ABOVE not in folded and is_normalized("NFKC", folded):
        return folded
    # Decomposing comes first because it can reveal capitals, as in "™".
    folded = _decompose(text).casefold().replace(_DOTLESS_I, "i")
    if _DOT_ABOVE in folded:
        folded = _MAYBE_MARKS_ON_I.sub(_without_dots, folded)
    return normalize("NFC", folded)


_CONVERSIONS: dict[Lowercase, Callable[[list[str]], list[str]]] = {
    False: lambda texts: texts,
    True: lambda texts: [text.lower() for text in texts],
    "fold": lambda texts: [text.lower() if text.isascii() else _fold(text) for text in texts],
}


def check_lowercase(value: object) -> None:
    message = f"lowercase must be one of {', '.join(map(repr, _CONVERSIONS))}; got {value!r}"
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
    pieces = convert_case(list(text), lowercase)
    is_piecewise = ["".join(pieces)] == convert_case([text], lowercase)
    spans = []
    for start, stop in [(0, len(text))] if is_piecewise else _clusters(text, lowercase):
        [converted] = convert_case([text[start:stop]], lowercase)
        if converted == "".join(pieces[start:stop]):
            spans += [(i, i + 1) for i in range(start, stop) for _ in pieces[i]]
        else:
            spans += [(start, stop)] * len(converted)
    return spans


def _clusters(text: str, lowercase: Lowercase) -> Iterator[tuple[int, int]]:
    """Yield the span of each letter with its marks, and with any letters that it composes with."""
    start = 0
    for i in range(1, len(text)):
        if combining(normalize("NFKD", text[i])[0]):
            continue
        before, own, joined = convert_case([text[start:i], text[i], text[start : i + 1]], lowercase)
        if len(joined) == len(before) + len(own):
            yield start, i
            start = i
    yield start, len(text)
