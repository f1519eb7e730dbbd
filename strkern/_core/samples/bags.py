"""Unordered collections: their items, and the counts that mappings give them."""

import sys
from collections.abc import Mapping, Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..runtime.job import Job
from ..runtime.types import Floats
from .case import Lowercase
from .containers import Corpus, Samples, is_series
from .encoding import Analyzer, encode_sequences
from .sequences import Sequences

_SAFE_EXPONENT = 64


class Bags(NamedTuple):
    items: Sequences
    amounts: Floats | None  # of each entry in `items`, unless all are 1

    def rescaled(self) -> "Bags":
        """With extreme bags brought near 1, which changes no cosine but keeps squares finite."""
        if self.amounts is None:
            return self
        owners = np.repeat(np.arange(self.items.n_samples), self.items.lengths)
        peaks = np.zeros(self.items.n_samples)
        np.maximum.at(peaks, owners, self.amounts)
        exponents = np.frexp(peaks)[1]
        exponents[np.abs(exponents) < _SAFE_EXPONENT] = 0
        return self._replace(amounts=np.ldexp(self.amounts, -exponents[owners]))


def encode_bags(
    corpus: Corpus,
    analyzer: Analyzer,
    lowercase: Lowercase,
    ordered: bool = False,
    job: Job | None = None,
) -> Bags:
    samples, given = list(corpus), {}
    if set(map(type, samples)) == {str}:
        return Bags(encode_sequences(corpus, analyzer, lowercase, job), None)
    for index, sample in enumerate(samples):
        if isinstance(sample, str | list):
            continue
        if isinstance(sample, Mapping):
            given[index] = _positive_counts(corpus, index, sample)
            samples[index] = list(given[index])
        elif is_series(sample):
            raise TypeError(
                f"{corpus.name(index)} is a Series. Pass its to_dict() for counts, or its tolist() "
                "for items"
            )
        elif isinstance(sample, Set):
            # A set has another order in each process, and the numbering must not.
            samples[index] = sorted(sample, key=repr) if ordered else list(sample)
    items = encode_sequences(Corpus(Samples(samples, corpus.name)), analyzer, lowercase)
    if not given:
        return Bags(items, None)
    amounts = np.ones(len(items.symbols))
    for index, counts in given.items():
        amounts[items.offsets[index] : items.offsets[index + 1]] = list(counts.values())
    return Bags(items, amounts)


def _positive_counts(corpus: Corpus, index: int, sample: Mapping[Any, Any]) -> dict[Any, Any]:
    for item, count in sample.items():
        is_number = isinstance(count, Real | np.bool_)
        if not (is_number and 0 <= count <= sys.float_info.max):
            raise (ValueError if is_number else TypeError)(
                f"{corpus.name(index)} counts {item!r} as {count!r:.40}; a count is a finite "
                "number of at least 0. For the rows of a table, use kernel.on(column)"
            )
    return {item: count for item, count in sample.items() if count}
