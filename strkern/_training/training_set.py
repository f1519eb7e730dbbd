"""The first stage: a kernel's terms on the training samples, each in the form that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core.features.terms import scaled_sum
from .._core.gram import squared_norms
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, muted
from .._core.samples import Samples
from .._core.samples.copies import first_copies
from .._solvers.design import Design, Vectors, diagonal_of, lay_out, split_by_features
from .explicit import ExplicitTerms, explicit_summands, first_equal
from .weighting import FeatureWeights, WeightingParams, learn_weights

_N_REFERENCE_SAMPLES = 200


@dataclass(eq=False)
class TrainingSet:
    """The kernel is the sum of four parts, any of which may be empty.

    `weighted` has the explicit terms that are to be weighted, and `vectors` the dot products.
    `unweighted` has the other explicit terms, and the sparse columns of `vectors`. The `implicit`
    terms are known only by their values.
    """

    samples: Samples
    job: Job
    weighted: ExplicitTerms | None
    unweighted: Design
    vectors: Vectors
    implicit: Kernel | None

    @classmethod
    def of(cls, kernel: Kernel, samples: Samples, min_df: int | None, job: Job) -> Self:
        """`min_df` is None if there is no weighting."""
        vectors, others = Vectors.split(kernel, samples, job)
        unweighted = Design.of_vectors(vectors.sparse, job)
        if min_df is not None and (explicit := explicit_summands(kernel)):
            weighted = ExplicitTerms.of(explicit, samples, min_df, job)
            return cls(samples, job, weighted, unweighted, vectors, split_by_features(others)[1])
        design, implicit = lay_out(others, samples, job)
        return cls(samples, job, None, unweighted.plus(design), vectors, implicit)

    def learn_weights(
        self, members: Any, params: WeightingParams | None, holdouts: Sequence[Integers] = ()
    ) -> list[FeatureWeights]:
        """Return what `learn_weights` does, or nothing if no term is weighted."""
        if self.weighted is None or params is None:
            return []
        return learn_weights(self.weighted, members, params, self.job, holdouts)

    @cached_property
    def self_values(self) -> Floats:
        """k(x, x) without the dense vectors, and under idf where there is a weighting."""
        values = self.unweighted.diagonal + diagonal_of(self.implicit, self.samples, self.job)
        if self.weighted is None:
            return values
        with np.errstate(all="ignore"):
            by_term = [each.self_values for each in self.weighted.statistics]
            return values + scaled_sum(by_term, self.weighted.features.scale_rule(by_term))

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
        keys: list[Any] = [term.statistics.shared.signatures for term in self.unweighted.terms]
        keys.append(self.weighted.first_copies if self.weighted else np.zeros(len(self.samples)))
        if self.vectors.dense.size:
            keys.append(np.array([hash(row.tobytes()) for row in self.vectors.dense]))
        if self.implicit is not None:
            columns = map(self.samples.column, self.implicit._columns or ())
            keys += [first_copies(each.rows()) for each in [*columns] or [self.samples]]
        return first_equal(keys)
