from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from all_kernels import CASES
from support import (
    assert_folds,
    assert_scores,
    random_texts,
)

import strkern as sk
from strkern._core.expansion import Expansion, FoldedExpansion

# Every other case must fold.
BY_KERNEL_ROWS = {
    "subsequence",
    "weighted-degree",
    "partial-tree-smoothed",
    "subsequence-smoothed",
    "tanimoto",
    "min-max",
    "bag-smoothed",
    "set",
    "pair",
    "polynomial",
    "rbf",
    "rbf-over-trees",
    "function",
    "product",
}
# Within pairs, the expansion is itself kernel rows, from the support's own values kept.
FOLDING = [
    name for name in CASES if name not in BY_KERNEL_ROWS | {"within-pair", "linear", "embedding"}
]


def refuse(*_):
    raise MemoryError


@pytest.fixture
def by_rows(monkeypatch):
    """The samples that get scored through kernel rows."""
    seen, scores = [], Expansion.scores

    def recording(self, samples, job):
        seen.extend(samples.data)
        return scores(self, samples, job)

    monkeypatch.setattr(Expansion, "scores", recording)
    return seen


@pytest.mark.parametrize("name", CASES)
def test_which_kernels_fold(name, by_rows):
    kernel, X = CASES[name]
    assert_scores(kernel, X[:12], X[12:])
    assert bool(by_rows) == (name in BY_KERNEL_ROWS)


@pytest.mark.parametrize("name", FOLDING)
@pytest.mark.parametrize("failure", ["no memory to fold", "no memory to score", "NaN"])
def test_kernel_rows_stand_in(name, failure, by_rows, monkeypatch):
    def nothing(self, samples, job):
        return np.full((len(samples), len(self.coef)), np.nan)

    kernel, X = CASES[name]
    if failure == "no memory to fold":
        monkeypatch.setattr(type(kernel), "_expand", refuse)
    else:
        for each in FoldedExpansion.__subclasses__():
            monkeypatch.setattr(each, "quick_scores", nothing if failure == "NaN" else refuse)
    assert_scores(kernel, X[:12], X[12:])
    assert len(by_rows) == len(X)


def test_only_the_hard_samples_fall_back(by_rows, monkeypatch):
    f = sk.SpectrumKernel(1, normalize=False).expansion(["a", "b"], [[1, 0], [0, 1]])
    quick = np.array([[7, 7], [7, np.nan], [7, 7], [-np.inf, 7]])
    monkeypatch.setattr(f._expansion, "quick_scores", lambda *_: quick)
    assert f(["a", "abb", "b", "aaa"]).tolist() == [[7, 7], [1, 2], [7, 7], [3, 0]]
    assert by_rows == ["abb", "aaa"]


def test_a_sum_folds_the_parts_that_can(by_rows):
    X = random_texts(6, 10)
    assert_folds(sk.SubstringKernel() + 2 * sk.SubsequenceKernel(), X, [])
    assert by_rows == X


def test_bad_arguments():
    kernel = sk.SubstringKernel()
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        kernel.expansion(["a", "b"], [1, 2, 3])
    with pytest.raises(ValueError, match="NaN"):
        kernel.expansion(["a"], [np.nan])
    with pytest.raises(TypeError, match=r"X\[1\]"):
        sk.SubsequenceKernel().expansion(["a", None], [1, 1])
    for each in kernel, sk.BagKernel():
        with pytest.raises(TypeError, match=r"Z\[1\] is bytes, but the model was fitted on str"):
            each.expansion(["a"], [1])(["a", b"a"])


def test_later_changes_to_the_arguments_do_not_reach_it():
    kernel, X, coef = sk.SubsequenceKernel(), ["ab"], np.ones(1)
    f = kernel.expansion(X, coef)
    kernel.min_length, X[0], coef[0] = 3, "cd", 5
    assert f(["ab"]).tolist() == [1]


def test_threads_share_one_model():
    X = random_texts(200, 60)
    model = sk.KernelSVC().fit(X, np.arange(200) % 3)
    expected = model.kernel_(X, model.support_samples_) @ model.dual_coef_.T + model.intercept_
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda x: model.decision_function([x])[0], X))
    np.testing.assert_allclose(scores, expected, atol=1e-10)


def test_fitting_again_forgets_the_index():
    model = sk.KernelSVC().fit(["aa", "bb"], [0, 1])
    assert model.predict(["a"]) == [0]
    assert model.fit(["aa", "bb"], [1, 0]).predict(["a"]) == [1]
    model.dual_coef_ = -model.dual_coef_
    assert model.predict(["a"]) == [0]


@pytest.mark.parametrize(
    ("texts", "new", "message"),
    [
        (["oak", "elm"], b"ash", r"^X\[1\] is bytes, but the model was fitted on str. Decode"),
        ([b"oak", b"elm"], "ash", r"^X\[1\] is str, but the model was fitted on bytes. Encode"),
    ],
)
def test_a_model_says_whether_it_reads_str_or_bytes(texts, new, message):
    model = sk.KernelClassifier(sk.SpectrumKernel(2)).fit(texts, [0, 1])
    with pytest.raises(TypeError, match=message):
        model.predict([texts[0], new])
