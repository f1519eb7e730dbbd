"""Generated samples, and the check that holds a kernel to its twin."""

import math
import random
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import twins
from hypothesis import strategies as st

from strkern import VectorSimilarity
from strkern._core import expansion
from strkern._core.expansion import FoldedExpansion

ROOT = Path(__file__).resolve().parents[1]
STORED = ROOT / "tests" / "stored"
ANGLES = {"a": 0.0, "b": 0.9, "A": 1.4}
LETTERS = VectorSimilarity({k: [math.cos(a), math.sin(a)] for k, a in ANGLES.items()})

decays = st.sampled_from([1.0, 0.5, 0.4, 0.999999, 1e-3])
texts = st.one_of(
    st.text("ab", max_size=14),
    st.text("abcde ", max_size=30),
    st.text("aя字\0\U0001f600", max_size=10),
    st.builds(lambda unit, n: unit * n, st.text("ab", max_size=3), st.integers(0, 40)),
)
subtrees = st.recursive(
    st.sampled_from(["a", "b", "A", "字"]),
    lambda below: st.builds(
        lambda label, children: f"({label} {' '.join(children)})",
        st.sampled_from("AB"),
        st.lists(below, min_size=1, max_size=3),
    ),
    max_leaves=9,
)
trees = subtrees.map(lambda tree: tree if tree.startswith("(") else f"({tree})")


def corpora(samples):
    return st.lists(samples, min_size=1, max_size=6)


def random_texts(n, length, alphabet="abcdefgh ", seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.randint(length // 2, length))) for _ in range(n)]


def random_trees(n, depth=3, seed=0):
    rng = random.Random(seed)

    def grow(depth):
        if depth == 0 or rng.random() < 0.2:
            return f"({rng.choice('NV')} {rng.choice('abcd')})"
        return f"({rng.choice('ST')} {' '.join(grow(depth - 1) for _ in range(rng.randint(1, 3)))})"

    return [grow(depth) for _ in range(n)]


@contextmanager
def forced(family, engine):
    """Make a family of kernels use one engine, however small the job."""
    with mock.patch.object(family, "choose_engine", return_value=engine):
        yield


def cosine(a, b):
    """A plain similarity function, which the lexicon `LETTERS` equals."""
    if a in ANGLES and b in ANGLES:
        return math.cos(ANGLES[a] - ANGLES[b])
    return float(a == b)


def assert_matches(kernel, pair, X, Y):
    """Square, rectangular, diagonal and single values all equal the twin's, raw and normalised."""
    for normalize in (False, True):
        kernel.set_params(normalize=normalize)
        square, across = twins.gram(pair, X, None, normalize), twins.gram(pair, X, Y, normalize)
        np.testing.assert_allclose(kernel(X), square, rtol=1e-10, atol=1e-300)
        np.testing.assert_allclose(kernel(X, list(Y)), across, rtol=1e-10, atol=1e-300)
        np.testing.assert_allclose(kernel.diag(X), square.diagonal(), rtol=1e-10, atol=1e-300)
        np.testing.assert_allclose(kernel.pair(X[0], Y[0]), across[0, 0], rtol=1e-10, atol=1e-300)


@contextmanager
def without_fallbacks():
    """Let a folded expansion's NaN or MemoryError through, where kernel rows would hide it."""
    with (
        mock.patch.object(FoldedExpansion, "scores", lambda self, *rest: self.quick_scores(*rest)),
        mock.patch.object(expansion, "expand_if_it_fits", lambda k, *rest: k._expand(*rest)),
    ):
        yield


def assert_scores(kernel, X, Z):
    """The kernel's expansion equals its matrix times the coefficients, by whatever path."""
    coef = np.random.default_rng(0).normal(size=(2, len(X)))
    gram = kernel([*Z, *X], X)
    errors = np.abs(kernel.expansion(X, coef)([*Z, *X]) - gram @ coef.T)
    assert (errors <= 1e-10 * (1 + np.abs(gram) @ np.abs(coef.T))).all()


def assert_folds(kernel, X, Z):
    """The same, by the fast path alone."""
    assert isinstance(kernel.expansion(X, np.ones(len(X)))._expansion, FoldedExpansion)
    with without_fallbacks():
        assert_scores(kernel, X, Z)
