"""Trains, stores and predicts with an installed wheel, where nothing could be compiled."""

import shutil
import subprocess
import sys
from pathlib import Path

import strkern

assert Path(strkern.__file__).is_relative_to(sys.prefix), strkern.__file__
assert not any(map(shutil.which, ["cc", "c++", "gcc", "g++", "clang"]))
assert strkern.show_config()["openmp"]

rows = (Path(strkern.__file__).parent / "_data" / "questions.tsv").read_text("utf-8").splitlines()
labels, texts, _ = map(list, zip(*(row.split("\t") for row in rows[1:]), strict=True))
model = strkern.KernelClassifier().fit(texts[:180], labels[:180])
accuracy = model.score(texts[180:], labels[180:])
print(f"accuracy on the bundled questions: {accuracy:.3f}")
assert accuracy > 2 * max(map(labels.count, labels)) / len(labels)

strkern.save(model, "model.strkern")
Path("new.txt").write_text("\n".join(texts[180:]), "utf-8")
printed = subprocess.check_output(["strkern", "predict", "model.strkern", "new.txt"], text=True)
assert printed.splitlines() == model.predict(texts[180:]).tolist()
