import csv
import io
import json
import signal
import sys
from pathlib import Path

import pytest

from strkern._cli import gram, main
from strkern._core.runtime.atomic import replacing


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def put_table(name, labels):
    rows = (
        {"label": label, "text": f"{label} {i}", "kind": i % 2} for i, label in enumerate(labels)
    )
    Path(name).write_text("\n".join(map(json.dumps, rows)))


def put_fasta(name, motif, n=6):
    Path(name).write_text("".join(f">{motif}{i}\n{motif * (i + 2)}\n" for i in range(n)))


def test_a_file_for_each_class(run):
    for name, motif in ("at.1.fa", "AT"), ("gc.1.fa", "GC"), ("at.2.fa", "TA"), ("gc.2.fa", "CG"):
        put_fasta(name, motif)
    for test, n_test in ("gc.2.fa at.2.fa", 12), ("gc.2.fa", 6):
        scores = json.loads(run(f"evaluate at.1.fa gc.1.fa --test {test} --json").out)
        assert (scores["accuracy"], scores["n_train"], scores["n_test"]) == (1, 12, n_test)
    assert "Start each name with its class" in run("train at.1.fa at.2.fa -o m", 1).err
    assert "overwrite" in run("train at.1.fa gc.1.fa -o gc.1.fa", 1).err
    run("train at.1.fa gc.1.fa -o m")
    assert run("predict m gc.2.fa").out.split() == ["gc"] * 6


def test_the_test_file_may_come_first(run):
    put_table("a.jsonl", "xy" * 4), put_table("b.jsonl", "xy")
    for line, sizes in [
        ("--test b.jsonl a.jsonl --json", (8, 2)),
        ("--test b.jsonl --json a.jsonl", (8, 2)),
        ("a.jsonl --test b.jsonl b.jsonl --json", (8, 4)),
    ]:
        scores = json.loads(run(f"evaluate {line}").out)
        assert (scores["n_train"], scores["n_test"]) == sizes
    assert "training files before" in run("evaluate --test b.jsonl b.jsonl a.jsonl", 1).err


@pytest.mark.parametrize(
    ("labels", "advice", "followed"),
    [
        ([0.5, 1.5] * 6, "--learner regressor", "--learner regressor"),
        ([*range(14), 0], "--learner regressor", "--learner regressor"),
        ([*"abcdefghijklmn", "a"], "--label-column", "--label-column kind"),
        (["train", "test"] * 6, "--label-column", "--label-column kind"),
    ],
)
def test_unlikely_classes(run, labels, advice, followed):
    put_table("a.jsonl", labels)
    assert advice in run("train a.jsonl -o m").err
    assert "warning" not in run(f"train a.jsonl -o m {followed}").err


def test_a_class_of_one_is_named(run):
    put_table("a.jsonl", [*"xy" * 5, "z"])
    err = run("evaluate a.jsonl").err
    assert "line 11: the class 'z' has only 1 sample" in err
    assert err.count("warning") == 1
    put_table("a.jsonl", [*"xy" * 5, "x"])
    assert "warning" not in run("evaluate a.jsonl").err


def test_svmlight_test_labels_are_spelled_as_in_training(run):
    Path("a").write_text("+1 1:1\n0 2:1\n" * 2), Path("b").write_text("1.0 1:1\n-0 2:1\n")
    out, err = run("evaluate a --test b")
    assert "accuracy  100.0%" in out
    assert "\n+1 " in out
    assert "warning" not in err


def test_a_quote_comes_back_from_tsv(run):
    put_table("a.jsonl", '"x' * 2)
    run("train a.jsonl -o m --learner classifier")
    out = run("predict m a.jsonl --probabilities").out
    header, *rows = csv.reader(io.StringIO(out), delimiter="\t")
    assert (header, [row[0] for row in rows]) == (["label", '"', "x"], [*'"x' * 2])


def test_what_libsvm_would_misread(run):
    Path("a").write_text("2.25 1:1e-155\n2.5 1:1\n")
    assert "truncates" in run("gram a --kernel linear -o a.libsvm").err
    assert Path("a.libsvm").read_text().startswith("2.25 0:1 1:0.0 2:1e-155\n")
    Path("a").write_text("2.0 1:1\n-3 1:2\n")
    assert "warning" not in run("gram a -o a.libsvm").err


def test_running_out_of_memory_has_words(run, monkeypatch):
    def fail(_):
        raise MemoryError

    monkeypatch.setattr(gram, "gram", fail)
    assert "error: out of memory" in run("gram a -o a.npy", 1).err


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("name", ["SIGHUP", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGXCPU"])
def test_signals_leave_no_draft_unless_ignored(run, monkeypatch, name):
    def write(arguments):
        with replacing(arguments.output):
            assert signal.getsignal(number) != signal.SIG_DFL
            signal.raise_signal(number)

    monkeypatch.setattr(gram, "gram", write)
    previous = signal.signal(number := getattr(signal, name), signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit, match=str(128 + number)):
            run("gram a -o a.npy")
        assert not list(Path().iterdir())
        assert signal.signal(number, signal.SIG_IGN) == signal.SIG_DFL
        run("gram a -o a.npy")
        assert list(Path().iterdir()) == [Path("a.npy")]
    finally:
        signal.signal(number, previous)


def test_test_labels_take_the_spelling_of_the_training_file(run):
    put_table("train.jsonl", ["th\u00e9", "milk"] * 3)
    put_table("test.jsonl", ["the\u0301", "milk"])
    kernel = "--kernel spectrum:lowercase=fold"
    out, err = run(f"evaluate train.jsonl --test test.jsonl --json {kernel}")
    assert json.loads(out)["accuracy"] == 1
    assert "lowercase='fold'" in err
    assert "not in training" not in err
    run(f"gram test.jsonl --against train.jsonl -o gram.libsvm {kernel}")
    assert [line.split()[0] for line in Path("gram.libsvm").read_text().splitlines()] == ["1", "0"]
