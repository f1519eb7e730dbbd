"""KernelClassifier and KernelRegressor: calibration, size, latency, scale, tables and regression.

All the cases but "scale" and "random" need STRKERN_DATA. Only "latency" and "scale" are timed.
"""

import re
import tempfile
import time
from functools import cache
from pathlib import Path

import corpora
import numpy as np
import pandas as pd
from contest import standard_split
from measure import argument_parser, in_fresh_process, print_row, sized

import strkern
from strkern import KernelClassifier, KernelRegressor


@cache
def banking_model():
    train, test = standard_split("banking")
    return KernelClassifier().fit(*train), test


def calibration_error(confidence, is_right, n_bins=15):
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)


def banking():
    model, test = banking_model()
    is_right = model.predict(test.X) == test.y
    error = calibration_error(model.predict_proba(test.X).max(axis=1), is_right)
    shouted = model.score([text.upper() for text in test.X], test.y)
    yield "Banking77: accuracy", f"{is_right.mean():.1%}"
    yield "Banking77: accuracy on the upper-cased test set", f"{shouted:.1%}"
    yield "Banking77: expected calibration error, 15 bins", f"{error:.3f}"
    with tempfile.TemporaryDirectory() as folder:
        strkern.save(model, path := Path(folder, "model.strkern"))
        yield "Banking77: saved model", f"{path.stat().st_size / 1e6:.1f} MB"


def latency():
    model, test = banking_model()
    model.predict_proba(test.X[:1])
    seconds = []
    for text in test.X:
        start = time.perf_counter()
        model.predict_proba([text])
        seconds.append(time.perf_counter() - start)
    yield "Banking77: `predict_proba` of one text, median", f"{np.median(seconds) * 1e6:.0f} µs"


def random_classes():
    n = sized(5000, 100)
    texts, labels = corpora.prose(2 * n), np.random.default_rng(0).integers(2, size=n)
    top = KernelClassifier().fit(texts[:n], labels).predict_proba(texts[n:]).max(axis=1)
    yield f"{n:,} generated texts in two random classes: mean top probability", f"{top.mean():.3f}"


def peak_bytes():
    """Linux only. getrusage would also count the peak of the parent process."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def train_generated(n):
    """Seconds and peak bytes. A text's class is a noisy vote of its words."""
    texts, rng = corpora.prose(n), np.random.default_rng(0)
    words = sorted({word for text in texts for word in text.split()})
    vote = dict(zip(words, rng.normal(size=len(words)).tolist(), strict=True))
    totals = np.array([sum(map(vote.get, text.split())) for text in texts]) + rng.normal(size=n)
    start = time.perf_counter()
    KernelClassifier(progress=False).fit(texts, totals > np.median(totals))
    return time.perf_counter() - start, peak_bytes()


def scale():
    most, times = sized(1_000_000, 300), []
    for n in most // 10, most:
        seconds, peak = in_fresh_process(train_generated, n, start_method="spawn")
        times.append(seconds)
        yield f"{n:,} generated texts: training", f"{seconds:.1f} s, {peak / 1e9:.2f} GB at peak"
    yield "Ten times the texts: training time", f"{times[1] / times[0]:.1f}×"


def trees():
    def table(part):
        y, texts, parses = (corpora.column(f"trec/{part}.tsv", i, 1) for i in (1, 2, 3))
        return pd.DataFrame({"text": texts, "tree": parses}), y

    accuracy = KernelClassifier().fit(*table("train")).score(*table("test"))
    yield "TREC's 50 classes, from text and trees: accuracy", f"{accuracy:.1%}"


def regression():
    (X, y), (Z, truth) = map(corpora.rated_sentences, ["train", "test"])
    pearson = np.corrcoef(KernelRegressor().fit(X, y).predict(Z), truth)[0, 1]
    yield "Sentiment treebank's sentence scores: Pearson correlation", f"{pearson:.3f}"

    X, y = X[:2000], y[:2000]
    model, ones = KernelRegressor(weighting=None).fit(X, y), np.ones((len(X), 1))
    system = np.block([[model.kernel_(X) + model.alpha * np.eye(len(X)), ones], [ones.T, 0]])
    *coef, intercept = np.linalg.solve(system, [*y, 0])
    gap = np.abs(model.kernel_(Z, X) @ coef + intercept - model.predict(Z)).max()
    yield f"{len(X):,} of them, `weighting=None`: largest gap from the closed form", f"{gap:.0e}"


CASES = {
    "banking": banking,
    "latency": latency,
    "random": random_classes,
    "scale": scale,
    "trees": trees,
    "regression": regression,
}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    if corpora.DATA is None and set(arguments.cases) - {"random", "scale"}:
        parser.error("set STRKERN_DATA to the folder of public data")
    print("| Measure | Result |\n|---|---|")
    for name in arguments.cases:
        for cells in CASES[name]():
            print_row(*cells)


if __name__ == "__main__":
    main()
