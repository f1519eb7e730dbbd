import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strkern as sk
from strkern._readers import source

ROWS = [
    ("spam", 'Win a café, "right" now; it’s worth €500'),
    ("ham", "NA"),
    ("spam", "Your number was drawn – don’t wait"),
    ("ham", "007"),
]
X, Y = [text for _, text in ROWS], [label for label, _ in ROWS]


def table(rows=ROWS, header=("label", "text"), **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **dialect).writerows([header, *rows] if header else rows)
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return sk.read(tmp_path / name, **options)

    return read


TABLES = {
    "plain": ("a.csv", table()),
    "semicolons": ("a.csv", table(delimiter=";")),
    "separator line": ("a.csv", "sep=;\n" + table(delimiter=";")),
    "tabs in a csv": ("a.csv", table(delimiter="\t")),
    "commas in a tsv": ("a.tsv", table()),
    "quoted tabs": ("a.tsv", table(delimiter="\t", quoting=csv.QUOTE_ALL)),
    "bare tabs": ("a.tsv", "".join(f"{a}\t{b}\n" for a, b in ROWS)),
    "no header": ("a.csv", table(header=None)),
    "no suffix": ("a", table()),
    "title": ("a.csv", "Exported on May 3, 2020\n\n" + table()),
    "padded title": ("a.csv", "Mail;\n;\n" + table(delimiter=";")),
    "empty rows": ("a.csv", table([ROWS[0], (), ("", " "), *ROWS[1:], ()])),
    "case and space": ("A.CSV", table(header=(" Label", "TEXT "))),
    "typed spaces": ("a.csv", table(delimiter="|").replace("|", "| ")),
    "id": ("a.csv", table([(i, b, a) for i, (a, b) in enumerate(ROWS)], ("id", "body", "label"))),
    "index": ("a.csv", table([(i, *row) for i, row in enumerate(ROWS)], ("", "label", "body"))),
    "trailing cells": ("a.csv", table().replace("\n", ",,\n")),
    "json": ("a.jsonl", "\n".join(json.dumps({"Text": b, "label": a}) for a, b in ROWS)),
    "label": ("a.label", "".join(f"{a} {b}\n" for a, b in ROWS)),
}
SAVINGS = {
    "utf-8": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "code page": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", TABLES)
def test_tables_as_people_save_them(read, kind, saving):
    name, text = TABLES[kind]
    data = read(SAVINGS[saving](text), name)
    assert (data.X, data.y) == (X, Y)


@given(st.lists(st.text(',;"\t\n a\u2028', min_size=1), min_size=1), st.sampled_from(",;\t"))
def test_any_cells_survive(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_text(table([("x", text) for text in texts], delimiter=delimiter), "utf-8")
    assert texts == sk.read(path).X


@pytest.mark.parametrize("header", [("label", "text"), None])
def test_a_huge_cell(read, header):
    text = "word, " * 300_000
    assert [text, "b"] == read(table([("a", text), ("a", "b")], header), "a.csv").X


def test_quotes_in_a_tab_file_are_text_unless_all_are_well_formed(read):
    assert read('a\t"Hi" he said\na\t"so"\n', "a.tsv").X == ['"Hi" he said', '"so"']


def test_columns(read):
    text = "Kind,Title,Body,Tree\nx,a,b,(A b)\n"
    data = read(text, "a.csv", label_column="kind", columns=["title", "Body"])
    assert (data.X, data.y) == ([{"title": "a", "Body": "b"}], ["x"])
    assert read(text, "a.csv").columns == {"tree": [sk.Tree("A", ["b"])]}
    assert read("x,1,b\n", "a.csv", header=False, label_column="1", columns=["3"]).X == ["b"]
    assert read("text\nyes, no\n", "a.csv").X == ["yes, no"]
    assert list(read("x\t(A b)\nx\t(A c)\n").columns) == ["tree"]


@pytest.mark.parametrize(
    "lines",
    [
        ["What is it?", "What was it?"],
        ["(Reuters) It rained", "(AP) It did not"],
        ["> quoted words from a mail", "and an answer, at some length"],
        ["one", "text", "two"],
        ["> quoted", "Yes, indeed"],
        ["2 people came", "2 dogs barked", "10 cats"],
        ["10:30 meeting", "10:30 lunch"],
        ["lunch", "Call, text, email", "home"],
        ["(no subject)"],
        ["she sent a note, text, or letter to them"],
    ],
)
def test_plain_lines(read, lines):
    data = read("\n".join(lines))
    assert (data.X, data.y) == (lines, None)


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("a.csv", "label,review\na,x\nlabel,text\n", ["a", "label"]),
        ("a.tsv", "noun\tcat\nlabel\ttext\nnoun\tdog\n", ["noun", "label", "noun"]),
        ("a.csv", "text,prose\nimage,photo\ntext,more\n", ["text", "image", "text"]),
        ("a.csv", "Text\nlabel,sentence\na,x\n", ["a"]),
        ("a.csv", "label,text\na,x\n\ufeffb,y\n", ["a", "b"]),
        ("a.csv", 'label,text\ra,"x\ny"\rb,z\r', ["a", "b"]),
        ("a.txt", "id,label,text,date of last change\n1,a,x,y\n", ["a"]),
        ("a.txt", ">a\r\r>b\rAC\n", ["a", "b"]),
        ("a.txt", "__label__a x\n__label__b y\n", ["__label__a", "__label__b"]),
    ],
)
def test_no_row_is_lost(read, name, content, labels):
    assert read(content, name).y == labels


