"""What each command does."""

import os
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from .._core.kernel import Kernel
from .._core.runtime.atomic import check_target
from .._core.runtime.text import as_cell
from .._core.runtime.types import Integers
from .._core.samples.containers import Samples
from .._learners.dual import DualClassifier
from .._learners.perceptron import KernelPerceptron
from .._learners.solvers.choice import SMALL
from .._learners.svm import KernelSVC
from .._readers.datafile import DataFile
from .._storage.archive import load, save
from . import tell
from .gram_files import SUFFIXES, libsvm_labels, write_matrix
from .inputs import labels_of, open_file, open_training_file, samples_for
from .report import Report

# More samples than this, each alone in its class, must be labelled by a column of names.
_MAX_LONE_CLASSES = 10


def evaluate(arguments: Namespace) -> None:
    start, model = time.perf_counter(), _learner(arguments)
    if arguments.test and arguments.group:
        raise ValueError("--group is for cross-validation; drop it or --test")
    if arguments.train is None:
        tell("using the bundled questions, which are model-written and model-labelled")
    path = arguments.train or str(files("strkern") / "_data" / "questions.tsv")
    file, kernel = open_training_file(path, arguments)
    # NumPy's own strings would all be as long as the longest.
    samples, labels = samples_for(kernel, file), np.array(_classes_of(file), object)
    if arguments.test:
        test = open_file(arguments.test, arguments, list(kernel._columns or ()))
        unseen, truth = samples_for(kernel, test), labels_of(test)
        if strange := sorted(set(truth) - set(labels)):
            tell(
                f"warning: {test.name} has labels that are not in training, such as {strange[0]!r}"
            )
        predicted = model.set_params(kernel=kernel).fit(samples, labels).predict(unseen)
        method = f"trained on {len(labels):,} samples, tested on {len(truth):,}"
    else:
        truth, predicted = labels.tolist(), labels.copy()
        folds = _folds(arguments, file, truth)
        for unknown, classes in _cross_validate(model, kernel, samples, labels, folds):
            predicted[unknown] = classes
        method = f"{len(folds)}-fold cross-validation on {len(truth):,} samples"
    seconds = time.perf_counter() - start
    report = Report(truth, predicted.tolist(), len(labels), method, kernel._describe(), seconds)
    print(report.as_json() if arguments.json else report.as_text())


def _cross_validate(
    model: Any, kernel: Kernel, samples: Samples, y: Any, folds: list[tuple[Integers, Integers]]
) -> Iterator[tuple[Integers, Any]]:
    """Each fold's samples, and what a model of the others predicts for them."""
    n = len(samples)
    # One matrix serves all the folds, where a fit would compute most of it anyway.
    if n <= (SMALL if kernel._has_features else kernel._max_gram_size(samples) * 0.8):
        gram = kernel(samples, n_threads=model.n_threads)
        for known, unknown in folds:
            model.set_params(kernel="precomputed").fit(gram[np.ix_(known, known)], y[known])
            yield unknown, model.predict(gram[np.ix_(unknown, known)])
        return
    for known, unknown in folds:
        model.set_params(kernel=kernel).fit(samples.take(known), y[known])
        yield unknown, model.predict(samples.take(unknown))


def train(arguments: Namespace) -> None:
    _check_output(arguments.output, arguments.train)
    model = _learner(arguments)
    file, kernel = open_training_file(arguments.train, arguments)
    model.set_params(kernel=kernel).fit(samples_for(kernel, file), _classes_of(file))
    save(model.set_params(n_threads=None), arguments.output)
    sizes = f"{len(model.classes_):,} classes, {len(model.support_):,} support samples"
    tell(f"wrote {arguments.output}: {sizes}")


def predict(arguments: Namespace) -> None:
    model = load(arguments.model)
    if not isinstance(model, DualClassifier) or not model._input.reads_samples:
        raise ValueError(f"{arguments.model} holds no classifier of samples. Use strkern train")
    columns = list(map(str, model.kernel_._columns or ()))
    tell(f"kernel {model.kernel_._describe()}")
    samples = samples_for(model.kernel_, open_file(arguments.file, arguments, columns))
    scores = model.set_params(n_threads=arguments.threads).decision_function(samples)
    cells = {label: as_cell(str(label)) for label in model.classes_.tolist()}
    if arguments.scores:
        print("label", *list(cells.values())[-len(model.intercept_) :], sep="\t")
    for label, row in zip(model._classes_for(scores).tolist(), scores, strict=True):
        print(cells[label], *(row.ravel().tolist() if arguments.scores else ()), sep="\t")


def gram(arguments: Namespace) -> None:
    output = Path(arguments.output)
    if output.suffix.lower() not in SUFFIXES:
        raise ValueError(f"-o {output}: the name must end in one of {', '.join(SUFFIXES)}")
    _check_output(arguments.output, arguments.file, arguments.against)
    training, kernel = open_training_file(arguments.against or arguments.file, arguments)
    file = training
    rows = columns = samples_for(kernel, training)
    if arguments.against:
        file = open_file(arguments.file, arguments, list(kernel._columns or ()))
        rows = samples_for(kernel, file)
    labels = ["0"] * len(rows)
    if output.suffix.lower() == ".libsvm" and training.labels() and file.label_name in file.names:
        labels = libsvm_labels(labels_of(file), labels_of(training))
    shape, threads = (len(rows), len(columns)), arguments.threads
    write_matrix(
        output, shape, lambda out: kernel(rows, columns, out=out, n_threads=threads), labels
    )
    tell(f"wrote {output}: {shape[0]:,} × {shape[1]:,}")


def _check_output(output: str, *inputs: str | None) -> None:
    target = check_target(output)
    if any(path and target == Path(os.path.realpath(path)) for path in inputs):
        raise ValueError(f"-o {output} would overwrite the input. Choose another name")


def _classes_of(file: DataFile) -> list[str]:
    labels = labels_of(file)
    n_classes = len(set(labels))
    if n_classes == 1 or n_classes == len(labels) > _MAX_LONE_CLASSES:
        problem = "the same label" if n_classes == 1 else "a label of its own"
        raise ValueError(
            f"Every sample of {file.name} has {problem}, such as {labels[0][:40]!r}. Check "
            "--label-column; in FASTA, the whole header is the label"
        )
    return labels


def _learner(arguments: Namespace) -> KernelPerceptron | KernelSVC:
    if arguments.learner == "perceptron":
        if arguments.C is not None:
            raise ValueError("--C belongs to the SVM; drop it or --learner perceptron")
        return KernelPerceptron(n_threads=arguments.threads)
    model = KernelSVC(n_threads=arguments.threads)
    return model if arguments.C is None else model.set_params(C=arguments.C)


def _folds(
    arguments: Namespace, file: DataFile, labels: list[str]
) -> list[tuple[Integers, Integers]]:
    n_folds, groups = arguments.folds or 5, None
    if max(Counter(labels).values()) < n_folds:
        raise ValueError(
            f"{file.name}: no class has the {n_folds} samples that {n_folds} folds need. Lower "
            "--folds, or check --label-column"
        )
    if arguments.group:
        groups = [str(cell).strip() for cell in file.column(arguments.group, "group")]
        if len(set(groups)) < n_folds:
            raise ValueError(f"{file.name} has only {len(set(groups))} groups; lower --folds")
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    splits = splitter(n_folds, shuffle=True, random_state=arguments.seed)
    folds = [fold for fold in splits.split(labels, labels, groups) if len(fold[1])]
    if any(len({labels[i] for i in known}) < 2 for known, _ in folds):
        raise ValueError(f"{file.name}: some fold would train on one class. Use --test")
    return folds
