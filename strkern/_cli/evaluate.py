"""``strkern evaluate``: a new model on test files or in folds, or a stored one."""

import json
import time
from argparse import Namespace
from collections.abc import Iterator
from importlib.resources import files
from itertools import chain
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from .._core.samples import Samples
from .._readers import joined
from .._readers.datafile import DataFile
from .._readers.labels import classes_in, spelled_as
from .._solvers.choice import SMALL
from . import tell
from .arguments import given_flags
from .fitted import FittedModel, Outcome, open_model, outcome_of
from .folds import Folds, split
from .inputs import open_files, samples_in, sources_in
from .kernels import is_table, open_training_files
from .learners import model_and_samples
from .report import Trial, report, write_errors
from .targets import classes_of, corrected_targets, fit_corrected, labels_of, numbers_of


def evaluate(arguments: Namespace) -> None:
    start = time.perf_counter()
    trial = _try_stored_model(arguments) if arguments.model else _try_new_model(arguments)
    seconds = round(time.perf_counter() - start, 3)
    if arguments.errors:
        write_errors(arguments.errors, trial)
    if arguments.json:
        run = {"n_train": trial.n_train, "n_test": len(trial.truth), "kernel": trial.kernel}
        print(json.dumps({**trial.measures(), **run, "seconds": seconds}))
    else:
        print(report(trial, seconds, arguments.all_classes))


def _try_new_model(arguments: Namespace) -> Trial:
    """Train on the files, and predict the test files or else each fold."""
    if arguments.test and arguments.group:
        raise ValueError("--group is for cross-validation; drop it or --test")
    paths, test_paths = _paths(arguments.train, arguments.test or [])
    file = open_training_files(paths, arguments)
    model, samples = model_and_samples(file, arguments)
    kernel, columns = model.kernel, list(samples.data[0])
    if test_paths:
        training, file = file, open_files(test_paths, arguments, columns, len(paths) > 1)
        # A fault in the test files is reported before the long fit, where the kernel is known.
        unseen = None if is_table(arguments) else samples_in(file, kernel)
        y, truth = _targets(model, training, file)
        n_train = fit_corrected(model, training, samples, y)
        fitted = FittedModel(model)
        outcomes = [outcome_of(model, unseen or fitted.samples(file))]
        columns = sources_in(file, fitted.kernel)
        rows = list(range(len(truth)))
        method = f"trained on {n_train:,} samples, tested on {len(truth):,}"
    else:
        y = numbers_of(file) if is_regressor(model) else classes_of(file)
        y, is_kept = corrected_targets(file, samples, y)
        n_train = int(is_kept.sum())
        folds = [(a[is_kept[a]], b[is_kept[b]]) for a, b in split(arguments, file, samples, y)]
        # NumPy's own strings would all be as long as the longest.
        outcomes = list(_cross_validate(model, samples, np.fromiter(y, object), folds))
        rows = [int(row) for _, unknown in folds for row in unknown]
        truth = [y[row] for row in rows]
        method = f"{len(folds)}-fold cross-validation on {len(truth):,} samples"
    description = (model.kernel_ if is_table(arguments) else kernel)._describe()
    return Trial(file, columns, rows, truth, outcomes, n_train, method, description)


def _paths(training: list[str], tests: list[list[str]]) -> tuple[list[str], list[str]]:
    """Return the training and test files. In ``--test a.tsv b.tsv``, the option takes both."""
    test = [path for paths in tests for path in paths]
    if training:
        return training, test
    if list(map(len, tests)) == [2]:
        return test[1:], test[:1]
    if len(test) > 1:
        raise ValueError("--test took every file. Put the training files before it")
    tell("using the bundled questions, which are model-written and model-labelled")
    return [str(files("strkern") / "_data" / "questions.tsv")], test


def _targets(model: Any, training: DataFile, test: DataFile) -> tuple[list[Any], list[Any]]:
    """Return the targets of both files, spelled alike."""
    if is_regressor(model):
        return numbers_of(training), numbers_of(test)
    as_fasttext = training.has_fasttext_lists or test.has_fasttext_lists
    y = classes_of(training, as_fasttext)
    joined.check_agreement(training, test)
    return y, _test_labels(test, classes_in(y), joined.has_numeric_labels(training), as_fasttext)


