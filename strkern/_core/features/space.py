"""The features of some samples, numbered so that they can be found again in others."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..runtime.job import Job
from ..runtime.text import spell
from ..runtime.types import Floats, Integers
from ..samples.containers import Samples
from .evidence import Evidence, Ranking
from .rows import Rows


class Counts(NamedTuple):
    """Some samples' features.

    `weights` are those of the features that these samples were the first to have, which are
    numbered after all the known ones. Where a feature stands for several, as a suffix-tree edge
    does for its substrings, a new sample may have only a part of its weight: that is an entry's
    portion.
    """

    rows: Rows
    weights: Floats
    portions: Floats | None = None

    def powers(self, exponent: int) -> Rows:
        """Return the rows with each value raised to a power, and times its portion."""
        if exponent == 1 and self.portions is None:
            return self.rows
        values = self.rows.values**exponent
        return with_values(self.rows, values if self.portions is None else values * self.portions)


def full_rows(starts: Integers, features: Integers, values: Floats) -> Rows:
    """Rows with a value for every entry, as portions need."""
    return Rows(starts, features, starts, values)


def with_values(rows: Rows, values: Floats) -> Rows:
    return Rows(rows.starts, rows.features, rows.value_starts, values)


def as_sparse(rows: Rows, n_features: int) -> Any:
    """Return a SciPy matrix, which shares no memory with the rows."""
    entries = rows.all_values(), rows.features.copy(), rows.starts.copy()
    return sparse.csr_array(entries, (rows.n_samples, n_features))


class FeatureSpace(ABC):
    """It is read-only once it has learned, so threads can share it."""

    # Whether two values of a feature give their minimum, and not their product.
    takes_minimum = False
    # The part of a sample that its features stand in, if it picks one by itself.
    columns: tuple[Any, ...] = ()

    def learn(self, support: Samples, job: Job) -> Counts:
        """Number the support's features, once. A space that is made from another needs no more."""
        raise NotImplementedError

    @abstractmethod
    def find(self, samples: Samples, job: Job) -> Counts:
        """Return the features of new samples, in the support's numbering."""

    @abstractmethod
    def spell(self, features: Integers, job: Job) -> list[Any]:
        """Return some of the support's features, as a person would read them."""

    @abstractmethod
    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        """From what each entry of one sample's `counts` adds to its score."""

    def names(self, features: Integers, job: Job) -> list[str]:
        """`spell` as text, for the columns of a table."""
        return list(map(spell, self.spell(features, job)))

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        """Return the features with the n largest positive weights, from a weight for each."""
        best = np.argsort(-weights, kind="stable")[: min(n, np.count_nonzero(weights > 0))]
        return list(zip(self.spell(best, job), weights[best].tolist(), strict=True))
