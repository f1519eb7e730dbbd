import io
import json
import os
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest

import strkern
from strkern._cli.writers import ENDINGS, Column, write_table

LEFT = """\
Id,Name,City
007,Harbour Lights Cafe,Whitby
7,Quince & Medlar,Cockermouth
=9,Tarn Hows Boats,Coniston
010,Zebra Print Shop,Hull
"""
RIGHT = """\
id,name,city,owed
1,QUINCE AND MEDLAR,Cockermouth,12
2,Harbour Lights Café,Whitby,0.50
3,Tarn Hows Boats Ltd,Coniston,
4,Pennine Wool,Buxton,3
"""
ODD = ["=1+1", '5" disc', '"', "a,b\tc", "two\nlines", " 007 ", "#N/A", "_x0041_", "茶\x01", "-3"]


@pytest.fixture(autouse=True)
def _files(command):
    Path("a.csv").write_text(LEFT, "utf-8")
    Path("b.csv").write_text(RIGHT, "utf-8")
    Path("both.csv").write_text(LEFT + "5,Harbour Lights Cafe,Whitby\n", "utf-8")


def table(printed):
    return pd.read_csv(io.StringIO(printed.out), sep="\t", dtype=str, keep_default_na=False)


def test_link_prints_every_left_row_with_the_kept_columns(command):
    printed = command("link a.csv b.csv --keep all")
    found = table(printed)
    assert list(found)[5:] == ["Id", "Name", "City", "right_name", "right_city", "right_owed"]
    assert list(found.right_id) == ["2", "1", "3", ""]
    assert list(found.right_owed) == ["0.50", "12", "", ""]
    assert "3 links" in printed.err
    assert "columns that counted" in printed.err


def test_many_left_rows_may_share_a_partner(command):
    assert list(table(command("link both.csv b.csv")).right_id).count("2") == 1
    assert list(table(command("link both.csv b.csv --many")).right_id).count("2") == 2


@pytest.mark.parametrize("saved", ["semicolons.csv", "unicode.txt", "book.xlsx"])
def test_a_review_is_read_as_a_spreadsheet_saves_it(command, saved):
    command("link a.csv b.csv --review review.csv")
    review = pd.read_csv("review.csv", dtype=str)[::-1]
    review["same"] = review.left_id.map({"007": "NO ", "'=9": "Yes"})
    review["left_id"] = review.left_id.str.lstrip("0")
    review["right_id"] += ".0"
    review.to_csv("semicolons.csv", sep=";", encoding="cp1252", index=False)
    review.to_csv("unicode.txt", sep="\t", encoding="utf-16", index=False)
    review.to_excel("book.xlsx", index=False)
    found = table(command(f"link a.csv b.csv --reviewed {saved} --review review.csv"))
    assert list(found.right_id[:3]) == ["", "1", "3"]
    assert found.probability[2] == "1"
    assert "'=9" not in Path("review.csv").read_text("utf-8")


