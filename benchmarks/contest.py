"""KernelClassifier against TF-IDF with LinearSVC, and fastText, from raw texts to predictions.

Needs STRKERN_DATA, and WordNet for the glosses. Every model runs untuned, once a split. The score
is accuracy in per cent, or micro F1 for Reuters; the time covers fitting and predicting.
"""

import random
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

import corpora
import numpy as np
from baselines import tfidf_classifier
from measure import argument_parser, print_row, sized
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from strkern import KernelClassifier

MOST_TO_VALIDATE = 24_000


class Part(NamedTuple):
    X: list[str]
    y: np.ndarray

    @classmethod
    def of(cls, X, y):
        return cls(list(X), np.asarray(y))

    def take(self, indices):
        return Part([self.X[i] for i in indices], self.y[indices])

    def folds(self, n_folds):
        """(train, test) pairs, whose test parts are consecutive runs."""
        fold_of = np.searchsorted(
            np.arange(1, n_folds + 1) * len(self.X) // n_folds, np.arange(len(self.X)), "right"
        )
        return [
            (self.take(np.flatnonzero(fold_of != k)), self.take(np.flatnonzero(fold_of == k)))
            for k in range(n_folds)
        ]

    def sample(self, n):
        """At most n of the samples, shuffled."""
        return self.take(np.random.default_rng(0).permutation(len(self.X))[:n])


def standard_split(folder, label=0, text=1):
    files = f"{folder}/train.tsv", f"{folder}/test.tsv"
    return tuple(Part.of(*(corpora.column(f, i, skip=1) for i in (text, label))) for f in files)


def sentiment():
    """Whole sentences, positive against negative."""
    parts = map(corpora.rated_sentences, ["train", "test"])
    rated = [Part.of(*part) for part in parts]
    polar = [part.take(np.flatnonzero(part.y != 2)) for part in rated]
    return [tuple(Part(part.X, (part.y > 2).astype(str)) for part in polar)]


def messages():
    """Without repeats, which would put a message on both sides of a split."""
    label_of = dict(zip(corpora.messages(), corpora.column("sms/messages.tsv", 0), strict=True))
    return Part.of(label_of, list(label_of.values())).folds(5)


def reviews():
    return Part.of(corpora.reviews(), corpora.column("reviews/reviews.tsv", 0)).folds(5)


def reuters():
    (train, test), binarizer = standard_split("reuters"), MultiLabelBinarizer()
    known = binarizer.fit_transform(cell.split(",") for cell in train.y)
    # A tiny run's training part lacks some of the topics.
    topics = set(binarizer.classes_)
    new = binarizer.transform(topics.intersection(cell.split(",")) for cell in test.y)
    return [(Part(corpora.shortened(train.X), known), Part(corpora.shortened(test.X), new))]


TASKS = {
    "trec-6": lambda: [standard_split("trec", label=0, text=2)],
    "trec-50": lambda: [standard_split("trec", label=1, text=2)],
    "sentiment": sentiment,
    "messages": messages,
    "reviews": reviews,
    "banking": lambda: [standard_split("banking")],
    "dialects": lambda: [standard_split("dialects")],
    "reuters": reuters,
    "glosses": lambda: [tuple(Part.of(*part) for part in corpora.glosses())],
}


def with_strkern(train, texts):
    return KernelClassifier(progress=False).fit(*train).predict(texts)


def with_tfidf(train, texts):
    return tfidf_classifier(multilabel=train.y.ndim == 2).fit(*train).predict(texts)


def fasttext_options():
    options = {"epoch": 25, "lr": 1, "wordNgrams": 2, "dim": 50, "thread": 2}
    # Its default of two million buckets takes 400 MB, however few the texts.
    # With under 11 threads, fastText 0.9.3 leaves part of a small matrix uninitialised.
    return options | sized({}, {"bucket": 1000, "dim": 4, "thread": 11})


def with_fasttext(train, texts):
    def tokens(text):
        return " ".join(re.findall(r"\w+|\S", text.lower()))

    def call(*arguments):
        return subprocess.check_output(
            ["fasttext", *map(str, arguments)], stderr=subprocess.DEVNULL, encoding="utf-8"
        )

    order = random.Random(0).sample(range(len(train.X)), len(train.X))
    options = [word for name, value in fasttext_options().items() for word in (f"-{name}", value)]
    with tempfile.TemporaryDirectory() as folder:
        known, new, model = (Path(folder, name) for name in ("known", "new", "model"))
        lines = (f"__label__{train.y[i]} {tokens(train.X[i])}\n" for i in order)
        known.write_text("".join(lines), "utf-8")
        new.write_text("".join(f"{tokens(text)}\n" for text in texts), "utf-8")
        call("supervised", "-input", known, "-output", model, *options)
        answers = call("predict", f"{model}.bin", new).split()
    return np.array([answer.removeprefix("__label__") for answer in answers])


