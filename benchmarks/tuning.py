"""Accuracy with every parameter chosen on training data, and the models that accuracy.py compares.

A model is a function of (labels, training rows, test rows, values of C) that yields the predictions
for the test rows under each C.
"""

import sys
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from measure import sized
from sklearn.model_selection import ParameterGrid, ShuffleSplit

import strkern as sk


class Task(NamedTuple):
    labels: np.ndarray
    folds: list  # of (training rows, test rows)
    inner: Any = ShuffleSplit(1, test_size=0.2, random_state=0)  # splits the training rows


def note(text):
    print(text, file=sys.stderr, flush=True)


def svm(gram):
    """A kernel's value depends on its two samples alone, so one matrix serves every split."""

    def model(labels, train, test, costs):
        square, across = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
        for C in costs:
            yield sk.KernelSVC("precomputed", C=C).fit(square, labels[train]).predict(across)

    return model


def svms(kernel, samples, **grid):
    """A model for each setting of the kernel's parameters."""
    return {str(p): svm(kernel(**p)(samples)) for p in ParameterGrid(grid)}


def choose(models, costs, task, train):
    """The model and C that get the most held-out training rows right; the first of equals."""
    right = Counter()
    for kept, held in task.inner.split(train, task.labels[train]):
        for name, model in models.items():
            predictions = model(task.labels, train[kept], train[held], costs)
            for C, predicted in zip(costs, predictions, strict=True):
                right[name, C] += (predicted == task.labels[train[held]]).sum()
    return max(right, key=right.get)


def accuracy(models, costs, task):
    """The percentage right over all test folds. A fold meets only the model chosen for it."""
    hits, choices = [], Counter()
    folds = task.folds[: sized(None, 1)]
    costs = costs[: sized(None, 1)]
    for train, test in folds:
        name, C = choose(models, costs, task, train)
        [predicted] = models[name](task.labels, train, test, [C])
        hits.extend(predicted == task.labels[test])
        choices[f"{name}, C={C}"] += 1
    [(commonest, n)] = choices.most_common(1)
    errors = len(hits) - sum(hits)
    note(f"  {errors} of {len(hits)} wrong; chose {commonest} in {n} of {len(folds)} folds")
    return f"{100 * np.mean(hits):.1f}"
