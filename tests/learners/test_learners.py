import pickle

import nltk
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import random_texts, random_trees

from strkern import (
    GramTransformer,
    KernelPerceptron,
    KernelSVC,
    LinearKernel,
    NystroemFeatures,
    RBFKernel,
    SpectrumKernel,
    SubsetTreeKernel,
    SubstringKernel,
    Tree,
)

y = np.array(["x", "y", "z"] * 30)
TEXTS = [text + 2 * label for text, label in zip(random_texts(90, 12), y, strict=True)]
TREES = [f"(R {tree} (L {label}))" for tree, label in zip(random_trees(90, 2), y, strict=True)]
KERNEL = SubstringKernel(max_length=3)
classifiers = pytest.mark.parametrize("Classifier", [KernelPerceptron, KernelSVC])


def textbook_perceptron(gram, signs, max_iter, average):
    alpha, history = np.zeros(signs.shape), []
    active = np.flatnonzero(gram.diagonal())
    for n_iter in range(1, max_iter + 1):
        for i in active:
            alpha[:, i] += signs[:, i] * (signs[:, i] * (alpha @ gram[i]) <= 0)
            history.append(alpha.copy())
        coef = np.mean(history, axis=0) if average else alpha
        if (signs * (coef @ gram))[:, active].min() > 0:
            return coef, n_iter
    return coef, max_iter


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("max_iter", [2, 60])
def test_the_perceptron_is_the_textbook_rule(average, max_iter):
    X, kernel = ["", *random_texts(89, 12)], SubstringKernel(normalize=False)
    model = KernelPerceptron(kernel, average=average, shuffle=False, max_iter=max_iter)
    with pytest.warns(UserWarning, match="1 of 90"):
        model.fit(X, y)
    signs = np.where(y == model.classes_[:, None], 1, -1)
    coef, n_iter = textbook_perceptron(kernel(X), signs, max_iter, average)
    assert model.n_iter_ == n_iter
    assert model.support_.tolist() == np.flatnonzero(coef.any(axis=0)).tolist()
    np.testing.assert_allclose(model.dual_coef_, coef[:, model.support_])


def test_the_svm_is_one_against_the_rest():
    gram = KERNEL(TEXTS)
    expected = OneVsRestClassifier(SVC(kernel="precomputed", C=10)).fit(gram, y)
    scores = KernelSVC(KERNEL).fit(TEXTS, y).decision_function(TEXTS)
    np.testing.assert_allclose(scores, expected.decision_function(gram), atol=1e-9)


def test_zero_weights_equal_dropping_the_samples():
    weights = np.arange(90) >= 20
    weighted = KernelSVC(KERNEL).fit(TEXTS, y, sample_weight=weights)
    dropped = KernelSVC(KERNEL).fit(TEXTS[20:], y[20:])
    assert weighted.support_.tolist() == (dropped.support_ + 20).tolist()
    np.testing.assert_allclose(weighted.decision_function(TEXTS), dropped.decision_function(TEXTS))


def test_class_weights_refer_to_the_labels():
    by_class = KernelSVC(KERNEL, C=0.1, class_weight={"2": 5}).fit(TEXTS, ["0", "1", "2"] * 30)
    by_sample = KernelSVC(KERNEL, C=0.1).fit(TEXTS, y, sample_weight=np.where(y == "z", 5, 1))
    np.testing.assert_allclose(by_class.dual_coef_, by_sample.dual_coef_)


def test_values_that_libsvm_misreads_are_refused():
    X = ["(S " + " ".join(f"(P{i} {word})" for i in range(130)) + ")" for word in "ab"]
    with pytest.raises(OverflowError, match="normalize=True"):
        KernelSVC(SubsetTreeKernel(decay=1, normalize=False)).fit(X, [0, 1])


@classifiers
@pytest.mark.parametrize(
    "X",
    [
        TEXTS,
        pd.Series(TEXTS, index=range(100, 190)),
        np.array(TEXTS),
        [Tree.parse(tree) for tree in TREES],
        [nltk.Tree.fromstring(tree) for tree in TREES],
        pd.DataFrame({"text": TEXTS, "tree": TREES}),
        [{"tree": tree} for tree in TREES],
    ],
    ids=["list", "series", "array", "trees", "nltk", "frame", "dicts"],
)
def test_the_default_kernel_learns_and_pickles(Classifier, X):
    model = Classifier().fit(X, y)
    assert model.score(X, y) > 0.9
    assert model.dual_coef_.shape == (3, len(model.support_samples_))
    stored = pickle.dumps(model)
    assert b"strkern._" not in stored
    assert (pickle.loads(stored).decision_function(X) == model.decision_function(X)).all()
    assert cross_val_score(Classifier(), X, y, cv=2).mean() > 0.5


