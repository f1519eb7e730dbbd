"""Searches written from their definitions, over a whole matrix of scores."""

import math
from collections import Counter
from itertools import groupby

import numpy as np
import twins


def allowed(scores, query_keys=None, keys=None, among_themselves=False):
    """The scores, with 0 for each pair that may not match."""
    scores = np.array(scores, float)
    if keys is not None:
        scores[np.not_equal.outer(query_keys, keys)] = 0
    if among_themselves:
        np.fill_diagonal(scores, 0)
    return scores


def assert_finds(found, scores, k, min_score, tolerance=1e-9, texts=None):
    """Of scores that differ only by rounding, either may be found."""
    np.testing.assert_allclose(found.score, scores[found.query, found.match], 1e-9, tolerance)
    assert len(set(zip(found.query, found.match, strict=True))) == len(found.query)
    # With the queries and the samples as `texts`, a copy comes first among equal scores.
    pairs = zip(found.query, found.match, strict=True)
    differs = [bool(texts) and texts[0][query] != texts[1][match] for query, match in pairs]
    order = list(zip(found.query, -found.score, differs, found.match, strict=True))
    assert order == sorted(order)
    for query, row in enumerate(scores):
        best = sorted(row[(row > tolerance) & (row >= min_score - 1e-6)], reverse=True)[:k]
        own = found.score[(found.query == query) & (found.score > tolerance)]
        np.testing.assert_allclose(own, best, 1e-9, tolerance)
    assert (found.score > 0).all()


def leaders(scores, min_score):
    found = []
    for i, row in enumerate(np.round(scores, 10)):
        near = [j for j in range(i) if found[j] == j and row[j] > 0 and row[j] >= min_score - 1e-6]
        found.append(max(near, key=row.__getitem__, default=i))
    return found


def name_features(text):
    """For names of letters, spaces and hyphens."""
    words = []
    for is_initial, run in groupby(twins.plain_loose(text).split(), lambda word: len(word) == 1):
        words += ("" if is_initial else " ").join(run).split()
    padded = f" {' '.join(words)} " if words else ""
    trigrams = {padded[i : i + 3] for i in range(len(padded) - 2)}
    return Counter([*trigrams, *((word,) for word in set(words))])


def tfidf_cosines(features_of, Z, X):
    frequencies = Counter(feature for x in X for feature in features_of(x))

    def vector(sample):
        values = {
            feature: (1 + math.log(n)) * (math.log((1 + len(X)) / (1 + frequencies[feature])) + 1)
            for feature, n in features_of(sample).items()
        }
        norm = math.hypot(*values.values())
        return {feature: value / norm for feature, value in values.items()}

    fitted = [vector(x) for x in X]
    return np.array(
        [[sum(v * x.get(f, 0) for f, v in z.items()) for x in fitted] for z in map(vector, Z)]
    )
