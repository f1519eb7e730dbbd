"""LS-GKM's job: time and peak memory, each case in a fresh process.

All cases but `train` need STRKERN_DATA.
"""

import random
import time
from functools import partial
from itertools import product

from corpora import DATA
from measure import (
    argument_parser,
    in_fresh_process,
    peak_megabytes,
    print_header,
    print_row,
    sized,
)

import strkern as sk

MOTIF = "TGACTCAGCATT"


def generated(n, length=300):
    """Every other sequence has the motif, with one base in ten drawn afresh."""
    rng, sequences = random.Random(0), []
    for i in range(n):
        bases = rng.choices("ACGT", k=length)
        if i % 2:
            start = rng.randrange(length - len(MOTIF) + 1)
            noisy = [rng.choice("ACGT") if rng.random() < 0.1 else base for base in MOTIF]
            bases[start : start + len(MOTIF)] = noisy
        sequences.append("".join(bases))
    return sequences, [1 if i % 2 else -1 for i in range(n)]


def nfe2():
    bound, unbound = (
        sk.read(DATA / "nfe2" / f"{name}.train.fa").X[: sized(None, 20)]
        for name in ("bound", "unbound")
    )
    return bound + unbound, [1] * len(bound) + [-1] * len(unbound)


def gapped(length):
    return sk.GappedKmerKernel(length, 4, alphabet="dna", reverse_complement=True)


def gkm(length):
    return sk.GkmKernel(length)


def train(length):
    X, y = generated(sized(20_000, 40))
    model = sk.KernelSVC(gapped(length), C=1)
    return f"train on {len(X):,} generated sequences", model.kernel, partial(model.fit, X, y)


def train_nfe2(length):
    X, y = nfe2()
    model = sk.KernelSVC(gkm(length), C=1)
    return f"train on {len(X):,} NFE2 sequences", model.kernel, partial(model.fit, X, y)


def all_kmers(length):
    model = sk.KernelSVC(gkm(length), C=1).fit(*nfe2())
    kmers = list(map("".join, product("ACGT", repeat=length)))

    def job():
        model.decision_function(kmers)
        return ", ".join(window for window, _ in model.top_features(1, n=3))

    return f"score {len(kmers):,} {length}-mers, and list the top three", model.kernel, job


def gram(make_kernel, length):
    (X, _), kernel = nfe2(), make_kernel(length)
    return f"Gram matrix of {len(X):,} NFE2 sequences", kernel, partial(kernel, X)


CASES = {
    "train": train,
    "train-nfe2": train_nfe2,
    "kmers": all_kmers,
    "gram-gapped": partial(gram, gapped),
    "gram-gkm": partial(gram, gkm),
}


def run(name):
    title, kernel, job = CASES[name](sized(11, 7))
    start = time.perf_counter()
    result = job()
    seconds = time.perf_counter() - start
    title += f": {result}" if isinstance(result, str) else ""
    return title, f"`{kernel}`", f"{seconds:.2f}", f"{peak_megabytes():.0f}"


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)} (default: all)")
    arguments = parser.parse_args()
    names = arguments.cases or (list(CASES) if DATA else ["train"])
    if not set(names) <= set(CASES):
        parser.error(f"the cases are {', '.join(CASES)}")
    if not DATA and set(names) != {"train"}:
        parser.error("set STRKERN_DATA to the folder of public data sets")
    print_header("job", "kernel", "seconds", "peak MB")
    for name in names:
        print_row(*in_fresh_process(run, name))
