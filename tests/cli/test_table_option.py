import json
from pathlib import Path

import numpy as np
import pytest

import strkern as sk

RANDOM = np.random.default_rng(0)
WORDS = ["red", "green", "blue", "cat", "dog", "bird", "sun", "rain"]
ROWS = [
    {
        "note": None if i % 11 == 0 else " ".join(RANDOM.choice(WORDS, 5)),
        "city": ["Oslo", "Rome", None][i % 3],
        "age": None if i % 7 == 0 else float(RANDOM.integers(80)),
    }
    for i in range(90)
]
LABELS = ["unknown" if r["age"] is None else "old" if r["age"] > 40 else "young" for r in ROWS]


@pytest.fixture(autouse=True)
def _table(command):
    lines = [
        ",".join([f"r{i}", label, *("" if cell is None else str(cell) for cell in row.values())])
        for i, (label, row) in enumerate(zip(LABELS, ROWS, strict=True))
    ]
    Path("a.csv").write_text("\n".join(["id,label,note,city,age", *lines]))


def printed_scores(command, line):
    return np.array([row.split("\t")[1:] for row in command(line).out.splitlines()[1:]], float)


def test_a_table_is_learned_as_in_python(command):
    assert "warning" not in command("train a.csv --kernel table -o m").err
    assert sk.load("m").kernel_._columns == {"note": "text", "city": "category", "age": "number"}
    expected = sk.KernelClassifier("table").fit(ROWS, LABELS).decision_function(ROWS)
    np.testing.assert_allclose(printed_scores(command, "predict m a.csv --scores"), expected)
    Path("a.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    np.testing.assert_allclose(printed_scores(command, "predict m a.jsonl --scores"), expected)
    assert command("predict m a.csv --explain").out.startswith("unknown\t")

    stored = json.loads(command("evaluate --model m a.csv --json").out)
    new = json.loads(command("evaluate a.csv --test a.csv --kernel table --json").out)
    assert (stored["accuracy"], stored["kernel"]) == (new["accuracy"], new["kernel"])


def test_cross_validating_a_table(command):
    line = "evaluate a.csv --kernel table --columns city,age --errors e.tsv --json"
    assert json.loads(command(line).out)["accuracy"] > 0.85
    assert Path("e.tsv").read_text().startswith("id\tlabel\tpredicted\tconfidence\tcity\tage\n")


def test_the_regressor_reads_a_table(command):
    Path("b.csv").write_text("label,x\n" + "".join(f"{2 * i},{i}\n" for i in range(40)))
    line = "evaluate b.csv --kernel table --learner regressor --json"
    assert json.loads(command(line).out)["pearson"] > 0.95


def test_kernels_for_numbers_and_categories(command):
    command(
        "train a.csv --kernel number:knots=-5,40,80,column=age --kernel category:column=city -o m"
    )
    kernel = sk.NumberKernel([-5, 40, 80]).on("age") + sk.CategoryKernel().on("city")
    expected = sk.KernelSVC(kernel).fit(ROWS, LABELS).decision_function(ROWS)
    np.testing.assert_allclose(printed_scores(command, "predict m a.csv --scores"), expected)


def test_a_vector_kernel_reads_a_column_of_numbers(command):
    Path("b.csv").write_text("label,x\na,2\nb,3\n")
    command("gram b.csv --kernel linear -o k.npy")
    assert np.load("k.npy").tolist() == [[4, 6], [6, 9]]


def test_categories_from_python_meet_their_spellings(command):
    rows = [{"zip": code, "paid": paid} for code in (10, 20, None) for paid in (True, False)]
    kernel = sk.CategoryKernel().on("zip") + sk.CategoryKernel().on("paid")
    model = sk.KernelSVC(kernel).fit(rows, list("abcdef"))
    sk.save(model, "m")
    Path("b.csv").write_text("zip,paid\n10,TRUE\n20.0,false\n,True\n")
    assert command("predict m b.csv").out.split() == ["a", "d", "e"]


def test_what_the_default_kernel_misreads_or_leaves(command):
    assert "NumberKernel" in command("train a.csv --columns note,age -o m").err
    err = command("train a.csv --columns note,age --learner svm -o m").err
    assert "'age' holds numbers, which are read as text" in err
    assert "--kernel table" in err
    assert "as text" not in command("train a.csv --columns age --kernel spectrum -o m").err
    Path("b.csv").write_text("label,text,age\na,one,1\nb,two,2\n")
    err = command("train b.csv --learner classifier -o m").err
    assert ("not read: age" in err, "kernel=" in err) == (True, False)


def test_a_word_among_numbers_is_located(command):
    command("train a.csv --kernel table -o m")
    Path("b.csv").write_text(Path("a.csv").read_text() + "\nr,old,cat,Oslo,NA\nr,old,cat,Oslo,4O")
    assert "b.csv, line 93: 'age' is '4O'" in command("predict m b.csv", 1).err
    assert "warning: b.csv, line 93" in command("train b.csv --kernel table -o m").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate a.csv --kernel table --learner svm", "--learner classifier"),
        ("evaluate a.csv --kernel table --kernel bag", "stands alone"),
        ("evaluate a.csv --kernel table --columns label,age", "is the label column"),
        ("evaluate a.csv --kernel table --pair note,city", "--columns"),
        ("evaluate a.csv --kernel number:column=age", "knots=0,10,20"),
        ("gram a.csv --kernel table -o k.npy", "for evaluate and train"),
    ],
)
def test_refusals(command, line, message):
    assert message in command(line, 1).err


def test_dedupe_reads_numbers(command):
    Path("b.csv").write_text("id,x\na,5\nb,10\n")
    out = command("dedupe b.csv --kernel number:knots=0,10,20 --min-score 0.5").out
    # The knot 0 is in one row of two, so the search gives it a higher IDF weight.
    cosine = 1 / np.hypot(1, 1 + np.log(3 / 2))
    assert out.splitlines()[2] == f"b\ta\t{cosine:.6g}\t10"


def test_dates_codes_and_truth_values_in_any_spelling(command):
    rows = [f"{'ab'[i % 2]},2024-01-{i + 1:02},0123{i % 3},{i % 2 == 1}" for i in range(20)]
    Path("b.csv").write_text("\n".join(["label,day,zip,vip", *rows]))
    Path("c.csv").write_text(Path("b.csv").read_text().lower())
    command("train b.csv --kernel table -o m")
    assert sk.load("m").kernel_._columns == {"day": "number", "zip": "category", "vip": "category"}
    assert command("predict m c.csv --scores").out == command("predict m b.csv --scores").out


def test_decimal_commas_get_a_warning(command):
    Path("b.csv").write_text("label;price\na;1,5\nb;2,25\n")
    assert "'price' is '1,5', so" in command("train b.csv --kernel table -o m").err
