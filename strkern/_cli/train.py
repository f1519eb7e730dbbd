"""``strkern train``, which stores a model and says what the file reveals of the samples."""

import os
from argparse import Namespace
from typing import Any

from sklearn.base import is_regressor

from .._core.kernel import encoders_in
from .._core.runtime import counted
from .._readers.joined import class_names_of
from .._storage.files import save
from . import tell
from .blocks import needs_blocks, train_in_blocks
from .kernels import is_semantic, is_table, open_training_files
from .learners import model_and_samples
from .targets import classes_of, fit_corrected, numbers_of


def train(arguments: Namespace) -> None:
    some_samples = None
    if needs_blocks(arguments):
        model, file, some_samples = train_in_blocks(arguments)
    else:
        file = open_training_files(arguments.train, arguments)
        model, samples = model_and_samples(file, arguments)
        targets = numbers_of(file) if is_regressor(model) else classes_of(file)
        fit_corrected(model, file, samples, targets)
    if is_semantic(arguments) or is_table(arguments):
        tell(f"chose {model.kernel_._describe()}")
        model.set_params(kernel=arguments.kernel[0])
    if not is_regressor(model) and (names := class_names_of(file)):
        # With these, `evaluate --model` can tell a file that numbers its classes otherwise.
        model.class_names_ = names
    kind = "a regressor" if is_regressor(model) else f"{len(model.classes_):,} classes"
    if arguments.max_bytes:
        model = model.compact(arguments.max_bytes, min_df=arguments.min_df or 2, X=some_samples)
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
