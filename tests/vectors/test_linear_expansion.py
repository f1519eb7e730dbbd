import numpy as np
import pytest
from scipy import sparse

import strkern as sk


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_primal_weights(form):
    X = np.random.default_rng(0).normal(size=(30, 4))
    model = sk.KernelSVC().fit(form(X), X.argmax(axis=1))
    np.testing.assert_allclose(model.decision_function(X), X @ model.coef_.T + model.intercept_)
    assert not hasattr(sk.KernelSVC(sk.RBFKernel()).fit(X, X[:, 0] > 0), "coef_")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_support_folds_into_one_vector_an_output(form):
    rng = np.random.default_rng(0)
    X, coef = rng.normal(size=(30, 4)), rng.normal(size=(2, 30))
    f = sk.LinearKernel().expansion(form(X), coef)
    assert f._expansion.weights.shape == (2, 4)
    np.testing.assert_allclose(f(form(X)), X @ X.T @ coef.T)
