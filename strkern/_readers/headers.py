"""Finds the header among rows of cells, or names the columns of a file that has none."""

from collections import Counter
from itertools import islice
from typing import TypeAlias

from .source import Source
from .table import Options, Table, canonical, kind_of

Rows: TypeAlias = dict[int, list[str]]  # by line number

LEADING_ROWS = 30


def tabulate(source: Source, rows: Rows, options: Options, cure: str) -> Table:
    """`cure` is for a row of the wrong width."""
    rows = {number: row for number, row in rows.items() if any(map(str.strip, row))}
    if not rows:
        return Table([], [], source.places([]))
    widths = Counter(map(_width, islice(rows.values(), 10 * LEADING_ROWS)))
    width = max(widths, key=lambda each: (each > 1, widths[each], each))
    header = None if options.header is False else _find_header(source, rows, width, options)
    names = []
    if header is not None:
        names = list(map(canonical, rows[header][: _width(rows[header])]))
        rows, width = {n: row for n, row in rows.items() if n > header}, len(names)
    for number, row in rows.items():
        if len(row) != width and (len(row) < width or _width(row) > width):
            problem = f"{len(row)} cells, where the {'header has' if names else 'others have'}"
            raise source.error(number, f"the row has {problem} {width}. {cure}")
        if (
            width > 1
            and names
            and canonical(row[-1]) == names[-1]
            and [*map(canonical, row)] == names
        ):
            raise source.error(number, "the header comes again. Delete this line")
    cells = [[row[i] for row in rows.values()] for i in range(width)]
    if header is None:
        names = _name_columns(source, rows, cells, options)
    return Table(names, cells, source.places(list(rows)))


def _width(row: list[str]) -> int:
    """Without the empty cells at its end, which spreadsheets add."""
    width = len(row)
    while not row[width - 1].strip():
        width -= 1
    return width


def _find_header(source: Source, rows: Rows, width: int, options: Options) -> int | None:
    leading = dict(islice(rows.items(), LEADING_ROWS))
    n_names = {n: len({*map(canonical, row)} & options.header_names) for n, row in leading.items()}
    best = max(n_names, key=n_names.__getitem__)
    first_full = next((n for n, row in leading.items() if _width(row) >= width), min(leading))
    if n_names[best] > 1:
        return best
    if n_names[first_full] or (n_names[best] and best < first_full):
        return first_full if n_names[first_full] else best
    if options.header:
        return best if n_names[best] else first_full
    if n_names[best] and width == 1 and best in list(leading)[:4]:
        raise source.error(
            best,
            "this may be a header below a title, or a sample. Set "
            f"{options.spell('header', True)} or {options.spell('header', False)}",
        )
    return None


def _name_columns(
    source: Source, rows: Rows, cells: list[list[str]], options: Options
) -> list[str]:
    numbers = [str(i) for i in range(1, len(cells) + 1)]
    if options.header is False and ({options.label, *(options.columns or ())} & {*numbers}):
        return numbers
    if len(cells) == 1:
        return [kind_of(cells[0])]
    labels = [label.strip() for label in cells[0]]
    if len(cells) == 2 and (options.header is False or labels.count(labels[0]) > 1):
        return [options.label, kind_of(cells[1])]
    number, row = next(iter(rows.items()))
    header, label = options.spell("header", False), options.spell("label_column")
    raise source.error(
        number,
        f"cannot tell which column has the labels; the first row is {[c[:30] for c in row[:12]]}. "
        f"If that is a header, name its columns with {label} and {options.spell('columns')}. If "
        f"not, set {header}; the columns are then numbered from 1",
    )
