"""Awkward numbers give the right model, or a warning that says what to change."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from support import random_texts

import strkern as sk
from strkern._core.runtime import machine
from strkern._training import ridge

V = np.random.default_rng(0).normal(size=(150, 4))
TARGETS = V @ [2, -1, 0.5, 0] + np.random.default_rng(1).normal(size=150) / 3
TEXTS = random_texts(150, 20)
FORMS = {
    "array": (sk.LinearKernel(), lambda rows: rows),
    "frame": (sk.LinearKernel().on([*"abcd"]), lambda rows: pd.DataFrame(rows, columns=[*"abcd"])),
    "with text": (
        sk.SpectrumKernel(2).on(0) + 0.5 * sk.LinearKernel().on(1),
        lambda rows: list(zip(TEXTS, rows.tolist(), strict=True)),
    ),
    "rbf": (sk.RBFKernel(gamma=0.2), lambda rows: rows),
    "sparse": (sk.LinearKernel(), sparse.csr_array),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("Model", [sk.KernelClassifier, sk.KernelSVC, sk.KernelRegressor])
def test_a_constant_added_to_a_column_changes_no_score(Model, form):
    kernel, convert = FORMS[form]
    y = TARGETS if Model is sk.KernelRegressor else TARGETS > 0

    def scores(rows):
        model = Model(kernel).fit(convert(rows), y)
        return getattr(model, "decision_function", model.predict)(convert(rows))

    np.testing.assert_allclose(scores(V + np.array([0, 1.7e9, 1990, 0])), scores(V), atol=0.02)


@pytest.mark.parametrize("with_text", [False, True])
def test_ridge_on_large_numbers_by_conjugate_gradients(with_text, monkeypatch):
    monkeypatch.setattr(ridge, "_MAX_DIRECT_SIZE", 10)
    monkeypatch.setattr(ridge.Solver, "solve", None)
    text, weights = with_text * 1e6 * sk.SpectrumKernel(2), np.linspace(0.1, 2, 150)
    X = list(zip(TEXTS, 1000 * V, strict=True))
    model = sk.KernelRegressor(text.on(0) + sk.LinearKernel().on(1), alpha=1e4, weighting=None)
    features = np.hstack([sk.KernelVectorizer(text).fit_transform(TEXTS).toarray(), 1000 * V])
    expected = Ridge(1e4).fit(features, TARGETS, weights).predict(features)
    np.testing.assert_allclose(model.fit(X, TARGETS, weights).predict(X), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("sizes", "alpha"), [(1e6, 1), (1e30, 1), (1, 1e-12), ([1e6, 100, 100, 100], 1e3)]
)
def test_ridge_on_numbers_that_dwarf_alpha(sizes, alpha):
    X = (V + 3) * sizes
    y = np.column_stack([TARGETS, V[:, 3] ** 2])
    weights = np.linspace(0.1, 2, 150)
    expected = Ridge(alpha, solver="svd").fit(X, y, weights).predict(X)
    model = sk.KernelRegressor(sk.LinearKernel(), alpha=alpha).fit(X, y, weights)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-5)


def test_ridge_warns_of_columns_too_unlike_for_one_set_of_coefficients():
    with pytest.warns(ConvergenceWarning, match="Standardise"):
        sk.KernelRegressor(sk.LinearKernel()).fit(V * [1e16, 1, 1, 1], TARGETS)


def test_a_system_that_float64_cannot_solve_names_alpha():
    with pytest.warns(ConvergenceWarning, match="larger alpha"):
        sk.KernelRegressor(alpha=1e-15).fit(TEXTS[:30] * 2, TARGETS[:60])


def test_a_matrix_that_libsvm_cannot_resolve_is_not_passed_off():
    with pytest.warns(ConvergenceWarning, match="Standardise"):
        sk.KernelSVC("precomputed").fit((V + 1e4) @ (V + 1e4).T, TARGETS > 0)


@pytest.mark.parametrize("Model", [sk.KernelClassifier, sk.KernelSVC, sk.KernelRegressor])
def test_huge_weights_give_a_hard_margin(Model):
    y = np.arange(20) % 2
    predicted = Model().fit(TEXTS[:20], y, sample_weight=1e307).predict(TEXTS[:20])
    np.testing.assert_allclose(predicted, y, atol=1e-3)


@pytest.mark.parametrize(
    "Model", [sk.KernelClassifier, sk.KernelSVC, sk.KernelRegressor, sk.KernelPerceptron]
)
def test_a_term_that_dwarfs_the_rest_is_named(Model):
    table = pd.DataFrame({"text": TEXTS[:30], "year": 2000.0 + np.arange(30)})
    kernel = sk.SpectrumKernel(2).on("text") + sk.LinearKernel().on(["year"])
    with pytest.warns(UserWarning, match=r"LinearKernel\(\).on\(\['year'\]\).*Scale it"):
        Model(kernel).fit(table, np.arange(30) // 15)


def test_a_huge_constant_column_dwarfs_nothing(recwarn):
    kernel = sk.SpectrumKernel(2).on(0) + sk.LinearKernel().on(1)
    sk.KernelRegressor(kernel).fit([(text, [1.1e9 / 3] * 3) for text in TEXTS[:30]], TARGETS[:30])
    assert not recwarn


@pytest.mark.parametrize("Model", [sk.KernelClassifier, sk.KernelSVC, sk.KernelPerceptron])
def test_too_many_classes_are_refused_before_the_samples_are_read(Model, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 10**8)
    with pytest.raises(MemoryError, match="2,000 outputs to 4,000 samples"):
        Model(sk.SpectrumKernel()).fit([None] * 4000, np.arange(4000) // 2)