@classifiers
def test_two_classes_have_one_output(Classifier):
    model = Classifier(KERNEL).fit(TEXTS, y == "z")
    assert ((model.decision_function(TEXTS) > 0) == (y == "z")).all()
    assert model.dual_coef_.shape[0] == 1
    assert model.kernel_ is not KERNEL
    assert model.predict([]).shape == (0,)


@classifiers
def test_precomputed(Classifier):
    gram = KERNEL(TEXTS)
    model, direct = Classifier("precomputed").fit(gram, y), Classifier(KERNEL).fit(TEXTS, y)
    np.testing.assert_allclose(model.decision_function(gram), direct.decision_function(TEXTS))
    assert cross_val_score(clone(model), gram, y, cv=2).mean() > 0.9
    with pytest.raises(ValueError, match=r"\(2, 2\).*\(2, 90\).*kernel\(test, train\)"):
        model.predict(np.eye(2))


def test_a_parallel_search_over_nested_parameters():
    model = KernelSVC(SpectrumKernel().on("text") + SubsetTreeKernel().on("tree"))
    search = GridSearchCV(model, {"kernel__left__base__k": [2, 6]}, cv=2, n_jobs=2)
    search.fit(pd.DataFrame({"text": TEXTS, "tree": TREES}), y)
    assert search.best_params_ == {"kernel__left__base__k": 2}


def test_gram_transformer():
    pipeline = make_pipeline(GramTransformer(KERNEL), SVC(kernel="precomputed"))
    assert cross_val_score(pipeline, TEXTS, y, cv=2).mean() > 0.9
    transformer = GramTransformer(KERNEL).set_output(transform="pandas").fit(iter(TEXTS))
    np.testing.assert_allclose(transformer.transform(TEXTS[:4]), KERNEL(TEXTS[:4], TEXTS))


@classifiers
@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        (TREES, y, r"kernel=SubsetTreeKernel\(\)"),
        ([["a"], ["b"]], [0, 1], "kernel=SubstringKernel"),
        (pd.DataFrame({"body": ["a", "b"]}), [0, 1], r"\.on\(column\)"),
        ([None, "b"], [0, 1], r"X\[0\] is None"),
        (["a", "b"], ["x", None], r"y\[1\] is None"),
        (["a", "b"], ("x", float("nan")), r"y\[1\] is nan"),
        (["a", "b"], pd.Series(["x", None], dtype="string"), r"y\[1\] is None"),
        (["a", "b"], [0, 0], "one class"),
        (["a", "b"], [0, 1, 1], "2 samples and y has 3"),
        ([], [], "0 samples"),
    ],
)
def test_bad_training_sets(Classifier, X, labels, message):
    model = Classifier()
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, labels)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_the_dual_perceptron_makes_the_primal_updates():
    rng = np.random.default_rng(0)
    X, signs = rng.normal(size=(60, 4)), rng.choice([-1, 1], 60)
    weights, updates = np.zeros(4), np.zeros(60)
    for n_passes in range(1, 6):
        for i in range(60):
            if signs[i] * (weights @ X[i]) <= 0:
                weights += signs[i] * X[i]
                updates[i] += signs[i]
        model = KernelPerceptron(max_iter=n_passes, average=False, shuffle=False).fit(X, signs)
        assert model.dual_coef_[0].tolist() == updates[updates != 0].tolist()
        np.testing.assert_allclose(model.decision_function(X), X @ weights)


def svc_fails(estimator):
    reason = "libsvm's weights do not act exactly as repeated samples do"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if isinstance(estimator, KernelSVC) else {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        KernelSVC(LinearKernel()),
        KernelSVC("precomputed"),
        KernelPerceptron(),
        KernelPerceptron(RBFKernel()),
        NystroemFeatures(RBFKernel()),
        KernelPerceptron(LinearKernel()),
        GramTransformer(LinearKernel()),
    ],
    expected_failed_checks=svc_fails,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
