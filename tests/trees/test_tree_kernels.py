from functools import partial

import nltk
import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from support import LETTERS, assert_matches, corpora, cosine, decays, forced, random_trees, trees

from strkern import PartialTreeKernel, SubsetTreeKernel, SubtreeKernel, Tree
from strkern._core.gram import matrix
from strkern._lexicon import base as lexicon
from strkern._trees import engines as tree_engines


@pytest.fixture(params=tree_engines.ENGINES)
def engine(request):
    with forced(tree_engines, request.param):
        yield


def wide_tree(n):
    return "(S " + " ".join(f"(P{i} w)" for i in range(n)) + ")"


@given(corpora(trees), corpora(trees), decays)
def test_subset_trees_equal_the_twin(engine, X, Y, decay):
    assert_matches(SubsetTreeKernel(decay=decay), partial(twins.subset_tree, decay=decay), X, Y)


@given(corpora(trees), corpora(trees), decays)
def test_subtrees_equal_the_twin(X, Y, decay):
    assert_matches(SubtreeKernel(decay=decay), partial(twins.subtree, decay=decay), X, Y)


@given(corpora(trees), corpora(trees), decays, decays, st.sampled_from([1, 0.25, 3]))
def test_partial_trees_equal_the_twin(engine, X, Y, decay, depth_decay, leaf_weight):
    options = {"decay": decay, "depth_decay": depth_decay, "leaf_weight": leaf_weight}
    assert_matches(PartialTreeKernel(**options), partial(twins.partial_tree, **options), X, Y)


def test_partial_trees_with_many_repeated_children(engine):
    X = ["(A a b a (A a a) b a)", "(A b (A a b a) a a c a b)", "(A a)", "(A c c (A a) c a)"]
    assert_matches(PartialTreeKernel(), twins.partial_tree, X, X[::-1])


@pytest.mark.parametrize("similarity", [LETTERS, cosine])
@pytest.mark.parametrize("smooth", ["leaves", "all"])
@given(corpora(trees), corpora(trees))
def test_smoothed_trees_equal_the_twin(monkeypatch, similarity, smooth, X, Y):
    monkeypatch.setattr(lexicon, "_BLOCK_CELLS", 10)
    kernel = PartialTreeKernel(similarity=similarity, smooth=smooth, leaf_weight=2)
    twin = partial(twins.partial_tree, similarity=cosine, smooth=smooth, leaf_weight=2)
    assert_matches(kernel, twin, X, Y)


def test_no_cap_on_children(engine):
    def root(n):
        return Tree("S", map(str, range(n)))

    kernel = PartialTreeKernel(decay=1, depth_decay=1, normalize=False)
    assert kernel.pair(root(40), root(40)) == 2**40 + 40
    assert kernel.set_params(normalize=True).pair(root(1200), root(1198)) == pytest.approx(0.5)


def test_engines_agree_on_many_trees():
    X = random_trees(150, depth=4)
    np.testing.assert_allclose(SubsetTreeKernel()(X), SubsetTreeKernel(algorithm="pairwise")(X))


def test_every_form_of_a_tree_is_the_same_tree():
    text = "(S (N dogs) (V bark))"
    forms = [
        text,
        Tree.parse(text),
        nltk.Tree.fromstring(f"({text})"),
        "( (S\t(N  (dogs))(V bark)))",
    ]
    assert (SubsetTreeKernel(decay=1, normalize=False)(forms) == 6).all()


def test_labels_with_brackets_and_spaces_stay_apart():
    X = [Tree("Str", [label]) for label in ("f(x", "f-LRB-x", "a b", "a_b")]
    assert SubsetTreeKernel(decay=1, normalize=False)(X).tolist() == np.eye(4).tolist()


def test_normalised_values_beyond_float64(engine):
    big = wide_tree(1100)
    X = [big, big.replace("(P0 w)", "(P0 v)"), "(P1 w)", f"(R {big})"]
    gram = SubsetTreeKernel(decay=1)(X)
    assert gram[0, 1] == pytest.approx(0.5)
    assert gram[0, 2] == pytest.approx(2.0**-550)
    assert gram[0, 3] == pytest.approx(0.5**0.5)
    assert gram.diagonal().tolist() == [1, 1, 1, 1]
    assert SubsetTreeKernel(decay=1).pair(X[0], X[1]) == pytest.approx(0.5)


def test_raw_values_beyond_the_dtype_are_refused(engine):
    kernel = SubsetTreeKernel(decay=1, normalize=False)
    with pytest.raises(OverflowError, match=r"X\[1\].*normalize=True"):
        kernel(["(A a)", wide_tree(1100)])
    with pytest.raises(OverflowError, match="float32"):
        kernel([wide_tree(130)], dtype=np.float32)
    assert kernel.pair(wide_tree(1100), "(P1 w)") == 1
    assert kernel.pair(wide_tree(900), wide_tree(900)) == 2.0**900


def test_a_decay_that_underflows(engine):
    gram = SubsetTreeKernel(decay=5e-324)(["(S (N a) (V b))", "(S (N a) (V c))"])
    assert gram[0, 1] == pytest.approx(2 / 3)


def test_a_deep_chain(engine):
    n = 3000
    chain = "(A " * n + "a" + ")" * n
    # Inner nodes at heights i and j share min(i, j) - 1 fragments, or i if i = j.
    heights = np.arange(1, n + 1)
    expected = (np.minimum.outer(heights, heights) - 1).sum() + n
    assert SubsetTreeKernel(decay=1, normalize=False).pair(chain, chain) == expected


def test_only_matching_nodes_count_toward_the_limit(monkeypatch):
    monkeypatch.setattr(matrix, "MAX_CELLS", 1000)
    assert SubsetTreeKernel()([wide_tree(100)]) == 1
    with pytest.raises(ValueError, match=r"X\[0\] with itself needs a table"):
        SubsetTreeKernel()(["(A " * 100 + "a" + ")" * 100])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "blank"),
        ("dogs bark", r'expected "\(" at character 0'),
        ("(S (N dogs)", "character 0 is never closed"),
        ("( (S a)", "character 0 is never closed"),
        ("(S a))", "character 5"),
        ("(S a) (S b)", "character 6"),
        ("((S a) (S b))", "second child at character 7"),
        ("(S ())", "character 3 has no label"),
        ("(", "character 0 has no label"),
    ],
)
def test_malformed_brackets(text, message):
    with pytest.raises(ValueError, match=rf"X\[1\].*{message}"):
        SubsetTreeKernel()(["(A a)", text])
