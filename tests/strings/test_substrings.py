import random
from functools import partial

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import assert_matches, corpora, decays, forced, random_texts, texts

from strkern import SpectrumKernel, SubstringKernel
from strkern._strings import substring_engines

COUNTINGS = ["count", "presence", "intersection"]
INDEXED = [(engine, counting) for engine in ("automaton", "postings") for counting in COUNTINGS]


@pytest.mark.parametrize(("engine", "counting"), [("pairwise", "count"), *INDEXED])
@given(corpora(texts), corpora(texts), st.integers(1, 4), st.none() | st.integers(0, 40), decays)
def test_every_engine_equals_the_twin(engine, counting, X, Y, shortest, extra, decay):
    longest = None if extra is None else shortest + extra
    options = {"min_length": shortest, "max_length": longest, "decay": decay, "counting": counting}
    with forced(substring_engines, engine):
        assert_matches(SubstringKernel(**options), partial(twins.substring, **options), X, Y)


@pytest.mark.parametrize("counting", COUNTINGS)
@given(corpora(st.text("abcd", max_size=9)), corpora(st.text("abcd", max_size=9)), decays)
def test_rare_features_equal_the_twin(rare_features, counting, X, Y, decay):
    # Among more samples, a feature of two is rare.
    X, options = [*X, *random_texts(9, 8)], {"decay": decay, "counting": counting}
    with forced(substring_engines, "postings"):
        assert_matches(SubstringKernel(**options), partial(twins.substring, **options), X, Y)


@pytest.mark.parametrize("counting", COUNTINGS)
def test_threads_share_out_the_rare_features_and_change_no_sum(rare_features, counting):
    X, kernel = random_texts(150, 1500), SubstringKernel(decay=0.7, counting=counting)
    with forced(substring_engines, "automaton"):
        expected = kernel(X)
    with forced(substring_engines, "postings"):
        for rows, columns, part in [(X, None, expected), (X[:70], X[70:], expected[:70, 70:])]:
            alone, *others = (kernel(rows, columns, n_threads=n) for n in (1, 2, 5))
            np.testing.assert_allclose(alone, part, rtol=1e-11)
            assert all((alone == other).all() for other in others)


def near_duplicates():
    rng, original = random.Random(0), random_texts(1, 500, "acgt")[0]
    cuts = [rng.randrange(len(original)) for _ in range(70)]
    return [original[:cut] + "n" + original[cut + 1 :] for cut in cuts] + [original] * 3


