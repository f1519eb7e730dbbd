"""Finds the header among rows of cells, or names the columns of a file that has none."""

import re
from bisect import bisect
from collections import Counter
from itertools import islice
from operator import itemgetter
from typing import TypeAlias

from .._core.runtime import counted
from .labels import ONLY_LABELS, PREFIX
from .source import Source
from .table import Options, Table, canonical, kind_of, warn_of

Rows: TypeAlias = dict[int, list[str]]  # by line number

LEADING_ROWS = 30
# That are as wide as the table. Narrower ones are titles for certain.
MAX_TITLE_LINES = 3
_FIELD_NAME = re.compile(r"[a-z_ ]*names?|\w+_id|address|street|city|country|e-?mail|phone|company")


def tabulate(source: Source, everything: Rows, options: Options, hint: str) -> Table:
    """`hint` is for a row of the wrong width."""
    rows = {n: row for n, row in everything.items() if row and (row[0].strip() or _width(row))}
    if not rows:
        return Table([], [], source.places([]))
    widths = Counter(map(_width, islice(rows.values(), 10 * LEADING_ROWS)))
    width = max(widths, key=lambda each: (each > 1, widths[each], each))
    header = None if options.header is False else _find_header(source, rows, width, options)
    names, notes = [], []
    if header is not None:
        names = list(map(canonical, rows[header][: _width(rows[header])]))
        if n_titles := list(rows).index(header):
            notes.append(f"skipped {counted(n_titles, 'line')} above the header on line {header}")
        elif options.header is None and not options.expects_labels:
            notes.append(f"took line {header} as the header")
        # NumPy writes a header as a comment.
        names[0] = options.label if names[0].lstrip("# ") == options.label else names[0]
        width = len(names)
    top = header or 0
    if width == 1:
        # A quoted empty cell is then a sample: that is how pandas tells it from no row.
        rows = {n: row for n, row in everything.items() if n in rows or row == [""]}
    numbers = list(everything)
    for number in numbers[: bisect(numbers, top)]:
        rows.pop(number, None)
    if n_empty := bisect(numbers, max(rows, default=top)) - bisect(numbers, top) - len(rows):
        notes.append(f"skipped {counted(n_empty, 'empty row')}")
    # A top row that ends in empty cells has columns without names, which others may fill.
    top_row = everything[header or min(rows)]
    padded_width = len(top_row) if _width(top_row) <= width else width
    _check_rows(source, rows, range(width, max(width, padded_width) + 1), names, hint)
    cells = [list(map(itemgetter(i), rows.values())) for i in range(width)]
    if header is None:
        names = _name_columns(source, rows, cells, options)
        if width == 1 and options.header is None:
            option = options.spell("header", True)
            notes.append(f"took {cells[0][0][:30]!r} as a sample; if it is a header, set {option}")
        if options.label in names and not options.expects_labels:
            choice = f"{options.spell('header', False)} and {options.spell('columns', '1')}"
            notes.append(f"took the first column as labels; to compare it, set {choice}")
    if padded_width > width:
        strays = [source.place(n) for n, row in rows.items() if _width(row) > width]
        warn_of(strays, "row", "left out the cells in columns that have no name")
    titles = {canonical(cell): cell.strip() for cell in everything[header]} if header else {}
    return Table(names, cells, source.places(list(rows)), notes=notes, titles=titles)


