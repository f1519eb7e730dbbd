"""What the commands that need scikit-learn do: all but `predict`."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from .._core.kernel import encoders_in
from .._core.runtime.text import counted
from .._core.samples.containers import Samples
from .._learners.classifier import KernelClassifier
from .._learners.default_kernel import COLUMN_KERNELS
from .._learners.regressor import KernelRegressor
from .._readers.datafile import DataFile
from .._readers.joined import check_agreement, class_names_of, has_numeric_labels
from .._readers.labels import spelled_as
from .._solvers.choice import SMALL
from .._storage.files import is_compact, save
from . import tell
from .errors import write_errors
from .fitted import FittedModel
from .folds import Folds, split
from .gram_files import SUFFIXES, libsvm_labels, write_matrix
from .hints import hint_at_gkm
from .inputs import open_file, open_files
from .kernels import (
    is_semantic,
    is_table,
    kernel_for,
    needs_table,
    open_training_files,
    samples_for,
    table_samples,
)
from .learners import learner_for
from .models import open_model
from .outcome import Outcome, outcome_of
from .report import Report
from .scoring import Trial, score
from .stored_trial import try_stored_model
from .targets import (
    as_array,
    classes_in,
    classes_of,
    labels_of,
    numbers_of,
    single_labels,
    warn_of_new_labels,
)


def evaluate(arguments: Namespace) -> None:
    start = time.perf_counter()
    trial = try_stored_model(arguments) if arguments.model else _try_new_model(arguments)
    seconds = time.perf_counter() - start
    scores = score(trial.truth, trial.outcomes)
    if arguments.errors:
        write_errors(arguments.errors, trial)
    report = Report(scores, trial.n_train, len(trial.truth), trial.method, trial.kernel, seconds)
    print(report.as_json() if arguments.json else report.as_text(arguments.all_classes))


def _try_new_model(arguments: Namespace) -> Trial:
    """Train on the files, and predict the test files or else each fold."""
    if arguments.test and arguments.group:
        raise ValueError("--group is for cross-validation; drop it or --test")
    paths, test_paths = _paths(arguments.train, arguments.test or [])
    file = open_training_files(paths, arguments)
    model, samples = _model_and_samples(file, arguments)
    kernel = model.kernel
    columns = list(samples.data[0])
    if test_paths:
        training = file
        file = open_files(test_paths, arguments, columns, len(paths) > 1)
        # A fault in the test files is reported before the long fit, where the kernel is known.
        unseen = None if is_table(arguments) else samples_for(kernel, file)
        y, truth = _targets(model, training, file)
        fitted = FittedModel.of(model.fit(samples, as_array(y)))
        outcomes = [outcome_of(model, unseen or fitted.samples(file))]
        columns = fitted.sources(file)
        rows = list(range(len(truth)))
        method = f"trained on {len(y):,} samples, tested on {len(truth):,}"
    else:
        y = numbers_of(file) if is_regressor(model) else classes_of(file)
        folds = split(arguments, file, samples, y)
        outcomes = list(_cross_validate(model, samples, as_array(y), folds))
        rows = [int(row) for _, unknown in folds for row in unknown]
        truth = [y[row] for row in rows]
        method = f"{len(folds)}-fold cross-validation on {len(truth):,} samples"
    description = (model.kernel_ if is_table(arguments) else kernel)._describe()
    return Trial(file, columns, rows, truth, outcomes, len(y), method, description)


def _model_and_samples(file: DataFile, arguments: Namespace) -> tuple[Any, Samples]:
    """Return the unfitted model that the options ask for, and the rows that it reads."""
    model = learner_for(file, arguments)
    if isinstance(model, KernelClassifier | KernelRegressor) and needs_table(file, arguments):
        tell(
            f"{file.name} has columns of numbers, so the kernel is table. To read digits as text, "
            "use --kernel substring"
        )
        arguments.kernel = ["table"]
    if is_table(arguments):
        return model.set_params(kernel="table"), table_samples(file, arguments)
    kernel = kernel_for(file, arguments, model._default_kernels)
    samples = samples_for(kernel, file)
    if arguments.learner is None:
        hint_at_gkm(file, kernel, arguments)
    return model.set_params(kernel=kernel), samples


def _paths(training: list[str], tests: list[list[str]]) -> tuple[list[str], list[str]]:
    """The training and test files. In ``--test test.tsv train.tsv``, the option takes both."""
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
    """Those of both files, spelled alike."""
    if is_regressor(model):
        return numbers_of(training), numbers_of(test)
    as_fasttext = training.has_fasttext_lists or test.has_fasttext_lists
    y = classes_of(training, as_fasttext)
    check_agreement(training, test)
    are_numbers = has_numeric_labels(training) or has_numeric_labels(test)
    truth = spelled_as(labels_of(test, as_fasttext), classes_in(y), are_numbers)
    warn_of_new_labels(test, truth, classes_in(y))
    return y, truth


def _cross_validate(model: Any, samples: Samples, y: Any, folds: Folds) -> Iterator[Outcome]:
    """For each fold, what a model of the others predicts for its samples."""
    kernel = model.kernel
    # One matrix serves all the folds, where a fit would compute most of it anyway. A weighted
    # kernel depends on the training samples, so it has no such matrix.
    if not isinstance(model, KernelClassifier | KernelRegressor) and len(samples) <= (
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


def train(arguments: Namespace) -> None:
    file = open_training_files(arguments.train, arguments)
    model, samples = _model_and_samples(file, arguments)
    y = numbers_of(file) if is_regressor(model) else classes_of(file)
    model.fit(samples, y)
    if is_semantic(arguments) or is_table(arguments):
        tell(f"chose {model.kernel_._describe()}")
        model.set_params(kernel=arguments.kernel[0])
    if not is_regressor(model) and (names := class_names_of(file)):
        # With these, `evaluate --model` can tell a file that numbers its classes otherwise.
        model.class_names_ = names
    kind = "a regressor" if is_regressor(model) else f"{len(model.classes_):,} classes"
    if arguments.max_bytes:
        model = model.compact(arguments.max_bytes, min_df=arguments.min_df or 2)
    else:
        model.set_params(n_threads=None)
        _tell_what_it_reveals(model)
    save(model, arguments.output)
    tell(f"wrote {arguments.output}: {kind}, {os.path.getsize(arguments.output):,} bytes")


def _tell_what_it_reveals(model: Any) -> None:
    primal, dual = model._primal, model._dual_kernel
    if primal is None or model.keep_samples:
        tell(f"the model holds {counted(len(model.support_), 'training sample')}")
        return
    # An encoder's term keeps vectors, and no text.
    terms = [] if dual is None else [each for each in dual._summands() if not encoders_in(each)]
    if columns := dict.fromkeys(name for term in terms for name in term._columns):
        tell(f"the model holds these columns of training samples: {', '.join(columns)}")
    if primal.min_df == 1 and primal.linear.terms:
        tell("the model holds n-grams or values of one sample alone. --min-df 2 drops them")


def compact(arguments: Namespace) -> None:
    model = open_model(arguments.model)
    if is_compact(model):
        raise ValueError(f"{arguments.model} is compact already. Give the model that it came from")
    if not isinstance(model, KernelClassifier | KernelRegressor):
        raise ValueError(
            f"{arguments.model} holds a {type(model).__name__}, which cannot be made compact. "
            "Train it with --learner classifier or --learner regressor"
        )
    fitted = FittedModel.of(model, arguments.pair)
    opened = [open_file(path, arguments, fitted.names) for path in arguments.train]
    rows = [row for file in opened for row in fitted.samples(file).data]
    save(
        model.compact(arguments.max_bytes, min_df=arguments.min_df, X=rows or None),
        arguments.output,
    )
    tell(f"wrote {arguments.output}: {os.path.getsize(arguments.output):,} bytes")


def gram(arguments: Namespace) -> None:
    output = Path(arguments.output)
    if output.suffix.lower() not in SUFFIXES:
        raise ValueError(f"-o {output}: the name must end in one of {', '.join(SUFFIXES)}")
    file = training = open_training_files([arguments.against or arguments.file], arguments)
    kernel = kernel_for(training, arguments, COLUMN_KERNELS)
    rows = columns = samples_for(kernel, training)
    if arguments.against:
        file = open_file(arguments.file, arguments, list(kernel._columns or ()))
        rows = samples_for(kernel, file)
    labels = ["0"] * len(rows)
    if output.suffix.lower() == ".libsvm" and training.labels() and file.label_name in file.names:
        labels = libsvm_labels(*(single_labels(each, ".libsvm") for each in (file, training)))
    shape, threads = (len(rows), len(columns)), arguments.threads
    write_matrix(
        output, shape, lambda out: kernel(rows, columns, out=out, n_threads=threads), labels
    )
    tell(f"wrote {output}: {shape[0]:,} × {shape[1]:,}")
