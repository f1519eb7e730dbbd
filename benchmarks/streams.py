"""Files past memory: `predict`, `train --memory`, a cluster, and what `suggest` gains.

"predict" needs the program `fasttext`, and "cluster" WordNet. "predict" and "suggest" need
STRKERN_DATA. The files are written to the temporary folder: 3 GB, and 7 GB of blocks.
"""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from threading import Timer

import corpora
import numpy as np
import pandas as pd
from contest import standard_split
from measure import argument_parser, print_header, print_row, sized

import strkern
from strkern import KernelClassifier

COMMAND = [sys.executable, "-m", "strkern"]
# The peak of a child would include this process's own, so a small one starts it.
WITH_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def run(*command):
    """Return the seconds, and the peak in bytes."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", WITH_PEAK, *command])
    return time.perf_counter() - start, int(peak)


def tokens(text):
    return " ".join(re.findall(r"\w+|\S", text.lower()))


def predict():
    """A row is one of Banking77's test queries, or joins six. fastText gets them as tokens."""
    X, y, Z, _ = banking()
    strkern.save(KernelClassifier().fit(X, y).compact(), "model.strkern")
    rng = random.Random(0)
    if has_peer := shutil.which("fasttext"):
        rows = [f"__label__{label} {tokens(text)}\n" for text, label in zip(X, y, strict=True)]
        with open("train.txt", "w") as file:
            file.writelines(rng.sample(rows, len(rows)))
        settings = "-epoch 25 -lr 1 -wordNgrams 2 -dim 50 -thread 2 -verbose 0"
        run(*f"fasttext supervised -input train.txt -output peer {settings}".split())
    for n_joined in 1, 6:
        texts = pd.Series([" ".join(rng.choices(Z, k=n_joined)) for _ in range(sized(100_000, 50))])
        rows = texts.to_csv(header=False)
        n_copies = sized(10**9 // len(rows) + 1, 1)
        with open("new.csv", "w") as table, open("new.txt", "w") as lines:
            table.writelines(["id,text\n", *[rows] * n_copies])
            lines.writelines(["".join(f"{tokens(text)}\n" for text in texts)] * n_copies)
        seconds, peak = run(*COMMAND, "predict", "model.strkern", "new.csv")
        size = f"{os.path.getsize('new.csv') / 1e9:.2f} GB of CSV"
        job = f"`predict`, {size}, {texts.str.len().mean():.0f} characters a row"
        yield job, f"{seconds:.0f} s, {peak / 1e6:.0f} MB"
        if has_peer:
            seconds, peak = run("fasttext", "predict", "peer.bin", "new.txt")
            yield "`fasttext predict`, the same texts", f"{seconds:.0f} s, {peak / 1e6:.0f} MB"


def memory():
    """A text has about 80 characters, and its class is a noisy vote of its words."""
    n, rng = sized(1_000_000, 100), np.random.default_rng(0)
    texts = corpora.prose(3 * n + n // 50, n_words=14)
    words = sorted({word for text in texts for word in text.split()})
    vote = dict(zip(words, rng.normal(size=len(words)).tolist(), strict=True))
    totals = np.array([sum(map(vote.get, text.split())) for text in texts])
    totals += rng.normal(size=len(texts))
    table = pd.DataFrame({"label": (totals > np.median(totals)).astype(str), "text": texts})
    for size, limit in (n, "1TB"), (3 * n, "1GB"):
        table[:size].sort_values("label").to_csv("train.csv", index=False)
        seconds, peak = run(*COMMAND, "train", "train.csv", "--memory", limit, "-o", "m.strkern")
        score = strkern.load("m.strkern").score(table.text[3 * n :], table.label[3 * n :])
        way = "in memory" if size == n else f"`--memory {limit}`"
        yield (
            f"`train`, {size:,} texts, {way}",
            f"{seconds:.0f} s, {peak / 1e6:.0f} MB, {score:.1%}",
        )


def cluster():
    import dask.bag
    from distributed import Client

    from strkern import distributed

    (X, y), (Z, truth) = corpora.glosses()
    order = np.argsort(y, kind="stable")
    bags = [dask.bag.from_sequence([each[i] for i in order], npartitions=8) for each in (X, y)]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    options |= {"protocol": "tcp://", "processes": sized(True, False)}

    def fit_and_kill():
        """The worker is stopped halfway through the time that the fit before it took."""
        worker = min(client.run(os.getpid).values())
        Timer(seconds / 2, os.kill, [worker, signal.SIGKILL]).start()
        return distributed.fit(KernelClassifier(), *bags)

    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        ways = {
            "`fit`": lambda: KernelClassifier().fit(X, y),
            "`distributed.fit`": lambda: distributed.fit(KernelClassifier(), *bags),
        }
        if options["processes"]:
            ways["`distributed.fit`, with a worker killed"] = fit_and_kill
        for way, fit in ways.items():
            start = time.perf_counter()
            model = fit()
            seconds = time.perf_counter() - start
            confidence = model.predict_proba(Z).max(axis=1).mean()
            found = f"{model.score(Z, truth):.1%}, with a mean top probability of {confidence:.1%}"
            yield f"{way}, {len(X):,} glosses", f"{seconds:.0f} s, {found}"


def banking():
    (X, y), (Z, truth) = standard_split("banking")
    return list(X), list(y), list(Z), list(truth)


def suggest():
    """The mean of three random starts."""
    from strkern._cli import main as command

    X, y, Z, truth = banking()
    table, n = pd.DataFrame({"label": y, "text": X}).rename_axis("id"), sized(250, 5)
    scores = []
    for seed in range(sized(3, 1)):
        shuffled = table.sample(frac=1, random_state=seed)
        known = shuffled[: 4 * n]
        for step in range(4):
            strkern.save(KernelClassifier().fit(known.text, known.label), "model.strkern")
            table.drop(known.index).text.to_csv("pool.csv")
            output = f"next-{seed}-{step}.csv"
            assert command(f"suggest model.strkern pool.csv -n {n} -o {output}".split()) == 0
            known = pd.concat([known, table.loc[pd.read_csv(output).id]])
        models = (KernelClassifier().fit(t.text, t.label) for t in (shuffled[: 8 * n], known))
        scores.append([model.score(Z, truth) for model in models])
    at_random, suggested = np.mean(scores, axis=0)
    yield f"Banking77, {8 * n:,} random labels", f"{at_random:.1%}"
    yield f"Banking77, {4 * n:,} and four rounds of `suggest -n {n}`", f"{suggested:.1%}"


def main():
    cases = {case.__name__: case for case in (predict, memory, cluster, suggest)}
    parser = argument_parser(__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    names = parser.parse_args().cases
    print_header("Job", "Result")
    for name in names:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for cells in cases[name]():
                print_row(*cells)


if __name__ == "__main__":
    main()
