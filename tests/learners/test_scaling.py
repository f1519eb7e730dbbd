"""What works without room for a whole matrix, or a whole index."""

import errno
import os

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from support import random_texts, random_trees

import strkern as sk
from strkern._core.runtime import machine
from strkern._solvers import perceptron

TEXTS = random_texts(300, 40)
LABELS = [text.count("a") % 3 for text in TEXTS]
KERNEL = sk.SubstringKernel(max_length=4, counting="presence")


def leave_memory(monkeypatch, n_bytes):
    monkeypatch.setattr(machine, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(machine, "available_memory", lambda: n_bytes)


@pytest.mark.parametrize(
    ("kernel", "X"),
    [
        (KERNEL, TEXTS),
        (sk.SubsetTreeKernel(), random_trees(300)),
        (sk.BagKernel(analyzer="char"), TEXTS),
        (sk.GappedKmerKernel(4, 1), TEXTS),
    ],
)
def test_an_index_that_does_not_fit(kernel, X, monkeypatch):
    gram, out = kernel(X), np.empty((300, 300))
    whole = sk.KernelPerceptron(kernel, max_iter=1).fit(X, LABELS)
    scores = whole.decision_function(X)
    leave_memory(monkeypatch, 300_000)
    np.testing.assert_allclose(kernel(X, out=out), gram, atol=1e-12)
    split = sk.KernelPerceptron(kernel, max_iter=1).fit(X, LABELS)
    np.testing.assert_allclose(split.decision_function(X), scores, atol=1e-9)


@pytest.mark.parametrize("n_rows", [1, 7, 300, 302])
def test_the_perceptron_needs_no_matrix(n_rows, monkeypatch):
    monkeypatch.setattr(perceptron, "CACHE_BYTES", 8 * 302 * n_rows)
    X, y = [TEXTS[0], *TEXTS, TEXTS[5]], [1, *LABELS, 2]
    with_matrix = sk.KernelPerceptron("precomputed", max_iter=4).fit(KERNEL(X), y)
    assert (
        sk.KernelPerceptron(KERNEL, max_iter=4).fit(X, y).dual_coef_ == with_matrix.dual_coef_
    ).all()


def test_the_perceptron_computes_few_rows_of_an_easy_problem():
    rows = set()
    kernel = sk.FunctionKernel(lambda x, z: (x != z and rows.add(x)) or x * z)
    X = [*range(-100, 0), *range(1, 101)]
    assert sk.KernelPerceptron(kernel).fit(X, np.sign(X)).n_iter_ == 1
    assert len(rows) == 1


def test_a_memmap_on_a_full_disk(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    out = np.lib.format.open_memmap(tmp_path / "gram.npy", "w+", np.float32, (300, 300))
    with pytest.raises(OSError, match=r"No space.*gram\.npy"):
        KERNEL(TEXTS, out=out)


def test_nystroem_features_with_every_sample_a_landmark():
    features = sk.NystroemFeatures(KERNEL).fit_transform(iter(TEXTS))
    np.testing.assert_allclose(features @ features.T, KERNEL(TEXTS), atol=1e-10)
    assert not sk.NystroemFeatures(KERNEL).fit(["", ""]).transform(["a"]).any()


def test_nystroem_landmarks_of_unlike_sizes():
    X = np.array([[1e20, 0], [0, 1e-20], [0, 0]])
    features = sk.NystroemFeatures().fit_transform(X)
    np.testing.assert_allclose((features**2).sum(axis=1), [1e40, 1e-40, 0])


def test_nystroem_features_are_stored(tmp_path):
    model = sk.NystroemFeatures(n_components=20).fit(TEXTS)
    sk.save(model, tmp_path / "model")
    assert (sk.load(tmp_path / "model").transform(TEXTS) == model.transform(TEXTS)).all()
    assert len(model.get_feature_names_out()) == 20


def test_nystroem_features_on_trec(data):
    train, test = (sk.read(data / f"trec/{part}.tsv") for part in ("train", "test"))
    model = make_pipeline(sk.NystroemFeatures(), LinearSVC()).fit(train.X, train.y)
    assert model.score(test.X, test.y) >= 0.84


def test_an_svm_learns_from_more_samples_than_a_matrix_could_hold():
    model = sk.KernelSVC().fit(["a", "b"] * 50_000, [0, 1] * 50_000)
    np.testing.assert_allclose(model.decision_function(["a", "b"]), [-1, 1], atol=1e-3)


def test_a_sample_too_large_is_named(monkeypatch):
    out = np.empty((4, 4))
    leave_memory(monkeypatch, 100_000)
    with pytest.raises(MemoryError, match=r"X\[2\]"):
        KERNEL(["a", "b", "ab" * 10**5, "c"], out=out)


def test_nystroem_features_keep_the_index():
    model, texts = sk.NystroemFeatures().set_output(transform="pandas"), pd.Series({7: "a", 3: "b"})
    assert model.fit_transform(texts).index.tolist() == [7, 3]


def test_nystroem_features_warn_of_an_indefinite_kernel():
    with pytest.warns(UserWarning, match="not positive semi-definite"):
        sk.NystroemFeatures(sk.FunctionKernel(max)).fit([1, 5])
