"""``strkern dedupe``, which groups whole records by probability, or near copies by a score."""

from argparse import Namespace

import numpy as np

from .._core.runtime import Floats, Integers, counted
from .._records import grouping
from .._records.results import Links
from . import reviews, tell
from .arguments import given_flags
from .inputs import take
from .match import index_of
from .records import SCORE_FORMAT, RecordFile, open_one
from .writers import Column, write_table

_NEAR_COPY = 0.8


def dedupe(arguments: Namespace) -> None:
    records = open_one(arguments.file, arguments)
    flags = given_flags(arguments, "min_probability", "review", "reviewed", "known")
    is_by_score = given_flags(arguments, "kernel", "min_score")
    if flags and is_by_score:
        raise ValueError(f"{flags[0]} goes with neither --min-score nor --kernel. Drop one")
    if is_by_score or not (flags or len(records.fields.names) > 1):
        min_score = _NEAR_COPY if arguments.min_score is None else arguments.min_score
        index, _ = index_of(records, records, records.block_keys(), arguments)
        leaders, scores = index._leaders(min_score)
        write_table(arguments.output, [_group_table(records, leaders, scores)])
    else:
        leaders = _group_records(records, arguments)
    sizes = np.bincount(leaders)
    groups = counted(int(np.count_nonzero(sizes)), "group")
    tell(f"{groups} in {counted(len(leaders), 'row')}; {np.sum(sizes > 1):,} with several rows")


def _group_records(records: RecordFile, arguments: Namespace) -> Integers:
    """Write the groups and any review, and return each row's leader."""
    answers = reviews.read_answers(arguments.reviewed, records, records)
    known = reviews.read_leaders(arguments.known, records) if arguments.known else {}
    # `known` is about a table's first rows, among which a leader comes before its group.
    first = sorted(known, key=lambda row: (max(row, known[row]), row != known[row]))
    order = [*first, *(row for row in range(len(records.ids)) if row not in known)]
    rows, places = np.array(order), np.argsort(order)
    ids = take(records.ids, order)
    with reviews.naming_ids(ids, ids):
        groups = grouping.dedupe(
            records.table(order if known else None),
            blocks=records.block_names,
            reviewed={(places[a], places[b]): is_same for (a, b), is_same in answers.items()},
            known=places[[known[row] for row in first]],
            min_probability=reviews.min_probability(arguments),
            n_threads=arguments.threads,
        )
    leaders, pairs = rows[groups.leader][places], groups.pairs
    # An answer could not change two known rows.
    is_open = np.maximum(pairs.left, pairs.right) >= len(known)
    sides = np.sort([rows[pairs.left[is_open]], rows[pairs.right[is_open]]], axis=0)
    judged = Links(sides[0], sides[1], pairs.probability[is_open], groups.weights, {})
    table = _group_table(records, leaders, groups.probability[places])
    review = reviews.review_table(records, records, judged, answers)
    reviews.write_with_review(arguments, table, review, groups.weights)
    return np.asarray(leaders)


def _group_table(records: RecordFile, leaders: Integers, scores: Floats) -> list[Column]:
    return [
        Column("id", records.ids),
        Column("leader_id", take(records.ids, leaders.tolist())),
        Column("score", scores.tolist(), SCORE_FORMAT),
        Column("text", records.texts),
        *records.kept(range(len(leaders)), id_name="id"),
    ]
