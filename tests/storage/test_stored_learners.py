"""Learners of every kind that an earlier release stored, each as a model file and as a pickle."""

import pickle

import numpy as np
import pytest
from support import STORED

import strkern as sk

PICKLES = sorted(STORED.glob("learners-*/*.pickle"))


@pytest.mark.parametrize("form", ["pickle", "model file"])
@pytest.mark.parametrize("file", PICKLES, ids=lambda file: file.stem)
def test_it_gives_what_it_gave(file, form, simd):
    model, X, stored = pickle.loads(file.read_bytes())
    if form == "model file":
        model = sk.load(file.with_suffix(".strkern"))
    # Weighted features are summed in float32, whose last digit depends on fused multiply-adds.
    is_weighted = getattr(model, "weighting", None) is not None
    rtol, atol = (1e-6, 1e-7) if is_weighted else (1e-9, 1e-12)
    scores = getattr(model, "decision_function", model.predict)(X)
    np.testing.assert_allclose(scores, stored["scores"], rtol=rtol, atol=atol)
    if stored["probabilities"] is not None:
        np.testing.assert_allclose(model.predict_proba(X), stored["probabilities"], rtol=rtol)

    explanation, expected = model.explain(X[0], 1, n=3), stored["explanation"]
    assert expected._repr_html_().startswith("<div")
    assert dict(explanation.examples) == pytest.approx(dict(expected.examples))
    if expected.parts is not None:
        shares = [share for *_, share in expected.parts]
        assert [share for *_, share in explanation.parts] == pytest.approx(shares, abs=rtol)
        assert dict(explanation.features) == pytest.approx(dict(expected.features))
