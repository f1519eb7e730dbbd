"""What `train` and `compact` store, and what they say of it."""

from pathlib import Path

import numpy as np
import pytest

import strkern as sk

TEXTS = [f"{start} {i * 37}" for i in range(15) for start in ("refund my order", "reset my login")]
LABELS = ["billing", "account"] * 15
LONE = "of one sample alone"


@pytest.fixture(autouse=True)
def tickets(command):
    rows = [
        f"{label},{text},(S (N {text.split()[0]}) (N {i}))\n"
        for i, (label, text) in enumerate(zip(LABELS, TEXTS, strict=True))
    ]
    Path("parsed.csv").write_text("".join(["label,text,tree\n", *rows]))
    Path("a.csv").write_text("".join(["label,text\n", *(r.split(",(")[0] + "\n" for r in rows)]))


def test_samples_are_kept_only_on_request(command):
    err = command("train a.csv -o m").err
    assert LONE in err
    assert "training sample" not in err
    assert "support" not in err
    assert not hasattr(sk.load("m"), "support_")
    assert "training samples" in command("train a.csv --keep-samples -o m").err
    assert {row["text"] for row in sk.load("m").support_samples_} == set(TEXTS)


def test_min_df(command):
    assert "holds" not in command("train a.csv --min-df 3 -o m").err
    assert sk.load("m").min_df == 3


def test_dual_terms_are_named(command):
    assert "columns of training samples: tree\n" in command("train parsed.csv -o m").err
    assert "training samples" in command("train a.csv --learner svm --keep-samples -o m").err


@pytest.mark.parametrize("flag", ["--min-df", "--max-bytes"])
@pytest.mark.parametrize("learner", ["--learner perceptron", "--kernel spectrum"])
def test_other_learners_refuse(command, flag, learner):
    assert f"{flag} is not for --learner" in command(f"train a.csv {learner} {flag} 9 -o m", 1).err


def test_max_bytes_stores_what_compact_makes_of_the_samples(command):
    assert "holds" not in command("train a.csv --max-bytes 1500 -o small").err
    assert Path("small").stat().st_size <= 1500
    command("train a.csv -o m")
    Path("first.txt").write_text("\n".join(TEXTS[:9]))
    Path("second.txt").write_text("\n".join(TEXTS[9:]))
    command("compact m first.txt second.txt --format lines --max-bytes 1500 -o refitted")
    command("compact m --max-bytes 1500 -o pruned")
    small, refitted, pruned = (
        sk.load(name).decision_function(TEXTS) for name in ("small", "refitted", "pruned")
    )
    np.testing.assert_allclose(refitted, small, atol=0.02)
    assert not np.allclose(pruned, refitted)
    assert "overwrite the input" in command("compact m first.txt -o first.txt", 1).err


@pytest.mark.parametrize("is_compact", [False, True])
@pytest.mark.parametrize("values", [(3, 12), (True, False), (1.5, 2.0)])
def test_cells_find_the_categories_that_were_learned(command, values, is_compact):
    rows = [{"kind": value} for value in values] * 15
    model = sk.KernelClassifier(sk.CategoryKernel().on("kind")).fit(rows, LABELS)
    sk.save(model.compact() if is_compact else model, "m")
    Path("new.csv").write_text(f"id,kind\na,{values[0]}\nb,{str(values[1]).upper()}\n")
    assert command("predict m new.csv").out.split() == LABELS[:2]


@pytest.mark.parametrize("is_compact", [False, True])
def test_a_table_model_scores_a_file_as_it_does_its_rows(command, is_compact):
    rows = [{"paid": i % 2 == 0, "plan": "abc"[i % 3], "seats": i % 4} for i in range(30)]
    model = sk.KernelClassifier("table").fit(rows, LABELS)
    model = model.compact() if is_compact else model
    sk.save(model, "m")
    lines = ["{seats},{plan},{paid}".format(**row).lower() for row in rows]
    Path("new.csv").write_text("\n".join(["seats,plan,paid", *lines]))
    printed = command("predict m new.csv --scores").out.splitlines()[1:]
    scores = [float(line.split()[1]) for line in printed]
    np.testing.assert_allclose(scores, model.decision_function(rows), atol=1e-6)


def test_match_names_its_kernel_briefly(command):
    assert max(map(len, command("match a.csv a.csv").err.splitlines())) < 80
