"""Kernels over tree fragments."""

from dataclasses import dataclass

import numpy as np

from .._core.counted import CountedKernel
from .._core.expansion import Expansion
from .._core.features.evidence import Evidence, Ranking
from .._core.features.space import CountedSpace, Occurrences, check_room
from .._core.gram import Matrix
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, public
from .._core.runtime.parameters import check_choice, check_flag, check_real
from .._core.samples import Corpus, Numbering, Samples, Sequences, Vocabulary
from .._lexicon.base import Similarity, SimilarityTable, SmoothedMatrix, check_similarity
from .engines import TreeExpansion, TreeProblem
from .forest import Trees, number_subtrees
from .tree import encode_trees, tree_at


class SubtreeSpace(CountedSpace):
    """Complete subtrees as features, one at each inner node. Weights lack one factor of decay."""

    numbers_from_the_end = True

    def __init__(self, decay: float) -> None:
        super().__init__()
        self.decay, self.numbering = decay, Numbering()

    def _number(self, trees: Trees, numbering: Numbering, job: Job) -> Occurrences:
        check_room(len(trees.sizes))
        numbers = number_subtrees(trees, numbering, job)
        numbers[trees.sizes == 1] = -1
        nodes = np.flatnonzero(numbers >= numbering.first)
        inner_before = np.append(0, np.cumsum(trees.sizes > 1))
        n_inner = inner_before[nodes + trees.sizes[nodes]] - inner_before[nodes]
        weights = np.zeros(len(numbering) - numbering.first)
        weights[numbers[nodes] - numbering.first] = self.decay ** (n_inner - 1)
        return Occurrences(numbers, trees.labels.offsets, weights)

    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        self.trees = encode_trees(corpus)
        self.vocabulary = Vocabulary(self.trees.labels)
        return self._number(self.trees, self.numbering, job)

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        trees = encode_trees(Corpus(samples))
        translated = Trees(self.vocabulary.extend(trees.labels), trees.sizes)
        return self._number(translated, Numbering(self.numbering), job)

    def spell(self, features: Integers, job: Job) -> list[str]:
        return [str(tree_at(self.trees, node)) for node in self.examples(features, job).tolist()]

    def spell_in(
        self, sample: Samples, features: Integers, firsts: Integers, job: Job
    ) -> list[str]:
        trees = encode_trees(Corpus(sample))
        return [str(tree_at(trees, node)) for node in firsts.tolist()]

    def place(self, sample: Samples, features: Ranking, shares: Floats) -> Evidence:
        trees, nodes = encode_trees(Corpus(sample)), np.arange(len(shares))
        ending = np.bincount(nodes + trees.sizes, shares / trees.sizes)[: len(nodes)]
        by_node = np.cumsum(shares / trees.sizes - ending)
        return Evidence(tree_at(trees, 0), features, nodes.tolist(), by_node)


@public
@dataclass(eq=False, repr=False, kw_only=True)
class SubsetTreeKernel(Kernel):
    """Σ over shared fragments of decay^(productions in it) (Collins and Duffy 2001).

    A fragment keeps all or none of each node's children. Each distinct subtree of the corpus is
    stored once, and the cost is the number of pairs of nodes that have one production.

    Parameters
    ----------
    decay : float in (0, 1]
        Below 1, large fragments weigh less.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). The result is right even where raw values overflow.
    algorithm : {"auto", "pairwise"}
        "auto" takes the cheapest engine. "pairwise" shares no work between pairs.

    Examples
    --------
    >>> from strkern import SubsetTreeKernel
    >>> tree = "(VP (V brought) (NP (D a) (N cat)))"
    >>> SubsetTreeKernel(decay=1, normalize=False).pair(tree, tree)
    17.0
    """

    _reads = "tree"
    _is_readable = True

    decay: float = 0.4
    normalize: bool = True
    algorithm: str = "auto"

    def _check_parameters(self) -> None:
        check_real("decay", self.decay, at_most=1)
        check_flag("normalize", self.normalize)
        check_choice("algorithm", self.algorithm, ("auto", "pairwise"))

    def _problem(self, corpus: Corpus, job: Job) -> TreeProblem:
        return TreeProblem(corpus, job, encode_trees(corpus), self.normalize, float(self.decay))

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return self._problem(corpus, job).matrix(self.algorithm)

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        return TreeExpansion(self, support, coef, job)


