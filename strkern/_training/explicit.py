"""A kernel's explicit terms on some samples, and which of them a linear model can hold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._collections.bags import BagSpace
from .._collections.cells import CategorySpace, KnotSpace
from .._core.features.statistics import FeatureStatistics, weight_by_idf
from .._core.features.terms import Features
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, steps
from .._core.samples import Samples
from .._model.reader import Reader, is_storable, stored_token
from .._strings.spaces import NgramSpace, SegmentSpace

# Longer substrings seldom recur, and a compact model's refit hands their weight to their parts.
_MAX_EXTRA_LENGTH = 11


class Ngrams(NamedTuple):
    """A term's features as n-grams of tokens. An item or a category is an n-gram of one.

    `position` is the term's among the kernel's summands, and `factor` is the part of a sample's
    scale that is not its inverse norm.
    """

    position: int
    reader: Reader
    counting: str
    normalize: bool
    factor: float
    tokens: list[Any]
    space: NgramSpace | None

    @property
    def weights_by_length(self) -> Floats:
        return np.ones(1) if self.space is None else self.space.weight_by_length[1:]

    def spellings(self) -> tuple[Integers, Integers, Integers]:
        """Return each feature's prefix or -1, its last token, and its length."""
        if self.space is None:
            n = len(self.tokens)
            return np.full(n, -1), np.arange(n), np.ones(n, np.int8)
        prefixes, symbols = self.space.numbering.spellings().T
        return prefixes, symbols, self.space.lengths


def _ngrams_of(position: int, features: Features) -> Ngrams | None:
    """Return a summand's n-grams, unless it has other features, or several terms under one norm."""
    space: Any = features.terms[0].space
    columns = list(map(stored_token, features.terms[0].columns))
    if len(features.terms) > 1 or space.takes_minimum or not is_storable(columns):
        return None
    if isinstance(space, CategorySpace):
        reader = Reader(columns, "category", sample_type="other")
        tokens = list(space.numbers)
    elif isinstance(space, KnotSpace):
        reader = Reader(columns, "number", sample_type="other", knots=space.knots.tolist())
        tokens = list(range(len(space.knots) + 1))
    elif isinstance(space, NgramSpace) or type(space) is BagSpace:
        is_bag = isinstance(space, BagSpace)
        settings: Any = space.kernel if isinstance(space, BagSpace) else space.substrings
        reader = Reader(
            columns,
            "bag" if is_bag else "sequence",
            settings.analyzer if callable(settings.analyzer) else str(settings.analyzer),
            bool(settings.lowercase) if settings.lowercase in (0, 1) else settings.lowercase,
            not is_bag and settings.padded,
            space.kind.sample_type,
        )
        tokens = list(space.vocabulary.numbers)
    else:
        return None
    if set(map(type, tokens)) != {str}:
        tokens = list(map(stored_token, tokens))
        if not is_storable(tokens) or len(set(tokens)) < len(tokens):
            return None
    [[factor, at_four]] = features.scale_rule([np.array([1.0, 4.0])])
    ngram_space = space if isinstance(space, NgramSpace) else None
    normalize = bool(at_four < factor)
    return Ngrams(position, reader, space.counting, normalize, factor, tokens, ngram_space)


def _as_ngrams(features: Features, samples: Samples, job: Job) -> Features:
    """Return the nearest to a summand's features that are short n-grams, and no minima."""
    term = features.terms[0]
    space: Any = term.space
    if len(features.terms) > 1 or not (space.takes_minimum or isinstance(space, SegmentSpace)):
        return features
    if isinstance(space, BagSpace):
        space = BagSpace(type(space.kernel)(**space.kernel.get_params() | {"counting": "presence"}))
    elif isinstance(space, NgramSpace | SegmentSpace) and (old := space.substrings).max_length:
        longest = min(old.max_length, old.min_length + _MAX_EXTRA_LENGTH)
        counting = "presence" if space.takes_minimum else old.counting
        space = NgramSpace(replace(old, max_length=longest, counting=counting))
    else:
        return features
    counts = space.learn(term.read(samples), job)
    return replace(features, terms=[replace(term, space=space, counts=counts)])


@dataclass(eq=False)
class ExplicitTerms:
    """For each term of `features`: its statistics, and its n-grams if it has such."""

    samples: Samples
    features: Features
    statistics: list[FeatureStatistics]
    ngrams: list[Ngrams | None]

    @classmethod
    def of(
        cls,
        summands: dict[int, Kernel],
        samples: Samples,
        min_df: int | None,
        job: Job,
        approximates: bool = False,
    ) -> Self:
        """The features are of padded texts and under idf, unless `min_df` is None."""
        parts = []
        ngrams: list[Ngrams | None] = []
        with np.errstate(all="ignore"):
            for position, summand in steps(job, list(summands.items())):
                part = summand._features(samples, job, padded=min_df is not None)
                part = _as_ngrams(part, samples, job) if approximates else part
                parts.append(part.as_products())
                ngrams += [_ngrams_of(position, part)] * len(part.terms)
            features = Features.sum(parts)
            if min_df is None:
                statistics = [FeatureStatistics.of(term.counts, job) for term in features.terms]
            else:
                least = [max(min_df, 2) if each else 2 for each in ngrams]
                features, statistics = weight_by_idf(features, job, min_dfs=least)
        return cls(samples, features, statistics, ngrams)

    @cached_property
    def first_copies(self) -> Integers:
        """For each sample, the first one that these terms cannot tell from it."""
        return first_equal([each.shared.signatures for each in self.statistics])


def first_equal(keys: list[Any]) -> Integers:
    """Return, for each sample, the first that has the same hash in each of the `keys`."""
    combined = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        combined = combined * np.uint64(0x9E3779B97F4A7C15) + key.astype(np.uint64)
    _, firsts, groups = np.unique(combined, return_index=True, return_inverse=True)
    return firsts[groups]


def explicit_summands(kernel: Kernel) -> dict[int, Kernel]:
    """Return the summands whose features can be listed, by position."""
    return {i: summand for i, summand in enumerate(kernel._summands()) if summand._has_features}
