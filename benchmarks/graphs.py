"""The graph kernels' speed against GraKeL's, and their accuracy. Needs STRKERN_DATA.

`race` needs `pip install grakel`. Each tool is timed from its own graphs to the normalised matrix.
"""

import argparse
import time
from functools import partial

import numpy as np
from accuracy import MUTAG_COSTS, MUTAG_ROUNDS, molecules, mutag_task
from corpora import DATA
from measure import best_time, print_header, print_row
from tuning import accuracy, svms

import strkern as sk

N_ITER = 3


def dependency_graphs():
    """EWT's development sentences: a node for each word, labelled with its universal POS tag."""
    text, graphs = (DATA / "ud" / "en_ewt-ud-dev.conllu").read_text("utf-8"), []
    for sentence in text.strip().split("\n\n"):
        rows = [line.split("\t") for line in sentence.split("\n")]
        words = [row for row in rows if row[0].isdigit()]  # no comments, ranges or empty nodes
        edges = [(i, int(word[6]) - 1) for i, word in enumerate(words) if word[6] != "0"]
        graphs.append(sk.Graph([word[3] for word in words], edges))
    return graphs


def for_grakel(graph):
    adjacency = np.zeros((len(graph.labels), len(graph.labels)))
    for a, b in graph.edges:
        adjacency[a, b] = adjacency[b, a] = 1
    return [adjacency, dict(enumerate(graph.labels))]


def grakel_matrix(rival, graphs):
    """A graph with no features, such as one word's paths, is NaN there and 0 in strkern."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(rival(normalize=True).fit_transform(graphs), copy=False)


def race(n_graphs):
    import grakel

    graphs = dependency_graphs()[:n_graphs]
    converted = [for_grakel(graph) for graph in graphs]
    assignment = partial(grakel.WeisfeilerLehmanOptimalAssignment, n_iter=N_ITER)
    print_header(
        "kernel", "samples", "rival", "theirs, s", "ours, s", "ratio", "largest difference"
    )
    for kernel, rival in (
        (sk.ShortestPathKernel(), grakel.ShortestPath),
        (sk.OptimalAssignmentKernel(N_ITER), assignment),
    ):
        start = time.perf_counter()
        expected = grakel_matrix(rival, converted)
        theirs = time.perf_counter() - start
        if theirs < 10:  # a longer run is not worth repeating
            theirs = min(theirs, best_time(partial(grakel_matrix, rival, converted)))
        difference = np.abs(kernel(graphs) - expected).max()
        assert difference < 1e-12, f"{kernel} differs from GraKeL by {difference}"
        ours = best_time(partial(kernel, graphs))
        times = f"{theirs:.3g}", f"{ours:.3g}", f"{theirs / ours:.1f}"
        print_row(f"`{kernel}`", len(graphs), "GraKeL", *times, f"{difference:.0e}")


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
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    racing = commands.add_parser("race", help="times and values against GraKeL's, on EWT")
    racing.add_argument("--graphs", type=int, metavar="N", help="the first N; by default all 2,001")
    commands.add_parser("mutag", help="accuracy by repeated nested cross-validation")
    arguments = parser.parse_args()
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of the public data")
    if arguments.command == "mutag":
        mutag()
    elif arguments.graphs is not None and arguments.graphs < 2:
        parser.error("--graphs must be at least 2")
    else:
        race(arguments.graphs)
