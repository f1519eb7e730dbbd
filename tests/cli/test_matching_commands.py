import csv
import io
import json
from pathlib import Path

import pytest

import strkern
from strkern._cli import main, match

FIRMS = """\
id,name,country
a,Northwind Traders,US
b,"Contoso, Ltd.",UK
c,NORTHWIND TRADERS,UK
d,Contoso Ltd,UK
e,,US
"""
NAMES = ["Northwind Traders", "Contoso, Ltd.", "NORTHWIND TRADERS", "Contoso Ltd", ""]
HEADERS = {
    "match": ["query_id", "match_id", "score", "query", "match"],
    "dedupe": ["id", "leader_id", "score", "text"],
}


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("firms.csv", FIRMS)
    write("new.txt", "contoso, ltd\n\nqqq\nNorthwind Trader\n")


def write(name, text):
    Path(name).write_text(text, "utf-8")


def write_jsonl(name, rows):
    write(name, "".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def run(capsys):
    """Return the rows that a command line prints under its header, and its standard error."""

    def run(line):
        status = main(line.split())
        out, err = capsys.readouterr()
        assert status == 0, err
        header, *rows = csv.reader(io.StringIO(out), delimiter="\t")
        assert header == HEADERS[line.split()[0]]
        assert out.count("\n") == len(rows) + 1
        assert {len(row) for row in rows} == {len(header)}
        return rows, err

    return run


def column(rows, index):
    return [row[index] for row in rows]


def test_dedupe_prints_every_sample_in_order(run):
    rows, err = run("dedupe firms.csv --columns name --threads 1")
    assert rows == [list(row) for row in zip("abcde", "ababe", "11111", NAMES, strict=True)]
    assert "took line 1 as the header" in err


@pytest.mark.parametrize("flag", ["--columns", "--reference-columns"])
def test_match_gives_the_scores_of_the_index(flag, run):
    rows, _ = run(f"match new.txt firms.csv {flag} name -k 2 --min-score 0.5")
    assert [row[:2] for row in rows] == [["1", "b"], ["1", "d"], ["2", ""], ["3", "a"], ["3", "c"]]
    assert rows[0][2:] == ["1", "contoso, ltd", "Contoso, Ltd."]
    assert rows[2] == ["2", "", "", "qqq", ""]
    found = strkern.KernelNeighbors().fit(NAMES).search(["Northwind Trader"], k=1)
    assert float(rows[3][2]) == pytest.approx(found.score[0], abs=1e-6)


def test_one_match_by_default_and_any_number_on_request(run):
    assert column(run("match new.txt firms.csv --columns name")[0], 1) == ["b", "", "a"]
    rows, _ = run(f"match firms.csv new.txt --columns name -k {10**30} --min-score 1")
    assert column(rows, 1) == ["", "1", "", "1", ""]


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FIRMS.encode())))
    assert column(run("dedupe - --block country")[0], 1) == list("abcbe")


@pytest.mark.parametrize("kernel", ["", "--kernel spectrum:k=2,lowercase=fold"])
def test_several_columns_are_one_text(kernel, run):
    write("orders.tsv", "land\tbuyer\nUK\tNorthwind Traders\n")
    columns = "--columns buyer,land --reference-columns name,country"
    rows, _ = run(f"match orders.tsv firms.csv {columns} -k 5 {kernel}")
    assert rows[0] == ["1", "c", "1", "Northwind Traders | UK", "NORTHWIND TRADERS | UK"]
    assert 0.5 <= float(dict(row[1:3] for row in rows)["a"]) < 1


def test_kernels_that_name_their_columns_are_summed(run):
    kernels = "--kernel bag:column=name --kernel bag:column=country"
    rows, _ = run(f"match firms.csv firms.csv {kernels} --min-score 1.5")
    assert column(rows, 2) == ["2", "2", "2", "2", ""]


def test_semantic_reaches_the_index_with_one_text_a_row(run, monkeypatch):
    seen = []

    class Recording(strkern.KernelNeighbors):
        def fit(self, X, blocks):
            seen.extend([self.kernel, X.data[0]])
            self.kernel = None
            return super().fit(X, blocks=blocks)

    monkeypatch.setattr(match, "KernelNeighbors", Recording)
    run("dedupe firms.csv --columns name,country --kernel semantic")
    assert seen == ["semantic", "Northwind Traders US"]


def test_blocks_agree_across_formats(run):
    keys = [1, 2.0, None, True, 9]
    write_jsonl("new.jsonl", [{"name": "Acme", "zone": key} for key in keys])
    write("old.csv", "name,zone\nAcme,TRUE\nAcme,\nAcme, 2\nAcme,1\n")
    rows, err = run("match new.jsonl old.csv --block zone -k 4")
    assert column(rows, 1) == ["4", "3", "2", "1", ""]
    assert "old.csv, line 3: 'zone' is empty" in err
    assert "new.jsonl, line 5: the reference has no block '9'" in err


