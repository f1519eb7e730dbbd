import os
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from all_kernels import CASES, GRAPHS, ROWS, TEXTS
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import strkern as sk

RNG = np.random.default_rng(0)
REALS = [{letter: RNG.uniform(0.1, 4) for letter in text} for text in TEXTS]
NAMES = {"substring", "spectrum", "subtree", "bag", "column", "scaled", "normalized"}
NAMES |= {"weisfeiler-lehman", "optimal-assignment", "shortest-path"}
LISTED = {name: case for name, case in CASES.items() if name in NAMES or case[0]._has_features} | {
    "unbounded": (sk.SubstringKernel(max_length=None, decay=0.9), TEXTS),
    "unbounded-minima": (sk.SubstringKernel(max_length=None, counting="intersection"), TEXTS),
    "real-amounts": (sk.BagKernel(counting="intersection"), REALS),
    "real-amounts-raw": (sk.BagKernel(counting="intersection", normalize=False), REALS),
    "columns": (sk.SpectrumKernel(2).on("text") + 3 * sk.SubtreeKernel().on("tree"), ROWS),
    "twice": (sk.SpectrumKernel(2) + sk.SpectrumKernel(2, normalize=False), TEXTS),
    "graphs": (sk.NormalizedKernel(sk.OptimalAssignmentKernel() + sk.ShortestPathKernel()), GRAPHS),
}


def assert_same_columns(found, expected, Z):
    assert found.get_feature_names_out().tolist() == expected.get_feature_names_out().tolist()
    np.testing.assert_array_equal(found.transform(Z).toarray(), expected.transform(Z).toarray())


def copies(vectorizer, folder):
    sk.save(vectorizer, folder / "vectorizer")
    return [pickle.loads(pickle.dumps(vectorizer)), sk.load(folder / "vectorizer")]


