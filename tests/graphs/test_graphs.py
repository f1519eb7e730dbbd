from functools import partial

import networkx as nx
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import assert_matches, corpora

from strkern import Graph, WeisfeilerLehmanKernel


@st.composite
def graphs(draw):
    labels = draw(st.text("CO", min_size=1, max_size=6))
    nodes = st.integers(0, len(labels) - 1)
    edges = draw(st.lists(st.tuples(nodes, nodes), max_size=9))
    return Graph(labels, edges, [sum(edge) % 2 for edge in edges] if draw(st.booleans()) else None)


@given(corpora(graphs()), corpora(graphs()), st.integers(0, 3))
def test_equals_the_twin(X, Y, n_iter):
    twin = partial(twins.weisfeiler_lehman, n_iter=n_iter)
    assert_matches(WeisfeilerLehmanKernel(n_iter), twin, X, Y)


@given(graphs())
def test_networkx_gives_the_same_graph(graph):
    other = nx.Graph()
    other.add_nodes_from((f"n{i}", {"atom": atom}) for i, atom in enumerate(graph.labels))
    other.add_edges_from((f"n{a}", f"n{b}", {"bond": (a + b) % 2}) for a, b in graph.edges)
    kernel = WeisfeilerLehmanKernel(
        node_label="atom", edge_label=(graph.edge_labels and "bond") or None
    )
    assert kernel.pair(graph, other) == 1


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
