"""``strkern link`` and ``strkern dedupe``, which compare whole records."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from .._core.runtime.text import counted
from .._records import grouping, linking
from .._records.results import Links
from .._records.tables import Table
from . import tell
from .inputs import take
from .matching import group_near_copies
from .records import SCORE_FORMAT, RecordFile, open_one, open_two, pair_table
from .reviews import naming_ids, read_answers, read_leaders, review_table
from .writers import Column, open_table

_MIN_PROBABILITY = 0.5
_RECORD_OPTIONS = "min_probability", "review", "reviewed", "known"


def link(arguments: Namespace) -> None:
    left, right = open_two(arguments.queries, arguments.reference, arguments)
    answers = read_answers(arguments.reviewed, left, right)
    names = left.fields.names
    with naming_ids(left.ids, right.ids):
        proposals = linking.link(
            _table(left, names),
            _table(right, names),
            blocks=left.block_names,
            one_to_one=not arguments.many,
            reviewed=answers,
            min_probability=0,
            n_threads=arguments.threads,
        )
    # A pair that was answered "no" has the probability 0.
    is_link = (proposals.probability >= _min_probability(arguments)) & (proposals.probability > 0)
    rows = range(len(left.ids))
    linked = proposals.left[is_link].tolist()
    partners = dict(zip(linked, proposals.right[is_link].tolist(), strict=True))
    probabilities = dict(zip(linked, proposals.probability[is_link].tolist(), strict=True))
    others = list(map(partners.get, rows))
    table = pair_table(left, right, rows, others, list(map(probabilities.get, rows)))
    table += [*left.kept(rows), *right.kept(others, "right_")]
    found = f"{counted(len(linked), 'link')} for {counted(len(rows), 'row')} of {left.file.name}"
    _finish(arguments, table, review_table(left, right, proposals, answers), proposals, found)


def dedupe(arguments: Namespace) -> None:
    records = open_one(arguments.file, arguments)
    given = [name for name in _RECORD_OPTIONS if getattr(arguments, name) is not None]
    is_by_score = arguments.kernel or arguments.min_score is not None
    if given and is_by_score:
        flag = "--" + given[0].replace("_", "-")
        raise ValueError(f"{flag} goes with neither --min-score nor --kernel. Drop one")
    if is_by_score or not (given or len(records.fields.names) > 1):
        leaders, scores = group_near_copies(records, arguments)
        with open_table(arguments.output) as write:
            write(_group_table(records, leaders, scores))
        tell(_count_groups(leaders))
        return

    answers = read_answers(arguments.reviewed, records, records)
    known = read_leaders(arguments.known, records) if arguments.known else {}
    # `known` is about a table's first rows, among which a leader comes before its group.
    first = sorted(known, key=lambda row: (max(row, known[row]), row != known[row]))
    order = [*first, *(row for row in range(len(records.ids)) if row not in known)]
    rows, places = np.array(order), np.argsort(order)
    ids = take(records.ids, order)
    with naming_ids(ids, ids):
        groups = grouping.dedupe(
            _table(records, records.fields.names, order if known else None),
            blocks=records.block_names,
            reviewed={(places[a], places[b]): is_same for (a, b), is_same in answers.items()},
            known=places[[known[row] for row in first]],
            min_probability=_min_probability(arguments),
            n_threads=arguments.threads,
        )
    leaders, pairs = rows[groups.leader][places], groups.pairs
    # An answer could not change two known rows.
    is_open = np.maximum(pairs.left, pairs.right) >= len(known)
    sides = np.sort([rows[pairs.left[is_open]], rows[pairs.right[is_open]]], axis=0)
    judged = Links(sides[0], sides[1], pairs.probability[is_open], groups.weights, {})
    table = _group_table(records, leaders, groups.probability[places])
    review = review_table(records, records, judged, answers)
    _finish(arguments, table, review, judged, _count_groups(leaders))


def _min_probability(arguments: Namespace) -> float:
    return _MIN_PROBABILITY if arguments.min_probability is None else arguments.min_probability


def _table(records: RecordFile, names: list[str], order: Sequence[int] | None = None) -> Table:
    """Return the columns to compare, under these `names`, and those to block on."""
    columns = dict(zip(names, records.fields.table.cells, strict=True))
    for name in records.block_names:
        if name not in columns:
            columns[name] = records.file.cells(name, "block")
    if order:
        columns = {name: take(cells, order) for name, cells in columns.items()}
    return Table.of_columns(columns, records.file.name)


def _group_table(records: RecordFile, leaders: Any, scores: Any) -> list[Column]:
    return [
        Column("id", records.ids),
        Column("leader_id", take(records.ids, leaders.tolist())),
        Column("score", scores.tolist(), SCORE_FORMAT),
        Column("text", records.texts),
        *records.kept(range(len(leaders)), id_name="id"),
    ]


def _count_groups(leaders: Any) -> str:
    sizes = np.bincount(leaders)
    groups = counted(int(np.count_nonzero(sizes)), "group")
    return f"{groups} in {counted(len(leaders), 'row')}; {np.sum(sizes > 1):,} with several rows"


def _finish(
    arguments: Namespace, table: list[Column], review: list[Column], pairs: Links, found: str
) -> None:
    """Write the outputs, of which neither appears if the other cannot be written, and sum up."""
    with ExitStack() as stack:
        if arguments.review:
            stack.enter_context(open_table(arguments.review))(review)
        stack.enter_context(open_table(arguments.output))(table)
    ranked = sorted(pairs.weights.items(), key=lambda item: -item[1])
    shares = [f"{name} {share:.0%}" for name, share in ranked if round(share, 2)]
    tell(f"columns that counted: {', '.join(shares) or 'none'}")
    tell(found)
    if arguments.review:
        n_pairs = counted(len(review[0].cells), "pair")
        tell(f"wrote {arguments.review}: {n_pairs}. Put yes or no under same, and give --reviewed")
