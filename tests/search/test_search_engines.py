"""Each engine, alone, against brute force."""

from collections import Counter

import brute_force
import numpy as np
import pytest
from all_kernels import CASES
from brute_force import allowed, assert_finds, name_features, tfidf_cosines
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsTransformer
from support import random_texts

import strkern as sk
from strkern._search import exhaustive
from strkern._search.exhaustive import ExhaustiveSearch
from strkern._search.index import Index
from strkern._search.postings import InvertedIndex

LIMITS = [(1, 0), (3, 0), (10, 0.3), (None, 0.8), (None, 0), (2, 1)]
names = st.lists(st.text("abÁ -", max_size=12), min_size=1, max_size=12)


@pytest.fixture(params=[InvertedIndex, ExhaustiveSearch], ids=["postings", "exhaustive"])
def fit(request, monkeypatch):
    """Fits an index that has one engine, for a kernel that either could search."""
    if request.param is ExhaustiveSearch:
        monkeypatch.setattr(exhaustive, "_BAND_CELLS", 5000)
        monkeypatch.setattr(
            Index,
            "_engine",
            lambda self, job: ExhaustiveSearch(
                self.encoder.fitted, self.encoder.implicit, self.catalog
            ),
        )

    def fit(X, kernel=None, blocks=None, **options):
        index = sk.KernelNeighbors(kernel, **options).fit(X, blocks=blocks)
        assert type(index._index.engine) is request.param
        return index

    return fit


def misspelled_names(n, seed=0):
    """Words of very unequal frequency, with typing errors and some copies."""
    rng = np.random.default_rng(seed)
    words = random_texts(150, 9, "aaabcdeeefghiklmnoprst")
    chances = 1 / np.arange(1, 151)
    found = []
    for size in rng.integers(1, 6, n):
        name = " ".join(rng.choice(words, size, p=chances / chances.sum()))
        cut = rng.integers(len(name))
        found.append(name[:cut] + name[cut + rng.integers(2) :])
    return found


@given(names, names, st.sampled_from(LIMITS))
def test_the_default_is_the_cosine_of_tfidf_vectors(fit, X, Z, limits):
    index = fit(X)
    k, min_score = limits
    found = index.search(Z, k=k, min_score=min_score)
    assert_finds(found, tfidf_cosines(name_features, Z, X), k, min_score, texts=(Z, X))
    scores = allowed(tfidf_cosines(name_features, X, X), among_themselves=True)
    assert_finds(index.search(k=k, min_score=min_score), scores, k, min_score, texts=(X, X))


def test_counts_are_damped_and_unseen_features_count_in_the_norm(fit):
    X, Z = random_texts(30, 20), random_texts(10, 20, "abcdxyz ", seed=1)
    scores = tfidf_cosines(lambda text: Counter(text.split()), Z + X, X)
    assert_finds(fit(X, sk.BagKernel()).search(Z + X, k=4), scores, 4, 0)


@pytest.mark.parametrize("n_blocks", [None, 3, 200])
@pytest.mark.parametrize("normalize", [True, False])
def test_many_names_where_most_pairs_are_skipped(fit, n_blocks, normalize):
    X, Z = misspelled_names(900), misspelled_names(100, seed=1)
    rng = np.random.default_rng(0)
    keys = n_blocks and rng.integers(n_blocks, size=len(X))
    query_keys = n_blocks and rng.integers(n_blocks + 1, size=len(Z))
    kernel = sk.SubstringKernel(min_length=2, max_length=3, normalize=normalize)
    index = fit(X, kernel, keys, weighting=None)
    scores = allowed(kernel(Z, X), query_keys, keys)
    among = allowed(kernel(X), keys, keys, among_themselves=True)
    for k, min_score in (1, 0), (10, 0), (5, 0.6), (None, 0.8):
        min_score *= 1 if normalize else 50
        found = index.search(Z, k=k, min_score=min_score, blocks=query_keys)
        assert_finds(found, scores, k, min_score, texts=(Z, X))
    for k, min_score in (3, 0), (None, 0.7 if normalize else 60):
        assert_finds(index.search(k=k, min_score=min_score), among, k, min_score, texts=(X, X))


