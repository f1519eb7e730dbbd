"""lowercase="loose": what it equates, its spans, and the models that use it."""

import io
import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from twins import plain_loose

import strkern as sk
from strkern._core.samples.case import convert_case, original_spans

LETTERS = "aZ1İıßﬁøŁꭏǾςᾷΐйҐ™½´ͺ가ㄱㅏ\u1100\u1161\u11a8かｶ\uff9eक\u0e33ﷺש\u02bc\u06cc\u0640"
MARKS = "\u0301\u0307\u0323\u0338\u0345\u05b0\u093e\u094d\u0f73\u3099\u20e3"
OTHERS = " _,<\0\n\x80\xa0\xad–゛❤\u200b\u200d\ufe0f\ufeff"
TEXTS = st.text(st.sampled_from(LETTERS + MARKS + OTHERS), max_size=12)
NAMES = ["Łódź, S.A.", "LODZ  sa", "«Ørsted» A/S", "orsted_a-s", "?!"]


def loose(text):
    return convert_case([text], "loose")[0]


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["Łódź", "LODZ", " (lo\u0301dz) ", np.str_("Lodz")], "lodz"),
        (["ØĐĦŦǾɄꭏ"], "odhtouu"),
        (["Άγιος", "ΑΓΙΟΣ"], "αγιοσ"),
        (["Ёлка, Йорк"], "елка иорк"),
        (["a_b", "A -- B.", "a\0b", "a\u200bb", "a\x80b", "a ❤\ufe0f b", "a´b", "a≠b"], "a b"),
        (["\ufeffco\xadop", "co\u200dop\u200e"], "coop"),
        (["1\ufe0f\u20e3", "①"], "1"),
        (["葛\U000e0100"], "葛"),
        (["ｶﾞｽ", "カ\u3099ス", "カ\u200d\u3099ス"], "ガス"),
        (["\u1100\u1161\u11a8"], "각"),
        (["", " ", "?!", "\u0301", "👩\u200d💻"], ""),
        (["Velcro™", "Velcro®", "VELCRO℠"], "velcro"),
        (["Hawai\u02bbi", "Hawai'i", "Hawai\u02bci"], "hawai i"),
        (["أَحْمَد", "احـــمد"], "احمد"),
        (["שָׁלוֹם"], "שלום"),
        (["\u06a9\u06cc\u06f4", "\u0643\u0649\u0664"], "\u0643\u064a4"),
        (["A\ud800"], "a\ud800"),
    ],
)
def test_spellings_of_one_text(spellings, expected):
    assert convert_case(spellings, "loose") == [expected] * len(spellings)


@pytest.mark.parametrize("text", ["हिन्दी", "ที่นี่", "がぱ", "한국", "தமிழ்"])
def test_other_scripts_keep_their_marks(text):
    assert loose(text) == unicodedata.normalize("NFC", text)


@given(TEXTS | st.lists(st.integers(0, 0x2FFF).map(chr)).map("".join))
@example("".join(f"a{chr(code)}" for code in range(128)))
@example("क" + "\u0301\u200d\u0323" * 400 + "!–" * 400 + "é")
def test_it_is_its_twin_and_ignores_the_normal_form(text):
    converted = loose(text)
    assert converted == plain_loose(text) == loose(converted)
    # NFKD spells these signs as letters.
    forms = ["NFC", "NFD" if set(text) & set("™℠℡℻") else "NFKD"]
    assert {loose(unicodedata.normalize(form, text)) for form in forms} == {converted}


def test_spans_are_whole_letters_and_whole_runs():
    text = "«E\u0301ß» - o\xadか\u3099\u1100\u1161❤\ufe0f"
    sources = [text[start:stop] for start, stop in original_spans(text, "loose")]
    assert sources == ["E\u0301", "ß", "ß", "» - ", "o\xad", "か\u3099", "\u1100\u1161"]


@given(TEXTS)
def test_each_character_comes_from_its_span(text):
    spans = original_spans(text, "loose")
    assert spans == sorted(spans)
    for character, (start, stop) in zip(plain_loose(text), spans, strict=True):
        assert character in plain_loose(
            f"字{text[start:stop]}字" if character == " " else text[start:stop]
        )


@pytest.mark.parametrize(
    "make", [sk.SubstringKernel, sk.SpectrumKernel, sk.SubsequenceKernel, sk.BagKernel]
)
@pytest.mark.parametrize("analyzer", ["char", "word", str.split])
def test_a_kernel_reads_the_loose_texts(make, analyzer):
    expected = make(analyzer=analyzer)(list(map(plain_loose, NAMES)))
    np.testing.assert_array_equal(make(analyzer=analyzer, lowercase="loose")(NAMES), expected)


def test_the_members_of_a_pair_are_loosened():
    pair = ("Łódź, S.A.", "lodz s a")
    assert sk.DifferenceKernel(lowercase="loose", normalize=False).pair(pair, pair) == 0


@pytest.mark.parametrize("analyzer", ["char", "word"])
@pytest.mark.parametrize("is_compact", [False, True])
def test_a_stored_model_scores_and_explains_the_original_text(analyzer, is_compact):
    kernel = sk.SubstringKernel(max_length=2, analyzer=analyzer, lowercase="loose")
    model = sk.KernelClassifier(kernel).fit(NAMES[:4], [0, 0, 1, 1])
    model = model.compact(min_df=1) if is_compact else model
    sk.save(model, file := io.BytesIO())
    loaded = sk.load(io.BytesIO(file.getvalue()))
    X = ["¡ŁÓDŹ!", "-Ørsted-", "..."]
    expected = model.decision_function(["lodz", "orsted", ""])
    np.testing.assert_allclose(loaded.decision_function(X), expected)
    assert expected[0] < expected[2] < expected[1]
    for text, letters in zip(X, ["ŁÓDŹ", "Ørsted", ""], strict=True):
        why = loaded.explain(text)
        assert "".join(text[start:stop] for _, (start, stop), _ in why.parts) == letters
        assert why.intercept + sum(share for *_, share in why.parts) == pytest.approx(why.score)
