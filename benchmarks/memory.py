"""Peak memory of the whole process on input that is hard for it."""

from functools import partial

import corpora
from measure import best_time, in_fresh_process, peak_megabytes, print_header, print_row

import strkern as sk


def chain(depth):
    return ["(A " * depth + "a" + ")" * depth]


def comb(depth):
    return ["".join(f"(A (B (C w{i})) " for i in range(depth)) + "a" + ")" * depth]


CASES = {
    "1,000 sliding windows of 1,000 symbols": (
        sk.SubstringKernel(),
        partial(corpora.windows, 1000),
    ),
    "the same, 10 symbols apart": (sk.SubstringKernel(), partial(corpora.windows, 1000, step=10)),
    "two runs of four million letters": (sk.SubstringKernel(), lambda: ["a" * 4_000_000] * 2),
    "two texts of 20,000 symbols": (
        sk.SubsequenceKernel(max_length=5),
        lambda: [text[:20_000] for text in corpora.prose(2, 10_000)],
    ),
    "a chain 15,000 deep": (sk.SubsetTreeKernel(), partial(chain, 15_000)),
    "a comb 15,000 deep": (sk.SubsetTreeKernel(), partial(comb, 15_000)),
}


def run(name):
    kernel, corpus = CASES[name]
    return best_time(partial(kernel, corpus()), 0.001), peak_megabytes()


if __name__ == "__main__":
    print_header("input", "kernel", "seconds", "peak MB")
    for name, (kernel, _) in CASES.items():
        seconds, peak = in_fresh_process(run, name)
        print_row(name, f"`{kernel}`", f"{seconds:.2f}", f"{peak:.0f}")