@pytest.mark.parametrize("name", LISTED)
def test_it_reproduces_the_kernel(name):
    """The first sample is empty, or nearly, and the last eight are unseen."""
    kernel, Z = LISTED[name]
    X, vectorizer = Z[:-8], sk.KernelVectorizer(kernel)
    F = vectorizer.fit_transform(X)
    G = vectorizer.transform(Z)
    for matrix in (F, G):
        assert isinstance(matrix, sparse.csr_array)
        assert sparse.csr_array((matrix.data, matrix.indices, matrix.indptr)).has_canonical_format
    np.testing.assert_allclose((F @ F.T).toarray(), kernel(X), rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose((G @ F.T).toarray(), kernel(Z, X), rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(G[: len(X)].toarray(), F.toarray(), rtol=1e-9, atol=1e-12)
    names = vectorizer.get_feature_names_out()
    assert len(set(names)) == len(names) == F.shape[1]
    assert all(isinstance(each, str) for each in names)


@pytest.mark.parametrize("counting", ["count", "presence", "intersection"])
def test_samples_that_end_inside_a_shared_column(counting):
    kernel = sk.SubstringKernel(max_length=None, decay=0.8, counting=counting)
    X, Z = ["abcdefabcdef", "cdefg", "aaaa"], ["abc", "bcdx", "a" * 9, "abcdef" * 3, "xyz", ""]
    vectorizer = sk.KernelVectorizer(kernel)
    F = vectorizer.fit_transform(X)
    np.testing.assert_allclose((vectorizer.transform(Z) @ F.T).toarray(), kernel(Z, X), rtol=1e-9)


@pytest.mark.parametrize("name", LISTED)
def test_min_df_drops_columns_after_normalising(name):
    kernel, Z = LISTED[name]
    whole, pruned = (sk.KernelVectorizer(kernel, min_df=n).fit(Z[:-8]) for n in (1, 3))
    is_kept = (whole.transform(Z[:-8]).toarray() != 0).sum(axis=0) >= 3
    expected = whole.transform(Z).toarray()[:, is_kept]
    np.testing.assert_allclose(pruned.transform(Z).toarray(), expected, rtol=1e-12)
    assert len(pruned.get_feature_names_out()) == is_kept.sum()


def test_names_belong_to_their_columns():
    vectorizer = sk.KernelVectorizer(sk.SpectrumKernel(2, normalize=False), min_df=2)
    names = vectorizer.fit(["banana", "nab", "ban"]).get_feature_names_out()
    row = vectorizer.transform(["nanaxba"]).toarray()[0]
    assert dict(zip(names, row, strict=True)) == {"ba": 1, "an": 1, "na": 2}


def test_features_that_read_the_same_get_distinct_names():
    vectorizer = sk.KernelVectorizer(sk.BagKernel() + sk.BagKernel())
    names = vectorizer.fit([{"a": 1, "a #2": 1, 1: 1, "1": 1}]).get_feature_names_out()
    assert len(set(names)) == 8


@pytest.mark.parametrize("name", [name for name in CASES if name not in LISTED])
def test_other_kernels_are_sent_to_nystroem(name):
    kernel, X = CASES[name]
    with pytest.raises(TypeError, match="NystroemFeatures"):
        sk.KernelVectorizer(kernel).fit(X)


@pytest.mark.parametrize("min_df", [0, -1, 0.5, "2"])
def test_a_bad_min_df(min_df):
    with pytest.raises((TypeError, ValueError), match="min_df"):
        sk.KernelVectorizer(min_df=min_df).fit(TEXTS)


def test_a_clone_is_not_fitted():
    with pytest.raises(NotFittedError):
        clone(sk.KernelVectorizer().fit(TEXTS)).transform(TEXTS)


def test_in_a_pipeline():
    pipeline = make_pipeline(sk.KernelVectorizer(), RidgeClassifier())
    pipeline = clone(pipeline).fit(["win a prize", "see you at noon"], ["spam", "ham"])
    assert pipeline.predict(["prizes", "at noon"]).tolist() == ["spam", "ham"]
    assert_same_columns(pipeline[0], sk.KernelVectorizer().fit(pipeline[0].samples_), TEXTS)


@pytest.mark.parametrize("name", LISTED)
def test_copies_have_the_same_columns(name, tmp_path):
    kernel, Z = LISTED[name]
    vectorizer = sk.KernelVectorizer(kernel, min_df=2, n_threads=1).fit(Z[:-8])
    again = clone(vectorizer).set_params(n_threads=3).fit(Z[:-8])
    for copy in [again, *copies(vectorizer.set_params(min_df=5), tmp_path)]:
        assert_same_columns(copy, vectorizer, Z)


@pytest.mark.parametrize(
    "kernel", [sk.WeisfeilerLehmanKernel(), sk.OptimalAssignmentKernel(), sk.ShortestPathKernel()]
)
def test_copies_have_the_same_columns_for_networkx_graphs(kernel, tmp_path):
    graphs = []
    for seed in range(10):
        graph = nx.Graph()
        graph.add_nodes_from((i, {"label": "CNO"[i * seed % 3]}) for i in [4, 1, 5, 0, 3, 2])
        graph.add_edges_from(nx.gnm_random_graph(6, 7, seed=seed).edges)
        graphs.append(graph)
    vectorizer = sk.KernelVectorizer(kernel).fit(graphs[:7])
    for copy in copies(vectorizer, tmp_path):
        assert_same_columns(copy, vectorizer, graphs)


def test_sets_keep_their_columns_under_another_hash_seed(tmp_path):
    X = [set(text.split()) | set(text) for text in TEXTS]
    vectorizer = sk.KernelVectorizer(sk.BagKernel()).fit(X[:-8])
    sk.save(vectorizer, tmp_path / "saved")
    (tmp_path / "pickled").write_bytes(pickle.dumps((vectorizer, X)))
    script = """
import pathlib, pickle, strkern, sys
folder = pathlib.Path(sys.argv[1])
pickled, X = pickle.loads((folder / "pickled").read_bytes())
both = [pickled, strkern.load(folder / "saved")]
found = [(v.get_feature_names_out().tolist(), v.transform(X).toarray()) for v in both]
(folder / "found").write_bytes(pickle.dumps(found))
"""
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    environment = os.environ | {"PYTHONHASHSEED": seed}
    subprocess.run([sys.executable, "-c", script, tmp_path], env=environment, check=True)
    for names, matrix in pickle.loads((tmp_path / "found").read_bytes()):
        assert names == vectorizer.get_feature_names_out().tolist()
        np.testing.assert_allclose(matrix, vectorizer.transform(X).toarray(), rtol=1e-12)
