"""Runs each script in benchmarks/ with `--tiny`. No time is judged, only what was computed."""

import os
import re
import runpy
import shutil
import sys
from importlib import import_module
from itertools import cycle
from pathlib import Path

import pytest
from support import ROOT

BENCHMARKS = ROOT / "benchmarks"
NUMBER = re.compile(r"[-+]?\d[\d,]*\.?\d*(?:e[-+]\d+)?")

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the scripts read Linux's counts of memory"),
    # A hundred samples are few for 50 or 77 classes.
    pytest.mark.filterwarnings("ignore:The number of unique classes"),
]


class Report:
    """What a script printed: `rows` holds the cells of its tables, without their headers."""

    def __init__(self, out, err):
        self.text = out + err
        self.rows = []
        for line in out.splitlines():
            if re.match(r"\| ?---", line):
                self.rows.pop()
            elif line.startswith("|"):
                self.rows.append([cell.strip() for cell in line.split("|")[1:-1]])

    def row(self, words):
        """Return the cells of the first row that has the words."""
        return next(cells for cells in self.rows if words in " | ".join(cells))

    def after(self, words):
        """Return the first number after the words."""
        return number(self.text.split(words)[1])


def number(text):
    return float(NUMBER.search(text)[0].replace(",", ""))


@pytest.fixture
def measure(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    module = import_module("measure")
    monkeypatch.setattr(module, "is_tiny", False)
    return module


@pytest.fixture
def run(measure, monkeypatch, capsys):
    def run_script(name, *arguments):
        script = str(BENCHMARKS / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [script, "--tiny", *arguments])
        runpy.run_path(script, run_name="__main__")
        return Report(*capsys.readouterr())

    return run_script


@pytest.fixture
def wordnet(measure):
    if not import_module("corpora").WORDNET.is_dir():
        pytest.skip("needs Debian's wordnet-base")


@pytest.fixture
def encoder(monkeypatch, tmp_path):
    """Serve a tiny encoder in place of any model on the Hub."""
    import huggingface_hub
    from tiny_encoder import write_encoder

    from strkern._embeddings import model_files

    write_encoder(tmp_path)

    def download(model, name, **_):
        if not (tmp_path / name).exists():
            raise huggingface_hub.errors.EntryNotFoundError(name)
        return str(tmp_path / name)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    # Past its cache, or later tests would get this encoder too.
    monkeypatch.setattr(model_files, "_download", model_files._download.__wrapped__)


def test_every_script_has_a_test():
    scripts = [path for path in BENCHMARKS.glob("*.py") if '"__main__"' in path.read_text("utf-8")]
    assert scripts
    assert [path.name for path in scripts if f"test_{path.stem}" not in globals()] == []


def test_a_full_run_keeps_its_sizes_and_measures_in_another_process(measure):
    measure.argument_parser("").parse_args([])
    assert measure.sized(1000, 10) == 1000
    assert measure.in_fresh_process(os.getpid, start_method="spawn") != os.getpid()


def test_accuracy(run, data, wordnet, encoder):
    report = run("accuracy")
    assert {cells[0] for cells in report.rows} == {"TREC", "Reviews", "SMS", "MUTAG"}
    # The commonest of TREC's six classes has under 30% of the questions.
    for method in "TF-IDF", "text + tree", "grct, WordNet", "lct, word vectors", "+ embeddings":
        assert number(report.row(method)[2]) > 45


def test_accuracy_beside_grakel(run, data):
    pytest.importorskip("grakel")
    assert run("accuracy", "mutag").after("differ by at most") < 1e-12


def test_biology(run, data):
    report = run("biology")
    assert len(report.rows) == 4
    for task in "EP300", "CTCF":
        assert min(map(number, report.row(task)[3:])) > 0.7


def test_classifier(run, data):
    report = run("classifier")
    assert report.after("Banking77: accuracy |") == report.after("upper-cased test set") > 20
    assert report.after("mean top probability") < 0.7
    assert report.after("from text and trees: accuracy") > 45
    assert report.after("closed form") < 1e-6


def test_contest(run, data, wordnet, tmp_path):
    report = run("contest", "--picture", str(tmp_path / "contest.png"))
    assert (tmp_path / "contest.png").read_bytes().startswith(b"\x89PNG")
    *tasks, mean = report.rows
    assert len(tasks) == 9
    for _, ours, theirs, gain, *_ in tasks:
        assert number(gain) == pytest.approx(number(ours) - number(theirs), abs=0.11)
    gains = [number(cells[3]) for cells in tasks]
    assert number(mean[3]) == pytest.approx(sum(gains) / 9, abs=0.11)
    assert min(map(number, report.row("trec-6")[1:3])) > 50


@pytest.mark.skipif(not shutil.which("fasttext"), reason="needs the fasttext command")
def test_contest_beside_fasttext(run, data):
    assert number(run("contest", "trec-6", "--fasttext").row("trec-6")[7]) > 30


def test_dna(run, data):
    report = run("dna")
    assert len(report.rows) == 5
    assert re.search(r"16,384 7-mers, .*: [ACGT]{7}, [ACGT]{7}, [ACGT]{7} ", report.text)


def test_engines(run):
    report = run("engines")
    cases = import_module("engines").CASES
    assert [cells[0] for cells in report.rows if cells[2] == "auto"] == list(cases)
    engines = {engine for case in cases.values() for engine in case.family.ENGINES}
    assert {cells[2] for cells in report.rows} == {"auto", "CountVectorizer", *engines}


def test_graphs(run, data, monkeypatch):
    # A fold of the thinned molecules is too small to tell a kernel from a guess.
    monkeypatch.setattr(import_module("accuracy"), "thinned", lambda rows, _: rows)
    accuracies = [number(accuracy) for _, accuracy in run("graphs", "mutag").rows]
    assert len(accuracies) == 3
    # At most 13 of a fold's 19 molecules are of the commoner class.
    assert min(accuracies) > 100 * 13.5 / 19


def test_matrices(run, monkeypatch):
    # Numba would take longer to compile this peer than all these tests take to run.
    monkeypatch.setitem(sys.modules, "gkmsvm", None)
    # The script itself asserts that each peer's values equal ours.
    report = run("matrices")
    assert report.row("gapped 10-mers")[3] == "gkmsvm-lite is not installed"
    assert report.row("mismatches, proteins")[1] == "12"


def test_matrices_of_public_data(run, data, monkeypatch):
    monkeypatch.setitem(sys.modules, "gkmsvm", None)
    assert run("matrices").row("1–5-grams")[3] == "CountVectorizer"


def test_meaning(run, data, encoder):
    report = run("meaning")
    assert [cells[0] for cells in report.rows] == ["trec-6", "banking", "sick"]
    # This encoder knows few words, so "semantic" must still learn from the strings.
    for column in 1, 3:
        assert number(report.row("trec-6")[column]) > 45
        assert 0.3 < number(report.row("sick")[column]) < 1


def test_memory(run, measure):
    before = measure.peak_megabytes()
    peaks = [number(cells[3]) for cells in run("memory").rows]
    assert len(peaks) == 6
    assert all(before - 1 < peak < measure.peak_megabytes() + 1 for peak in peaks)


def test_prediction(run, measure, monkeypatch):
    # Our batch and our single samples, and then theirs.
    seconds = cycle([0.002, 0.004, 0.006, 0.02])

    def scripted_time(job, *_, **__):
        assert len(job()) == 20
        return next(seconds)

    monkeypatch.setattr(measure, "best_time", scripted_time)
    assert run("prediction").row("generated texts")[1:] == ["50", "2.0", "3×", "200", "5×"]


def test_reading(run, monkeypatch):
    import strkern

    read, counts = strkern.read, []

    def counting(path):
        counts.append((Path(path).suffix, len(read(path).X)))

    monkeypatch.setattr(strkern, "read", counting)
    suffixes = [cells[0] for cells in run("reading").rows]
    assert len(suffixes) == 6
    assert counts == [(f".{suffix}", n) for suffix in suffixes for n in (10, 100)]


def test_records(run, data):
    *public, generated = run("records", "--no-peer").rows
    assert [cells[1] for cells in public] == ["`link`"] * 4 + ["`dedupe`"] * 3
    assert all(50 < number(cells[3]) <= 100 for cells in public)
    assert generated[:2] == ["300", "strkern"]
    assert 90 < number(generated[4]) <= 100


def test_records_beside_splink(run, data):
    pytest.importorskip("splink")
    assert number(run("records").row("Splink")[4]) > 80


def test_relations(run, data, wordnet):
    paths, combined, default, with_wordnet, paired = run("relations").rows
    assert min(map(number, paths[1:] + combined[1:])) > 25
    for _, accuracy, pearson in default, with_wordnet:
        assert number(accuracy) > 60
        assert 0.3 < number(pearson) < 1
    assert paired[1] == "100"


def test_streams(run, data, wordnet):
    report = run("streams")
    assert 30 < number(report.row("`predict`")[1].split(",")[1]) < 400
    assert report.row("`--memory 1GB`")[1].endswith("%")
    whole, spread = (number(report.row(way)[1].split(",")[1]) for way in ("`fit`", "distributed"))
    assert spread == pytest.approx(whole, abs=5)
    assert number(report.row("suggest")[1]) > 100 / 77


def test_scaling(run, data):
    picture = ROOT / "docs" / "images" / "nystroem.png"
    before = picture.stat().st_mtime_ns
    report = run("scaling")
    assert picture.stat().st_mtime_ns == before
    assert len(report.rows) == 11
    fewest, most, exact = (number(cells[1]) for cells in report.rows[-3:])
    assert fewest < most
    assert exact > 50


def test_search(run, data):
    report = run("search")
    assert report.after("joins:") > 40
    assert report.after("with TF-IDF") > 40
    assert report.after("equal names:") == 1
    # One name in ten is a copy with a slip.
    assert 260 <= report.after("generated names:") < 300


def test_serving(run, data):
    [(_, full, compact, smallest, *_)] = run("serving", "trec-6").rows
    assert number(full) > 50
    assert number(compact) == pytest.approx(number(full), abs=10)
    assert 0 < number(smallest.partition("(")[2]) <= 250


def test_serving_beside_fasttext(run, data):
    pytest.importorskip("fasttext")
    assert number(run("serving", "trec-6").row("trec-6")[4]) > 30


def test_tables(run, data):
    [(_, *scores)] = run("tables").rows
    _, years, useless, category, telling_number = map(number, scores)
    assert min(category, telling_number) > max(years, useless)


def test_training(run, data, wordnet):
    report = run("training")
    assert report.after("scores within") < 0.01
    assert report.after("kernel within") < 1e-9
    assert number(report.row("TF-IDF")[4]) > 10
    assert "forced to libsvm" in report.text
    assert "forced to descent" in report.text
