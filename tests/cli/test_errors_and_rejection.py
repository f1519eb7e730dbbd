import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import strkern as sk
from strkern._cli.report import rejection_table

RANDOM = np.random.default_rng(0)
WORDS = ["red", "green", "blue", "cat", "dog", "bird", "sun", "rain"]
TOPICS = ["apple", "lemon", "mango"]
LABELS = [TOPICS[i % 3] for i in range(100)]
TEXTS = [f"{label} {' '.join(RANDOM.choice(WORDS, 4))} {i}" for i, label in enumerate(LABELS)]
NOISY = [TOPICS[(i + (i % 25 == 7)) % 3] for i in range(100)]


def put(name, labels, texts=TEXTS):
    lines = [f"{label}\t{text}\n" for label, text in zip(labels, texts, strict=True)]
    Path(name).write_text("".join(["label\ttext\n", *lines]), "utf-8")


def cells(text):
    return [line.split("\t") for line in text.splitlines()]


@pytest.fixture(scope="module")
def full():
    return sk.KernelClassifier().fit(TEXTS, LABELS)


@pytest.fixture(params=["full", "compact"])
def model(request, command, full):
    sk.save(full if request.param == "full" else full.compact(), "m")
    put("a.tsv", NOISY)
    return sk.load("m")


def test_a_stored_model_and_its_errors(command, model):
    report = json.loads(command("evaluate --model m a.tsv --errors e.tsv --json").out)
    assert (report["accuracy"], report["n_train"], report["n_test"]) == (0.96, None, 100)
    scores = model.decision_function(TEXTS)
    gaps = {i: scores[i].max() - scores[i, TOPICS.index(NOISY[i])] for i in (7, 32, 57, 82)}
    header, *rows = cells(Path("e.tsv").read_text())
    assert header == ["id", "label", "predicted", "confidence", "text"]
    for row, i in zip(rows, sorted(gaps, key=gaps.get, reverse=True), strict=True):
        assert [*row[:3], row[4]] == [str(i + 1), NOISY[i], LABELS[i], TEXTS[i]]
        assert float(row[3]) == pytest.approx(gaps[i])


def test_cross_validation_puts_wrong_labels_first_and_keeps_them_text(command):
    put("a.tsv", [f"={label}" for label in NOISY], [f"@{text}\x1b" for text in TEXTS])
    command("evaluate a.tsv --errors e.tsv")
    rows = cells(Path("e.tsv").read_text())[1:5]
    assert {row[0] for row in rows} == {"8", "33", "58", "83"}
    assert all(row[1].startswith("'=") for row in rows)
    assert all(row[4] == f"'@{TEXTS[int(row[0]) - 1]}\\x1b" for row in rows)


def test_errors_of_numbers_of_several_labels_and_of_new_classes(command):
    regressor = sk.KernelRegressor().fit(TEXTS, np.arange(100) % 3)
    sk.save(regressor, "m")
    put("a.tsv", [0, 9], TEXTS[:2])
    command("evaluate --model m a.tsv --errors e.tsv")
    first = cells(Path("e.tsv").read_text())[1]
    assert float(first[3]) == pytest.approx(9 - regressor.predict(TEXTS[1:2])[0])
    assert "Drop --top and --min-score" in command("predict m a.tsv --top 1 --min-score 0", 1).err
    assert len(cells(command("predict m a.tsv --explain").out)[1][1].split(" | ")) == 3

    sk.save(sk.KernelClassifier().fit(TEXTS, [[label, "fruit"] for label in LABELS]), "m")
    put("a.tsv", ["fruit,apple", "fruit,kiwi"], TEXTS[:2])
    out, err = command("evaluate --model m a.tsv --label-separator , --errors e.tsv --json")
    assert "rejection" not in json.loads(out)
    assert "'kiwi'" in err
    [row] = cells(Path("e.tsv").read_text())[1:]
    assert row[:3] == ["2", "fruit,kiwi", "fruit,lemon"]


@pytest.mark.parametrize(
    ("classes", "spellings"),
    [
        ([2, 10], ["2.0", "+10"]),
        ([1.0, 2.0], ["1", "2"]),
        ([False, True], ["FALSE", "1"]),
        (["a", "th\u00e9"], ["__label__a", "the\u0301"]),
    ],
)
def test_labels_meet_the_classes_however_they_are_spelled(command, classes, spellings):
    is_apple = [label == "apple" for label in LABELS]
    model = sk.KernelSVC().fit(TEXTS, [classes[each] for each in is_apple])
    sk.save(model, "m")
    truth = [label == "apple" for label in NOISY]
    put("a.tsv", [spellings[each] for each in truth])
    out, err = command("evaluate --model m a.tsv --json")
    assert json.loads(out)["accuracy"] == np.mean(np.equal(truth, is_apple))
    auc = roc_auc_score(truth, model.decision_function(TEXTS))
    assert json.loads(out)["auc"] == pytest.approx(auc)
    assert "warning" not in err
    threshold = json.loads(out)["rejection"][2]["min_score"]
    assert threshold > 0
    kept = [bool(row[0]) for row in cells(command(f"predict m a.tsv --min-score {threshold}").out)]
    assert kept == list(np.abs(model.decision_function(TEXTS)) >= threshold)


