"""Kernels whose features can be numbered and counted: subtrees, graph colours, words."""

from functools import partial
from typing import NamedTuple

from .._machine import require_memory
from .._native.job import Job
from .._native.numbering import CountedSymbols
from .._native.sequences import Sequences
from .._structures.samples import Corpus
from .._typing import Floats, Integers
from .matrix import Factors, Matrix, collected_matrix

BYTES_AN_OCCURRENCE = 100


class Occurrences(NamedTuple):
    """Sample i has features[offsets[i]:offsets[i + 1]], where -1 is none. Each has a weight."""

    features: Integers
    offsets: Integers
    weights: Floats

    def matrix(
        self,
        corpus: Corpus,
        job: Job,
        normalize: bool,
        factors: Factors = (),
        counting: str = "count",
    ) -> Matrix:
        check_room(len(self.features))
        collector = partial(
            CountedSymbols, Sequences(self.features, self.offsets, []), self.weights
        )
        return collected_matrix(corpus, job, collector, 1, normalize, factors, counting)


def check_room(n_occurrences: int, cure: str = "Split the samples.") -> None:
    require_memory(BYTES_AN_OCCURRENCE * n_occurrences, "Indexing the features", cure)
