"""Each way to train, forced on small problems and held to scikit-learn's SVC."""

import json
import tracemalloc
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from support import random_texts, random_trees

import strkern as sk
from strkern._cli import evaluate, main
from strkern._core import kernel as kernels
from strkern._core.runtime.job import Job
from strkern._core.samples.containers import Samples
from strkern._learners import dual, precomputed
from strkern._solvers import choice, perceptron, solve
from strkern._solvers.design import lay_out
from strkern._solvers.problem import Problem

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

N, BLOCK = 48, 30
SOLVERS = ["features", "matrix", "blocks", "libsvm"]
TEXTS, TREES = random_texts(N + 15, 24, "abcde "), random_trees(N + 15)
ROWS = [{"text": text, "tree": tree} for text, tree in zip(TEXTS, TREES, strict=True)]
AMOUNTS = [{letter: text.count(letter) ** 0.5 for letter in text} for text in TEXTS]
KERNELS = {
    "decay": (sk.SubstringKernel(decay=0.6), TEXTS),
    "raw": (sk.SpectrumKernel(2, normalize=False), TEXTS),
    "intersection": (sk.SubstringKernel(max_length=3, counting="intersection"), TEXTS),
    "amounts": (sk.BagKernel(counting="intersection"), AMOUNTS),
    "sum": (sk.SpectrumKernel(3).on("text") + 0.5 * sk.SubtreeKernel().on("tree"), ROWS),
    "normalized": (sk.NormalizedKernel(sk.SpectrumKernel(1) + sk.SpectrumKernel(3)), TEXTS),
    "mixed": (sk.SubstringKernel().on("text") + sk.SubsetTreeKernel().on("tree"), ROWS),
    "trees": (sk.SubsetTreeKernel(), TREES),
}
TEXT_KERNEL = sk.SubstringKernel(max_length=4, decay=0.8)


def labels(n_classes=2, n=N):
    return np.random.default_rng(n_classes).permutation(n) % n_classes


@contextmanager
def spied(owner, name):
    with mock.patch.object(owner, name, wraps=getattr(owner, name)) as spy:
        yield spy


@contextmanager
def only(solver, mixed=False):
    """Force a solver, and check that no other ran.

    "matrix" and "blocks" hide the kernel's features, unless it is `mixed` and has a rest anyway.
    """
    with (
        pytest.MonkeyPatch.context() as patch,
        spied(choice, "Solver") as descent,
        spied(choice, "solve_by_libsvm") as by_libsvm,
        spied(solve, "_block") as blocks,
    ):
        if solver in ("matrix", "blocks") and not mixed:
            patch.setattr(
                "strkern._solvers.design.split_by_features", lambda kernel: (None, kernel)
            )
        if solver == "features":
            patch.setattr(choice, "SMALL", 0)
            patch.setattr(choice, "choose_solver", lambda *_: "descent")
        elif solver == "blocks":
            patch.setattr(kernels.Kernel, "_max_cache_bytes", 8 * BLOCK**2)
        elif solver == "matrix":
            patch.setattr("strkern._learners.svm.solve_svm", solve_on_a_whole_matrix)
        yield
    assert (by_libsvm.called, descent.called) == (solver == "libsvm", solver != "libsvm")
    assert blocks.called == (solver != "libsvm")
    for call in blocks.call_args_list:
        design, samples, gram, _ = call.args
        assert (gram is None) == (solver == "features")
        assert bool(design.terms) == (solver == "features" or mixed)
        assert len(samples) <= BLOCK if solver == "blocks" else len(samples) == len(design.diagonal)
    assert blocks.called == (solver != "libsvm")


def solve_on_a_whole_matrix(kernel, samples, signs, C, weights, job):
    design, implicit = lay_out(kernel, samples, job)
    tasks = [solve.Task(Problem.hinge(row, C * weights), design) for row in signs]
    return choice.Solver(implicit, samples, len(tasks), job).solve(tasks), np.ones(len(samples))


