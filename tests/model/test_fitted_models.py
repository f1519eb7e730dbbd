"""A fitted model predicts from its primal weights, and is stored without its samples."""

import io
import json
import pickle
import random
import zipfile
from functools import cache

import format_twin
import numpy as np
import pandas as pd
import pytest
from support import random_texts

import strkern as sk

CARD = "4929770118463355"
WORDS = random_texts(300, 8, "abcdefghijklmnop")
TOPICS = ["refund invoice", "parcel late", "password locked"]
C, R = sk.KernelClassifier, sk.KernelRegressor


@cache
def tickets():
    """A thousand tickets. The first has a card's number, and the last three quote it."""
    generator = random.Random(0)
    y = [i % 3 for i in range(997)]
    X = [" ".join([TOPICS[k], *generator.sample(WORDS, 9)]) for k in y]
    X[0] = f"Please refund the invoice that was charged twice to my card {CARD} last week. Thanks"
    quoted = "> " + X[0][:40] + "\n> " + X[0][40:].upper()
    return [*X, f"Re: we are on it\n{quoted}", f"Any news?\n{quoted}", X[0]], [*y, 0, 0, 0]


def file_of(model):
    sk.save(model, file := io.BytesIO())
    return file.getvalue()


def reloaded(model):
    return sk.load(io.BytesIO(file_of(model)))


def weights_file(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [archive.read(name) for name in archive.namelist()]
    [weights] = [each[each.index(b"\x89STRKERN") :] for each in members if b"\x89STRKERN" in each]
    return members, weights


def revealed(model):
    """All of a stored model's bytes, decompressed, and every n-gram that it spells."""
    data = file_of(model)
    members, weights = ([], data) if isinstance(model, sk.CompactModel) else weights_file(data)
    terms = format_twin.read(weights)["terms"]
    ngrams = {"".join(ngram) for term in terms for ngram in term["nodes"]}
    return b"".join([*members, *format_twin.sections(weights)]), ngrams


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)


@pytest.mark.parametrize("Model", [C, R])
@pytest.mark.parametrize("is_compact", [False, True])
def test_a_stored_model_has_no_ticket_and_no_quoted_number(Model, is_compact):
    X, y = tickets()
    model = Model().fit(X, y)
    model = model.compact() if is_compact else model
    content, ngrams = revealed(model)
    assert "refund" in ngrams
    for stored in content, pickle.dumps(model):
        assert not any(text[:40].encode() in stored for text in [*X, CARD])
    assert not ngrams & {CARD, *(CARD[i : i + 3] for i in range(len(CARD) - 2))}


def test_the_search_finds_them_where_they_are_kept():
    X, y = tickets()
    assert X[5].encode() in revealed(C(keep_samples=True).fit(X, y))[0]
    assert CARD in revealed(C(min_df=1).fit(X, y))[1]


@pytest.mark.parametrize(("n_samples", "is_kept"), [(499, True), (500, False)])
def test_ngrams_of_one_sample_are_kept_below_500_distinct_samples(n_samples, is_kept):
    X, y = (each[:n_samples] for each in tickets())
    model = C().fit(X + X[:50], y + y[:50])
    assert (CARD in revealed(model)[1]) == is_kept
    assert CARD not in revealed(model.compact())[1]


def test_a_repeated_row_does_not_store_its_category():
    X, y = tickets()
    rows = [{"text": x, "plan": f"plan{i % 2}" if i else "unique"} for i, x in enumerate(X[:600])]
    kernel = sk.SpectrumKernel(3).on("text") + sk.CategoryKernel().on("plan")
    ngrams = revealed(C(kernel).fit([*rows, rows[0]], [*y[:600], y[0]]))[1]
    assert ngrams & {"plan0", "unique"} == {"plan0"}


def test_min_df_counts_unrelated_samples():
    X, y = tickets()
    X = [f"{text} zyxw" if i in (10, 20, 30) else text for i, text in enumerate(X)]
    kept = ["zyxw" in revealed(C(min_df=n).fit(X, y))[1] for n in (3, 4)]
    assert kept == [True, False]


@pytest.mark.parametrize("options", [{"min_df": 0}, {"min_df": 0.5}, {"keep_samples": "yes"}])
def test_bad_parameters_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        C(**options).fit(["a", "b"], [0, 1])


@pytest.mark.parametrize("Model", [C, R])
def test_scores_follow_the_documented_format(Model, simd):
    X, y = tickets()
    model = Model().fit(X[:600], y[:600])
    header = format_twin.read(weights_file(file_of(model))[1])
    new = ["", "REFUND refund refund", "字 ß late", "ab" * 90, *X[700:705]]
    expected = [format_twin.scores(header, x) for x in new] + model.intercept_
    np.testing.assert_allclose(scores(model, new), expected, atol=1e-5)


