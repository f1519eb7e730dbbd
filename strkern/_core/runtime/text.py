"""What users are shown: their text, made safe, and warnings."""

import inspect
import re
import unicodedata
import warnings

# Joiners belong to ordinary Persian and Indic words, and to emoji.
_JOINERS = {"\u200c", "\u200d"}
_HARMFUL_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
_FORMULA = re.compile(r"\s*[-+=@].", re.DOTALL)


def printable(text: str) -> str:
    """Escape control, direction and line-break characters, so they cannot move a cursor."""
    if text.isprintable():
        return text
    harmful = {c for c in set(text) - _JOINERS if unicodedata.category(c) in _HARMFUL_CATEGORIES}
    return "".join(ascii(c)[1:-1] if c in harmful else c for c in text)


def spell(feature: object) -> str:
    """Return a feature as readable text, in quotes if its ends would be hard to see."""
    if isinstance(feature, tuple):
        return " ".join(map(spell, feature))
    text = printable(str(feature))
    return text if text and text == text.strip() else f'"{text}"'


def escape_separator(text: str, separator: str) -> str:
    r"""Write each character that the pattern `separator` matches as an escape, such as ``\x2c``.

    So a plain split undoes a join. A backslash is escaped only where it would read as one of these.
    """
    pattern = rf"{separator}|\\(?=x[257]c)"
    return re.sub(pattern, lambda found: rf"\x{ord(found[0]):02x}", text)


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", text, re.ASCII))


def defuse(text: str) -> str:
    """Return the text, after an apostrophe if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) and not is_number(text) else text


def as_cell(text: str) -> str:
    """Return the text for a table that has no quoting, safe in a terminal and a spreadsheet."""
    return printable(f"'{text}" if re.match(r'\s*".', text, re.DOTALL) else defuse(text))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's line, however deep in the package this is called."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("strkern."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
