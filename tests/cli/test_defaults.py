"""What the command does with no flags: its learner, its folds, and the files that it spares."""

import json
import os
import sys
from argparse import Namespace
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

import strkern as sk
from strkern._cli import main
from strkern._cli.folds import split
from strkern._core.samples.containers import Samples
from strkern._readers.datafile import DataFile
from strkern._readers.table import Options

PETS = [("cat", f"purring kitten {i}") for i in range(8)]
PETS += [("dog", f"barking puppy {i}") for i in range(8)]


def put(name, rows=PETS, header="label,text"):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def accuracy(command, line):
    return json.loads(command(f"evaluate {line} --json").out)["accuracy"]


def test_the_default_model_ignores_case_and_can_be_made_compact(command):
    put("a.csv")
    put("loud.csv", [(label, text.upper()) for label, text in PETS])
    command("train a.csv -o m")
    command("compact m -o small")
    assert accuracy(command, "--model small loud.csv") == 1
    assert command("predict small loud.csv --probabilities").out.startswith("label\tcat\tdog\ncat")
    command("train a.csv --kernel spectrum -o m")
    assert isinstance(sk.load("m"), sk.KernelSVC)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.dat"])
def test_the_unit_of_a_number_does_not_matter(command, name):
    X = np.random.default_rng(1).normal(size=(200, 3))
    y = (X[:, 0] > X[:, 1]).astype(int).tolist()
    printed = []
    for unit in 1, 4096:
        rows = list(zip(y, (X * [1, 1, unit]).tolist(), strict=True))
        put("a.csv", [(label, *row) for label, row in rows], "label,p,q,r")
        Path("a.jsonl").write_text("\n".join(json.dumps({"label": a, "v": b}) for a, b in rows))
        Path("a.dat").write_text("".join(f"{a} 1:{p} 2:{q} 3:{r}\n" for a, (p, q, r) in rows))
        assert accuracy(command, name) > 0.9
        command(f"train {name} -o m")
        printed.append(command(f"predict m {name}").out)
    assert printed[0] == printed[1]


@pytest.mark.parametrize(
    "line",
    [
        "--vers",
        "evaluate a --fold 3",
        "predict m a --prob",
        "train a -o m --output n",
        "evaluate a --seed 0 --seed 0",
        "evaluate a --json --json",
        "evaluate a --header --no-header",
        "dedupe a --known x --known y",
        "gram a -o m --pair a,b --pair c,d",
    ],
)
def test_a_short_or_repeated_flag_is_refused(line):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())


def test_a_repeated_test_flag_adds_files(command):
    put("a.csv")
    put("b.csv", PETS[4:10])
    report = json.loads(command("evaluate a.csv --test a.csv --test b.csv --json").out)
    assert report["n_test"] == 22
    assert "took every file" in command("evaluate --test a.csv --test b.csv", 1).err


def folds_of(labels, texts, groups=None):
    rows = zip(labels, groups or labels, strict=True)
    put("a.csv", rows, "label,author")
    arguments = Namespace(folds=None, seed=0, group=groups and "author")
    samples = Samples.of([{"text": text} for text in texts])
    folds = split(arguments, DataFile.open("a.csv", Options()), samples, labels)
    assert sorted(row for _, held_out in folds for row in held_out) == list(range(len(labels)))
    return folds


@pytest.mark.usefixtures("command")
@pytest.mark.parametrize("has_groups", [False, True])
def test_copies_and_groups_stay_in_one_fold(has_groups):
    random = np.random.default_rng(2)
    numbers = random.integers(3000, size=1000)
    texts = [random.choice(["note {}", "NOTE  {} ", "Note\t{}"]).format(n) for n in numbers]
    authors = random.integers(900, size=1000)
    labels = ["ab"[n % 2] for n in numbers]
    for known, held_out in folds_of(labels, texts, authors.tolist() if has_groups else None):
        assert not set(numbers[known]) & set(numbers[held_out])
        assert not (has_groups and set(authors[known]) & set(authors[held_out]))
        assert 190 <= len(held_out) <= 210
        assert np.mean(numbers[held_out] % 2) == pytest.approx(np.mean(numbers % 2), abs=0.08)


