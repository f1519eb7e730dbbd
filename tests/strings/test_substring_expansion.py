import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import (
    assert_folds,
    assert_scores,
    corpora,
    decays,
    texts,
)

import strkern as sk
from strkern._strings import definition


@pytest.mark.parametrize("counting", ["count", "presence", "intersection"])
@pytest.mark.parametrize("lengths", [(1, None), (3, None), (1, 1), (2, 4), (2, 11), (99, None)])
@given(corpora(texts), corpora(texts), decays, st.booleans())
def test_substrings(counting, lengths, X, Z, decay, normalize):
    options = dict(zip(["min_length", "max_length"], lengths, strict=True))
    kernel = sk.SubstringKernel(decay=decay, counting=counting, normalize=normalize, **options)
    assert_folds(kernel, X, Z)


def test_long_runs():
    X = ["a" * 200_000, "ab" * 50_000]
    for counting in "count", "presence", "intersection":
        assert_folds(sk.SubstringKernel(counting=counting), X, ["a" * 70_000 + "b"])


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
    model = sk.KernelSVC().fit(["aa", "bb"], [0, 1])
    assert model.predict(["b", "a"]).tolist() == [1, 0]
    with pytest.raises(MemoryError, match="max_length"):
        model.explain("a")


def test_weights_beyond_float64():
    assert_scores(sk.SubstringKernel(min_length=3, decay=1e-200), ["abcd", "bcd"], ["abc"])
