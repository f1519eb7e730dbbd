import time
from functools import partial

import networkx as nx
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from support import assert_folds, assert_matches, corpora

from strkern import Graph, OptimalAssignmentKernel, ShortestPathKernel, WeisfeilerLehmanKernel
from strkern._graphs import kernels

FAMILIES = [WeisfeilerLehmanKernel, OptimalAssignmentKernel, ShortestPathKernel]


def chain(labels):
    return Graph(labels, [(i, i + 1) for i in range(len(labels) - 1)])


@st.composite
def graphs(draw):
    labels = draw(st.text("CO", min_size=1, max_size=6))
    nodes = st.integers(0, len(labels) - 1)
    edges = draw(st.lists(st.tuples(nodes, nodes), max_size=9))
    return Graph(labels, edges, [sum(edge) % 2 for edge in edges] if draw(st.booleans()) else None)


@given(corpora(graphs()), corpora(graphs()), st.integers(0, 3))
def test_equals_the_twin(rare_features, X, Y, n_iter):
    twin = partial(twins.weisfeiler_lehman, n_iter=n_iter)
    assert_matches(WeisfeilerLehmanKernel(n_iter), twin, X, Y)


@given(corpora(graphs()), corpora(graphs()), st.integers(0, 3))
def test_optimal_assignment_equals_the_twin(X, Y, n_iter):
    twin = partial(twins.optimal_assignment, n_iter=n_iter)
    assert_matches(OptimalAssignmentKernel(n_iter), twin, [*X, chain("")], Y)


@given(corpora(graphs()), corpora(graphs()))
def test_shortest_paths_equal_the_twin(rare_features, X, Y):
    X = [*X, chain(""), chain("NCOOCNCO")]
    assert_matches(ShortestPathKernel(), twins.shortest_path, X, Y)


@pytest.mark.parametrize(
    ("graph", "value"),
    [
        (chain("CCO"), 2),
        (chain(""), 0),
        (Graph("CO", []), 0),
        (Graph("COCO", [(0, 1), (2, 3)]), 4),
        (Graph("CO", [(0, 0), (0, 1), (1, 0), (1, 1)]), 2),
        (Graph("CO", [(0, 1)], ["double"]), 2),
    ],
    ids=["chain", "empty", "no edges", "disconnected", "loops", "edge labels"],
)
def test_shortest_paths_by_hand(graph, value):
    assert ShortestPathKernel(normalize=False).pair(graph, chain("CO")) == value
    assert twins.shortest_path(graph, chain("CO")) == value


def test_a_graph_past_the_limit_is_refused_at_once():
    large, start = chain("C" * 60_000), time.process_time()
    with pytest.raises(ValueError, match=r"Y\[1\].*limit"):
        ShortestPathKernel()([chain("CO")], [chain("C"), large])
    with pytest.raises(ValueError, match=r"Z\[0\].*limit"):
        ShortestPathKernel().expansion([chain("CO")], [1])([large])
    assert time.process_time() - start < 5


def test_the_limit_is_on_each_graph(monkeypatch):
    monkeypatch.setattr(kernels, "MAX_SEARCH_STEPS", 3 * (3 + 2 * 2))
    assert ShortestPathKernel()([chain("CCO")] * 3).all()
    with pytest.raises(ValueError, match=r"X\[1\]"):
        ShortestPathKernel()([chain("CCO"), Graph("CCO", [(0, 1), (1, 2), (2, 0)])])


@pytest.mark.parametrize("family", FAMILIES)
@given(corpora(graphs()), corpora(graphs()), st.booleans())
def test_expansions(family, X, Z, normalize):
    assert_folds(family(normalize=normalize), X, [*Z, chain(""), chain("NCO")])


def test_from_rdkit():
    graph = Graph.from_rdkit(Chem.MolFromSmiles("N#CC=O.[Na+]"))
    assert list(graph.labels) == ["N", "C", "C", "O", "Na"]
    assert list(graph.edges) == [(0, 1), (1, 2), (2, 3)]
    assert list(graph.edge_labels) == ["TRIPLE", "SINGLE", "DOUBLE"]
    assert list(Graph.from_rdkit(Chem.MolFromSmiles("c1ccccc1")).edge_labels) == ["AROMATIC"] * 6
    assert list(Graph.from_rdkit(Chem.AddHs(Chem.MolFromSmiles("O"))).labels) == ["O", "H", "H"]
    assert not Graph.from_rdkit(Chem.MolFromSmiles("")).labels


@pytest.mark.parametrize("family", FAMILIES)
@given(st.permutations(range(7)))
def test_the_order_of_atoms_plays_no_part(family, order):
    molecule = Chem.MolFromSmiles("Oc1ccncc1")
    pair = map(Graph.from_rdkit, [molecule, Chem.RenumberAtoms(molecule, order)])
    assert family().pair(*pair) == pytest.approx(1)


@pytest.mark.parametrize("bad", [None, "CCO"])
def test_from_rdkit_refuses_what_is_no_molecule(bad):
    with pytest.raises(TypeError, match="MolFromSmiles"):
        Graph.from_rdkit(bad)


@pytest.mark.parametrize("family", FAMILIES)
@given(graphs())
def test_networkx_gives_the_same_graph(family, graph):
    other = nx.Graph()
    other.add_nodes_from((f"n{i}", {"atom": atom}) for i, atom in enumerate(graph.labels))
    other.add_edges_from((f"n{a}", f"n{b}", {"bond": (a + b) % 2}) for a, b in graph.edges)
    kernel = family(node_label="atom", normalize=False)
    if graph.edge_labels and family is not ShortestPathKernel:
        kernel.set_params(edge_label="bond")
    assert kernel([graph, other]).tolist() == [[kernel.pair(graph, graph)] * 2] * 2


def test_unseen_labels_stay_in_the_norm():
    X = [Graph("CON", [(0, 1), (1, 2)]), Graph("CO", [(0, 1)])]
    assert WeisfeilerLehmanKernel(1)(X[:1], X[1:])[0, 0] == pytest.approx(3 / 24**0.5)


@pytest.mark.parametrize(
    ("graph", "message"),
    [(nx.DiGraph(), "directed"), (nx.MultiGraph(), "multigraph"), (nx.path_graph(2), "'label'")],
)
def test_bad_networkx_graphs(graph, message):
    with pytest.raises(ValueError, match=rf"X\[0\].*{message}"):
        WeisfeilerLehmanKernel()([graph])


@pytest.mark.parametrize(
    "arguments", [([(0, 2)],), ([(0, -1)],), ([(0, 1)], "ab"), ([(0, 1), (1, 0)], "ab")]
)
def test_bad_edges(arguments):
    with pytest.raises(ValueError, match="edge"):
        Graph("CO", *arguments)


def test_labels_without_an_order_are_refused():
    with pytest.raises(TypeError, match="labels is a dict"):
        Graph({0: "C", 1: "O"}, [(0, 1)])
    with pytest.raises(TypeError, match="edge_labels is a set"):
        Graph("CO", [(0, 1)], {"double"})


def test_unlabelled_nodes():
    kernel = WeisfeilerLehmanKernel(1, node_label=None, normalize=False)
    assert kernel.pair(nx.path_graph(3), nx.path_graph(2)) == 3 * 2 + 2 * 2


def test_too_many_rounds():
    with pytest.raises(MemoryError, match="n_iter"):
        WeisfeilerLehmanKernel(10**12)([Graph("CO", [(0, 1)])])
