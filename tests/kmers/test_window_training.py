"""Training by products with the table of windows, against training on the matrix."""

from unittest import mock

import numpy as np
import pytest
from sklearn.base import clone
from support import random_texts

import strkern as sk
from strkern._core.samples.containers import Corpus
from strkern._kmers.expansion import table_product
from strkern._kmers.kernels import _HammingKernel
from strkern._solvers.solve import Solver
from strkern._training import hinge

X, Z = random_texts(45, 40, "ACGT" * 9 + "N"), random_texts(9, 40, "ACGT", seed=1)


def forced_product(kernel, samples, n_outputs, job):
    hamming = kernel._hamming()
    return table_product(hamming, hamming.encode(Corpus(samples)), samples, job)


@pytest.mark.parametrize(
    "kernel",
    [
        sk.GkmKernel(5, 2, center_weight=5, half_life=9.0),
        sk.GappedKmerKernel(4, 1, alphabet="dna", reverse_complement=True, normalize=False),
        2 * sk.MismatchKernel(4, 1, alphabet="dna") + sk.GkmKernel(4, 1),
    ],
    ids=["gkm", "raw", "sum"],
)
@pytest.mark.parametrize(
    ("learner", "n_classes"),
    [(sk.KernelSVC, 2), (sk.KernelSVC, 3), (sk.KernelClassifier, 3), (sk.KernelRegressor, 7)],
)
def test_products_train_as_the_matrix_does(kernel, learner, n_classes, monkeypatch):
    # The classifier would stop early, at a different place for each solver.
    monkeypatch.setattr(hinge, "_GAP", 1e-4)
    monkeypatch.setattr(hinge, "_UNWEIGHTED_TOLERANCE", 1e-4)
    y, weights = np.arange(len(X)) % n_classes, np.random.default_rng(0).choice([0, 0.1, 3], len(X))
    model = learner(kernel) if learner is sk.KernelRegressor else learner(kernel, C=1)

    def scores():
        fitted = clone(model).fit(X, y, sample_weight=weights)
        return getattr(fitted, "decision_function", fitted.predict)(X + Z)

    with mock.patch.object(_HammingKernel, "_product", return_value=None):
        expected = scores()
    with (
        mock.patch.object(_HammingKernel, "_product", forced_product),
        mock.patch.object(sk.Kernel, "_gram", side_effect=AssertionError("a matrix")),
        mock.patch.object(Solver, "_in_blocks", side_effect=AssertionError("blocks")),
    ):
        np.testing.assert_allclose(scores(), expected, atol=5e-3)


@pytest.mark.parametrize(("name", "center_weight"), [("t2", None), ("t4", 50)])
def test_the_scores_of_lsgkm(data, name, center_weight):
    def read(part):
        files = (data / f"nfe2/{kind}.{part}.fa" for kind in ("bound", "unbound"))
        return [line for file in files for line in file.read_text().split() if line[0] != ">"]

    model = sk.KernelSVC(sk.GkmKernel(center_weight=center_weight), C=1)
    with mock.patch.object(_HammingKernel, "_product", forced_product):
        model.fit(read("train"), np.repeat([1, -1], 644))
    expected = np.loadtxt(data / f"nfe2/scores-{name}.txt", usecols=1)
    np.testing.assert_allclose(model.decision_function(read("test")), expected, atol=3e-3, rtol=0)
