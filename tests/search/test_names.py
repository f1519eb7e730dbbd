"""How the default of `KernelNeighbors` reads names, tables and blocking keys."""

import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import strkern as sk
from strkern._core.samples.case import convert_case, original_spans

SHOPS = {"name": ["Oak Deli", "Elm Cafe"], "unit": [7, None], "since": [date(2019, 5, 1)] * 2}


def best(names, query):
    return [names[i] for i in sk.KernelNeighbors().fit(names).search([query], k=1).match]


@pytest.mark.parametrize(
    "spellings",
    [
        ["N.H.S. Trust", "N. H. S. Trust", "NHS trust"],
        ["D'Arcy", "D\u2019Arcy", "D\u02bcArcy", "Darcy"],
        ["KX-TG6512/B", "kx\u2011tg\u20116512b", "KXTG6512B"],
        ["(020) 7946 0018", "020.7946.0018", "020-7946-0018", "02079460018"],
        ["佐藤 健一", "佐藤健一", "佐藤\u3000健一"],
        ["김 민수", "김민수"],
    ],
)
def test_spellings_of_one_name_score_1(spellings):
    found = sk.KernelNeighbors().fit(spellings).search(spellings[:1])
    assert found.score.tolist() == [1] * len(spellings)


def test_a_short_name_survives_a_wrong_syllable():
    assert best(["박지성", "김민수", "이서연"], "김만수") == ["김민수"]


def test_a_number_tells_models_apart():
    assert best(["Nimbus case Volt 9700", "Nimbus case for Volt9000"], "Nimbus case Volt 9000") == [
        "Nimbus case for Volt9000"
    ]


def test_final_signs_tell_names_apart():
    index = sk.KernelNeighbors().fit(["C# tutor", "C++ tutor", "c++ Tutor"])
    assert index.duplicates().tolist() == [0, 1, 1]


@given(st.text("aB1 -'+.™é佐\u0301", max_size=12), st.sampled_from(["name", "name-words"]))
def test_each_character_of_a_name_has_a_span(text, reading):
    spans = original_spans(text, reading)
    assert len(spans) == len(convert_case([text], reading)[0])
    assert all(0 <= start <= stop <= len(text) for start, stop in spans)


@pytest.mark.parametrize("kernel", [None, sk.SubsequenceKernel(lowercase=True)])
def test_an_exact_copy_is_first_among_equals(kernel):
    names = ["OAK", "oak", "Oak", "oAK", "Oak"]
    index = sk.KernelNeighbors(kernel, n_neighbors=1).fit(names)
    assert index.search(["Oak"]).match.tolist() == [2, 4, 0, 1, 3]
    assert index.search(k=1).match.tolist() == [1, 0, 4, 0, 2]
    assert index.transform(["oAK"]).indices.tolist() == [3, 0]


def test_empty_names_are_far_from_all_but_their_copies():
    index = sk.KernelNeighbors(n_neighbors=1).fit(["", "", "?", "Oak Street Delicatessen"])
    graph = index.transform(["oak", "?"])
    assert graph.indices.tolist() == [3, 0, 2, 0]
    np.testing.assert_allclose(graph.data[1:], [2**0.5, 0, 2**0.5])


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_row_is_one_text(table, tmp_path):
    index = sk.KernelNeighbors().fit(table(SHOPS))
    assert index.samples_ == ["Oak Deli 7 2019-05-01", "Elm Cafe 2019-05-01"]
    assert index.feature_names_in_.tolist() == list(SHOPS)
    sk.save(index, tmp_path / "index")
    for copy in index, sk.load(tmp_path / "index"), pickle.loads(pickle.dumps(index)):
        found = copy.search(table(dict(reversed(SHOPS.items()))), k=1)
        assert (found.match.tolist(), found.score.tolist()) == ([0, 1], [1, 1])
        assert copy.search(["elm cafe"], k=1).match.tolist() == [1]
    with pytest.raises(ValueError, match="no column 'unit'"):
        index.search(table({"name": ["Oak"]}))


def test_only_a_table_of_floats_holds_vectors():
    numbers = pd.DataFrame({"phone": [2079460018, 1614960753]})
    assert sk.KernelNeighbors().fit(numbers).duplicates().tolist() == [0, 1]
    for vectors in numbers.astype(float), numbers.to_numpy():
        assert isinstance(sk.KernelNeighbors().fit(vectors).kernel_, sk.LinearKernel)


@pytest.mark.parametrize("fits_text", [False, True])
def test_keys_in_another_order_and_type(fits_text, tmp_path):
    keys = pd.DataFrame({"year": [2020.0, 2021.0], "day": pd.to_datetime(["2001-02-03"] * 2)})
    fitted, asked = (keys.astype(str), keys) if fits_text else (keys, keys.astype(str))
    sk.save(sk.KernelNeighbors().fit(["oak"] * 2, blocks=fitted), tmp_path / "index")
    index = sk.load(tmp_path / "index")
    assert index.search(["oak"] * 2, blocks=asked[["day", "year"]]).match.tolist() == [0, 1]
    with pytest.raises(ValueError, match="give those of fit"):
        index.search(["oak"] * 2, blocks=asked[["day"]])
