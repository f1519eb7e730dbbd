"""What holds for every kernel."""

import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from all_kernels import CASES
from sklearn.base import clone
from sklearn.svm import SVC
from support import without_fallbacks

import strkern
from strkern._core.gram import matrix, output


@pytest.fixture(params=CASES)
def case(request):
    kernel, X = CASES[request.param]
    return kernel, X, kernel(X)


def unreadable(kernel):
    """A sample that the kernel refuses. To some, a missing value is a value."""
    return {} if kernel._reads in ("category", "number") else None


def assert_close(actual, expected, tolerance=1e-11):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def test_the_catalogue_has_every_kernel():
    classes = {cls for name in strkern.__all__ if inspect.isclass(cls := getattr(strkern, name))}
    kernels = {cls for cls in classes if issubclass(cls, strkern.Kernel)} - {strkern.Kernel}
    assert kernels == {type(kernel) for kernel, _ in CASES.values()}


def test_symmetric_and_positive_semi_definite(case):
    kernel, X, gram = case
    assert gram.flags.c_contiguous
    assert (gram == gram.T).all()
    assert (gram == kernel(X, X)).all()
    eigenvalues = np.linalg.eigvalsh(gram)
    assert eigenvalues[0] >= -1e-10 * eigenvalues[-1] < 0


def test_normalised_values(case):
    kernel, _, gram = case
    if not getattr(kernel, "normalize", isinstance(kernel, strkern.NormalizedKernel)):
        pytest.skip("the kernel is not normalised")
    assert set(gram.diagonal()) <= {0, 1}
    assert np.abs(gram).max() == 1
    assert not gram[gram.diagonal() == 0].any()


def test_a_value_depends_on_its_two_samples_alone(case):
    kernel, X, gram = case
    assert_close(kernel(X[:5], X[2:]), gram[:5, 2:])
    assert_close(kernel(X, X[3:5]), gram[:, 3:5])
    assert_close(kernel(X[4:5], X), gram[4:5])
    assert_close(kernel(X[::-1]), gram[::-1, ::-1])
    assert_close(kernel.diag(X), gram.diagonal())
    assert kernel.pair(X[1], X[2]) == pytest.approx(gram[1, 2])


def test_paired_is_the_diagonal(case, monkeypatch):
    kernel, X, gram = case
    order = np.random.default_rng(0).integers(len(X), size=len(X))
    order[:2] = 0, 1
    Z, expected = [X[j] for j in order], gram[np.arange(len(X)), order]
    assert_close(kernel.paired(X, Z), expected)
    assert kernel.paired([], []).shape == (0,)
    with pytest.raises(ValueError, match="Z has 1"):
        kernel.paired(X, X[:1])
    monkeypatch.setattr("strkern._core.kernel._PAIRS_PER_BLOCK", 5)
    assert_close(kernel.paired(X, Z, n_threads=3), expected)
    with pytest.raises((TypeError, ValueError), match=r"Z\[7\]"):
        kernel.paired(X[:8], [*X[:7], unreadable(kernel)])


def test_threads_and_bands_change_nothing(case, monkeypatch):
    kernel, X, gram = case
    monkeypatch.setattr(matrix, "BAND_CELLS", 1)
    for n_threads in (1, 3, -1):
        assert_close(kernel(X, n_threads=n_threads), gram)


def test_containers(case):
    kernel, X, gram = case
    for container in (tuple(X), iter(X), pd.Series(X, index=range(len(X), 0, -1))):
        assert_close(kernel(container), gram)


def test_no_samples(case):
    kernel, X, _ = case
    assert kernel([]).shape == (0, 0)
    assert kernel([], X).shape == (0, len(X))
    assert kernel(X, []).shape == (len(X), 0)
    assert kernel.diag([]).shape == (0,)


def test_out_and_dtype(case, tmp_path):
    kernel, X, gram = case
    out = np.full_like(gram, np.nan)
    assert kernel(X, out=out) is out
    assert_close(out, gram)
    mapped = np.lib.format.open_memmap(tmp_path / "gram.npy", "w+", np.float32, gram.shape)
    assert_close(kernel(X, out=mapped), gram, 1e-6)
    assert kernel(X, X[:3], dtype=np.float32).dtype == np.float32


