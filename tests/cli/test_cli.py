import io
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

import strkern
from strkern._cli import main


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        return capsys.readouterr()

    return run


def test_the_demonstration(run):
    out, err = run("evaluate")
    assert "confusion matrix" in out
    assert "model-labelled" in err
    assert json.loads(run("evaluate", "--json").out)["accuracy"] > 2 / 6  # twice chance


@pytest.mark.parametrize(
    ("options", "at_least"),
    [([], 0.90), (["--learner", "perceptron"], 0.89), (["--label-column", "fine_label"], 0.84)],
)
def test_trec(run, data, options, at_least):
    train, test = data / "trec/train.tsv", data / "trec/test.tsv"
    scores = json.loads(run("evaluate", train, "--test", test, "--json", *options).out)
    assert (scores["n_train"], scores["n_test"]) == (5452, 500)
    assert scores["accuracy"] >= at_least


@pytest.mark.parametrize(
    ("spec", "listed"),
    [
        ("substrings", "subset-tree"),
        ("substring:length=3", "max_length"),
        ("substring:column=body", "text, tree"),
        ("substring:decay=2", "at most 1"),
    ],
)
def test_a_mistyped_kernel_lists_what_is_valid(run, spec, listed):
    assert listed in run("evaluate", "--kernel", spec, status=1).err


def test_a_bad_row_is_located(run, tmp_path):
    path = tmp_path / "bad.tsv"
    path.write_text("label\ttree\na\t(A a)\n\nb\t(B b\n")
    assert "bad.tsv, line 4" in run("evaluate", path, "--test", path, status=1).err


def test_help_does_not_import_scikit_learn():
    command = [sys.executable, "-X", "importtime", "-m", "strkern", "evaluate", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples:" in result.stdout
    assert "sklearn" not in result.stderr


@pytest.fixture
def mail(tmp_path):
    path = tmp_path / "mail.csv"
    rows = [f"{i};{'-1' if i % 2 else '+1'};{'see you' if i % 2 else 'win'} {i}" for i in range(10)]
    path.write_text("\n".join(["Sender;Folder;Body", *rows]))
    return path, "--label-column", "folder", "--columns", "body"


def test_other_column_names(run, mail, tmp_path, monkeypatch):
    scores = json.loads(run("evaluate", *mail, "--group", "sender", "--json").out)
    assert scores["accuracy"] == 1
    assert "--label-column" in run("evaluate", mail[0], status=1).err
    run("train", *mail, "-o", tmp_path / "model")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"see you soon\nwin it\n")))
    assert run("predict", tmp_path / "model", "-").out == "-1\n+1\n"
    header, first, *_ = run("predict", tmp_path / "model", mail[0], "--scores").out.splitlines()
    assert header == "label\t-1"
    assert first.startswith("+1\t-")


def test_train_and_predict_on_trec(run, data, tmp_path):
    run("train", data / "trec/train.tsv", "-o", tmp_path / "model")
    rows = [line.split("\t") for line in (data / "trec/test.tsv").read_text().splitlines()]
    (tmp_path / "new.tsv").write_text("".join(f"{row[3]}\t{row[2]}\n" for row in rows))
    predicted = run("predict", tmp_path / "model", tmp_path / "new.tsv").out.splitlines()
    assert np.mean(np.array(predicted) == [row[0] for row in rows[1:]]) >= 0.9


def test_labels_stay_text(run, tmp_path):
    labels = ["=1+1", "@x", "a\x1b[2J\tb", "-1", '"=2"']
    path = tmp_path / "odd.jsonl"
    path.write_text("\n".join(json.dumps({"label": x, "text": x}) for x in labels * 2))
    run("train", path, "-o", tmp_path / "model")
    lines = run("predict", tmp_path / "model", path, "--scores").out.splitlines()
    safe = ["'=1+1", "'@x", "a\\x1b[2J\\tb", "-1", '"""=2"""']
    assert [line.split("\t")[0] for line in lines[1:6]] == safe
    assert set(lines[0].split("\t")) == {"label", *safe}
    assert "\x1b" not in "".join(run("evaluate", path, "--folds", 2))


