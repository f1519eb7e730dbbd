"""`dedupe`, on generated tables and on the smallest ones."""

import numpy as np
import pandas as pd
import pytest
from made_up import group_f1, one_table, people

import strkern as sk
from strkern._records import records

TABLE, ENTITIES = one_table()


@pytest.mark.parametrize("is_large", [False, True])
def test_it_finds_the_groups(is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(records, "_MAX_KEYS_OF_A_SMALL_TABLE", 0)
    groups = sk.dedupe(TABLE.assign(id=range(600), country="Norway"), n_threads=1)
    assert group_f1(groups.leader, ENTITIES) > 0.96
    assert (groups.leader[groups.leader] == groups.leader).all()
    assert (groups.leader <= np.arange(600)).all()
    assert (groups.probability[groups.leader] == 1).all()
    assert groups.weights["id"] == 0
    pairs = groups.pairs
    is_joined = groups.leader[pairs.left] == groups.leader[pairs.right]
    assert (is_joined == (pairs.probability >= 0.5)).all()
    assert (np.diff(pairs.left) >= 0).all()
    threaded = sk.dedupe(TABLE.assign(id=range(600), country="Norway"), n_threads=3)
    np.testing.assert_array_equal(threaded.probability, groups.probability)
    assert group_f1(sk.dedupe(TABLE[::-1]).leader[::-1], sk.dedupe(TABLE).leader) == 1


@pytest.mark.parametrize("min_probability", [0.1, 0.5, 0.99, 1])
def test_no_row_is_less_likely_than_asked(min_probability):
    groups = sk.dedupe(TABLE, min_probability=min_probability)
    assert groups.probability.min() >= min_probability


@pytest.mark.parametrize("columns", [None, ["phone"], ["name", "town"]])
def test_a_table_with_no_copies_is_left_alone(columns):
    assert len(set(sk.dedupe(people(500), columns=columns).leader)) >= 495


def test_products_that_differ_in_a_model_number_stay_apart():
    random = np.random.default_rng(0)
    makers = people(60)["name"]
    rows = [
        {"title": f"{maker} steam iron with ceramic plate SI-{number}", "brand": maker.split()[1]}
        for maker in makers
        for number in random.choice(range(100, 999), 4, replace=False)
    ]
    copies = [{**row, "title": row["title"].replace("-", "").upper()} for row in rows[:30]]
    assert sk.dedupe(rows + copies).leader.tolist() == [*range(240), *range(30)]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([], []),
        (pd.DataFrame({"a": [], "b": []}), []),
        (["Acme"], [0]),
        (["", None, "", "x"], [0, 1, 2, 3]),
        ([("Acme", "UK")] * 5000, [0] * 5000),
        ([(7, "Acme"), (8, "Globex"), (9, "ACME")], [0, 1, 0]),
        ([("Alder Steel", None), ("Birch Mills", "4 Quay St"), ("Alder Steel", None)], [0, 1, 0]),
        ([("John Smith", "Leeds"), ("Jane Smith", "York"), ("Jon Smith", "Leeds")], [0, 1, 0]),
        ([("Ann Reed", "Leeds"), ("Raj Patel", "Leeds"), ("Li Wei", "Leeds")], [0, 1, 2]),
        ([2025550100, 3125550142, 6175550199, "202-555-0100"], [0, 1, 2, 0]),
        (["C++ developer", "C# developer", "c++ developer", "👍", "👍"], [0, 1, 0, 3, 3]),
        ([{"tags": ["a", "b"]}, {"tags": ["c"]}, {"tags": ("a", "b")}], [0, 1, 0]),
    ],
)
def test_the_smallest_tables(table, expected):
    groups = sk.dedupe(table)
    assert groups.leader.tolist() == expected
    assert len(groups.pairs.to_frame()) >= len(expected) - len(set(expected))


def test_only_rows_of_one_block_are_compared():
    rows = [
        ("Acme", "Leeds", 1),
        ("Acme", "York", 1),
        ("Acme", " LEEDS.", 1.0),
        ("Acme", "York", 2),
    ]
    assert sk.dedupe(rows, blocks=[1, 2]).leader.tolist() == [0, 1, 0, 3]


