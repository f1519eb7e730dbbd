import io
import json
import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import format_twin
import numpy as np
import pandas as pd
import pytest
from support import ROOT, random_texts

import strkern as sk

N = 240
K = np.arange(N) % 12
TEXTS = [
    f"{x} {'klmnopqrstuv'[k] * 3}" for x, k in zip(random_texts(N, 30, "abcé字 ,"), K, strict=True)
]
NEW = ["", " ", "ABAB abab KKK kkk", "Xyz ß字 e\u0301 lll_9", "a" * 200, *TEXTS[:5]]
MATRIX = np.column_stack([K < 4, K % 2, K % 5 == 0]) * 1
C, R = sk.KernelClassifier, sk.KernelRegressor
TWO_COLUMNS = 2 * sk.SpectrumKernel(3, counting="presence").on("a") + sk.SpectrumKernel(2).on("b")
CASES = {
    "two": (C(), K % 2 == 0),
    "twelve": (C(), [f"class {k}" for k in K]),
    "several": (C(), MATRIX),
    "lists": (C(), [[f"tag{j}" for j in np.flatnonzero(row)] for row in MATRIX]),
    "unweighted": (C(sk.SubstringKernel(max_length=4, decay=0.7), weighting=None), K % 3),
    "raw": (C(1e6 * sk.SubstringKernel(min_length=2, max_length=3, normalize=False)), K % 3),
    "minima": (C(sk.SubstringKernel(max_length=20, counting="intersection")), K % 3),
    "loose": (C(sk.SubstringKernel(max_length=4, lowercase="loose")), K % 3),
    "columns": (C(TWO_COLUMNS, weighting="idf"), K % 3),
    "regressor": (R(), 1e6 + 1e4 * K),
    "targets": (R(weighting=None), MATRIX * [1, 1e-3, 50]),
}
cases = pytest.mark.parametrize("name", CASES)


def samples(name, texts):
    return [{"a": x, "b": x[::-1]} for x in texts] if name == "columns" else texts


@cache
def fitted(name):
    model, y = CASES[name]
    return model.fit(samples(name, TEXTS), y), model.compact()


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)


def file_of(model):
    sk.save(model, file := io.BytesIO())
    return file.getvalue()


def ngrams_of(model):
    terms = format_twin.read(file_of(model))["terms"]
    return {"".join(ngram) for term in terms for ngram in term["nodes"]}


@cases
def test_scores_follow_the_documented_format(name, simd):
    compact, X = fitted(name)[1], samples(name, NEW)
    header = format_twin.read(file_of(compact))
    expected = [format_twin.scores(header, x) for x in X]
    np.testing.assert_allclose(scores(compact, X), expected, rtol=1e-6, atol=1e-6)


@cases
def test_it_predicts_as_the_full_model_does(name):
    full, compact = fitted(name)
    cues = [f" {'klmnopqrstuv'[k] * 3}" for k in K]
    X = samples(name, list(map(str.__add__, random_texts(N, 30, "abcé字 ,", seed=1), cues)))
    expected, found = scores(full, X), scores(compact, X)
    assert (np.abs(found - expected).mean(axis=0) < 0.3 * expected.std(axis=0)).all()
    assert compact.score(X, CASES[name][1]) > full.score(X, CASES[name][1]) - 0.05
    assert type(compact.predict(X)) is type(full.predict(X))
    assert np.shape(compact.predict([]))[0] == 0
    for member in "classes_", "predict_proba", "decision_function":
        assert hasattr(compact, member) == hasattr(full, member)
    if hasattr(full, "classes_"):
        assert compact.classes_.dtype == full.classes_.dtype
        assert np.abs(compact.predict_proba(X) - full.predict_proba(X)).mean() < 0.05


@cases
def test_explanations_add_up(name):
    compact = fitted(name)[1]
    label = compact.classes_[-1] if hasattr(compact, "classes_") else len(compact.intercept_) - 1
    for x in samples(name, NEW[:6]):
        why = compact.explain(x, label, n=10_000)
        assert why.score == pytest.approx(scores(compact, [x])[0, -1])
        for entries in why.parts, why.features:
            assert sum(entry[-1] for entry in entries) + why.intercept == pytest.approx(why.score)
        assert why.examples == []
        assert why._repr_html_()


def test_top_features_are_the_cue():
    [(feature, weight)] = fitted("twelve")[1].top_features("class 2", n=1)
    assert "mm" in "".join(feature)
    assert weight > 0


@pytest.mark.parametrize("max_bytes", [1200, 3000, 20_000])
def test_the_file_has_the_size_asked_for(max_bytes):
    compact = fitted("twelve")[0].compact(max_bytes)
    assert 0.85 * max_bytes < len(file_of(compact)) <= max_bytes
    assert compact.score(TEXTS, CASES["twelve"][1]) > 0.9


def test_rare_ngrams_are_left_out_and_copies_count_once():
    X = [*TEXTS, "pin zyxw", "PIN ZYXW", "pin zyxw", "one wwxx", "two wwxx"]
    model = C().fit(X, [*K % 2, 0, 0, 0, 1, 1])
    kept = [{"zyxw", "wwxx"} & ngrams_of(model.compact(min_df=n)) for n in (1, 2, 3)]
    assert kept == [{"zyxw", "wwxx"}, {"wwxx"}, set()]