@cache
def table():
    generator = np.random.default_rng(0)
    y = np.arange(120) % 3
    frame = pd.DataFrame({
        "text": [f"{TOPICS[k]} {word}" for k, word in zip(y, WORDS, strict=False)],
        "plan": pd.Categorical(np.where(generator.random(120) < 0.8, y, 0)),
        "price": np.where(np.arange(120) % 10, y + generator.normal(size=120), np.nan),
        "tags": [[f"tag{k}", f"tag{i % 7}"] for i, k in enumerate(y)],
        "tree": [sk.Tree.parse(f"(S (N n{k}) (V v{i % 5}))") for i, k in enumerate(y)],
        "private": [f"secret {i}" for i in range(120)],
    }, index=[f"customer {i}" for i in range(120)])  # fmt: skip
    return frame, y


WITHOUT_TREES = (
    sk.SpectrumKernel(3).on("text")
    + sk.CategoryKernel().on("plan")
    + sk.NumberKernel([0, 2, 5]).on("price")
    + sk.BagKernel().on("tags")
)
KERNELS = {"primal": WITHOUT_TREES, "dual": WITHOUT_TREES + sk.SubsetTreeKernel().on("tree")}


@pytest.mark.parametrize("Model", [C, R])
@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("keep_samples", [False, True])
def test_a_loaded_model_gives_the_same_scores(Model, name, keep_samples):
    frame, y = table()
    model = Model(KERNELS[name], keep_samples=keep_samples).fit(frame, y)
    for loaded in reloaded(model), pickle.loads(pickle.dumps(model)), reloaded(reloaded(model)):
        np.testing.assert_allclose(scores(loaded, frame), scores(model, frame), atol=1e-9)
        assert bool(loaded.explain(frame.iloc[0]).examples) == keep_samples
        assert hasattr(loaded, "support_") == keep_samples
    for stored in pickle.dumps(model), b"".join(weights_file(file_of(model))[0]):
        assert b"secret" not in stored
        assert b"customer" not in stored
        assert (frame.text.iloc[1].encode() in stored) == keep_samples


@pytest.mark.parametrize("name", ["support_", "dual_coef_"])
def test_a_model_without_samples_says_how_to_keep_them(name):
    model = C().fit(["a b", "c d"], [0, 1])
    with pytest.raises(AttributeError, match="keep_samples"):
        getattr(reloaded(model), name)
    assert len(getattr(model, name))


@pytest.mark.parametrize("Model", [C, R])
@pytest.mark.parametrize("name", KERNELS)
def test_votes_and_parts_add_up_to_the_score(Model, name):
    frame, y = table()
    why = Model(KERNELS[name]).fit(frame[1:], y[1:]).explain(frame.iloc[0], n=1000)
    for entries in why.examples, why.parts:
        total = sum(entry[-1] for entry in entries) + why.intercept
        assert total == pytest.approx(why.score, abs=1e-3)


def test_a_compact_model_reads_a_table_as_the_full_one_does():
    frame, y = table()
    frame = frame[["text", "plan", "price", "tags"]]
    model = C("table").fit(frame, y)
    compact = reloaded(model.compact(min_df=1))
    gaps = frame[:30].astype({"plan": object})
    for i, column in enumerate(frame):
        gaps.loc[gaps.index[i::4], column] = None
    for X in frame, gaps, gaps[gaps.columns[::-1]]:
        np.testing.assert_allclose(scores(compact, X), scores(model, X), atol=0.15)


def test_a_model_without_samples_is_compacted_with_texts_or_a_warning():
    X = tickets()[0]
    loaded = reloaded(C().fit(X, [sum(word < "i" for word in x.split()) > 4 for x in X]))
    with pytest.warns(UserWarning, match="pass X"):
        pruned = loaded.compact(2000)
    refitted = loaded.compact(2000, X=X)
    errors = [np.abs(scores(each, X) - scores(loaded, X)).mean() for each in (refitted, pruned)]
    assert errors[0] < 0.8 * errors[1]


def test_damaged_weights_are_refused():
    data = file_of(C().fit(["a b", "c d"], [0, 1]))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert json.loads(members["strkern.json"])["version"] == 2
    with zipfile.ZipFile(damaged := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content[:-1] + b"!" if b"\x89STRKERN" in content else content)
    with pytest.raises(ValueError, match="damaged"):
        sk.load(io.BytesIO(damaged.getvalue()))


@pytest.mark.parametrize("learner", [C, R])
def test_a_min_df_that_can_drop_nothing_gets_a_warning(learner):
    with pytest.warns(UserWarning, match="min_df drops nothing under weighting=None"):
        learner(weighting=None, min_df=2).fit(TOPICS, [0, 1, 2])
