"""``lowercase="loose"``: folded text without accents, and with single spaces between its words.

Marks after an ASCII character are always dropped, so each run of other characters is converted
alone. `spacing` then converts the ASCII characters, and merges the spaces.
"""

import re
from functools import lru_cache
from unicodedata import category, lookup, name, normalize

from .folding import decompose, fold
from .spacing import loosen_ascii

_CACHE_SIZE = 2**14
_ZERO_WIDTH_SPACE = "\u200b"
_NON_ASCII = re.compile("[^\x00-\x7f]+")
_ACCENTED_SCRIPTS = ("LATIN ", "GREEK ", "CYRILLIC ")
_SCRIPTS_OF_OPTIONAL_MARKS = ("ARABIC ", "HEBREW ")
# Folding would make letters of these signs, and so a part of the word before them.
_SIGNS = str.maketrans(dict.fromkeys("™℠℡℻🅪🅫🅬", " "))
_APOSTROPHES = "\u02b9\u02ba\u02bb\u02bc\u02bd\u02be\u02bf\u02c8\u02ee\ua78c"
# Persian and Urdu keyboards have their own kaf, yeh, heh and digits.
_ARABIC_VARIANTS = dict(
    zip(
        "\u06a9\u06aa\u06cc\u0649\u06d2\u06c1\u06be\u06d5\u06c3\u0671",
        "\u0643\u0643\u064a\u064a\u064a\u0647\u0647\u0647\u0629\u0627",
        strict=True,
    )
)
_TATWEEL = "\u0640"
_ACCENT_IN_NAME = re.compile(" WITH .*| BAR$| BARRED")
_INVISIBLE_MARK_NAME = re.compile("VARIATION SELECTOR|GRAPHEME JOINER")


@lru_cache(_CACHE_SIZE)
def _is_invisible(character: str) -> bool:
    if category(character) == "Cf":
        return character != _ZERO_WIDTH_SPACE
    return bool(_INVISIBLE_MARK_NAME.search(name(character, "")))


def is_attached(character: str) -> bool:
    """Return whether the character is a mark or is invisible, and so goes with the one before."""
    return _is_invisible(character) or category(normalize("NFKD", character)[0])[0] == "M"


@lru_cache(_CACHE_SIZE)
def _read_base(character: str) -> tuple[str, bool]:
    """Return what a folded character that is no mark becomes, and whether it keeps its marks."""
    if category(character).startswith(("P", "S", "Z", "Cc", "Cf")) or character in _APOSTROPHES:
        return " ", False
    full_name = name(character, "")
    if character.isdecimal() and "ARABIC-INDIC" in full_name:
        return str(int(character)), False
    if full_name.startswith(_SCRIPTS_OF_OPTIONAL_MARKS):
        return "" if character == _TATWEEL else _ARABIC_VARIANTS.get(character, character), False
    if not full_name.startswith(_ACCENTED_SCRIPTS):
        return character, not character.isascii()
    # A stroke or a hook, as in "ø" and "ł", has no decomposition. Only the name tells of it.
    try:
        plain = lookup(_ACCENT_IN_NAME.sub("", full_name))
    except KeyError:
        return character, False
    return (character, False) if plain == character else _read_base(decompose(fold(plain))[0])


def _loosen_run(run: str) -> str:
    visible = "".join([character for character in run if not _is_invisible(character)])
    kept = []
    keeps_marks = False
    for character in decompose(fold(visible.translate(_SIGNS))):
        if category(character)[0] != "M":
            base, keeps_marks = _read_base(character)
            kept.append(base)
        elif keeps_marks:
            kept.append(character)
    return normalize("NFC", "".join(kept))


_loosen_character = lru_cache(_CACHE_SIZE)(_loosen_run)


def _loosen_match(match: re.Match[str]) -> str:
    # In Latin script most runs are one letter. Longer ones would make the cache's size unbounded.
    run = match[0]
    return _loosen_character(run) if len(run) == 1 else _loosen_run(run)


def loosen_non_ascii(text: str) -> str:
    """Return the text with all but its ASCII characters converted, and no spaces merged."""
    return _NON_ASCII.sub(_loosen_match, text)


def loosen(texts: list[str]) -> list[str]:
    """Return the texts as ``lowercase="loose"`` reads them."""
    return loosen_ascii([text if text.isascii() else loosen_non_ascii(text) for text in texts])
