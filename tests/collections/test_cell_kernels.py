from datetime import date, datetime
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import assert_folds, corpora

import strkern as sk

numbers = st.none() | st.integers(-12, 12) | st.integers(-90, 90).map(lambda n: n / 7)
MISSING = [None, float("nan"), pd.NA, pd.NaT, np.float32("nan")]


@given(st.sets(st.integers(-9, 9), min_size=1).map(sorted), corpora(numbers), corpora(numbers))
def test_numbers_match_the_twin(knots, X, Z):
    kernel = sk.NumberKernel(knots)
    expected = twins.gram(partial(twins.number, knots=knots), Z, X, normalize=True)
    np.testing.assert_allclose(kernel(Z, X), expected, atol=1e-12)
    vectorizer = sk.KernelVectorizer(kernel).fit(X)
    products = vectorizer.transform(Z) @ vectorizer.transform(X).T
    np.testing.assert_allclose(products.toarray(), expected, atol=1e-12)
    assert_folds(kernel, X, Z)


@given(corpora(st.sampled_from([None, "a", "a b", "", "1", 1, 1.0, 2, ("a", 1)])))
def test_categories_are_equal_or_not(X):
    assert sk.CategoryKernel()(X).tolist() == [[x == z for z in X] for x in X]
    assert_folds(sk.CategoryKernel(), X, ["unseen", None])


@pytest.mark.parametrize("kernel", [sk.CategoryKernel(), sk.NumberKernel([0, 1])])
def test_all_missing_values_are_one(kernel):
    assert (kernel(MISSING) == 1).all()
    assert not kernel(MISSING, [0, 1]).any()


def test_numbers_of_any_type_and_size():
    kernel = sk.NumberKernel(np.array([0, 10, 20]))
    assert (kernel([20], [np.inf, 10**400, Decimal(21), np.uint8(200)]) == 1).all()
    assert (kernel([0], [-np.inf, -(10**400), False]) == 1).all()


def test_a_date_is_a_year():
    days = [date(2005, 1, 1), datetime(2005, 1, 1), np.datetime64("2005-01-01", "ns")]
    kernel = sk.NumberKernel([2000, 2010, 2020])
    np.testing.assert_allclose(kernel(days, [2010]), 0.5**0.5, atol=1e-3)
    assert (sk.CategoryKernel()(days) == 1).all()


@pytest.mark.parametrize("knots", [[], [1, 1], [2, 1], [0, np.inf], [0, None], 5, "01", [[0, 1]]])
def test_bad_knots(knots):
    with pytest.raises((TypeError, ValueError), match="knots must be"):
        sk.NumberKernel(knots)([1])


def test_a_text_is_no_number():
    with pytest.raises(TypeError, match=r"X\[1\] is '7'.*CategoryKernel"):
        sk.NumberKernel([0, 10])([1, "7"])


def test_feature_names():
    kernel = sk.CategoryKernel().on(0) + sk.NumberKernel([0, 10, 20]).on(1)
    names = sk.KernelVectorizer(kernel).fit([("red", 5), (None, None)]).get_feature_names_out()
    assert names.tolist() == ["0: red", "0: is missing", "1: ≈ 0", "1: ≈ 10", "1: is missing"]
