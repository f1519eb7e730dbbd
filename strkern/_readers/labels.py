"""From a column of cells to one label for each sample, or a list of them."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any, TypeAlias

from .._core.runtime import is_number
from .source import COLOUR
from .table import Options, warn

Labels: TypeAlias = list[str] | list[list[str]]

PREFIX = "__label__"
FASTTEXT_LABEL = re.compile(rf"(?<!\S){PREFIX}\S+")
ONLY_LABELS = re.compile(rf"\s*+(?:{PREFIX}\S++\s*+)++")

_TRAILING_MARK = re.compile(rf"(?<!\S)({PREFIX}\S+?)[,;|](?!\S)")
_QUOTED = re.compile(r"""'[^'\\]*+'|"[^"\\]*+["]""")
# As Python, NumPy and R print a list of strings.
_PRINTED_LIST = re.compile(rf"(?:c?\(|[\[{{])\s*+(?:(?:{_QUOTED.pattern})[,\s]*+)++[\])}}]")
_BRACKETED = re.compile(r"\[[^\[\]]*\]|")
_BIT = re.compile(r"[-+]?[01](\.0*)?|true|false", re.IGNORECASE)
# Not 007 or 1.10, which are codes.
_WHOLE_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.0+)?|\d\.\d+e\+\d\d)")
_nfc = partial(unicodedata.normalize, "NFC")


def are_mostly_marked(lines: list[str]) -> bool:
    """Whether most lines have a ``__label__`` word."""
    return 2 * sum(bool(FASTTEXT_LABEL.search(line)) for line in lines) > len(lines)


def has_fasttext_lists(cells: list[Any]) -> bool:
    """Whether some cell has several ``__label__`` words."""
    marked = (cell for cell in cells if isinstance(cell, str) and PREFIX in cell)
    return any(len(FASTTEXT_LABEL.findall(cell)) > 1 for cell in marked)


def read_labels(
    cells: list[Any], options: Options, is_fasttext: bool, place: Callable[[int], str]
) -> Labels:
    """Return lists for all the samples if any cell can hold several."""
    if set(map(type, cells)) == {str} and len(distinct := list(dict.fromkeys(cells))) < len(cells):
        read = read_labels(
            distinct, options, is_fasttext, lambda i: place(cells.index(distinct[i]))
        )
        found: Any = map(dict(zip(distinct, read, strict=True)).get, cells)
        return list(map(list, found) if isinstance(read[0], list) else found)
    written = cells
    cells = [_trimmed(cell) if isinstance(cell, str) else cell for cell in cells]
    cells, separator = list(map(_unpack, cells)), options.label_separator
    if separator and all(isinstance(c, str) and _BRACKETED.fullmatch(c) for c in cells):
        cells = [cell[1:-1] for cell in cells]
    if separator or is_fasttext or any(isinstance(cell, list | dict) for cell in cells):
        rows: list[Any] = [[] if c == "[]" else _split(c, separator, is_fasttext) for c in cells]
        _check_lists(rows, place)
    else:
        rows = [cell if isinstance(cell, str) else "" for cell in cells]
        if "" in rows:
            cure = "Give the row one, or delete the row"
            raise ValueError(f"{place(rows.index(''))}: expected one label. {cure}")
    if doubt := _doubt(classes_in(rows), options):
        warn(place(_row_of(doubt[0], rows)), f"took {doubt[0][:40]!r} as one class, but {doubt[1]}")
    texts = (cell for cell in written if isinstance(cell, str) and cell.strip())
    if twins := _twins(texts, str.strip):
        message = f"took {twins[0][:40]!r} and {twins[1][:40]!r} as one label. Delete the spaces"
        warn(place(written.index(twins[1])), message)
    # Labels that mean the same, such as 1 and 1.0, take their first spelling.
    first, labels = dict[Decimal | str, str](), dict.fromkeys(_flat(rows))
    rows = _respell(rows, {label: first.setdefault(_value(label), label) for label in labels})
    warn_of_case(rows, place)
    return rows


