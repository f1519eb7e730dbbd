"""The kernel over labelled graphs."""

from collections.abc import Hashable

import numpy as np

from .._native.job import Job
from .._native.numbering import Numbering
from .._parameters import check_flag, check_whole
from .._public import public
from .._structures.graph import Graphs, encode_graphs
from .._structures.samples import Corpus
from .._typing import Integers
from .base import Kernel
from .counted import Occurrences, check_room
from .matrix import Matrix


@public
class WeisfeilerLehmanKernel(Kernel):
    """The dot product of node-label counts, summed over rounds of relabelling.

    A round gives each node a new label for its own and the multiset of (edge label, neighbour's
    label) (Shervashidze et al. 2011). The cost is linear in rounds times edges.

    Parameters
    ----------
    n_iter : int
        The rounds after round 0, which counts the original labels.
    node_label, edge_label : attribute names
        Where a networkx graph keeps its labels; None leaves them out. A `Graph`'s own labels
        always count.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)).

    Examples
    --------
    >>> from strkern import Graph, WeisfeilerLehmanKernel
    >>> longer, shorter = Graph("CON", [(0, 1), (1, 2)]), Graph("CO", [(0, 1)])
    >>> WeisfeilerLehmanKernel(1, normalize=False).pair(longer, shorter)
    3.0
    """

    def __init__(
        self,
        n_iter: int = 3,
        *,
        node_label: Hashable = "label",
        edge_label: Hashable | None = None,
        normalize: bool = True,
    ) -> None:
        self.n_iter = n_iter
        self.node_label = node_label
        self.edge_label = edge_label
        self.normalize = normalize

    def _check_parameters(self) -> None:
        check_whole("n_iter", self.n_iter, 0)
        check_flag("normalize", self.normalize)
        if not all(isinstance(name, Hashable) for name in (self.node_label, self.edge_label)):
            raise TypeError("node_label and edge_label must each name one attribute")

    def _colours(self, graphs: Graphs, numbering: Numbering, job: Job) -> Integers:
        labels, n_iter = graphs.labels, int(self.n_iter)
        size = 1 + len(labels.symbols) + len(graphs.neighbours)
        check_room((n_iter + 1) * size, "Use a smaller n_iter.")
        edges = graphs.first_edges, graphs.neighbours, graphs.edge_labels.symbols
        return numbering.colours(labels.symbols, *edges, n_iter, job).ravel()

    def _occurrences(self, graphs: Graphs, numbering: Numbering, job: Job) -> Occurrences:
        colours = self._colours(graphs, numbering, job)
        offsets = graphs.labels.offsets * (int(self.n_iter) + 1)
        return Occurrences(colours, offsets, np.ones(len(numbering)))

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        graphs = encode_graphs(corpus, self.node_label, self.edge_label)
        return self._occurrences(graphs, Numbering(), job).matrix(corpus, job, self.normalize)