def test_missing_names_match_nothing(run):
    write_jsonl("gaps.jsonl", [{"name": None}, {"name": " "}, {"name": "Acme"}, {"name": ""}])
    rows, _ = run("dedupe gaps.jsonl")
    assert column(rows, 0) == column(rows, 1) == ["1", "2", "3", "4"]
    assert column(rows, 3) == ["", " ", "Acme", ""]


def test_texts_and_ids_stay_text(run):
    texts = ["=SUM(A1)", "a\tb\nc", "\x1b[2Jx", '"', '"open']
    write_jsonl("odd.jsonl", [{"id": text, "text": text} for text in texts])
    shown = ["'=SUM(A1)", r"a\tb\nc", r"\x1b[2Jx", '"', '"open']
    rows, _ = run("dedupe odd.jsonl")
    assert column(rows, 0) == column(rows, 1) == column(rows, 3) == shown
    rows, _ = run("match odd.jsonl odd.jsonl --kernel spectrum:k=1")
    assert [column(rows, i) for i in (0, 1, 3, 4)] == [shown] * 4


@pytest.mark.parametrize(
    "lines",
    [
        ["Smith, Ann", "Smith, Bob", "Jones, Cy"],
        ["1 High Street", "1 Mill Lane", "1 Park Road"],
        ["+1 555 0100", "+1 555 0199"],
    ],
)
def test_a_list_keeps_its_whole_lines(lines, run):
    write("list.txt", "\n".join(lines))
    assert [text.lstrip("'") for text in column(run("dedupe list.txt")[0], 3)] == lines


@pytest.mark.parametrize(
    ("content", "options", "texts", "note"),
    [
        ("id,label\n1,Oslo\n2,Rome\n", "", ["Oslo", "Rome"], "columns label"),
        ("label,text\nx,Oslo\ny,Rome\n", "--columns label", ["x", "y"], "columns label"),
        ("x,Oslo\nx,Rome\n", "", ["Oslo", "Rome"], "took the first column as labels"),
        ("x,Oslo\nx,Rome\n", "--no-header --columns 1", ["x", "x"], "columns 1"),
        ("city\nOslo\n", "", ["city", "Oslo"], "took 'city' as a sample"),
        ("name\nOslo, NO\n", "", ["Oslo, NO"], "took line 1 as the header"),
    ],
)
def test_guesses_about_a_table_are_told(content, options, texts, note, run):
    write("table.csv", content)
    rows, err = run(f"dedupe table.csv {options}")
    assert column(rows, 3) == texts
    assert note in err


def test_vectors_score_their_cosine(run):
    write_jsonl("points.jsonl", [{"vector": each} for each in ([3.0, 4.0], [6.0, 8.0], [1.0, 0.0])])
    rows, _ = run("dedupe points.jsonl --min-score 0.5")
    assert column(rows, 2) == ["1", "1", "0.6"]


def test_trees(run):
    write("parses.ptb", "(S (A a) (B b))\n(T (C c))\n(S (A a) (B b))\n")
    rows, _ = run("dedupe parses.ptb")
    assert rows[2] == ["3", "1", "1", "(S (A a) (B b))"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("match new.txt firms.csv", "--reference-columns, from: id, name, country"),
        ("dedupe firms.csv --columns nmae", "no column named 'nmae'"),
        ("dedupe firms.csv --columns name,Name", "a column twice"),
        ("dedupe new.txt --min-score 80", "from 0 to 1"),
        ("dedupe empty.csv", "has no samples"),
        ("dedupe bare.csv", "--no-header --columns 1"),
        ("dedupe bare.csv --no-header", "--no-header --columns 1"),
        ("dedupe firms.csv --columns name,country --kernel bag:column=name", "No --kernel reads"),
        ("match new.txt firms.csv --columns name,country", "Give as many --columns"),
        ("match new.txt firms.csv --block country", "new.txt has no column named 'country'"),
        ("match - -", "Only one"),
    ],
)
def test_refusals(line, message, capsys):
    write("empty.csv", "")
    write("bare.csv", "Smith, Ann\nSmith, Bob\nJones, Cy\n")
    assert main(line.split()) == 1
    out, err = capsys.readouterr()
    assert not out
    assert message in err


@pytest.mark.parametrize(
    "option", ["-k 0", "-k 1.5", "--min-score nan", "--min-score -1", "--min-score 1e999"]
)
def test_bad_values_of_flags(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["match", "new.txt", "new.txt", *option.split()])
    assert "needs a" in capsys.readouterr().err
