"""Under the defaults, the order of rows, their repeats and the columns' units do not matter."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import log_loss
from support import random_texts

import strkern as sk
from strkern._learners.labels import one_vs_rest_problem, read_targets
from strkern._training import calibration
from strkern._training.calibration_set import ScoredSamples
from strkern._training.repeats import find_repeats

WORDS = np.array(random_texts(150, 6, "abcdefghijkl"))
N_TRAIN = 300
learners = pytest.mark.parametrize("Learner", [sk.KernelClassifier, sk.KernelRegressor])
seeds = pytest.mark.parametrize("seed", range(3))


def noisy_task(Learner, kind, seed, n=1300):
    random = np.random.default_rng(seed)
    if kind == "texts":
        chosen = random.integers(len(WORDS), size=(n, 6))
        X = np.array([" ".join(row) for row in WORDS[chosen]], object)
        signal = random.normal(size=len(WORDS))[chosen].sum(axis=1)
    else:
        X = random.normal(size=(n, 8)) * (random.random((n, 8)) < [1, 1, 1, 1, 1, 0.6, 0.3, 0.1])
        signal = X @ random.normal(size=8)
    y = signal / signal.std() + random.normal(0, 0.6, n)
    return X, np.digitize(y, [-0.5, 0.5]) if Learner is sk.KernelClassifier else y


def held_out_score(Learner, X, y, rows):
    return Learner().fit(X[rows], y[rows]).score(X[N_TRAIN:], y[N_TRAIN:])


@learners
@seeds
@pytest.mark.parametrize("kind", ["texts", "numbers"])
def test_repeating_or_shuffling_the_rows_keeps_the_score(Learner, kind, seed):
    X, y = noisy_task(Learner, kind, seed)
    rows = np.arange(N_TRAIN)
    expected = held_out_score(Learner, X, y, rows)
    assert expected > 0.25
    shuffle = np.random.default_rng(seed).permutation
    assert held_out_score(Learner, X, y, np.tile(rows, 2 + seed)) == pytest.approx(expected)
    unevenly = np.repeat(rows, shuffle(rows) % 5 + 8)
    for changed in shuffle(rows), shuffle(np.repeat(rows, 25))[:-40], unevenly:
        assert held_out_score(Learner, X, y, changed) == pytest.approx(expected, abs=0.025)


@learners
@seeds
@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_units_change_no_prediction(Learner, form, seed):
    X, y = noisy_task(Learner, "numbers", seed, N_TRAIN)
    X[:, 4] = 0.1
    units = 10.0 ** np.random.default_rng(seed).uniform(-30 * seed - 3, 30 * seed + 3, 8)
    plain = Learner().fit(X, y)
    rescaled = Learner().fit(form(X * units), y)
    scores = getattr(plain, "decision_function", plain.predict)(X)
    found = getattr(rescaled, "decision_function", rescaled.predict)(form(X * units))
    np.testing.assert_allclose(found, scores, atol=0.02)
    primal = X * units @ rescaled.coef_.T + rescaled.intercept_
    np.testing.assert_allclose(primal.reshape(found.shape), found, atol=1e-5)


@learners
def test_a_standardised_model_is_stored_and_explained(Learner, tmp_path):
    X, y = noisy_task(Learner, "numbers", 0, 60)
    X *= [1e6, 1, 1, 1e-6, 1, 1, 1, 1]
    model = Learner().fit(X, y)
    sk.save(model, tmp_path / "model")
    np.testing.assert_array_equal(sk.load(tmp_path / "model").predict(X), model.predict(X))
    why = model.explain(X[0], n=60)
    assert sum(vote for _, vote in why.examples) + why.intercept == pytest.approx(why.score)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_column_that_varies_by_rounding_alone_counts_for_nothing(form):
    X = np.column_stack([np.arange(1, 41), [0.3, 0.1 + 0.2] * 20])
    assert sk.KernelRegressor().fit(form(X), np.arange(40) ** 2).coef_[0, 1] == 0


def test_a_category_that_decides_the_target_is_not_shrunk():
    kinds = np.random.default_rng(0).integers(60, size=900)
    assert sk.KernelRegressor(sk.CategoryKernel()).fit(kinds, kinds).score(kinds, kinds) > 0.99


def test_constant_columns_give_the_mean():
    with pytest.warns(UserWarning, match="no features"):
        model = sk.KernelRegressor().fit(np.full((4, 2), 0.1), [1, 2, 3, 6])
    np.testing.assert_allclose(model.predict([[5.0, 0.0]]), 3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_few_texts_with_many_noisy_copies_get_their_shares(n_classes):
    random = np.random.default_rng(0)
    kinds = np.sort(random.integers(n_classes, size=3000))
    y = np.where(random.random(3000) < 0.8, kinds, (kinds + 1) % n_classes)
    model = sk.KernelClassifier().fit(WORDS[kinds], y)
    chances = model.predict_proba(WORDS[:n_classes])
    np.testing.assert_allclose(chances.diagonal(), 0.8, atol=0.08)


@pytest.mark.parametrize("n_others", [0, 1500])
def test_a_text_that_often_recurs_is_sure_among_random_labels(n_others):
    others = random_texts(n_others, 20, "abcdefghijkl ")
    labels = np.random.default_rng(0).integers(3, size=n_others).tolist()
    usual = ["thanks", "stop", "help me", "yes please"]
    with warnings.catch_warnings(action="ignore"):
        model = sk.KernelClassifier().fit(others + usual * 200, labels + [0, 1, 2, 0] * 200)
    assert model.predict_proba(usual)[range(4), [0, 1, 2, 0]].min() > 0.85
    if n_others:
        new = [f"{text} k" for text in random_texts(4000, 25, "lkjihgfedcba ")[3000:]]
        assert log_loss(np.arange(1000) % 3, model.predict_proba(new)) < np.log(3) + 0.08


@pytest.mark.parametrize("class_weight", [None, {1: 2}])
def test_shifts_that_cost_accuracy_are_dropped(class_weight, monkeypatch):
    y = np.arange(400) % 2
    problem = one_vs_rest_problem(read_targets(y, 400), class_weight, None)
    scores = 0.3 * (2.0 * y[:, None] - 1)
    held_out = ScoredSamples(scores, y[:, None] * 1.0, np.ones((400, 1)))
    none = ScoredSamples(*np.empty((3, 0, 1)))
    for shift, kept in (0.2, 0.2), (0.4, 0):
        # This link misses the shares, and so asks for a shift.
        def fit(_, shift_of, limit, shift=shift):
            return calibration.Calibration(1e-3, np.array([[0.0], [1]]), (shift_of >= 0) * shift)

        monkeypatch.setattr(calibration, "_fit", fit)
        monkeypatch.setattr(calibration, "_N_MATCHING_STEPS", 0)
        assert calibration.calibrate(problem, held_out, none).shifts == kept


def test_rows_that_recur_by_nature_all_count():
    samples = np.sort(np.random.default_rng(0).integers(50, size=5000))
    firsts = np.searchsorted(samples, samples)
    assert find_repeats(firsts, samples[None] * 1.0, np.ones(5000)).factor == 1
    evenly = np.arange(500) % 50
    assert find_repeats(evenly, evenly[None] * 1.0, np.ones(500)).factor == 10
    assert find_repeats(evenly, np.arange(500.0)[None], np.ones(500)).factor == 1


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([True, False], ["TRUE", "false"]),
        (["True", "False"], [True, False]),
        (["1.0", "2.5"], [1, "2.50"]),
        ([7, 12], ["007", "12"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (pd.to_datetime(["2020-01-31", "2021-05-02"]).tolist(), ["2020-01-31", "2021-05-02"]),
    ],
)
def test_a_category_is_known_in_another_spelling(fitted, given):
    model = sk.KernelClassifier("table")
    model.fit(pd.DataFrame({"kind": pd.Categorical(fitted * 5)}), ["a", "b"] * 5)
    assert model.predict([{"kind": each} for each in given]).tolist() == ["a", "b"]


ESTIMATORS = [
    each
    for each in (getattr(sk, name) for name in sk.__all__)
    if isinstance(each, type) and issubclass(each, BaseEstimator) and hasattr(each, "fit")
]


@pytest.mark.parametrize("Estimator", ESTIMATORS)
@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failed_fit_changes_nothing(Estimator, is_fitted, failure, monkeypatch):
    """The failure comes as each attribute is set in turn, so at every stage of the fit."""
    first = pd.DataFrame({"text": WORDS[:12] + "xyz", "note": 1})
    second = pd.DataFrame({"year": 2, "note": 1, "text": WORDS[20:29] + "xyz"})
    model = Estimator(sk.SpectrumKernel(2).on("text"))
    if is_fitted:
        model.fit(first, np.arange(12) % 2)
    before = pickle.dumps(model)
    attributes = dict(vars(model))

    def set_or_fail(self, name, value):
        object.__setattr__(self, name, value)
        if not steps.pop():
            raise failure

    monkeypatch.setattr(Estimator, "__setattr__", set_or_fail)
    for n_steps in range(100):
        steps = [False] + [True] * n_steps
        try:
            getattr(model, "fit_transform", model.fit)(second, np.arange(9) % 3)
        except failure:
            assert pickle.dumps(model) == before
            assert all(vars(model)[name] is value for name, value in attributes.items())
        else:
            break
    assert 3 <= n_steps < 99


@pytest.mark.parametrize("Estimator", ESTIMATORS)
def test_changing_the_samples_after_fit_changes_no_estimator(Estimator):
    rows = [{"tokens": list(word)} for word in WORDS[:12] + "xyz"]
    model = Estimator(sk.SpectrumKernel(2).on("tokens")).fit(rows, np.arange(12) % 2)
    before = pickle.dumps(model)
    for row in rows:
        row["tokens"].reverse()
        row["secret"] = 1
    assert pickle.dumps(model) == before
