"""The weighting and the solvers, against plain versions of their formulas."""

from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from support import random_texts, random_trees

import strkern as sk
from strkern._core import kernel as kernels
from strkern._core.counted import _SAMPLES_PER_BLOCK
from strkern._training import hinge, ridge

N = 66
TEXTS = random_texts(N, 24, "abcde  ")
NEW = [*random_texts(8, 24, "abcdexy ", seed=1), "aaaaaaa a a", "z", "", *TEXTS[:3]]
TREES = random_trees(N, 2)
ROWS = list(zip(TEXTS, TREES, strict=True))
WEIGHTS = np.random.default_rng(0).uniform(0.3, 3, N)
TARGETS = {
    "two": (np.arange(N) % 3 == 0) * 1,
    "eleven": np.random.default_rng(1).permutation(N) % 11,
    "several": (np.random.default_rng(2).random((N, 3)) < [0.1, 0.3, 0.6]) * 1,
}
CHARACTERS = sk.SubstringKernel(max_length=4, decay=1)
WORDS = sk.SubstringKernel(max_length=2, decay=1, analyzer="word")
KERNEL = 0.7 * CHARACTERS + 0.3 * WORDS
targets = pytest.mark.parametrize("y", TARGETS.values(), ids=list(TARGETS))


def grams(symbols, longest):
    spans = ((i, i + k) for k in range(1, longest + 1) for i in range(len(symbols) - k + 1))
    return Counter(tuple(symbols[start:stop]) for start, stop in spans)


def damped(bags):
    features = sorted(set().union(*bags))
    counts = np.array([[bag[feature] for feature in features] for bag in bags], float)
    return (counts > 0) + np.log(np.maximum(counts, 1))


# The training samples come first.
CHARACTER_VALUES = damped([grams(f" {x} " if x else x, 4) for x in TEXTS + NEW])
WORD_VALUES = damped([grams(x.split(), 2) for x in TEXTS + NEW])


def feature_weights(values, inside, share):
    has = values[:N] > 0
    weights = 1 + np.log((1 + N) / (1 + has.sum(axis=0)))
    if not share:
        return weights
    r = np.abs(np.log((N * has[inside].mean(axis=0) + 1) / (N * has[~inside].mean(axis=0) + 1)))
    masses = (values[:N] ** 2 * weights)[has.any(axis=1)]
    m = (masses @ r / masses.sum(axis=1)).mean()
    return weights * (1 - share + share * r / m)


def weighted_term(values, inside, share, y=None):
    """Given the targets y, it is normalised, under the weights' mean over the outputs."""
    weights = feature_weights(values, inside, share)
    if y is not None:
        means = np.mean([feature_weights(values, each, share) for each in outputs(y)], axis=0)
        values = values / np.maximum(np.sqrt(values**2 @ means), 1e-300)[:, None]
    return values * weights @ values[:N].T


def weighted_gram(inside, share, y):
    characters, words = (
        weighted_term(v, inside, share, y) for v in (CHARACTER_VALUES, WORD_VALUES)
    )
    return 0.7 * characters + 0.3 * words


def outputs(y):
    if y.ndim == 2:
        return y.T == 1
    return y == np.unique(y)[1 if y.max() == 1 else 0 :, None]


def ridge_solution(gram, y, ridges):
    system = np.block([[gram + np.diag(ridges), np.ones((len(y), 1))], [np.ones(len(y)), 0]])
    found = np.linalg.solve(system, np.append(y, 0))
    return found[:-1], found[-1]


def squared_hinge_scores(gram, inside, sample_C):
    """Ridge regression on the samples inside the margin, until those stay the same."""
    signs, active = 2.0 * inside - 1, np.ones(N, bool)
    for _ in range(100):
        coef, b = ridge_solution(gram[active][:, active], signs[active], 0.5 / sample_C[active])
        scores = gram[:, active] @ coef + b
        if ((signs * scores < 1) == active).all():
            return scores
        active = signs * scores < 1
    raise AssertionError("The twin did not converge")


@targets
@pytest.mark.parametrize(("weighting", "share"), [("class", 0.75), ("idf", 0)])
def test_scores_follow_the_formulas(simd, y, weighting, share):
    model = sk.KernelClassifier(KERNEL, weighting=weighting).fit(TEXTS, y)
    pairs = zip(outputs(y), model.dual_coef_, strict=True)
    expected = np.array([weighted_gram(inside, share, y) @ coef for inside, coef in pairs]).T
    scores = model.decision_function(TEXTS + NEW).reshape(expected.shape)
    np.testing.assert_allclose(scores, expected + model.intercept_, atol=1e-5)


def test_a_raw_term_is_not_normalised():
    kernel, y = sk.SubstringKernel(max_length=4, decay=1, normalize=False), TARGETS["two"]
    model = sk.KernelClassifier(kernel).fit(TEXTS, y)
    gram = weighted_term(CHARACTER_VALUES, y == 1, 0.75)
    expected = gram @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(TEXTS + NEW), expected, atol=1e-5)