def test_an_empty_sample_in_one_column(read):
    assert read('text\na\n""\n\nb\n', "a.csv").X == ["a", "", "b"]


def test_numeric_labels_before_the_text(read):
    assert read("+1 good\n-1 bad\n+1 fine\n").y == ["+1", "-1", "+1"]


@pytest.mark.parametrize("saving", SAVINGS)
def test_fasta_and_trees(read, saving):
    data = read(SAVINGS[saving](";note\n>one x\nacgt\nAC \n\n>two\n>3\nGG"))
    assert (data.X, data.y) == (["ACGTAC", "", "GG"], ["one x", "two", "3"])
    data = read(SAVINGS[saving]("# (note\n( (S\n  (N #)\n  (V b)))\n\n(A a) (B b)\n"))
    assert (list(map(str, data.X)), data.y) == (["(S (N #) (V b))", "(A a)", "(B b)"], None)


def conllu(*rows):
    return "".join(
        f"{i}\t{form}\t_\tX\t{tag}\t_\t{head}\tdep\t_\t_\n" for i, form, tag, head in rows
    )


def test_conllu(read):
    words = ("1-2", "du", "_", "_"), (1, "de", "P", 2), (2, "(", "_", 0), ("2.1", "x", "_", "_")
    data = read("# text = du\n" + conllu(*words) + "\n" + conllu((1, "_", "N", 0)))
    assert data.columns["text"] == ["du", "_"]
    assert str(data.X[0]["tree"]) == "(rel:dep (rel:dep (tag:P de)) (tag:X -LRB-))"


def test_svmlight(read):
    data = read("+1 |BT| (A #) |BT| (B b) |ET| 1:.5 9:-2 |EV| # x\n-1 |BT|(A c)|BT|(B d)|ET|\n")
    assert (list(data.columns), data.y) == (["tree", "tree2", "vector"], ["+1", "-1"])
    other = read("1 |BT| (A a) |ET| 9:1 20:1")
    assert sk.LinearKernel().on("vector")(data.X, other.X).tolist() == [[-2], [0]]


