"""The first stage: a kernel's terms on the training samples, each in the form that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._core.features.statistics import FeatureStatistics, weight_by_idf
from ..._core.features.terms import Features
from ..._core.gram.vectors import squared_norms
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.progress import muted
from ..._core.runtime.types import Floats, Integers
from ..._core.samples.containers import Samples
from ..._core.samples.copies import first_copies
from ..solvers.design import Design, diagonal_of, lay_out, split_by_features
from ..solvers.vectors import Vectors, as_design, split_vectors
from .repeats import Repeats, find_repeats
from .weighting import FeatureWeights, WeightingParams, learn_weights

_N_REFERENCE_SAMPLES = 200


def idf_features(
    kernel: Kernel, samples: Samples, job: Job
) -> tuple[Features, list[FeatureStatistics]]:
    """Return the features that a weighting starts from: of padded texts, and under idf."""
    with np.errstate(all="ignore"):
        return weight_by_idf(kernel._features(samples, job, padded=True), job)


@dataclass(eq=False)
class TrainingSet:
    """The kernel is the sum of four parts, any of which may be empty.

    Attributes
    ----------
    features, statistics
        The explicit terms that are to be weighted.
    unweighted
        The other explicit terms, and the sparse columns of `vectors`.
    vectors
        The terms that are dot products.
    implicit
        The terms that are known only by their values.
    """

    samples: Samples
    job: Job
    features: Features | None
    statistics: list[FeatureStatistics]
    unweighted: Design
    vectors: Vectors
    implicit: Kernel | None

    @classmethod
    def of(cls, kernel: Kernel, samples: Samples, is_weighted: bool, job: Job) -> Self:
        vectors, others = split_vectors(kernel, samples, job)
        explicit, implicit = split_by_features(others)
        unweighted = as_design(vectors.sparse, job)
        if is_weighted and explicit is not None:
            features, statistics = idf_features(explicit, samples, job)
            return cls(samples, job, features, statistics, unweighted, vectors, implicit)
        design, implicit = lay_out(others, samples, job)
        return cls(samples, job, None, [], unweighted.plus(design), vectors, implicit)

    @classmethod
    def without_repeats(
        cls,
        kernel: Kernel,
        samples: Samples,
        targets: Any,
        weights: Floats,
        is_weighted: bool,
        job: Job,
    ) -> tuple[Self, Repeats]:
        """Return the rows that `find_repeats` needs. With no weighting, all count as given.

        So they do if the samples are only categories and numbers, which recur by nature.
        """
        training = cls.of(kernel, samples, is_weighted, job)
        kinds = set((kernel._columns or {None: kernel._reads}).values())
        if not is_weighted or kinds <= {"category", "number"}:
            return training, Repeats(1, np.arange(len(samples)))
        repeats = find_repeats(training.first_copies, targets, weights)
        if repeats.factor > 1:
            del training
            with muted(job):
                training = cls.of(kernel, samples.take(repeats.needed), is_weighted, job)
        return training, repeats

    def learn_weights(
        self, members: Any, params: WeightingParams | None, holdouts: Sequence[Integers] = ()
    ) -> list[FeatureWeights]:
        """Return what `learn_weights` does, or nothing if no term is weighted."""
        if self.features is None or params is None:
            return []
        return learn_weights(self.features, self.statistics, members, params, self.job, holdouts)

    @cached_property
    def self_values(self) -> Floats:
        """k(x, x) without the dense vectors, and under idf where there is a weighting."""
        values = self.unweighted.diagonal + diagonal_of(self.implicit, self.samples, self.job)
        if self.features is None:
            return values
        with np.errstate(all="ignore"):
            scales = self.features.scale_rule([own.self_values for own in self.statistics])
            return values + Design.of(self.statistics, scales).diagonal

    @cached_property
    def references(self) -> Integers:
        """Evenly spaced samples, whose mean is the origin of the implicit terms."""
        return np.unique(np.linspace(0, len(self.samples) - 1, _N_REFERENCE_SAMPLES).astype(int))

    @cached_property
    def spread(self) -> float:
        """The mean self-value, about the mean for dense vectors and implicit terms."""
        values = self.self_values + squared_norms(self.vectors.dense)
        spread = values.mean()
        if self.implicit is not None:
            with muted(self.job):
                gram = self.implicit._gram(self.samples.take(self.references), self.job)
            spread = values[self.references].mean() - gram.mean()
        return float(f"{spread:.2g}") if 1e-12 * values.mean() < spread < np.inf else 1.0

    @cached_property
    def first_copies(self) -> Integers:
        """For each sample, the first one that the kernel cannot tell from it."""
        statistics = [*self.statistics, *(term.statistics for term in self.unweighted.terms)]
        keys: list[NDArray[np.generic]] = [own.shared.signatures for own in statistics]
        if self.vectors.dense.size:
            keys.append(np.array([hash(row.tobytes()) for row in self.vectors.dense]))
        if self.implicit is not None:
            columns = map(self.samples.column, self.implicit._columns or ())
            keys += [first_copies(each.rows()) for each in [*columns] or [self.samples]]
        combined = np.zeros(len(self.samples), np.uint64)
        for key in keys:
            combined = combined * np.uint64(0x9E3779B97F4A7C15) + key.astype(np.uint64)
        _, firsts, groups = np.unique(combined, return_index=True, return_inverse=True)
        return firsts[groups]
