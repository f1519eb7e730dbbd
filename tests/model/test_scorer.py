"""The scorer against the definition of a term's score, on random tries with every kind of row."""

import math
from collections import Counter

import numpy as np
import pytest

from strkern._core.runtime.progress import open_job
from strkern._model.linear import LinearTerms
from strkern._model.reader import Reader
from strkern._model.term import Term

ALPHABET = "abc字"
VALUES = {"count": float, "presence": lambda count: 1, "log": lambda count: 1 + math.log(count)}


def random_term(rng, n_outputs, largest, counting, max_length):
    """Return a term, and each n-gram's norm weight and row. Most rows are sparse."""
    ngrams, parents = [""], [0]
    for node, prefix in enumerate(ngrams):
        if len(prefix) < max_length:
            children = [prefix + symbol for symbol in ALPHABET if rng.random() < 0.7]
            ngrams += children
            parents += [node] * len(children)
    shape = len(ngrams), n_outputs
    shares = rng.choice([0, 1 / n_outputs, 1], (len(ngrams), 1), p=[0.1, 0.87, 0.03])
    rows = rng.integers(-largest, largest, shape) * (rng.random(shape) < shares)
    rows[0] = 0
    norm_weights = rng.integers(1, 9, len(ngrams)).astype(np.float32)
    term = Term(
        Reader([]),
        counting,
        normalize=True,
        counts_unknown=True,
        vocabulary=list(ALPHABET),
        unknown_weights=rng.random(max_length).tolist(),
        scales=[1 / largest] * n_outputs,
        parents=np.int32(parents),
        symbols=np.int32([ALPHABET.index(ngram[-1:]) for ngram in ngrams]),
        norm_weights=norm_weights,
        frequencies=np.zeros(len(ngrams), np.int32),
        starts=np.insert(np.count_nonzero(rows, axis=1).cumsum(), 0, 0),
        outputs=np.int32(rows.nonzero()[1]),
        values=np.int32(rows[rows != 0]),
    )
    return term, dict(zip(ngrams, zip(norm_weights.tolist(), rows, strict=True), strict=True))


def plain_scores(term, nodes, text):
    lengths = range(1, len(term.unknown_weights) + 1)
    counts = Counter(text[i : i + n] for n in lengths for i in range(len(text) - n + 1))
    total, squared_norm = np.zeros(len(term.scales)), 0
    for ngram, count in counts.items():
        value = VALUES[term.counting](count)
        weight, row = nodes.get(ngram, (term.unknown_weights[len(ngram) - 1], 0))
        total += value * row
        squared_norm += value**2 * weight
    return total * term.scales / math.sqrt(squared_norm or 1)


def scores(term, texts):
    intercepts = np.zeros(len(term.scales))
    return LinearTerms([term]).text_scores(texts, intercepts, lambda: open_job(2, False))


@pytest.mark.parametrize("counting", VALUES)
@pytest.mark.parametrize("largest", [127, 2**20])
@pytest.mark.parametrize(("n_outputs", "max_length"), [(1, 5), (3, 1), (60, 6)])
def test_scores_follow_the_definition(n_outputs, max_length, largest, counting, simd):
    rng = np.random.default_rng(n_outputs)
    term, nodes = random_term(rng, n_outputs, largest, counting, max_length)
    texts = ["".join(rng.choice([*ALPHABET, "?"], n)) for n in [*range(12), 70, 900, 3]]
    texts += ["a" * 100, "ab字" * 30, texts[-3] * 3]
    expected = [plain_scores(term, nodes, text) for text in texts]
    np.testing.assert_allclose(scores(term, texts), expected, rtol=1e-9, atol=1e-9)


def test_a_long_text_overflows_no_sum(simd):
    term, nodes = random_term(np.random.default_rng(5), 2, 32_000, "count", 1)
    text = max(nodes, key=lambda ngram: abs(nodes[ngram][1]).max()) * 200_000
    expected = plain_scores(term, nodes, text)
    assert abs(expected).max() > 0
    np.testing.assert_allclose(scores(term, [text])[0], expected, rtol=1e-9)