def test_a_printed_threshold_rejects_its_share(command, model):
    table = json.loads(command("evaluate --model m a.tsv --json").out)["rejection"]
    lines = command("evaluate --model m a.tsv").out.splitlines()[-3:]
    for row, line, count in zip(table, lines, (1, 5, 10), strict=True):
        threshold = line.split()[1]
        assert (row["rejected"], row["min_score"]) == (count / 100, float(threshold))
        labels = command(f"predict m a.tsv --min-score {threshold}").out.splitlines()
        assert labels.count("") == count
        assert row["accuracy"] == np.sum(np.array(labels) == NOISY) / (100 - count)


def test_thresholds_fall_between_ties():
    scores = np.array([-1.0] * 4 + [0.5] * 7 + [0.5 + 1e-14] + [0.5000001] * 88)
    table = rejection_table(scores, [True] * 100)
    assert [row["rejected"] for row in table] == [0, 0.04, 0.12]
    assert [np.mean(scores < row["min_score"]) for row in table] == [0, 0.04, 0.12]


def test_many_classes_get_a_short_report(command):
    put("a.tsv", [f"c{i % 50}" for i in range(100)])
    short = command("evaluate a.tsv --folds 2").out
    assert "15 worst of 50 classes" in short
    assert "commonest confusions" in short
    assert len(short.splitlines()) < 80
    whole = command("evaluate a.tsv --folds 2 --all-classes").out
    assert all(f"\nc{i} " in whole for i in range(50))


def test_top_with_rejection_and_features(command, model):
    texts = [TEXTS[0], "zzz"]
    put("b.tsv", "xy", texts)
    header, kept, rejected = cells(
        command("predict m b.tsv --ids --top 2 --min-score 0.2 --explain").out
    )
    assert header == ["id", "label_1", "probability_1", "label_2", "probability_2", "features"]
    probabilities = np.sort(model.predict_proba(texts))[:, :0:-1]
    np.testing.assert_allclose(np.array([kept[2:5:2], rejected[2:5:2]], float), probabilities)
    assert (kept[1], rejected[1::2]) == ("apple", ["", "", ""])
    features = kept[-1].split(" | ")
    assert len(set(features)) == 3
    assert features[0] == "apple"


def test_top_gives_scores_without_probabilities(command):
    model = sk.KernelSVC(sk.SubsequenceKernel()).fit(["aaa", "bbb"], ["a", "b"])
    sk.save(model, "m")
    put("a.tsv", "a", ["aaa"])
    header, row = cells(command("predict m a.tsv --top 5").out)
    assert (header, row[::2]) == (["label_1", "score_1", "label_2", "score_2"], ["a", "b"])
    [score] = model.decision_function(["aaa"])
    assert list(map(float, row[1::2])) == [-score, score]
    out, err = command("predict m a.tsv --top 1 --explain", 1)
    assert (out, "no features that can be read" in err) == ("", True)


def test_a_model_of_one_column_by_position(command):
    model = sk.KernelClassifier(sk.SpectrumKernel().on(0)).fit(list(zip(TEXTS)), LABELS)
    put("a.tsv", LABELS)
    for each in model, model.compact():
        sk.save(each, "m")
        assert [row[0] for row in cells(command("predict m a.tsv --explain").out)] == LABELS


def test_class_weight(command):
    put("a.tsv", LABELS)
    for learner in "svm", "classifier":
        command(f"train a.tsv --class-weight balanced --learner {learner} -o m")
        assert sk.load("m").class_weight == "balanced"
    line = "evaluate a.tsv --class-weight balanced --learner perceptron"
    assert "--class-weight is not for" in command(line, 1).err


def test_hints(command):
    put("a.tsv", LABELS)
    assert "hint" not in command("train a.tsv -o m").err
    for name, motif in ("at.fa", "AT"), ("gc.fa", "GC"):
        Path(name).write_text(f">one\n{motif * 9}\n>two\n{motif * 8}\n")
    err = command("train at.fa gc.fa -o m").err
    assert ("--kernel gkm" in err, "--learner" in err) == (True, False)
    for files in "gc.fa", "at.fa gc.fa":
        assert json.loads(command(f"evaluate --model m {files} --json").out)["accuracy"] == 1


def test_a_model_is_not_taken_for_data(command, model):
    Path("m.gz").write_bytes(gzip.compress(Path("m").read_bytes()))
    for line in [
        "evaluate m",
        "evaluate a.tsv --test m",
        "train m -o x",
        "predict m m",
        "gram m -o x.npy",
        "match a.tsv m",
        "dedupe m",
    ]:
        assert "m is a model" in command(line, 1).err
    assert "m.gz is a model" in command("evaluate m.gz", 1).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--model m", "Give the labelled files"),
        ("--model m a.tsv --folds 3", "--folds is for training"),
        ("--model m a.tsv --errors m", "--errors m would overwrite"),
        ("a.tsv --errors a.tsv", "would overwrite"),
    ],
)
def test_refusals(command, model, line, message):
    assert message in command(f"evaluate {line}", 1).err
