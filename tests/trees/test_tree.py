import copy
import pickle

import nltk
import pytest
from hypothesis import given
from support import trees

from strkern import SubsetTreeKernel, Tree


@given(trees)
def test_parsing_printing_and_building_agree(text):
    def rebuild(tree):
        return Tree(tree.label, map(rebuild, tree.children))

    tree = Tree.parse(text)
    assert str(tree) == text
    assert rebuild(tree) == tree
    assert hash(rebuild(tree)) == hash(tree)
    assert Tree(tree.label, tree.children) == tree


def test_parts():
    tree = Tree.parse("(S (N a\u00a0b\\) (V (bark)))")
    assert [child.label for child in tree.children] == ["N", "V"]
    assert tree.leaves() == ["a\u00a0b\\", "bark"]
    assert tree.children[1] == Tree("V", ["bark"]) != Tree("V", ["barks"])


def test_any_label_survives_a_pickle_and_prints_safely():
    tree = Tree("Str", ["f(x)", "a b", ""])
    assert pickle.loads(pickle.dumps(tree)) == tree
    assert str(tree) == "(Str f-LRB-x-RRB- a_b _)"


def test_any_depth():
    tree = Tree("a")
    for _ in range(100_000):
        tree = Tree("A", [tree])
    parsed = Tree.parse(str(tree))
    assert parsed == tree == pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree)
    assert hash(parsed) == hash(tree)


def test_immutable_and_not_a_sequence():
    tree = Tree("A", ["a"])
    with pytest.raises(AttributeError):
        tree.label = "B"
    with pytest.raises(TypeError):
        iter(tree)


@pytest.mark.parametrize("arguments", [(1,), ("A", "ab"), ("A", [None])])
def test_bad_arguments(arguments):
    with pytest.raises(TypeError):
        Tree(*arguments)


@pytest.mark.parametrize("kind", [Tree, nltk.Tree])
def test_too_many_nodes_are_refused_without_visiting_them(kind):
    tree = kind("A", ["a"])
    for _ in range(40):
        tree = kind("A", [tree, tree])
    with pytest.raises(ValueError, match=r"X\[0\].*100,000,000 nodes"):
        SubsetTreeKernel()([tree])


def test_a_cycle_is_refused():
    tree = nltk.Tree("A", [])
    tree.append(tree)
    with pytest.raises(ValueError, match="contains itself"):
        SubsetTreeKernel()([tree])


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("grct", "(rel:root (rel:nsubj (tag:NNS dogs)) (tag:VBP bark) (rel:punct (tag:. !)))"),
        ("lct", "(bark (dogs tag:NNS rel:nsubj) (! tag:. rel:punct) tag:VBP rel:root)"),
        ("loct", "(bark dogs !)"),
    ],
)
def test_dependency_styles(style, expected):
    spacy = pytest.importorskip("spacy")
    words, relations, tags = ["dogs", "bark", "!"], ["nsubj", "root", "punct"], ["NNS", "VBP", "."]
    assert str(Tree.from_dependencies(words, [2, 0, 2], relations, tags, style=style)) == expected
    doc = spacy.tokens.Doc(
        spacy.Vocab(), words * 2, heads=[1, 1, 1, 4, 4, 4], deps=relations * 2, tags=tags * 2
    )
    assert str(Tree.from_spacy(list(doc.sents)[1], style=style)) == expected
    assert str(Tree.from_spacy(doc, style=style)) == f"(ROOT {expected} {expected})"


@pytest.mark.parametrize(
    ("heads", "message"), [([2, 1], "cycle"), ([0, 3], r"heads\[1\]"), ([0], "lengths")]
)
def test_bad_dependencies(heads, message):
    with pytest.raises(ValueError, match=message):
        Tree.from_dependencies(["a", "b"], heads, ["x", "y"])
