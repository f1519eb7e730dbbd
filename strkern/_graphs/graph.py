"""The labelled, undirected graph, and graphs as flat arrays."""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core.runtime import Integers, public
from .._core.samples import Corpus, Sequences, describe
from .._core.samples.encoding import encode_tokens
from .walks import collect_edges, read_networkx

_Adjacency = list[dict[Any, Any]]
# The nodes' labels, numbers by name and neighbours, and the edges' labels in the same order.
Parts = tuple[Sequence[Any], Any, _Adjacency, Sequence[Any] | None]


@dataclass(frozen=True, init=False)
@public
class Graph:
    """An immutable, undirected graph with labelled nodes.

    Each parameter is kept as a tuple in an attribute of its name; ``edge_labels`` may be None.

    Parameters
    ----------
    labels : iterable of hashable
        A label for each node. Nodes are numbered from 0.
    edges : iterable of pairs of int
        The numbers of the nodes that each edge joins. Repeating an edge changes nothing, and a loop
        makes a node its own neighbour once.
    edge_labels : iterable of hashable, optional
        A label for each edge. They count whatever a kernel's ``edge_label`` is. A repeated edge
        must have the same label each time.

    Examples
    --------
    >>> from strkern import Graph
    >>> Graph(["C", "O"], [(0, 1)], ["double"]).edges
    ((0, 1),)
    """

    labels: tuple[Hashable, ...]
    edges: tuple[tuple[int, int], ...]
    edge_labels: tuple[Hashable, ...] | None

    def __init__(
        self,
        labels: Iterable[Hashable],
        edges: Iterable[Iterable[int]],
        edge_labels: Iterable[Hashable] | None = None,
    ) -> None:
        nodes = _as_tuple("labels", labels)
        pairs = tuple(_check_edge(i, edge, len(nodes)) for i, edge in enumerate(edges))
        edge_labels = None if edge_labels is None else _as_tuple("edge_labels", edge_labels)
        vars(self).update(labels=nodes, edges=pairs, edge_labels=edge_labels)
        if self.edge_labels is not None and len(self.edge_labels) != len(self.edges):
            raise ValueError(f"There are {len(pairs)} edges and {len(self.edge_labels)} labels")
        self._adjacency()

    @classmethod
    def from_rdkit(cls, molecule: Any) -> "Graph":
        """Return the graph of an RDKit molecule.

        Hydrogens are nodes only if the molecule has them as atoms, as after ``Chem.AddHs``.

        Parameters
        ----------
        molecule : rdkit.Chem.Mol
            Atoms are labelled by their symbol, and bonds by their type's name, such as "AROMATIC".
        """
        if not hasattr(molecule, "GetBonds") or not hasattr(molecule, "GetAtoms"):
            raise TypeError(
                f"molecule is {describe(molecule)}; expected an RDKit Mol. Make one with "
                "Chem.MolFromSmiles, which gives None for a string that it cannot read"
            )
        bonds = list(molecule.GetBonds())
        symbols = [atom.GetSymbol() for atom in molecule.GetAtoms()]
        edges = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]
        return cls(symbols, edges, [bond.GetBondType().name for bond in bonds])

    def _adjacency(self) -> _Adjacency:
        around: _Adjacency = [{} for _ in self.labels]
        labels = self.edge_labels or [None] * len(self.edges)
        for (a, b), label in zip(self.edges, labels, strict=True):
            if b in around[a] and around[a][b] != label:
                both = f"{around[a][b]!r} and {label!r}"
                raise ValueError(f"The edge ({a}, {b}) has the labels {both}; keep one")
            around[a][b] = around[b][a] = label
        return around


def _as_tuple(name: str, labels: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if isinstance(labels, Mapping | Set):
        raise TypeError(f"{name} is a {type(labels).__name__}; pass a list of the labels, in order")
    return tuple(labels.tolist() if isinstance(labels, np.ndarray) else labels)


def _check_edge(index: int, edge: Iterable[int], n_nodes: int) -> tuple[int, int]:
    try:
        a, b = map(operator.index, edge)
        if 0 <= min(a, b) <= max(a, b) < n_nodes:
            return a, b
    except (TypeError, ValueError):
        pass
    raise ValueError(f"edges[{index}] is {edge!r}; expected two node numbers below {n_nodes}")


class Graphs(NamedTuple):
    """Graphs as flat arrays. Node v, counted through all, has the edges from first_edges[v] on."""

    labels: Sequences
    first_edges: Integers
    neighbours: Integers
    edge_labels: Sequences
    name: Callable[[int], str]

    def in_order(self) -> "Graphs":
        """Return the graphs with sorted edges, so that features are numbered alike in any order."""
        nodes = np.repeat(np.arange(len(self.labels.symbols)), np.diff(self.first_edges))
        order = np.argsort(nodes * len(self.labels.symbols) + self.neighbours, kind="stable")
        edges = self.edge_labels
        if len(edges.vocabulary) > 1:
            by_sight = np.argsort(np.unique(edges.symbols[order], return_index=True)[1])
            symbols = np.argsort(by_sight).astype(np.int32)[edges.symbols[order]]
            edges = Sequences(symbols, edges.offsets, [edges.vocabulary[i] for i in by_sight])
        return self._replace(neighbours=self.neighbours[order], edge_labels=edges)


def _parts_of(corpus: Corpus, index: int, graph: Any, node_label: Any, edge_label: Any) -> Parts:
    if isinstance(graph, Graph):
        around = graph._adjacency()
        edge_labels = graph.edge_labels and [label for edges in around for label in edges.values()]
        return graph.labels, range(len(around)), around, edge_labels
    if not hasattr(graph, "is_multigraph"):
        if hasattr(graph, "GetAtoms"):
            raise TypeError(f"{corpus.name(index)} is a molecule. Pass Graph.from_rdkit of it")
        raise corpus.refuse(index, graph, "a strkern.Graph or a networkx graph")
    if graph.is_directed() or graph.is_multigraph():
        hint = "Convert it with networkx.Graph(graph)"
        raise ValueError(f"{corpus.name(index)} is directed or a multigraph. {hint}")
    labels = edge_labels = None
    try:
        labels, numbers, around = read_networkx(graph, node_label)
        if edge_label is not None:
            edge_labels = [data[edge_label] for edges in around for data in edges.values()]
    except KeyError as error:
        part, parameter = ("a node", "node_label") if labels is None else ("an edge", "edge_label")
        message = f"{corpus.name(index)} has {part} with no attribute {error}. Set {parameter}="
        raise ValueError(message) from None
    return labels, numbers, around, edge_labels


def encode_graphs(corpus: Corpus, node_label: Any, edge_label: Any) -> Graphs:
    parts = (_parts_of(corpus, i, graph, node_label, edge_label) for i, graph in enumerate(corpus))
    node_labels, edge_labels, first_edges, neighbours = collect_edges(parts)
    labels = encode_tokens(corpus, node_labels)
    edges = Sequences(np.zeros(len(neighbours), np.int32), first_edges[labels.offsets], [None])
    if any(edge_labels):
        filled = [each or [None] * n for each, n in zip(edge_labels, edges.lengths, strict=True)]
        edges = encode_tokens(corpus, filled)
    return Graphs(labels, first_edges, neighbours, edges, corpus.name)
