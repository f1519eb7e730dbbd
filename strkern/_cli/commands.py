"""What each command does."""

import time
from argparse import Namespace
from collections import Counter
from functools import reduce
from importlib.resources import files

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from .._kernels.algebra import SumKernel
from .._kernels.base import Kernel
from .._learners.default_kernel import table_kernel
from .._learners.perceptron import KernelPerceptron
from .._learners.svm import KernelSVC
from .._typing import Integers
from . import tell
from .inputs import Table, read_table
from .kernel_spec import parse_spec
from .report import Report


def evaluate(arguments: Namespace) -> None:
    start = time.perf_counter()
    if arguments.test and arguments.group:
        raise ValueError("--group is for cross-validation; drop it or --test")
    if arguments.train is None:
        tell("using the bundled questions, which are model-written and model-labelled")
    train = read_table(
        arguments.train or str(files("strkern") / "_data" / "questions.tsv"), arguments
    )
    kernel, columns = _choose_kernel(arguments, train)
    if arguments.test:
        test = read_table(arguments.test, arguments)
        samples = test.samples(columns)
        model = _learner(arguments, kernel).fit(train.samples(columns), train.labels)
        truth, predicted = test.labels, model.predict(samples).tolist()
        method = f"trained on {len(train.labels):,} samples, tested on {len(truth):,}"
    else:
        folds = _folds(arguments, train)
        gram = kernel(train.samples(columns), n_threads=arguments.threads)
        labels, guesses = np.array(train.labels), np.array(train.labels)
        for known, unknown in folds:
            model = _learner(arguments, "precomputed").fit(
                gram[np.ix_(known, known)], labels[known]
            )
            guesses[unknown] = model.predict(gram[np.ix_(unknown, known)])
        truth, predicted = train.labels, guesses.tolist()
        method = f"{len(folds)}-fold cross-validation on {len(truth):,} samples"
    seconds = time.perf_counter() - start
    report = Report(truth, predicted, len(train.labels), method, _describe(kernel), seconds)
    print(report.as_json() if arguments.json else report.as_text())


def _choose_kernel(arguments: Namespace, table: Table) -> tuple[Kernel, list[str]]:
    names = list(table.columns)
    kernels = [parse_spec(spec).on(names) for spec in arguments.kernel or ()]
    kernel = reduce(SumKernel, kernels) if kernels else table_kernel(names)
    used = {value for key, value in kernel.get_params().items() if key.endswith("column")}
    columns = [name for name in names if name in used]
    tell(f"kernel {_describe(kernel)}")
    tell(f"columns {', '.join(columns)}")
    return kernel, columns


def _describe(kernel: Kernel) -> str:
    if hasattr(kernel, "left"):
        return f"{_describe(kernel.left)} + {_describe(kernel.right)}"
    if hasattr(kernel, "column"):
        return f"{_describe(kernel.base)}.on({kernel.column!r})"
    return " ".join(repr(kernel).split())


def _learner(arguments: Namespace, kernel: Kernel | str) -> KernelPerceptron | KernelSVC:
    if arguments.learner == "perceptron":
        if arguments.C is not None:
            raise ValueError("--C belongs to the SVM; drop it or --learner perceptron")
        return KernelPerceptron(kernel, n_threads=arguments.threads)
    model = KernelSVC(kernel, n_threads=arguments.threads)
    return model if arguments.C is None else model.set_params(C=arguments.C)


def _folds(arguments: Namespace, table: Table) -> list[tuple[Integers, Integers]]:
    n_folds, groups = arguments.folds or 5, None
    largest = max(Counter(table.labels).values())
    if largest < n_folds:
        raise ValueError(
            f"{table.path}: no class has the {n_folds} samples that {n_folds} folds need. Lower "
            "--folds, or check --label-column"
        )
    if arguments.group:
        groups = [str(row[arguments.group]) for row in table.samples([arguments.group]).data]
        if len(set(groups)) < n_folds:
            raise ValueError(f"{table.path} has only {len(set(groups))} groups; lower --folds")
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    folds = splitter(n_folds, shuffle=True, random_state=arguments.seed)
    return [fold for fold in folds.split(table.lines, table.labels, groups) if len(fold[1])]
