"""Compact models against the full model, and against fastText after its `quantize`.

Needs STRKERN_DATA and `pip install fasttext`. Accuracy is in per cent. A time is the best of three
runs over the test set, from raw texts, so fastText's includes its tokenising.
"""

import re
import tempfile
import time
import timeit
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from contest import TASKS, fasttext_options
from corpora import DATA
from measure import argument_parser, print_row, sized

import strkern


def tokens(text):
    return " ".join(re.findall(r"\w+|\S", text.lower()))


def train_fasttext(train, folder):
    import fasttext

    shuffled = train.sample(len(train.X))
    lines = [f"__label__{y} {tokens(x)}\n" for x, y in zip(*shuffled, strict=True)]
    (folder / "train").write_text("".join(lines), "utf-8")
    return fasttext.train_supervised(str(folder / "train"), verbose=0, **fasttext_options())


def microseconds(predict, texts):
    """For one text a call, and for each text of a batch."""
    jobs = lambda: [predict([text]) for text in texts], lambda: predict(texts)
    times = [min(timeit.repeat(job, number=1, repeat=sized(3, 1))) / len(texts) for job in jobs]
    return ", ".join(f"{seconds * 1e6:.0f}" for seconds in times)


def measure_fasttext(train, test, folder):
    """Return the cells for its accuracy and size once quantised, and for its times before."""
    if not find_spec("fasttext"):
        return "fastText is not installed", ""
    peer = train_fasttext(train, folder)

    def predict(texts):
        return peer.predict(list(map(tokens, texts)))[0]

    times = microseconds(predict, test.X)
    cutoff = sized(5000, 300)
    peer.quantize(input=str(folder / "train"), retrain=True, cutoff=cutoff, qnorm=True, verbose=0)
    path = folder / "quantised"
    peer.save_model(str(path))
    predicted = [labels[0].removeprefix("__label__") for labels in predict(test.X)]
    accuracy = 100 * np.mean(predicted == test.y.astype(str))
    return f"{accuracy:.1f} ({path.stat().st_size / 1e3:,.0f} kB)", times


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
    our_times = microseconds(models[0].predict, test.X)
    quantised, their_times = measure_fasttext(train, test, folder)
    print_row(name, *cells, quantised, our_times, their_times, f"{cost:.1f}×")


def main():
    parser = argument_parser(__doc__)
    tasks = ["trec-6", "trec-50", "sentiment", "messages", "banking", "dialects"]
    parser.add_argument("tasks", nargs="*", default=tasks)
    tasks = parser.parse_args().tasks
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of public data")
    sizes = "`compact()`", "`compact(250_000)`", "fastText, quantised"
    print_row("Task", "Full", *sizes, "Our µs: one, batch", "fastText's µs", "Compacting ÷ fit")
    print("|---" * 8 + "|")
    for name in tasks:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder))


if __name__ == "__main__":
    main()
