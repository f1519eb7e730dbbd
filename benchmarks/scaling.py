"""The figures of docs/scaling.md on matrices and Nyström features. Arguments name the sections.

The matrices on disk take 10 GB of the temporary folder, which must not be in memory.
"""

import io
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import corpora
import numpy as np
import psutil
from measure import (
    argument_parser,
    best_time,
    in_fresh_process,
    print_header,
    print_row,
    sized,
)
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import strkern as sk

KERNEL = sk.SubstringKernel(max_length=7, counting="presence")
PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "nystroem.png"


def labelled(n):
    """Texts in two classes by their letters, with one label in twenty flipped."""
    texts = corpora.prose(n)
    scores = np.array([(text.count("a") - text.count("o")) / len(text) for text in texts])
    return texts, (scores > np.median(scores)) ^ (np.random.default_rng(0).random(n) < 0.05)


def to_memmap(X, y, path):
    out = np.lib.format.open_memmap(path, "w+", np.float32, (len(X), len(X)))
    KERNEL(X, out=out).flush()


def through_dask(X, y, path):
    sk.distributed.write_gram(KERNEL, X, path=path, dtype=np.float32)


def nystroem(n_components):
    return make_pipeline(sk.NystroemFeatures(n_components=n_components), LinearSVC())


WAYS = {
    "`kernel(X, dtype=np.float32)`": lambda X, y, path: KERNEL(X, dtype=np.float32),
    "the same into a memmap": to_memmap,
    "`write_gram`, local scheduler": through_dask,
    "`NystroemFeatures`, `LinearSVC`": lambda X, y, path: nystroem(sized(1000, 10)).fit(X, y),
}


def watch(way, n):
    """Seconds, and the peak of private memory: the pages of a mapped file are not counted."""
    (X, y), peak, is_over = labelled(n), [0], threading.Event()

    def sample():
        while not is_over.wait(0.01):
            memory = psutil.Process().memory_info()
            peak[0] = max(peak[0], memory.rss - getattr(memory, "shared", 0))

    threading.Thread(target=sample, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        WAYS[way](X, y, Path(folder, "gram.npy"))
        seconds = time.perf_counter() - start
    is_over.set()
    return f"{seconds:.1f} s", f"{peak[0] / 1e9:.2f} GB"


def ways():
    few, many = sized((5000, 50_000), (20, 40))
    print_header("way", f"{few:,} texts", "memory", f"{many:,} texts", "memory")
    for way in WAYS:
        print_row(way, *in_fresh_process(watch, way, few), *in_fresh_process(watch, way, many))


def blocks():
    n = sized(16_384, 64)
    X = corpora.prose(n)
    out = np.empty((n, n), np.float32)
    whole = best_time(lambda: KERNEL(X, out=out), 10)
    print_header(f"{n:,} texts", "seconds", "against one index")
    print_row("one index", f"{whole:.1f}", "1.0")
    for size in n // 2, n // 4, n // 16:

        def refusing(self, corpus, job, size=size, matrix=sk.SubstringKernel._matrix):
            if max(map(len, corpus.parts)) > size:
                raise MemoryError
            return matrix(self, corpus, job)

        with mock.patch.object(sk.SubstringKernel, "_matrix", refusing):
            split = best_time(lambda: KERNEL(X, out=out), 10)
        print_row(f"blocks of {size:,}", f"{split:.1f}", f"{split / whole:.1f}")
    side = n // 4
    task = best_time(lambda: KERNEL(X[:side], X[-side:], dtype=np.float32, n_threads=1), 3)
    print(f"\nOne task of {side:,} × {side:,} on one thread: {task:.2f} s")


def questions(part):
    """Return TREC's samples, each a text with its tree, and their classes."""
    data = sk.read(corpora.DATA / f"trec/{part}.tsv")
    return corpora.thinned(data.X), corpora.thinned(data.y)


def components():
    from matplotlib.figure import Figure

    train, test = map(questions, ["train", "test"])
    sizes = sized([50, 100, 250, 500, 1000, 2000, 4000], [10, 40])
    results = []
    print_header("n_components", "accuracy", "seconds to fit")
    for size, model in *zip(sizes, map(nystroem, sizes), strict=True), ("exact", sk.KernelSVC()):
        seconds = best_time(lambda model=model: model.fit(*train))
        results.append((100 * model.score(*test), seconds))
        print_row(size, *(f"{value:.1f}" for value in results[-1]))
    figure = Figure((8, 3), layout="constrained")
    names = "accuracy, %", "seconds to fit"
    for ax, name, (*values, exact) in zip(
        figure.subplots(1, 2), names, np.transpose(results), strict=True
    ):
        ax.semilogx(sizes, values, "o-", label="NystroemFeatures, LinearSVC")
        ax.axhline(exact, color="grey", linestyle="--", label="KernelSVC")
        ax.set(xlabel="n_components", ylabel=name, xticks=sizes, xticklabels=sizes)
        ax.minorticks_off()
    figure.axes[1].legend(frameon=False)
    # A tiny run must not replace the manual's picture.
    figure.savefig(sized(PICTURE, io.BytesIO()), dpi=90)


SECTIONS = {f.__name__: f for f in (ways, blocks, components)}

if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    for name in parser.parse_args().sections or SECTIONS:
        if name not in SECTIONS or (name == "components" and not corpora.DATA):
            parser.error(f"choose from {', '.join(SECTIONS)}; components needs STRKERN_DATA")
        SECTIONS[name]()
        print()
