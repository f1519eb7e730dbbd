"""The columns and tables of pandas, polars and Arrow give what lists of their values give."""

import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.utils import get_tags

import strkern as sk
from strkern._core.samples import frames
from strkern._core.samples.containers import Samples

NOON = datetime(2021, 6, 1, 12, tzinfo=ZoneInfo("Asia/Tokyo"))
CELLS = {
    "integers": [2**62 + 1, None, 2**62 + 2],
    "floats": [0.5, None, 1.5],
    "texts": ["oak", None, "elm"],
    "truths": [True, None, False],
    "moments": [NOON, None, NOON + timedelta(hours=1)],
    "durations": [timedelta(hours=1), None, timedelta(days=3)],
}
COLUMNS = {
    "pandas objects": lambda cells: pd.Series(cells, dtype=object),
    "pandas array": pd.array,
    "pandas nullable": lambda cells: pd.Series(pd.array(cells)),
    "pandas index": lambda cells: pd.Index(pd.array(cells)),
    "pandas categories": lambda cells: pd.Series(pd.array(cells)).astype("category"),
    "pandas on Arrow": lambda cells: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells))),
    "polars": pl.Series,
    "Arrow": pa.array,
    "Arrow chunks": lambda cells: pa.chunked_array([pa.array(cells)[:1], pa.array(cells)[1:]]),
    "Arrow dictionary": lambda cells: pa.array(cells).dictionary_encode(),
}
TABLES = {
    "pandas": lambda columns: pd.DataFrame({name: pd.array(c) for name, c in columns.items()}),
    "polars": pl.DataFrame,
    "Arrow": pa.table,
    "Arrow batch": pa.record_batch,
}
columns = pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
tables = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
TEXTS = ["red oak", "red elm", "blue ash", "blue yew"]


@pytest.fixture(params=["with pandas", "without pandas"])
def any_install(request, monkeypatch):
    monkeypatch.setattr(frames, "find_spec", lambda _: request.param == "with pandas")


@columns
@pytest.mark.parametrize("cells", CELLS.values(), ids=CELLS)
def test_a_column_keeps_its_values(column, cells):
    assert Samples.of(column(cells)).data == cells
    assert sk.CategoryKernel()(column(cells), cells).tolist() == np.eye(3).tolist()


@tables
def test_a_table_keeps_its_values(table, any_install):
    samples = Samples.of(table(CELLS))
    assert {name: samples.column(name).data for name in CELLS} == CELLS


def test_nan_is_missing():
    for column in pl.Series([1.0, np.nan]), pa.array([1.0, np.nan]), pd.Series([1.0, np.nan]):
        assert frames.column_values(column) == [1.0, None]


@columns
@pytest.mark.parametrize("labels", [["a", "a", "b", "b"], [2**62, 2**62, 2**62 + 1, 2**62 + 1]])
def test_labels_and_weights(column, labels):
    weights = [1.0, 2.0, 3.0, 0.5]
    model = sk.KernelSVC().fit(TEXTS, column(labels), column(weights))
    plain = sk.KernelSVC().fit(TEXTS, labels, weights)
    assert model.classes_.tolist() == plain.classes_.tolist()
    assert model.decision_function(TEXTS).tolist() == plain.decision_function(TEXTS).tolist()
    assert model.score(TEXTS, column(labels), column(weights)) == plain.score(
        TEXTS, labels, weights
    )


@columns
def test_a_null_is_no_label_target_or_weight(column):
    with pytest.raises(ValueError, match=r"y\[2\] is None"):
        sk.KernelSVC().fit(TEXTS, column(["a", "b", None, "b"]))
    with pytest.raises(ValueError, match=r"y\[2\] is None"):
        sk.KernelRegressor().fit(TEXTS, column([1, 2, None, 3]))
    with pytest.raises(ValueError, match="must be finite"):
        sk.KernelSVC().fit(TEXTS, [0, 0, 1, 1], column([1, 2, None, 3]))


@tables
@pytest.mark.parametrize("other", [["x"] * 3, [0.5] * 3])
def test_blocks_in_a_table(table, other, any_install):
    blocks = table({"key": CELLS["integers"], "other": other})
    found = sk.KernelNeighbors().fit(["oak"] * 3, blocks=blocks).search(["oak"] * 3, blocks=blocks)
    assert found.query.tolist() == found.match.tolist() == [0, 1, 2]