@pytest.mark.parametrize("ending", ENDINGS)
def test_known_rows_keep_their_leaders_in_any_order(command, ending):
    command(f"dedupe both.csv -o old{ending}")
    command(f"dedupe both.csv -o old{ending}")
    header, *rows = Path("both.csv").read_text("utf-8").splitlines()
    Path("next.csv").write_text("\n".join([header, "6,Tarn Hows Boats,Coniston", *rows[::-1]]))
    found = table(command(f"dedupe next.csv --known old{ending}"))
    assert list(found.leader_id) == ["'=9", "007", "010", "'=9", "7", "007"]


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("link a.csv x.csv", "id,title\n1,Oslo", "share no column"),
        ("link a.csv b.csv --columns town", "", "no column named 'town'"),
        ("link a.csv b.csv --keep town", "", "no column named 'town'"),
        ("link a.csv b.csv --id-column key", "", "no column named 'key'"),
        ("link a.csv x.csv", "id,name\n1,Oslo\n1,Rome", "line 3: the id '1' is also"),
        ("match x.csv x.csv", "id,name\n1,Oslo\n,Rome", "line 3: the id is empty"),
        ("link a.csv b.csv --reviewed x.csv", "left_id,right_id,same\n8,1,no", "no id '8'"),
        ("link a.csv b.csv --reviewed x.csv", "left_id,right_id,same\n7,1,eh", "yes or no"),
        (
            "link a.csv b.csv --reviewed x.csv",
            "left_id,right_id,same\n7,1,y\n10,1,y",
            "('010', '1')",
        ),
        ("dedupe b.csv --reviewed x.csv", "left_id,right_id,same\n1,2,y\n2,1,n", "opposite"),
        (
            "dedupe b.csv --reviewed x.csv",
            "left_id,right_id,same\n1,2,y\n2,3,y\n1,3,n",
            "('1', '3')",
        ),
        ("dedupe b.csv --review x.csv", "left_id,right_id,same\n1,2,yes", "the answers in it"),
        ("dedupe b.csv --review out.csv", "", "its own file"),
        ("dedupe b.csv --known x.csv", "id,leader_id\n9,9", "no id '9'"),
        ("dedupe b.csv --known x.csv", "id,leader_id\n1,2", "leads itself"),
        ("dedupe b.csv --known x.csv", "id,leader_id\n1,1\n1,1", "comes again"),
        ("dedupe b.csv --known x.csv --min-score 0.5", "", "Drop one"),
    ],
)
def test_an_error_touches_no_output(command, line, content, message):
    Path("x.csv").write_text(content)
    before = set(os.listdir())
    assert message in command(f"{line} -o out.csv", status=1).err
    assert set(os.listdir()) == before
    assert Path("x.csv").read_text() == content


def test_an_output_replaces_no_data(command):
    assert "may be your data" in command("dedupe a.csv -o b.csv", status=1).err
    assert "must end in" in command("dedupe a.csv -o b.doc", status=1).err


def test_a_header_of_usual_fields_and_another_id(command):
    Path("p.csv").write_text("ref,Surname,town\nx,Okafor,Ely\ny,Lindqvist,Rye\nz,Okafor,Ely\n")
    assert list(table(command("dedupe p.csv --columns surname,town")).leader_id) == ["1", "2", "1"]
    assert list(table(command("dedupe p.csv --id-column ref")).leader_id) == ["x", "y", "x"]
    assert len(table(command("dedupe p.csv"))) == 3
    data = strkern.read("p.csv", id_column="Ref")
    assert (data.ids, list(data.columns)) == (["x", "y", "z"], ["surname", "town"])


def test_predict_writes_a_table(command):
    Path("t.csv").write_text("key,label,text\n" + "k,tea,green leaf\nm,rum,dark cane\n" * 3)
    command("train t.csv -o m.strkern")
    command("predict m.strkern t.csv --id-column key --keep label -o p.jsonl")
    first = json.loads(Path("p.jsonl").read_text().splitlines()[0])
    assert first == {"id": "k", "label": "tea", "label_2": "tea"}
    Path("gold.csv").write_text("id,label,body\n1,tea,leaf\n")
    command("predict m.strkern t.csv -o gold.csv", status=1)


@pytest.mark.parametrize("ending", ENDINGS)
def test_batches_come_back_exactly(ending):
    path = f"odd{ending}"
    first = [Column("text", ODD[:1]), Column("score", [None], "")]
    write_table(path, iter([first, [Column("text", ODD[1:]), Column("score", [0.25] * 9, "")]]))
    if ending in (".csv", ".tsv"):
        found = pl.read_csv(path, separator="," if ending == ".csv" else "\t")
        assert found["text"].to_list() == ["'=1+1", *ODD[1:]]
        assert found["score"].to_list() == [None, *[0.25] * 9]
    else:
        assert ODD == strkern.read(path).X
    if ending == ".xlsx":
        assert {cell.data_type for cell in openpyxl.load_workbook(path).active["A"]} == {"s"}


def test_a_cell_that_excel_would_cut_is_refused():
    with pytest.raises(ValueError, match="too long"):
        write_table("long.xlsx", [[Column("text", ["x" * 40_000])]])
    assert not os.path.exists("long.xlsx")
