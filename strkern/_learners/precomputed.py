"""``kernel="precomputed"``, as one more kernel: a sample is a row of the user's matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_array

from .._core.gram.matrix import BandedMatrix, Matrix
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus, Samples
from .inputs import SampleInput


@dataclass(frozen=True, eq=False)
class GramRows:
    """Some rows of a matrix. A model's support has only their numbers, which are its columns."""

    matrix: Floats | None
    numbers: Integers

    @property
    def shape(self) -> tuple[int]:
        return (len(self.numbers),)

    def __getitem__(self, chosen: Integers) -> "GramRows":
        return GramRows(self.matrix, self.numbers[chosen])


@dataclass(eq=False)
class StoredMatrix(BandedMatrix):
    corpus: Corpus
    job: Job

    def diagonal(self) -> Floats:
        own = self.corpus.parts[-1].data
        return np.asarray(own.matrix[own.numbers, own.numbers], np.float64)

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        top = self.corpus.parts[-1].data[rows - self.corpus.first_row]
        side = self.corpus.columns.data[:width]
        # Against few columns, a matrix is asked for with its sides swapped.
        if top.matrix is None:
            return np.array(side.matrix[np.ix_(side.numbers, top.numbers)].T, np.float64, order="C")
        return np.asarray(top.matrix[np.ix_(top.numbers, side.numbers)], np.float64)


class Precomputed(Kernel):
    _reads = "vector"

    def __repr__(self) -> str:
        return "'precomputed'"

    def _check_parameters(self) -> None:
        pass

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return StoredMatrix(corpus, job)


class MatrixInput(SampleInput):
    reads_samples = False

    def set_tags(self, tags: Tags) -> None:
        tags.input_tags.string, tags.input_tags.sparse, tags.input_tags.pairwise = (
            False,
            False,
            True,
        )

    def training(self, X: Any) -> tuple[Kernel, Samples]:
        gram = _check_matrix(X)
        if gram.shape[0] != gram.shape[1]:
            raise ValueError(
                f'With kernel="precomputed", fit needs the square matrix kernel(train); got '
                f"the shape {gram.shape}"
            )
        return Precomputed(), _rows_of(gram)

    def keep(self, kernel: Kernel, samples: Samples, support: Integers) -> None:
        self.model.kernel_, self.model.support_samples_ = "precomputed", None
        self.model.n_features_in_ = len(samples)

    def kernel(self) -> Kernel:
        return Precomputed()

    def support(self) -> Samples:
        return Samples(GramRows(None, self.model.support_), lambda i: f"support_[{i}]")

    def new(self, X: Any) -> Samples:
        gram, width = _check_matrix(X), self.model.n_features_in_
        if gram.shape[1] != width:
            raise ValueError(
                f"X has {gram.shape[1]} features, but {type(self.model).__name__} is expecting "
                f"{width} features as input: got a matrix of shape {gram.shape}, and need "
                f"{(len(gram), width)}. Pass kernel(test, train)"
            )
        return _rows_of(gram)

    def one(self, x: Any) -> Samples:
        row = self.new(x if np.ndim(x) == 2 else [x])
        if len(row) != 1:
            raise ValueError(f"x has {len(row)} rows; explain takes one sample")
        return row


def input_of(model: Any, kernel: object) -> SampleInput:
    return MatrixInput(model) if kernel == "precomputed" else SampleInput(model)


def _rows_of(gram: Floats) -> Samples:
    return Samples(GramRows(gram, np.arange(len(gram))), lambda i: f"X[{i}]")


def _check_matrix(X: Any) -> Floats:
    try:
        gram: Floats = check_array(X, dtype=[np.float64, np.float32], input_name="X")
    except ValueError as error:
        error.add_note('With kernel="precomputed", X is a matrix of kernel values.')
        raise
    return gram
