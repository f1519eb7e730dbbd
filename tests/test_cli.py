import json
import subprocess
import sys

import pytest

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
