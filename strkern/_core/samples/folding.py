"""``lowercase="fold"``: case folding and Unicode normalisation, in linear time."""

import re
from itertools import groupby, takewhile
from unicodedata import combining, is_normalized, normalize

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


def decompose(text: str) -> str:
    """Return the NFKD form. `normalize` alone takes quadratic time on a long run of marks."""
    starts = range(0, len(text), _CHUNK_LENGTH)
    text = "".join([normalize("NFKD", text[start : start + _CHUNK_LENGTH]) for start in starts])
    if len(starts) == 1 or is_normalized("NFKD", text):
        return text
    runs = groupby(text, lambda character: combining(character) > 0)
    return "".join(character for _, run in runs for character in sorted(run, key=combining))


def fold(text: str) -> str:
    """Return the case-folded text in NFKC, with Turkish dotted and dotless i as plain i."""
    folded = text.casefold().replace(_DOTLESS_I, "i").replace("i" + _DOT_ABOVE, "i")
    may_reorder = _IOTA in folded and _MAYBE_IOTA_SUBSCRIPT.search(text)
    if not may_reorder and _DOT_ABOVE not in folded and is_normalized("NFKC", folded):
        return folded
    # Decomposing comes first because it can reveal capitals, as in "™".
    folded = decompose(text).casefold().replace(_DOTLESS_I, "i")
    if _DOT_ABOVE in folded:
        folded = _MAYBE_MARKS_ON_I.sub(_without_dots, folded)
    return normalize("NFC", folded)
