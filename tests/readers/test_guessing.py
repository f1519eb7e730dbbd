"""Markup is never taken for text, odd cells block nothing, and an error's advice works."""

import bz2
import time

import pytest

import strkern as sk
from strkern._readers import source


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        "+1 2:0.5 \n-1 3:-1 \n",
        "1\t2:0.5\n0\t3:-1\n",
        "1  2:.5\n0  3:-1\n",
        "# made today\n" * 300 + "1 2:5e-1 # one\n0 3:-1\n",
        "0.25 qid:1 2:0.5\n1e2 qid:1 3:-1\n",
        "1,4 2:0.5\n2 3:-1\n",
        "1 |BV| 2:0.5 |EV|\n0 |BV| 3:-1 |EV|\n",
    ],
    ids=range(7),
)
def test_spellings_of_svmlight(write, content):
    assert sk.read(write("a", content)).columns == {"vector": [{2: 0.5}, {3: -1}]}


def test_svmlight_rows_and_labels(write):
    data = sk.read(write("a", "+1\n1.0 2:1\n-1 1:1\n1 1:2\n"))
    assert (data.X, data.y) == ([{}, {2: 1}, {1: 1}, {1: 2}], ["+1", "+1", "-1", "+1"])
    assert sk.read(write("a", "1:2 3:4\n"), format="svmlight-tk").X == [{1: 2, 3: 4}]
    assert sk.read(write("a", "1\t10:30\n0\tnoon\n1\tlate\n")).X == ["10:30", "noon", "late"]


def test_an_empty_vector_or_tree_keeps_its_place(write):
    lines = "1 |BT| (A a) |BT| (B b) |ET| 1:1 |BV| 1:2 |EV|\n2 |BT| |BT| (B c) |ET| |BV| 1:3 |EV|"
    with pytest.warns(UserWarning, match="line 2: .*empty tree.*1 tree in all"):
        row = sk.read(write("a", lines)).X[1]
    assert list(map(str, row.values())) == ["(EMPTY)", "(B c)", "{}", "{1: 3.0}"]


def test_odd_trees(write):
    path = write("a.cmb", "*x* A banner *x*\n\n( (S (V go)) (. !) )\n(())\n")
    with pytest.warns(UserWarning, match="line 4"):
        assert list(map(str, sk.read(path).X)) == ["(ROOT (S (V go)) (. !))", "(EMPTY)"]


def test_comments_in_fasta(write):
    assert sk.read(write("a", "! from the lab\n>a\nAC\n! gap\nGT\n")).X == ["ACGT"]


def test_fasttext_labels_after_the_text(write):
    data = sk.read(write("a", "warm day __label__sun\n__label__rain wet day\n"))
    assert (data.X, data.y) == (["warm day", "wet day"], ["__label__sun", "__label__rain"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("KeLP", "yes |BT:parse| (A a) |ET|\n"),
        ("KeLP", "yes |BV:bow| a:1 |EV|\n"),
        ("ARFF", "% note\n@RELATION w\n\n@attribute text string\n@data\n'hi'\n"),
        ("FASTQ", "@r1\nACGT\n+\nIIII\n"),
        ("GenBank", "LOCUS       AB1   4 bp    DNA\n"),
        ("UniProt", "ID   A_HUMAN   Reviewed;   4 AA.\n"),
        ("Clustal", "CLUSTAL W multiple sequence alignment\n"),
        ("XML", '<?xml version="1.0"?>\n<a/>\n'),
        ("RTF", "{\\rtf1 hi}\n"),
    ],
)
def test_a_format_without_a_reader_is_named(write, name, content):
    with pytest.raises(ValueError, match=f'{name}.*format="lines"'):
        sk.read(path := write("a.txt", content))
    assert list(filter(None, content.splitlines())) == sk.read(path, format="lines").X


def test_cells_in_columns_without_names(write):
    text = "v1,v2,,,\r\nham,Café at the façade?,,,\r\nspam,Win, now, today,\r\nham,No,,x,\r\n"
    path = write("a.csv", text.encode("latin-1"))
    with pytest.raises(ValueError, match="name its columns"):
        sk.read(path)
    with pytest.warns(UserWarning, match="line 3: .*2 rows in all"):
        data = sk.read(path, label_column="v1", columns=["v2"])
    assert (data.X, data.y) == (["Café at the façade?", "Win", "No"], ["ham", "spam", "ham"])
    with pytest.raises(ValueError, match="line 2: the row has 4 cells"):
        sk.read(write("a.csv", "label,text,\na,b,c,d\n"))


