"""How the default kernel of a search reads a name: loosely, and with its parts joined in one way.

Stored indexes name these readings in their kernel, so a changed reading needs a new name.
"""

import re

from .loosening import loosen_non_ascii
from .spacing import loosen_ascii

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
_NUMBER = re.compile(r"\d+")


def _join_code(found: re.Match[str]) -> str:
    return found[0].replace("-", "").replace("/", "") if _DIGIT.search(found[0]) else found[0]


def _join_phone_number(found: re.Match[str]) -> str:
    digits = found[0].replace(" ", "")
    return digits if len(digits) >= _MIN_PHONE_DIGITS else found[0]


def _without_inner_punctuation(text: str) -> str:
    if not text.isascii():
        text = loosen_non_ascii(text.translate(_PLAIN_PUNCTUATION))
    if "+" in text or "#" in text:
        text = _FINAL_SIGNS.sub(lambda found: found[0].translate(_WIDE_SIGNS), text)
    if ("-" in text or "/" in text) and _DIGIT.search(text):
        text = _HYPHENATED.sub(_join_code, text)
    return text.replace("'", "").replace("`", "")


def _joined(text: str) -> str:
    text = _AFTER_INITIAL.sub("", text)
    if _DIGIT.search(text):
        text = _GROUPED_DIGITS.sub(_join_phone_number, text)
    return text if text.isascii() else " ".join(_SYLLABLE.sub(r" \g<0> ", text).split())


def read_names(texts: list[str]) -> list[str]:
    """Return the loose texts, with initials, codes and phone numbers each as one word."""
    return list(map(_joined, loosen_ascii(list(map(_without_inner_punctuation, texts)))))


def read_name_words(texts: list[str]) -> list[str]:
    """Return the names with their numbers set apart, so that "4GB" has the words of "4 GB"."""
    return [_NUMBER.sub(lambda found: f" {found[0]} ", name) for name in read_names(texts)]


def read_name_numbers(texts: list[str]) -> list[str]:
    """Return only the numbers in the names."""
    names = read_names(
        [text if _DIGIT.search(text) or not text.isascii() else "" for text in texts]
    )
    return [" ".join(_NUMBER.findall(name)) for name in names]
