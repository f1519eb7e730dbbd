"""One spelling for each value of a cell, whichever library or file it came from."""

import re
from datetime import UTC, date, datetime
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._core.samples.containers import is_missing
from .._core.samples.folding import fold
from .._core.samples.loosening import loosen

_DECIMAL = re.compile(r"[-+]?\d+\.\d*")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+][\d:]+)?)")
# These tell "C++" and "C#" from "C", and the blood groups apart.
_FINAL_SIGNS = re.compile(r"(?<=[^\W\d])[+#]+(?!\w)")
_NO_VALUES = {"n a", "null"}


def spell(value: Any) -> str:
    """Return a cell as text, in which a number or date is spelled as its other spellings are."""
    if isinstance(value, str):
        return _respell(value.strip()) if "." in value or ":" in value else value.strip()
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    if is_missing(value):
        return ""
    if isinstance(value, datetime):
        moment = value.astimezone(UTC) if value.tzinfo else value
        return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Real | Decimal):
        return _respell(str(value))
    if isinstance(value, bytes):
        return _respell(value.decode(errors="backslashreplace").strip())
    if isinstance(value, dict | set | frozenset):
        return " ".join(sorted(map(spell, value.values() if isinstance(value, dict) else value)))
    if isinstance(value, list | tuple | np.ndarray):
        return " ".join(map(spell, value))
    return str(value)


def _respell(text: str) -> str:
    if _DECIMAL.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    if _MOMENT.fullmatch(text):
        try:
            return spell(datetime.fromisoformat(text))
        except (OverflowError, ValueError):
            return text
    return text


def block_key(value: Any) -> str:
    """Return a blocking key, without its case, and without spaces or stops at either end."""
    return fold(_respell(spell(value).strip(". \t\r\n\xa0")))


def as_words(texts: list[str]) -> list[str]:
    """Return spelled cells as they are compared: loosely, and empty if they say nothing."""
    marked = [
        _FINAL_SIGNS.sub(_name_signs, text) if "+" in text or "#" in text else text
        for text in texts
    ]
    return [
        # A cell of symbols alone, as an emoji is, has nothing else to be known by.
        "" if words in _NO_VALUES else words or ("" if text.isascii() else "".join(text.split()))
        for text, words in zip(texts, loosen(marked), strict=True)
    ]


def _name_signs(found: re.Match[str]) -> str:
    return found[0].replace("+", "plus").replace("#", "sharp")
