"""Peak memory of the whole process on input that is hard for it."""

from functools import partial

import corpora
from measure import (
    argument_parser,
    best_time,
    in_fresh_process,
    peak_megabytes,
    print_header,
    print_row,
    sized,
)

import strkern as sk


def chain():
    depth = sized(15_000, 50)
    return ["(A " * depth + "a" + ")" * depth]


def comb():
    depth = sized(15_000, 50)
    return ["".join(f"(A (B (C w{i})) " for i in range(depth)) + "a" + ")" * depth]


def windows(step):
    return corpora.windows(sized(1000, 10), step=step)


def runs():
    return ["a" * sized(4_000_000, 400)] * 2


def long_texts():
    return [text[:20_000] for text in corpora.prose(2, sized(10_000, 20))]


CASES = {
    "1,000 sliding windows of 1,000 symbols": (sk.SubstringKernel(), partial(windows, 1)),
    "the same, 10 symbols apart": (sk.SubstringKernel(), partial(windows, 10)),
    "two runs of four million letters": (sk.SubstringKernel(), runs),
    "two texts of 20,000 symbols": (sk.SubsequenceKernel(max_length=5), long_texts),
    "a chain 15,000 deep": (sk.SubsetTreeKernel(), chain),
    "a comb 15,000 deep": (sk.SubsetTreeKernel(), comb),
}


def run(name):
    kernel, corpus = CASES[name]
    return best_time(partial(kernel, corpus()), 0.001), peak_megabytes()


if __name__ == "__main__":
    argument_parser(__doc__).parse_args()
    print_header("input", "kernel", "seconds", "peak MB")
    for name, (kernel, _) in CASES.items():
        seconds, peak = in_fresh_process(run, name)
        print_row(name, f"`{kernel}`", f"{seconds:.2f}", f"{peak:.0f}")
