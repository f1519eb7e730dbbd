"""Kernels over labelled graphs."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._core.counted import CountedKernel
from .._core.features.evidence import Evidence, Ranking, unsplit
from .._core.features.space import CountedSpace, Counts, Occurrences, check_room
from .._core.runtime import Floats, Integers, Job, public
from .._core.runtime.parameters import check_flag, check_whole
from .._core.samples import Corpus, Numbering, Samples, Vocabulary
from .graph import Graphs, encode_graphs
from .walks import number_colours, number_paths

# The searches through one graph take nodes · (nodes + 2 · edges) steps. This limit on them also
# keeps every count within 32 bits.
MAX_SEARCH_STEPS = 2 * 10**9


class GraphKernel(CountedKernel):
    """The base of the graph kernels. A subclass finds the features, and names them."""

    node_label: Hashable
    edge_label: Hashable | None = None
    _reads = "graph"
    _counting = "count"

    def _check_parameters(self) -> None:
        check_flag("normalize", self.normalize)
        if not all(isinstance(name, Hashable) for name in (self.node_label, self.edge_label)):
            raise TypeError("node_label and edge_label must each name one attribute")

    def _space(self) -> CountedSpace:
        return GraphSpace(self)

    def _occurrences(self, graphs: Graphs, numbering: Numbering, job: Job) -> Occurrences:
        raise NotImplementedError

    def _names(self, space: "GraphSpace", features: Integers, job: Job) -> list[str]:
        raise NotImplementedError


class GraphSpace(CountedSpace):
    def __init__(self, kernel: GraphKernel) -> None:
        super().__init__(kernel._counting)
        self.kernel, self.numbering, self.is_kept = kernel, Numbering(), False

    def learn(self, support: Samples, job: Job) -> Counts:
        # A stored vectorizer must find the same numbering again. A matrix never shows it.
        self.is_kept = True
        return super().learn(support, job)

    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        self.graphs = encode_graphs(corpus, self.kernel.node_label, self.kernel.edge_label)
        self.graphs = self.graphs.in_order() if self.is_kept else self.graphs
        self.nodes, self.edges = Vocabulary(self.graphs.labels), Vocabulary(self.graphs.edge_labels)
        return self.kernel._occurrences(self.graphs, self.numbering, job)

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        found = encode_graphs(Corpus(samples), self.kernel.node_label, self.kernel.edge_label)
        labels, edge_labels = self.nodes.extend(found.labels), self.edges.extend(found.edge_labels)
        graphs = found._replace(labels=labels, edge_labels=edge_labels)
        return self.kernel._occurrences(graphs, Numbering(self.numbering), job)

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return self.kernel._names(self, features, job)

    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        return unsplit(credits.sum(), None)

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        return []


@public
@dataclass(eq=False, repr=False)
class WeisfeilerLehmanKernel(GraphKernel):
    """The dot product of node-label counts, summed over rounds of relabelling.

    A round gives each node a new label for its own and the multiset of (edge label, neighbour's
    label) (Shervashidze et al. 2011). The cost is linear in rounds times edges.

    Parameters
    ----------
    n_iter : int
        The rounds of relabelling, at least 0. Round 0, which counts the original labels, is extra.
    node_label : hashable or None
        For networkx graphs only: the attribute that labels the nodes. None makes them all alike.
    edge_label : hashable or None
        For networkx graphs only: the attribute that labels the edges. None makes them all alike.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import Graph, WeisfeilerLehmanKernel
    >>> longer, shorter = Graph("CON", [(0, 1), (1, 2)]), Graph("CO", [(0, 1)])
    >>> WeisfeilerLehmanKernel(1, normalize=False).pair(longer, shorter)
    3.0
    """

    n_iter: int = 3
    _: KW_ONLY
    node_label: Hashable = "label"
    edge_label: Hashable | None = None
    normalize: bool = True

    def _check_parameters(self) -> None:
        check_whole("n_iter", self.n_iter, 0)
        super()._check_parameters()

    def _occurrences(self, graphs: Graphs, numbering: Numbering, job: Job) -> Occurrences:
        n_rounds, size = int(self.n_iter) + 1, len(graphs.labels.symbols) + len(graphs.neighbours)
        check_room(n_rounds * (size + 1), "Use a smaller n_iter.")
        colours = number_colours(graphs, n_rounds - 1, numbering, job).ravel()
        weights = np.ones(len(numbering) - numbering.first)
        return Occurrences(colours, graphs.labels.offsets * n_rounds, weights)

    def _names(self, space: GraphSpace, features: Integers, job: Job) -> list[str]:
        nodes, rounds = np.divmod(space.examples(features, job), int(self.n_iter) + 1)
        labels, first_edges, neighbours, *_ = space.graphs
        spelled, names = list(map(str, labels.vocabulary)), []
        for node, step in zip(nodes.tolist(), rounds.tolist(), strict=True):
            label = spelled[labels.symbols[node]]
            around = labels.symbols[neighbours[first_edges[node] : first_edges[node + 1]]]
            listed = ", ".join(sorted(spelled[symbol] for symbol in around.tolist()))
            names.append(f"round {step}: {label}({listed})" if step else label)
        return names


@public
class OptimalAssignmentKernel(WeisfeilerLehmanKernel):
    """Σ over rounds and Weisfeiler-Lehman colours of the smaller of the two counts.

    That is the best matching of the two graphs' nodes, where a pair of nodes scores the rounds in
    which they have one colour (Kriege et al. 2016). The cost is linear in rounds times edges.

    Parameters
    ----------
    n_iter : int
        The rounds of relabelling, at least 0. Round 0, which counts the original labels, is extra.
    node_label : hashable or None
        For networkx graphs only: the attribute that labels the nodes. None makes them all alike.
    edge_label : hashable or None
        For networkx graphs only: the attribute that labels the edges. None makes them all alike.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import Graph, OptimalAssignmentKernel
    >>> longer, shorter = Graph("CCO", [(0, 1), (1, 2)]), Graph("CO", [(0, 1)])
    >>> OptimalAssignmentKernel(2, normalize=False).pair(longer, shorter)
    3.0
    """

    _counting = "intersection"


@public
@dataclass(eq=False, repr=False, kw_only=True)
class ShortestPathKernel(GraphKernel):
    """The dot product of the counts of (label of u, label of v, distance).

    They are counted over ordered pairs of distinct, connected nodes (Borgwardt and Kriegel 2005).
    Edge labels play no part. A graph costs nodes · (nodes + 2 · edges) steps, and one of over 2·10⁹
    is refused.

    Parameters
    ----------
    node_label : hashable or None
        For networkx graphs only: the attribute that labels the nodes. None makes them all alike.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import Graph, ShortestPathKernel
    >>> longer, shorter = Graph("CCO", [(0, 1), (1, 2)]), Graph("CO", [(0, 1)])
    >>> ShortestPathKernel(normalize=False).pair(longer, shorter)
    2.0
    """

    node_label: Hashable = "label"
    normalize: bool = True

    def _occurrences(self, graphs: Graphs, numbering: Numbering, job: Job) -> Occurrences:
        n_nodes = graphs.labels.lengths.astype(float)
        n_steps = n_nodes * (n_nodes + np.diff(graphs.first_edges[graphs.labels.offsets]))
        if n_steps.max(initial=0) > MAX_SEARCH_STEPS:
            raise ValueError(
                f"The shortest paths of {graphs.name(int(n_steps.argmax()))} take "
                f"{n_steps.max():.2g} steps, over the limit of {MAX_SEARCH_STEPS:.0e}. Split the "
                "graph, or use WeisfeilerLehmanKernel, whose cost is linear"
            )
        features, offsets, amounts = number_paths(graphs, numbering, job)
        # A path between unlike labels stands for its mirror image too.
        return Occurrences(features, offsets, 1.0 + numbering.pairs()[:, 1] % 2, amounts)

    def _names(self, space: GraphSpace, features: Integers, job: Job) -> list[str]:
        labels, pairs = space.graphs.labels.vocabulary, space.numbering.pairs()
        paths = np.column_stack([pairs[pairs[features, 0]], -pairs[features, 1] // 2])
        return [f"{labels[a]} to {labels[b]} in {distance}" for a, b, distance in paths.tolist()]
