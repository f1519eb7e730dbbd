"""What other tools write is read rightly or named, and the advice leads to the right result."""

import gc
import gzip
import json
import zipfile
from pathlib import Path

import pytest

from strkern import read
from strkern._cli import main
from strkern._readers import workbook

TEXTS = ["oak", "cod", "oak and cod"]
LISTS = [["plant"], ["fish"], ["plant", "fish"]]
MARKED = ["__label__plant", "__label__fish"]
ROWS = [{"label": "plant", "text": "oak"}, {"label": "fish", "text": "cod"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
TABLE = "label,text\nplant,oak\nfish,cod\n"
FASTTEXT = "__label__plant oak\n__label__fish cod\n"


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def as_jsonl(labels, name="a.jsonl"):
    rows = ({"label": label, "text": text} for label, text in zip(labels, TEXTS, strict=False))
    return put(name, "\n".join(map(json.dumps, rows)))


def as_tsv(labels, name="a.tsv"):
    rows = (f"{label}\t{text}\n" for label, text in zip(labels, TEXTS, strict=False))
    return put(name, "label\ttext\n" + "".join(rows))


def as_parquet(labels, name="a.parquet", classes=None):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    info = {"huggingface": json.dumps({"info": {"features": {"label": {"names": classes}}}})}
    columns = {"label": labels, "text": TEXTS[: len(labels)]}
    pq.write_table(pa.table(columns, metadata=info if classes else None), name)
    return name


def book_of(*rows):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    book.save("a.xlsx")
    return "a.xlsx"


def test_rows_are_not_collected_over_and_over():
    before = gc.get_stats()[0]["collections"]
    assert len(read(put("a.tsv", "label\ttext\n" + "a\tb\n" * 20_000))) == 20_000
    assert gc.get_stats()[0]["collections"] - before < 5
    with pytest.raises(ValueError, match="no samples"):
        read(put("a.tsv", ""))
    assert gc.isenabled()


# Labels


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
@pytest.mark.parametrize("row", ["{0}\t{1}", "{1}\t{0}", "{0} {1}", "\t{0}\t\t{1}"])
def test_marks_outrank_a_table(name, row):
    data = read(put(name, "\n".join(map(row.format, MARKED, ["text", "cod"]))))
    assert (data.X, data.y) == (["text", "cod"], MARKED)


def test_marks_outrank_a_name_that_the_rows_belie():
    assert read(put("a.csv", FASTTEXT.replace("oak", "oak, old"))).X == ["oak, old", "cod"]


def test_marks_in_a_real_table():
    assert read(put("a.csv", "oak,__label__a\noak,__label__b\n")).X == ["oak", "oak"]
    assert [*"xy"] == read(put("a.txt", "id\tlabel\ttext\n1\t__label__a\tx\n2\t__label__b\ty")).X
    path = put("a.txt", "1\t__label__a\tx\n2\t__label__b\ty\n")
    assert [*"xy"] == read(path, header=False, label_column="2", columns=["3"]).X


@pytest.mark.parametrize("mark", ",;")
def test_a_label_joined_to_its_text(mark):
    with pytest.raises(ValueError, match=f"'{mark}' joins.*space.*delimiter=.*format=.label"):
        read(path := put("a.txt", FASTTEXT.replace(" ", mark)))
    assert read(path, delimiter=mark).y == read(put("b.txt", FASTTEXT)).y == MARKED
    assert read(path, format="label").y[0] == f"__label__plant{mark}oak"


@pytest.mark.parametrize(
    ("save", "cells"),
    [
        (as_tsv, LISTS),
        (as_tsv, map(json.dumps, LISTS)),
        (as_tsv, map(tuple, LISTS)),
        (as_tsv, ["['plant']", "['fish']", "['plant' 'fish']"]),
        (as_tsv, ["plant", "fish", 'c("plant", "fish")']),
        (as_tsv, ["plant", "fish", json.dumps({"choices": LISTS[2]})]),
        (as_jsonl, ["plant", "fish", {"choices": LISTS[2]}]),
        (as_jsonl, [{"plant": 1.0, "fish": 0.0}, {"fish": True}, {"plant": 1, "fish": 1}]),
    ],
)
def test_printed_lists_choices_and_scores(save, cells):
    assert read(save(cells)).y == LISTS


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([[1, 0], [0, 1], [1, 1]], "rows of 0 and 1"),
        ([[True, False, False]] * 3, "rows of 0 and 1"),
        ([{"plant": 0.9, "fish": 0.2}] * 3, "object of scores"),
        ([[{"value": "plant"}]] * 3, "nested lists or objects"),
    ],
)
def test_labels_that_need_their_names(cells, cause):
    with pytest.raises(ValueError, match=f"line 1: .*{cause}.*Write the names"):
        read(as_jsonl(cells))
    assert read(as_jsonl(LISTS)).y == LISTS


