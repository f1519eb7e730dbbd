"""What the command joins can be split again."""

import csv
import json
import re
from itertools import product
from pathlib import Path

from strkern._cli.fitted import label_text

LABELS = {"oak": ["Paris, TX"], "elm": ["Paris", "TX"], "fig": ["a\\b", "c\\x2c"]}


def split(cell, separator=","):
    escape = re.compile(r"\\x([257]c)")
    return [escape.sub(lambda m: chr(int(m[1], 16)), part) for part in cell.split(separator)]


def put(name, pairs):
    rows = [json.dumps({"text": text, "label": label}) for text, label in pairs]
    Path(name).write_text("\n".join(rows))


def test_any_labels_come_back():
    for pieces in product([",", "\\", "x2c", "x5c", "a"], repeat=4):
        labels = ["".join(pieces[:3]), pieces[3]]
        assert split(label_text(labels)) == labels


def test_ordinary_labels_are_not_escaped():
    assert label_text(["a\\b", '5" disk', "x|y\\"]) == 'a\\b,5" disk,x|y\\'
    assert label_text("Paris, TX") == "Paris, TX"


def test_predictions_and_errors(command):
    put("train.jsonl", [*LABELS.items()] * 4)
    command("train train.jsonl -o model")
    lines = command("predict model train.jsonl").out.splitlines()
    assert list(map(split, lines[:3])) == list(LABELS.values())
    put("test.jsonl", [("elm", "Paris, TX")])
    command("evaluate test.jsonl --model model --errors wrong.tsv")
    row = Path("wrong.tsv").read_text().splitlines()[1].split("\t")
    assert list(map(split, row[1:3])) == [["Paris, TX"], ["Paris", "TX"]]


def test_features(command):
    put("train.jsonl", [("a | b", "bar"), ("ccccc", "plain")] * 2)
    command("train train.jsonl -o model --kernel spectrum:k=3")
    lines = command("predict model train.jsonl --explain").out.splitlines()
    _, cell = next(csv.reader(lines, delimiter="\t"))
    assert sorted(split(cell, " | ")) == ['" | "', "a |", "| b"]


def test_the_numbering_of_labels_for_libsvm(command):
    put("train.jsonl", [("oak", "a, 1 = b"), ("elm", "c")])
    assert "labels 0 = a\\x2c 1 = b, 1 = c\n" in command("gram train.jsonl -o k.libsvm").err
