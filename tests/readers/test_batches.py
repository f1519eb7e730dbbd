"""A file's batches, joined, are the file, wherever their edges fall."""

import csv
import gzip
import io
import json
import random

import pandas as pd
import pytest

from strkern._readers import batches, source
from strkern._readers.datafile import DataFile
from strkern._readers.table import Options

PIECES = ["word", "café", "字", "a, b", 'say "so"', "5;6", " ", "long text"]


def random_rows(n, extra=()):
    generator = random.Random(0)
    pieces = [*PIECES, *extra]
    texts = [" ".join(["start", *generator.choices(pieces, k=4), "end"]) for _ in range(n)]
    return [(f"class{i % 3}", text) for i, text in enumerate(texts)]


def as_csv(rows, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()


HEADER = [("label", "text")]
ROWS = random_rows(900)
FILES = {
    "breaks.csv": as_csv(HEADER + random_rows(900, ["\n", "\n\n", "\r\n"])),
    "long-cells.csv": as_csv([*HEADER, *[("a", "line\n" * 700), ("b", "x")] * 4]),
    "title.csv": "Export of tickets\n\n" + as_csv(HEADER + ROWS, delimiter=";"),
    "no-header.csv": as_csv(ROWS),
    "mac.csv": as_csv(HEADER + ROWS, lineterminator="\r"),
    "rows.tsv": "\n".join(map("\t".join, HEADER + ROWS)),
    "rows.jsonl": "".join(json.dumps({"label": y, "text": x}) + "\n\n" for y, x in ROWS),
    "rows.label": "".join(f"__label__{y} {x}\n" for y, x in ROWS),
    "lines.txt": "".join(f"{x}\n" for _, x in ROWS),
    "rows.json": json.dumps([{"label": y, "text": x} for y, x in ROWS], indent=1),
}


def contents(files):
    return [
        (file.table.place(row), *cells)
        for file in files
        for row, cells in enumerate(zip(*file.table.cells, strict=True))
    ]


def in_batches(path, monkeypatch, size=3001, **options):
    with monkeypatch.context() as patch:
        patch.setattr(source, "CHUNK_BYTES", size)
        return list(batches.read_batches(str(path), Options(**options)))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8", ""), ("utf-8-sig", ".gz"), ("utf-16", "")]
)
def test_cells_and_lines_are_those_of_the_whole_file(name, encoding, ending, tmp_path, monkeypatch):
    path = tmp_path / f"{name}{ending}"
    data = FILES[name].encode(encoding)
    path.write_bytes(gzip.compress(data) if ending else data)
    found = in_batches(path, monkeypatch)
    assert (len(found) > 1) == (name != "rows.json")
    assert contents(found) == contents([DataFile.open(str(path), Options())])
    assert found[-1].first_row + len(found[-1].table) == len(contents(found))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding, tmp_path, monkeypatch):
    late = "Le café était déjà très réputé à Orléans, où l'été est agréable"
    rows = [*HEADER, *[("a", "plain words")] * 2000, *[("b", late)] * 20]
    (path := tmp_path / "late.csv").write_bytes(as_csv(rows).encode(encoding))
    assert contents(in_batches(path, monkeypatch))[-1][1:] == ("b", late)


@pytest.mark.parametrize("bad", [b"a,b,c\n", b'a,"open\n', b"a,\xff\n"])
def test_a_late_fault_gives_its_line(bad, tmp_path, monkeypatch):
    start = as_csv(HEADER + random_rows(900, ["\n"]), lineterminator="\n").encode()
    (path := tmp_path / "bad.csv").write_bytes(start + bad + b"a,fine\n" * 900)
    with pytest.raises(ValueError, match=f"line {len(start.splitlines()) + 1}:"):
        in_batches(path, monkeypatch)


def test_parquet_comes_by_row_group(tmp_path, monkeypatch):
    frame = pd.DataFrame(ROWS, columns=HEADER[0]).rename_axis("id")
    frame.to_parquet(path := tmp_path / "rows.parquet", row_group_size=200)
    found = in_batches(path, monkeypatch)
    assert len(found) == 5
    assert contents(found) == contents([DataFile.open(str(path), Options())])


def test_batches_have_no_limit_of_size(tmp_path, monkeypatch):
    (path := tmp_path / "rows.tsv").write_text(FILES["rows.tsv"], "utf-8")
    monkeypatch.setattr(source, "MAX_BYTES", 10_000)
    assert len(contents(in_batches(path, monkeypatch))) == len(ROWS)
    with pytest.raises(ValueError, match="limit"):
        DataFile.open(str(path), Options())
