"""``kernel="precomputed"``, as one more kernel: a sample is a row of the user's matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from .._core.expansion import Expansion
from .._core.gram import Matrix
from .._core.gram.matrix import BandedMatrix
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, spans, steps
from .._core.runtime.products import dot_rows
from .._core.samples import Corpus, Samples

_BAND_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class GramRows:
    """Some rows of a matrix. A model's support has only their numbers, which are its columns."""

    matrix: Floats | None
    numbers: Integers

    @property
    def shape(self) -> tuple[int]:
        return (len(self.numbers),)

    @property
    def is_usable_in_place(self) -> bool:
        """Whether these are all the rows, in order, in the form that the solvers read."""
        matrix = self.matrix
        if matrix is None or matrix.dtype != np.float64 or not matrix.flags.c_contiguous:
            return False
        return np.array_equal(self.numbers, np.arange(len(matrix)))

    def __getitem__(self, chosen: Integers) -> "GramRows":
        return GramRows(self.matrix, self.numbers[chosen])


@dataclass(eq=False)
class StoredMatrix(BandedMatrix):
    corpus: Corpus
    job: Job

    def diagonal(self) -> Floats:
        rows = self.corpus.parts[-1].data
        return np.asarray(rows.matrix[rows.numbers, rows.numbers], np.float64)

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        top = self.corpus.parts[-1].data[rows - self.corpus.first_row]
        columns = self.corpus.columns.data.numbers[:width]
        return np.array([top.matrix[i].take(columns) for i in top.numbers], np.float64, ndmin=2)


class StoredExpansion(Expansion):
    def scores(self, samples: Samples, job: Job) -> Floats:
        matrix = StoredMatrix(Corpus(self.support, samples), job)
        scores = np.empty((len(samples), len(self.coef)))
        width = len(self.support)
        for band in steps(job, spans(len(samples), _BAND_CELLS // (width + 1) + 1)):
            rows = np.arange(band.start, band.stop) + width
            scores[band] = dot_rows(matrix.band(rows, width, lower=False), self.coef, job)
        return scores


class Precomputed(Kernel):
    _reads = "vector"
    _max_cache_bytes = 32 << 20

    def __repr__(self) -> str:
        return "'precomputed'"

    def _check_parameters(self) -> None:
        pass

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return StoredMatrix(corpus, job)

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        return StoredExpansion(self, support, coef)

    def _max_gram_size(self, samples: Samples) -> int:
        return len(samples) if samples.data.is_usable_in_place else super()._max_gram_size(samples)

    def _gram(self, samples: Samples, job: Job) -> Floats:
        if samples.data.is_usable_in_place:
            return np.asarray(samples.data.matrix)
        return StoredMatrix(Corpus(samples), job).block(np.arange(len(samples)), len(samples))


def matrix_rows(X: Any) -> Samples:
    """Return a user's checked matrix, with each row as a sample."""
    try:
        gram = check_array(X, dtype=[np.float64, np.float32], input_name="X")
    except ValueError as error:
        error.add_note('With kernel="precomputed", X is a matrix of kernel values.')
        raise
    return Samples(GramRows(gram, np.arange(len(gram))), lambda i: f"X[{i}]")
