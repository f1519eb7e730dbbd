"""``--min-score`` rejects a text that the model knows next to nothing of."""

import json

import pytest

import strkern as sk
from strkern._cli import main

TEXTS = [f"{word} number {i}, please" for i in range(20) for word in ("win a prize", "see you")]
LABELS = ["spam", "ham"] * 20
NEW = {
    "WIN A PRIZE": True,
    "see you 你好": True,
    "12, 7": True,
    "今天下午三点在公司门口见面好吗 12, 7": False,
    "今天下午三点在公司门口见面好吗 a": False,
    "увидимся завтра, в 12": False,
    "您的prize已经发货，请注意查收，谢谢": False,
    "!!!": False,
}
MODELS = {
    "full": lambda: sk.KernelClassifier().fit(TEXTS, LABELS),
    "compact": lambda: sk.KernelClassifier().fit(TEXTS, LABELS).compact(),
    "svm": lambda: sk.KernelSVC(sk.SubstringKernel(lowercase=True)).fit(TEXTS, LABELS),
}


def are_kept(model, texts, tmp_path, capsys, options=("--min-score=-100",)):
    sk.save(model, tmp_path / "model")
    (tmp_path / "new.txt").write_text("\n".join(texts), "utf-8")
    paths = [str(tmp_path / "model"), str(tmp_path / "new.txt")]
    assert main(["predict", *paths, "--format", "lines", *options]) == 0
    return list(map(bool, capsys.readouterr().out.splitlines()))


@pytest.mark.parametrize("name", MODELS)
def test_another_script_is_rejected_at_any_threshold(name, tmp_path, capsys):
    model = MODELS[name]()
    assert are_kept(model, NEW, tmp_path, capsys) == list(NEW.values())
    assert all(are_kept(model, NEW, tmp_path, capsys, options=()))


@pytest.mark.parametrize("kernel", [sk.SpectrumKernel(4), sk.SpectrumKernel(1, analyzer="word")])
@pytest.mark.parametrize("is_compact", [False, True])
def test_known_letters_in_unknown_features_are_rejected(kernel, is_compact, tmp_path, capsys):
    model = sk.KernelClassifier(kernel).fit(TEXTS, LABELS)
    model = model.compact() if is_compact else model
    assert are_kept(model, ["win a prize", "ezirpniw"], tmp_path, capsys) == [True, False]


def test_evaluate_counts_them_as_rejected(tmp_path, capsys):
    sk.save(MODELS["full"](), tmp_path / "model")
    rows = [*zip(LABELS, TEXTS, strict=True), *[("spam", "你好")] * 10]
    path = tmp_path / "test.tsv"
    path.write_text("label\ttext\n" + "".join(f"{a}\t{b}\n" for a, b in rows), "utf-8")
    assert main(["evaluate", "--model", str(tmp_path / "model"), str(path), "--json"]) == 0
    first = json.loads(capsys.readouterr().out)["rejection"][0]
    assert (first["rejected"], first["accuracy"]) == (0.2, 1)
