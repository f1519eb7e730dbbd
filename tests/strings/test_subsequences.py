from functools import partial
from math import comb

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import LETTERS, assert_matches, corpora, cosine, decays, forced, random_texts

from strkern import SubsequenceKernel
from strkern._strings.gappy import kernel as subsequences

short_texts = st.text("ab字", max_size=8)


@pytest.mark.parametrize("engine", subsequences.ENGINES)
@given(corpora(short_texts), corpora(short_texts), st.integers(1, 3), st.integers(0, 5), decays)
def test_every_engine_equals_the_twin(engine, simd, X, Y, shortest, extra, decay):
    options = {"min_length": shortest, "max_length": shortest + extra, "decay": decay}
    with forced(subsequences, engine):
        assert_matches(SubsequenceKernel(**options), partial(twins.subsequence, **options), X, Y)


@pytest.mark.parametrize("similarity", [LETTERS, cosine])
@given(corpora(short_texts), corpora(short_texts))
def test_similar_tokens_equal_the_twin(similarity, X, Y):
    twin = partial(twins.subsequence, similarity=cosine)
    assert_matches(SubsequenceKernel(similarity=similarity), twin, X, Y)


def test_engines_agree_on_long_texts_in_small_panels(monkeypatch):
    monkeypatch.setattr(subsequences, "_PANEL_CELLS", 2000)
    X, results = random_texts(40, 400), []
    for engine in subsequences.ENGINES:
        with forced(subsequences, engine):
            results.append(SubsequenceKernel(decay=0.9)(X))
    np.testing.assert_allclose(*results, rtol=1e-11)


def test_normalised_values_beyond_float64():
    def raw(x, z):
        return comb(len(x) + len(z), len(x)) - 1

    X, kernel = ["a" * 520, "a" * 200, "aaa"], SubsequenceKernel(max_length=None, decay=1)
    np.testing.assert_allclose(kernel(X[:1], X[1:]), twins.gram(raw, X[:1], X[1:], normalize=True))
    with pytest.raises(OverflowError, match=r"X\[0\]"):
        kernel.set_params(normalize=False).diag(X[:1])


@pytest.mark.parametrize("engine", subsequences.ENGINES)
def test_weights_that_underflow(engine):
    with forced(subsequences, engine):
        assert SubsequenceKernel(min_length=2, decay=1e-200).pair("cat", "car") == pytest.approx(
            0.5
        )


def test_a_table_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="Lower max_length"):
        SubsequenceKernel(max_length=50)(["ab" * 100_000])