@pytest.mark.usefixtures("command")
def test_groups_of_mixed_classes_are_stratified():
    random = np.random.default_rng(5)
    authors = random.integers(150, size=1000)
    labels = random.choice(["a", "b", "rare"], 1000, p=[0.6, 0.37, 0.03])
    for known, held_out in folds_of(labels.tolist(), map(str, range(1000)), authors.tolist()):
        assert not set(authors[known]) & set(authors[held_out])
        shares = [np.sum(labels[held_out] == c) / np.sum(labels == c) for c in set(labels)]
        assert shares == pytest.approx([0.2] * 3, abs=0.05)


@pytest.mark.usefixtures("command")
@pytest.mark.parametrize("n_different", [60, 6, 2])
def test_rows_are_split_without_copies_or_with_too_few_groups(capsys, n_different):
    labels = ["a", "b"] * 30
    folds = folds_of(labels, [f"kind {i % n_different}" for i in range(60)])
    expected = StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels)
    assert [rows.tolist() for _, rows in folds] == [rows.tolist() for _, rows in expected]
    assert ("rows are split" in capsys.readouterr().err) == (n_different < 60)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate --errors a.csv", "needs a data file"),
        ("evaluate --errors a.csv b.csv", "may be your data"),
        ("train -o a.csv b.csv", "may be your data"),
        ("gram -o a.csv b.csv", "may be your data"),
        ("train a.csv -o soft.strkern", "overwrite the input"),
        ("train a.csv -o hard.strkern", "overwrite the input"),
        ("train - -o hard.strkern", "overwrite the input"),
        ("evaluate b.csv --test a.csv --errors soft.strkern", "overwrite the input"),
        ("train pets -o pets/m", "inside the input folder"),
        ("gram pets -o pets/cat/k.npy", "inside the input folder"),
        ("evaluate pets --errors dogs/errors.tsv", "inside the input folder"),
    ],
)
def test_no_output_changes_the_data(command, monkeypatch, line, message):
    put("a.csv")
    put("b.csv")
    for folder in "pets/cat", "dogs":
        Path(folder).mkdir(parents=True)
        Path(folder, "one.txt").write_text(folder)
    Path("pets/dog").symlink_to("../dogs")
    Path("soft.strkern").symlink_to("a.csv")
    os.link("a.csv", "hard.strkern")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    with Path("a.csv").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert message in command(line, 1).err
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_printing_does_not_append_to_an_input(command, monkeypatch):
    put("a.csv")
    with Path("a.csv").open("a") as appended, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", appended)
        assert "goes into the input" in command("dedupe a.csv", 1).err


@pytest.mark.parametrize(
    "line",
    ["train a.csv -o m", "evaluate a.csv --errors e.csv"]
    + [f"gram a.csv -o k.{suffix}" for suffix in ("csv", "npy", "libsvm")],
)
def test_an_earlier_output_is_replaced(command, line):
    put("a.csv")
    command(line)
    assert "wrote" in command(line).err


@pytest.mark.parametrize(("labels", "expected"), [(["1.1", "2.0"], 1), (["1.10", "2"], 0.5)])
def test_a_stored_model_reads_labels_as_a_test_file_does(command, labels, expected):
    put("a.csv", [("1.1" if label == "cat" else "2", text) for label, text in PETS])
    put("b.csv", [(labels[label == "dog"], text) for label, text in PETS])
    command("train a.csv -o m")
    assert accuracy(command, "--model m b.csv") == expected
    assert accuracy(command, "a.csv --test b.csv") == expected


def test_a_stored_model_knows_how_its_classes_were_numbered(command):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    for path, names in ("a.pq", ["cat", "dog"]), ("b.pq", ["dog", "cat"]):
        info = {"huggingface": json.dumps({"info": {"features": {"label": {"names": names}}}})}
        rows = [{"label": names.index(label), "text": text} for label, text in PETS]
        pq.write_table(pa.Table.from_pylist(rows, metadata=info), path)
    put("named.csv")
    command("train a.pq -o m")
    assert accuracy(command, "--model m a.pq") == 1
    for other in "b.pq", "named.csv":
        assert "m numbers its classes" in command(f"evaluate --model m {other}", 1).err
    command("compact m -o small")
    assert "does not record" in command("evaluate --model small b.pq").err
    command("train named.csv -o m")
    assert "has their names" in command("evaluate --model m a.pq", 1).err


