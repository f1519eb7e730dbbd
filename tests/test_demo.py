"""The first thing that a newcomer sees."""

import re
import runpy

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.svm import LinearSVC
from support import ROOT

from strkern import KernelClassifier


def test_the_demo_prints_a_fair_comparison(capsys, monkeypatch):
    cross_val_predict = model_selection.cross_val_predict
    runs = []

    def recording(model, texts, labels, cv):
        predicted = cross_val_predict(model, texts, labels, cv=cv)
        runs.append((model, texts, cv, 100 * np.mean(predicted == labels)))
        return predicted

    monkeypatch.setattr(model_selection, "cross_val_predict", recording)
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    output = capsys.readouterr().out
    (ours, texts, folds, our_score), (theirs, their_texts, their_folds, their_score) = runs

    assert ours.get_params() == KernelClassifier().get_params()
    assert isinstance(theirs[-1], LinearSVC)
    assert texts == their_texts
    np.testing.assert_equal(folds, their_folds)
    assert f"{len(set(texts)):,} distinct docstrings" in output
    assert f"{len(folds)} folds" in output
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(texts)))

    printed = dict(re.findall(r"^(.*?) +accuracy ([\d.]+)%", output, re.MULTILINE))
    assert printed == {
        "strkern's KernelClassifier()": f"{our_score:.1f}",
        "word and character TF-IDF, LinearSVC": f"{their_score:.1f}",
    }
    # The two are level on this sample, so a gap means that one of them is broken.
    assert min(our_score, their_score) >= 85
    assert our_score == pytest.approx(their_score, abs=3)

    predicted, truth = re.search(r"Predicted: (\w+), .* It is from (\w+)\.", output).groups()
    assert predicted == truth
