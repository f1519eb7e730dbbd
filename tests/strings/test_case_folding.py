"""lowercase="fold": what it equates, and that explanations still point into the original text."""

import html
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from twins import plain_fold

import strkern as sk
from strkern._core.samples.case import convert_case, original_spans

LETTERS = "aeIiİıįßẞﬁﬃǰΣςαιᾳᾼᾷΐ™㎒½´ͺÅ가각ㄱㅏㄳｶ\uff9eﷺ𝐈𝚤 ,<"
MARKS = "\u0301\u0302\u0307\u0323\u0328\u0342\u0344\u0345\u05b0\u0f73"
COMPOSING_LETTERS = "\u1100\u1161\u11a8\u0bc6\u0bbe"
TEXTS = st.text(st.sampled_from(LETTERS + 3 * MARKS + 2 * COMPOSING_LETTERS), max_size=12)
FORMS = ["NFC", "NFD", "NFKC", "NFKD"]


def fold(text):
    return convert_case([text], "fold")[0]


def plain_spans(text):
    """Cut between letters wherever the two sides fold alone as they do together."""
    cuts = [
        i
        for i in range(1, len(text))
        if not unicodedata.combining(unicodedata.normalize("NFKD", text[i])[0])
        and plain_fold(text[:i]) + plain_fold(text[i:]) == plain_fold(text)
    ]
    spans = []
    for start, stop in zip([0, *cuts], [*cuts, len(text)], strict=True):
        whole = plain_fold(text[start:stop])
        if whole == "".join(map(plain_fold, text[start:stop])):
            spans += [(i, i + 1) for i in range(start, stop) for _ in plain_fold(text[i])]
        else:
            spans += [(start, stop)] * len(whole)
    return spans


@pytest.mark.parametrize(
    ("spellings", "folded"),
    [
        (["Maße", "MASSE", "MAẞE"], "masse"),
        (["İ", "ı", "I", "I\u0307", "İ".lower(), "İ\u0307", "𝚤"], "i"),
        (["İ\u0328", "I\u0328\u0307", "Į"], "į"),
        (["É", "e\u0301"], "é"),
        (["Ż", "z\u0307"], "ż"),
        (["ΟΔΟΣ", "οδος"], "οδοσ"),
        (["ᾷ", "ᾷ".title(), "ᾷ".upper()], "ᾶι"),
        (["Ｏﬃce™"], "officetm"),
        (["\u1100\u1161\u11a8"], "각"),
        (["A\ud800"], "a\ud800"),
    ],
)
def test_spellings_of_one_text(spellings, folded):
    assert convert_case(spellings, "fold") == [folded] * len(spellings)


@given(TEXTS | st.lists(st.integers(0, 0x2FFF).map(chr)).map("".join))
@example("α\u0345\u0302")
@example("İ\u05b0")
@example("É" + "\u0301\u0302\u0323" * 400 + "½")
def test_folding_is_its_twin_and_ignores_the_normal_form(text):
    folded = fold(text)
    assert folded == plain_fold(text) == fold(folded)
    assert {fold(unicodedata.normalize(form, text)) for form in FORMS} == {folded}


@given(TEXTS)
def test_spans_are_their_twins(text):
    assert original_spans(text, "fold") == plain_spans(text)
    assert original_spans(text, True) == [(i, i + 1) for i, c in enumerate(text) for _ in c.lower()]


@pytest.mark.parametrize(
    "make", [sk.SubstringKernel, sk.SpectrumKernel, sk.SubsequenceKernel, sk.BagKernel]
)
@pytest.mark.parametrize("analyzer", ["char", "word", str.split])
def test_a_kernel_reads_the_folded_texts(make, analyzer):
    X = ["Die Straße ist ﬁx", "DIE STRASSE IST FIX", "die STRASSE İST cafe\u0301", ("Die",)]
    folded = [plain_fold(x) if isinstance(x, str) else x for x in X]
    if analyzer == "char":
        X[-1] = folded[-1] = tuple("Die")
    gram = make(analyzer=analyzer, lowercase="fold")(X)
    np.testing.assert_array_equal(gram, make(analyzer=analyzer)(folded))
    assert gram[0, 1] == pytest.approx(1)


def test_true_is_still_str_lower():
    assert sk.BagKernel(lowercase=np.True_).features("Maß MASS") == {"maß": 1, "mass": 1}
    pair = ("Maß", "MASS")
    assert sk.DifferenceKernel(normalize=False).pair(pair, pair) == 2
    assert sk.DifferenceKernel(lowercase="fold", normalize=False).pair(pair, pair) == 0


@pytest.mark.parametrize(("value", "error"), [("Fold", ValueError), (1, TypeError)])
def test_another_value_is_refused(value, error):
    with pytest.raises(error, match="lowercase must be one of False, True, 'fold', 'loose'"):
        sk.SubstringKernel(lowercase=value)(["a"])


@pytest.mark.parametrize("learner", [sk.KernelClassifier, sk.KernelRegressor])
@pytest.mark.parametrize("are_pairs", [False, True])
def test_the_default_kernels_fold(learner, are_pairs):
    X = ["süße grüße", "heiße soße", "kırmızı ışık", "ılık çay"]
    shouted = [unicodedata.normalize("NFD", x.upper()) for x in X]
    if are_pairs:
        X = list(zip(X, X[1:] + X[:1], strict=True))
        shouted = list(zip(shouted, shouted[1:] + shouted[:1], strict=True))
    model = learner().fit(X, [0, 0, 1, 1])
    score = getattr(model, "decision_function", model.predict)
    np.testing.assert_array_equal(score(shouted), score(X))


@pytest.fixture(
    scope="module",
    params=[
        (sk.KernelClassifier, sk.SubstringKernel, "char"),  # pads the text
        (sk.KernelClassifier, sk.SubstringKernel, "word"),
        (sk.KernelSVC, sk.SubstringKernel, "char"),
        (sk.KernelSVC, sk.BagKernel, "word"),
    ],
)
def model(request):
    learner, make, analyzer = request.param
    X = [" ".join(LETTERS), MARKS + " e i", LETTERS, COMPOSING_LETTERS + " ss"]
    return learner(make(analyzer=analyzer, lowercase="fold")).fit(X, [0, 0, 1, 1])


@given(text=TEXTS)
@example(text="\u0301ßﬁ e\u0301 \u1100\u1161\u11a8 a\u0301\u0323½")
def test_parts_are_those_of_the_folded_text_at_their_original_spans(model, text):
    why = model.explain(text, 1)
    spans = plain_spans(text)
    expected = {}
    for _, (start, stop), share in model.explain(plain_fold(text), 1).parts:
        span = spans[start][0], spans[stop - 1][1]
        expected[span] = expected.get(span, 0) + share
    assert {span: share for _, span, share in why.parts} == pytest.approx(expected)
    assert why.intercept + sum(share for *_, share in why.parts) == pytest.approx(why.score)
    assert not why.parts or text in html.unescape(re.sub("<[^>]*>", "", why._repr_html_()))


def test_words_of_a_pair_are_shown_as_they_were_written():
    kernel = sk.DifferenceKernel(lowercase="fold")
    model = sk.KernelSVC(kernel).fit([("fuss", "café"), ("café", "fuss")], [0, 1])
    pair = ("Fuß ﬁ", "CAFE\u0301 FI")
    parts = model.explain(pair).parts
    words = [pair[member][start:stop] for member, (start, stop), share in parts if share]
    assert words == ["Fuß", "CAFE\u0301"]