def test_sample_weights_outlive_storage_and_compacting():
    X, y = TEXTS + TEXTS, np.append(K % 2, 1 - K % 2)
    for trusted in 0, 1:
        model = C(keep_samples=True).fit(X, y, np.repeat([1, 0.01] if trusted else [0.01, 1], N))
        compact = sk.load(io.BytesIO(file_of(model))).compact()
        assert compact.score(TEXTS, K % 2) == pytest.approx(trusted, abs=0.02)
        assert file_of(compact) == file_of(model.compact())


def test_threads_and_containers_change_nothing():
    compact, X = fitted("twelve")[1], TEXTS * 3
    expected = np.vstack([compact.decision_function([x]) for x in X])
    forms = [X, np.array(X), pd.Series(X), pd.DataFrame({"text": X}), [{"text": x} for x in X]]
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(compact.decision_function, forms):
            np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(scores(pickle.loads(pickle.dumps(compact)), X), expected)
    one, three = (C(n_threads=n).fit(X, np.tile(K, 3)).compact(9000) for n in (1, 3))
    assert file_of(one) == file_of(three)


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (sk.SpectrumKernel() + sk.SubsequenceKernel(), TEXTS, r"SubsequenceKernel\(\)"),
        (sk.SubstringKernel(), TEXTS, "no max_length"),
        (sk.SpectrumKernel(1, analyzer=str.split), TEXTS, "function"),
    ],
)
def test_other_terms_are_named(kernel, X, message):
    with pytest.raises(TypeError, match=message):
        C(kernel).fit(X[:9], K[:9] % 2).compact()


def test_bad_arguments():
    full, compact = fitted("two")
    with pytest.raises(ValueError, match="too small"):
        full.compact(100)
    for bad in None, 3.5, b"bytes":
        with pytest.raises(TypeError, match=r"X\[1\] is"):
            compact.predict(["fine", bad])
    with pytest.raises(TypeError, match="list of samples"):
        compact.predict("one text")


def test_a_model_with_nothing_to_keep_gives_its_intercepts():
    compact = C().fit(["a", "b", "c"], [0, 1, 1]).compact(min_df=4)
    assert compact.predict(["a"]).tolist() == [1]


def test_any_damage_is_refused():
    data = file_of(fitted("twelve")[0].compact(1500))
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]:
            with pytest.raises(ValueError, match=r"truncated|damaged|not a strkern model"):
                sk.load(io.BytesIO(damaged))


def test_edits_that_keep_the_checksum_are_refused_or_harmless():
    """Fuzzes the loader and the scorer. `make sanitize` runs it with their bounds checked."""
    rng, n_loaded = random.Random(0), 0
    whole = list(format_twin.sections(file_of(fitted("twelve")[0].compact(2500))))
    values = list(re.finditer(rb'-?\d[\d.e-]*|"[^"]*"|true|false', whole[0]))
    for _ in range(1500):
        parts, index = list(whole), rng.choice([0, rng.randrange(len(whole))])
        start = rng.randrange(len(parts[index]))
        stop, new = start + rng.choice([0, 1, 1, 1, 9]), bytes([rng.choice([0, 1, 2, 200, 255])])
        if index == 0:
            start, stop = rng.choice(values).span()
            new = rng.choice([b"-1", b"0", b"1e999", b"NaN", b'""', b"null", b"[]", b"99999999999"])
        parts[index] = parts[index][:start] + new + parts[index][stop:]
        try:
            model = sk.load(io.BytesIO(format_twin.join(parts)))
        except ValueError:
            continue
        n_loaded += 1
        assert np.isfinite(model.predict_proba(NEW)).all()
    assert 100 < n_loaded < 1400


@pytest.mark.parametrize("token", [{}, {"a": 1}, "hat", "red"])
def test_a_token_that_is_unhashable_or_repeated_is_refused(token):
    words = sk.SpectrumKernel(1, analyzer="word")
    compact = C(words).fit(["red hat", "red cap", "blue hat", "blue cap"], [0, 0, 1, 1]).compact()
    header, *arrays = format_twin.sections(file_of(compact))
    header = json.loads(header)
    header["terms"][0]["vocabulary"][:2] = [token, token]
    with pytest.raises(ValueError, match="damaged"):
        sk.load(io.BytesIO(format_twin.join([json.dumps(header).encode(), *arrays])))


@pytest.mark.parametrize("lowercase", ["Loose", "", None, 1, ["loose"]])
def test_an_unknown_lowercase_is_refused(lowercase):
    header, *arrays = format_twin.sections(file_of(fitted("loose")[1]))
    header = json.loads(header)
    assert header["terms"][0]["lowercase"] == "loose"
    header["terms"][0]["lowercase"] = lowercase
    with pytest.raises(ValueError, match="damaged"):
        sk.load(io.BytesIO(format_twin.join([json.dumps(header).encode(), *arrays])))


def test_the_manual_s_handler_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sk.save(fitted("two")[1], "router.strkern")
    page, names = (ROOT / "docs" / "serving.md").read_text("utf-8"), {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    request = {"wsgi.input": io.BytesIO(b"kkk"), "CONTENT_LENGTH": "3"}
    [body] = names["application"](request, lambda *_: None)
    assert json.loads(body)["true"] > 0.5


def test_a_numpy_flag_is_stored_as_a_plain_one():
    flags = True, np.True_
    models = [C(sk.SpectrumKernel(2, lowercase=flag)).fit(TEXTS, K % 2) for flag in flags]
    assert len({pickle.dumps(model.compact()) for model in models}) == 1


@pytest.mark.parametrize("name", ["predict", "predict_proba", "decision_function"])
def test_a_method_can_be_sent_to_another_process(name):
    method = getattr(fitted("two")[1], name)
    assert np.array_equal(pickle.loads(pickle.dumps(method))(NEW), method(NEW))
