"""What `KernelNeighbors` takes, refuses and stores."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from brute_force import assert_finds, name_features, tfidf_cosines
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from support import random_texts, random_trees
from tiny_encoder import expected_vector, write_encoder

import strkern as sk
from strkern._learners import semantic
from strkern._search import index as index_module

NAMES = ["Acme Corp.", "Société Générale", "Initech", "ACME corp", "Acme Corporation"]
COUNTRIES = ["US", "FR", None, "GB", "US"]


def as_lists(found):
    return [each.tolist() for each in found]


def test_spelling_is_ignored():
    found = sk.KernelNeighbors().fit(NAMES).search(["SOCIETE  GENERALE.", "???", "", "qqq"], k=1)
    assert as_lists(found) == [[0], [1], [1.0]]


def test_no_queries_and_one_sample():
    index = sk.KernelNeighbors().fit(["alone"])
    for found in index.search([]), index.search():
        assert as_lists(found) == [[], [], []]
        assert [each.dtype.kind for each in found] == ["i", "i", "f"]
    assert index.duplicates().tolist() == [0]


def test_other_samples_get_the_default_of_the_svm():
    trees = [sk.Tree.parse(tree) for tree in random_trees(6)]
    index = sk.KernelNeighbors().fit(trees)
    assert repr(index.kernel_) == repr(sk.KernelSVC().fit(trees, [0, 1] * 3).kernel_)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_fields_are_a_weighted_sum(table):
    cities = ["Boston", "Paris", "Austin", "London", "Boston"]
    X = table({"name": NAMES, "city": cities})
    kernel = sk.SpectrumKernel(3, lowercase="loose")
    index = sk.KernelNeighbors(0.75 * kernel.on("name") + 0.25 * kernel.on("city"), weighting=None)
    assert_finds(index.fit(X).search(X), 0.75 * kernel(NAMES) + 0.25 * kernel(cities), 10, 0)


@pytest.mark.parametrize(
    "form", [list, pd.Series, pl.Series, lambda keys: pd.DataFrame({"a": keys})]
)
def test_blocks(form):
    index = sk.KernelNeighbors().fit(NAMES, blocks=form(COUNTRIES))
    assert as_lists(index.search())[:2] == [[0, 4], [4, 0]]
    found = index.search(["acme", "acme", "initech"], blocks=["GB", "DE", float("nan")])
    assert as_lists(found)[:2] == [[0, 2], [3, 2]]


def test_groups_do_not_chain():
    chain = ["a b c d", "b c d e", "c d e f", "d e f g"]
    index = sk.KernelNeighbors(sk.BagKernel(), weighting=None).fit(chain)
    assert index.duplicates(0.7).tolist() == [0, 0, 2, 2]


def test_copies_are_compared_once():
    index = sk.KernelNeighbors().fit(["Acme Corp", "ACME corp."] * 20_000)
    assert len(index._index.catalog.distinct) == 2
    assert not index.duplicates().any()
    assert index.search(k=1).match.tolist() == [2, 3] + [0, 1] * 19_999


def test_semantic_is_the_mean_of_spelling_and_meaning(tmp_path, monkeypatch):
    encoder = sk.EmbeddingKernel(str(write_encoder(tmp_path)))
    monkeypatch.setattr(semantic, "EmbeddingKernel", lambda: encoder)
    X, Z = ["cat dog", "car bus", "van"], ["kitten", "lorry van"]
    vectors = np.array([expected_vector(text) for text in Z + X])
    scores = (tfidf_cosines(name_features, Z, X) + vectors[:2] @ vectors[2:].T) / 2
    index = sk.KernelNeighbors("semantic").fit(X)
    assert_finds(index.search(Z), scores, 10, 0, tolerance=1e-5)
    sk.save(index, tmp_path / "index")
    assert_finds(sk.load(tmp_path / "index").search(Z), scores, 10, 0, tolerance=1e-5)


def test_in_a_pipeline():
    nearest = KNeighborsClassifier(1, metric="precomputed")
    pipeline = make_pipeline(sk.KernelNeighbors(n_neighbors=2), nearest).fit(NAMES, list("abcaa"))
    assert pipeline.predict(["initek", "generale"]).tolist() == ["c", "b"]
    clusters = make_pipeline(sk.KernelNeighbors(), DBSCAN(0.5, min_samples=2, metric="precomputed"))
    assert clone(clusters).fit_predict(NAMES).tolist() == [0, -1, -1, 0, -1]


def test_an_index_is_stored(tmp_path):
    index = sk.KernelNeighbors().fit(NAMES, blocks=COUNTRIES)
    sk.save(index, tmp_path / "index")
    expected = as_lists(index.search(NAMES, blocks=COUNTRIES))
    for copy in sk.load(tmp_path / "index"), pickle.loads(pickle.dumps(index)):
        with ThreadPoolExecutor(4) as pool:
            results = [pool.submit(copy.search, NAMES, blocks=COUNTRIES) for _ in range(8)]
        assert all(as_lists(each.result()) == expected for each in results)


def test_later_changes_do_not_reach_a_fitted_index():
    X = list(NAMES)
    index = sk.KernelNeighbors().fit(X)
    expected = as_lists(index.search(["acme"]))
    X[0] = "other"
    index.set_params(weighting=None, kernel=sk.BagKernel())
    assert as_lists(pickle.loads(pickle.dumps(index)).search(["acme"])) == expected


def test_too_many_matches_are_refused_from_a_few_queries():
    index = sk.KernelNeighbors().fit(["the same"] * 200_000)
    with pytest.raises(MemoryError, match="Raise min_score, or set k"):
        index.search(k=None)


def test_too_many_matches_are_refused_when_the_estimate_misses_them(monkeypatch):
    X = ["the same" if i % 32 else f"{i:x}" for i in range(1000)]
    index = sk.KernelNeighbors().fit(X)
    monkeypatch.setattr(index_module, "fits_in_memory", lambda size: False)
    monkeypatch.setattr(index_module, "available_memory", lambda: 100_000)
    with pytest.raises(MemoryError, match=r"There are over .* Raise min_score, or set k"):
        index.search(k=None, min_score=0.9)
    assert len(index.search(k=1, min_score=0.9).query) == 968


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda index: index.search(k=0), ValueError, "k, if not None,"),
        (lambda index: index.search(k=1.5), ValueError, "k, if not None,"),
        (lambda index: index.search(min_score=-1), ValueError, "min_score"),
        (lambda index: index.duplicates(float("nan")), ValueError, "min_score"),
        (lambda index: index.search("acme"), TypeError, "Z"),
        (lambda index: index.search(["a", None]), TypeError, r"Z\[1\] is None"),
        (lambda index: index.search(["a"], blocks=["US"]), ValueError, "fitted without blocks"),
        (lambda index: index.fit(NAMES, blocks=COUNTRIES).search(["a"]), ValueError, "blocks="),
        (lambda index: index.fit(NAMES, blocks=["US"]), ValueError, "1 keys for 5 samples"),
        (lambda index: index.fit(NAMES, blocks="country"), TypeError, "a key for each sample"),
        (lambda index: index.fit([]), ValueError, "X"),
        (lambda index: index.set_params(weighting="tf").fit(NAMES), ValueError, "weighting"),
        (lambda index: clone(index).search(), NotFittedError, "not fitted"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call(sk.KernelNeighbors().fit(random_texts(5, 10)))


def test_dates_are_keys_in_any_unit(tmp_path):
    days = pd.Series(pd.to_datetime(["2020-01-01", None, "2020-01-02"]))
    sk.save(sk.KernelNeighbors().fit(["ab"] * 3, blocks=days), tmp_path / "index")
    index = sk.load(tmp_path / "index")
    for keys in days.astype("M8[ns]"), days.dt.date, days.to_frame(), list(days.to_numpy()):
        assert index.search(["ab"] * 3, blocks=keys).match.tolist() == [0, 1, 2]


def test_a_percentage_gets_a_warning():
    index = sk.KernelNeighbors().fit(["ab", "ab"])
    with pytest.warns(UserWarning, match="For 80%, pass 0.8"):
        index.duplicates(80)


def test_vectors_far_from_the_origin_keep_their_distances():
    metres = np.array([[500000.0, 4649776], [500001, 4649776], [500003, 4649776]])
    graph = sk.KernelNeighbors(n_neighbors=2).fit_transform(metres)
    np.testing.assert_allclose(graph.toarray(), [[0, 1, 3], [1, 0, 2], [3, 2, 0]], atol=1e-9)
