"""Kernels over tree fragments."""

from functools import partial

from .._machine import require_memory
from .._native.forest import count_cells, merge
from .._native.job import Job
from .._native.tree_sweep import PairwiseTrees, SharedSubtrees
from .._parameters import check_choice, check_flag, check_real
from .._public import public
from .._structures.encoding import encode_trees
from .._structures.samples import Corpus
from .base import Kernel
from .limits import check_table_sizes
from .matrix import Matrix, pairwise_matrix

ENGINES = ("pairwise", "forest")

_BYTES_A_NODE = 200
# Merging a tree into the forest costs about as much as sweeping it this many times.
_SWEEPS_A_MERGE = 3


def choose_engine(corpus: Corpus) -> str:
    return "forest" if len(corpus) - corpus.first_row > _SWEEPS_A_MERGE else "pairwise"


@public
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

    def __init__(
        self, *, decay: float = 0.4, normalize: bool = True, algorithm: str = "auto"
    ) -> None:
        self.decay = decay
        self.normalize = normalize
        self.algorithm = algorithm

    def _check_parameters(self) -> None:
        check_real("decay", self.decay, at_most=1)
        check_flag("normalize", self.normalize)
        check_choice("algorithm", self.algorithm, ("auto", "pairwise"))

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        trees, decay = encode_trees(corpus), float(self.decay)
        require_memory(
            _BYTES_A_NODE * len(trees.sizes), "Indexing the trees", "Compute the matrix in blocks."
        )
        check_table_sizes(
            corpus,
            trees.labels.lengths.astype(float),
            self.normalize or corpus.n_columns == 0,
            "Split the trees",
            lambda i, j: count_cells(trees, i, j, job),
        )
        pairwise = partial(PairwiseTrees, trees, decay)
        matrix = pairwise_matrix(corpus, job, pairwise, self.normalize, [(decay, 1)])
        if self.algorithm == "auto" and choose_engine(corpus) == "forest":
            forest = merge(trees, corpus.n_columns, job)
            matrix.make_engine = partial(SharedSubtrees, trees, forest, decay)
        return matrix
