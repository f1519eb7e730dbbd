"""Files whose names do not give their format are not taken for plain text."""

import json

import pytest

from strkern import read

ROWS = [{"label": "a", "text": "one"}, {"label": "b", "text": "two"}]


@pytest.mark.parametrize("indent", [None, 2])
def test_json_array(tmp_path, indent):
    (path := tmp_path / "export.txt").write_text(json.dumps(ROWS, indent=indent))
    data = read(path)
    assert (data.X, data.y) == (["one", "two"], ["a", "b"])


def test_text_in_square_brackets_is_text(tmp_path):
    (path := tmp_path / "notes.txt").write_text("[music] one\n[laughs] two\n")
    assert read(path).X == ["[music] one", "[laughs] two"]


def test_web_page(tmp_path):
    (path := tmp_path / "download.csv").write_text("<!DOCTYPE html>\n<p>Not found</p>\n")
    with pytest.raises(ValueError, match=r'HTML.*format="lines"'):
        read(path)
    assert read(path, format="lines").X == ["<!DOCTYPE html>", "<p>Not found</p>"]


def test_parquet(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.Table.from_pylist(ROWS), path := tmp_path / "part-0")
    for each in path, tmp_path:
        with pytest.raises(ValueError, match=r'part-0 is a Parquet file.*format="parquet"'):
            read(each)
    assert read(path, format="parquet").X == ["one", "two"]
