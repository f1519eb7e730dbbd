"""Finds which DNA sequences hold a motif that is mutated, and lies anywhere on either strand.

The sequences are generated, so the scores are no benchmark. Given the name of a .png file, it also
draws what each base of one sequence adds to its score.
"""

import random
import sys

from sklearn.metrics import roc_auc_score

from strkern import GappedKmerKernel, GkmKernel, KernelSVC, MismatchKernel, SpectrumKernel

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

model = KernelSVC(GkmKernel(10, 4), C=1).fit(sequences, labels)
sequence = "".join([*rng.choices("ACGT", k=23), MOTIF, *rng.choices("ACGT", k=23)])
shares = [share for _, _, share in model.explain(sequence, label=True).parts]
print(f"the motif's bases add {sum(shares[23:-23]):.2f} of {sum(shares):.2f}")

if sys.argv[-1].endswith(".png"):
    from matplotlib.figure import Figure

    colours = {"A": "#009e73", "C": "#0072b2", "G": "#e69f00", "T": "#d55e00"}
    figure = Figure(figsize=(9, 2.6), layout="constrained")
    ax = figure.subplots()
    ax.axvspan(22.5, 22.5 + len(MOTIF), color="0.92", label="planted motif")
    ax.bar(range(LENGTH), shares, color=[colours[base] for base in sequence])
    ax.set_xticks(range(LENGTH), list(sequence), family="monospace")
    ax.set(xlim=(-1, LENGTH), ylabel="share of the score")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(sys.argv[-1], dpi=110)
