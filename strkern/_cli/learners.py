"""The learner that the options and a training file ask for, with hints at better choices."""

import re
from argparse import Namespace
from typing import Any

from .._core.kernel import Kernel
from .._core.runtime.parameters import check_real
from .._core.samples import Samples
from .._learners.classifier import KernelClassifier
from .._learners.perceptron import KernelPerceptron
from .._learners.regressor import KernelRegressor
from .._learners.svm import KernelSVC
from .._readers.datafile import DataFile
from . import tell
from .arguments import given_flags
from .cells import holds_magnitudes
from .inputs import samples_in
from .kernels import is_table, kernel_for, needs_table, specs_of, table_samples
from .targets import has_several

# Each learner, with the options that it does not take.
_LEARNERS = {
    "svm": (KernelSVC, ["min_df", "max_bytes"]),
    "perceptron": (KernelPerceptron, ["min_df", "max_bytes", "class_weight", "C"]),
    "classifier": (KernelClassifier, []),
    "regressor": (KernelRegressor, ["class_weight"]),
}
# Shorter runs of these letters could be words.
_DNA = re.compile(r"[ACGTN]{10,}", re.IGNORECASE)
_N_CHECKED = 100


def model_and_samples(file: DataFile, arguments: Namespace) -> tuple[Any, Samples]:
    """Return the unfitted model, and the rows that it reads."""
    model = _learner(file, arguments)
    if isinstance(model, KernelClassifier | KernelRegressor):
        model.set_params(min_df=arguments.min_df, keep_samples=bool(arguments.keep_samples))
        if needs_table(file, arguments):
            found = f"{file.name} has columns of numbers, so the kernel is table"
            tell(f"{found}. To read digits as text, use --kernel substring")
            arguments.kernel = ["table"]
        if is_table(arguments):
            return model.set_params(kernel="table"), table_samples(file, arguments)
    elif is_table(arguments):
        raise ValueError("--kernel table is for --learner classifier or regressor")
    kernel = kernel_for(file, arguments, model._default_kernels)
    if not arguments.kernel:
        _hint_at_table(file, kernel, arguments)
    if not arguments.learner:
        _hint_at_gkm(file, kernel, arguments)
    return model.set_params(kernel=kernel), samples_in(file, kernel)


def _learner(file: DataFile, arguments: Namespace) -> Any:
    is_multilabel = has_several(file.labels() or ())
    needs_classifier = is_multilabel or arguments.pair or not specs_of(arguments)
    name = arguments.learner or ("classifier" if needs_classifier else "svm")
    if is_multilabel and name in ("svm", "perceptron"):
        problem = f"has several labels a sample, which --learner {name} cannot learn"
        raise ValueError(f"{file.name} {problem}. Use --learner classifier")
    learner, refused = _LEARNERS[name]
    if flags := given_flags(arguments, *refused):
        raise ValueError(f"{flags[0]} is not for --learner {name}. Drop it, or use classifier")
    model = learner(n_threads=arguments.threads)
    if arguments.class_weight:
        model.set_params(class_weight=arguments.class_weight)
    if arguments.C is None:
        return model
    if name == "regressor":
        return model.set_params(alpha=1 / check_real("--C", arguments.C))
    return model.set_params(C=arguments.C)


def _hint_at_gkm(file: DataFile, kernel: Kernel, arguments: Namespace) -> None:
    """Name the kernel for DNA, if the samples look like it and another was chosen."""
    texts = [name for name, kind in (kernel._columns or {}).items() if kind == "text"]
    cells = [cell for name in texts for cell in file.cells(name, "columns")[:_N_CHECKED]]
    n_sequences = sum(isinstance(cell, str) and bool(_DNA.fullmatch(cell)) for cell in cells)
    has_gkm = any(spec.partition(":")[0] == "gkm" for spec in arguments.kernel or ())
    if n_sequences > 0.9 * len(cells) and not has_gkm:
        tell("hint: the samples look like DNA, for which --kernel gkm is often more accurate")


def _hint_at_table(file: DataFile, kernel: Kernel, arguments: Namespace) -> None:
    """Name the columns that the default kernel reads as the wrong kind, or not at all."""
    columns = kernel._columns or {}
    for name, kind in columns.items():
        if kind == "text" and holds_magnitudes(file, name):
            found = f"{file.name}: the column {name!r} holds numbers, which are read as text"
            tell(f"warning: {found}. To read them as numbers, use --kernel table")
    if file.options.columns or file.table.samples:
        return
    used = {*columns, file.label_name, file.id_name, (arguments.group or "").lower()}
    if unread := [name for name in file.names if name not in used]:
        tell(f"not read: {', '.join(unread)}. --kernel table reads every column, or its --columns")
