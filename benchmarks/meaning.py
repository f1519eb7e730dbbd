"""kernel="semantic" against the default: scores, and the time beside the encoder's own.

Needs STRKERN_DATA and the extra `semantic`. Each task's texts are encoded first and stay in the
cache, so the whole fit takes the encoding and the rest together.
"""

import time

import corpora
import numpy as np
from contest import TASKS
from measure import argument_parser, print_row

from strkern import EmbeddingKernel, KernelClassifier, KernelRegressor


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def sick():
    def part(name):
        scores, first, second = (corpora.column(f"sick/{name}.tsv", i, 1) for i in (1, 2, 3))
        return list(zip(first, second, strict=True)), np.array(scores, float)

    return part("train"), part("test")


def measure(name):
    (X, y), (Z, truth) = sick() if name == "sick" else TASKS[name]()[0]
    _, encoding = timed(EmbeddingKernel().embed, np.ravel(X))
    cells = []
    for kernel in None, "semantic":
        Model = KernelRegressor if name == "sick" else KernelClassifier
        model, seconds = timed(Model(kernel).fit, X, y)
        if name == "sick":
            cells.append(f"{np.corrcoef(model.predict(Z), truth)[0, 1]:.3f}")
        else:
            cells.append(f"{100 * model.score(Z, truth):.1f}")
        cells.append(f"{seconds + (encoding if kernel else 0):.1f} s")
    print_row(name, *cells, f"{encoding:.1f} s")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("tasks", nargs="*", default=["trec-6", "banking", "sick"])
    arguments = parser.parse_args()
    if corpora.DATA is None:
        parser.error("set STRKERN_DATA to the folder of public data")
    EmbeddingKernel().embed(["The download is not timed."])
    print_row("Task", "Default", "Its fit", '`"semantic"`', "Its fit", "Of that, encoding")
    print("|---" * 6 + "|")
    for name in arguments.tasks:
        measure(name)


if __name__ == "__main__":
    main()
