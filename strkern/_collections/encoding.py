"""Unordered collections: their items, and the counts that mappings give them."""

import sys
from collections.abc import Mapping, Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._native.sequences import Sequences
from .._typing import Floats
from .encoding import Analyzer, encode_sequences
from .samples import Corpus, Samples, is_series


class Bags(NamedTuple):
    items: Sequences
    amounts: Floats | None  # of each entry in `items`, unless all are 1

    def counts(self) -> Any:
        """A sparse row for each sample, over the vocabulary."""
        items = self.items
        amounts = np.ones(len(items.symbols)) if self.amounts is None else self.amounts
        shape = items.n_samples, len(items.vocabulary)
        counts = sparse.csr_array((amounts, items.symbols, items.offsets), shape, copy=True)
        counts.sum_duplicates()
        return counts


def encode_bags(corpus: Corpus, analyzer: Analyzer, lowercase: bool) -> Bags:
    samples, given = list(corpus), {}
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
            samples[index] = list(sample)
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
