"""Models and indexes of earlier releases. Few imports, since these also run under emulation."""

import json
import pickle

import numpy as np
import pytest
from support import STORED

import strkern as sk


@pytest.mark.parametrize(
    "file", [*STORED.glob("*.strkern"), *STORED.glob("*.pickle")], ids=lambda file: file.name
)
def test_models_of_earlier_releases(file):
    expected = json.loads((STORED / "scores.json").read_text())[file.stem]
    model = sk.load(file) if file.suffix == ".strkern" else pickle.loads(file.read_bytes())
    np.testing.assert_allclose(model.decision_function(expected["X"]), expected["scores"])


def test_a_compact_model_gives_what_it_gave():
    expected = json.loads((STORED / "compact-v1" / "scores.json").read_text())
    compact = sk.load(STORED / "compact-v1" / "model.strkern")
    np.testing.assert_allclose(compact.decision_function(expected["X"]), expected["scores"])


@pytest.mark.parametrize("file", sorted(STORED.glob("models-v2/*")), ids=lambda file: file.name)
def test_models_of_version_2(file):
    expected = json.loads((STORED / "scores-v2.json").read_text())
    model = sk.load(file) if file.suffix == ".strkern" else pickle.loads(file.read_bytes())
    scores = getattr(model, "decision_function", model.predict)(expected["X"])
    np.testing.assert_allclose(scores, expected[file.stem], atol=1e-6)


def test_a_model_of_a_whole_table_gives_what_it_gave():
    X, expected = pickle.loads((STORED / "whole-table-v1" / "scores.pickle").read_bytes())
    model = sk.load(STORED / "whole-table-v1" / "model.strkern")
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-9)


def test_an_index_finds_what_a_new_one_finds():
    names = ["Acme Corp.", "Société Générale", "Initech", "ACME corp", "Acme Corporation"]
    countries = ["US", "FR", None, "GB", "US"]
    expected = sk.KernelNeighbors().fit(names, blocks=countries).search(names, blocks=countries)
    found = sk.load(STORED / "index-v1" / "index.strkern").search(names, blocks=countries)
    assert [each.tolist() for each in found] == [each.tolist() for each in expected]
