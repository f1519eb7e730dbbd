"""A kernel's terms under their learned weights."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..._core.features.rows import Rows
from ..._core.features.space import Counts
from ..._core.features.terms import Features
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.types import Floats, Integers
from ..._core.samples.containers import Samples
from ..solvers.design import Design, SharedTerm, share
from .statistics import Recipe, TermWeights, damped


def weighable_features(kernel: Kernel, samples: Samples, job: Job) -> Features:
    """Padded, as products, and with damped counts."""
    features = kernel._features(samples, job, padded=True).as_products()
    terms = [replace(term, counts=damped(term.counts)) for term in features.terms]
    return Features(terms, features.scale_rule)


class Weighting:
    """`members` says for each output which training samples are in its class.

    The statistics come from the `known` samples alone, by default all. Without classes, one row
    that is empty serves every output.
    """

    def __init__(
        self,
        features: Features,
        members: Any,
        recipe: Recipe,
        job: Job,
        known: Integers | None = None,
    ) -> None:
        self.features, n = features, members.shape[1]
        if known is not None:
            members = members.multiply(np.bincount(known, minlength=n) > 0).tocsr()
            members.eliminate_zeros()
        known = np.arange(n) if known is None else known
        self.members, self.is_known = members, np.bincount(known, minlength=n) > 0
        terms = features.terms
        self.terms = job.map(
            lambda t, _: TermWeights(terms[t].counts, members, known, recipe), len(terms)
        )
        self.self_values, self.scales = self.measure([term.counts for term in terms], job)
        if not all(np.isfinite(scales).all() for scales in self.scales):
            raise OverflowError("The samples' features are beyond float64. Rescale the counts")

    def measure(self, found: list[Counts], job: Job) -> tuple[list[Floats], list[Floats]]:
        """Each term's raw self-values and its scales, with a column for each output."""
        with np.errstate(all="ignore"):
            values = [
                term.self_values(counts, job)
                for term, counts in zip(self.terms, found, strict=True)
            ]
            return values, self.features.scale_rule(values)


class WeightedDesigns:
    """The `Design` of each output under any `Weighting` of one set of features."""

    def __init__(self, features: Features, job: Job) -> None:
        def split(t: int, _: Job) -> tuple[Rows, Integers, Floats]:
            counts = features.terms[t].counts
            frequencies = counts.rows.frequencies(len(counts.weights))
            lone = counts.weights * (frequencies == 1)
            return *share(counts.rows, frequencies), counts.powers(2).weighted_sums(lone, lone)

        self.terms = job.map(split, len(features.terms))

    def of(self, weighting: Weighting, output: int) -> Design:
        members, n = weighting.members, len(weighting.is_known)
        in_class = members.indices[members.indptr[output] : members.indptr[output + 1]]
        terms, (unshared, diagonal) = [], np.zeros((2, n))
        for t, (rows, kept, lone) in enumerate(self.terms):
            term, scales = weighting.terms[t], weighting.scales[t][:, output].copy()
            terms.append(SharedTerm(rows, term.of_output(output).take(kept), scales))
            multipliers = np.full(n, term.by_rank[1, output], float)
            multipliers[in_class] = term.lone[output]
            unshared += lone * (term.unseen_idf - math.log(2)) * multipliers * scales**2
            diagonal += weighting.self_values[t][:, output] * scales**2
        return Design(terms, unshared, diagonal)
