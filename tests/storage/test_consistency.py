"""`load` refuses a model whose parts are missing or do not fit each other."""

import copy
import json
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest

import strkern as sk

TEXTS = [f"{animal} {i}" for i in range(3) for animal in ("otter", "falcon", "shrimp")]
Y = np.arange(9) % 3
MODELS = {
    "classifier": (sk.KernelClassifier(keep_samples=True), TEXTS, Y),
    "binary": (sk.KernelClassifier(), TEXTS, Y == 0),
    "regressor": (sk.KernelRegressor(), TEXTS, np.eye(3)[Y]),
    "svm": (sk.KernelSVC(), TEXTS, Y),
    "perceptron": (sk.KernelPerceptron(), TEXTS, Y),
    "vectorizer": (sk.KernelVectorizer(), TEXTS, Y),
    "gram": (sk.GramTransformer(), TEXTS, Y),
    "nystroem": (sk.NystroemFeatures(), TEXTS, Y),
    "precomputed": (sk.KernelSVC("precomputed"), np.eye(9), Y),
    "numbers": (sk.KernelSVC(), pd.DataFrame({"a": Y + 1.0, "b": Y % 2}), Y),
}


@cache
def fitted(kind):
    model, X, y = MODELS[kind]
    return model.fit(X, y)


def reloaded(kind, folder, **attributes):
    model = copy.copy(fitted(kind))
    vars(model).update(attributes)
    sk.save(model, folder / "edited.strkern")
    return sk.load(folder / "edited.strkern")


@pytest.mark.parametrize(
    ("kind", "name", "change"),
    [
        ("classifier", "classes_", lambda classes: classes[1:]),
        ("classifier", "classes_", lambda classes: classes[[0, 0, 1]]),
        ("classifier", "classes_", list),
        ("classifier", "support_classes_", lambda matrix: matrix[[1]]),
        ("classifier", "support_classes_", lambda matrix: matrix[:, 1:]),
        ("classifier", "support_classes_", lambda matrix: matrix * 2.0),
        ("classifier", "support_classes_", None),
        ("classifier", "weighting_", None),
        ("classifier", "weighting_", {"class_share": 0.5}),
        ("classifier", "weighting_", {"class_share": 2.0, "pseudo_count": 1.0}),
        ("classifier", "weighting_", {"class_share": 0.5, "pseudo_count": 0.0}),
        ("classifier", "temperature_", 0.0),
        ("classifier", "temperature_", np.nan),
        ("classifier", "C_", "3"),
        ("classifier", "label_form_", "many"),
        ("classifier", "link_", np.array([[0, 1], [0, np.inf]])),
        ("classifier", "link_", [1.0]),
        ("classifier", "link_", np.array([[0.0, 1], [0, -2]])),
        ("binary", "label_form_", "lists"),
        ("regressor", "target_ndim_", 1),
        ("regressor", "intercept_", lambda intercept: intercept + np.inf),
        ("regressor", "intercept_", lambda intercept: intercept[1:]),
        ("svm", "intercept_", lambda intercept: intercept[:, None]),
        ("svm", "dual_coef_", lambda coef: coef * np.nan),
        ("svm", "dual_coef_", lambda coef: coef.astype(int)),
        ("svm", "support_", lambda support: support[1:]),
        ("svm", "support_", lambda support: support - 9),
        ("svm", "support_", lambda support: support[::-1]),
        ("svm", "support_samples_", None),
        ("perceptron", "n_iter_", -1),
        ("vectorizer", "min_df_", 0),
        ("vectorizer", "kernel_", sk.RBFKernel()),
        ("gram", "samples_", []),
        ("nystroem", "components_", lambda samples: samples[1:]),
        ("nystroem", "normalization_", lambda matrix: matrix[1:]),
        ("precomputed", "support_", lambda support: support + 1),
        ("numbers", "support_samples_", lambda vectors: vectors[:, 1:]),
        ("numbers", "support_samples_", lambda vectors: vectors * np.nan),
        ("numbers", "feature_names_in_", lambda names: names[1:]),
    ],
)
def test_a_part_that_does_not_fit_is_named(kind, name, change, tmp_path):
    is_function = callable(change) and not isinstance(change, sk.Kernel)
    value = change(getattr(fitted(kind), name)) if is_function else change
    with pytest.raises(ValueError, match=rf"edited\.strkern.*{name}"):
        reloaded(kind, tmp_path, **{name: value})


@pytest.mark.parametrize("kind", MODELS)
def test_a_missing_part_is_named(kind, tmp_path):
    reloaded(kind, tmp_path)
    with zipfile.ZipFile(tmp_path / "edited.strkern") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    names = json.loads(members["strkern.json"])["model"]["estimator"][2].keys()
    # With its samples and no _primal, it is a model of format 1.
    for name in names - {"n_features_in_", "feature_names_in_", "link_", "_primal"}:
        manifest = json.loads(members["strkern.json"])
        del manifest["model"]["estimator"][2][name]
        with zipfile.ZipFile(tmp_path / "short.strkern", "w") as archive:
            for member, content in (members | {"strkern.json": json.dumps(manifest)}).items():
                archive.writestr(member, content)
        with pytest.raises(ValueError, match=rf"short\.strkern.*has no.*{name}"):
            sk.load(tmp_path / "short.strkern")


def test_a_kernel_with_a_bad_parameter_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"edited\.strkern.*k must be"):
        reloaded("svm", tmp_path, kernel_=sk.SpectrumKernel().set_params(k=0))
    manifest = {"version": 1, "model": {"estimator": ["SpectrumKernel", {"k": 0}, {}]}}
    with zipfile.ZipFile(tmp_path / "kernel.strkern", "w") as archive:
        archive.writestr("strkern.json", json.dumps(manifest))
    with pytest.raises(ValueError, match=r"kernel\.strkern.*k must be"):
        sk.load(tmp_path / "kernel.strkern")


def test_only_some_learners_may_be_precomputed(tmp_path):
    with pytest.raises(ValueError, match="kernel_ must be a strkern kernel"):
        reloaded("gram", tmp_path, kernel_="precomputed")


def test_optional_parts_are_accepted(tmp_path):
    coef = fitted("classifier").dual_coef_.astype(np.float32)
    parts = {"dual_coef_": coef, "link_": None}
    loaded = reloaded("classifier", tmp_path, **parts)
    np.testing.assert_equal({name: getattr(loaded, name) for name in parts}, parts)


def test_a_model_with_no_support_loads(tmp_path):
    with pytest.warns(UserWarning, match="no features"):
        model = sk.KernelPerceptron().fit(pd.DataFrame({"text": ["", ""]}), [0, 1])
    sk.save(model, tmp_path / "model")
    assert sk.load(tmp_path / "model").predict([{"text": "a"}]).tolist() == [0]
