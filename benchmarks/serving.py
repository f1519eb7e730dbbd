"""Compact models against the full model, and against fastText after its `quantize`.

Needs STRKERN_DATA and `pip install fasttext`. Accuracy is in per cent. A time is the best of three
runs over the test set, from raw texts, so fastText's includes its tokenising.
"""

import argparse
import re
import tempfile
import time
import timeit
from pathlib import Path

import fasttext
import numpy as np
from contest import FASTTEXT_OPTIONS, TASKS, row

import strkern


def tokens(text):
    return " ".join(re.findall(r"\w+|\S", text.lower()))


def train_fasttext(train, folder):
    shuffled = train.sample(len(train.X))
    lines = [f"__label__{y} {tokens(x)}\n" for x, y in zip(*shuffled, strict=True)]
    (folder / "train").write_text("".join(lines), "utf-8")
    return fasttext.train_supervised(str(folder / "train"), verbose=0, **FASTTEXT_OPTIONS)


def microseconds(predict, texts):
    """For one text a call, and for each text of a batch."""
    jobs = lambda: [predict([text]) for text in texts], lambda: predict(texts)
    times = [min(timeit.repeat(job, number=1, repeat=3)) / len(texts) for job in jobs]
    return ", ".join(f"{seconds * 1e6:.0f}" for seconds in times)


def measure(name, folder):
    train, test = TASKS[name]()[0]
    start = time.perf_counter()
    full = strkern.KernelClassifier().fit(*train)
    fitted = time.perf_counter()
    models = [full.compact()]
    cost = (time.perf_counter() - fitted) / (fitted - start)
    models.append(full.compact(250_000))
    path, cells = folder / "model", [f"{100 * full.score(*test):.1f}"]
    for model in models:
        strkern.save(model, path)
        cells.append(f"{100 * model.score(*test):.1f} ({path.stat().st_size / 1e3:,.0f} kB)")

    peer = train_fasttext(train, folder)

    def by_fasttext(texts):
        return peer.predict(list(map(tokens, texts)))[0]

    times = microseconds(models[0].predict, test.X), microseconds(by_fasttext, test.X)
    peer.quantize(input=str(folder / "train"), retrain=True, cutoff=5000, qnorm=True, verbose=0)
    peer.save_model(str(path))
    predicted = [labels[0].removeprefix("__label__") for labels in by_fasttext(test.X)]
    accuracy = 100 * np.mean(predicted == test.y.astype(str))
    cells.append(f"{accuracy:.1f} ({path.stat().st_size / 1e3:,.0f} kB)")
    row(name, *cells, *times, f"{cost:.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = ["trec-6", "trec-50", "sentiment", "messages", "banking", "dialects"]
    parser.add_argument("tasks", nargs="*", default=tasks)
    tasks = parser.parse_args().tasks
    sizes = "`compact()`", "`compact(250_000)`", "fastText, quantised"
    row("Task", "Full", *sizes, "Our µs: one, batch", "fastText's µs", "Compacting ÷ fit")
    print("|---" * 8 + "|")
    for name in tasks:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder))


if __name__ == "__main__":
    main()
