"""The native comparison, search and forests, against their definitions."""

import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from strkern._core.runtime.job import Job
from strkern._records import records as records_module
from strkern._records.comparison import Comparison
from strkern._records.forests import assign, cut, inherit_maxima, single_linkage
from strkern._records.records import Pairs, Records
from strkern._records.tables import Table

JOB = Job(2, 0)
cells = st.lists(st.text("ab01日", min_size=1, max_size=4), max_size=3).map(" ".join)
tables = st.lists(st.tuples(cells, cells), min_size=2, max_size=8)
edges = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=20)


def read(rows):
    """Every row is a record of its own, and the last repeats the first, so no column is an id."""
    rows = [*rows, rows[0]]
    return rows, Records([Table.of(rows, "table")], None, None, np.arange(len(rows)), JOB)


def features_of(cell):
    pieces = [f"^{piece}$" for piece in [cell.replace(" ", ""), *cell.split()]]
    numbers = {("number", run.lstrip("0")) for run in re.findall(r"[0-9]*[1-9][0-9]*", cell)}
    trigrams = {("trigram", each[i : i + 3]) for each in pieces for i in range(len(each) - 2)}
    return numbers | trigrams | {("word", word) for word in cell.split()}


def twin_measures(rows, i, j):
    """Without nearness."""
    n = len(rows)
    frequencies = Counter(f for row in rows for cell in row for f in features_of(cell))

    def weight(features):
        return sum(math.log1p((n + 20) / (min(frequencies[f], n) + 1)) for f in features)

    def cosine(a, b, undefined):
        return weight(a & b) / math.sqrt(weight(a) * weight(b)) if a and b else undefined

    def coverage(a, b):
        shares = [weight(x & other) / weight(x) for x, other in [(a, all_b), (b, all_a)] if x]
        return max(shares, default=whole)

    def norm(cells, others):
        found = set().union(*others)
        pairs = zip(cells, others, strict=True)
        unanswered = sum(weight(cell - found) for cell, other in pairs if not other)
        most = 20 * math.log(n + 20)
        full = weight(set().union(*cells))
        return max(full - max(unanswered - most, 0), min(shared + most, full))

    first, second = (list(map(features_of, rows[k])) for k in (i, j))
    all_a, all_b = set().union(*first), set().union(*second)
    shared = weight(all_a & all_b)
    whole = shared and shared / math.sqrt(norm(first, second) * norm(second, first))
    measures = [whole]
    for a, b in zip(first, second, strict=True):
        numbers = [{f for f in each if f[0] == "number"} for each in (a, b)]
        sameness = cosine(a, b, 0) ** 4 if a and b else whole
        conflict = 1 - coverage(*numbers) if all(numbers) else 0
        measures += [cosine(a, b, whole), sameness, coverage(a, b), coverage(*numbers), conflict]
    return measures


@given(tables)
@example([("ab 1", "the quick brown fox jumps over the lazy dog"), ("ab 2", "")])
def test_the_measures_are_as_defined(rows):
    rows, records = read(rows)
    i, j = np.indices((len(rows), len(rows))).reshape(2, -1)
    found = Comparison(records, JOB).measures(records.of_rows[i], records.of_rows[j], JOB)
    expected = [twin_measures(rows, *pair) for pair in zip(i, j, strict=True)]
    np.testing.assert_allclose(np.delete(found, [5, 11], axis=1), expected, atol=1e-5)


def test_nearness_follows_the_numbers_ranks():
    _, records = read([(number,) for number in [-5, 2, 3, 40, 1e9, 0.5, 7, 8, 9]])
    pairs = records.of_rows[[1, 1, 1]], records.of_rows[[1, 2, 4]]
    nearness = Comparison(records, JOB).measures(*pairs, JOB)[:, 5]
    np.testing.assert_allclose(nearness, np.exp([0, -1, -6]), rtol=1e-5)


@pytest.mark.parametrize("is_large", [False, True])
@given(rows=tables)
def test_candidates_share_a_feature(is_large, rows):
    rows, records = read(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records_module, "_MAX_KEYS_OF_A_SMALL_TABLE", 0 if is_large else 10**6)
        pairs = records.candidates(Pairs(*np.empty((2, 0), int)), JOB)
    row_of = np.argsort(records.of_rows)
    found = {frozenset(row_of[[a, b]].tolist()) for a, b in zip(*pairs, strict=True)}
    features = [features_of(row[0]) | features_of(row[1]) for row in rows]
    sharing = {
        frozenset([i, j]) for i in range(len(rows)) for j in range(i) if features[i] & features[j]
    }
    assert found <= sharing if is_large else found == sharing
    assert (frozenset([0, len(rows) - 1]) in found) == bool(features[0])


def as_arrays(pairs):
    return np.array(pairs, np.int32).reshape(-1, 2).T.copy()


@given(edges, st.lists(st.integers(0, 3), min_size=16, max_size=16))
def test_assignment_is_greedy(pairs, capacities):
    pairs = [(a, b + 8) for a, b in pairs]
    room = list(capacities)
    expected = [0] * len(pairs)
    for index, (a, b) in enumerate(pairs):
        while room[a] and room[b]:
            expected[index] += 1
            room[a] -= 1
            room[b] -= 1
    assert assign(*as_arrays(pairs), np.array(capacities)).tolist() == expected


@given(edges, edges, st.lists(st.integers(-1, 1), min_size=8, max_size=8), st.integers(0, 20))
def test_cutting_the_tree_gives_the_groups_of_the_first_pairs(pairs, apart, known, n_taken):
    apart = [(a, b) for a, b in apart[:3] if a != b]
    groups = [{row} for row in range(8)]
    for a, b in pairs[:n_taken]:
        merged = groups[a] | groups[b]
        if len({known[row] for row in merged} - {-1}) < 2 and not any(
            {*p} <= merged for p in apart
        ):
            groups = [merged if row in merged else groups[row] for row in range(8)]
    parents, makers, _ = single_linkage(
        *as_arrays(pairs), np.array(known), as_arrays(apart).T.copy()
    )
    values = inherit_maxima(parents, -makers)
    leaders, shared = cut(parents, values, 1 - n_taken, np.arange(8))
    assert leaders.tolist() == list(map(min, groups))
    assert ((shared == 1) == (leaders == np.arange(8))).all()
    assert (shared >= 1 - n_taken).all()
