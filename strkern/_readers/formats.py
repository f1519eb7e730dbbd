"""Tells a file's format from its name and its first lines."""

import csv
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from .delimited import header_line, read_csv, read_tsv
from .jsonl import read_json, read_jsonl
from .labels import PREFIX, are_mostly_marked
from .lines import read_labelled_lines, read_lines
from .multiline import read_conllu, read_fasta, read_trees, split_trees
from .parquet import read_parquet
from .source import COLOUR, Source
from .svmlight import looks_like_svmlight, read_svmlight
from .table import Options, Table
from .workbook import read_xlsx

# Each format's reader, and the suffixes that name it.
READERS: dict[str, tuple[Callable[[Source, Options], Table], str]] = {
    "csv": (read_csv, ".csv"),
    "tsv": (read_tsv, ".tsv .tab"),
    "label": (read_labelled_lines, ".label"),
    "lines": (read_lines, ""),
    "jsonl": (read_jsonl, ".jsonl .ndjson"),
    "json": (read_json, ".json"),
    "fasta": (read_fasta, ".fasta .fa .fna .faa .fas"),
    "conllu": (read_conllu, ".conllu"),
    "trees": (read_trees, ".ptb .mrg .penn"),
    "svmlight-tk": (read_svmlight, ""),
}
# These are not text. They take a path, and give the file's name too.
BINARY_READERS = {"parquet": (read_parquet, ".parquet .pq"), "xlsx": (read_xlsx, ".xlsx .xlsm")}
# How the formats that have no reader start, after any comments; and the nearest that has one.
_FOREIGN = {
    "KeLP": (r'[^"|\n]*+\|B(?:(?:T|V|DV|S|Q):[^\s|]+|P|DV|S)\|\s', "SVM-light-TK"),
    "ARFF": (r"(?i:@relation\s.*(?:\s++|%.*+)*+@attribute\s)", "CSV"),
    "FASTQ": (r"@.*\n(?i:[ACGTUN.]+)\n\+", "FASTA"),
    "GenBank": (r"LOCUS {2,}\S+ +\d+ (?:bp|aa)", "FASTA"),
    "EMBL or UniProt": (r"ID {3}\S.*\d (?:BP|AA)\.", "FASTA"),
    "Clustal": (r"CLUSTAL.*alignment", "FASTA"),
    "XML or HTML": (r"<(?:\?xml|!(?i:doctype))\s", "CSV"),
    "RTF": (r"\{\\rtf", "plain text"),
}
_LEADING_COMMENTS = r"(?:\s++|[%#].*+)*+"
_COMMENTS = "#", ";", "!", "*x*", "//"
_FENCE = re.compile(r"(?:.*:\n)?\s*```\w*\n")
_JOINED_LABEL = re.compile(rf"(?<!\S){PREFIX}[^\s,;|]*+([,;|])(?! )|([,;|]){PREFIX}")
_MARKED_ROW = re.compile(rf"(?:{PREFIX}[^\t]*+)?\t(?!.*{PREFIX})[^\t]*")
_MARKUP_WITHIN = 100_000
_RESIDUES = re.compile(r"([A-Za-z]{10} )*[A-Za-z*.-]+")
# First words that no sentence starts with, and those that few do.
_SURE_LABEL, _LIKELY_LABEL = re.compile(r"[-+]1"), re.compile(r"-?\d+|[A-Za-z]+:\w+")


def format_by_name(path: str) -> str | None:
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    formats = [*READERS.items(), *BINARY_READERS.items()]
    return next((name for name, (_, ends) in formats if suffix in ends.split()), None)


def find_format(source: Source, options: Options) -> str:
    if options.delimiter is not None:
        return "tsv" if options.delimiter == "\t" else "csv"
    start = source.text[:_MARKUP_WITHIN]
    as_text = f"to take each line as text, set {options.spell('format', 'lines')}"
    for name, (pattern, nearest) in _FOREIGN.items():
        if re.match(_LEADING_COMMENTS + pattern, start):
            problem = f"{source.name} looks like {name}, which strkern does not read"
            raise ValueError(f"{problem}. Convert it to {nearest}; or, {as_text}")
    kind = _guess_format(source, options)
    if (fence := _FENCE.match(start)) and source.text.count("\n```", fence.end() - 1) == 1:
        raise source.error(fence[0].count("\n"), as_text)
    if kind == "lines" and (code := COLOUR.search(start)):
        plain = Source(source.name, COLOUR.sub("", start), source.encoding)
        if _guess_format(plain, options) != "lines":
            raise source.error(start.count("\n", 0, code.start()) + 1, as_text)
    is_guess = options.is_for_predicting and start.strip() and not format_by_name(source.name)
    if is_guess and (other := _other_reading(source, kind, options)):
        cure = f"Set {options.spell('format', other)}; or, {as_text}"
        raise ValueError(f"{source.name} could be {other} or plain lines. {cure}")
    return kind


