"""The threaded encoding and counting of texts, against plain loops."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import random_texts

from strkern._core.features.space import Counts, as_sparse
from strkern._core.features.statistics import FeatureStatistics, frequencies_by_group
from strkern._core.runtime.job import Job
from strkern._core.samples import sequences
from strkern._core.samples.sequences import words
from strkern._strings.ngrams import NgramNumbering, count_ngrams

# Enough for several rounds of chunks, and for several parts of the encoding.
MANY = [*random_texts(900, 120, "aab cdé字xyz"), "", "a" * 30_000, *random_texts(300, 9, "ab")]
texts = st.lists(st.text("ab_1 .\n\0é\u0301字\U0001f600") | st.text(), max_size=6)


def assert_encodes(strings, n_threads):
    padded = [f" {text} " if text else text for text in strings]
    cases = (True, False, list(map(words, strings))), (False, False, strings), (False, True, padded)
    for by_words, pads, tokens in cases:
        quick = sequences.encode_texts(strings, by_words, pads, Job(n_threads, 0))
        plain = sequences.encode(tokens)
        assert quick.vocabulary == plain.vocabulary
        assert quick.symbols.tolist() == plain.symbols.tolist()
        assert quick.offsets.tolist() == plain.offsets.tolist()


@given(texts)
def test_texts_are_encoded_as_their_tokens_are(strings):
    assert_encodes(strings, 1)


def test_threads_encode_alike():
    assert_encodes(MANY, 3)


def plain_counts(strings, lengths):
    """Each text's n-grams by their numbers, which go by first sight and count shorter ones too."""
    numbers, rows = {}, []
    for text in strings:
        ngrams = [text[i : i + n] for n in range(1, lengths.stop) for i in range(len(text) - n + 1)]
        for ngram in ngrams:
            numbers.setdefault(ngram, len(numbers))
        rows.append(Counter(numbers[ngram] for ngram in ngrams if len(ngram) in lengths))
    return list(numbers), rows


def assert_counts(strings, lengths, n_threads):
    job = Job(n_threads, 0)
    encoded = sequences.encode_texts(strings, False, False, job)
    ngrams, expected = plain_counts(strings, lengths)
    for listing in "counts", "presence":
        rows, stops, sizes = count_ngrams(encoded, lengths, listing, NgramNumbering(), True, job)
        corpus, places = "".join(strings), zip(stops.tolist(), sizes.tolist(), strict=True)
        assert [corpus[stop - size : stop] for stop, size in places] == ngrams
        entries = list(zip(rows.features.tolist(), rows.all_values().tolist(), strict=True))
        for i, row in enumerate(expected):
            wanted = row.items() if listing == "counts" else [(feature, 1) for feature in row]
            assert sorted(entries[rows.starts[i] : rows.starts[i + 1]]) == sorted(wanted)


@given(st.lists(st.text("abc", max_size=25), max_size=5), st.integers(1, 3), st.integers(1, 5))
def test_counts_follow_the_definition(strings, shortest, n_lengths):
    assert_counts(strings, range(shortest, shortest + n_lengths), 1)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_rounds_of_chunks_count_alike(n_threads):
    assert_counts(MANY, range(2, 6), n_threads)


def test_statistics_keep_the_rows_and_sort_the_features():
    job = Job(3, 0)
    encoded = sequences.encode_texts(MANY, False, False, job)
    rows, stops, _ = count_ngrams(encoded, range(2, 7), "counts", NgramNumbering(), True, job)
    before = as_sparse(rows, len(stops))
    statistics = FeatureStatistics.of(Counts(rows, np.ones(len(stops))), job)
    after, n_shared = as_sparse(rows, len(stops)), statistics.shared.n_features
    assert (after[:, statistics.numbers] != before).nnz == 0
    frequencies = (after > 0).sum(axis=0)
    assert (np.diff(frequencies) <= 0).all()
    assert statistics.frequencies.tolist() == frequencies[frequencies > 1].tolist()
    singleton_values = after[:, n_shared:].power(2).sum(axis=1)
    np.testing.assert_array_equal(statistics.shared.singleton_values, singleton_values)
    groups = np.arange(len(MANY)) % 20 > np.array([[0], [18], [30]])
    counted = frequencies_by_group(statistics.shared, type(after)(groups), job).toarray()
    np.testing.assert_array_equal(counted, (after[:, :n_shared] > 0).T @ (groups.T * 1))
