"""Learners of every kind that an earlier release stored, each as a model file and as a pickle."""

import pickle

import numpy as np
import pytest
from support import STORED

import strkern as sk

PICKLES = sorted(STORED.glob("learners-*/*.pickle"))


@pytest.mark.parametrize("form", ["pickle", "model file"])
@pytest.mark.parametrize("file", PICKLES, ids=lambda file: file.stem)
def test_it_gives_what_it_gave(file, form):
    model, X, stored = pickle.loads(file.read_bytes())
    if form == "model file":
        model = sk.load(file.with_suffix(".strkern"))
    scores = getattr(model, "decision_function", model.predict)(X)
    np.testing.assert_allclose(scores, stored["scores"], rtol=1e-9, atol=1e-12)
    if stored["probabilities"] is not None:
        np.testing.assert_allclose(model.predict_proba(X), stored["probabilities"], rtol=1e-9)

    explanation, expected = model.explain(X[0], 1, n=3), stored["explanation"]
    assert expected._repr_html_().startswith("<div")
    assert dict(explanation.examples) == pytest.approx(dict(expected.examples))
    if expected.parts is not None:
        shares = [share for *_, share in expected.parts]
        assert [share for *_, share in explanation.parts] == pytest.approx(shares, abs=1e-9)
        assert dict(explanation.features) == pytest.approx(dict(expected.features))