@pytest.mark.parametrize("name", CASES)
def test_every_kernel(name):
    kernel, samples = CASES[name]
    X, Z = samples[:15] + samples[3:6], samples[12:]
    index = sk.KernelNeighbors(kernel, weighting=None, n_neighbors=3).fit(X)
    scores = kernel(Z, X)
    among = allowed(kernel(X), among_themselves=True)
    tolerance = 1e-6 if name == "embedding" else 1e-9
    are_texts = isinstance(X, list) and isinstance(X[0], str)
    for k, min_score in LIMITS:
        found = index.search(Z, k=k, min_score=min_score)
        assert_finds(found, scores, k, min_score, tolerance, are_texts and (Z, X))
        found = index.search(k=k, min_score=min_score)
        assert_finds(found, among, k, min_score, tolerance, are_texts and (X, X))
    squares = kernel.diag(Z)[:, None] + kernel.diag(X) - 2 * scores
    graph = index.transform(Z)
    np.testing.assert_allclose(graph.data**2, np.sort(squares)[:, :4].ravel(), 1e-9, 1e-6)

    weighted = sk.KernelNeighbors(kernel).fit(X)
    every = weighted.search(Z, k=None)
    scores = np.zeros_like(scores)
    scores[every.query, every.match] = every.score
    assert_finds(weighted.search(Z, k=2), scores, 2, 0, texts=are_texts and (Z, X))


def test_ties_go_to_a_copy_and_then_to_the_earlier_sample(fit):
    index = fit(["ab x", "ab y", "AB, x", "ab z", "ab x"], weighting=None)
    assert index.search(["ab"], k=4).match.tolist() == [0, 1, 2, 3]
    assert index.search(k=1).match.tolist() == [4, 0, 0, 0, 0]


def test_a_score_just_under_the_threshold_reaches_it(fit):
    index = fit(["a b", "a c"], sk.BagKernel(), weighting=None)
    assert len(index.search(min_score=0.5 + 9e-7).score) == 2
    assert len(index.search(min_score=0.5 + 2e-6).score) == 0


def test_neither_threads_nor_other_queries_change_a_result(fit):
    X, Z = misspelled_names(500), misspelled_names(100, seed=1)
    together = fit(X, n_threads=2).search(Z, k=3)
    index = fit(X, n_threads=1)
    alone = [index.search([z], k=3) for z in Z]
    assert np.array_equal(np.concatenate([each.match for each in alone]), together.match)
    np.testing.assert_allclose(
        np.concatenate([each.score for each in alone]), together.score, 1e-12
    )


@pytest.mark.parametrize("scale", [1e-140, 1e-20, 1e20, 1e140])
def test_amounts_of_any_size(fit, scale):
    rng = np.random.default_rng(0)
    amounts = scale * 10 ** rng.uniform(-12, 0, (40, 3))
    X = [dict(zip(rng.choice(list("abcdefg"), 3), row, strict=True)) for row in amounts]
    kernel = sk.BagKernel(normalize=False)
    found = fit(X, kernel, weighting=None).search(k=3)
    assert_finds(found, allowed(kernel(X), among_themselves=True), 3, 0, tolerance=0)


@pytest.mark.parametrize("min_score", [0, 0.5, 0.8, 1])
@pytest.mark.parametrize("matches_per_batch", [1, 1 << 20])
def test_duplicates(fit, monkeypatch, min_score, matches_per_batch):
    monkeypatch.setattr("strkern._search.index._MATCHES_PER_BATCH", matches_per_batch)
    X = [*misspelled_names(200), "", ""]
    keys = np.arange(len(X)) % 2
    scores = tfidf_cosines(name_features, X, X)
    assert fit(X).duplicates(min_score).tolist() == brute_force.leaders(scores, min_score)
    expected = brute_force.leaders(allowed(scores, keys, keys), min_score)
    assert fit(X, blocks=keys).duplicates(min_score).tolist() == expected


@pytest.mark.parametrize("normalize", [True, False])
def test_the_graph_is_that_of_scikit_learn(fit, normalize):
    X, Z = ["", *misspelled_names(300)], ["", "zzz", *misspelled_names(40, seed=1)]
    kernel = sk.SpectrumKernel(3, normalize=normalize)
    vectorizer = sk.KernelVectorizer(kernel).fit(X + Z)
    peer = KNeighborsTransformer(n_neighbors=4).fit(vectorizer.transform(X))
    index = fit(X, kernel, weighting=None, n_neighbors=4)
    for samples, graph in (Z, index.transform(Z)), (X, index.fit_transform(X)):
        expected = peer.transform(vectorizer.transform(samples))
        assert np.array_equal(graph.indptr, expected.indptr)
        np.testing.assert_allclose(graph.data, expected.data, atol=1e-6)
