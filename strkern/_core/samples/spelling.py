"""One spelling for each value of a cell, whichever library or file it came from."""

import re
from datetime import UTC, date, datetime
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .containers import is_missing

_DECIMAL = re.compile(r"[-+]?\d+\.\d*")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+][\d:]+)?)")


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
