"""The first stage: each term of the kernel as explicit n-grams of the support."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..._compact.scoring import MAX_LENGTH
from ..._core.algebra import ColumnKernel, ScaledKernel
from ..._core.features.products import Multipliers
from ..._core.features.statistics import (
    FeatureStatistics,
    IdfSpace,
    inverse_frequencies,
    weight_by_idf,
)
from ..._core.features.terms import Features
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.types import Floats
from ..._core.samples.containers import Samples, describe
from ..._strings.definition import Substrings
from ..._strings.spaces import MAX_NGRAM_LENGTH, NgramSpace
from ..._strings.substrings import SpectrumKernel, SubstringKernel
from ..linear.weighting import FeatureWeights, WeightingParams, learn_weights

# Longer substrings seldom recur, and the refit hands their weight to their parts.
_MAX_EXTRA_LENGTH = 11


class SubstringTerm(NamedTuple):
    substrings: Substrings
    columns: list[Any]
    weight: float

    def read(self, samples: Samples) -> Samples:
        return reduce(Samples.column, self.columns, samples)


def substring_terms(
    kernel: Kernel, support: Samples, any_length: bool = False
) -> list[SubstringTerm]:
    """Return the kernel's terms, or raise TypeError for one that a compact model cannot hold."""
    terms = []
    for summand in kernel._summands():
        base = summand
        columns = []
        weight = 1.0
        while isinstance(base, ScaledKernel | ColumnKernel):
            if isinstance(base, ScaledKernel):
                weight *= float(base.weight)
            else:
                columns.append(
                    base.column.item() if isinstance(base.column, np.generic) else base.column
                )
            base = base.base
        problem = "is no sum, scaling or column of substring and spectrum kernels"
        if isinstance(base, SubstringKernel | SpectrumKernel):
            terms.append(SubstringTerm(base._substrings, columns, weight))
            problem = _problem_with(terms[-1], support, any_length)
        if problem:
            raise TypeError(
                f"compact cannot take the term {summand._describe()}, which {problem}. Fit a model "
                "without it, or store the full model with strkern.save"
            )
    return terms


def _problem_with(term: SubstringTerm, support: Samples, any_length: bool) -> str:
    if term.substrings.max_length is None and not any_length:
        return "has no max_length"
    if term.substrings.min_length > MAX_LENGTH - _MAX_EXTRA_LENGTH:
        return f"has no substring of up to {MAX_LENGTH - _MAX_EXTRA_LENGTH} symbols"
    if callable(term.substrings.analyzer):
        return "has a function for its analyzer"
    if not all(type(column) in (str, int) for column in term.columns):
        return "reads a column that is neither one name nor one position"
    others = (sample for sample in term.read(support).objects() if not isinstance(sample, str))
    return next((f"reads samples like {describe(sample)}, not str" for sample in others), "")


@dataclass(eq=False)
class Ngrams:
    """One term's n-grams, in the numbering of its `statistics`.

    A sample's features are their values times its `scales`, which have a column for each output or
    one for all. `factor` is the part of those that is not the sample's inverse norm.
    """

    term: SubstringTerm
    space: NgramSpace
    statistics: FeatureStatistics
    multipliers: Multipliers | None
    scales: Floats
    factor: float
    params: WeightingParams | None

    @property
    def unseen_weights(self) -> Floats:
        """The kernel weight, by length from 1, of an n-gram that no training sample has."""
        weights = self.space.weight_by_length[1:]
        if self.params is None:
            return weights
        idf = inverse_frequencies(len(self.scales))[0]
        return np.asarray(weights * idf * (1 - self.params.class_share))


def list_ngrams(
    terms: list[SubstringTerm],
    support: Samples,
    params: WeightingParams | None,
    members: Any,
    weights: FeatureWeights | None,
    job: Job,
) -> list[Ngrams]:
    """Return each term's n-grams. They are the model's own `weights`, where it has such."""
    are_ngrams = all(
        term.substrings.counting != "intersection"
        and (term.substrings.max_length or 0) <= MAX_NGRAM_LENGTH
        for term in terms
    )
    if weights is None or not are_ngrams:
        features = Features.sum(
            [_features(term, support, params is not None, job) for term in terms]
        )
        weights = None
        if params is not None:
            [weights] = learn_weights(*weight_by_idf(features, job), members, params, job)
    multipliers: list[Any] = [None] * len(terms)
    if weights is None:
        statistics = [FeatureStatistics.of(term.counts, job) for term in features.terms]
        scales = features.scale_rule([own.self_values[:, None] for own in statistics])
    else:
        features, statistics, scales = weights.features, weights.statistics, weights.scales(job)
        # Under idf alone all the multipliers are 1.
        multipliers = weights.multipliers if members.nnz else multipliers
    factors = features.scale_rule([np.ones(1)] * len(terms))
    ngrams = []
    for t, term in enumerate(terms):
        space = features.terms[t].space
        space = space.base if isinstance(space, IdfSpace) else space
        assert isinstance(space, NgramSpace)
        factor = float(factors[t][0])
        ngrams.append(Ngrams(term, space, statistics[t], multipliers[t], scales[t], factor, params))
    return ngrams


def _features(term: SubstringTerm, support: Samples, is_weighted: bool, job: Job) -> Features:
    """Return the term's features, or the nearest to them that are short n-grams and no minima."""
    own = term.substrings
    own = replace(
        own,
        max_length=min(own.max_length or 0, own.min_length + _MAX_EXTRA_LENGTH),
        counting="presence" if own.counting == "intersection" else own.counting,
        padded=is_weighted and own.analyzer == "char",
    )
    features = Features.learn(NgramSpace(own), term.read(support), job, own.normalize, own.unit)
    return features.times(term.weight)
