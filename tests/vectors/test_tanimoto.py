from functools import partial

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import corpora

from strkern import BagKernel, TanimotoKernel

vectors = st.lists(st.sampled_from([0, 0, 1, 1, -2, 0.5]), min_size=4, max_size=4)
amounts = st.dictionaries(st.sampled_from("abc"), st.sampled_from([0, 0.5, 1, 3]))
assert_close = partial(np.testing.assert_allclose, atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@given(corpora(vectors), corpora(vectors))
def test_vectors_equal_the_twin(form, X, Y):
    kernel, square = TanimotoKernel(), twins.gram(twins.tanimoto, X)
    assert_close(kernel(form(X)), square)
    assert_close(kernel.diag(form(X)), square.diagonal())
    assert_close(kernel(form(X), form(Y)), twins.gram(twins.tanimoto, X, Y))


@given(corpora(amounts), corpora(amounts))
def test_over_intersections_it_is_min_max(X, Y):
    def min_max(x, z):
        pairs = [(x.get(item, 0), z.get(item, 0)) for item in "abc"]
        return sum(map(min, pairs)) / (sum(map(max, pairs)) or 1)

    kernel = TanimotoKernel(BagKernel(counting="intersection", normalize=False))
    assert_close(kernel(X), twins.gram(min_max, X))
    assert_close(kernel(X, Y), twins.gram(min_max, X, Y))


def test_a_zero_divisor_gives_zero():
    X = [[0, 0], [0, 0], [1, 0]]
    assert TanimotoKernel()(X).tolist() == [[0, 0, 0], [0, 0, 0], [0, 0, 1]]
    assert TanimotoKernel().diag(X).tolist() == [0, 0, 1]


def test_a_divisor_whose_terms_add_up_beyond_float64():
    assert TanimotoKernel().pair([1.2e154], [0.9e154]) == pytest.approx(12 / 13)