def test_an_estimator_without_state(case):
    kernel, X, gram = case
    assert vars(kernel).keys() == kernel.get_params(deep=False).keys()
    assert_close(clone(kernel)(X), gram)
    assert_close(pickle.loads(pickle.dumps(kernel))(X), gram)
    assert b"strkern._" not in pickle.dumps(kernel)


def test_as_the_kernel_of_an_svc(case):
    kernel, X, gram = case
    y = np.arange(len(X)) % 2
    expected = SVC(kernel="precomputed").fit(gram, y).decision_function(gram[:5])
    assert_close(SVC(kernel=kernel).fit(X, y).decision_function(X[:5]), expected, 1e-6)


def test_a_missing_sample_is_named(case):
    kernel, X, _ = case
    with pytest.raises((TypeError, ValueError), match=r"X\[2\]"):
        kernel([*X[:2], unreadable(kernel)])
    with pytest.raises((TypeError, ValueError), match=r"Y\[1\]"):
        kernel(X, [X[0], unreadable(kernel)])


def test_parameters_are_checked_at_the_call(case):
    kernel, X, _ = case
    for name in kernel.get_params(deep=False).keys() - {"column", "node_label", "edge_label"}:
        with pytest.raises((TypeError, ValueError), match=name):
            clone(kernel).set_params(**{name: -1})(X)


@pytest.mark.parametrize("n_support", [0, 1, 12])
@without_fallbacks()
def test_expansion(case, n_support):
    kernel, X, gram = case
    coef = np.random.default_rng(0).normal(size=(3, n_support))
    f = kernel.expansion(X[:n_support], coef)
    assert_close(f(X), gram[:, :n_support] @ coef.T, 1e-9)
    assert_close(f(X[-1:]), gram[-1:, :n_support] @ coef.T, 1e-9)
    assert f([]).shape == (0, 3)
    assert_close(kernel.expansion(X[:n_support], coef[0])(X), gram[:, :n_support] @ coef[0], 1e-9)
    if n_support:
        with pytest.raises((TypeError, ValueError), match=r"Z\[1\]"):
            f([X[0], unreadable(kernel)])


@without_fallbacks()
def test_a_model_explains_itself_and_is_stored(case, tmp_path):
    kernel, X, _ = case
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = strkern.KernelSVC(kernel).fit(X[:15], np.arange(15) % 3)
    scores = model.decision_function(X)
    for i in (0, 1, 18):
        why = model.explain(X[i], 2, n=100)
        assert why.score == pytest.approx(scores[i, 2])
        assert why.intercept + sum(vote for _, vote in why.examples) == pytest.approx(why.score)
        if why.parts is not None:
            assert why.intercept + sum(part[2] for part in why.parts) == pytest.approx(why.score)
        assert "score" in why._repr_html_()
    # These two cases hold a function and an object, which only pickle can store.
    if not isinstance(kernel, strkern.FunctionKernel | strkern.EmbeddingKernel):
        strkern.save(model, tmp_path / "model")
        assert (strkern.load(tmp_path / "model").decision_function(X) == scores).all()


def test_bands_of_a_memmap(case, tmp_path, monkeypatch):
    kernel, X, gram = case
    monkeypatch.setattr(output, "_BAND_BYTES", 1)
    monkeypatch.setattr(output, "_MIN_BAND_ROWS", 9)
    mapped = np.lib.format.open_memmap(tmp_path / "gram.npy", "w+", np.float64, gram.shape)
    assert_close(kernel(X, out=mapped), gram)
    assert (mapped == mapped.T).all()
    assert_close(kernel(X, list(X), out=mapped), gram)


def test_a_corpus_too_large_is_split(case, monkeypatch):
    kernel, X, gram = case
    whole = type(kernel)._matrix

    def refusing(self, corpus, job):
        if len(corpus) > 11:
            raise MemoryError
        return whole(self, corpus, job)

    monkeypatch.setattr(type(kernel), "_matrix", refusing)
    blocks = kernel(X)
    assert_close(blocks, gram)
    assert (blocks == blocks.T).all()
    assert_close(kernel(X, X[:13]), gram[:, :13])
    assert_close(kernel.diag(X), gram.diagonal())


def test_nystroem_features_are_exact_on_their_landmarks(case):
    kernel, X, gram = case
    features = strkern.NystroemFeatures(kernel).fit(X[:12] * 2).transform(X)
    assert_close(features @ features[:12].T / gram.max(), gram[:, :12] / gram.max(), 1e-9)
