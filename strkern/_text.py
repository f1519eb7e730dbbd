"""Users' text, made safe to show."""

import unicodedata

# Joiners belong to ordinary Persian and Indic words, and to emoji.
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """Control, direction and line-break characters as escapes, so they cannot move a cursor."""
    if text.isprintable():
        return text
    return "".join(c if _is_harmless(c) else ascii(c)[1:-1] for c in text)


def _is_harmless(character: str) -> bool:
    category = unicodedata.category(character)
    return character in _JOINERS or category not in ("Cc", "Cf", "Cs", "Zl", "Zp")


def spell(feature: object) -> str:
    """A feature for people. A string whose ends would be hard to see is put in quotes."""
    if isinstance(feature, tuple):
        return " ".join(map(spell, feature))
    text = printable(str(feature))
    return text if text and text == text.strip() else f'"{text}"'
