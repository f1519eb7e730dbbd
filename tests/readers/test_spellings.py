"""Labels and cells as people type them."""

import pytest

import strkern as sk


@pytest.fixture
def read(tmp_path):
    def read(**files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text, encoding="utf-8")
        return sk.read([tmp_path / name.replace("_", ".") for name in files])

    return read


def table(*labels):
    return "label,text\n" + "".join(f"{label},word\n" for label in labels)


def test_whole_numbers_are_one_class_and_codes_are_not(read):
    labels = read(a_csv=table("2", "2.0", "2.1", "2.10", "02")).y
    assert labels == ["2", "2", "2.1", "2.10", "02"]


def test_case_and_outer_spaces_get_a_warning(read):
    with pytest.warns(UserWarning, match="line 4: 'Oak' and 'oak' differ only in case"):
        assert read(a_csv=table("oak", "elm", "Oak")).y == ["oak", "elm", "Oak"]
    with pytest.warns(UserWarning, match=r"b\.csv, line 2: 'ELM' and 'elm'"):
        read(a_csv=table("oak", "elm"), b_csv=table("ELM"))
    with pytest.warns(UserWarning, match="line 3: took 'oak' and 'oak ' as one"):
        assert read(a_csv=table("oak", "oak ")).y == ["oak", "oak"]


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        ('a, "tall, old"\nb,  "a ""fir"""\n', ["tall, old", 'a "fir"']),
        (' "a", "tall"\nb,short\n', ["tall", "short"]),
        ('a, "Timber" he said\nb, short\n', [' "Timber" he said', " short"]),
        ('a,"so, ""fir"", then"\nb, short\n', ['so, "fir", then', " short"]),
    ],
)
def test_a_space_before_a_quoted_cell(read, rows, texts):
    data = read(a_csv=f"label,text\n{rows}")
    assert (data.X, data.y) == (texts, ["a", "b"])


@pytest.mark.parametrize("n_plain", [0, 3])
@pytest.mark.parametrize("marks", ["__label__a, __label__b", "__label__a; __label__b;"])
def test_punctuation_after_fasttext_labels(read, marks, n_plain):
    data = read(a_txt=f"{marks} oak, elm\n" + "__label__a fir\n" * n_plain)
    assert (data.X, data.y) == (["oak, elm"] + ["fir"] * n_plain, [["a", "b"]] + [["a"]] * n_plain)


@pytest.mark.parametrize(("before", "after"), [(" ", " "), ("", "  "), ("\t", ""), ("", "\t")])
def test_blanks_around_quoted_cells(read, before, after):
    rows = [['"a"', '"oak, ""elm"" , fir"'], ['"b"', '"ash\n yew "']]
    lines = [f"{label}{after},{before}{text}{after}\n" for label, text in rows]
    data = read(a_csv=f"label,{before}text\n" + "".join(lines))
    assert (data.X, data.y) == (['oak, "elm" , fir', "ash\n yew "], ["a", "b"])
