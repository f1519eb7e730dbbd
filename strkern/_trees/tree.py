"""The immutable tree, and trees in any form as the flat arrays that engines read."""

import operator
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

from .._core.runtime import public
from .._core.samples import Corpus, describe, is_nltk_tree
from .._core.samples.containers import TreeBase
from .forest import MAX_NODES, TreeEncoder, Trees

_Arrays = tuple[list[str], "array[int]"]
_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(" \t\n\r\f\v", "_"))


@public
class Tree(TreeBase):
    """An immutable, hashable, ordered tree with a string at each node, of any depth.

    Comparing, hashing, printing and pickling use no recursion. ``str(tree)`` gives brackets, and
    loses information: within a label, brackets become ``-LRB-`` and ``-RRB-``, and white space
    becomes ``_``. Pass or pickle the tree itself to keep such labels.

    Parameters
    ----------
    label : str
        The root's label: any string, brackets and spaces included.
    children : iterable of Tree or str
        The root's children, in order. A string becomes a leaf.

    Examples
    --------
    >>> from strkern import Tree
    >>> tree = Tree("NP", [Tree("D", ["a"]), Tree("N", ["cat"])])
    >>> tree == Tree.parse("(NP (D a) (N cat))")
    True
    >>> tree.leaves()
    ['a', 'cat']
    """

    # A tree is the `_size` nodes from `_start` of flat preorder arrays, which its subtrees share.
    # One built from children is flattened on first use, or building a chain would be quadratic.
    __slots__ = ("_arrays", "_children", "_hash", "_label", "_size", "_start")
    _arrays: _Arrays | None
    _children: tuple["Tree", ...] | None
    _hash: int | None
    _size: int

    def __init__(self, label: str, children: Iterable["Tree | str"] = ()) -> None:
        if not isinstance(label, str):
            raise TypeError(f"A tree's label must be a str; got {label!r}")
        if isinstance(children, str | Tree):
            raise TypeError(f"The children of {label!r} must be a list, even of one child")
        below = tuple(child if isinstance(child, Tree) else Tree(child) for child in children)
        self._label, self._children = str.__str__(label), below
        self._size = 1 + sum(child._size for child in below)
        self._arrays, self._start, self._hash = None, 0, None

    @classmethod
    def parse(cls, text: str) -> "Tree":
        """Read one tree in brackets, such as ``(NP (D a) (N cat))``.

        Only ASCII whitespace separates, and an unlabelled bracket around the tree is dropped.

        Parameters
        ----------
        text : str
            The brackets. A leaf may be written ``cat`` or ``(cat)``, and there are no escapes. If
            they are malformed, a ``ValueError`` gives the position of the fault.
        """
        if not isinstance(text, str):
            raise TypeError(f"Tree.parse needs a str; got {type(text).__name__}")
        encoder = TreeEncoder()
        try:
            encoder.add_brackets(str.__str__(text))
        except ValueError as error:
            raise ValueError(f"Not a tree in brackets: {error}") from None
        return tree_at(encoder.finish(), 0)

    @classmethod
    def from_dependencies(
        cls,
        words: Iterable[str],
        heads: Iterable[int],
        relations: Iterable[str],
        tags: Iterable[str] | None = None,
        *,
        style: str = "grct",
        between: tuple[tuple[int, int], tuple[int, int]] | None = None,
    ) -> "Tree":
        """Return the tree of a dependency parse. Several roots hang under one ``ROOT``.

        Parameters
        ----------
        words : iterable of str
            The sentence's words, in order.
        heads : iterable of int
            Each word's head, counted from 1, with 0 for a root, as in CoNLL-U.
        relations : iterable of str
            Each word's relation to its head.
        tags : iterable of str, optional
            Each word's part of speech.
        style : {"grct", "lct", "loct"}
            The inner nodes: "grct" has relations; "lct" has words, with their tag and relation as
            last children; "loct" has words alone.
        between : two (start, stop) spans of words counted from 0, optional
            Keeps only the path between the spans' heads, whose tags become ``arg1`` and ``arg2``.
            Without ``tags``, or under "loct", no tags show, and so no marks. A span's head is its
            word nearest the root, or the last of several. The top word keeps its relation, and
            words under different roots are joined through ``ROOT``.

        Examples
        --------
        >>> from strkern import Tree
        >>> print(Tree.from_dependencies(["dogs", "bark"], [2, 0], ["nsubj", "root"]))
        (rel:root (rel:nsubj dogs) bark)
        """
        from .dependencies import dependency_tree

        return dependency_tree(words, heads, relations, tags, style, between)

    @classmethod
    def from_spacy(
        cls,
        sentence: Iterable[Any],
        *,
        style: str = "grct",
        lemmas: bool = False,
        between: Any = None,
    ) -> "Tree":
        """Return the tree of a spaCy parse, punctuation included.

        Parameters
        ----------
        sentence : spacy.tokens.Span or Doc
            Tokens with ``text``, ``head``, ``dep_`` and ``tag_``. With none, the tree is ``ROOT``.
        style : {"grct", "lct", "loct"}
            What the inner nodes are, as in `from_dependencies`.
        lemmas : bool
            Take each token's ``lemma_`` in place of its text.
        between : two spacy.tokens.Span, optional
            Keeps only the path between these spans of the sentence, as in `from_dependencies`.
        """
        from .dependencies import spacy_tree

        return spacy_tree(sentence, style, lemmas, between)

    @property
    def label(self) -> str:
        """The root's label."""
        return self._label

    @property
    def children(self) -> tuple["Tree", ...]:
        """The root's children, as a tuple of trees. A leaf has none."""
        if self._children is None:
            assert self._arrays is not None
            children, node = [], self._start + 1
            while node < self._start + self._size:
                children.append(Tree.__new__(Tree)._view(self._arrays, node))
                node += children[-1]._size
            self._children = tuple(children)
        return self._children

    def leaves(self) -> list[str]:
        """Return the labels of the leaves, from left to right."""
        return [label for label, size in zip(*self._flat(), strict=True) if size == 1]

    def mark(self, words: Iterable[str], prefix: str = "REL-") -> "Tree":
        """Return a copy in which the parent of each leaf in ``words`` has the prefix, once.

        ``a.mark(b.leaves())`` links a question to an answer (Severyn and Moschitti 2012).

        Parameters
        ----------
        words : iterable of str
            The labels of the leaves to look for.
        prefix : str
            What goes before the label of each such leaf's parent.

        Examples
        --------
        >>> from strkern import Tree
        >>> print(Tree.parse("(NP (D a) (N cat))").mark(["cat"]))
        (NP (D a) (REL-N cat))
        """
        if isinstance(words, str) or not isinstance(prefix, str):
            raise TypeError("words must be a collection of str, like x.leaves(), and prefix a str")
        labels, sizes = self._flat()
        wanted, marked = set(words), list(labels)
        for node, parent in enumerate(_parents(sizes)):
            if sizes[node] == 1 and parent >= 0 and labels[node] in wanted:
                marked[parent] = prefix + labels[parent].removeprefix(prefix)
        return Tree.__new__(Tree)._view((marked, sizes), 0)

    def enclosing(self, first: tuple[int, int], second: tuple[int, int]) -> "Tree":
        """Return the smallest subtree over two spans of leaves (Zhang et al. 2006).

        The leaves before and after them are left out, and so are the nodes that this leaves empty.
        The parents of the spans' leaves get the prefixes ``arg1-`` and ``arg2-``.

        Parameters
        ----------
        first : (int, int)
            The start and stop of the leaves to mark ``arg1-``, counted from 0 as in a slice.
        second : (int, int)
            The start and stop of those to mark ``arg2-``.

        Examples
        --------
        >>> from strkern import Tree
        >>> tree = Tree.parse("(S (NP (D the) (N dog)) (VP (V bit) (N me)) (. .))")
        >>> print(tree.enclosing((1, 2), (3, 4)))
        (S (NP (arg1-N dog)) (VP (V bit) (arg2-N me)))
        """
        labels, sizes = self._flat()
        leaves, parents = [node for node, size in enumerate(sizes) if size == 1], _parents(sizes)
        arg1 = leaves[slice(*check_span("first", first, len(leaves), "leaves"))]
        arg2 = leaves[slice(*check_span("second", second, len(leaves), "leaves"))]
        marked = list(labels)
        for prefix, span in ("arg2-", arg2), ("arg1-", arg1):
            for parent in {parents[leaf] for leaf in span} - {-1}:
                marked[parent] = prefix + marked[parent]
        # In preorder, what is left is the path down to the first leaf, and all from it to the last.
        left, right = min(arg1 + arg2), max(arg1 + arg2)
        path = [left]
        while parents[path[-1]] >= 0 and (len(path) == 1 or path[-1] + sizes[path[-1]] <= right):
            path.append(parents[path[-1]])
        nodes = [*reversed(path), *range(left + 1, right + 1)]
        ends = [min(node + sizes[node], right + 1) + len(path) - 1 - left for node in nodes]
        kept_sizes = array("i", [end - place for place, end in enumerate(ends)])
        return Tree.__new__(Tree)._view(([marked[node] for node in nodes], kept_sizes), 0)

    def _view(self, arrays: _Arrays, start: int) -> "Tree":
        self._arrays, self._start, self._children, self._hash = arrays, start, None, None
        self._label, self._size = arrays[0][start], arrays[1][start]
        return self

    def _flat(self) -> _Arrays:
        """The labels in preorder, and the sizes of their subtrees. They must not be changed."""
        labels, sizes = self._arrays = self._arrays or self._flatten()
        nodes = slice(self._start, self._start + self._size)
        return (labels, sizes) if self._size == len(labels) else (labels[nodes], sizes[nodes])

    def _flatten(self) -> _Arrays:
        if self._size > MAX_NODES:
            raise ValueError(f"the tree has more than the limit of {MAX_NODES:,} nodes")
        labels: list[str] = []
        sizes, pending = array("i"), [self]
        while pending:
            node = pending.pop()
            if node._arrays is None:
                labels.append(node._label)
                sizes.append(node._size)
                pending += reversed(node.children)
            else:
                below = node._flat()
                labels += below[0]
                sizes += below[1]
        return labels, sizes

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return self._size == other._size and self._flat() == other._flat()

    def __hash__(self) -> int:
        if self._hash is None:
            labels, sizes = self._flat()
            self._hash = hash((*labels, sizes.tobytes()))
        return self._hash

    def __getstate__(self) -> tuple[list[str], list[int]]:
        labels, sizes = self._flat()
        return list(labels), sizes.tolist()

    def __setstate__(self, state: tuple[list[str], list[int]]) -> None:
        labels, sizes = state
        # The engines trust the sizes, and these may come from a damaged file.
        ends = [len(labels)]
        for node, (label, size) in enumerate(zip(labels, sizes, strict=True)):
            while ends[-1] == node:
                ends.pop()
            if not (isinstance(label, str) and node < node + size <= ends[-1] <= sizes[0]):
                raise ValueError("The stored labels and sizes are not those of a tree")
            ends.append(node + size)
        self._view((labels, array("i", sizes)), 0)

    def __str__(self) -> str:
        """Brackets for people and other tools. Brackets and spaces in labels are replaced."""
        pieces, n_closing = [], [0] * self._size
        for node, (label, size) in enumerate(zip(*self._flat(), strict=True)):
            has_brackets = size > 1 or node == 0
            n_closing[node + size - 1] += has_brackets
            pieces.append("(" * has_brackets + escape_label(label) + ")" * n_closing[node])
        return " ".join(pieces)

    def __repr__(self) -> str:
        return f"<Tree {self}>"


