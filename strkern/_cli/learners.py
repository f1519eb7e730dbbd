"""The learner that the options and the labels ask for."""

from argparse import Namespace
from typing import Any

from .._core.runtime.parameters import check_real
from .._learners.classifier import KernelClassifier
from .._learners.perceptron import KernelPerceptron
from .._learners.regressor import KernelRegressor
from .._learners.svm import KernelSVC
from .._readers.datafile import DataFile
from .kernels import is_table, specs_of
from .targets import has_several

_LEARNERS = {
    "svm": KernelSVC,
    "perceptron": KernelPerceptron,
    "classifier": KernelClassifier,
    "regressor": KernelRegressor,
}


def learner_for(file: DataFile, arguments: Namespace) -> Any:
    """An unfitted learner, whose kernel is yet to be set."""
    is_multilabel = has_several(file.labels() or ())
    has_own_kernel = bool(specs_of(arguments))
    needs_classifier = is_multilabel or arguments.pair or not has_own_kernel
    name = arguments.learner or ("classifier" if needs_classifier else "svm")
    if is_multilabel and name in ("svm", "perceptron"):
        raise ValueError(
            f"{file.name} has several labels a sample, which --learner {name} cannot learn. Use "
            "--learner classifier"
        )
    if is_table(arguments) and name in ("svm", "perceptron"):
        raise ValueError("--kernel table is for --learner classifier or regressor")
    model = _LEARNERS[name](n_threads=arguments.threads)
    if arguments.class_weight:
        if "class_weight" not in model.get_params():
            raise ValueError(
                f"--class-weight is for --learner svm or classifier; drop it or --learner {name}"
            )
        model.set_params(class_weight=arguments.class_weight)
    if arguments.command == "train" and name in ("classifier", "regressor"):
        model.set_params(min_df=arguments.min_df, keep_samples=arguments.keep_samples)
    elif arguments.command == "train" and (arguments.min_df or arguments.max_bytes):
        flag = "--min-df" if arguments.min_df else "--max-bytes"
        raise ValueError(f"{flag} is for --learner classifier or regressor, and this is {name}")
    if arguments.C is None:
        return model
    if name == "perceptron":
        raise ValueError("--C belongs to the SVM; drop it or --learner perceptron")
    if name == "regressor":
        return model.set_params(alpha=1 / check_real("--C", arguments.C))
    return model.set_params(C=arguments.C)