@pytest.mark.usefixtures("command")
@pytest.mark.parametrize(
    ("flags", "columns"),
    [
        (["--columns", "Said, aloud"], ["said, aloud"]),
        (["--columns", "Said, aloud,other"], ["said, aloud", "other"]),
        (["--columns", 'other, "Said, aloud"'], ["other", "said, aloud"]),
        (["--pair", '"Said, aloud",other'], ["said, aloud", "other"]),
        (["--kernel", "spectrum:column=Said, aloud,k=2"], ["said, aloud"]),
        (["--kernel", 'spectrum:k=2,column="Said, aloud"'], ["said, aloud"]),
    ],
)
def test_a_name_may_have_a_comma(flags, columns):
    put("a.txt", [(*row, "word") for row in PETS], '"Kind, true","Said, aloud",other')
    assert main(["train", "a.txt", "--label-column", "Kind, true", *flags, "-o", "m"]) == 0
    assert list(sk.load("m").kernel_._columns) == columns


@pytest.mark.parametrize("form", ["{}", "+49{}", "{}00000000000"])
def test_codes_of_digits_are_text(command, form):
    numbers = np.random.default_rng(0).integers(100, 999, (80, 2))
    rows = [(i % 2, f"{a}{'777' if i % 2 else '131'}{b}") for i, (a, b) in enumerate(numbers)]
    # Only the plain codes are equally long.
    extra = "" if form == "{}" else "5"
    put("a.csv", [(y, form.format(x) + extra * (int(x) % 2)) for y, x in rows], "label,code")
    assert accuracy(command, "a.csv") > 0.95


def test_a_lone_column_of_sizes_is_numbers_and_the_notice_names_the_way_back(command):
    put("a.csv", [(int(size > 500), size) for size in range(5, 1000, 20)], "label,size")
    assert "--kernel substring" in command("evaluate a.csv").err
    assert "kernel is table" not in command("evaluate a.csv --kernel substring").err


@pytest.mark.parametrize("content", ["1.5,2.5\n3.5,\n", "1.5,2.5\n3,4\n", "1.50,2.25\n"])
def test_gram_spares_numbers_that_it_would_not_write(command, content):
    put("a.csv")
    Path("sizes.csv").write_text(content)
    assert "may be your data" in command("gram a.csv -o sizes.csv", status=1).err
    assert Path("sizes.csv").read_text() == content


def test_errors_spares_data_beside_a_test_file(command):
    put("a.csv")
    put("b.csv")
    assert "may be your data" in command("evaluate --test a.csv --errors b.csv", status=1).err


def test_a_class_of_one_repeated_text_is_trained_on(command):
    put("a.csv", PETS + [("cow", "moo")] * 30)
    assert "whole class 'cow'" in command("evaluate a.csv").err
    assert accuracy(command, "a.csv") == 1


def test_a_small_class_is_counted_in_groups(command):
    put("a.csv", PETS + [("cow", "moo"), ("cow", "mooing")] * 15)
    assert "'cow' has only 2 separate groups" in command("evaluate a.csv").err


# Arrow writes a category of durations as plain integers.
@pytest.mark.parametrize(
    ("dtype", "suffix"), [(None, "csv"), (None, "parquet"), ("category", "csv")]
)
@pytest.mark.parametrize(
    "values",
    [
        [datetime(1999, 5, 1), datetime(2004, 5, 1)],
        [timedelta(minutes=-5), timedelta(minutes=90)],
        [time(6, 15), time(21, 0)],
    ],
)
def test_a_model_from_python_reads_times_in_files(command, values, dtype, suffix):
    frame = pd.DataFrame({"when": pd.Series(values * 4, dtype=dtype), "shop": "one"})
    sk.save(sk.KernelClassifier("table").fit(frame, ["early", "late"] * 4), "m")
    getattr(frame, f"to_{suffix}")(f"a.{suffix}", index=False)
    assert command(f"predict m a.{suffix}").out.split() == ["early", "late"] * 4
