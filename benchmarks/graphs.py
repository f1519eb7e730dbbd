"""The graph kernels' accuracy, by repeated nested cross-validation. Needs STRKERN_DATA."""

from accuracy import MUTAG_COSTS, MUTAG_ROUNDS, molecules, mutag_task
from corpora import DATA
from measure import (
    argument_parser,
    print_header,
    print_row,
)
from tuning import accuracy, svms

import strkern as sk


def mutag():
    labels, parts = molecules()
    task, graphs = mutag_task(labels), [sk.Graph(atoms, edges) for atoms, edges, _ in parts]
    print_header("Kernel", "Accuracy, %")
    for kernel, grid in (
        (sk.WeisfeilerLehmanKernel, {"n_iter": MUTAG_ROUNDS}),
        (sk.OptimalAssignmentKernel, {"n_iter": MUTAG_ROUNDS}),
        (sk.ShortestPathKernel, {}),
    ):
        print_row(f"`{kernel.__name__}`", accuracy(svms(kernel, graphs, **grid), MUTAG_COSTS, task))


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("task", choices=["mutag"])
    parser.parse_args()
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of the public data")
    mutag()
