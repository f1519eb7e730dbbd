"""AUC of gapped k-mers on FastSK's four tasks (Blakely et al. 2020). Needs STRKERN_DATA.

Their method takes Gram rows as the features of a balanced, calibrated linear SVM. Their window
lengths and gaps, which they chose on the test sets, are used as published.
"""

import numpy as np
from corpora import DATA, thinned
from measure import (
    argument_parser,
    print_header,
    print_row,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC, LinearSVC

import strkern as sk

# length, gaps, C of the published method, published AUC
TASKS = {
    "1.1": (8, 4, 0.01, 0.853),
    "2.19": (8, 4, 0.01, 0.895),
    "EP300": (10, 4, 1, 0.991),
    "CTCF": (13, 7, 1, 0.970),
}


def read(name):
    data = sk.read(DATA / "bio" / name)
    # The proteins have few positives, and the calibration needs five of each class.
    classes = [np.flatnonzero(np.equal(data.y, label)) for label in np.unique(data.y)]
    kept = sorted(i for members in classes for i in thinned(members, 15))
    return [data.X[i] for i in kept], [data.y[i] for i in kept]


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.parse_args()
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of public data")
    print_header("task", "length, gaps", "published", "ours, same method", "ours, `SVC`")
    for task, (length, gaps, C, published) in TASKS.items():
        (train, y), (test, truth) = read(f"{task}.train.fasta"), read(f"{task}.test.fasta")
        kernel = sk.GappedKmerKernel(length, gaps)
        square, across = kernel(train), kernel(test, train)
        linear = CalibratedClassifierCV(
            LinearSVC(C=C, class_weight="balanced", random_state=0), cv=5
        )
        scores = (
            linear.fit(square, y).predict_proba(across)[:, 1],
            SVC(kernel="precomputed").fit(square, y).decision_function(across),
        )
        aucs = [f"{roc_auc_score(truth, score):.3f}" for score in scores]
        print_row(task, f"{length}, {gaps}", f"{published:.3f}", *aucs)
