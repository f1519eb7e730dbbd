import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    assert_folds,
    assert_scores,
    corpora,
    texts,
)

import strkern as sk

countings = st.sampled_from(["count", "presence", "intersection"])
amounts = st.dictionaries(st.sampled_from("abc"), st.sampled_from([0, 0.5, 1, 3, 1e10]))


@given(corpora(amounts | texts), corpora(amounts | texts), countings, st.booleans())
def test_bags(X, Z, counting, normalize):
    assert_folds(sk.BagKernel(counting=counting, analyzer="char", normalize=normalize), X, Z)


@pytest.mark.parametrize("counting", ["count", "intersection"])
def test_values_beyond_float64(counting):
    bags = [{"a": 1e308, "b": 1e308}, {"a": 1e-300}, {"b": 1}]
    assert_scores(sk.BagKernel(counting=counting), bags, bags)


def test_features():
    assert sk.BagKernel(lowercase=True).features("To be to") == {"to": 2, "be": 1}
    assert sk.BagKernel().features({"a": 1.5, "b": 0}) == {"a": 1.5}