def assert_optimal(solver, kernel, X, y, C=1.0, class_weight=None, sample_weight=None, mixed=False):
    """The first samples train the model, and all are scored."""
    train, model = X[: len(y)], sk.KernelSVC(kernel, C=C, class_weight=class_weight, n_threads=1)
    with only(solver, mixed):
        model.fit(train, y, sample_weight)
    weights = compute_sample_weight(class_weight, y)
    weights *= 1 if sample_weight is None else sample_weight
    kept = np.flatnonzero(weights)
    gram, scores = kernel(X, train)[:, kept], model.decision_function(X).reshape(len(X), -1)
    assert set(model.support_) <= set(kept)
    for output, label in enumerate(model.classes_[-scores.shape[1] :]):
        svm = SVC(kernel="precomputed", C=C, tol=1e-7)
        expected = svm.fit(gram[kept], y[kept] == label, weights[kept]).decision_function(gram)
        np.testing.assert_allclose(scores[:, output], expected, rtol=2e-3, atol=4e-3)
        # Under a tiny C, all the scores are within that of the intercept.
        assert np.ptp(scores[:, output] - expected) <= 0.02 * np.ptp(expected)
        coef = model.dual_coef_[output] * np.where(y[model.support_] == label, 1, -1)
        assert ((coef >= 0) & (coef <= C * weights[model.support_] * (1 + 1e-12))).all()
        assert abs(model.dual_coef_[output].sum()) <= 1e-9 * coef.sum()


@pytest.mark.parametrize(
    ("solver", "name"),
    [
        (solver, name)
        for solver in SOLVERS
        for name, (kernel, _) in KERNELS.items()
        if solver != "features" or kernel._has_features
    ],
)
def test_every_solver_finds_the_optimum(solver, name):
    assert_optimal(solver, *KERNELS[name], labels(), C=2.0, mixed=name == "mixed")


