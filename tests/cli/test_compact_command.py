import numpy as np
import pytest

import strkern
from strkern._cli import main

TEXTS = ["win a free prize", "claim your free cash", "lunch at noon?", "see you at noon"]
LABELS = ["spam", "spam", "ham", "ham"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"{label}\t{text}\n" for label, text in zip(LABELS, TEXTS, strict=True)]
    (tmp_path / "mail.tsv").write_text("".join(["label\ttext\n", *lines]))
    return tmp_path


@pytest.mark.parametrize("X", [TEXTS, [{"text": text} for text in TEXTS]])
def test_shrinking_a_classifier(X, folder, capsys):
    strkern.save(strkern.KernelClassifier().fit(X, LABELS), "full")
    assert main(["compact", "full", "-o", "small", "--max-bytes", "3000", "--min-df", "1"]) == 0
    size = (folder / "small").stat().st_size
    assert size <= 3000
    assert capsys.readouterr() == ("", f"strkern: wrote small: {size:,} bytes\n")

    assert main(["predict", "small", "mail.tsv", "--ids", "--probabilities", "--threads", "1"]) == 0
    header, *rows = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert header == ["id", "label", "ham", "spam"]
    assert [row[1] for row in rows] == LABELS
    printed = np.array([row[2:] for row in rows], float)
    np.testing.assert_allclose(printed, strkern.load("small").predict_proba(TEXTS))

    assert main(["compact", "small", "-o", "smaller"]) == 1
    assert "small is compact already" in capsys.readouterr().err


def test_shrinking_a_regressor(capsys):
    strkern.save(strkern.KernelRegressor().fit(TEXTS, [1.0, 2.0, 3.0, 4.0]), "full")
    assert main(["compact", "full", "-o", "small"]) == 0
    assert main(["predict", "small", "mail.tsv"]) == 0
    printed = np.array(capsys.readouterr().out.split(), float)
    np.testing.assert_allclose(printed, strkern.load("small").predict(TEXTS))
    assert main(["predict", "small", "mail.tsv", "--scores"]) == 1
    assert "holds a regressor" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("output", "message"), [("small", "--learner classifier"), ("svm", "overwrite the input")]
)
def test_refusals(output, message, folder, capsys):
    strkern.save(strkern.KernelSVC().fit(TEXTS, LABELS), "svm")
    assert main(["compact", "svm", "-o", output]) == 1
    assert message in capsys.readouterr().err
    assert not (folder / "small").exists()