LARGER_CORPORA = {
    "many short": random_texts(300, 40),
    "near-duplicates": near_duplicates(),
    "long runs": ["ab" * n + "a" * n for n in range(0, 900, 60)],
    "wide alphabet": random_texts(90, 300, [chr(0x4E00 + i // (1 + i % 50)) for i in range(3000)]),
}


@pytest.mark.parametrize("name", LARGER_CORPORA)
@pytest.mark.parametrize("counting", COUNTINGS)
@pytest.mark.parametrize("options", [{}, {"min_length": 2, "max_length": 70, "decay": 0.9}])
def test_engines_agree_where_the_twin_is_too_slow(name, counting, options, simd):
    X, results = LARGER_CORPORA[name], []
    kernel = SubstringKernel(counting=counting, normalize=False, **options)
    for engine in substring_engines.ENGINES[counting != "count" :]:
        with forced(substring_engines, engine):
            results.append(kernel(X))
            np.testing.assert_allclose(kernel(X[::2], X[1:]), results[0][::2, 1:], rtol=1e-11)
        np.testing.assert_allclose(results[-1], results[0], rtol=1e-11)


@pytest.mark.parametrize(("engine", "counting"), INDEXED)
def test_vocabulary_above_65536(engine, counting):
    X = [list(range(70_000)), [69_998, 69_999, 4_462, 4_463, 69_999], [65_536, 1, 2, 0]]
    pair = partial(twins.substring, max_length=2, counting=counting)
    with forced(substring_engines, engine):
        gram = SubstringKernel(max_length=2, counting=counting, normalize=False)(X)
    assert gram[1:].tolist() == twins.gram(pair, X[1:], X).tolist()


@pytest.mark.parametrize("length", [30_000, 40_000])
def test_counts_near_and_past_16_bits(length, simd, rare_features):
    X = ["abc" * length] * 40
    with forced(substring_engines, "postings"):
        assert (SpectrumKernel(1, normalize=False)(X) == 3.0 * length**2).all()


@pytest.mark.parametrize("counting", ["count", "intersection"])
@pytest.mark.parametrize(("peaks", "n"), [((40,), 150), ((40, 41), 150), ((2, 3), 1100)])
def test_counts_near_and_past_what_the_byte_product_holds(counting, peaks, n, simd):
    counts = np.random.default_rng(0).choice(peaks, n) - np.eye(19, n, dtype=int)
    X = [np.repeat(np.arange(n), row).tolist() for row in counts]
    times = np.multiply if counting == "count" else np.minimum
    with forced(substring_engines, "postings"):
        gram = SpectrumKernel(1, counting=counting, normalize=False)(X)
    assert gram.tolist() == times(counts[:, None], counts).sum(axis=2).tolist()


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_threads_share_out_the_suffixes_of_a_large_corpus(n_threads):
    X = ["", *random_texts(30, 9000, "abcde"), "a" * 60_000, "", ""]
    kernel = SubstringKernel(max_length=9, normalize=False)
    with forced(substring_engines, "automaton"):
        expected = kernel(X)
    with forced(substring_engines, "postings"):
        assert kernel(X, n_threads=n_threads).tolist() == expected.tolist()


def test_a_run_of_four_million_letters():
    n = 4_000_000
    value = SubstringKernel(normalize=False).pair("a" * n, "a" * n)
    assert value == pytest.approx(n * (n + 1) * (2 * n + 1) / 6, rel=1e-10)


def test_long_runs_through_the_suffix_array():
    n = 200_000
    with forced(substring_engines, "postings"):
        gram = SubstringKernel(normalize=False)(["a" * n, "a" * n])
    np.testing.assert_allclose(gram, n * (n + 1) * (2 * n + 1) / 6, rtol=1e-12)


@pytest.mark.parametrize("engine", substring_engines.ENGINES)
def test_weights_that_underflow(engine):
    X, options = ["abcabc", "abcd", "ab"], {"min_length": 3, "decay": 1e-200}
    expected = twins.gram(partial(twins.substring, **options), X, normalize=True)
    with forced(substring_engines, engine):
        np.testing.assert_allclose(SubstringKernel(**options)(X), expected)


def test_raw_values_whose_weight_alone_underflows():
    kernel, x = SubstringKernel(min_length=324, decay=0.1, normalize=False), "a" * 10**5
    assert kernel.pair(x, x) == pytest.approx((10**5 - 323) ** 2 / 0.9 * 1e-162 * 1e-162, 1e-5, 0)


def test_a_table_past_the_limit_is_refused():
    with pytest.raises(ValueError, match=r"X\[1\] with itself needs a table.*auto"):
        SubstringKernel(algorithm="pairwise")(["a", "a" * 1_100_000])


def test_lengths_beyond_any_sample():
    assert SubstringKernel(max_length=10**30, normalize=False).pair("aardvark", "ark") == 10
    assert not SubstringKernel(min_length=10**30)(["abc", "abc"]).any()


@pytest.mark.parametrize(
    ("options", "x", "tokens"),
    [
        ({}, "ab\ud800", ["a", "b", "\ud800"]),
        ({"lowercase": True}, "ÄB", ("ä", "b")),
        ({"analyzer": "word"}, "it's a_b,\u00a0 7up!", ["it", "'", "s", "a_b", ",", "7up", "!"]),
        ({"analyzer": "word"}, "हिन्दी cafe\u0301", ["हिन्दी", "cafe\u0301"]),
        ({"analyzer": str.split}, "a b,", np.array(["a", "b,"])),
        ({}, b"ab", [97, 98]),
    ],
)
def test_how_samples_become_symbols(options, x, tokens):
    assert SubstringKernel(**options).pair(x, tokens) == 1


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (["a", float("nan")], TypeError, r"X\[1\] is nan"),
        (["a", 7], TypeError, r"X\[1\] is 7"),
        (["a", b"a"], TypeError, r"X\[1\] is bytes and X\[0\] is str"),
        ([["a"], [["b"]]], TypeError, r"X\[1\] holds.*hashable"),
        ([[1.0], [float("nan")]], ValueError, r"X\[1\] holds the token nan"),
        ([{"a"}], TypeError, r"X\[0\]"),
        ([{"text": "a"}], TypeError, r"\.on\(column\)"),
        (np.array([["ab"], ["cd"]]), TypeError, r"\.on\(column\)"),
    ],
)
def test_bad_samples(X, error, message):
    with pytest.raises(error, match=message):
        SubstringKernel()(X)