@pytest.mark.parametrize("solver", SOLVERS)
class TestEverySolver:
    @pytest.mark.parametrize("C", [1e-4, 0.1, 1e4])
    def test_extreme_values_of_c(self, solver, C):
        assert_optimal(solver, TEXT_KERNEL, TEXTS, labels(), C)

    @pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.2, 1: 3}])
    def test_weights(self, solver, class_weight):
        rng = np.random.default_rng(0)
        weights = rng.uniform(0.1, 3, N) * (rng.random(N) > 0.2)
        assert_optimal(solver, TEXT_KERNEL, TEXTS, labels(3) // 2, 1.0, class_weight, weights)

    def test_copies_that_agree_and_that_do_not(self, solver):
        assert_optimal(solver, TEXT_KERNEL, TEXTS[: N // 3] * 3 + TEXTS[N:], labels(), C=10.0)

    @pytest.mark.filterwarnings("ignore:.*(empty|no features)")
    def test_empty_samples(self, solver):
        X = ["" if i % 9 == 0 else text for i, text in enumerate(TEXTS)]
        assert_optimal(solver, TEXT_KERNEL, X, labels(), C=3.0)

    def test_several_classes(self, solver):
        assert_optimal(solver, TEXT_KERNEL, TEXTS, labels(4), C=3.0, class_weight="balanced")

    def test_threads_do_not_change_the_model(self, solver):
        with only(solver):
            # Enough texts to start the features' threads, except for blocks, which are slow.
            X = TEXTS[:N] if solver == "blocks" else random_texts(400, 300, "abcdefghij ")
            y = labels(3, len(X))
            one, other = [sk.KernelSVC(TEXT_KERNEL, n_threads=n).fit(X, y) for n in (1, 3)]
        for name in ("support_", "dual_coef_", "intercept_"):
            np.testing.assert_array_equal(getattr(other, name), getattr(one, name))

    def test_giving_up_warns_with_the_remedies(self, solver, monkeypatch):
        monkeypatch.setattr(solve, "_MAX_PASSES", 1)
        monkeypatch.setattr(solve, "_LEAST_BUDGET", 0)
        monkeypatch.setattr(choice, "_MAX_STEPS", 0)
        if solver == "features":  # libsvm would take over if the matrix fitted
            monkeypatch.setattr(kernels.Kernel, "_max_cache_bytes", 8 * BLOCK**2)
        model = sk.KernelSVC(sk.SpectrumKernel(1, normalize=False), C=1e4)
        with only(solver), pytest.warns(ConvergenceWarning, match=r"normalize=True.*\bC\b") as told:
            model.fit(TEXTS[:N], labels())
        assert [warning.filename for warning in told] == [__file__]
        assert np.isfinite(model.decision_function(TEXTS)).all()


@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_stops_the_solves_under_way(n_threads, monkeypatch):
    """No gap is below this tolerance, so only the interrupt can keep a solve from its end."""

    def interrupt(done):
        raise KeyboardInterrupt

    monkeypatch.setattr(solve, "_LEAST_BUDGET", 3e9)
    samples, job = Samples.of(random_texts(300, 200), "X"), Job(n_threads, False)
    design, _ = lay_out(sk.SpectrumKernel(1, normalize=False), samples, job)
    tasks = [solve.Task(Problem.hinge(2.0 * labels(n=300) - 1, np.full(300, 1e6)), design)] * 3
    begun, start = [], solve.Output

    def start_output(*arguments):
        begun.append(start(*arguments))
        return begun[-1]

    monkeypatch.setattr(solve, "Output", start_output)
    job = Job(n_threads, False, lambda done: begun and interrupt(done))
    with pytest.raises(KeyboardInterrupt):
        solve.Solver(None, samples, 3, job).solve(tasks, tolerance=-1e9)
    assert 1 <= len(begun) <= n_threads
    assert all(output.is_open(-1e9) for output in begun)


@pytest.mark.parametrize(
    ("dtype", "mapped"), [(np.float32, False), (np.float32, True), (np.float64, True)]
)
def test_a_precomputed_matrix_is_not_copied(dtype, mapped, tmp_path, monkeypatch):
    n, rng = 1500, np.random.default_rng(0)
    y = labels(n=n)
    points = rng.normal(size=(n, 8)) / 3 + y[:, None] / 2
    gram = (points @ points.T).astype(dtype)
    expected = SVC(kernel="precomputed", C=1, tol=1e-6).fit(gram, y).decision_function(gram)
    if mapped:
        np.save(tmp_path / "gram.npy", gram)
        gram = np.load(tmp_path / "gram.npy", mmap_mode="r")
    monkeypatch.setattr(precomputed.Precomputed, "_max_cache_bytes", 8 * 200**2)
    monkeypatch.setattr(precomputed, "_BAND_CELLS", 1 << 14)
    model = sk.KernelSVC("precomputed", C=1)
    tracemalloc.start()
    try:
        scores = model.fit(gram, y).decision_function(gram)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < gram.nbytes / 3
    np.testing.assert_allclose(scores, expected, rtol=0, atol=0.01)


def test_an_asymmetric_matrix_gives_the_model_of_svc():
    gram = TEXT_KERNEL(TEXTS[:N]) + np.random.default_rng(0).uniform(0, 0.05, (N, N))
    model = sk.KernelSVC("precomputed", C=1).fit(gram, labels())
    svm = SVC(kernel="precomputed", C=1).fit(gram, labels())
    np.testing.assert_allclose(model.decision_function(gram), svm.decision_function(gram), 0, 1e-9)


@pytest.mark.filterwarnings("ignore:.*(empty|no features)")
@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("name", ["decay", "raw", "intersection", "amounts", "normalized"])
def test_the_perceptron_is_the_same_on_features_and_on_rows(name, average, monkeypatch):
    kernel, X = KERNELS[name]
    X, models = [type(X[0])(), *X[1:N]], []
    monkeypatch.setattr(perceptron, "_VISITS_PER_CALL", 7)
    for small in (N, 0):
        monkeypatch.setattr(perceptron, "SMALL", small)
        model = sk.KernelPerceptron(kernel, average=average, max_iter=12, random_state=0)
        with spied(perceptron, "PrimalWeights") as on_features:
            models.append(model.fit(X, labels(3)))
        assert on_features.called == (small == 0)
    by_rows, by_features = models
    assert by_features.n_iter_ == by_rows.n_iter_
    np.testing.assert_array_equal(by_features.support_, by_rows.support_)
    np.testing.assert_allclose(by_features.dual_coef_, by_rows.dual_coef_, rtol=1e-12)


@pytest.mark.parametrize("learner", ["svm", "perceptron"])
def test_folds_are_the_same_without_the_shared_matrix(learner, tmp_path, monkeypatch, capsys):
    path, y = tmp_path / "texts.tsv", labels(3)
    lines = [
        f"{'xyz'[label]}\t{'abc'[label] * 3}{text}.\n"
        for label, text in zip(y, TEXTS[:N], strict=True)
    ]
    path.write_text("label\ttext\n" + "".join(lines))
    results = []
    for small in (N, 0):
        monkeypatch.setattr(evaluate, "SMALL", small)
        with spied(dual, "matrix_rows") as shared:
            assert main(["evaluate", str(path), "--json", "--learner", learner]) == 0
        assert shared.called == (small > 0)
        results.append(json.loads(capsys.readouterr().out) | {"seconds": 0})
    assert results[0] == results[1]
    assert 0.4 < results[0]["accuracy"] < 1
