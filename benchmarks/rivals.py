"""strkern against other tools on equal work, with the values compared.

    pip install strkernels gkmsvm-lite
    python benchmarks/rivals.py

Each tool uses all cores as it does by default, and is timed from strings to the normalised matrix.
"""

from functools import partial

import corpora
import numpy as np
from measure import best_time, print_header, print_row

import strkern as sk


def strkernels(name, texts, **parameters):
    import strkernels

    samples = np.array(texts)
    return getattr(strkernels, name)(**parameters)(samples, samples)


def gkmsvm_lite(sequences, length, gaps, both_strands):
    from gkmsvm.codec import one_hot_encode
    from gkmsvm.kernels.direct import DirectGkmKernel

    encoded = np.stack([one_hot_encode(sequence) for sequence in sequences])
    return DirectGkmKernel(length, length - gaps, include_rc=both_strands).pairwise(
        encoded, encoded
    )


DNA = corpora.sequences(600, 100, "ACGT")
RACES = [
    (
        "strkernels",
        sk.SubsequenceKernel(max_length=5),
        partial(strkernels, "SubsequenceStringKernel", maxlen=5, ssk_lambda=0.5),
        corpora.prose(300),
    ),
    (
        "strkernels",
        sk.WeightedDegreeKernel(8),
        partial(strkernels, "WeightedDegreeStringKernel", degree=8),
        corpora.sequences(2000, 100, "ACGT"),
    ),
    (
        "gkmsvm-lite",
        sk.GappedKmerKernel(10, 4),
        partial(gkmsvm_lite, length=10, gaps=4, both_strands=False),
        DNA,
    ),
    (
        "gkmsvm-lite",
        sk.GappedKmerKernel(11, 4, alphabet="dna", reverse_complement=True),
        partial(gkmsvm_lite, length=11, gaps=4, both_strands=True),
        DNA,
    ),
]

if __name__ == "__main__":
    print_header(
        "kernel", "samples", "rival", "theirs, s", "ours, s", "ratio", "largest difference"
    )
    for name, kernel, rival, samples in RACES:
        try:
            difference = np.abs(rival(samples) - kernel(samples)).max()  # also compiles the rival
        except ImportError:
            print_row(f"`{kernel}`", "", f"{name} is not installed", *[""] * 4)
            continue
        theirs, ours = best_time(partial(rival, samples)), best_time(partial(kernel, samples))
        times = f"{theirs:.3g}", f"{ours:.3g}", f"{theirs / ours:.1f}"
        print_row(f"`{kernel}`", len(samples), name, *times, f"{difference:.0e}")
