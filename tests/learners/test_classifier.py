"""What users are promised of `KernelClassifier` and `KernelRegressor`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import random_texts, random_trees

import strkern as sk

N = 66
NUMBERS = np.arange(N) % 11
TEXTS = [f"{x} {'klmnopqrstu'[k] * 3}" for x, k in zip(random_texts(N, 14), NUMBERS, strict=True)]
NEW = ["abab abab kkk", "Xyz ß字 lll", TEXTS[0], "a"]
TABLE = [{"text": x, "tree": t} for x, t in zip(TEXTS, random_trees(N, 2), strict=True)]
NEW_TABLE = [{"text": x, "tree": t} for x, t in zip(NEW, random_trees(4, 2, 1), strict=True)]
MATRIX = np.column_stack([NUMBERS < 4, NUMBERS % 2, NUMBERS % 5 == 0]) * 1
LISTS = [[label for label, has in zip("xyz", row, strict=True) if has] for row in MATRIX]
MODELS = {
    "two": (sk.KernelClassifier(), NUMBERS % 2),
    "eleven": (sk.KernelClassifier(), NUMBERS),
    "several": (sk.KernelClassifier(), MATRIX),
    "idf": (sk.KernelClassifier(weighting="idf"), NUMBERS % 3),
    "unweighted": (sk.KernelClassifier(weighting=None), NUMBERS % 3),
    "regressor": (sk.KernelRegressor(), MATRIX * 1.5),
    "unweighted regressor": (sk.KernelRegressor(weighting=None), MATRIX * 1.5),
}
models = pytest.mark.parametrize(("model", "y"), MODELS.values(), ids=list(MODELS))
tables = pytest.mark.parametrize(
    ("X", "new"), [(TEXTS, NEW), (TABLE, NEW_TABLE)], ids=["texts", "table"]
)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)


@models
@pytest.mark.parametrize(
    ("kernel", "X", "new"),
    [
        (None, TEXTS, NEW),
        (sk.SubstringKernel(max_length=None), TEXTS, NEW),
        (sk.SubstringKernel(max_length=3, counting="intersection"), TEXTS, NEW),
        (sk.SpectrumKernel(2).on("text") + sk.SpectrumKernel(3).on("text"), TABLE, NEW_TABLE),
        (None, TABLE, NEW_TABLE),
    ],
    ids=["default", "unbounded", "intersection", "columns", "trees"],
)
def test_explanations_add_up_to_a_score_that_ignores_the_batch(model, y, kernel, X, new):
    model = clone(model).set_params(kernel=kernel).fit(X, y)
    for x, row in zip(new, scores(model, new), strict=True):
        np.testing.assert_allclose(scores(model, [x])[0], row, atol=1e-12)
        by_label = [-row[0], row[0]] if len(row) == 1 else row
        for label in (0, len(by_label) - 1):
            why, score = model.explain(x, label, n=N), by_label[label]
            totals = [sum(entry[-1] for entry in each) for each in (why.parts, why.examples)]
            assert why.score == pytest.approx(score, abs=1e-9)
            assert totals == pytest.approx([score - why.intercept] * 2, abs=1e-5)


@models
@tables
def test_storage_changes_nothing(model, y, X, new, tmp_path):
    one = clone(model).fit(X, y)
    sk.save(one, tmp_path / "model")
    stored = pickle.dumps(one)
    assert b"strkern._" not in stored
    for other in (pickle.loads(stored), sk.load(tmp_path / "model")):
        np.testing.assert_array_equal(scores(other, new), scores(one, new))
        np.testing.assert_array_equal(other.predict(new), one.predict(new))
        if is_classifier(one):
            np.testing.assert_array_equal(other.predict_proba(new), one.predict_proba(new))


@models
def test_threads_change_nothing(model, y):
    """There are enough texts for every stage to start its threads."""
    texts = [f"{x} {TEXTS[i % N]}" for i, x in enumerate(random_texts(2400, 30, "abcdefgé字 "))]
    targets = y[np.arange(len(texts)) % N]
    one, three = (clone(model).set_params(n_threads=n).fit(texts, targets) for n in (1, 3))
    np.testing.assert_array_equal(one.dual_coef_, three.dual_coef_)
    np.testing.assert_array_equal(scores(one, texts[::3]), scores(three, texts[::3]))
    if is_classifier(one):
        np.testing.assert_array_equal(one.predict_proba(NEW), three.predict_proba(NEW))


@pytest.mark.parametrize("n_classes", [2, 11])
@pytest.mark.parametrize("one_each", [False, True])
def test_probabilities_add_up_and_rank_as_predict_does(n_classes, one_each):
    n = n_classes if one_each else N
    X, y = TEXTS[:n], [f"class {k % n_classes}" for k in NUMBERS[:n]]
    model = sk.KernelClassifier().fit(X, y)
    assert model.predict(X).tolist() == y
    chances = model.predict_proba(X + NEW)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (model.classes_[chances.argmax(axis=1)] == model.predict(X + NEW)).all()
    assert model.predict_proba([]).shape == (0, n_classes)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (LISTS, LISTS),
        ([tuple(row[::-1]) for row in LISTS], LISTS),
        (pd.Series(LISTS, index=range(5, N + 5)), LISTS),
        (list(map(set, LISTS)), list(map(set, LISTS))),
        (MATRIX, MATRIX),
        (MATRIX == 1, MATRIX),
        (MATRIX.tolist(), MATRIX),
        (pd.DataFrame(MATRIX), MATRIX),
        (sparse.csr_array(MATRIX), sparse.csr_array(MATRIX)),
    ],
    ids=["lists", "tuples", "series", "sets", "matrix", "booleans", "rows", "frame", "sparse"],
)
def test_several_labels_come_back_in_their_form(y, expected, tmp_path):
    sk.save(sk.KernelClassifier().fit(TEXTS, y), tmp_path / "model")
    model = sk.load(tmp_path / "model")
    predicted = model.predict(TEXTS)
    assert type(predicted) is type(expected)
    np.testing.assert_equal(
        *(v.toarray() if sparse.issparse(v) else v for v in (predicted, expected))
    )
    np.testing.assert_array_equal(model.predict_proba(TEXTS) > 0.5, MATRIX)
    assert model.score(TEXTS, y) == 1
    assert model.score(TEXTS[::-1], y) < 0.5
    for Classifier in (sk.KernelSVC, sk.KernelPerceptron):
        with pytest.raises(ValueError, match="KernelClassifier"):
            Classifier().fit(TEXTS, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("Classifier", [sk.KernelClassifier, sk.KernelSVC, sk.KernelPerceptron])
@pytest.mark.parametrize("form", [np.array, pd.DataFrame, list, lambda y: list(map(set, y))])
@pytest.mark.parametrize("names", [(0, 1), "ab"])
def test_a_column_is_one_label_a_sample(Classifier, form, names):
    labels = [names[k % 2] for k in NUMBERS]
    y = form([[label] for label in labels])
    model = Classifier().fit(TEXTS, y)
    assert model.predict(TEXTS).tolist() == labels
    assert model.score(TEXTS, y) == 1


@pytest.mark.parametrize(
    ("Model", "y", "message"),
    [
        (sk.KernelClassifier, ["x", None, "y"], r"y\[1\] is None"),
        (sk.KernelClassifier, np.array([0, 1, np.nan]), r"y\[2\] is nan"),
        (sk.KernelClassifier, [["x"], ["y", None], []], r"y\[1\] is None"),
        (sk.KernelClassifier, ["x"] * 3, "one class"),
        (sk.KernelClassifier, [["x", "y"]] * 3, "one class"),
        (sk.KernelClassifier, [[], [], []], "one class"),
        (sk.KernelClassifier, [["x", "y"], "x", []], r"y\[1\].*lists of labels"),
        (sk.KernelClassifier, ["x", ["x", "y"], "y"], r"y\[0\].*lists of labels"),
        (sk.KernelClassifier, [0, 1.5, 1], r"y\[1\] is 1.5.*KernelRegressor"),
        (sk.KernelClassifier, pd.Series([0, 1.5, 1], dtype=object), "KernelRegressor"),
        (sk.KernelClassifier, np.full((3, 2), 0.5), "KernelRegressor"),
        (sk.KernelClassifier, [0, 1], "3 samples and y has 2"),
        (sk.KernelRegressor, [0, None, 1], r"y\[1\] is None"),
        (sk.KernelRegressor, [0, 1, np.nan], r"y\[2\] is NaN"),
        (sk.KernelRegressor, ["x", "y", "z"], "KernelClassifier"),
        (sk.KernelRegressor, [1, [2, 3], 4], r"y\[1\]"),
        (sk.KernelRegressor, [0, 1], "3 samples and y has 2"),
    ],
)
def test_bad_targets(Model, y, message):
    with pytest.raises(ValueError, match=message):
        Model().fit(TEXTS[:3], y)


def test_random_labels_give_no_confidence():
    y = np.random.default_rng(0).integers(2, size=1500)
    model = sk.KernelClassifier().fit(random_texts(1500, 40), y)
    assert model.predict_proba(random_texts(500, 40, seed=1)).max(axis=1).mean() < 0.58


def read_parts(folder):
    return (pd.read_csv(folder / f"{part}.tsv", sep="\t", quoting=3) for part in ("train", "test"))


def test_fine_classes_of_trec_from_text_and_trees(data):
    train, test = read_parts(data / "trec")
    model = sk.KernelClassifier().fit(train[["text", "tree"]], train.fine_label)
    accuracy = model.score(test[["text", "tree"]], test.fine_label)
    assert accuracy >= 0.84


def test_calibration_on_banking77(data):
    train, test = read_parts(data / "banking")
    model = sk.KernelClassifier().fit(train.text, train.label)
    chances = model.predict_proba(test.text)
    top, right = chances.max(axis=1), model.classes_[chances.argmax(axis=1)] == test.label
    gaps = np.bincount(np.minimum(top * 15, 14).astype(int), top - right)
    assert np.abs(gaps).sum() / len(top) < 0.04


def classifier_fails(estimator):
    reason = "calibration holds out a weighted sample whole, but only some of a sample's copies"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if isinstance(estimator, sk.KernelClassifier) else {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        sk.KernelClassifier(),
        sk.KernelClassifier(sk.RBFKernel()),
        sk.KernelRegressor(),
        sk.KernelRegressor(sk.RBFKernel()),
    ],
    expected_failed_checks=classifier_fails,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


FEW = ["good film", "bad film", "great fun", "awful mess", "good fun", "bad mess"]


@pytest.mark.parametrize("direct_size", [0, 100])
@pytest.mark.parametrize("weight", [1e-8, 1e-30, 1e-320])
def test_a_tiny_weight_is_as_good_as_none(weight, direct_size, monkeypatch):
    monkeypatch.setattr("strkern._training.ridge._MAX_DIRECT_SIZE", direct_size)
    model, y = sk.KernelRegressor(weighting=None), [1, 0] * 3
    expected = model.fit(FEW[1:], y[1:]).predict(FEW)
    found = model.fit(FEW, y, [weight, 1, 1, 1, 1, 1]).predict(FEW)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_two_samples_a_class_give_probabilities_that_say_something():
    assert sk.KernelClassifier().fit(FEW[:4], [1, 0] * 2).predict_proba(FEW[:1])[0, 1] > 0.6


def test_labels_that_mix_strings_and_numbers_are_refused():
    with pytest.raises(ValueError, match="mix strings and numbers"):
        sk.KernelClassifier().fit(FEW, [["a", 1], [2], [], ["a"], [1], [2]])