@tables
def test_long_integers_are_stored_and_explained(table, any_install, tmp_path):
    X = table({"key": CELLS["integers"] * 2, "size": [0.5] * 6})
    sk.save(sk.KernelSVC(sk.CategoryKernel().on("key")).fit(X, [0, 1, 2] * 2), tmp_path / "model")
    model = sk.load(tmp_path / "model")
    assert model.predict(X).tolist() == [0, 1, 2] * 2
    assert [model.explain(X[i : i + 1]).label for i in range(3)] == [0, 1, 2]


def test_declared_categories_are_categories(any_install):
    codes = [f"part {i}" for i in range(30)]
    for X in (
        pl.DataFrame({"code": pl.Series(codes, dtype=pl.Categorical)}),
        pl.DataFrame({"code": pl.Series(codes, dtype=pl.Enum(codes))}),
        pa.table({"code": pa.array(range(30)).dictionary_encode()}),
    ):
        model = sk.KernelClassifier("table").fit(X, [0, 1] * 15)
        assert repr(model.kernel_) == repr(sk.CategoryKernel().on("code"))


def test_lazy_tables_are_refused():
    lazy = dd.from_pandas(pd.DataFrame({"text": TEXTS}), npartitions=2)
    for X in lazy, lazy["text"], pl.LazyFrame({"text": TEXTS}):
        with pytest.raises(TypeError, match="X is a lazy"):
            sk.KernelSVC().fit(X, [0, 0, 1, 1])
        with pytest.raises(TypeError, match="y is a lazy"):
            sk.KernelSVC().fit(TEXTS, X)


def test_lists_need_no_narwhals_and_arrow_needs_no_pandas(tmp_path):
    sk.save(sk.KernelClassifier().fit(TEXTS, [0, 0, 1, 1]).compact(), tmp_path / "model")
    code = """
import sys, strkern
class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoPandas())
strkern.load(sys.argv[1]).predict(["red"])
assert not {"narwhals", "scipy"} & sys.modules.keys()
import pyarrow as pa
from strkern._core.samples.frames import column_values
print(*column_values(pa.array([1001, None], pa.timestamp("ns", "UTC"))))
"""
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], text=True)
    assert output.strip() == "1970-01-01 00:00:00.000001+00:00 None"


def test_only_a_table_model_says_that_it_takes_missing_values():
    assert get_tags(sk.KernelRegressor("table")).input_tags.allow_nan
    assert not get_tags(sk.KernelRegressor()).input_tags.allow_nan


def test_the_samples_of_transform_are_no_metadata():
    assert list(sk.KernelNeighbors().get_metadata_routing().transform.requests) == ["blocks"]


def test_the_hour_that_comes_twice():
    seconds = [1603585800, 1603589400]
    column = pa.array([each * 10**9 for each in seconds], pa.timestamp("ns", "Europe/Oslo"))
    moments = Samples.of(column).data
    assert [moment.timestamp() for moment in moments] == seconds
    assert [moment.hour for moment in moments] == [2, 2]


@pytest.mark.parametrize("dtype", [object, "category"])
def test_labels_of_64_bits_stay_apart(dtype):
    labels = [2**63 + 1, 2**63 + 2, 7, 7]
    column = pd.Series(labels, dtype="uint64").astype(dtype)
    model = sk.KernelClassifier(sk.SpectrumKernel(2)).fit(TEXTS, column)
    assert model.classes_.tolist() == sorted(set(labels))


def test_a_column_of_fixed_arrays_gives_several_targets():
    targets = np.arange(8.0).reshape(4, 2)
    model = sk.KernelRegressor(sk.SpectrumKernel(2))
    expected = model.fit(TEXTS, targets).predict(TEXTS)
    np.testing.assert_allclose(model.fit(TEXTS, pl.Series(targets)).predict(TEXTS), expected)


def test_an_index_of_several_levels_gives_tuples():
    pairs = [("red", "oak"), ("blue", "ash")]
    assert Samples.of(pd.MultiIndex.from_tuples(pairs)).data == pairs
