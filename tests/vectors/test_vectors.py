import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import strkern as sk

X = np.random.default_rng(0).normal(size=(40, 3)) * (np.arange(120).reshape(40, 3) % 4 > 0)
FORMS = [np.asarray, sparse.csr_matrix, sparse.coo_array, pd.DataFrame, np.ndarray.tolist]


@pytest.mark.parametrize("form", FORMS)
def test_definitions(form):
    np.testing.assert_allclose(sk.LinearKernel()(form(X)), X @ X.T, atol=1e-14)
    cubic = sk.PolynomialKernel(degree=3, gamma=0.5, coef0=2)
    np.testing.assert_allclose(cubic(form(X), X[:20]), (0.5 * X @ X[:20].T + 2) ** 3)
    np.testing.assert_allclose(sk.RBFKernel(gamma=2)(form(X)), np.exp(-2 * cdist(X, X) ** 2))


def test_the_quadratic_kernel_is_the_dot_product_of_its_explicit_map():
    features = np.array([[1, *(2**0.5 * x), *np.outer(x, x).ravel()] for x in X])
    np.testing.assert_allclose(sk.PolynomialKernel()(X), features @ features.T, atol=1e-12)


def test_columns_as_vectors():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "both": list(X[:, :2])})
    for column in (["a", "b"], "both"):
        np.testing.assert_allclose(sk.LinearKernel().on(column)(frame), X[:, :2] @ X[:, :2].T)


@pytest.mark.parametrize("form", FORMS[:2])
def test_distances_far_from_the_origin(form):
    far = np.vstack([X + 1e9, X[:3] + 1e9, [[1e200] * 3]])
    gram = sk.RBFKernel()(form(far))
    np.testing.assert_allclose(
        gram[:-1, :-1], np.exp(-(cdist(far[:-1], far[:-1]) ** 2)), atol=1e-12
    )
    assert gram[0, 40] == gram[-1, -1] == 1


def test_an_empty_sample_is_the_zero_vector():
    gram = sk.RBFKernel(sk.SubstringKernel())(["", "ab", "ab"])
    np.testing.assert_allclose(gram[0], [1, np.exp(-1), np.exp(-1)])
    assert gram[1, 2] == 1


@pytest.mark.parametrize("bad", [[1, np.nan], [1, np.inf], [1], ["1", "2"], 3.0, [1j, 1]])
def test_bad_vectors(bad):
    with pytest.raises(ValueError, match=r"X\[1\]"):
        sk.LinearKernel()([[1, 2], bad])


def test_functions_that_are_no_kernels():
    with pytest.raises(ValueError, match=r"function\(X\[0\], X\[0\]\) gave nan"):
        sk.FunctionKernel(lambda x, z: np.nan)([1])
    with pytest.raises(ValueError, match=r"X\[1\] has a negative"):
        sk.FunctionKernel(min, normalize=True)([1, -1])
    with pytest.raises(ValueError, match="over the limit"):
        sk.BagKernel(similarity=lambda a, b: 0)([list(range(15_000))])
    assert not sk.is_psd(sk.FunctionKernel(max)([1, 2, 3]))
    assert not sk.is_psd([[1, 0.5], [0, 1]])
    assert sk.is_psd(sk.LinearKernel()(X, dtype=np.float32))


def test_tables_must_agree_on_their_columns():
    table = pd.DataFrame({"a": [1.0], "b": [2.0]})
    with pytest.raises(ValueError, match="same order"):
        sk.LinearKernel()(table, table[["b", "a"]])


def test_masked_values_are_refused():
    masked = np.ma.masked_equal([[1, 2], [3, 4]], 4)
    for samples in masked, list(masked):
        with pytest.raises(ValueError, match="masked"):
            sk.LinearKernel()(samples)


def test_a_negative_distance_is_refused():
    with pytest.raises(ValueError, match="not positive semi-definite"):
        sk.RBFKernel(sk.FunctionKernel(max))([1, 5])


@pytest.mark.parametrize(
    ("kernel", "sample"),
    [
        (sk.LinearKernel(), [10**400]),
        (sk.BagKernel(), {"a": 10**400}),
        (sk.FunctionKernel(max), 10**400),
        (sk.PolynomialKernel(degree=10**400), [1]),
    ],
    ids=["vector", "count", "result", "degree"],
)
def test_integers_beyond_float64(kernel, sample):
    with pytest.raises(ValueError, match=r"X\[0\]|degree"):
        kernel([sample])


def test_tiny_vectors_normalise():
    cosine = sk.NormalizedKernel(sk.LinearKernel()).pair([1e-156, 1e-156], [1e-156, 0])
    assert cosine == pytest.approx(0.5**0.5)
