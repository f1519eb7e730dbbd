"""Whole tables: ``kernel="table"``, unread columns, and explanations of mixed sums."""

import io
import pickle
import zipfile
from collections import namedtuple
from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from all_kernels import GRAPHS
from support import random_texts, random_trees

import strkern as sk

N = 120
RNG = np.random.default_rng(0)
y = np.arange(N) % 2
COLUMNS = {
    "note": random_texts(N, 60),
    "parse": random_trees(N),
    "colour": [["red", "blue"][label] for label in y],
    "price": (y * 5 + RNG.random(N)).tolist(),
    "flag": (RNG.random(N) < 0.5).tolist(),
    "vector": (1000 * RNG.normal(size=(N, 3))).tolist(),
    "tags": [list(text) for text in random_texts(N, 4, "xyz")],
}
ROWS = [
    {
        name: None if (i + j) % 11 == 0 else cells[i]
        for j, (name, cells) in enumerate(COLUMNS.items())
    }
    for i in range(N)
]
FORMS = {
    "dicts": lambda rows: rows,
    "dicts with gaps": lambda rows: [
        row if i == 0 else {name: cell for name, cell in row.items() if cell is not None}
        for i, row in enumerate(rows)
    ],
    "pandas": lambda rows: pd.DataFrame(rows, index=range(len(rows), 0, -1)),
    "nullable": lambda rows: pd.DataFrame(rows).convert_dtypes(),
    "polars": pl.DataFrame,
    "tuples": lambda rows: list(pd.DataFrame(rows).itertuples(index=False)),
}


def saved(model):
    file = io.BytesIO()
    sk.save(model, file)
    return io.BytesIO(file.getvalue())


def assert_adds_up(why):
    assert why.intercept + sum(share for *_, share in why.parts) == pytest.approx(why.score)


@pytest.fixture(scope="module")
def model():
    return sk.KernelClassifier("table").fit(ROWS, y)


def test_each_column_gets_a_term_of_its_kind(model):
    kinds = ["text", "tree", "category", "number", "category", "vector", "text"]
    assert model.kernel_._columns == dict(zip(COLUMNS, kinds, strict=True))
    assert model.predict([{"colour": "blue", "price": 99}, {"price": 0}]).tolist() == [1, 0]
    assert {"blue", "price ≈ 5.9"} <= {name[:11] for name, _ in model.top_features(n=4)}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_table_gives_one_model(model, form):
    X = form(ROWS)
    before = repr(X)
    own = sk.KernelClassifier("table").fit(X, y)
    expected = model.decision_function(ROWS)
    for each in own, model, sk.load(saved(own)), pickle.loads(pickle.dumps(own)):
        np.testing.assert_allclose(each.decision_function(X), expected, atol=1e-9)
    assert repr(X) == before


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["New York", "Paris"] * 20, "category"),
        (["a", "b", "c", "d"], "category"),
        ([f"name{i}" for i in range(40)], "text"),
        (["win a free prize now", "see you at home today"] * 20, "text"),
        (["(none)", "(some)"], "category"),
        ([None, None], "category"),
        ([1, "a"], "category"),
        (pd.Categorical([1, 2]), "category"),
        (pd.cut([1, 9], 2), "category"),
        (pd.period_range("2020-01", periods=2, freq="M"), "category"),
        (pd.to_timedelta([1, 2], unit="D"), "number"),
        ([time(9, 30), time(17)], "number"),
        ([7, 7], "number"),
        ([np.inf, -np.inf], "number"),
        (pd.to_datetime(["2020-01-01", "2021-06-01", None, None]), "number"),
    ],
)
def test_the_kind_of_a_column(cells, kind):
    X = pd.DataFrame({"column": cells})
    model = sk.KernelClassifier("table").fit(X, y[: len(X)])
    assert model.kernel_._columns == {"column": kind}
    np.testing.assert_allclose(sk.load(saved(model)).predict_proba(X), model.predict_proba(X))


def test_a_regressor_learns_a_curve_from_an_array():
    X = RNG.uniform(-3, 3, (600, 2))
    target = np.sin(X[:, 0]) + X[:, 1] ** 2
    assert (
        sk.KernelRegressor("table").fit(X[:500], target[:500]).score(X[500:], target[500:]) > 0.95
    )


def test_a_later_fit_forgets_the_fill_values():
    model = sk.KernelClassifier("table").fit(ROWS[:9], y[:9]).fit(["ab", "cd"], [0, 1])
    assert model.predict(["cd"]).tolist() == [1]


@pytest.mark.parametrize(("fitted", "given"), [(str, int), (str, float), (int, str), (float, str)])
def test_a_code_is_known_as_a_number_and_as_text(fitted, given):
    codes = [4150, 8020, 77]
    model = sk.KernelClassifier(sk.CategoryKernel()).fit(list(map(fitted, codes)), codes)
    np.testing.assert_allclose(
        model.decision_function(list(map(given, codes))),
        model.decision_function(list(map(fitted, codes))),
    )
    assert model.predict(list(map(given, codes))).tolist() == codes


