import json

import numpy as np
import pytest

import strkern as sk
from strkern._cli import main
from strkern._cli.arguments import build_parser

RANDOM = np.random.default_rng(0)
WORDS = ["red", "green", "blue", "cat", "dog", "bird", "sun", "rain"]
TEXTS = [" ".join(RANDOM.choice(WORDS, 3)) for _ in range(36)]
PAIRS = [[(t, t), (t, f"no {t}"), (f"no {t}", t)][i % 3] for i, t in enumerate(TEXTS)]
LABELS = ["same", "added", "dropped"] * 12


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{y}\t{len(b)}\t{b}\t{a}\t(A a)\n" for y, (a, b) in zip(LABELS, PAIRS, strict=True)]
    (tmp_path / "p.tsv").write_text("label\tsize\tB\tA\tparse\n" + "".join(rows))
    (tmp_path / "renamed.tsv").write_text("label\tsize\ty\tx\tparse\n" + "".join(rows))

    def run(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


def test_a_stored_model_is_the_default_classifier_of_tuples(run):
    run("train p.tsv --pair A,B -o m")
    expected = sk.KernelClassifier().fit(PAIRS, LABELS).predict_proba(PAIRS)
    for file in ("p.tsv", "renamed.tsv --pair x,y"):
        rows = [
            line.split("\t")[1:]
            for line in run(f"predict m {file} --probabilities").splitlines()[1:]
        ]
        np.testing.assert_allclose(np.array(rows, float), expected, atol=1e-6)
    assert run("predict m p.tsv --pair B,A").split() == ["same", "dropped", "added"] * 12
    assert sk.load("m").explain({"a": "red cat", "b": "no red cat"}).label == "added"


@pytest.mark.parametrize("options", ["--test p.tsv", "--folds 2 --learner svm"])
def test_evaluate(run, options):
    assert json.loads(run(f"evaluate p.tsv --pair A,B --json {options}"))["accuracy"] == 1


def test_regressor(run):
    run("train p.tsv --pair A,B --label-column size --learner regressor -o m")
    expected = sk.KernelRegressor().fit(PAIRS, [len(b) for _, b in PAIRS]).predict(PAIRS)
    np.testing.assert_allclose(np.array(run("predict m p.tsv").split(), float), expected, 1e-6)


def test_given_kernels_read_the_pair_or_each_member(run):
    run("gram p.tsv --pair A,B --kernel difference --kernel bag -o g.npy")
    kernel = sk.DifferenceKernel() + sk.BagKernel().on(0) + sk.BagKernel().on(1)
    np.testing.assert_allclose(np.load("g.npy"), kernel(PAIRS))
    run("train p.tsv --pair A,B --kernel bag:column=B --kernel difference -o m")
    assert run("predict m renamed.tsv --pair x,y").split() == LABELS
    assert sk.load("m").explain({"a": "red", "b": "no red"}).parts
    kernels = "--kernel subtree:column=parse --kernel bag:column=B --kernel bag:column=A"
    run(f"train p.tsv --pair A,B {kernels} -o m")
    assert run("predict m renamed.tsv --pair x,y --scores") == run("predict m p.tsv --scores")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pair A,C", "no column named 'C'; it has: label, size, b, a, parse. Rename"),
        ("--pair A,label", "is the label column"),
        ("--pair A,parse", "'parse' holds a tree"),
        ("--pair A,B --kernel bag:column=A", "No --kernel reads the column 'B'"),
        ("--columns A,B --kernel difference", "Give --pair"),
    ],
)
def test_bad_columns(run, options, message):
    assert message in run(f"evaluate p.tsv {options}", 1)


def test_a_model_of_one_column_takes_no_pair(run):
    run("train p.tsv --columns A -o m")
    assert "Train it with --pair" in run("predict m p.tsv --pair A,B", 1)


@pytest.mark.parametrize("rest", ["a", "a,", "a,A", "a,b,c", "a,b --columns c", "a,b --p --scores"])
def test_bad_command_lines(rest):
    with pytest.raises(SystemExit, match="2"):
        build_parser().parse_args(f"predict m f --pair {rest}".split())
