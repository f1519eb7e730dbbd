"""Every kernel, with samples for it. Tests that must hold for all kernels run over this."""

from support import random_texts, random_trees

import strkern as sk

TEXTS = ["", *random_texts(22, 20)]
DNA = ["", *random_texts(22, 30, "ACGTACGTN")]
TREES = ["(leaf)", *random_trees(22)]
ROWS = [{"text": text, "tree": tree} for text, tree in zip(TEXTS, TREES, strict=True)]

CASES = {
    "substring": (sk.SubstringKernel(decay=0.7), TEXTS),
    "substring-raw": (sk.SubstringKernel(counting="intersection", normalize=False), TEXTS),
    "substring-presence": (sk.SubstringKernel(max_length=3, counting="presence"), TEXTS),
    "spectrum": (sk.SpectrumKernel(2), TEXTS),
    "subsequence": (sk.SubsequenceKernel(), TEXTS),
    "mismatch": (sk.MismatchKernel(3, alphabet="dna"), DNA),
    "gapped-kmer": (sk.GappedKmerKernel(5, 2, alphabet="dna", reverse_complement=True), DNA),
    "weighted-degree": (sk.WeightedDegreeKernel(), DNA),
    "subset-tree": (sk.SubsetTreeKernel(), TREES),
    "subset-tree-raw": (sk.SubsetTreeKernel(normalize=False), TREES),
    "column": (sk.SubstringKernel().on("text"), ROWS),
    "sum": (sk.SubstringKernel().on("text") + sk.SubsetTreeKernel().on("tree"), ROWS),
    "product": (sk.SpectrumKernel(1) * sk.SubstringKernel(), TEXTS),
    "scaled": (0.5 * sk.SubstringKernel(), TEXTS),
    "normalized": (sk.NormalizedKernel(sk.SpectrumKernel(1) + sk.SpectrumKernel(2)), TEXTS),
}
