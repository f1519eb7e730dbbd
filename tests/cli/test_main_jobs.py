"""The command's main jobs, which `.ci/platforms` also runs on other systems.

A new process is slow under emulation, so only the tests of real pipes start one.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import strkern as sk
from strkern._cli import gram

WORDS = {"café": ["espresso", "latte", "mocha", "roast"], "茶": ["oolong", "sencha", "leaf", "pot"]}
ROWS = [
    (label, f"{first} with {second}")
    for label, words in WORDS.items()
    for first in words
    for second in words
]
# Gives the streams the encoding and the line ends that they have on Windows.
AS_ON_WINDOWS = """
import sys, strkern._cli
for stream in sys.stdout, sys.stderr:
    stream.reconfigure(encoding="cp1252", newline="\\r\\n")
sys.exit(strkern._cli.main())
"""


@pytest.fixture(autouse=True)
def _files(command, monkeypatch):
    Path("données 日本").mkdir()
    monkeypatch.chdir("données 日本")
    lines = ["label\ttext", *map("\t".join, ROWS)]
    Path("drinks.tsv").write_text("\n".join(lines), "utf-8", newline="\r\n")
    Path("new.txt").write_text("a mocha\nsome oolong\n")
    Path("firms.txt").write_text("Łódź Textiles\nNorthern Mills\nŁódź Textile\n", "utf-8")


@pytest.fixture
def compact_model(command):
    command("train drinks.tsv -o full.strkern")
    command("compact full.strkern -o small.strkern")
    return "small.strkern"


def start(line):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", AS_ON_WINDOWS, *line.split()], **pipes)


def column(printed, name):
    header, *rows = (line.split("\t") for line in printed.splitlines())
    return [row[header.index(name)] for row in rows]


@pytest.mark.parametrize("learner", ["classifier", "svm"])
def test_train_and_predict(command, learner):
    command(f"train drinks.tsv --learner {learner} --threads 2 -o drinks.strkern")
    assert command("predict drinks.strkern new.txt").out == "café\n茶\n"


def test_evaluate_a_file_for_each_class(command):
    for label in WORDS:
        texts = [text for own, text in ROWS if own == label]
        Path(f"{label}.class.txt").write_text("\n".join(texts))
    assert json.loads(command("evaluate *.class.txt --folds 2 --json").out)["accuracy"] == 1


def test_gram_replaces_its_output(command):
    np.save("gram.npy", np.eye(2))
    command("gram drinks.tsv --kernel spectrum:k=3 -o gram.npy")
    expected = sk.SpectrumKernel(3)([text for _, text in ROWS])
    np.testing.assert_allclose(np.load("gram.npy"), expected)


def test_an_interrupted_gram_leaves_nothing(command, monkeypatch):
    write_matrix, before = gram.write_matrix, set(os.listdir())

    def write_until_interrupted(path, shape, fill, labels):
        write_matrix(path, shape, lambda out: (fill(out), signal.raise_signal(signal.SIGINT)), [])

    monkeypatch.setattr(gram, "write_matrix", write_until_interrupted)
    command("gram drinks.tsv -o gram.npy", status=130)
    assert set(os.listdir()) == before


def test_match(command):
    Path("asked.txt").write_text("northern mill\n")
    assert column(command("match asked.txt firms.txt").out, "match") == ["Northern Mills"]


def test_dedupe(command):
    printed = command("dedupe firms.txt --min-score 0.5").out
    first, other, copy = column(printed, "leader_id")
    assert first == copy != other


def test_link_and_dedupe_records(command):
    Path("a.csv").write_text("name,city\nŁódź Textiles,Łódź\nNorthern Mills,Leeds\n", "utf-8")
    Path("b.csv").write_text("name,city\nNORTHERN MILLS,Leeds\nNorthern Mills,Leeds\n", "utf-8")
    assert column(command("link b.csv a.csv --many").out, "right_id") == ["2", "2"]
    command("dedupe b.csv -o groups.tsv --review review.csv")
    assert column(Path("groups.tsv").read_text("utf-8"), "leader_id") == ["1", "1"]


def test_a_pipe_gets_the_same_bytes_on_every_system(compact_model):
    printed, _ = start(f"predict {compact_model} -").communicate(b"a mocha\r\nsome oolong\r\n")
    assert printed == "café\n茶\n".encode()


def test_so_does_a_pipe_for_errors():
    _, told = start("predict 茶*.strkern new.txt").communicate()
    assert told == "strkern: error: No file matches 茶*.strkern\n".encode()


def test_a_reader_that_leaves_is_no_error(compact_model):
    with start(f"predict {compact_model} -") as process:
        process.stdout.close()
        process.stdin.write(b"a mocha\n")
        process.stdin.close()
        assert b"error" not in process.stderr.read().lower()
    assert process.returncode == 141
