"""scikit-learn's conventions for labels, tables and output containers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import strkern as sk
from strkern._core.samples import frames

TEXTS = [f"{animal} {i}" for i in range(4) for animal in ("otter", "falcon", "shrimp")]
Y = np.arange(12) % 3
MATRIX = np.column_stack([Y == 0, Y < 2, Y == 1]) * 1
SIGNS = 2 * MATRIX - 1
TABLE = pd.DataFrame({"text": TEXTS, "note": TEXTS[::-1], "year": 2000})
CLASSIFIERS = [sk.KernelClassifier, sk.KernelSVC, sk.KernelPerceptron]
OTHERS = [sk.KernelRegressor, sk.KernelVectorizer, sk.GramTransformer, sk.NystroemFeatures]
estimators = pytest.mark.parametrize("Estimator", CLASSIFIERS + OTHERS)
KERNEL = sk.SpectrumKernel(2)


def output(model, X):
    values = (getattr(model, "transform", None) or model.predict)(X)
    return (values.toarray() if sparse.issparse(values) else values).tolist()


@pytest.mark.parametrize(
    "form", [np.array, np.float32, np.ndarray.tolist, pd.DataFrame, lambda y: y.astype(object)]
)
def test_a_matrix_of_signs_is_learned_like_one_of_zeros_and_ones(form, tmp_path):
    sk.save(sk.KernelClassifier().fit(TEXTS, form(SIGNS)), tmp_path / "model")
    model = sk.load(tmp_path / "model")
    expected = sk.KernelClassifier().fit(TEXTS, MATRIX).decision_function(TEXTS)
    np.testing.assert_array_equal(model.decision_function(TEXTS), expected)
    assert accuracy_score(SIGNS, model.predict(TEXTS)) == 1
    assert model.score(TEXTS, form(SIGNS)) == model.score(TEXTS, MATRIX) == 1
    assert model.score(TEXTS[::-1], form(SIGNS)) == pytest.approx(1 / 3)
    assert model.score(TEXTS[::-1], form(SIGNS), sample_weight=Y == 1) == 1


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, pl.DataFrame])
def test_other_columns_are_sets_of_labels_with_a_warning(form):
    y = np.column_stack([Y, Y + 5])
    with pytest.warns(UserWarning, match="set of labels") as caught:
        model = sk.KernelClassifier().fit(TEXTS, form(y))
    assert caught[0].filename == __file__
    assert model.predict(TEXTS) == y.tolist()
    assert model.score(TEXTS, form(y)) == 1
    assert sk.KernelClassifier().fit(TEXTS, y.tolist()).predict(TEXTS) == y.tolist()
    with pytest.raises(ValueError, match="only KernelClassifier"):
        sk.KernelSVC().fit(TEXTS, form(y))


@pytest.mark.parametrize("Classifier", CLASSIFIERS)
@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, lambda y: [[label] for label in y]])
def test_a_final_nul_makes_another_label(Classifier, form, tmp_path):
    labels = ["x" + "\0" * k for k in Y]
    sk.save(Classifier().fit(TEXTS, form(labels)), tmp_path / "model")
    model = sk.load(tmp_path / "model")
    assert model.predict(TEXTS).tolist() == labels
    assert model.score(TEXTS, form(labels)) == 1
    assert model.score(TEXTS, form(["x"] * 12)) == pytest.approx(1 / 3)


@estimators
@pytest.mark.parametrize("library", ["pandas", "polars", "polars alone"])
@pytest.mark.filterwarnings("ignore:The default kernel reads only")
def test_a_table_sets_its_width_and_names(Estimator, library, monkeypatch, tmp_path):
    monkeypatch.setattr(frames, "find_spec", lambda _: library != "polars alone")
    table = TABLE if library == "pandas" else pl.DataFrame(TABLE.to_dict("list"))
    sk.save(Estimator().fit(table, Y), tmp_path / "model")
    model = sk.load(tmp_path / "model")
    assert model.n_features_in_ == 3
    assert model.feature_names_in_.tolist() == ["text", "note", "year"]
    assert not {"n_features_in_", "feature_names_in_"} & vars(model.fit(TEXTS, Y)).keys()


@estimators
@pytest.mark.filterwarnings("ignore:The default kernel reads only")
def test_columns_chosen_by_name_may_stand_anywhere(Estimator):
    model = Estimator().fit(TABLE, Y)
    for X in TABLE[["text"]], TABLE.iloc[:, ::-1], TABLE.assign(more=1), TABLE.to_dict("records"):
        assert output(model, X) == output(model, TABLE)


@pytest.mark.filterwarnings("ignore:The default kernel reads only")
def test_names_that_are_not_all_strings_set_only_the_width():
    model = sk.KernelSVC().fit(TABLE.rename(columns={"year": 7}), Y)
    assert model.n_features_in_ == 3
    assert not hasattr(model, "feature_names_in_")


@estimators
def test_a_column_chosen_by_position_may_be_renamed_but_not_moved(Estimator):
    model = Estimator(KERNEL.on(0)).fit(TABLE, Y)
    for X in TABLE[["text", "year"]], TABLE.add_prefix("new "), TABLE.to_numpy():
        assert output(model, X) == output(model, TABLE)
    for X in TABLE[["note", "text"]], TABLE[["note"]], TABLE.assign(id="a")[["id", "text"]]:
        with pytest.raises(ValueError, match=r"Column 0 of X is .* it was 'text'"):
            output(model, X)


@pytest.mark.parametrize(
    "kernel",
    [
        sk.LinearKernel().on([-1]),
        sk.RBFKernel(sk.LinearKernel().on([0, 1])),
        sk.LinearKernel() + sk.LinearKernel().on(["a"]),
    ],
)
def test_positions_are_found_inside_a_kernel(kernel):
    table = pd.DataFrame({"a": Y + 1.0, "b": 5.0 - Y})
    model = sk.KernelSVC(kernel).fit(table, Y)
    with pytest.raises(ValueError, match="by position"):
        model.predict(table[["b", "a"]])


def test_the_columns_of_a_precomputed_table_keep_their_order():
    gram = pd.DataFrame(KERNEL(TEXTS), columns=TEXTS)
    model = sk.KernelSVC("precomputed").fit(gram, Y)
    assert model.feature_names_in_.tolist() == TEXTS
    assert output(model, gram) == output(model, gram.to_numpy()) == Y.tolist()
    with pytest.raises(ValueError, match="by position"):
        model.predict(gram[TEXTS[::-1]])
    assert not hasattr(model.fit(gram.to_numpy(), Y), "feature_names_in_")


def test_the_vectorizer_stays_sparse():
    pipeline = make_pipeline(sk.KernelVectorizer(), LinearSVC())
    with sklearn.config_context(transform_output="pandas"):
        assert pipeline.fit(TEXTS, Y).score(TEXTS, Y) == 1
    for container in "default", "pandas":
        fitted = clone(pipeline).set_output(transform=container).fit(TEXTS, Y)
        assert sparse.issparse(fitted[0].transform(TEXTS))
