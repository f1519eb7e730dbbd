import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import (
    assert_folds,
    assert_scores,
    corpora,
    decays,
    random_texts,
    texts,
)

import strkern as sk
from strkern._core.runtime.job import Job
from strkern._core.samples.containers import Samples
from strkern._strings import definition


@pytest.mark.parametrize("counting", ["count", "presence", "intersection"])
@pytest.mark.parametrize("lengths", [(1, None), (3, None), (1, 1), (2, 4), (2, 11), (99, None)])
@given(corpora(texts), corpora(texts), decays, st.booleans())
def test_substrings(counting, lengths, X, Z, decay, normalize):
    options = dict(zip(["min_length", "max_length"], lengths, strict=True))
    kernel = sk.SubstringKernel(decay=decay, counting=counting, normalize=normalize, **options)
    assert_folds(kernel, X, Z)


def test_near_copies_are_indexed_without_listing_their_features(monkeypatch):
    monkeypatch.setattr(sk.SubstringKernel, "_features", None)
    [text] = random_texts(1, 400)
    X = [text[:i] + "#" + text[i + 1 :] for i in range(100)]
    assert evidence_of(sk.SubstringKernel(), X, np.ones(100), text).shares.sum() > 0


def test_long_runs():
    X = ["a" * 200_000, "ab" * 50_000]
    for counting in "count", "presence", "intersection":
        assert_folds(sk.SubstringKernel(counting=counting), X, ["a" * 70_000 + "b"])


def evidence_of(kernel, X, coef, z, n=10):
    expansion = kernel.expansion(X, coef)._expansion
    [found] = expansion.evidence(Samples.one(z), np.ones(1), n, Job(1, False))
    return found


def plain_shares(kernel, X, coef, z):
    """Each substring's part of the raw score, divided evenly over its occurrences' symbols."""
    pair = {"count": lambda a, b: a * b, "presence": lambda a, b: min(a, 1), "intersection": min}
    lengths = kernel.min_length, kernel.max_length
    support = [twins.substrings(x, *lengths) for x in X]
    shares = np.zeros(len(z))
    for piece, count in twins.substrings(z, *lengths).items():
        values = [pair[kernel.counting](counts.get(piece, 0), count) for counts in support]
        share = np.dot(coef, values) * kernel.decay ** len(piece) / (count * len(piece))
        for start in range(len(z)):
            if tuple(z[start : start + len(piece)]) == piece:
                shares[start : start + len(piece)] += share
    return shares


repetitive_texts = st.lists(st.sampled_from(["a", "b", "c", "ab", "aaaa", "abab"]), max_size=8).map(
    "".join
)


@pytest.mark.parametrize("counting", ["count", "presence", "intersection"])
@given(
    st.lists(repetitive_texts, min_size=1, max_size=3),
    repetitive_texts,
    st.sampled_from([(1, None), (3, None), (2, 9), (2, 4)]),
    st.sampled_from([1, 0.6]),
)
def test_shares(counting, X, z, lengths, decay):
    options = dict(zip(["min_length", "max_length"], lengths, strict=True))
    kernel = sk.SubstringKernel(decay=decay, counting=counting, normalize=False, **options)
    coef = [1.0, -0.7, 0.4][: len(X)]
    shares = evidence_of(kernel, X, coef, z).shares
    np.testing.assert_allclose(shares, plain_shares(kernel, X, coef, z), atol=1e-9)


def test_shares_of_a_long_run():
    # Its substrings occur over 10¹⁰ times, so that one step for each would not end.
    run = "a" * 150_000
    shares = evidence_of(sk.SubstringKernel(), [run], [1.0], run).shares
    assert shares.sum() == pytest.approx(1)
    np.testing.assert_allclose(shares, shares[::-1], rtol=1e-5)


@pytest.mark.parametrize("max_length", [4, None])
def test_the_longest_of_equally_strong_substrings_come_first(max_length):
    kernel = sk.SubstringKernel(max_length=max_length)
    found = evidence_of(kernel, ["wxyz", "q"], [0.3, -1], "wxyz", n=4)
    assert [piece for piece, _ in found.features] == ["wxyz", "wxy", "xyz", "wx"]


def test_threads_change_no_score():
    X = random_texts(20, 60, "abc")
    Z = random_texts(1500, 60, "abcd")
    assert sum(map(len, Z)) > 30_000  # several blocks of rows
    kernel = sk.SubstringKernel()
    coef = np.linspace(-1, 2, len(X))
    score = kernel.expansion(X, coef)
    np.testing.assert_array_equal(score(Z, n_threads=3), score(Z, n_threads=1))
    np.testing.assert_allclose(score(Z, n_threads=3), kernel(Z, X) @ coef, atol=1e-12)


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
    with pytest.raises(ValueError, match="max_length"):
        sk.SubstringKernel().features("a" * 15_000)


def test_a_model_too_large_to_index_still_predicts(monkeypatch):
    monkeypatch.setattr(definition, "INDEX_BYTES_PER_SYMBOL", 10**15)
    model = sk.KernelSVC(sk.SubstringKernel()).fit(["aa", "bb"], [0, 1])
    assert model.predict(["b", "a"]).tolist() == [1, 0]
    with pytest.raises(MemoryError, match="max_length"):
        model.explain("a")


def test_weights_beyond_float64():
    assert_scores(sk.SubstringKernel(min_length=3, decay=1e-200), ["abcd", "bcd"], ["abc"])