def test_folders(tmp_path):
    for name in "b/2.txt", "a/deep/1.txt", "a/.DS_Store", "README":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\r\n", "utf-16")
    with pytest.warns(UserWarning, match="README"):
        data = sk.read(tmp_path)
    assert (data.X, data.y) == (["a/deep/1.txt", "b/2.txt"], ["a", "b"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", 'label\ttext\na\t"b\nc"\n', 'line 3: .*format="csv"'),
        ("a.tsv", "a b\na\tb\na\tc\n", "line 1: the row has 1 cell, .*title"),
        ("a.csv", "label,text\na,b, c\n", "line 2: the row has 3 cells"),
        ("a.csv", 'label,text\na,"b\nc,d\n', "line 2: bad quoting"),
        ("a.csv", "kind,body\na,b\na,c\n", r"\['kind', 'body'\].*label_column=.*header=False"),
        ("a.csv", "a,b,c\na,b,c\n", "label_column="),
        ("a.csv", "label,text\na,b\n,c\n", "line 3: expected one label"),
        ("a.csv", "label,text\na,b\nlabel,text\n", "line 3: the header comes again"),
        ("a.csv", "label,text,Text\na,b,c\n", "2 columns named 'text'"),
        ("a.csv", "My mail\ntext\nhello\n", "line 2: .*header=True"),
        ("a.csv", "label,tree\na,(A b\n", "line 2: Not a tree"),
        ("a.csv", "label,text\n", "no samples"),
        ("a.txt", "", "no samples"),
        ("a.jsonl", '{"text": "a"}\n{"label": "b"}\n', "line 1: expected one label"),
        ("a.jsonl", '{"text": "a"}\n{"text": null}\n', "line 2: 'text' is missing"),
        ("a.jsonl", '{"text": "a", "text": "b"}', "line 1: .*twice"),
        pytest.param("a.jsonl", "[" * 100_000, "line 1: expected one JSON object", id="deep"),
        ("a.fa", "ACGT\n>x\n", "line 1: expected a header"),
        ("a.fa", ">x\nAC>y\nGT", "line 2: .*line break"),
        ("a.txt", "(A (B b))\n(A (B b)\n(A a)\n", "line 2: the tree that starts here"),
        ("a.ptb", "(A a)\n(A a))\n", "line 2: .*outside any tree"),
        ("a.conllu", conllu((1, "a", "N", 0)) * 2, "line 1: .*blank line"),
        ("a.conllu", conllu((1, "a", "N", "_")), "line 1: .*None"),
        ("a.txt", "1 |BT| (A a) |ET|\n1 |BT| (A a)\n", r"line 2: .*\|ET\|"),
        ("a.txt", "1 |BT| (A a) |ET| 1:x\n", "line 1: '1:x'"),
        ("a.ods", b"PK\3\4\0\0\0\0", "as CSV"),
        pytest.param("a.gz", gzip.compress(b"text\na\n")[:-9], "truncated", id="gzip"),
    ],
)
def test_a_bad_file_is_explained(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, name)


def test_bad_options(read):
    with pytest.raises(ValueError, match="svmlight-tk"):
        read("a", format="xml")
    with pytest.raises(ValueError, match="it has: label, text"):
        read(table(), label_column="kind")
    with pytest.raises(ValueError, match="line 2: not valid utf-8"):
        read(table().encode("cp1252"), encoding="utf-8")


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 100)
    for content in b"a" * 101, gzip.compress(b"a" * 101):
        with pytest.raises(ValueError, match="limit of 100 bytes"):
            read(content)


PUBLIC = {
    "trec/*train.*": 5452,
    "trec/*test.*": 500,
    "sms/*.tsv": 5574,
    "reviews/*.tsv": 2000,
    "sentiment/train*": 8544,
    "sentiment/dev*": 1101,
    "sentiment/test*": 2210,
    "gum/*art*": 28,
    "gum/*hill*": 58,
    "gum/*iodine*": 41,
    "gum/*nasa*": 50,
    "ud/en*": 2001,
    "ud/zh*": 500,
    "bio/1.1.train*": 2339,
    "bio/1.1.test*": 1235,
    "bio/2.19.train*": 1345,
    "bio/2.19.test*": 1215,
    "bio/[CE]*": 2000,
}


@pytest.mark.parametrize("pattern", PUBLIC)
def test_public_files(data, pattern):
    assert {len(sk.read(path).X) for path in data.glob(pattern)} == {PUBLIC[pattern]}


def test_a_legacy_encoding(data):
    assert sum("sisterðcity" in text for text in sk.read(data / "trec/train.label").X) == 1
