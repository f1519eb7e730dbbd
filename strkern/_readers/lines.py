"""One sample a line, with or without a label before it."""

import re
from itertools import islice

from .._core.runtime import counted
from .labels import FASTTEXT_LABEL, PREFIX, are_mostly_marked, has_fasttext_lists
from .source import Source
from .table import Options, Table, kind_of


def _sample_lines(source: Source, options: Options, keeps_blanks: bool = False) -> dict[int, str]:
    lines = source.filled_lines()
    if keeps_blanks:
        lines = enumerate(source.lines if source.lines[-1] else source.lines[:-1], 1)
    return dict(islice(lines, 1 if options.header else 0, None))


def read_lines(source: Source, options: Options) -> Table:
    lines = _sample_lines(source, options, options.is_for_predicting)
    texts = list(lines.values())
    table = Table.fixed(source.places(list(lines)), None, text=texts)
    if n_empty := max(lines, default=0) - len(lines) - bool(options.header and lines):
        table.notes.append(f"skipped {counted(n_empty, 'empty line')}")
    return table


def read_labelled_lines(source: Source, options: Options) -> Table:
    lines = _sample_lines(source, options)
    texts = list(lines.values())
    # fastText lets a label stand anywhere in its line.
    are_first = all(text.lstrip().startswith(PREFIX) for text in texts)
    if has_fasttext_lists(texts) or (not are_first and are_mostly_marked(texts)):
        marks = (" ".join(FASTTEXT_LABEL.findall(line)) for line in texts)
        rest = (FASTTEXT_LABEL.sub("", line).strip() for line in texts)
        rows = list(map(list, zip(marks, rest, strict=True)))
    else:
        rows = [[*line.split(maxsplit=1), ""] for line in lines.values()]
    for (number, line), row in zip(lines.items(), rows, strict=True):
        if not row[0] and re.match(r"# |//|```|\x1b\[", line):
            raise source.error(number, f"give the line a {PREFIX} word")
    labels, texts = [row[0] for row in rows], [row[1] for row in rows]
    return Table.fixed(source.places(list(lines)), labels, **{kind_of(texts): texts})
