from functools import partial
from math import comb
from unittest import mock

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import LETTERS, assert_matches, corpora, cosine, decays, forced, random_texts

from strkern import SubsequenceKernel
from strkern._core.runtime import machine
from strkern._core.runtime.job import Job
from strkern._core.samples.containers import Corpus, Samples
from strkern._core.samples.encoding import encode_sequences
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
    for result in results[1:]:
        np.testing.assert_allclose(result, results[0], rtol=1e-11)


@pytest.mark.skipif(not machine.SIMD, reason="the engine needs AVX2")
@pytest.mark.parametrize("decay", [1, 0.5, 0.01, 1e-9])
@pytest.mark.parametrize(("shortest", "longest"), [(1, 5), (2, 4), (5, 5), (1, 1)])
def test_matches_equal_the_tables_on_either_side_of_the_safe_length(decay, shortest, longest):
    size = subsequences._max_size_for_matches(longest, decay, Job(1, machine.SIMD))
    rng = np.random.default_rng(0)
    lengths = [size - 1, size, size + 1, 2 * size, 0, 1, *rng.integers(2, 40, 20)]
    X = ["".join(rng.choice(list("abcdefgh"), length)) for length in lengths]
    X += ["a" * size, f"ab{'-' * (size - 5)}cde", f"ab{'+' * (size - 5)}cde"]
    kernel = SubsequenceKernel(min_length=shortest, max_length=longest, decay=decay)
    with forced(subsequences, "tables"):
        expected = kernel(X)
    with forced(subsequences, "matches"), mock.patch.object(subsequences, "SubsequenceTables"):
        np.testing.assert_allclose(kernel(X), expected, rtol=1e-11, atol=1e-200)
        np.testing.assert_array_equal(kernel(X, n_threads=1), kernel(X, n_threads=3))


def test_matches_are_chosen_for_many_texts_of_prose_under_avx2():
    def choice(texts, n_levels, simd):
        corpus = Corpus(Samples(texts, str))
        sequences = encode_sequences(corpus, "char", False)
        return subsequences.choose_engine(corpus, sequences, n_levels, Job(1, simd))

    prose = ["the quick brown fox jumps over a lazy dog"] * 300
    assert choice(prose, 5, 1) == "matches"
    assert choice(prose, 5, 0) == choice(prose, 5, 2) == choice(prose[:9], 5, 1) == "tables"
    assert choice(["a" * 99 + prose[0]] * 300, 5, 1) == "tables"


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