def _other_reading(source: Source, kind: str, options: Options) -> str | None:
    """Return the format that these lines may have, if they may as well be plain texts."""
    lines = source.head(200)
    if kind == "lines":
        widths = {len(row) for row in csv.reader(line.replace("\r", "")[:9999] for line in lines)}
        is_table = len(lines) > 1 and len(widths) == 1 and re.match(r"[^,]+,[^\s\d]", lines[0])
        return "csv" if is_table else None
    is_doubtful = {
        "tsv": options.header is None and not header_line(source, options),
        "label": not are_mostly_marked(lines),
        "fasta": not all(re.match(r"[>;#]|[acgtunACGTUN]+$|[^a-z]+$", line) for line in lines),
    }
    return kind if is_doubtful.get(kind) else None


def _guess_format(source: Source, options: Options) -> str:
    named = format_by_name(source.name)
    if named == "json" and not re.match(r"\s*\[", source.text):
        return "jsonl"
    if named not in (None, "csv", "tsv"):
        return named
    header = header_line(source, options) or ""
    if named == "tsv" and "\t" not in header and re.search("[,;]", header):
        return "csv"
    kind = named or format_by_content(source, header, options.expects_labels)
    lines = source.head(200)
    is_by_number = options.header is False and (options.label_column or options.columns)
    if header or is_by_number or kind not in ("csv", "tsv", "label", "lines"):
        return kind
    joined = list(filter(None, map(_JOINED_LABEL.search, lines)))
    if not named and not options.label_separator and 2 * len(joined) > len(lines) and kind != "tsv":
        mark = joined[0][1] or joined[0][2]
        raise ValueError(
            f"{source.name}: {mark!r} joins fastText's labels to the next word. Put a space in its "
            f"place; for a table, set {options.spell('delimiter', mark)}; or, if it is part of the "
            f"labels, set {options.spell('format', 'label')}"
        )
    # fastText's marks outrank the guess of a table, and a table's name if the rows belie it.
    is_table = named == "csv" and all(re.search("[,;|\t]", row) for row in lines if PREFIX in row)
    is_table |= named == "tsv" and all(map(_MARKED_ROW.fullmatch, lines))
    return "label" if are_mostly_marked(lines) and not is_table else kind


def format_by_content(source: Source, header: str, expects_labels: bool = True) -> str:
    lines = [line.strip(" ") for line in source.head(200)]
    filled = (line.strip(" ") for _, line in source.filled_lines())
    plain = list(islice((line for line in filled if not line.startswith(_COMMENTS)), 200))
    first, residues = next(iter(plain), ""), [line for line in plain if not line.startswith(">")]
    if looks_like_svmlight(plain):
        return "svmlight-tk"
    are_residues = residues and all(_RESIDUES.fullmatch(line.strip()) for line in residues[:3])
    if first.startswith(">") and are_residues:
        return "fasta"
    if re.match(r"""(\[\s*)?\{\s*("|'\w+':)""", "".join(plain[:3])):
        return "json" if first.startswith("[") else "jsonl"
    if re.match(r"1(-\d+)?\t", first) and first.count("\t") == 9:
        return "conllu"
    is_cell = re.search(r"\)\t[^\s()]", first)
    if first.startswith("(") and not is_cell and _starts_with_trees(source):
        return "trees"
    if "\t" in header or 2 * sum("\t" in line for line in lines) > len(lines):
        return "tsv"
    if header and _heads_a_table(header.strip(" "), lines):
        return "csv"
    if not expects_labels:
        # Addresses start with repeated numbers too, and telephone numbers with "+1".
        return "label" if are_mostly_marked(lines) else "lines"
    words = [line.split()[0] for line in lines]
    are_repeated = 2 * len(set(words)) <= len(words) and all(map(_LIKELY_LABEL.fullmatch, words))
    are_sure = are_mostly_marked(lines) or all(map(_SURE_LABEL.fullmatch, words))
    return "label" if are_repeated or are_sure else "lines"


def _heads_a_table(header: str, lines: list[str]) -> bool:
    """A sentence may have "text" between two commas, but the lines after it lack those."""
    unquoted = re.sub('"[^"]*"', "", header)
    delimiter = max(",;|", key=unquoted.count)
    if delimiter not in unquoted:
        return header == lines[0]
    below = lines[lines.index(header) + 1 :]
    if not below:
        return " " not in header
    n_delimiters = unquoted.count(delimiter)
    return 2 * sum(line.count(delimiter) >= n_delimiters for line in below) > len(below)


def _starts_with_trees(source: Source) -> bool:
    """A text may start with a remark in brackets, but that has no other inside it or next to it."""
    if re.match(r"\s*\([^\s()]*\s*\(", source.text):
        return True
    try:
        return sum(tree.count("(") for _, tree in islice(split_trees(source), 2)) > 1
    except ValueError:
        return False
