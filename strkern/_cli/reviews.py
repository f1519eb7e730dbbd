"""The files of ``--review``, ``--reviewed`` and ``--known``, which name rows by id."""

import re
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeAlias

import numpy as np

from .._core.runtime import counted, printable
from .._core.runtime.atomic import replacing
from .._readers.datafile import DataFile
from .._readers.formats import format_by_name
from .._readers.table import Options
from .._records.results import Links
from . import tell
from .records import RecordFile, pair_table
from .writers import Column, ending_of, write_draft, write_table

Answers: TypeAlias = dict[tuple[int, int], bool]

_N_DOUBTFUL = 50
_YES, _NO = {"yes", "y", "true", "1"}, {"no", "n", "false", "0"}
_WHOLE_NUMBER = re.compile(r"\+?0*(\d+)(?:[.,]0+)?")
_PAIR = re.compile(r"\((\d+), (\d+)\)")
_PYTHON_WORDS = {"reviewed": "--reviewed", "known": "--known", "one_to_one=False": "--many"}
_PYTHON_WORDS |= {"True": "yes", "False": "no"}


def review_table(
    left: RecordFile, right: RecordFile, pairs: Links, answers: Answers
) -> list[Column]:
    """Return the most doubtful pairs that have no answer yet."""
    order = np.argsort(abs(pairs.probability - 0.5), kind="stable")[: _N_DOUBTFUL + len(answers)]
    chosen = [i for i in order if (pairs.left[i], pairs.right[i]) not in answers][:_N_DOUBTFUL]
    columns = (each[chosen].tolist() for each in (pairs.left, pairs.right, pairs.probability))
    return [*pair_table(left, right, *columns), Column("same", [None] * len(chosen))]


def write_with_review(
    arguments: Namespace, table: list[Column], review: list[Column], weights: dict[str, float]
) -> None:
    """Write the outputs, of which neither appears if the other cannot be written."""
    with ExitStack() as stack:
        if arguments.review:
            draft = stack.enter_context(replacing(arguments.review))
            write_draft(draft, ending_of(arguments.review), [review])
        write_table(arguments.output, [table])
    ranked = sorted(weights.items(), key=lambda item: -item[1])
    shares = [f"{name} {share:.0%}" for name, share in ranked if round(share, 2)]
    tell(f"columns that counted: {', '.join(shares) or 'none'}")
    if arguments.review:
        n_pairs = counted(len(review[0].cells), "pair")
        tell(f"wrote {arguments.review}: {n_pairs}. Put yes or no under same, and give --reviewed")


def min_probability(arguments: Namespace) -> float:
    return 0.5 if arguments.min_probability is None else arguments.min_probability


def _open_output(path: str, flag: str, names: Sequence[str]) -> DataFile:
    """Open an earlier output as it was saved: the flags for reading are about the data."""
    kind = format_by_name(path)
    # Quoted cells may hold line breaks, whatever the delimiter.
    kind = kind if kind in ("jsonl", "json", "parquet", "xlsx") else "csv"
    options = Options(kind, expected=names, header=True, as_flags=True, expects_labels=False)
    file = DataFile.open(path, options, may_be_empty=True)
    for name in names if len(file.table) else ():
        if file.names.count(name) != 1:
            raise ValueError(
                f"{flag} {path} needs the columns {', '.join(names)}, once each; it has: "
                f"{', '.join(file.names)}"
            )
    return file


def _cells(file: DataFile, name: str) -> list[str]:
    if name not in file.names:
        return [""] * len(file.table)
    return [str(cell or "").strip() for cell in file.cells(name, "columns")]


def check_has_no_answers(path: str) -> None:
    if any(_cells(_open_output(path, "--review", ["left_id", "right_id", "same"]), "same")):
        raise ValueError(f"--review {path} would overwrite the answers in it. Choose another name")


def _loosely(text: str) -> str:
    """Return what stays of an id or a text once it is written, and saved by a spreadsheet."""
    text = printable(text.strip()).lstrip("' ").lower()
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(text)) else text