def test_a_long_code_as_text_is_not_rounded_to_another():
    codes = [2**62, 2**62 + 1]
    model = sk.KernelClassifier(sk.CategoryKernel()).fit(codes, ["even", "odd"])
    assert model.predict(list(map(str, codes))).tolist() == ["even", "odd"]


def test_mistakes_are_named(model):
    with pytest.raises(TypeError, match=r"X\[40\]\['n'\] is 'n/a'"):
        sk.KernelClassifier("table").fit([{"n": n} for n in [*range(40), "n/a"]], y[:41])
    with pytest.raises(ValueError, match=r"X\[0\] has the fields \['Colour'\]"):
        model.predict([{"Colour": "red"}])
    with pytest.raises(ValueError, match="Rename them"):
        model.predict([{"colour": "red", "Price": 3}])
    with pytest.raises(ValueError, match="no column 'price'"):
        model.predict(pd.DataFrame(ROWS).drop(columns="price"))
    with pytest.raises(ValueError, match="is for KernelClassifier and KernelRegressor"):
        sk.KernelSVC("table").fit(ROWS, y)


@pytest.mark.parametrize("learner", [sk.KernelClassifier, sk.KernelSVC])
@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_unread_columns_get_a_warning(learner, form):
    X = form([{"text": text, "year": 2000} for text in ("ab", "cd")])
    with pytest.warns(UserWarning, match=r"ignores the columns \['year'\].*\"table\""):
        learner().fit(X, [0, 1])


Row = namedtuple("Row", ["secret", "text"])
PRIVATE = [Row("hunter2", text) for text in ("ab", "cd", "abc")]


@pytest.mark.parametrize(
    ("X", "column"),
    [
        (pd.DataFrame(PRIVATE), "text"),
        (pd.DataFrame(PRIVATE), -1),
        ([row._asdict() for row in PRIVATE], "text"),
        (PRIVATE, "text"),
        ([tuple(row) for row in PRIVATE], 1),
        (np.array(PRIVATE), 1),
    ],
)
@pytest.mark.parametrize(
    "learner", [sk.KernelClassifier, sk.KernelSVC, sk.KernelNeighbors, sk.NystroemFeatures]
)
def test_a_file_holds_only_the_columns_that_are_read(X, column, learner):
    model = learner(sk.SubstringKernel().on(column)).fit(X, [0, 1, 0])
    with zipfile.ZipFile(saved(model)) as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    assert b"hunter2" not in contents.replace(b"\0", b"")
    method = "decision_function" if hasattr(model, "predict") else "transform"
    assert (getattr(sk.load(saved(model)), method)(X) != getattr(model, method)(X)).sum() == 0


@pytest.mark.parametrize("learner", [sk.KernelClassifier, sk.KernelSVC])
@pytest.mark.parametrize(
    ("term", "column"),
    [
        (sk.RBFKernel(gamma=1e-7).on("vector"), "vector"),
        (0.1 * sk.RBFKernel(sk.LinearKernel().on(["price"])), "price"),
        (sk.SubsequenceKernel().on("note"), "note"),
        (sk.WeisfeilerLehmanKernel().on("graph"), "graph"),
        (sk.CategoryKernel().on("flag") * sk.BagKernel().on("tags"), ("flag", "tags")),
    ],
)
def test_a_term_that_cannot_be_split_hides_no_other(learner, term, column):
    X = pd.DataFrame(COLUMNS)[2:22].assign(graph=GRAPHS[2:22])
    model = learner(sk.CategoryKernel().on("colour") + term).fit(X, y[2:22])
    why = model.explain(X.iloc[1])
    assert [part[:2] for part in why.parts] == [("colour", 0), (column, None)]
    assert_adds_up(why)
    assert why.features == [("blue", pytest.approx(why.parts[0][2]))]
    assert [feature for feature, _ in model.top_features()] == ["blue"]
    assert "terms that cannot be split" in repr(why)


def test_a_whole_table_is_explained(model):
    for row in ROWS[:11]:
        assert_adds_up(model.explain(row))
    assert "price is missing" in dict(model.explain({"colour": "red"}, n=50).features)


def test_the_lowest_features_are_the_top_ones_of_the_other_class():
    texts = ["win a prize", "win cash", "see you", "see me"]
    full = sk.KernelClassifier().fit(texts, [1, 1, 0, 0])
    for model in full, full.compact():
        lowest = model.top_features(1, 3, lowest=True)
        assert lowest == [(feature, -weight) for feature, weight in model.top_features(0, 3)]
        assert len(lowest) == 3


def test_examples_are_shown_by_the_start_of_their_text():
    texts = ["<b>win</b>\x1b a\nprize " + "x" * 100, "see you"]
    why = sk.KernelClassifier().fit(texts, [1, 0]).explain("win")
    assert "#0 <b>win</b>\\x1b a prize " + "x" * 39 + "…\n" in repr(why)
    assert "#0 &lt;b&gt;win" in why._repr_html_()


def test_a_model_of_an_array_reads_a_table_by_position():
    X = pd.DataFrame(ROWS)[["note", "flag", "price"]]
    model = sk.KernelClassifier("table").fit(X.to_numpy(), y)
    assert np.array_equal(model.decision_function(X), model.decision_function(X.to_numpy()))
    assert "1 is True" in dict(model.explain(("", True, 0), n=9).features)
