from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import corpora, decays, random_texts, texts, trees

import strkern as sk
from strkern._strings import definition

countings = st.sampled_from(["count", "presence", "intersection"])
amounts = st.dictionaries(st.sampled_from("abc"), st.sampled_from([0, 0.5, 1, 3, 1e10]))


def assert_expands(kernel, X, Z):
    coef = np.random.default_rng(0).normal(size=(2, len(X)))
    gram = kernel([*Z, *X], X)
    errors = np.abs(kernel.expansion(X, coef)([*Z, *X]) - gram @ coef.T)
    assert (errors <= 1e-10 * (1 + np.abs(gram) @ np.abs(coef.T))).all()


@pytest.mark.parametrize("counting", ["count", "presence", "intersection"])
@pytest.mark.parametrize("lengths", [(1, None), (3, None), (1, 1), (2, 4), (2, 11), (99, None)])
@given(corpora(texts), corpora(texts), decays, st.booleans())
def test_substrings(counting, lengths, X, Z, decay, normalize):
    options = dict(zip(["min_length", "max_length"], lengths, strict=True))
    kernel = sk.SubstringKernel(decay=decay, counting=counting, normalize=normalize, **options)
    assert_expands(kernel, X, Z)


@pytest.mark.parametrize("family", [sk.SubsetTreeKernel, sk.SubtreeKernel, sk.PartialTreeKernel])
@given(corpora(trees), corpora(trees), decays, st.booleans())
def test_trees(family, X, Z, decay, normalize):
    assert_expands(family(decay=decay, normalize=normalize), X, Z)


@given(corpora(amounts | texts), corpora(amounts | texts), countings, st.booleans())
def test_bags(X, Z, counting, normalize):
    assert_expands(sk.BagKernel(counting=counting, analyzer="char", normalize=normalize), X, Z)


def test_values_beyond_float64():
    wide = [f"(S {' '.join(f'(A{i} {word})' for i in range(1100))})" for word in "aab"]
    for X, Z in (wide, ["(A0 a)"]), (["(A0 a)"], wide):
        assert_expands(sk.SubsetTreeKernel(decay=1), X, Z)
    for counting in "count", "intersection":
        bags = [{"a": 1e308, "b": 1e308}, {"a": 1e-300}, {"b": 1}]
        assert_expands(sk.BagKernel(counting=counting), bags, bags)
    assert_expands(sk.SubstringKernel(min_length=3, decay=1e-200), ["abcd", "bcd"], ["abc"])
    with pytest.raises(OverflowError, match=r"Z\[0\]"):
        sk.SubsetTreeKernel(decay=1, normalize=False).expansion(wide[2:], [1])(wide[2:])


def test_long_runs():
    X = ["a" * 200_000, "ab" * 50_000]
    for counting in "count", "presence", "intersection":
        assert_expands(sk.SubstringKernel(counting=counting), X, ["a" * 70_000 + "b"])


def test_bad_arguments():
    kernel = sk.SubstringKernel()
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        kernel.expansion(["a", "b"], [1, 2, 3])
    with pytest.raises(ValueError, match="NaN"):
        kernel.expansion(["a"], [np.nan])
    with pytest.raises(TypeError, match=r"X\[1\]"):
        sk.SubsequenceKernel().expansion(["a", None], [1, 1])
    for each in kernel, sk.BagKernel():
        with pytest.raises(TypeError, match=r"Z\[1\] is bytes and X\[0\] is str"):
            each.expansion(["a"], [1])(["a", b"a"])


def test_later_changes_to_the_arguments_do_not_reach_it():
    kernel, X, coef = sk.SubsequenceKernel(), ["ab"], np.ones(1)
    f = kernel.expansion(X, coef)
    kernel.min_length, X[0], coef[0] = 3, "cd", 5
    assert f(["ab"]).tolist() == [1]


@given(texts, st.integers(1, 3), st.sampled_from([3, 10, None]))
def test_features(x, shortest, longest):
    found = sk.SubstringKernel(min_length=shortest, max_length=longest).features(x)
    assert {tuple(s): n for s, n in found.items()} == twins.substrings(x, shortest, longest)


def test_features_of_other_samples():
    assert sk.SpectrumKernel(2, analyzer="word").features("a b a b") == {
        ("a", "b"): 2,
        ("b", "a"): 1,
    }
    assert sk.SpectrumKernel(1).features(b"aa") == {b"a": 2}
    assert sk.BagKernel(lowercase=True).features("To be to") == {"to": 2, "be": 1}
    assert sk.BagKernel().features({"a": 1.5, "b": 0}) == {"a": 1.5}
    with pytest.raises(ValueError, match="max_length"):
        sk.SubstringKernel().features("a" * 15_000)


def test_threads_share_one_model():
    X = random_texts(200, 60)
    model = sk.KernelSVC().fit(X, np.arange(200) % 3)
    expected = model.kernel_(X, model.support_samples_) @ model.dual_coef_.T + model.intercept_
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda x: model.decision_function([x])[0], X))
    np.testing.assert_allclose(scores, expected, atol=1e-10)


def test_fitting_again_forgets_the_index():
    model = sk.KernelSVC().fit(["aa", "bb"], [0, 1])
    assert model.predict(["a"]) == [0]
    assert model.fit(["aa", "bb"], [1, 0]).predict(["a"]) == [1]
    model.dual_coef_ = -model.dual_coef_
    assert model.predict(["a"]) == [0]


def test_a_model_too_large_to_index_still_predicts(monkeypatch):
    monkeypatch.setattr(definition, "INDEX_BYTES_PER_SYMBOL", 10**15)
    model = sk.KernelSVC().fit(["aa", "bb"], [0, 1])
    assert model.predict(["b", "a"]).tolist() == [1, 0]
    with pytest.raises(MemoryError, match="max_length"):
        model.explain("a")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_primal_weights(form):
    X = np.random.default_rng(0).normal(size=(30, 4))
    model = sk.KernelSVC().fit(form(X), X.argmax(axis=1))
    np.testing.assert_allclose(model.decision_function(X), X @ model.coef_.T + model.intercept_)
    assert not hasattr(sk.KernelSVC(sk.RBFKernel()).fit(X, X[:, 0] > 0), "coef_")