def _finder(records: RecordFile) -> Callable[[str, str, str], int]:
    """Return a function from a saved id, the row's saved text and their place, to the row."""
    ids, alike = records.ids, defaultdict(list)
    for row, name in enumerate(ids):
        alike[_loosely(name)].append(row)

    def find(saved: str, text: str, place: str) -> int:
        rows = alike.get(_loosely(saved), [])
        if len(rows) > 1:
            # "7" may have been "007", so the text is better evidence than the id's spelling.
            rows = [row for row in rows if _loosely(records.texts[row]) == _loosely(text)] or rows
            rows = [row for row in rows if saved in (ids[row], f"'{ids[row]}")] or rows
        if len(rows) != 1:
            raise ValueError(
                f"{place}: {records.file.name} has {'several ids like' if rows else 'no id'} "
                f"{saved!r}. Correct it, or delete the row. In a spreadsheet, keep ids as text"
            )
        return rows[0]

    return find


def read_answers(paths: Sequence[str] | None, left: RecordFile, right: RecordFile) -> Answers:
    if not paths:
        return {}
    finders = {"left": _finder(left), "right": _finder(right)}
    answers: Answers = {}
    places: dict[tuple[int, int], str] = {}
    for path in paths:
        file = _open_output(path, "--reviewed", ["left_id", "right_id", "same"])
        sides = [(find, _cells(file, f"{s}_id"), _cells(file, s)) for s, find in finders.items()]
        answered = [(row, cell) for row, cell in enumerate(_cells(file, "same")) if cell]
        tell(f"{path}: {len(answered):,} of {len(file.table):,} pairs have an answer")
        for row, cell in answered:
            place, word = file.table.place(row), _loosely(cell)
            if word not in _YES | _NO:
                raise ValueError(f"{place}: same is {cell!r}. Write yes or no, or leave it empty")
            a, b = (find(ids[row], texts[row], place) for find, ids, texts in sides)
            pair = (b, a) if left is right and b < a else (a, b)
            if answers.setdefault(pair, word in _YES) != (word in _YES):
                raise ValueError(
                    f"{place}: the pair ({left.ids[a]!r}, {right.ids[b]!r}) has the opposite "
                    f"answer in {places[pair]}. Correct one of them"
                )
            places[pair] = place
    return answers


def read_leaders(path: str, records: RecordFile) -> dict[int, int]:
    """Return the leader of each row that an earlier output of ``dedupe`` has."""
    file = _open_output(path, "--known", ["id", "leader_id"])
    find, place = _finder(records), file.table.place
    ids, leader_ids, texts = (_cells(file, name) for name in ("id", "leader_id", "text"))
    saved: dict[str, int] = {}
    rows: dict[int, int] = {}
    for i, name in enumerate(ids):
        row = find(name, texts[i], place(i))
        if name in saved or row in rows:
            raise ValueError(f"{place(i)}: the id {name!r} comes again here. Give each row once")
        saved[name], rows[row] = row, i
    leaders = {
        row: saved[leader_ids[i]] if leader_ids[i] in saved else find(leader_ids[i], "", place(i))
        for row, i in rows.items()
    }
    for i, leader in enumerate(leaders.values()):
        if leaders.get(leader) != leader:
            raise ValueError(f"{place(i)}: {leader_ids[i]!r} needs a row in which it leads itself")
    return leaders


@contextmanager
def naming_ids(left_ids: Sequence[str], right_ids: Sequence[str]) -> Iterator[None]:
    """Reword an error about answers that contradict each other, with ids and flags."""
    try:
        yield
    except ValueError as error:
        if not str(error).startswith("reviewed has"):
            raise
        text = re.sub("|".join(_PYTHON_WORDS), lambda word: _PYTHON_WORDS[word[0]], str(error))
        text = _PAIR.sub(lambda rows: repr((left_ids[int(rows[1])], right_ids[int(rows[2])])), text)
        raise ValueError(text) from None
