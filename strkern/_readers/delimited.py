"""CSV and tab-separated files, as rows of cells."""

import csv
import re
from itertools import pairwise, repeat
from operator import add

from .._core.runtime import counted
from .headers import LEADING_ROWS, MAX_TITLE_LINES, Rows, tabulate
from .labels import FASTTEXT_LABEL
from .source import MAX_BYTES, Source
from .table import Options, Table, canonical

_DELIMITERS = ",;\t|"
_BLANKS = " \t"
_WELL_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
# No text has it, so that a file of one column is not split.
_NO_DELIMITER = "\uffff"
# Finding the dialect is slow, and a few rows show it.
_SAMPLE_LINES, _SAMPLE_WIDTH = 60, 1000


def read_tsv(source: Source, options: Options) -> Table:
    delimiter = options.delimiter or "\t"
    rows = {n: line.split(delimiter) if line else [] for n, line in enumerate(source.lines, 1)}
    quoted = (cell for row in rows.values() for cell in row if cell.startswith('"'))
    if '"' in source.text and all(map(_WELL_QUOTED.fullmatch, quoted)):
        rows = {n: list(map(_unquote, row)) for n, row in rows.items()}
    hint = f"If quoted cells hold tabs or line breaks, use {options.spell('format', 'csv')}"
    return tabulate(source, rows, options, hint)


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def read_csv(source: Source, options: Options) -> Table:
    header = header_line(source, options)
    # What stands inside a quoted name says nothing of the dialect.
    header = header and re.sub('"[^"]*"', '""', header)
    delimiter = options.delimiter or _find_delimiter(source, header, options)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    # People who type "label, text" put that space in every row.
    lines, is_spaced = _unpadded(source, delimiter, f"{delimiter} " in (header or ""))
    ended = map(add, lines, repeat("\n"))
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    rows: Rows = {}
    start = 1
    try:
        for row in reader:
            rows[start], start = row, reader.line_num + 1
    except csv.Error as error:
        if not (source.has_more and "end of data" in str(error)):
            raise _bad_quoting(source, start, error, delimiter, options) from None
        source.n_read = start - 1
    hint = f"Quote any cell that holds {delimiter!r}, or set {options.spell('delimiter')}"
    table = tabulate(source, rows, options, hint)
    # That is valid, but it is also what a stray quote does to the rows after it.
    if start > len(rows) + 1:
        long = [start for start, after in pairwise([*rows, start]) if after > start + 1]
        table.notes.append(f"{counted(len(long), 'row')} on several lines, first at line {long[0]}")
    return table


def _bad_quoting(
    source: Source, line: int, error: object, mark: str, options: Options
) -> ValueError:
    keep = "" if mark in ("\t", _NO_DELIMITER) else f" with {options.spell('delimiter', mark)}"
    as_text = f"use {options.spell('format', 'tsv')}{keep}, where quotes are text"
    cure = f"Quote the whole cell, and double any quote in it; or {as_text}"
    return source.error(line, f"bad quoting ({error}). {cure}")


def _unpadded(source: Source, delimiter: str, is_spaced: bool) -> tuple[list[str], bool]:
    """Return the lines without blanks around quoted cells, and whether blanks open the cells."""
    mark, blank = re.escape(delimiter), f"[{_BLANKS.replace(delimiter, '')}]"
    # It starts with a quote, for speed, and so looks back for blanks that may open a cell.
    after_blanks = rf'(?<={blank}")(?<![^{mark}{_BLANKS}\n]..)'
    if not re.search(rf'(?m)"(?:{blank}++(?:{mark}|$)|{after_blanks})', source.text):
        return source.lines, is_spaced
    quoted = rf"{_WELL_QUOTED.pattern}{blank}*+(?={mark}|$)"
    # Its groups are the blanks, and the quoted cell or else a lone quote.
    in_quotes = re.compile(rf'(?m)(?:^|(?<={mark}))({blank}*+)({quoted}|")')
    # A blank and a quote open a text, unless most cells that open so are quoted whole.
    are_whole = [cell != '"' for gap, cell in in_quotes.findall(source.text) if gap]
    is_spaced = is_spaced or 2 * sum(are_whole) > len(are_whole)

    def unpadded(match: re.Match[str]) -> str:
        is_text = match[2] == '"' or (match[1] and not is_spaced)
        return match[0] if is_text else match[2].rstrip(_BLANKS)

    return in_quotes.sub(unpadded, source.text).split("\n"), is_spaced


def header_line(source: Source, options: Options) -> str | None:
    """The early line that names the most columns, whatever its delimiter."""
    names, marks = options.header_names, f"[{_DELIMITERS}]"
    with_marks = [name for name in names if re.search(marks, name)]

    def n_names(line: str) -> int:
        line = _shortened(line, _SAMPLE_WIDTH)
        cells = {canonical(cell.strip(' "')) for cell in re.split(marks, line)}
        return len(cells & names) + sum(name in line.lower() for name in with_marks)

    lines = ["" if FASTTEXT_LABEL.search(line) else line for line in source.head(LEADING_ROWS)]
    # Only a title stands above a header. Further down, one name is more likely a word of a text.
    top, rest = lines[: MAX_TITLE_LINES + 1], lines[MAX_TITLE_LINES + 1 :]
    found = [line for line in top if n_names(line)] + [line for line in rest if n_names(line) > 1]
    found.sort(key=lambda line: (-n_names(line), not re.search(marks, line)))
    return found[0] if found and options.header is not False else None


def _shortened(line: str, half: int) -> str:
    """It keeps its end, where a quote may close or the label be named."""
    return line if len(line) <= 2 * half else line[:half] + line[-half:]


def _find_delimiter(source: Source, header: str | None, options: Options) -> str:
    candidates = [each for each in _DELIMITERS if header is None or each in header]
    if len(candidates) < 2:
        return "".join(candidates) or _NO_DELIMITER
    # It is slow to import, and most programs never come here.
    import clevercsv

    sample = [_shortened(line, _SAMPLE_WIDTH // 2) for line in source.head(_SAMPLE_LINES)]
    dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=candidates)
    if dialect is None:
        option = options.spell("delimiter")
        raise ValueError(f"{source.name} could be split in more than one way. Set {option}")
    return dialect.delimiter or _NO_DELIMITER
