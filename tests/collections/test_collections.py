from functools import partial

import numpy as np
import pandas as pd
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import LETTERS, assert_matches, corpora, cosine

import strkern as sk
from strkern._collections import sets

items = st.sampled_from("abcA")
plain_bags = st.lists(items, max_size=6) | st.frozensets(items)
bags = plain_bags | st.dictionaries(items, st.sampled_from([0, 1, 2.5, 1e10]))
words = st.text("ab", max_size=4)


@pytest.mark.parametrize("counting", ["count", "presence", "intersection"])
@given(corpora(plain_bags) | corpora(bags), corpora(plain_bags))
def test_bags_equal_the_twin(counting, rare_features, X, Y):
    assert_matches(sk.BagKernel(counting=counting), partial(twins.bag, counting=counting), X, Y)


@pytest.mark.parametrize("similarity", [LETTERS, cosine])
@given(corpora(bags), corpora(bags))
def test_similar_items_equal_the_twin(similarity, X, Y):
    assert_matches(sk.BagKernel(similarity=similarity), partial(twins.bag, similarity=cosine), X, Y)


def test_counts_whose_squares_leave_float64():
    assert sk.BagKernel().pair({"a": 3e200, "b": 4e200}, {"a": 1e-200}) == pytest.approx(0.6)


@pytest.mark.parametrize("count", [-1, float("nan"), float("inf"), "1"])
def test_bad_counts(count):
    with pytest.raises((TypeError, ValueError), match=r"X\[0\] counts 'a'"):
        sk.BagKernel()([{"a": count}])


@given(corpora(st.lists(words, max_size=4)), corpora(st.lists(words, max_size=4)))
def test_sets_equal_the_twin(monkeypatch, X, Y):
    def twin(x, z):
        return sum(twins.substring(a, b) for a in x for b in z)

    monkeypatch.setattr(sets, "_MEMBERS_PER_SELF_BLOCK", 3)
    assert_matches(sk.SetKernel(sk.SubstringKernel(normalize=False)), twin, X, Y)


@pytest.mark.parametrize(("mode", "sign"), [("unordered", 1), ("preference", -1)])
@given(corpora(st.tuples(words, words)))
def test_pairs_equal_the_twin(mode, sign, X):
    def twin(x, z):
        k = twins.substring
        return k(x[0], z[0]) + k(x[1], z[1]) + sign * (k(x[0], z[1]) + k(x[1], z[0]))

    kernel = sk.PairKernel(sk.SubstringKernel(normalize=False), mode=mode)
    assert (kernel(pd.DataFrame(X)) == twins.gram(twin, X)).all()
    np.testing.assert_allclose(
        sk.NormalizedKernel(kernel)(X, X[:2]), twins.gram(twin, X, X[:2], normalize=True)
    )


def test_a_bad_member_is_located():
    with pytest.raises(TypeError, match=r"X\[2\]\[1\] is None"):
        sk.SetKernel(sk.SubstringKernel())([["a"], [], ["b", None]])
    with pytest.raises(TypeError, match=r"X\[0\] is 'ab'.*pair"):
        sk.PairKernel(sk.SubstringKernel())(["ab"])


def test_a_small_difference_of_large_members_is_kept():
    kernel = sk.PairKernel(sk.LinearKernel(), mode="preference")
    assert kernel.diag([([1e6 + 1], [1e6])]).tolist() == [1]


def test_pandas_members_are_read_by_row():
    paragraphs = [pd.DataFrame({"text": ["ab", "a"]}), pd.DataFrame({"text": ["b"]})]
    kernel = sk.SetKernel(sk.SpectrumKernel(1, normalize=False).on("text"), normalize=False)
    assert kernel(paragraphs).tolist() == [[5, 1], [1, 1]]
    with pytest.raises(TypeError, match="to_dict"):
        sk.BagKernel()([pd.Series({"a": 2})])
