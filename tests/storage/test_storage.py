import datetime
import json
import pickle
import zipfile
from collections import namedtuple

import networkx as nx
import nltk
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import strkern as sk

DAY, Row = datetime.date(2020, 1, 1), namedtuple("Row", "day text")
ODD = [sk.Tree("a (b", ["", "\ud83d\ude00", "\n"]), sk.Tree("-LRB-", [")", "\0"])]
MODELS = {
    "labels": (None, ODD),
    "nltk": (None, [nltk.Tree.fromstring(text) for text in ("(A b)", "(A c)")]),
    "bytes": (None, [b"\xff", b"\0"]),
    "tokens": (sk.SubstringKernel(), [[1, ("a", 2.5), None], np.array([10, 20])]),
    "sets": (sk.BagKernel(), [{"a"}, {frozenset([1]): 2}]),
    "table": (None, pd.DataFrame({"text": ["a", "\ud800"], "day": DAY}, dtype=object)),
    "numbers": (None, pd.DataFrame({"a": [1.0, 2], "b": [3, -4]})),
    "dicts": (None, [{"text": text, "day": DAY} for text in "ab"]),
    "named": (sk.SubstringKernel().on("text"), [Row(DAY, text) for text in "ab"]),
    "nested": (sk.SetKernel(sk.SubstringKernel().on("text")), [[Row(1, text)] for text in "ab"]),
    "indexed": (None, [{1: 0.5}, {7: 1.0}]),
    "sparse": (None, sparse.eye_array(2, format="csr")),
    "networkx": (sk.WeisfeilerLehmanKernel(node_label=None), [nx.path_graph(n) for n in (2, 3)]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.strkern"


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore:The default kernel reads only")
def test_samples_of_every_kind(name, path):
    kernel, X = MODELS[name]
    model = sk.KernelPerceptron(kernel, random_state=np.random.RandomState(1)).fit(X, ["x", "y"])
    sk.save(model, path)
    loaded = sk.load(path)
    assert vars(loaded).keys() == vars(model).keys() - {"_indexes"}
    assert (loaded.decision_function(X) == model.decision_function(X)).all()
    assert loaded.predict(X).tolist() == ["x", "y"]
    assert name != "labels" or loaded.support_samples_ == ODD


def test_other_estimators(path):
    sk.save(sk.GramTransformer().fit(["ab", "b"]), path)
    assert sk.load(path).transform(["ab"])[0, 0] == 1
    sk.save(sk.KernelSVC("precomputed", class_weight={0: 2}).fit(np.eye(2), [0, 1]), path)
    assert sk.load(path).predict(np.eye(2)).tolist() == [0, 1]


def test_what_is_refused_leaves_the_old_file(path):
    path.write_text("old")
    for model in sk.FunctionKernel(min), sk.SubstringKernel(analyzer=str.split), make_pipeline():
        with pytest.raises((TypeError, ValueError), match="pickle"):
            sk.save(model, path)
    with pytest.raises(NotFittedError):
        sk.save(sk.KernelSVC(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(OSError, match=r"No space.*model\.strkern"):
        sk.save(sk.KernelSVC().fit(["a", "b"], [0, 1]), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_damage_is_refused_or_harmless(path):
    model = sk.KernelSVC().fit(["a", "b"], [0, 1])
    sk.save(model, path)
    whole, n_harmless = path.read_bytes(), 0
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="truncated"):
            sk.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            loaded = sk.load(path)
        except ValueError:
            continue
        n_harmless += 1
        assert loaded.decision_function(["a"]) == model.decision_function(["a"])
    # Nothing reads a member's date, for one, so both outcomes must have come up.
    assert 0 < n_harmless < len(whole) // 7


def test_foreign_files(path):
    for content in pickle.dumps(sk.SubstringKernel()), b"label\ttext\n":
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a strkern model"):
            sk.load(path)
    with path.open("wb") as file:
        np.savez(file, a=[1])
    with pytest.raises(ValueError, match="not a strkern model"):
        sk.load(path)


@pytest.mark.parametrize(
    ("version", "model", "message"),
    [
        (2, None, "newer"),
        (1, 3, "no model"),
        (1, {"estimator": ["save", {}, {}]}, "no strkern model"),
        (1, {"estimator": ["KernelSVC", {}, {"predict": 1}]}, "no strkern model"),
        (1, {"tree": [["a", "b"], [2, 5]]}, "not those of a tree"),
        (1, {"tree": [["a", "b"], [1, 1]]}, "not those of a tree"),
    ],
)
def test_edited_files(version, model, message, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("strkern.json", json.dumps({"version": version, "model": model}))
    with pytest.raises(ValueError, match=message):
        sk.load(path)
