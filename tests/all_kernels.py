"""Every kernel, with samples for it. Tests that must hold for all kernels run over this."""

from itertools import pairwise

import numpy as np
from support import random_texts, random_trees

import strkern as sk

TEXTS = ["", *random_texts(22, 20)]
DNA = ["", *random_texts(22, 30, "ACGTACGTN")]
TREES = ["(leaf)", *random_trees(22)]
ROWS = [{"text": text, "tree": tree} for text, tree in zip(TEXTS, TREES, strict=True)]
AMOUNTS = [{letter: text.count(letter) / 2 for letter in text} for text in TEXTS]
GRAPHS = [sk.Graph(text, [(i // 2, i) for i in range(len(text))]) for text in DNA]
VECTORS = np.random.default_rng(0).normal(size=(22, 5)).tolist()
LETTERS = sk.VectorSimilarity(dict(zip("abce", VECTORS, strict=False)))


class LetterCounts:
    """Stands for a sentence encoder."""

    def encode(self, texts):
        return [[text.count(letter) for letter in "abcdefgh"] for text in texts]


CASES = {
    "substring": (sk.SubstringKernel(decay=0.7), TEXTS),
    "substring-raw": (sk.SubstringKernel(counting="intersection", normalize=False), TEXTS),
    "substring-presence": (sk.SubstringKernel(max_length=3, counting="presence"), TEXTS),
    "spectrum": (sk.SpectrumKernel(2), TEXTS),
    "subsequence": (sk.SubsequenceKernel(), TEXTS),
    "mismatch": (sk.MismatchKernel(3, alphabet="dna"), DNA),
    "gapped-kmer": (sk.GappedKmerKernel(5, 2, alphabet="dna", reverse_complement=True), DNA),
    "gkm": (sk.GkmKernel(5, 2), DNA),
    "gkm-centred": (sk.GkmKernel(4, 2, filter="none", center_weight=9, half_life=3), DNA),
    "weighted-degree": (sk.WeightedDegreeKernel(), DNA),
    "subset-tree": (sk.SubsetTreeKernel(), TREES),
    "subset-tree-raw": (sk.SubsetTreeKernel(normalize=False), TREES),
    "subtree": (sk.SubtreeKernel(), TREES),
    "partial-tree": (sk.PartialTreeKernel(leaf_weight=2), TREES),
    "partial-tree-smoothed": (sk.PartialTreeKernel(similarity=LETTERS), TREES),
    "subsequence-smoothed": (sk.SubsequenceKernel(similarity=LETTERS), TEXTS),
    "weisfeiler-lehman": (sk.WeisfeilerLehmanKernel(), GRAPHS),
    "optimal-assignment": (sk.OptimalAssignmentKernel(), GRAPHS),
    "shortest-path": (sk.ShortestPathKernel(), GRAPHS),
    "tanimoto": (sk.TanimotoKernel(), VECTORS),
    "min-max": (sk.TanimotoKernel(sk.BagKernel(counting="intersection", normalize=False)), AMOUNTS),
    "bag": (sk.BagKernel(analyzer="char"), TEXTS),
    "bag-presence": (sk.BagKernel(counting="presence"), AMOUNTS),
    "bag-amounts": (sk.BagKernel(counting="intersection"), AMOUNTS),
    "bag-smoothed": (sk.BagKernel(similarity=LETTERS), AMOUNTS),
    "set": (sk.SetKernel(sk.SubsetTreeKernel()), [TREES[i : i + i % 4] for i in range(20)]),
    "pair": (sk.PairKernel(sk.SubstringKernel(), mode="preference"), list(pairwise(TEXTS))),
    "within-pair": (sk.WithinPairKernel(sk.SubstringKernel()), list(pairwise(TEXTS))),
    "difference": (sk.DifferenceKernel(analyzer="char"), list(pairwise(TEXTS))),
    "category": (sk.CategoryKernel(), [text[:1] or None for text in TEXTS]),
    "number": (sk.NumberKernel([10, 13, 14.5, 19]), [len(text) or None for text in TEXTS]),
    "linear": (sk.LinearKernel(), VECTORS),
    "embedding": (sk.EmbeddingKernel(LetterCounts()), TEXTS),
    "polynomial": (sk.PolynomialKernel(sk.SubstringKernel(), degree=3), TEXTS),
    "rbf": (sk.RBFKernel(gamma=0.1), VECTORS),
    "rbf-over-trees": (sk.RBFKernel(sk.SubsetTreeKernel()), TREES),
    "function": (sk.FunctionKernel(min, normalize=True), list(range(20))),
    "column": (sk.SubstringKernel().on("text"), ROWS),
    "sum": (sk.SubstringKernel().on("text") + sk.SubsetTreeKernel().on("tree"), ROWS),
    "product": (sk.SpectrumKernel(1) * sk.SubstringKernel(), TEXTS),
    "scaled": (0.5 * sk.SubstringKernel(), TEXTS),
    "normalized": (sk.NormalizedKernel(sk.SpectrumKernel(1) + sk.SpectrumKernel(2)), TEXTS),
}
