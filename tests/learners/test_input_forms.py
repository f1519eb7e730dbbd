"""A model of one column takes plain samples, and a model of plain texts takes rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import strkern as sk

TEXTS = ["win a free prize", "claim your free text", "lunch at noon?", "see you at home"]
LABELS = [1, 1, 0, 0]
WORDS = sk.SubstringKernel(max_length=2, analyzer="word")


def forms(column):
    rows = [{"id": i, column: text} for i, text in enumerate(TEXTS)]
    mixed = [*rows[:2], *TEXTS[2:]]
    return [TEXTS, np.array(TEXTS), rows, mixed, pd.DataFrame(rows), pl.DataFrame(rows)]


def fitted(learner, column):
    if column is None:
        return learner(WORDS).fit(TEXTS, LABELS)
    return learner(WORDS.on(column)).fit(pd.DataFrame({column: TEXTS, "id": range(4)}), LABELS)


@pytest.mark.parametrize("column", [None, "body"])
@pytest.mark.parametrize(
    ("learner", "method"),
    [
        (sk.KernelClassifier, "predict_proba"),
        (sk.KernelRegressor, "predict"),
        (sk.KernelSVC, "decision_function"),
        (sk.KernelPerceptron, "decision_function"),
        (sk.GramTransformer, "transform"),
        (sk.NystroemFeatures, "transform"),
        (sk.KernelVectorizer, "transform"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*n_components")
def test_every_form_gives_the_same(learner, method, column):
    apply = getattr(fitted(learner, column), method)
    first, *others = map(apply, forms(column or "text"))
    assert abs(first).max() > 0
    for other in others:
        assert other.shape == first.shape
        assert abs(other - first).max() < 1e-12


@pytest.mark.parametrize("column", [None, "body"])
def test_explain_and_score(column):
    model = fitted(sk.KernelSVC, column)
    name = column or "text"
    table = pd.DataFrame({name: TEXTS})
    expected = model.explain(TEXTS[0])
    assert expected.features
    for row in {name: TEXTS[0]}, table.iloc[0], table[:1], pl.DataFrame({name: TEXTS[:1]}):
        assert model.explain(row).parts == expected.parts
    assert {model.score(X, LABELS) for X in forms(name)} == {1.0}


def test_counts_of_the_word_text_are_no_row():
    model = sk.KernelSVC(sk.BagKernel(analyzer="word")).fit(TEXTS, LABELS)
    scores = model.decision_function(["text free", {"text": 1, "free": 1}, {"text": "text free"}])
    assert_allclose(scores, scores[0])


def test_a_sequence_is_a_row_under_a_position():
    model = sk.KernelSVC(WORDS.on(1)).fit(list(enumerate(TEXTS)), LABELS)
    assert_allclose(model.decision_function([*enumerate(TEXTS)]), model.decision_function(TEXTS))


@pytest.mark.parametrize(
    ("kernel", "samples"),
    [
        (WORDS, [text.split() for text in TEXTS]),
        (sk.LinearKernel(), np.eye(4)),
        (sk.SubtreeKernel(), [sk.Tree.parse(f"(S {word})") for word in "aabb"]),
    ],
)
def test_a_column_of_other_samples(kernel, samples):
    rows = [{"x": sample} for sample in samples]
    model = sk.KernelSVC(kernel.on("x")).fit(rows, LABELS)
    assert_allclose(model.decision_function(samples), model.decision_function(rows))


@pytest.mark.parametrize(
    ("column", "X", "message"),
    [
        ("body", [{"text": "hello"}], r"X\[0\] has no field 'body'"),
        ("body", [("hello", "spam")], r"X\[0\] has no field 'body'"),
        ("body", ["hello", None], r"X\[1\].* is None"),
        (None, [{"text": "hello"}, {"text": None}], r"X\[1\]\['text'\] is None"),
        (None, pd.DataFrame({"body": TEXTS}), r"column 'text', and this table has \['body'\]"),
    ],
)
def test_other_forms_are_refused(column, X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitted(sk.KernelSVC, column).predict(X)


def test_a_model_of_two_columns_needs_rows():
    rows = [{"a": text, "b": text} for text in TEXTS]
    model = sk.KernelSVC(WORDS.on("a") + WORDS.on("b")).fit(rows, LABELS)
    with pytest.raises(TypeError, match="needs the rows"):
        model.predict(TEXTS)


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_labels_may_be_numpys_strings_of_any_length():
    texts, labels = ["aa", "ab", "cc", "cd"], ["x", "x", "yy", "yy"]
    model = sk.KernelClassifier().fit(texts, np.array(labels, np.dtypes.StringDType()))
    assert model.predict(texts).tolist() == labels