def are_empty(cells: list[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _trimmed(label: str) -> str:
    """Return it without outer space, or a comma or the like after each of fastText's labels."""
    return _TRAILING_MARK.sub(r"\1", label.strip()) if PREFIX in label else label.strip()


def _twins(labels: Iterable[str], key: Callable[[str], str]) -> tuple[str, str] | None:
    """Return the first two different labels that have one key."""
    first: dict[str, str] = {}
    pairs = ((first.setdefault(key(label), label), label) for label in dict.fromkeys(labels))
    return next((pair for pair in pairs if pair[0] != pair[1]), None)


def warn_of_case(labels: list[Any], place: Callable[[int], str]) -> None:
    if twins := _twins(_flat(labels), str.casefold):
        problem = f"{twins[1][:40]!r} and {twins[0][:40]!r} differ only in case"
        cure = "If they are one, spell them alike"
        warn(place(_row_of(twins[1], labels)), f"{problem}, and are taken as two classes. {cure}")


def _row_of(label: str, rows: list[Any]) -> int:
    return next(i for i, row in enumerate(rows) if label in _flat([row]))


def _flat(labels: Iterable[Any]) -> Iterator[str]:
    return (label for row in labels for label in (row if isinstance(row, list) else [row]))


def classes_in(labels: Iterable[Any]) -> set[str]:
    return set(_flat(labels))


def _unpack(cell: Any) -> Any:
    """Return the list in a printed list, spaCy's 0/1 scores or Label Studio's choices."""
    if isinstance(cell, str) and cell.endswith(("]", ")", "}")):
        if _PRINTED_LIST.fullmatch(cell):
            return [item[1:-1] for item in _QUOTED.findall(cell)]
        with suppress(RecursionError, ValueError):
            cell = json.loads(cell) if cell.startswith(('["', '{"')) else cell
    if isinstance(cell, dict) and cell.keys() - {"id"} and all(s in (0, 1) for s in cell.values()):
        return [name for name, score in cell.items() if score]
    return cell["choices"] if isinstance(cell, dict) and list(cell) == ["choices"] else cell


def _split(cell: Any, separator: str | None, is_fasttext: bool) -> list[str] | None:
    """The cell's labels, or None if it is missing or nested."""
    if isinstance(cell, str):
        words = re.split(rf"(?<!\S){PREFIX}", cell) if is_fasttext else [cell]
        cell = [part for word in words for part in word.split(separator)] if separator else words
    items = cell if isinstance(cell, list) else [None]
    if not all(isinstance(each, str | int | float) and each == each for each in items):
        return None
    labels = (each.strip() if isinstance(each, str) else json.dumps(each) for each in items)
    return list(filter(None, labels))


def _check_lists(rows: list[Any], place: Callable[[int], str]) -> None:
    cure = 'Write the names of the labels that apply, as in ["a", "b"]'
    if None in rows:
        others = "null, nested lists or objects, or an object of scores other than 0 and 1"
        problem = f"expected a flat list of labels, which may be empty, and not {others}"
        raise ValueError(f"{place(rows.index(None))}: {problem}. {cure}")
    widths = set(map(len, rows))
    if (widths == {2} or max(widths) > 2) and all(map(_BIT.fullmatch, classes_in(rows))):
        raise ValueError(f"{place(0)}: the labels are rows of 0 and 1, as in a matrix. {cure}")


def _doubt(classes: set[str], options: Options) -> tuple[str, str] | None:
    """Return a label that seems to be more than a class's name, with the reason and the cure."""
    ordered = sorted(classes)
    for label in ordered:
        if COLOUR.search(label) or re.fullmatch(r"(#|//) .*|'.*'|“.*”", label):
            return label, "it has colour codes, a comment's mark or quotes. Delete those"
        if re.fullmatch(r"\[?[01](\.0?)?([ ,;|]+[01](\.0?)?){2,}+\]?", label):
            return label, "it looks like a row of 0 and 1. Write the labels' names in its place"
        if re.fullmatch(r"\[[^\[\],'\"]*+[,'\"][^\[\]]*\]|\[[-\d.\s]+\]|\{['\"].*\}", label):
            option = options.spell("label_separator", "," if "," in label else " ")
            cure = f"Set {option}" if label[0] == "[" else "Write the labels' names in its place"
            return label, f"it looks like a printed list or object. {cure}"
    for mark in "||", "::", *"#|;,+&/:、\n ":
        splits = {label: [part.strip() for part in label.split(mark)] for label in ordered}
        # A word of a name often starts another name, so after a space it must be a whole one.
        starts = Counter(parts[0] for parts in splits.values() if mark != " ")
        known = classes.union(start for start, count in starts.items() if count > 1 and start)
        # As in the grade "3+3", a part that comes twice shows that the mark joins no labels.
        if mark != " " and any(len(set(parts)) < len(parts) for parts in splits.values()):
            continue
        for label, parts in splits.items():
            has_a_class = mark in "#||" and all(parts) and classes.intersection(parts)
            if len(parts) > 1 and (has_a_class or known.issuperset(parts)):
                option = options.spell("label_separator", mark)
                return label, f"it looks like labels joined by {mark!r}. To split it, set {option}"
    return None


def spelled_as(labels: list[Any], known: Iterable[str], are_numbers: bool = False) -> list[Any]:
    """Give a file's labels the spellings of the `known` classes, which other files have."""
    exact = {_nfc(label): label for label in sorted(known, reverse=True)}
    equal = {_value(label, are_numbers): label for label in exact.values()}
    found = {label: equal.get(_value(label, are_numbers), label) for label in classes_in(labels)}
    return _respell(labels, {label: exact.get(_nfc(label), found[label]) for label in found})


def _respell(labels: list[Any], spellings: dict[str, str]) -> list[Any]:
    return [
        list(dict.fromkeys(map(spellings.get, row))) if isinstance(row, list) else spellings[row]
        for row in labels
    ]


def _value(label: str, are_numbers: bool = False) -> Decimal | str:
    """Return what a label means, whichever format spelled it."""
    text = _nfc(label).removeprefix(PREFIX).removesuffix(" 00:00:00")
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    with suppress(InvalidOperation):
        if _WHOLE_NUMBER.fullmatch(text) or (are_numbers and is_number(text)):
            return Decimal(text)
    return text
