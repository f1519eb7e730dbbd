"""The cells of records, as they are compared and as blocking keys."""

import re
from typing import Any

from .._core.samples.case import fold, loosen
from .._core.samples.cells import spell as spell

# These tell "C++" and "C#" from "C", and the blood groups apart.
_FINAL_SIGNS = re.compile(r"(?<=[^\W\d])[+#]+(?!\w)")
# A refund is not its payment.
_NEGATIVE = re.compile(r"[-−][$€£]?\d[\d.,]*")
_NO_VALUES = {"n a", "null"}


def block_key(value: Any) -> str:
    """Return a blocking key, without its case, and without spaces or stops at either end."""
    return fold(spell(spell(value).strip(". \t\r\n\xa0")))


def as_words(texts: list[str]) -> list[str]:
    """Return spelled cells as they are compared: loosely, and empty if they say nothing."""
    marked = [
        _FINAL_SIGNS.sub(_name_signs, text) if "+" in text or "#" in text else text
        for text in texts
    ]
    marked = [
        f"minus{text}" if text[:1] in "-−" and _NEGATIVE.fullmatch(text) else text
        for text in marked
    ]
    return [
        # A cell of symbols alone, as an emoji is, has nothing else to be known by.
        "" if words in _NO_VALUES else words or ("" if text.isascii() else "".join(text.split()))
        for text, words in zip(texts, loosen(marked), strict=True)
    ]


def _name_signs(found: re.Match[str]) -> str:
    return found[0].replace("+", "plus").replace("#", "sharp")