@pytest.mark.parametrize(
    ("cells", "mark"),
    [(["3", "4", f"3{mark}4"], mark) for mark in "#|;, "] + [(["[3]", "[4]", "[3, 4]"], ",")],
)
def test_joined_labels_name_their_separator(cells, mark):
    with pytest.warns(UserWarning, match=f'line 4: .*label_separator="[{mark}]"'):
        assert read(as_tsv(cells)).y == cells
    assert read("a.tsv", label_separator=mark).y == [["3"], ["4"], ["3", "4"]]


@pytest.mark.parametrize(
    "label", ["1 0 0", "[1, 0, 0]", "'fish'", "\x1b[1mfish\x1b[0m", "{'fish': 0.5}"]
)
def test_a_label_that_is_more_than_a_name(label):
    with pytest.warns(UserWarning, match="line 3: took .* as one class"):
        read(as_tsv(["plant", label]))


@pytest.mark.parametrize(
    "labels",
    [["C#", "F#", "C"], ["FOOD#PRICE", "FOOD#TASTE"], ["[gone]", "(none)"], ["1.1", "1.10", "01"]],
)
def test_odd_names_are_left_alone(labels):
    assert read(as_tsv(labels)).y == read(as_jsonl(labels)).y == labels


# Files that disagree


@pytest.mark.parametrize(
    ("first", "second"),
    [(["1", "0"], [1.0, 0.0]), (["TRUE", "FALSE"], [True, False]), (["plant", "fish"], MARKED)],
)
def test_one_class_in_two_spellings(first, second, capsys):
    assert read([as_tsv(first), as_jsonl(second)]).y == first * 2
    assert main(["evaluate", "a.tsv", "--test", "a.jsonl", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1


def test_one_value_in_two_types():
    assert read(as_jsonl([1, 1.0, [1.0, 2]])).y == [["1"], ["1"], ["1", "2"]]


def test_a_name_beside_labels_is_doubted():
    other = put("b.csv", TABLE.replace("label", "kind"))
    with pytest.warns(UserWarning, match=r"b\.csv: it has no labels.*column 'label'.*'kind'"):
        read([put("a.csv", TABLE), other])
    assert read(["a.csv", put("b.csv", TABLE)]).y == ["plant", "fish"] * 2


def test_numbered_classes(capsys):
    first = as_parquet([0, 1], classes=["plant", "fish"])
    assert read(first).y == ["0", "1"]
    assert read([first, as_parquet([2], "b.parquet", ["plant", "fish", "bird"])]).y == [*"012"]
    for other in as_parquet([1, 0], "b.parquet", ["fish", "plant"]), put("b.csv", TABLE):
        with pytest.raises(ValueError, match=r"numbers its classes.*Write the names"):
            read([first, other])
        assert main(["evaluate", first, "--test", other]) != 0
        assert "numbers its classes" in capsys.readouterr().err
    assert read([as_parquet(["plant", "fish"]), "b.csv"]).y == ["plant", "fish"] * 2


def test_partitions_empty_parts_and_a_range_of_ids():
    pd, pq = pytest.importorskip("pandas"), pytest.importorskip("pyarrow.parquet")
    frame = pd.DataFrame({"Label": ["a/b c", "d"], "body": ["x", "y"], "year": [1, 2]})
    frame.to_parquet("all", partition_cols=["year", "Label"], index=False)
    parts = sorted(Path("all").rglob("*.parquet"))
    pq.write_table(pq.ParquetFile(parts[0]).read().slice(0, 0), "empty.parquet")
    data = read(["empty.parquet", *parts])
    assert (data.X, data.y) == (["x", "y"], ["a/b c", "d"])
    with pytest.raises(ValueError, match="no samples"):
        read(["empty.parquet"] * 2)
    frame.set_axis(pd.RangeIndex(10, 30, 10, name="ID")).to_parquet("a.parquet")
    assert read("a.parquet").ids == ["10", "20"]


def test_text_parts_in_folders_of_labels_are_doubted():
    with pytest.warns(UserWarning, match="unlike its folder's name"):
        read([put("label=a/0.csv", "text\nx\n"), put("label=b/1.csv", "text\ny\n")])


# Workbooks


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_the_first_visible_sheet(state):
    book = book_of(["text"], ["shown"])
    draft = book.create_sheet("draft", 0)
    draft.append(["not", "this"])
    draft.sheet_state, book.active = state, 1
    assert read(saved(book)).X == ["shown"]


def test_merged_cells(monkeypatch):
    rows = ["Survey"], ["label", "text"], ["a", "x"], [None, "y"], ["b", "z"], [], ["c", "w"]
    book = book_of(*rows)
    for cells in "A1:B1", "A3:A4", "A5:A6", "B5:B6":
        book.active.merge_cells(cells)
    data = read(saved(book))
    assert (data.X, data.y) == ([*"xyzw"], [*"aabc"])
    book = book_of(["label", "text"], ["a", "x" * 30_000], *[["b"]] * 9)
    book.active.merge_cells("B2:B11")
    monkeypatch.setattr(workbook, "MAX_BYTES", 200_000)
    with pytest.raises(ValueError, match="200,000 characters"):
        read(saved(book))


def test_escapes_are_decoded_once():
    written = ["a_x000D_b", "caf_x00E9_", "_x005F_x0041_", "_xD83D__xDE00_"]
    data = read(saved(book_of(["text"], *([text] for text in written))))
    assert data.X == ["a\rb", "café", "_x0041_", "\U0001f600"]


def test_escapes_in_shared_strings():
    # Excel keeps texts in a table of their own, which openpyxl reads but does not write.
    book = book_of(["text"], [0])
    table = '<sst xmlns="{}"><si><t>_x005F_x0041_ _x0041_</t></si></sst>'
    names = pytest.importorskip("openpyxl.xml.constants")
    entry = f'<Override PartName="/texts.xml" ContentType="{names.SHARED_STRINGS}"/>'
    with zipfile.ZipFile(saved(book)) as old, zipfile.ZipFile("b.xlsx", "w") as new:
        new.writestr("texts.xml", table.format(names.SHEET_MAIN_NS))
        for name in old.namelist():
            xml = old.read(name).decode().replace('t="n"', 't="s"')
            new.writestr(name, xml.replace("<Override", f"{entry}<Override", 1))
    assert read("b.xlsx").X == ["_x0041_ A"]


def test_an_error_cell_is_missing():
    book = book_of(["label", "text", "note"], ["a", "x", "#REF!"], ["b", "#DIV/0!", "y"])
    with pytest.raises(ValueError, match="row 3: 'text' is missing"):
        read(saved(book))
    book.active["B3"] = "z"
    assert read(saved(book)).X == ["x", "z"]


def test_only_hidden_sheets():
    with (
        zipfile.ZipFile(saved(book_of(["text"], ["x"]))) as old,
        zipfile.ZipFile("b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'state="visible"', b'state="hidden"'))
    with pytest.raises(ValueError, match=r"only hidden sheets\. Unhide"):
        read("b.xlsx")
    assert read("a.xlsx").X == ["x"]


# Causes

BOLD = "\x1b[1m{}\x1b[0m".format
CAUSES = [
    ("csv", f"```csv\n{TABLE}```\n", "code fence", TABLE),
    ("txt", f"Here it is:\n\n```\n{LINES}```\n", "line 3: .*code fence", LINES),
    ("jsonl", f"# made today\n{LINES}", "comment", LINES),
    ("jsonl", LINES.replace("}", "} // seen"), "comment", LINES),
    ("json", f"[\n/* all */\n{json.dumps(ROWS)[1:]}", "line 2: .*comment", json.dumps(ROWS)),
    ("csv", f"{TABLE}# the end\n", "comment", TABLE),
    ("csv", TABLE.replace("label,text", "// label,body"), "only its mark", TABLE),
    ("txt", f"# made today\n{FASTTEXT}", "comment", FASTTEXT),
    ("txt", FASTTEXT.replace("__label__", BOLD("__label__")), "colour", FASTTEXT),
    ("csv", TABLE.replace("label,text", BOLD("label,text")), "colour", TABLE),
    ("fa", f">a\n{BOLD('oak')}\n>b\ncod\n", "colour", ">a\noak\n>b\ncod\n"),
    ("csv", TABLE.replace("oak", "'oak, old'"), "quote character", TABLE.replace("oak", '"oak"')),
    ("txt", "\n".join(map(str, ROWS)), "quote character", LINES),
    ("jsonl", LINES.replace("}", "},"), "trailing comma", LINES),
    ("json", json.dumps({"ok": {"hits": ROWS}}, indent=1), 'wraps.*"hits"', json.dumps(ROWS)),
    ("json", "\n".join(json.dumps(row, indent=1) for row in ROWS), "a line of its own", LINES),
    ("jsonl", '["plant", "oak"]\n["fish", "cod"]\n', "each row an object", LINES),
    ("jsonl", "\n".join(json.dumps([row]) for row in ROWS), "a line of its own", LINES),
]


@pytest.mark.parametrize(("suffix", "content", "cause", "mended"), CAUSES, ids=range(len(CAUSES)))
def test_the_cause_is_named(suffix, content, cause, mended):
    with pytest.raises(ValueError, match=cause) as caught:
        read(put(f"a.{suffix}", content))
    assert 'format="json' not in str(caught.value)
    assert [text.lower() for text in read(put(f"a.{suffix}", mended)).X] == ["oak", "cod"]


def test_a_header_written_as_a_comment():
    assert read(put("a.csv", f"# {TABLE}")).y == ["plant", "fish"]


def test_a_wrapper_is_not_sent_to_the_other_json_format():
    with pytest.raises(ValueError, match=r'under "rows"\. Save them alone[^=]*$'):
        read(put("a.json", json.dumps({"rows": ROWS})), format="json")


@pytest.mark.parametrize(
    "value",
    [
        {"rows": ROWS},
        {"rows": TEXTS},
        {"label": ["a", "b"], "text": ["x", "y"]},
        {"n": 1, "row": ROWS[0]},
    ],
)
def test_a_wrapper_on_one_line(value):
    with pytest.warns(UserWarning, match="wrap"):
        read(put("a.json", json.dumps(value)))
    assert read(put("a.json", json.dumps(ROWS[0] | {"spans": [{"end": 3}]}))).X == ["oak"]


@pytest.mark.parametrize("name", ["a.txt", "a.parquet", "a.xlsx", "a.csv.gz"])
def test_a_pointer_to_a_large_file(name):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    with pytest.raises(ValueError, match=r"Git LFS pointer.*git lfs pull"):
        read(put(name, pointer))
    Path("a.csv.gz").write_bytes(gzip.compress(TABLE.encode()))
    assert read("a.csv.gz").X == ["oak", "cod"]


def test_a_marked_label_with_a_space_stays_whole_in_a_tsv():
    labels = ["__label__very good", "__label__very bad", "__label__very good"]
    assert read(put("a.tsv", "".join(f"{label}\toak\n" for label in labels))).y == labels


def test_fasttext_with_commas_is_not_cut_at_them():
    name = put("a.csv", "__label__plant oak, elm\n__label__fish cod, eel\n")
    with pytest.raises(ValueError, match="cannot tell which column"):
        read(name)
    assert read(name, format="label").X == ["oak, elm", "cod, eel"]


@pytest.mark.parametrize(
    "labels", [["+", "-"], ["N/A", "A"], ["3+3", "3+4", "4+3"], ["[]", "{}", "()"], ["a:b", "a:c"]]
)
def test_ordinary_labels_with_marks_get_no_warning(labels):
    assert read(as_tsv(labels)).y == labels


@pytest.mark.parametrize("mark", ["||", "::", "、", "#"])
def test_other_marks_between_labels(mark):
    name = as_tsv(["plant", "fish", f"plant{mark}fish"])
    with pytest.warns(UserWarning, match="labels joined by"):
        read(name)
    assert read(name, label_separator=mark).y == LISTS


def test_a_number_in_exponent_form_is_that_class():
    files = [as_tsv(["1", "0"]), as_tsv(["1.000000000000000000e+00"], "b.tsv")]
    assert read(files).y == ["1", "0", "1"]


def test_classes_that_are_named_by_other_numbers_are_refused():
    with pytest.raises(ValueError, match="numbers its classes in the order"):
        read([as_parquet([0, 1], classes=["1", "2"]), as_tsv(["1", "2"])])


def test_a_merged_header_is_no_sample():
    book = book_of(["label", "text", "size"], [None, None, "in cm"], ["plant", "oak", 900])
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:B2")
    with pytest.raises(ValueError, match=r"row 2: expected one label.*delete the row"):
        read(saved(book))