@public
@dataclass(eq=False, repr=False, kw_only=True)
class SubtreeKernel(CountedKernel):
    """Σ over pairs of equal complete subtrees of decay^(inner nodes); leaves do not count.

    It is the strictest tree kernel (Vishwanathan and Smola 2002), and near linear in the corpus.

    Parameters
    ----------
    decay : float in (0, 1]
        Below 1, large subtrees weigh less.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import SubtreeKernel
    >>> SubtreeKernel(decay=1, normalize=False).pair("(S (N dogs) (V bark))", "(NP (N dogs))")
    1.0
    """

    _reads = "tree"
    _is_readable = True

    decay: float = 0.4
    normalize: bool = True

    def _check_parameters(self) -> None:
        check_real("decay", self.decay, at_most=1)
        check_flag("normalize", self.normalize)

    @property
    def _unit(self) -> float:
        return float(self.decay)

    def _space(self) -> CountedSpace:
        return SubtreeSpace(float(self.decay))


@public
@dataclass(eq=False, repr=False, kw_only=True)
class PartialTreeKernel(Kernel):
    """Σ over shared fragments that may keep any subsequence of a node's children (Moschitti 2006).

    With λ for decay and μ for depth_decay, nodes with one label have Δ = μλ² if either is a leaf,
    and otherwise μ (λ² + Σ over pairs of equally long child subsequences of λ^(children skipped
    inside them) · Π Δ). A node may have any number of children.

    Parameters
    ----------
    decay : float in (0, 1]
        λ. Smaller values punish skipped children, and large fragments, more.
    depth_decay : float in (0, 1]
        μ, a factor for each node of a fragment. Smaller values punish deep fragments more.
    leaf_weight : float above 0
        Δ is multiplied by its square root for each of the two nodes that is a leaf.
    similarity : callable, optional
        ``similarity(a, b)`` of two labels, such as a `VectorSimilarity`. It multiplies Δ in place
        of their exact match (Croce et al. 2011).
    smooth : {"leaves", "all"}
        Which labels go through the similarity, if there is one. With "leaves", inner nodes must
        have equal labels, and a leaf matches no inner node.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). The result is right even where raw values overflow.

    Examples
    --------
    >>> from strkern import PartialTreeKernel
    >>> tree = "(VP (V brought) (NP (D a) (N cat)))"
    >>> PartialTreeKernel(decay=1, depth_decay=1, normalize=False).pair(tree, tree)
    48.0
    """

    _reads = "tree"

    decay: float = 0.4
    depth_decay: float = 0.4
    leaf_weight: float = 1.0
    similarity: Similarity | None = None
    smooth: str = "leaves"
    normalize: bool = True

    @property
    def _is_inner_product(self) -> bool:
        return self.similarity is None

    _has_parts = _is_inner_product

    def _check_parameters(self) -> None:
        check_real("decay", self.decay, at_most=1)
        check_real("depth_decay", self.depth_decay, at_most=1)
        check_real("leaf_weight", self.leaf_weight)
        check_similarity(self.similarity)
        check_choice("smooth", self.smooth, ("leaves", "all"))
        check_flag("normalize", self.normalize)

    def _problem(self, corpus: Corpus, job: Job) -> TreeProblem:
        trees, n_smoothed = encode_trees(corpus), 0
        if self.similarity is not None and self.smooth == "leaves":
            # The leaves' labels are numbered apart from the inner nodes', and before them.
            labels, is_leaf = trees.labels, trees.sizes == 1
            words, numbers = np.unique(labels.symbols[is_leaf], return_inverse=True)
            symbols, n_smoothed = labels.symbols + np.int32(len(words)), len(words)
            symbols[is_leaf] = numbers
            vocabulary = [labels.vocabulary[word] for word in words] + labels.vocabulary
            trees = Trees(Sequences(symbols, labels.offsets, vocabulary), trees.sizes)
        elif self.similarity is not None:
            n_smoothed = len(trees.labels.vocabulary)
        weights = float(self.decay), float(self.depth_decay), float(self.leaf_weight)
        return TreeProblem(corpus, job, trees, self.normalize, *weights, n_smoothed)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        problem = self._problem(corpus, job)
        if self.similarity is None:
            return problem.matrix()
        labels, engines = problem.trees.labels, (problem.pairwise, problem.shared)
        table = SimilarityTable(self.similarity, labels.vocabulary[: problem.n_smoothed], job)
        return SmoothedMatrix(corpus, job, self.normalize, problem.factors, labels, table, *engines)

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        if self.similarity is None:
            return TreeExpansion(self, support, coef, job)
        return super()._expand(support, coef, job)