def test_answers_are_obeyed():
    leaders = sk.dedupe(TABLE).leader
    member = int(np.flatnonzero(leaders != np.arange(600))[0])
    strangers = np.flatnonzero(np.bincount(leaders) == 1)[:2].tolist()
    reviewed = {(member, int(leaders[member])): False, tuple(strangers): True, (5, 5): True}
    groups = sk.dedupe(TABLE, reviewed=reviewed, min_probability=0.01)
    assert groups.leader[member] != groups.leader[leaders[member]]
    assert (groups.leader[strangers[1]], groups.probability[strangers[1]]) == (strangers[0], 1)
    copies = sk.dedupe(["Acme"] * 4, reviewed={(0, 1): False}).leader
    assert copies[0] != copies[1]
    assert len(set(copies)) == 2


def test_answers_improve_the_other_decisions():
    """Each phone has two people with one street, who could be one with a new name."""
    first = people(150)
    table = pd.concat([first, first.assign(name=people(150, 5)["name"], town=None)])
    assert len(set(sk.dedupe(table).leader)) < 160
    reviewed = {(i, i + 150): False for i in range(40)}
    assert len(set(sk.dedupe(table, reviewed=reviewed).leader)) > 250


def test_known_rows_keep_their_leaders():
    known = sk.dedupe(TABLE[:400]).leader
    # Two strangers were merged by hand, and a copy was split off.
    strangers = np.flatnonzero(np.bincount(known) == 1)[:2]
    member = np.flatnonzero(known != np.arange(400))[-1]
    known[[strangers[1], member]] = strangers[0], member
    groups = sk.dedupe(TABLE, known=known)
    assert groups.leader[:400].tolist() == known.tolist()
    assert (groups.probability[:400] == 1).all()
    assert group_f1(groups.leader, ENTITIES) > 0.94
    assert sk.dedupe(["a", "", "a", "", "a", ""], known=[0, 1, 2, 1]).leader.tolist()[:4] == [
        0,
        1,
        2,
        1,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reviewed": {(0, 1): True, (1, 2): True, (2, 0): False}}, r"\(2, 0\) as False"),
        ({"reviewed": {(0, 1): True, (1, 0): False}}, "in one group"),
        ({"reviewed": {(1, 1): False}}, "in one group"),
        ({"reviewed": {(0, 1): False}, "known": [0, 0]}, "in one group"),
        ({"reviewed": {(0, 2): True, (1, 2): True}, "known": [0, 1]}, "known keeps those rows"),
        ({"known": [0, 0, 1]}, r"known\[2\] is 1, which leads no group"),
        ({"known": [1, 1]}, r"known\[0\] is 1"),
        ({"known": [0] * 4}, "known has 4 rows"),
        ({"columns": ["name"]}, "which table lacks"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sk.dedupe(["a", "b", "c"], **options)


def test_a_negative_number_is_no_copy_of_its_opposite():
    assert sk.dedupe([5, -5, "-5", 0.25, -0.25]).leader.tolist() == [0, 1, 1, 3, 4]


def test_a_few_models_of_one_line_are_no_ids():
    phones = [{"model": f"Galaxy {number}", "maker": "Samsung"} for number in (8, 9, 10)]
    assert sk.dedupe(phones).leader.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "cells", "is_id"),
    [
        ("year", [1990, 1996, 1995], False),
        ("film_id", [1990, 1996, 1995], True),
        ("reel", ["R-41", "R-42", "R-43"], True),
    ],
)
def test_a_few_close_numbers_are_ids_only_by_name_or_without_gaps(name, cells, is_id):
    titles = "Hamlet", "Hamlet", "Heat"
    films = [{"title": title, name: cell} for title, cell in zip(titles, cells, strict=True)]
    assert (sk.dedupe(films).weights[name] == 0) == is_id


def test_rows_without_columns_are_refused():
    with pytest.raises(ValueError, match="table has no columns"):
        sk.dedupe(np.empty((3, 0)))


def test_a_missing_long_cell_is_no_disagreement():
    rng = np.random.default_rng(0)

    def words(n):
        return " ".join("".join(rng.choice(list("bdgklmnprstaeiou"), 6)) for _ in range(n))

    films = [{"title": words(3), "plot": words(30)} for _ in range(40)]
    copies = [{"title": film["title"][:-1], "plot": None} for film in films]
    assert sk.dedupe(films + copies).leader.tolist() == 2 * list(range(40))