@pytest.mark.parametrize(
    "text", ["\x1b[1mgras é\x1b[0m", "\x1b[1mbold é\x1b(B\x1b[m" + " and so on" * 60, "b\bb", " in"]
)
def test_a_cell_is_unchanged(write, text):
    assert [text] == sk.read(write("a.csv", f'label,text,"when, where"\na,{text},x\n')).X


def test_text_with_the_signature_of_a_sound_file(write):
    assert sk.read(write("a.txt", "ID3 tags\n")).X == ["ID3 tags"]


@pytest.mark.parametrize("suffix", [".fa", ".txt"])
def test_each_record_in_a_folder_is_a_sample(write, tmp_path, suffix):
    write(f"on/all{suffix}", ">p\nac\ngt\n>q\nTT\n"), write(f"off/all{suffix}", ">r\nGG\n")
    data = sk.read(tmp_path)
    assert (data.X, data.y, data.ids) == (["GG", "ACGT", "TT"], ["off", "on", "on"], [*"rpq"])


def test_other_files_in_folders(write, tmp_path):
    write("t/a/1.mrg", "(A (B b))\n(A (B c))\n")
    assert sk.read(tmp_path / "t").y == ["a", "a"]
    write("m/a/1", ">Coming?\nYes"), write("m/b/1", "_\bn_\bo")
    assert sk.read(tmp_path / "m").X == [">Coming?\nYes", "_\bn_\bo"]
    write("m/b/2.csv", "x,y\n")
    with pytest.warns(UserWarning, match="2.csv: took the whole file"):
        sk.read(tmp_path / "m")


def test_subfolders_that_name_splits(write, tmp_path):
    write("news-train/car/1", "a"), write("news-train/train/1", "b"), write("news-test/car/1", "c")
    with pytest.warns(UserWarning, match="data splits"):
        sk.read(tmp_path)
    assert sk.read(tmp_path / "news-train").y == ["car", "train"]


def test_a_wide_table_takes_linear_time(write):
    def seconds(width):
        header = ",".join(f"f{i}" for i in range(width))
        path = write("a.txt", f"{header},label\n" + ("0," * width + "x\n") * 3)
        start = time.process_time()
        assert sk.read(path).y == ["x"] * 3
        return time.process_time() - start

    assert min(seconds(30_000) for _ in range(2)) < 40 * seconds(3000)


GOOD = "label,text\nx,one\nx,two\n"
WORDS = "# text = {}\n{}\tw\t_\t_\t_\t_\t{}\t_\t_\t_\n"
UNPARSED = WORDS.format("one", 1, "_") + "\n" + WORDS.format("two", 1, "_")
PARSED = UNPARSED.replace("_\t_\t_\t_\n", "0\troot\t_\t_\n")
BY_NUMBER = {"header": False, "label_column": "1", "columns": "2"}
TWO_KEYS = '{"text": "a", "body": "one"}\n{"body": "two"}'
# The file's suffix and content, the advice, and what following it changes: options or content.
ADVICE = [
    ("csv", "kind,body\nx,one\nx,two\n", "name its", {"label_column": "kind", "columns": "body"}),
    ("csv", "x,one\ny,two\n", "If not, set header=False", {"header": False}),
    ("csv", "x,one,7\ny,two,8\n", "choose columns by number", BY_NUMBER),
    ("csv", "Mail\ntext\none\ntwo\n", "header=True", {"header": True}),
    ("csv", "Mail\nx,one\nx,two\n", "title, delete it", "x,one\nx,two\n"),
    ("csv", GOOD + "label,text\n", "Delete this line", GOOD),
    ("csv", GOOD + ",three\n", "or delete the row", GOOD),
    ("csv", GOOD.replace("x,two", ",two"), "Give the row one", GOOD),
    ("csv", "label,text,text\nx,one,a\nx,two,b\n", "Rename", "label,text,t\nx,one,a\nx,two,b\n"),
    ("csv", "label,text,text,b\nx,,,one\nx,,,two\n", "or set columns=", {"columns": "b"}),
    ("csv", "label:text:a,b\nx:one:c\nx:two:d,e\n", "set delimiter=", {"delimiter": ":"}),
    ("csv", bz2.compress(GOOD.encode()), "Decompress", GOOD),
    ("ods", b"PK\3\4\0\0", "as CSV", GOOD),
    ("csv", b"label,text\n\xe9\b\b,one\nx,two\n", "encoding=.*latin-1", {"encoding": "latin-1"}),
    ("tsv", 'label\ttext\tz\nx\tone\t"a\nb"\nx\ttwo\tc\n', 'format="csv"', {"format": "csv"}),
    ("jsonl", TWO_KEYS, "choose others with columns=", {"columns": "body"}),
    ("jsonl", TWO_KEYS, "Fill it in", '{"text": "one"}\n{"text": "two"}'),
    ("conllu", UNPARSED, 'columns="text"', {"columns": "text"}),
]


