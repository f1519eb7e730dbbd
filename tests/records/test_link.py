"""`link`, on generated tables and on the smallest ones."""

import pickle
import uuid
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from made_up import link_f1, people, spoiled, two_tables

import strkern as sk
from strkern._records import records

LEFT, RIGHT, PARTNERS = two_tables()


def pairs_of(links):
    return list(zip(links.left.tolist(), links.right.tolist(), strict=True))


@pytest.fixture(params=["all features", "rarest features"])
def keys(request, monkeypatch):
    if request.param == "rarest features":
        monkeypatch.setattr(records, "_MAX_KEYS_OF_A_SMALL_TABLE", 0)


@pytest.mark.usefixtures("keys")
def test_it_finds_the_partners_and_no_others():
    links = sk.link(LEFT, RIGHT)
    assert link_f1(links, PARTNERS) > 0.98
    assert (np.diff(links.left) > 0).all()
    assert len(set(links.right)) == len(links)
    assert sum(links.weights.values()) == pytest.approx(1, abs=1e-4)
    assert links.weights["name"] > links.weights["town"]


@pytest.mark.usefixtures("keys")
def test_tables_with_nothing_in_common_give_next_to_no_links():
    ids = {"id": range(400), "source": "web"}
    assert len(sk.link(people(400, 1).assign(**ids), people(400, 2).assign(**ids))) <= 4


def test_probabilities_mean_what_they_say():
    left, right, partners = two_tables(2500, 1200, n_cells=6)
    links = sk.link(left, right, columns=["name", "town"], min_probability=0)
    is_right = partners[links.left] == links.right
    for low, high in (0, 0.2), (0.2, 0.8), (0.8, 1):
        chosen = (links.probability >= low) & (links.probability <= high)
        assert chosen.sum() > 100
        assert links.probability[chosen].mean() == pytest.approx(is_right[chosen].mean(), abs=0.15)


@pytest.mark.usefixtures("keys")
def test_threads_and_the_order_of_the_rows_change_nothing():
    expected = sk.link(LEFT, RIGHT, min_probability=0, n_threads=1)
    found = sk.link(LEFT, RIGHT, min_probability=0, n_threads=3)
    assert pairs_of(found) == pairs_of(expected)
    np.testing.assert_array_equal(found.probability, expected.probability)
    backwards = sk.link(LEFT[::-1], RIGHT[::-1])
    assert {(399 - i, 399 - j) for i, j in pairs_of(backwards)} == {*pairs_of(sk.link(LEFT, RIGHT))}


def test_ids_constants_and_useless_columns_do_no_harm():
    random = np.random.default_rng(0)

    def extended(table):
        return table.assign(
            number=[f"R-{i:04}" for i in range(400)],
            key=[uuid.UUID(bytes=random.bytes(16)) for _ in range(400)],
            country="Norway",
            noise=random.random(400),
            remark=people(400, int(random.integers(9, 999)))["name"],
            nothing=None,
        )

    links = sk.link(extended(LEFT), extended(RIGHT))
    assert link_f1(links, PARTNERS) > 0.98
    assert sum(links.weights[name] for name in LEFT) > 0.97


@pytest.mark.parametrize(
    "form", [pl.from_pandas, pa.table, lambda t: t.to_dict("records"), lambda t: t.to_numpy()]
)
def test_every_form_of_table_gives_the_same_links(form):
    assert pairs_of(sk.link(form(LEFT), form(RIGHT))) == pairs_of(sk.link(LEFT, RIGHT))


def test_numbers_and_dates_match_their_spellings():
    typed = [(1995, date(1980, 3, 4), 2.5), (7.0, datetime(2001, 5, 6, 7, 8), 2**60 + 1)]
    spelled = [("7", "2001-05-06T07:08:00", str(2**60 + 1)), ("1995.0", "1980-03-04 00:00", "2.50")]
    links = sk.link(typed, spelled)
    assert pairs_of(links) == [(0, 1), (1, 0)]
    assert links.probability.tolist() == [1, 1]


def test_columns_and_blocks_may_be_renamed():
    left = pd.DataFrame({"firm": ["Blue Fig"] * 2, "city": ["Leeds", "St. Ives"], "year": 2020})
    right = pd.DataFrame(
        {"name": ["Blue Fig"] * 2, "town": [" st. ives.", "LEEDS"], "year": "2020"}
    )
    links = sk.link(left, right, columns={"firm": "name", "city": "town"}, blocks=["city", "year"])
    assert pairs_of(links) == [(0, 1), (1, 0)]
    assert links.to_frame().columns.tolist() == ["left", "right", "probability", "firm"]
    assert len(sk.link(left, right.assign(year=1999), columns={"firm": "name"}, blocks="year")) == 0


