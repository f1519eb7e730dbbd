"""With many outputs an expansion keeps to bounded memory, and gives the same answers."""

import pickle

import numpy as np
import pytest
from support import random_texts, random_trees, without_fallbacks

import strkern as sk
from strkern._core import counted, expansion
from strkern._core.counted import FeatureExpansion
from strkern._core.features.space import LevelSpace

N, N_CLASSES = 36, 9
TEXTS, TREES = random_texts(N + 4, 16, "abcd "), random_trees(N + 4)


def has_features(index):
    return isinstance(index, FeatureExpansion)


def has_levels(index):
    return has_features(index) and isinstance(index.features.terms[0].space, LevelSpace)


CASES = {
    "substring": (sk.SubstringKernel(max_length=4, decay=0.7), TEXTS, has_features),
    "unbounded": (sk.SubstringKernel(max_length=None, decay=0.7), TEXTS, has_features),
    "presence": (sk.SpectrumKernel(2, counting="presence", normalize=False), TEXTS, has_features),
    "minima": (sk.SubstringKernel(max_length=None, counting="intersection"), TEXTS, has_levels),
    "bag-minima": (sk.BagKernel(analyzer="char", counting="intersection"), TEXTS, has_levels),
    "subtree": (sk.SubtreeKernel(), TREES, None),
}


def answers(model, Z):
    found = {"scores": dict(np.ndenumerate(model.decision_function(Z)))}
    for label in (0, N_CLASSES - 1):
        found["top", label] = dict(model.top_features(label, n=10_000 if is_listed(model) else 8))
        for i, z in enumerate(Z[-5:]):
            why = model.explain(z, label, n=10_000 if is_listed(model) else 8)
            total = why.intercept + sum(share for *_, share in why.parts)
            assert total == pytest.approx(found["scores"][len(Z) - 5 + i, label], abs=1e-9)
            found["features", label, i] = dict(why.features)
            found["parts", label, i] = {position: share for _, position, share in why.parts}
    return found


def is_listed(model):
    return model.kernel_._has_features


@pytest.mark.parametrize("name", CASES)
def test_the_bounded_path_gives_the_same_answers(name, monkeypatch):
    kernel, Z, is_bounded = CASES[name]
    model = sk.KernelSVC(kernel).fit(Z[:N], np.arange(N) % N_CLASSES)
    stored, support, coef = pickle.dumps(model), model.support_samples_, model.dual_coef_
    with monkeypatch.context() as patch:
        patch.setattr(counted, "_FEW_OUTPUTS", N_CLASSES)
        assert not (is_bounded and is_bounded(kernel.expansion(support, coef)._expansion))
        expected = answers(pickle.loads(stored), Z)

    monkeypatch.setattr(expansion, "_SMALL_INDEX_BYTES", 0)
    monkeypatch.setattr(expansion, "_INDEX_BYTES_PER_SYMBOL", 0)
    assert (is_bounded or has_features)(kernel.expansion(support, coef)._expansion)
    with without_fallbacks():
        found = answers(bounded := pickle.loads(stored), Z)
        scores = bounded.decision_function(Z)
    np.testing.assert_allclose(scores, kernel(Z, support) @ coef.T + model.intercept_, atol=1e-10)
    for part, values in expected.items():
        for key in {*values, *found[part]}:
            assert found[part].get(key, 0) == pytest.approx(values.get(key, 0), abs=1e-9), (
                part,
                key,
            )


def test_both_paths_list_the_same_ties_under_minima(monkeypatch):
    kernel = sk.SubstringKernel(max_length=None, counting="intersection")
    model = sk.KernelSVC(kernel).fit(TEXTS[:N], np.arange(N) % N_CLASSES)
    bounded = pickle.loads(pickle.dumps(model))
    expected = dict(model.top_features(8, n=10_000))
    monkeypatch.setattr(expansion, "_SMALL_INDEX_BYTES", 0)
    monkeypatch.setattr(expansion, "_INDEX_BYTES_PER_SYMBOL", 0)
    assert dict(bounded.top_features(8, n=10_000)).keys() == expected.keys()
