"""Finds which DNA sequences hold a motif that is mutated, and lies anywhere on either strand.

The sequences are generated, so the scores are no benchmark.
"""

import random

from sklearn.metrics import roc_auc_score

from strkern import GappedKmerKernel, KernelSVC, MismatchKernel, SpectrumKernel

MOTIF = "TGACTCAGCATTGC"
LENGTH = 60
COMPLEMENTS = str.maketrans("ACGT", "TGCA")

rng = random.Random(0)


def generate(has_motif):
    bases = rng.choices("ACGT", k=LENGTH)
    if has_motif:
        start = rng.randrange(LENGTH - len(MOTIF) + 1)
        bases[start : start + len(MOTIF)] = MOTIF
        for offset in rng.sample(range(len(MOTIF)), 2):
            bases[start + offset] = rng.choice("ACGT".replace(MOTIF[offset], ""))
    sequence = "".join(bases)
    return sequence if rng.random() < 0.5 else sequence.translate(COMPLEMENTS)[::-1]


labels = [True, False] * 200
sequences = [generate(label) for label in labels]
train, test = slice(200), slice(200, None)

kernels = {
    "exact 10-mers": SpectrumKernel(10),
    "10-mers with a mismatch": MismatchKernel(10, 1, alphabet="dna"),
    "gapped k-mers": GappedKmerKernel(10, 4, alphabet="dna"),
    "gapped k-mers, both strands": GappedKmerKernel(10, 4, alphabet="dna", reverse_complement=True),
}
for name, kernel in kernels.items():
    model = KernelSVC(kernel).fit(sequences[train], labels[train])
    auc = roc_auc_score(labels[test], model.decision_function(sequences[test]))
    print(f"{name}: AUC {auc:.3f}")