def test_gram_files(run, mail, tmp_path):
    texts = strkern.read(mail[0], columns=["body"]).X
    (tmp_path / "new.txt").write_text("win\n")
    for name, load in ("k.npy", np.load), ("k.csv", partial(np.loadtxt, delimiter=",", ndmin=2)):
        options = *mail, "--kernel", "spectrum", "-o", tmp_path / name
        run("gram", *options)
        assert (load(tmp_path / name) == strkern.SpectrumKernel()(texts)).all()
        run("gram", tmp_path / "new.txt", "--against", *options)
        assert (load(tmp_path / name) == strkern.SpectrumKernel()(["win"], texts)).all()


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's svm-train")
def test_libsvm_agrees_with_svc(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header, *lines = (files("strkern") / "_data/questions.tsv").read_text("utf-8").splitlines()
    for name, part in ("train", lines[::2]), ("test", lines[1::2]):
        Path(f"{name}.tsv").write_text("\n".join([header, *part]), "utf-8")
    for suffix in "libsvm", "npy":
        run("gram", "train.tsv", "-o", f"train.{suffix}")
        run("gram", "test.tsv", "--against", "train.tsv", "-o", f"test.{suffix}")
    subprocess.run(["svm-train", "-q", "-t", "4", "-c", "10", "train.libsvm", "m"], check=True)
    subprocess.run(["svm-predict", "-q", "test.libsvm", "m", "predicted"], check=True)
    y = np.unique(strkern.read("train.tsv").y, return_inverse=True)[1]
    svm = SVC(kernel="precomputed", C=10).fit(np.load("train.npy"), y)
    votes = svm.set_params(decision_function_shape="ovr").decision_function(np.load("test.npy"))
    # The two break a tie of votes by the classes' order, which differs.
    clear = np.diff(np.sort(votes.round())[:, -2:]).ravel() > 0
    assert clear.mean() > 0.8
    assert (np.loadtxt("predicted") == svm.predict(np.load("test.npy")))[clear].all()


def test_an_error_leaves_the_output_alone(run, mail, tmp_path):
    output = tmp_path / "old.npy"
    output.write_text("old")
    for command in "gram", "train":
        error = run(command, *mail, "--kernel", "subset-tree", "-o", output, status=1).err
        assert "mail.csv, line 2" in error
    assert "overwrite" in run("train", *mail, "-o", mail[0], status=1).err
    assert sorted(tmp_path.iterdir()) == [mail[0], output]
    assert output.read_text() == "old"


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "strkern", "evaluate"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert (result.returncode, "Error" in result.stderr) == (141, False)


def test_a_code_page_is_called_a_guess(run, tmp_path):
    (tmp_path / "a.txt").write_text("un café très fort", "cp1252")
    arguments = "gram", tmp_path / "a.txt", "-o", tmp_path / "k.npy"
    assert "set --encoding" in run(*arguments).err
    assert "guess" not in run(*arguments, "--encoding", "cp1252").err


def test_no_option_is_ignored(run, mail, tmp_path):
    model, labelled = tmp_path / "model", mail[:3]
    run("train", *mail, "-o", model)
    assert "no column named 'x'" in run("predict", model, mail[0], "--columns", "x", status=1).err
    both = run("evaluate", *labelled, "--columns", "body,sender", "--kernel", "spectrum:k=1")
    assert "columns body, sender" in both.err
    mistyped = "--label-column", "x", "-o", tmp_path / "k.libsvm"
    assert "folder" in run("gram", mail[0], *mail[3:], *mistyped, status=1).err


def test_vectors_are_standardised(run, tmp_path):
    (tmp_path / "a.dat").write_text("+1 1:0.5 3:2\n-1 2:1\n" * 5)
    assert "StandardizedKernel" in run("evaluate", tmp_path / "a.dat").err
