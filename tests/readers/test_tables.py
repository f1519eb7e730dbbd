"""JSON arrays, Parquet files and workbooks."""

import gzip
import json
import sys
import tracemalloc
from datetime import datetime
from pathlib import Path

import pytest

from strkern import read
from strkern._readers import parquet, workbook

ROWS = [{"Label": 1, "Text": "naïve, ] one"}, {"Label": 0, "Text": " two\nlines"}]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_sheet(name, rows):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    book.create_sheet("notes").append(["not", "data"])
    book.active = 1
    book.save(name)
    return name


def save_parquet(name, rows, **options):
    table = pytest.importorskip("pyarrow").Table.from_pylist(rows)
    pytest.importorskip("pyarrow.parquet").write_table(table, name, **options)
    return name


def save(kind, rows=ROWS):
    name = f"data.{kind}"
    if kind == "xlsx":
        return save_sheet(name, [list(rows[0]), *(list(row.values()) for row in rows)])
    if kind == "parquet":
        return save_parquet(name, rows)
    Path(name).write_text("\n " + json.dumps(rows, indent=1))
    return name


@pytest.mark.parametrize("kind", ["json", "parquet", "xlsx"])
def test_by_name_by_format_and_gzipped(kind):
    content = Path(name := save(kind)).read_bytes()
    Path("other").write_bytes(content)
    Path(f"{name}.gz").write_bytes(gzip.compress(content))
    for data in read(name), read("other", format=kind), read(f"{name}.gz"):
        assert ([row["Text"] for row in ROWS], ["1", "0"]) == (data.X, data.y)


@pytest.mark.parametrize(
    ("text", "line"),
    [('[{"a":1},\n\n7]', 3), ('[{"a":1}\n{"a":2}]', 2), ('[{"a":1},\n]', 2), ('[{"a":1}]\n[]', 2)],
)
def test_a_malformed_array_names_its_line(text, line):
    Path("a.json").write_text(text)
    with pytest.raises(ValueError, match=f"line {line}: expected a JSON array"):
        read("a.json")


def test_each_json_format_recommends_the_other():
    Path("a.json").write_text('{"text": "a"}\n{"text": "b"}\n')
    Path("a.jsonl").write_text('[{"text": "a"}, {"text": "b"}]')
    for name, wrong, right in ("a.json", "json", "jsonl"), ("a.jsonl", "jsonl", "json"):
        with pytest.raises(ValueError, match=f'use format="{right}"'):
            read(name, format=wrong)
        assert read(name, format=right).X == read("a.json").X == ["a", "b"]


def test_one_wide_line_does_not_widen_the_others():
    def peak(n_keys):
        first = {"text": "a"} | {f"k{i}": i for i in range(n_keys)}
        Path("a.jsonl").write_text(json.dumps(first) + '\n{"text": "b"}' * 3000)
        tracemalloc.start()
        try:
            read("a.jsonl", encoding="ascii")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(900) < peak(0) + 4e6


@pytest.mark.parametrize(("kind", "package"), [("parquet", "pyarrow"), ("xlsx", "openpyxl")])
def test_a_missing_package_names_the_extra(kind, package, monkeypatch):
    name = save(kind)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=r"strkern\[tables\]"):
        read(name)


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
def test_text_under_the_wrong_name(kind):
    save(kind)
    Path(name := f"a.{kind}").write_text("label,text\na,one\n")
    with pytest.raises(ValueError, match="If it is text, set format="):
        read(name)
    assert read(name, format="csv").X == ["one"]


@pytest.mark.parametrize(
    ("kind", "limit", "value", "unit"),
    [
        ("parquet", "MAX_VALUES", 150, "values"),
        ("parquet", "MAX_BYTES", 5000, "bytes"),
        ("parquet", "MAX_BYTES", 600_000, "bytes"),
        ("xlsx", "MAX_CELLS", 150, "cells"),
        ("xlsx", "MAX_BYTES", 600_000, "(bytes|characters)"),
    ],
)
def test_limits_count_what_is_expanded(kind, limit, value, unit, monkeypatch):
    monkeypatch.setattr(parquet if kind == "parquet" else workbook, limit, value)
    rows = [{"label": "a", "text": "x" * 10_000}] * 100
    with pytest.raises(ValueError, match=f"limit of {value:,} {unit}.*Split it"):
        read(save(kind, rows))
    if value != 5000:
        assert len(read(save(kind, rows[:50]))) == 50


@pytest.mark.parametrize(
    "options",
    [
        {"row_group_size": 1},
        {"use_dictionary": False},
        {"use_dictionary": False, "column_encoding": {"id": "DELTA_BYTE_ARRAY"}},
    ],
)
def test_parquet_lists_bytes_and_unread_columns(options):
    row = {"label": ["a", "b"], "text": ["to", "be"], "id": b"r", "image": {"bytes": b"\xff"}}
    rows = [row | {"nothing": None}, row | {"label": []}]
    data = read(save_parquet("a.parquet", rows, **options))
    assert (data.X, data.y, data.ids) == ([["to", "be"]] * 2, [["a", "b"], []], ["r", "r"])


def test_a_repeated_token_counts_towards_the_limit(monkeypatch):
    monkeypatch.setattr(parquet, "MAX_BYTES", 100_000)
    with pytest.raises(ValueError, match="limit of 100,000 bytes"):
        read(save_parquet("a.parquet", [{"text": ["x" * 1000] * 200}]))


def test_a_missing_parquet_cell_names_its_row():
    with pytest.raises(ValueError, match="row 2: 'text' is missing"):
        read(save_parquet("a.parquet", [{"text": "a"}, {"text": None}]))


def test_a_sheet_as_people_lay_it_out():
    cells = [["label", "text"], [True, 2.0], [], ["b", datetime(2020, 1, 2)], ["c", None]]
    data = read(save_sheet("a.xlsx", [[], *([None, *row] for row in cells)]))
    assert (data.X, data.y) == (["2", "2020-01-02", ""], ["TRUE", "b", "c"])
    assert read(save_sheet("b.xlsx", [["Survey"], [], *cells])).X == data.X


def test_a_formula_without_a_result_is_kept():
    with pytest.warns(UserWarning, match="1 formula .* row 3"):
        data = read(save_sheet("a.xlsx", [["label", "text"], ["a", "hi"], ["b", "=) thanks"]]))
    assert data.X == ["hi", "=) thanks"]


def test_a_distant_cell_is_refused():
    rows = [["label", "text"], {"XFD": "stray"}, *[["a", "b"]] * 400]
    with pytest.raises(ValueError, match=r"limit of .* cells"):
        read(save_sheet("a.xlsx", rows))