VECTORS = np.random.default_rng(4).normal(size=(N, 37)) / 6 + 3
THIN = sparse.csr_array(np.where(VECTORS > 3.1, 0.3, 0))
OTHER_TERMS = {
    "none": (0 * sk.LinearKernel(), VECTORS[:, :1]),
    "trees": (sk.SubsetTreeKernel(), TREES),
    "dense": (0.5 * sk.LinearKernel(), VECTORS),
    "sparse": (sk.LinearKernel(), [THIN[[i]] for i in range(N)]),
    "rbf": (sk.RBFKernel(), VECTORS),
}


@targets
@pytest.mark.parametrize(
    ("other", "weighting", "solver"),
    [
        *((other, "class", "lanes") for other in OTHER_TERMS),
        ("none", None, "lanes"),
        ("dense", None, "lanes"),
        ("trees", "class", "blocks"),
    ],
)
def test_the_solvers_reach_the_optimum(simd, monkeypatch, y, other, weighting, solver):
    if solver == "blocks" and (simd != "portable" or y.max() > 1):
        pytest.skip("the blocks are slow, and use no vector instructions of their own")
    monkeypatch.setattr(hinge, "_WEIGHTED_TOLERANCE", 1e-5)
    monkeypatch.setattr(hinge, "_UNWEIGHTED_TOLERANCE", 1e-5)
    monkeypatch.setattr(hinge, "_GAP", 1e-5)
    monkeypatch.setattr(
        hinge.HingeFit, "in_lanes" if solver == "blocks" else "output_by_output", None
    )
    if solver == "blocks":
        monkeypatch.setattr(kernels.Kernel, "_max_cache_bytes", 8 * 50**2)
    term, column = OTHER_TERMS[other]
    kernel = KERNEL.on(0) if other == "none" else KERNEL.on(0) + term.on(1)
    X = list(zip(TEXTS, column, strict=True))
    model = sk.KernelClassifier(kernel, C=2, weighting=weighting)
    scores = model.fit(X, y, WEIGHTS).decision_function(X).reshape(N, -1)
    for inside, found in zip(outputs(y), scores.T, strict=True):
        gram = KERNEL(TEXTS) if weighting is None else weighted_gram(inside, 0.75, y)[:N]
        expected = squared_hinge_scores(gram + term(column), inside, 2 * WEIGHTS)
        np.testing.assert_allclose(found, expected, atol=3e-4)


def test_weighted_scores_do_not_depend_on_their_block():
    y = TARGETS["eleven"]
    model = sk.KernelClassifier(KERNEL).fit(TEXTS, y)
    pairs = zip(outputs(y), model.dual_coef_, strict=True)
    expected = np.array([weighted_gram(inside, 0.75, y) @ coef for inside, coef in pairs]).T
    chosen = np.random.default_rng(0).integers(len(expected), size=2 * _SAMPLES_PER_BLOCK + 5)
    scores = model.decision_function([(TEXTS + NEW)[i] for i in chosen])
    np.testing.assert_allclose(scores, expected[chosen] + model.intercept_, atol=1e-5)


@pytest.mark.parametrize("case", ["features", "direct", "matrix", "idf"])
def test_the_regressor_has_the_closed_form(monkeypatch, case):
    if case != "direct":
        monkeypatch.setattr(ridge, "_MAX_DIRECT_SIZE", 0)
    direct, solve = [], ridge._solve_directly
    monkeypatch.setattr(ridge, "_solve_directly", lambda *a: direct.append(1) or solve(*a))
    on_trees = case in ("direct", "matrix")
    kernel, X = (sk.SubsetTreeKernel(), TREES) if on_trees else (KERNEL, TEXTS)
    Z = X + (random_trees(9, seed=1) if on_trees else NEW)
    gram = weighted_gram(None, 0, TARGETS["two"]) if case == "idf" else kernel(Z, X)
    Y, units = np.random.default_rng(3).normal([0, 50, -2], 1, (N, 3)), np.array([1, 1e3, 1e-3])
    model = sk.KernelRegressor(kernel, alpha=0.4, weighting="idf" if case == "idf" else None)
    solutions = [ridge_solution(gram[:N], column, 0.4 / WEIGHTS) for column in Y.T]
    expected = np.array([gram @ coef + b for coef, b in solutions]).T
    predicted = model.fit(X, Y * units, WEIGHTS).predict(Z) / units
    np.testing.assert_allclose(predicted, expected, atol=1e-4)
    assert bool(direct) == (case == "direct")
    np.testing.assert_allclose(model.fit(X, Y[:, 0], WEIGHTS).predict(Z), expected[:, 0], atol=1e-4)