def run(method, splits):
    """The score over all the test parts together, and the seconds for all the splits."""
    start = time.perf_counter()
    answers = [method(train, test.X) for train, test in splits]
    seconds = time.perf_counter() - start
    truth = np.concatenate([test.y for _, test in splits])
    return 100 * f1_score(truth, np.concatenate(answers), average="micro"), seconds


def draw(results, path):
    """`results` has each task's score and seconds by method. TF-IDF's are the origin."""
    from matplotlib.figure import Figure

    figure = Figure((8, 4.5), layout="constrained")
    ax = figure.subplots()
    for method, marker in ("strkern", "o"), ("fastText", "s"):
        points = {
            task: (found[method][1] / found["TF-IDF"][1], found[method][0] - found["TF-IDF"][0])
            for task, found in results.items()
            if method in found
        }
        if points:
            ax.scatter(*zip(*points.values(), strict=True), marker=marker, label=method)
        for task, point in points.items():
            ax.annotate(task, point, (5, -3), textcoords="offset points", fontsize=8)
    ax.scatter(1, 0, color="black", marker="+", s=120, label="TF-IDF with LinearSVC")
    ax.axhline(0, color="lightgrey", zorder=0)
    ax.axvline(1, color="lightgrey", zorder=0)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.margins(x=0.1)
    ax.set(xlabel="time to fit and predict, as a multiple of TF-IDF's")
    ax.set(ylabel="points of accuracy over TF-IDF")
    ax.legend(frameon=False, loc="lower left")
    figure.savefig(path, dpi=100)


def parse_arguments():
    parser = argument_parser(__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=", ".join(TASKS))
    parser.add_argument("--fasttext", action="store_true", help="add the program fasttext")
    parser.add_argument("--picture", help="draw accuracy against time in this file")
    parser.add_argument("--validate", action="store_true", help="use folds of the training sets")
    parser.add_argument("--folds", type=int, choices=range(1, 5), default=4, help="to validate on")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(TASKS):
        parser.error(f"unknown tasks: {', '.join(sorted(unknown))}")
    if corpora.DATA is None:
        parser.error("set STRKERN_DATA to the folder of public data")
    if arguments.fasttext and not shutil.which("fasttext"):
        parser.error("--fasttext needs the program fasttext on the PATH")
    return arguments


def main():
    arguments, gains, speeds, results = parse_arguments(), [], [], {}
    header = ["Task", "strkern", "TF-IDF", "Gain", "strkern's time", "TF-IDF's time", "Faster"]
    header += ["fastText", "fastText's time"] * arguments.fasttext
    print_row(*header)
    print("|---" * len(header) + "|")
    for name in arguments.tasks:
        splits = TASKS[name]()[: sized(None, 1)]
        if arguments.validate:
            splits = splits[0][0].sample(MOST_TO_VALIDATE).folds(4)[: arguments.folds]
        score, seconds = run(with_strkern, splits)
        baseline, baseline_seconds = run(with_tfidf, splits)
        results[name] = {"strkern": (score, seconds), "TF-IDF": (baseline, baseline_seconds)}
        gains.append(score - baseline)
        speeds.append(baseline_seconds / seconds)
        cells = [name, f"{score:.1f}", f"{baseline:.1f}", f"{gains[-1]:+.1f}"]
        cells += [f"{seconds:.2g} s", f"{baseline_seconds:.1f} s", f"{speeds[-1]:.1f}×"]
        if arguments.fasttext and splits[0][0].y.ndim == 1:
            rival, rival_seconds = results[name]["fastText"] = run(with_fasttext, splits)
            cells += [f"{rival:.1f}", f"{rival_seconds:.1f} s"]
        print_row(*cells, *[""] * (len(header) - len(cells)))
    means = ["mean", "", "", f"{fmean(gains):+.1f}", "", "", f"{geometric_mean(speeds):.1f}×"]
    print_row(*means, *[""] * (len(header) - len(means)))
    if arguments.picture:
        draw(results, arguments.picture)


if __name__ == "__main__":
    main()
