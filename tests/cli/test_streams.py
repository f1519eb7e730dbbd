"""`predict` in batches and on pipes, corrected labels, and `suggest`."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path
from threading import current_thread, main_thread

import pandas as pd
import pytest

from strkern._cli import predict
from strkern._readers import source

TOPICS = {"billing": "refund invoice", "delivery": "parcel late", "login": "password locked"}
ROWS = [(f"T{i}{y}", y, f"{x} case {i}") for i in range(8) for y, x in TOPICS.items()]


def write(name, rows, columns=("id", "label", "text")):
    pd.DataFrame(rows, columns=columns).to_csv(name, index=False)


@pytest.fixture(autouse=True)
def _model(command):
    write("train.csv", ROWS)
    command("train train.csv -o m.strkern")


@pytest.fixture
def piped(command, monkeypatch):
    def run(text, options="", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return command(f"predict m.strkern - {options}", status)

    return run


def test_batches_give_what_the_whole_file_does(command, monkeypatch):
    write("new.csv", [[f"{text}\nthanks"] for _, _, text in ROWS * 40], ["text"])
    whole = command("predict m.strkern new.csv --ids --top 2 --keep text")
    monkeypatch.setattr(source, "CHUNK_BYTES", 2000)
    assert command("predict m.strkern new.csv --ids --top 2 --keep text").out == whole.out
    assert whole.out.splitlines()[-1].startswith("960\tlogin")


def test_a_late_bad_row_leaves_no_output(command, monkeypatch):
    write("new.csv", ROWS * 40)
    with open("new.csv", "a") as file:
        file.write("one,too,many,cells\n")
    monkeypatch.setattr(source, "CHUNK_BYTES", 2000)
    assert "line 962" in command("predict m.strkern new.csv -o out.csv", status=1).err
    assert sorted(path.name for path in Path().iterdir()) == ["m.strkern", "new.csv", "train.csv"]


def test_threads_change_nothing_that_is_printed_before_a_bad_row(command, monkeypatch):
    rows = [json.dumps({"text": text}) for _, _, text in ROWS * 10]
    rows[100], rows[220] = '{"text": {"not": "text"}}', "{broken"
    monkeypatch.setattr(source, "CHUNK_BYTES", 2000)
    for lines, bad_line in (rows, 101), (rows[101:], 120):
        Path("new.jsonl").write_text("\n".join(lines))
        one, two = (command(f"predict m.strkern new.jsonl --threads {n}", 1) for n in (1, 2))
        assert (one.out, one.err) == (two.out, two.err)
        assert one.out
        assert f"line {bad_line}" in one.err


def test_explanations_are_made_on_the_thread_that_takes_signals(command, monkeypatch):
    threads = set()
    monkeypatch.setattr(predict, "_features_for", lambda *_: threads.add(current_thread()))
    command("predict m.strkern train.csv --explain --threads 2")
    assert threads == {main_thread()}


def test_a_note_on_one_batch_says_so(command, monkeypatch):
    write("new.csv", [[f"{text}\nthanks"] for _, _, text in ROWS * 40], ["text"])
    assert "csv: 960 rows on several lines" in command("predict m.strkern new.csv").err
    monkeypatch.setattr(source, "CHUNK_BYTES", 2000)
    notes = command("predict m.strkern new.csv").err
    assert re.search(r"in its first (\d+) samples, \1 rows on several lines", notes)


def test_every_line_is_a_sample_and_a_missing_text_is_empty(piped):
    lines = piped("parcel late\n\n\nrefund\n\n", "--format lines --ids").out.splitlines()
    assert (len(lines), lines[3]) == (5, "4\tbilling")
    rows = [{"text": "parcel"}, {"text": None}, {"id": 3}]
    labels = piped("\n".join(map(json.dumps, rows)), "--format jsonl").out.split()
    assert labels == ["delivery", *[lines[1].split()[1]] * 2]


@pytest.mark.parametrize(
    "text",
    [
        "late\tparcel\nlate\trefund\n",
        "key,body\nA7,refund\n",
        "> parcel late\nthanks\n",
        "1 a\n1 b\n",
    ],
)
def test_lines_that_could_be_a_table_are_refused(text, piped):
    assert "--format lines" in piped(text, status=1).err
    assert len(piped(text, "--format lines").out.split()) == 2


@pytest.mark.parametrize("text", ["", "id,text\n"])
def test_no_rows_give_no_labels(text, piped):
    assert piped(text).out == piped(text, "--scores").out == ""


@pytest.mark.parametrize(
    ("kind", "spell"), [("lines", str), ("jsonl", lambda text: json.dumps({"text": text}))]
)
def test_each_line_of_a_pipe_is_answered_before_the_next(kind, spell):
    line = [sys.executable, "-m", "strkern", "predict", "m.strkern", "-", "--format", kind, "--ids"]
    with subprocess.Popen(
        line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for number, (label, text) in enumerate(TOPICS.items(), 1):
            print(spell(text), file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{number}\t{label}\n"
    assert process.returncode == 0


def test_a_later_row_corrects_a_label(command):
    fixes = [(each, "other", text) for each, _, text in ROWS[:6]]
    # The same id with another text, and the same text with another id, are new samples.
    others = [("T7login", "other", "more text"), ("T9", "other", ROWS[-1][2])]
    write("fixes.csv", fixes + others)
    write("right.csv", fixes + ROWS[6:] + others)
    assert "6 later rows corrected" in command("train train.csv fixes.csv -o a.strkern").err
    assert "corrected" not in command("train right.csv -o b.strkern").err
    a, b = (command(f"predict {name}.strkern right.csv --scores").out for name in "ab")
    assert a == b
    assert json.loads(command("evaluate train.csv fixes.csv --json").out)["n_test"] == 26


def test_suggestions_are_doubtful_and_distinct_and_can_be_trained_on(command, monkeypatch):
    doubtful = [f"my refund for the late parcel was not paid, order {i}" for i in range(300)]
    texts = [text for _, _, text in ROWS * 10] + doubtful + ["", "quite another matter"]
    write("pool.csv", enumerate(texts), ["id", "text"])
    monkeypatch.setattr(source, "CHUNK_BYTES", 2000)
    command("suggest m.strkern pool.csv -n 3 -o next.csv")
    chosen = pd.read_csv("next.csv")
    assert list(chosen) == ["id", "text", "predicted", "label"]
    assert chosen.label.isna().all()
    assert chosen.text.isin(doubtful).sum() == (chosen.text == texts[-1]).sum() == 1
    assert [texts[i] for i in chosen.id] == chosen.text.tolist()
    chosen.assign(label="other").to_csv("next.csv", index=False)
    assert "your labels" in command("suggest m.strkern pool.csv -o next.csv", status=1).err
    assert "4 classes" in command("train train.csv next.csv -o m.strkern").err


def test_suggestions_that_nobody_labelled_are_no_class(command):
    command("suggest m.strkern train.csv -n 3 -o next.csv")
    error = command("train train.csv next.csv -o new.strkern", status=1).err
    assert "next.csv, line 2: 'label' is empty" in error


def test_a_terminal_shows_how_many_samples_are_done(command, monkeypatch):
    monkeypatch.setattr("strkern._cli.inputs.QUIET_SECONDS", 0)
    assert "strkern: 0 samples" not in command("predict m.strkern train.csv -o a.csv").err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "strkern: 0 samples" in command("predict m.strkern train.csv -o b.csv").err
