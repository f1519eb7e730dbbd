"""A pickle of every public class, each as (object, samples, what it gave when it was stored)."""

import inspect
import pickle

import numpy as np
import pytest
from support import STORED

import strkern as sk

PICKLES = sorted(STORED.glob("classes-*/*.pickle"))


def test_every_public_class_is_stored():
    classes = {name for name in sk.__all__ if inspect.isclass(getattr(sk, name))}
    assert classes == {file.stem for file in PICKLES}


@pytest.mark.parametrize("file", PICKLES, ids=lambda file: file.stem)
def test_it_gives_what_it_gave(file):
    stored, X, expected = pickle.loads(file.read_bytes())
    assert type(stored) is getattr(sk, file.stem)
    if X is None:
        assert getattr(stored, "_repr_html_" if file.stem == "Explanation" else "__repr__")() == (
            expected
        )
        return
    methods = "decision_function", "transform", "predict", "__call__"
    apply = next(getattr(stored, name) for name in methods if hasattr(stored, name))
    found = apply(X)
    found = found.toarray() if hasattr(found, "toarray") else found
    # A learner sums weighted features in float32, and processors round that differently.
    is_float32 = file.stem in {"KernelClassifier", "KernelRegressor", "CompactModel"}
    np.testing.assert_allclose(found, expected, rtol=1e-6 if is_float32 else 1e-9, atol=1e-12)
