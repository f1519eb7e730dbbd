import json

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.preprocessing import MultiLabelBinarizer

import strkern as sk
from strkern._cli import main

WORDS = ["red", "green", "blue", "cat", "dog", "bird", "sun", "rain"]
RANDOM = np.random.default_rng(0)
# They are all different, so the folds are scikit-learn's.
TEXTS = [" ".join([*RANDOM.choice(WORDS, 4), str(i)]) for i in range(80)]
ROWS = [{"text": text} for text in TEXTS]
NOISE = RANDOM.choice(["=a", "b"], 80).tolist()
NUMBERS = [text.count("red") + RANDOM.normal(0, 0.3) for text in TEXTS]
LISTS = [[word for word in ("cat", "dog") if word in text] for text in TEXTS]
CELLS = [";".join(row) for row in LISTS]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, labels in {"noise": NOISE, "numbers": NUMBERS, "lists": CELLS}.items():
        rows = enumerate(zip(labels, TEXTS, strict=True))
        lines = [f"@{i}\t{i % 7}\t{label}\t{text}\n" for i, (label, text) in rows]
        (tmp_path / name).write_text("id\tauthor\tlabel\ttext\n" + "".join(lines))

    def run(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        if status or "--json" in line:
            return err if status else json.loads(out)
        return [row.split("\t") for row in out.splitlines()]

    return run


@pytest.mark.parametrize(
    ("name", "learner"), [("classifier", sk.KernelClassifier), ("svm", sk.KernelSVC)]
)
def test_auc_is_that_of_separately_fitted_folds(run, name, learner):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_predict(learner(), ROWS, NOISE, cv=folds, method="decision_function")
    auc = run(f"evaluate noise --learner {name} --json")["auc"]
    assert auc == pytest.approx(roc_auc_score(NOISE, scores), abs=0.005)
    assert 0.3 < auc < 0.7
    assert [f"AUC       {auc:.3f}"] in run(f"evaluate noise --learner {name}")


def test_probabilities_and_ids(run, tmp_path):
    run("train noise --learner classifier -o m")
    header, *rows = run("predict m noise --probabilities --ids")
    assert header == ["id", "label", "'=a", "b"]
    assert rows[1][0] == "'@1"
    model = sk.KernelClassifier().fit(ROWS, NOISE)
    assert [row[1].lstrip("'") for row in rows] == model.predict(ROWS).tolist()
    np.testing.assert_allclose(np.array(rows)[:, 2:].astype(float), model.predict_proba(ROWS))
    (tmp_path / "new").write_text("red cat\nblue dog\n")
    assert [row[0] for row in run("predict m new --ids")] == ["1", "2"]


def test_the_regressor(run):
    model, folds = sk.KernelRegressor(alpha=0.25), KFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(model, ROWS, NUMBERS, cv=folds)
    scores = run("evaluate numbers --learner regressor --C 4 --json")
    assert scores["pearson"] == pytest.approx(np.corrcoef(predicted, NUMBERS)[0, 1])
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - NUMBERS) ** 2)))
    assert run("evaluate numbers --learner regressor --group author")[1][0].startswith("RMSE")
    run("train numbers --learner regressor --C 4 -o m")
    printed = np.array(run("predict m numbers"), float).ravel()
    np.testing.assert_allclose(printed, model.fit(ROWS, NUMBERS).predict(ROWS), atol=1e-6)
    assert "regressor" in run("predict m numbers --probabilities", status=1)


def test_several_labels(run):
    run("train lists --label-separator ; -o m")
    predicted = sk.load("m").predict(ROWS)
    assert ["cat", "dog"] in predicted
    assert run("predict m lists") == [[",".join(row)] for row in predicted]
    assert run("predict m lists --scores")[0] == ["label", "cat", "dog"]
    assert run("evaluate lists --label-separator ; --json")["micro_f1"] > 0.8


def test_f1_of_several_labels(run, tmp_path):
    lines = [json.dumps({"label": a, "text": b}) for a, b in zip(LISTS[::-1], TEXTS, strict=True)]
    (tmp_path / "test").write_text("\n".join(lines))
    scores = run("evaluate lists --test test --label-separator ; --json")
    binarize = MultiLabelBinarizer().fit(LISTS).transform
    predicted = binarize(sk.KernelClassifier().fit(ROWS, LISTS).predict(ROWS))
    for mean in ("micro", "macro"):
        expected = f1_score(binarize(LISTS[::-1]), predicted, average=mean)
        assert scores[f"{mean}_f1"] == pytest.approx(expected)


@pytest.mark.parametrize("files", ["one --test both", "both --test one"])
def test_fasttext_files_of_both_sorts_lose_the_prefix(run, tmp_path, files):
    lines = "__label__a red cat\n__label__b blue dog\n" * 10
    (tmp_path / "one").write_text(lines)
    (tmp_path / "both").write_text(lines + "__label__a __label__b red dog\n")
    assert run(f"evaluate {files} --json")["micro_f1"] > 0.9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict m noise --probabilities", "--learner classifier"),
        ("evaluate lists --label-separator ; --learner svm", "--learner classifier"),
        ("evaluate noise --learner regressor", "line 2"),
        ("evaluate numbers --learner regressor --C 0", "--C"),
        ("evaluate numbers --learner regressor --folds 81", "--folds"),
        ("gram lists --label-separator ; -o a.libsvm", "takes one"),
    ],
)
def test_errors(run, line, message):
    run("train noise --learner svm -o m")
    assert message in run(line, status=1)