def escape_label(label: str) -> str:
    return label.translate(_ESCAPES) or "_"


def tree_at(trees: Trees, node: int) -> Tree:
    """The subtree at a node of encoded trees."""
    nodes = slice(node, node + trees.sizes[node])
    labels = list(map(trees.labels.vocabulary.__getitem__, trees.labels.symbols[nodes].tolist()))
    return Tree.__new__(Tree)._view((labels, array("i", trees.sizes[nodes].tobytes())), 0)


def from_nltk(root: Any) -> Tree:
    """Convert children first, and a node that is shared only once."""
    if root.label() == "" and len(root) == 1 and is_nltk_tree(root[0]):
        root = root[0]
    converted: dict[int, Tree] = {}
    opened, pending = set(), [root]
    while pending:
        node = pending[-1]
        waiting = [c for c in node if is_nltk_tree(c) and id(c) not in converted]
        if not waiting:
            children = [converted.get(id(child), child) for child in pending.pop()]
            converted[id(node)] = Tree(node.label(), children)
        elif id(node) in opened:
            raise ValueError("the tree contains itself")
        else:
            opened.add(id(node))
            pending += waiting
    return converted[id(root)]


def encode_trees(corpus: Corpus) -> Trees:
    encoder = TreeEncoder()
    for index, sample in enumerate(corpus):
        if not (isinstance(sample, str | Tree) or is_nltk_tree(sample)):
            raise corpus.refuse(index, sample, "a string in brackets, a Tree or an nltk.Tree")
        try:
            if isinstance(sample, str):
                encoder.add_brackets(str.__str__(sample))
            else:
                tree = sample if isinstance(sample, Tree) else from_nltk(sample)
                encoder.add_nodes(*tree._flat())
        except (TypeError, ValueError) as error:
            advice = 'A tree is written like "(NP (D a) (N cat))"'
            message = f"{corpus.name(index)} is not a usable tree: {error}. {advice}"
            raise type(error)(message) from None
    return encoder.finish()


def check_span(name: str, span: Any, length: int, unit: str) -> tuple[int, int]:
    try:
        start, stop = map(operator.index, span)
    except (TypeError, ValueError):
        raise TypeError(f"{name} is {describe(span)}; expected (start, stop)") from None
    if not 0 <= start < stop <= length:
        problem = "empty" if start == stop else "reversed" if stop < start else "out of range"
        needs = f"0 ≤ start < stop ≤ {length}, the number of {unit}"
        raise ValueError(f"{name}, the span ({start}, {stop}), is {problem}. It needs {needs}")
    return start, stop


def _parents(sizes: Sequence[int]) -> list[int]:
    parents, path = [], [-1]
    for node in range(len(sizes)):
        while path[-1] >= 0 and path[-1] + sizes[path[-1]] <= node:
            path.pop()
        parents.append(path[-1])
        path.append(node)
    return parents
