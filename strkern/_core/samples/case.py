"""What each value of ``lowercase`` does to a text, and where the new characters came from.

"fold" is case folding and Unicode normalisation, in linear time. "loose" also drops accents, and
leaves single spaces between words. Marks after an ASCII character are always dropped, so each run
of other characters is converted alone, and then the rest. "name", for the default
kernel of a search, also joins the parts of a name in one way.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, takewhile
from operator import itemgetter
from typing import Literal, TypeAlias
from unicodedata import category, combining, is_normalized, lookup, name, normalize

import numpy as np

Lowercase: TypeAlias = bool | Literal["fold", "loose", "name", "name-words", "name-numbers"]

_CHUNK_LENGTH = 512
_DOTLESS_I = "\u0131"
_DOT_ABOVE = "\u0307"
_IOTA = "\u03b9"
# No combining mark is below U+0300.
_MAYBE_MARKS_ON_I = re.compile("(?<=i)[^\x00-\u02ff]+")
# This mark folds to the letter iota, so the marks around it must be put in order first.
_MAYBE_IOTA_SUBSCRIPT = re.compile("[\u0345\u1f80-\u1fff]")

_CACHE_SIZE = 2**14
_ZERO_WIDTH_SPACE = "\u200b"
# For the bytes of UTF-8: ASCII letters in lower case, and a space for each ASCII sign or control.
_LOOSE_BYTES = re.sub(rb"[^a-z0-9\x80-\xff]", b" ", bytes(range(256)).lower())
_NON_ASCII = re.compile("[^\x00-\x7f]+")
_ACCENTED_SCRIPTS = ("LATIN ", "GREEK ", "CYRILLIC ")
_SCRIPTS_OF_OPTIONAL_MARKS = ("ARABIC ", "HEBREW ")
# Folding would make letters of these signs, and so a part of the word before them.
_SIGNS = str.maketrans(dict.fromkeys("™℠℡℻🅪🅫🅬", " "))
_APOSTROPHES = "\u02b9\u02ba\u02bb\u02bc\u02bd\u02be\u02bf\u02c8\u02ee\ua78c"
# Persian and Urdu keyboards have their own kaf, yeh, heh and digits.
_ARABIC_VARIANTS = str.maketrans(
    "\u06a9\u06aa\u06cc\u0649\u06d2\u06c1\u06be\u06d5\u06c3\u0671",
    "\u0643\u0643\u064a\u064a\u064a\u0647\u0647\u0647\u0629\u0627",
)
_TATWEEL = "\u0640"
_ACCENT_IN_NAME = re.compile(" WITH .*| BAR$| BARRED")
_INVISIBLE_MARK_NAME = re.compile("VARIATION SELECTOR|GRAPHEME JOINER")

_PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("`\xb4\u02b9\u02bb\u02bc\u02bd\u02be\u02bf\u2018\u2019\u2032\uff07", "'")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\uff0d", "-")
    | {"\uff0b": "+", "\uff03": "#"}
)
# The signs that end "C++" and "C#" are kept in their wide forms, which are not taken for spaces.
_FINAL_SIGNS = re.compile(r"(?<=[^\W\d])[+#]+(?!\w)")
_WIDE_SIGNS = str.maketrans("+#", "\uff0b\uff03")
_HYPHENATED = re.compile(r"\b\w+(?:[-/]\w+)+")
_DIGIT = re.compile(r"\d")
# With a space around each, a syllable of Chinese, Japanese or Korean is a word and a 3-gram, and
# so is a pair of them a 3-gram. Many such names have only three.
_SYLLABLE = re.compile("[\u3005\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af]")
_AFTER_INITIAL = re.compile(r" (?<=\b[^\W\d] )(?=[^\W\d]\b)")
_GROUPED_DIGITS = re.compile(r"\b\d+(?: \d+)+\b")
_MIN_PHONE_DIGITS = 7
_NUMBER = re.compile(r"(\d+)")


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


def fold(text: str) -> str:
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


@lru_cache(_CACHE_SIZE)
def _is_invisible(character: str) -> bool:
    if category(character) == "Cf":
        return character != _ZERO_WIDTH_SPACE
    return bool(_INVISIBLE_MARK_NAME.search(name(character, "")))


@lru_cache(_CACHE_SIZE)
def _read_base(character: str) -> tuple[str, bool]:
    """Return what a folded character that is no mark becomes, and whether it keeps its marks."""
    if category(character).startswith(("P", "S", "Z", "Cc", "Cf")) or character in _APOSTROPHES:
        return " ", False
    full_name = name(character, "")
    if character.isdecimal() and "ARABIC-INDIC" in full_name:
        return str(int(character)), False
    if full_name.startswith(_SCRIPTS_OF_OPTIONAL_MARKS):
        return "" if character == _TATWEEL else character.translate(_ARABIC_VARIANTS), False
    if not full_name.startswith(_ACCENTED_SCRIPTS):
        return character, not character.isascii()
    # A stroke or a hook, as in "ø" and "ł", has no decomposition. Only the name tells of it.
    with suppress(KeyError):
        if (plain := lookup(_ACCENT_IN_NAME.sub("", full_name))) != character:
            return _read_base(_decompose(fold(plain))[0])
    return character, False


def _loosen_run(run: str) -> str:
    visible = "".join([character for character in run if not _is_invisible(character)])
    kept = []
    keeps_marks = False
    for character in _decompose(fold(visible.translate(_SIGNS))):
        if category(character)[0] != "M":
            base, keeps_marks = _read_base(character)
            kept.append(base)
        elif keeps_marks:
            kept.append(character)
    return normalize("NFC", "".join(kept))


# In Latin script most runs are one letter. Longer ones would make the cache's size unbounded.
_loosen_character = lru_cache(_CACHE_SIZE)(_loosen_run)


def _loosen_non_ascii(text: str) -> str:
    """Return the text with all but its ASCII characters converted, and no spaces merged."""
    return _NON_ASCII.sub(
        lambda run: _loosen_character(run[0]) if len(run[0]) == 1 else _loosen_run(run[0]), text
    )


def _loosen_ascii(text: str) -> str:
    words = text.encode("utf-8", "surrogatepass").translate(_LOOSE_BYTES).split()
    return b" ".join(words).decode("utf-8", "surrogatepass")


def loosen(texts: list[str]) -> list[str]:
    """Return the texts as ``lowercase="loose"`` reads them."""
    return [_loosen_ascii(text if text.isascii() else _loosen_non_ascii(text)) for text in texts]


def _join_code(found: re.Match[str]) -> str:
    return found[0].replace("-", "").replace("/", "") if _DIGIT.search(found[0]) else found[0]


def _join_phone_number(found: re.Match[str]) -> str:
    digits = found[0].replace(" ", "")
    return digits if len(digits) >= _MIN_PHONE_DIGITS else found[0]


def _read_name(text: str) -> str:
    """Return the loose text, with initials, codes and phone numbers each as one word."""
    if not text.isascii():
        text = _loosen_non_ascii(text.translate(_PLAIN_PUNCTUATION))
    if "+" in text or "#" in text:
        text = _FINAL_SIGNS.sub(lambda found: found[0].translate(_WIDE_SIGNS), text)
    has_digit = _DIGIT.search(text)
    if has_digit and ("-" in text or "/" in text):
        text = _HYPHENATED.sub(_join_code, text)
    text = _AFTER_INITIAL.sub("", _loosen_ascii(text.replace("'", "").replace("`", "")))
    if has_digit:
        text = _GROUPED_DIGITS.sub(_join_phone_number, text)
    return text if text.isascii() else " ".join(_SYLLABLE.sub(r" \g<0> ", text).split())


def _read_name_numbers(texts: list[str]) -> list[str]:
    """Return only the numbers in the names."""
    numbered = [text if _DIGIT.search(text) or not text.isascii() else "" for text in texts]
    return [text and " ".join(_NUMBER.findall(_read_name(text))) for text in numbered]


_CONVERSIONS: dict[Lowercase, Callable[[list[str]], list[str]]] = {
    False: lambda texts: texts,
    True: lambda texts: [text.lower() for text in texts],
    "fold": lambda texts: [text.lower() if text.isascii() else fold(text) for text in texts],
    "loose": loosen,
    # Stored indexes name these readings in their kernel, so a changed reading needs a new name.
    "name": lambda texts: list(map(_read_name, texts)),
    # With its numbers set apart, "4GB" has the words of "4 GB".
    "name-words": lambda texts: [" ".join(_NUMBER.split(_read_name(text))) for text in texts],
    "name-numbers": _read_name_numbers,
}


def check_lowercase(value: object) -> None:
    message = f"lowercase must be one of False, True, 'fold', 'loose'; got {value!r}"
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
    if str(lowercase).startswith("name"):
        return _name_spans(text, *convert_case([text], lowercase))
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


def _loose_spans(text: str) -> list[tuple[int, int]]:
    """Return the spans of whole letters with their marks, and of the run behind each space."""
    located = [
        (character.isascii() and not character.isalnum(), (start, stop))
        for start, stop in _clusters(text, "loose")
        for character in _loosen_non_ascii(text[start:stop])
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


def _clusters(text: str, lowercase: Lowercase) -> Iterator[tuple[int, int]]:
    """Yield the span of each letter with its marks, and with any letters that it composes with."""
    is_loose = lowercase == "loose"
    start = 0
    for i in range(1, len(text)):
        base = normalize("NFKD", text[i])[0]
        is_attached = _is_invisible(text[i]) or category(base)[0] == "M"
        if combining(base) or (is_loose and is_attached):
            continue
        pieces = [text[start:i], text[i], text[start : i + 1]]
        converted = map(_loosen_non_ascii, pieces) if is_loose else convert_case(pieces, lowercase)
        before, character, joined = converted
        if len(joined) == len(before) + len(character):
            yield start, i
            start = i
    yield start, len(text)