def _width(row: list[str]) -> int:
    """Without the empty cells at its end, which spreadsheets add."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def _check_rows(source: Source, rows: Rows, widths: range, names: list[str], hint: str) -> None:
    first, width = next(iter(rows), None), widths[0]
    start = names[0] if len(names) > 1 else None
    # Most tables pass this test, which is faster than the search below.
    first_cells = "\n".join(map(itemgetter(0), rows.values())).lower() if start else ""
    if set(map(len, rows.values())) == {width} and (start is None or start not in first_cells):
        return
    for number, row in rows.items():
        if len(row) != width and (len(row) < width or _width(row) > widths[-1]):
            others = "the header names" if names else "the others have"
            title = ". If it is a title, delete it" if number == first and not names else ""
            problem = f"the row has {counted(len(row), 'cell')}, where {others} {width}"
            raise source.error(number, f"{problem}{title}. {hint}")
        # The first cell alone is compared first, for speed.
        if row[0].strip().lower() == start and [*map(canonical, row[:width])] == names:
            raise source.error(number, "the header comes again. Delete this line")


def _find_header(source: Source, rows: Rows, width: int, options: Options) -> int | None:
    """The first row that names a column, unless there are rows of data above it or it is one."""
    leading, known = dict(islice(rows.items(), LEADING_ROWS)), options.header_names
    full = [n for n, row in leading.items() if _width(row) >= width]
    unmarked = ((n, row) for n, row in leading.items() if PREFIX not in "".join(row))
    naming = {n: names for n, row in unmarked if (names := {*map(canonical, row)} & known)}
    found = next((n for n in full if n in naming), min(naming, default=None))
    otherwise = min(full or leading) if options.header else None
    if found is None and width > 1 and not options.expects_labels:
        return full[0] if _names_fields([rows[n] for n in full]) else otherwise
    if found is None:
        return otherwise

    def starts_with_a_label(number: int) -> bool:
        first = rows[number][0]
        return bool(first) and any(row[0] == first for n, row in rows.items() if n > found)

    above = [n for n in full if n < found]
    if not above:
        # A class may be called "text" or "tree".
        first = canonical(rows[found][0])
        is_data = width == 2 and naming[found] == {first} and first != options.label
        return otherwise if is_data and starts_with_a_label(found) else found
    if width == 1 and len(above) <= MAX_TITLE_LINES and not options.header:
        cure = f"Set {options.spell('header', True)} or {options.spell('header', False)}"
        raise source.error(found, f"this may be a header below a title, or a sample. {cure}")
    # A title can be as wide as the table, if it has a comma in it.
    is_certain = len(naming[found]) > 1 or (width == 1 and options.header)
    are_titles = len(above) <= MAX_TITLE_LINES and not any(map(starts_with_a_label, above))
    return found if is_certain and are_titles else otherwise


def _names_fields(rows: list[list[str]]) -> bool:
    """Whether the first row has a usual name of a field, or a word above cells with digits."""
    if len(rows) < 2 or any(re.match(r"\W*\d", cell) for cell in rows[0]):
        return False
    for name, *cells in zip(*rows, strict=False):
        has_digits = [bool(re.search(r"\d", cell)) for cell in [name, *cells] if cell]
        is_above_digits = len(has_digits) > 3 and not has_digits[0] and all(has_digits[1:])
        if _FIELD_NAME.fullmatch(canonical(name)) or is_above_digits:
            return True
    return False


def _name_columns(
    source: Source, rows: Rows, cells: list[list[str]], options: Options
) -> list[str]:
    numbers = [str(i) for i in range(1, len(cells) + 1)]
    if options.header is False and options.header_names & {*numbers}:
        return numbers
    if len(cells) == 1:
        return [kind_of(cells[0])]
    is_marked = [all(map(ONLY_LABELS.fullmatch, column)) for column in cells]
    if is_marked == [False, True]:
        return [kind_of(cells[0]), options.label]
    if len(cells) == 2 and (is_marked[0] or _are_labels(cells[0], cells[1], options)):
        return [options.label, kind_of(cells[1])]
    number, row = next(iter(rows.items()))
    shown = [cell[:30] for cell in row[:12]]
    problem = f"cannot tell which column is which in the first row, {shown}"
    raise source.error(number, f"{problem}. {_how_to_choose(len(cells), options)}")


def _are_labels(first: list[str], second: list[str], options: Options) -> bool:
    """Whether the first of two unnamed columns has the labels of the second."""
    labels = [label.strip() for label in first]
    is_repeated = labels.count(labels[0]) > 1
    if options.expects_labels:
        return options.header is False or is_repeated
    # Names repeat too, but classes are far fewer than their samples.
    return is_repeated and 2 * len(set(labels)) <= len(set(second))


def _how_to_choose(n_columns: int, options: Options) -> str:
    spell, no_header = options.spell, options.spell("header", False)
    if not options.expects_labels:
        return (
            f"If that is a header, choose from it with {spell('columns')}. With no header, choose "
            f"by number, as in {no_header} {spell('columns', '1')}. For whole lines, set "
            f"{spell('format', 'lines')}"
        )
    by_number = f"choose columns by number, as in {spell('label_column', '1')}"
    if options.header is not None:
        return f"With no header, {by_number} and {spell('columns', '2')}"
    by_name = f"name its columns with {spell('label_column')} and {spell('columns')}"
    hint = f"If that is a header, {by_name}. If not, set {no_header}"
    return f"{hint}, and {by_number}" if n_columns > 2 else hint
