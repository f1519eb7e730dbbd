"""Classifies questions by their text, by their parse trees, and by both.

The bundled questions are model-written and model-labelled, so the scores are no benchmark.
"""

import csv
from importlib.resources import files

from sklearn.model_selection import cross_val_score

from strkern import KernelSVC, SubsetTreeKernel, SubstringKernel

with (files("strkern") / "_data" / "questions.tsv").open(encoding="utf-8") as file:
    rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
labels = [row.pop("label") for row in rows]

text = SubstringKernel(max_length=7, counting="presence").on("text")
tree = SubsetTreeKernel().on("tree")

for name, kernel in {"text": text, "tree": tree, "both": text + tree}.items():
    accuracy = cross_val_score(KernelSVC("precomputed"), kernel(rows), labels).mean()
    print(f"{name}: {accuracy:.1%}")
