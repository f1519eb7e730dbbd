"""The table of training times in docs/scaling.md. Arguments name the cases to run.

The glosses need Debian's wordnet-base, and the other cases STRKERN_DATA. The case `matrix` holds
a Gram matrix of 3.2 GB.
"""

import time
import warnings
from contextlib import ExitStack
from typing import Any, NamedTuple
from unittest import mock

import corpora
import numpy as np
import psutil
from baselines import tfidf_classifier
from measure import (
    argument_parser,
    in_fresh_process,
    peak_megabytes,
    print_header,
    print_row,
    sized,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import strkern as sk
from strkern._solvers import choice

KERNEL = sk.SubstringKernel(max_length=7, counting="presence")


class Run(NamedTuple):
    seconds: float
    megabytes: float
    converged: bool
    output: Any


def fit_here(model, X, y, Z, method, solver):
    with ExitStack() as stack:
        caught = stack.enter_context(warnings.catch_warnings(record=True, action="always"))
        if solver:
            stack.enter_context(
                mock.patch.multiple(choice, SMALL=0, choose_solver=lambda *_: solver)
            )
        start = time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - start
    converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
    output = None if Z is None else getattr(model, method)(Z)
    return Run(seconds, peak_megabytes(), converged, output)


def fit(model, X, y, Z=None, method="predict", solver=None):
    """Times `fit` in a fresh process. The peak memory also covers calling `method` on Z."""
    return in_fresh_process(fit_here, model, X, y, Z, method, solver)


def report(task, way, run, *notes):
    notes = notes if run.converged else (*notes, "`ConvergenceWarning`")
    print_row(task, way, f"{run.seconds:.1f} s", f"{run.megabytes / 1000:.2f} GB", "; ".join(notes))


def two_classes_of_glosses(n):
    (X, y), (Z, _) = corpora.glosses()
    return X[:n], [label < "06" for label in y[:n]], Z[: n // 10]


def balanced_reviews(n):
    texts, labels = corpora.reviews(), np.array(corpora.column("reviews/reviews.tsv", 0))
    chosen = np.sort([np.flatnonzero(labels == each)[: n // 2] for each in set(labels)], axis=None)
    return [texts[i] for i in chosen], labels[chosen]


def matrix():
    X, y, Z = two_classes_of_glosses(sized(20_000, 40))
    task = f"{len(X):,} glosses, 2 classes"
    by_matrix = make_pipeline(sk.GramTransformer(KERNEL), SVC(kernel="precomputed", C=10))
    ours, theirs = (fit(m, X, y, Z, "decision_function") for m in (sk.KernelSVC(), by_matrix))
    report(task, "the matrix and `SVC`", theirs)
    gain, error = theirs.seconds / ours.seconds, np.abs(ours.output - theirs.output).max()
    report(task, "`KernelSVC()`", ours, f"{gain:.1f}× as fast", f"scores within {error:.1g}")


def all_glosses(way, model):
    (X, y), (Z, truth) = corpora.glosses()
    run = fit(model, X, y, Z)
    accuracy = np.mean(run.output == np.array(truth))
    report(f"{len(X):,} glosses, {len(set(y))} classes", way, run, f"{accuracy:.1%} right")


def glosses():
    all_glosses("`KernelSVC()`", sk.KernelSVC())


def perceptron():
    all_glosses("`KernelPerceptron()`", sk.KernelPerceptron())


def tfidf():
    all_glosses("TF-IDF and `LinearSVC`", tfidf_classifier())


def trees():
    X, labels = corpora.varied_questions(sized(40_000, 40))
    y = [label in ("DESC", "ENTY", "ABBR") for label in labels]
    run = fit(sk.KernelSVC(sk.SubsetTreeKernel()), X, y)
    report(f"{len(X):,} question trees, 2 classes", "`KernelSVC(SubsetTreeKernel())`", run)


def unnormalised():
    X, y = balanced_reviews(sized(200, 40))
    run = fit(sk.KernelSVC(sk.SpectrumKernel(1, normalize=False)), X, y)
    report(f"{len(X):,} reviews", "`KernelSVC(SpectrumKernel(1, normalize=False))`", run)


def predict_once(model, x):
    before, start = psutil.Process().memory_info().rss / 1e6, time.perf_counter()
    model.predict([x])
    return Run(time.perf_counter() - start, peak_megabytes(), True, before)


def first_prediction():
    X = corpora.column("trec/train.tsv", 2, skip=1)[: sized(2000, 40)]
    n_classes = len(X) // 10
    model = sk.KernelSVC().fit(X, np.arange(len(X)) % n_classes)
    run = in_fresh_process(predict_once, model, X[0])
    task = f"{len(X):,} questions, {n_classes} classes"
    report(task, "the first `predict`", run, f"adds {run.megabytes - run.output:.0f} MB")


def vectorize(vectorizer, X):
    start = time.perf_counter()
    vectorizer.fit_transform(X)
    return Run(time.perf_counter() - start, peak_megabytes(), True, None)


def vectorizer():
    n, kernel = sized(600, 40), sk.SubstringKernel(max_length=7)
    reviews = corpora.reviews(n + 20)
    X, Z = reviews[:n], [*reviews[n:], ""]
    counter = CountVectorizer(analyzer="char", ngram_range=(1, 7), lowercase=False)
    model = sk.KernelVectorizer(kernel)
    ours, theirs = (in_fresh_process(vectorize, each, X) for each in (model, counter))
    F = model.fit_transform(X)
    error = np.abs((model.transform(X[:20] + Z) @ F.T).toarray() - kernel(X[:20] + Z, X)).max()
    task, gain = f"1–7-grams of {n:,} reviews", theirs.seconds / ours.seconds
    report(task, "`CountVectorizer`", theirs)
    report(task, "`KernelVectorizer`", ours, f"{gain:.0f}× as fast", f"kernel within {error:.0e}")


def each_solver(name, X, y):
    for solver in ("libsvm", "descent"):
        run = fit(sk.KernelSVC(), X, y, solver=solver)
        report(f"{len(X):,} {name}, 2 classes", f"`KernelSVC()`, forced to {solver}", run)


def solvers_on_reviews():
    each_solver("reviews", *balanced_reviews(sized(400, 40)))


def solvers_on_glosses():
    each_solver("glosses", *two_classes_of_glosses(sized(7000, 40))[:2])


ON_WORDNET = matrix, glosses, tfidf, perceptron, solvers_on_glosses
ON_DATA = solvers_on_reviews, trees, unnormalised, first_prediction, vectorizer
CASES = {case.__name__: case for case in ON_WORDNET + ON_DATA}

if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; by default all")
    arguments = parser.parse_args()
    names = arguments.cases or list(CASES)
    for name in names:
        if name not in CASES:
            parser.error(f"choose from {', '.join(CASES)}")
        if CASES[name] in ON_DATA and not corpora.DATA:
            parser.error(f"{name} needs STRKERN_DATA")
        if CASES[name] in ON_WORDNET and not corpora.WORDNET.is_dir():
            parser.error(f"{name} needs WordNet in {corpora.WORDNET}")
    print_header("Task", "Way", "Time", "Memory", "Result")
    for name in names:
        CASES[name]()