@pytest.mark.parametrize(
    ("suffix", "content", "advice", "change"), ADVICE, ids=[a[2] for a in ADVICE]
)
def test_following_the_advice(write, suffix, content, advice, change):
    with pytest.raises(ValueError, match=advice):
        sk.read(path := write(f"a.{suffix}", content))
    is_option = isinstance(change, dict)
    data = sk.read(path, **change) if is_option else sk.read(write(path.name, change))
    assert data.X == ["one", "two"]


@pytest.mark.parametrize(
    ("name", "content", "advice", "mended", "samples"),
    [
        ("a.csv", "label,text\nx,a, b\n", "Quote any cell", 'label,text\nx,"a, b"\n', ["a, b"]),
        ("a.csv", 'label,text\nx,"a" b\n', "double any", 'label,text\nx,"""a"" b"\n', ['"a" b']),
        ("a.fa", ">x\nAC>y\nGT", "Add a line break", ">x\nAC\n>y\nGT", ["AC", "GT"]),
    ],
)
def test_advice_to_edit_a_cell(write, name, content, advice, mended, samples):
    with pytest.raises(ValueError, match=advice):
        sk.read(write(name, content))
    assert samples == sk.read(write(name, mended)).X


@pytest.mark.parametrize("delimiter", ",;\t")
def test_advice_to_take_quotes_as_text(write, delimiter):
    path = write("a.csv", f'label{delimiter}text\nx{delimiter}"a" b\n')
    with pytest.raises(ValueError, match='format="tsv"') as caught:
        sk.read(path)
    assert ("delimiter=" in str(caught.value)) == (delimiter != "\t")
    options = {} if delimiter == "\t" else {"delimiter": delimiter}
    assert sk.read(path, format="tsv", **options).X == ['"a" b']


def test_advice_on_sentences_encodings_and_guessed_formats(write):
    with pytest.raises(ValueError, match="blank line missing"):
        sk.read(write("a.conllu", PARSED.replace("\n\n", "\n")))
    assert sk.read(write("a.conllu", PARSED)).columns["text"] == ["one", "two"]
    with pytest.raises(ValueError, match="Set encoding="):
        sk.read(path := write("a.txt", b"n\xe9"), encoding="utf-8")
    assert sk.read(path, encoding="cp1252").X == ["né"]
    with pytest.raises(ValueError, match="see format="):
        sk.read(path := write("a.txt", "1 10:30\n2 noon\n"))
    assert sk.read(path, format="label").X == ["10:30", "noon"]


def test_advice_to_split_a_file(write, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 5)
    with pytest.raises(ValueError, match="Split it"):
        sk.read(write("a", "one\ntwo\n"))
    assert [sk.read(write("a", half)).X for half in ("one\n", "two\n")] == [["one"], ["two"]]


@pytest.mark.parametrize("target", ["..", "nowhere"])
def test_advice_to_remove_a_link(write, tmp_path, target):
    link = write("x/1", "one").with_name("link")
    try:
        link.symlink_to(target)
    except OSError:
        pytest.skip("links are not allowed here")
    with pytest.raises(ValueError, match="Remove") as caught:
        sk.read(tmp_path)
    assert str(link) in str(caught.value)
    link.unlink()
    assert sk.read(tmp_path).X == ["one"]


def test_advice_on_the_code_pages_of_a_folder(write, tmp_path):
    texts = ["Nous sommes allés à l'école près de la forêt.", "Мы вчера ходили в школу у леса."]
    write("a/1", texts[0].encode("cp1252")), write("a/2", texts[1].encode("cp1251"))
    with pytest.warns(UserWarning, match="code pages.*encoding=.*2 files in all"):
        sk.read(tmp_path)
    assert sk.read(tmp_path, encoding="cp1252").X[0] == texts[0]