def _test_labels(
    file: DataFile, classes: set[str], are_numbers: bool, as_fasttext: bool = False
) -> list[Any]:
    """Return a file's labels, spelled as a model's classes are."""
    are_numbers = are_numbers or joined.has_numeric_labels(file)
    labels = spelled_as(labels_of(file, as_fasttext), classes, are_numbers)
    if strange := sorted(classes_in(labels) - classes):
        tell(f"warning: {file.name} has labels that are not in training, such as {strange[0]!r}")
    return labels


def _cross_validate(model: Any, samples: Samples, y: Any, folds: Folds) -> Iterator[Outcome]:
    """Yield, for each fold, what a model of the others predicts for its samples."""
    kernel = model.kernel
    # One matrix serves all the folds, where a fit would compute most of it anyway. A weighted
    # kernel depends on the training samples, so it has no such matrix.
    if not hasattr(model, "weighting") and len(samples) <= (
        SMALL if kernel._has_features else kernel._max_gram_size(samples) * 0.8
    ):
        gram = kernel(samples, n_threads=model.n_threads)
        for known, unknown in folds:
            model.set_params(kernel="precomputed").fit(gram[np.ix_(known, known)], y[known])
            yield outcome_of(model, gram[np.ix_(unknown, known)])
        return
    for known, unknown in folds:
        model.fit(samples.take(known), y[known])
        yield outcome_of(model, samples.take(unknown))


def _try_stored_model(arguments: Namespace) -> Trial:
    name = arguments.model
    paths = [*arguments.train, *chain.from_iterable(arguments.test or ())]
    if flags := given_flags(arguments, "kernel", "learner", "C", "class_weight", "folds", "group"):
        raise ValueError(f"{flags[0]} is for training, and {name} is trained. Drop it or --model")
    if not paths:
        raise ValueError(f"Give the labelled files to score on: evaluate --model {name} FILE")
    fitted = open_model(arguments)
    model = fitted.model
    file = open_files(paths, arguments, fitted.names, names_are_classes=len(paths) > 1)
    if hasattr(model, "classes_"):
        classes = model.classes_.tolist()
        known = set(map(str, classes))
        file = _named_if_a_class(file, known)
        _check_class_numbers(file, model, name)
        truth = _test_labels(file, known, not any(isinstance(each, str) for each in classes))
    elif len(model.intercept_) > 1:
        raise ValueError(f"{name} predicts several targets, and a file has one. Score it in Python")
    else:
        truth = numbers_of(file)
    outcomes = [outcome_of(model, fitted.samples(file))]
    columns, rows = sources_in(file, fitted.kernel, fitted.pair), list(range(len(truth)))
    method = f"{name}, tested on {len(truth):,} samples"
    return Trial(file, columns, rows, truth, outcomes, None, method, fitted.kernel._describe())


def _check_class_numbers(file: DataFile, model: Any, name: str) -> None:
    if hasattr(model, "class_names_"):
        joined.check_numbering([file], model.class_names_, name)
    elif names := joined.class_names_of(file):
        if set(names).intersection(map(str, model.classes_)) - set(map(str, range(len(names)))):
            raise ValueError(
                f"{file.name} numbers its classes in the order {names[:9]}, but {name} has their "
                "names. Write the names in place of the numbers"
            )
        tell(
            f"warning: {file.name} numbers its classes in the order {names[:9]}, and {name} does "
            "not record its own. The scores hold only if its training file had that order"
        )


def _named_if_a_class(file: DataFile, known: set[str]) -> DataFile:
    """Give a lone file its name as its class, if the model knows that and none of its labels."""
    if isinstance(file, joined.JoinedFiles) or known & classes_in(file.labels() or ()):
        return file
    named = joined.join([file], names_are_classes=True)
    return named if isinstance(named, joined.JoinedFiles) and named.classes[0] in known else file