def test_several_left_rows_may_have_one_right_row():
    owners = np.random.default_rng(0).integers(150, size=500)
    orders = spoiled(LEFT.iloc[owners], 3)
    assert link_f1(sk.link(orders, LEFT, one_to_one=False), owners) > 0.98
    assert len(sk.link(orders, LEFT)) <= 150


@pytest.mark.parametrize("one_to_one", [True, False])
def test_equal_rows_match_and_empty_ones_do_not(one_to_one):
    links = sk.link(["", *["Acme"] * 5000], [None, *["acme"] * 3000], one_to_one=one_to_one)
    assert links.left.tolist() == list(range(1, 3001 if one_to_one else 5001))
    assert links.right.tolist() == (list(range(1, 3001)) if one_to_one else [1] * 5000)
    assert (links.probability == 1).all()


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ([], ["a"], []),
        (["Acme"], [], []),
        ([], [], []),
        ([""], [""], []),
        (["Acme Corporation"], ["ACME Corporation Ltd"], [(0, 0)]),
        (["Acme"], ["Globex"], []),
        (["John Smith", "Ann Reed"], ["Jane Smith", "Reed, Ann", "Raj Patel"], [(1, 1)]),
        (["Jonathan Smithers"], ["Maria Okafor", "Jonathon Smithers"], [(0, 1)]),
        (["C++ developer"], ["C# developer", "C developer", "c++ developer"], [(0, 2)]),
        (["Camera DSC-W800"], ["Camera DSC-W830", "Camera DSCW800 black"], [(0, 1)]),
    ],
)
def test_the_smallest_tables(left, right, expected):
    assert pairs_of(sk.link(left, right)) == expected


def test_answers_are_obeyed():
    wrong = int(PARTNERS[1])
    reviewed = {(0, wrong): True, (2, int(PARTNERS[2])): False, (399, 0): np.False_}
    links = sk.link(LEFT, RIGHT, reviewed=reviewed, min_probability=0)
    assert (pairs_of(links)[0], links.probability[0]) == ((0, wrong), 1)
    assert not {(1, wrong), (2, PARTNERS[2])} & set(pairs_of(links))
    assert pairs_of(sk.link(["a b"] * 2, ["a b"] * 2, reviewed={(0, 0): False})) == [(0, 1), (1, 0)]


def test_answers_improve_the_other_decisions():
    """Every right row is a namesake of a left one, which the data alone cannot show."""
    left = people(300, 1)[["name", "town"]]
    right = left.assign(town=np.where(np.arange(300) % 2, left["town"] + " city", "elsewhere"))
    assert len(sk.link(left, right)) > 250
    links = sk.link(left, right, reviewed={(i, i): bool(i % 2) for i in range(60)})
    assert link_f1(links, np.where(np.arange(300) % 2, np.arange(300), -1)) > 0.9


def test_the_frame_has_each_columns_score():
    links = sk.link([("Ann Reed", "Leeds")], [("ann reed", None)])
    frame = pickle.loads(pickle.dumps(links)).to_frame()
    assert frame[0].tolist() == pytest.approx([1])
    assert frame[1].isna().all()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"columns": ["nome"]}, ValueError, "columns names 'nome', which left lacks"),
        ({"columns": {"name": "nom"}}, ValueError, "'nom', which right lacks"),
        ({"columns": []}, ValueError, "columns is empty"),
        ({"blocks": ["city"]}, ValueError, "blocks names 'city'"),
        ({"reviewed": {(0, 400): True}}, ValueError, "row 400 is not among"),
        ({"reviewed": {(0, -1): True}}, ValueError, "row -1 is not among"),
        ({"reviewed": {(0, 1): "no"}}, TypeError, "expected True or False"),
        ({"reviewed": [(0, 1)]}, TypeError, "expected a dict"),
        ({"reviewed": {(0, 1): True, (0, 2): True}}, ValueError, "a left row has one partner"),
        ({"reviewed": {(0, 1): True, (2, 1): True}}, ValueError, "one_to_one=False"),
        ({"min_probability": 80}, ValueError, "at most 1"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        sk.link(LEFT, RIGHT, **options)


def test_tables_must_share_a_column():
    with pytest.raises(ValueError, match="share no column"):
        sk.link(LEFT, RIGHT.add_prefix("their_"))
