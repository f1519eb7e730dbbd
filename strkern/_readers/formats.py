"""Tells a file's format from its name and its first lines."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from .conll import read_conllu
from .delimited import header_line, read_csv, read_tsv
from .fasta import read_fasta
from .jsonl import read_jsonl
from .lines import read_labelled_lines, read_lines
from .source import Source
from .svmlight import read_svmlight
from .table import Options, Table, is_tree
from .treebank import read_trees, split_trees

READERS: dict[str, Callable[[Source, Options], Table]] = {
    "csv": read_csv,
    "tsv": read_tsv,
    "label": read_labelled_lines,
    "lines": read_lines,
    "jsonl": read_jsonl,
    "fasta": read_fasta,
    "conllu": read_conllu,
    "trees": read_trees,
    "svmlight-tk": read_svmlight,
}
_SUFFIXES = {
    "csv": ".csv",
    "tsv": ".tsv .tab",
    "label": ".label",
    "jsonl": ".jsonl .ndjson .json",
    "fasta": ".fasta .fa .fna .faa .fas",
    "conllu": ".conllu",
    "trees": ".ptb .mrg .penn",
}
# First words that ordinary sentences do not start with.
_LABEL = re.compile(r"__label__\S+|[-+]?\d+|\w+:\w+")


def find_format(source: Source, options: Options) -> str:
    if options.delimiter is not None:
        return "tsv" if options.delimiter == "\t" else "csv"
    suffix = Path(source.name.lower().removesuffix(".gz")).suffix
    named = next((name for name, ends in _SUFFIXES.items() if suffix in ends.split()), None)
    header = header_line(source, options) or ""
    if named == "tsv" and "\t" not in header and re.search("[,;]", header):
        return "csv"
    return named or _by_content(source, header)


def _by_content(source: Source, header: str) -> str:
    lines = [line.strip(" ") for _, line in islice(source.filled_lines(), 200)]
    first, second, *_ = [*(line for line in lines if not line.startswith(("#", ";"))), "", ""]
    if "|BT|" in first:
        return "svmlight-tk"
    if first.startswith(">") and re.fullmatch(r"[A-Za-z*.-]+( [A-Za-z]{10})*.{0,10}", second):
        return "fasta"
    if re.match(r'\{\s*"', first):
        return "jsonl"
    if re.match(r"1(-\d+)?\t", first) and first.count("\t") == 9:
        return "conllu"
    if first.startswith("(") and _starts_with_trees(source):
        return "trees"
    if "\t" in header or 2 * sum("\t" in line for line in lines) > len(lines):
        return "tsv"
    if header and _is_all_names(header, lines[0]):
        return "csv"
    words = [line.split()[0] for line in lines]
    are_labels = all(map(_LABEL.fullmatch, words)) and len(set(words)) < len(words)
    return "label" if are_labels else "lines"


def _is_all_names(header: str, first_line: str) -> bool:
    """A sentence may have "text" between two commas, but then it has long clauses too."""
    names = re.split("[,;|]", header)
    is_short = all(len(name.split()) <= 2 for name in names)
    return is_short and (len(names) > 1 or header.strip(" ") == first_line)


def _starts_with_trees(source: Source) -> bool:
    """A text may start with a remark in brackets, but more than brackets follows that."""
    trees = split_trees(source)
    try:
        first = next(trees)[1]
        return is_tree(first) and (first.count("(") > 1 or all(islice(trees, 3)))
    except ValueError:
        return bool(re.match(r"\s*\([^\s()]*\s*\(", source.text))
