"""A support's substrings as explicit features: one each if they are short, and else in groups."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.features.evidence import Evidence, Ranking
from .._core.features.rows import Rows
from .._core.features.space import (
    CountedSpace,
    Counts,
    FeatureSpace,
    Occurrences,
    as_sparse,
    full_rows,
    with_values,
)
from .._core.runtime import Floats, Integers, Job, require_memory, spell
from .._core.samples import Samples, Sequences, Vocabulary
from .._core.samples.vocabulary import TextKind
from .automaton import SEGMENT
from .definition import INDEX_HINT, Substrings
from .ngrams import NgramNumbering, count_ngrams

_MAX_NAME_LENGTH = 100
_BYTES_PER_NGRAM = 8
_BYTES_PER_SEGMENT = 80


class _SubstringSpace(FeatureSpace):
    """A feature is named by the substring of `lengths` that ends at `stops` in the support."""

    substrings: Substrings
    stops: Integers
    lengths: Integers

    def _encode_support(self, support: Samples, job: Job) -> Sequences:
        sequences = self.substrings.encode(support, job)
        self.support, self.offsets = support, sequences.offsets
        self.vocabulary = Vocabulary(sequences)
        self.kind = TextKind(support, self.substrings.analyzer)
        return sequences

    def _encode_new(self, samples: Samples, job: Job) -> Sequences:
        self.kind.check(samples)
        return self.vocabulary.extend(self.substrings.encode(samples, job))

    def spell(self, features: Integers, job: Job) -> list[Any]:
        stops, lengths = self.stops[features], self.lengths[features]
        return self.substrings.spell(self.support, self.offsets, stops, lengths)

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        # One column of random coefficients is a hash of each feature's counts.
        rows = support.rows
        if self.takes_minimum:
            rows = with_values(rows, np.ones(len(rows.values)))
        signatures = np.random.default_rng(0).random(rows.n_samples) @ as_sparse(rows, len(weights))
        shares = self.substrings.weight_of(self.lengths) / np.maximum(support.weights, 1e-300)
        weights = weights * shares
        best = self.substrings.strongest(weights, self.lengths, signatures, n)
        return list(zip(self.spell(best, job), weights[best].tolist(), strict=True))


class NgramSpace(_SubstringSpace, CountedSpace):
    """A sample's occurrences are in order of length, and then of position."""

    def __init__(self, substrings: Substrings) -> None:
        super().__init__(substrings.counting)
        self.substrings = substrings
        self.numbering = NgramNumbering()
        self.range = range(substrings.min_length, (substrings.max_length or 0) + 1)
        self.weight_by_length = substrings.weight_of(np.arange(self.range.stop))

    def _count(self, texts: Sequences, learns: bool, job: Job) -> tuple[Rows, Integers, Integers]:
        size = _BYTES_PER_NGRAM * len(texts.symbols) * self.range[-1]
        require_memory(size, "Listing the n-grams", INDEX_HINT)
        listing = "presence" if self.counting == "presence" else "counts"
        return count_ngrams(texts, self.range, listing, self.numbering, learns, job)

    def learn(self, support: Samples, job: Job) -> Counts:
        rows, self.stops, self.lengths = self._count(self._encode_support(support, job), True, job)
        return Counts(rows, self.weight_by_length[self.lengths])

    def find(self, samples: Samples, job: Job) -> Counts:
        rows, _, lengths = self._count(self._encode_new(samples, job), False, job)
        return Counts(rows, self.weight_by_length[lengths])

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        sequences = self._encode_new(samples, job)
        rows, _, lengths = count_ngrams(
            sequences, self.range, "occurrences", self.numbering, False, job
        )
        return Occurrences(rows.features, rows.starts, self.weight_by_length[lengths])

    def place(self, sample: Samples, features: Ranking, shares: Floats) -> Evidence:
        [tokens] = self.substrings.tokenize(sample)
        by_token = np.zeros(len(tokens))
        for length in (length for length in self.range if length <= len(tokens)):
            of_length, shares = np.split(shares, [len(tokens) - length + 1])
            by_token += np.convolve(of_length, np.full(length, 1 / length))
        return self.substrings.place(sample, features, by_token)


class SegmentSpace(_SubstringSpace):
    """A feature is a state of the support's automaton, whose substrings always occur together.

    A new sample has an entry for each of its `Segments`, and a last one for all that is new in it.
    """

    def __init__(self, substrings: Substrings) -> None:
        self.substrings, self.takes_minimum = substrings, substrings.counting == "intersection"

    def _cut(self, sequences: Sequences, job: Job) -> tuple[NDArray[Any], Integers]:
        """All the samples' segments, and how many each has."""
        tables, size, checked = [np.empty(0, SEGMENT)], 0, 0
        for start, stop in pairwise(sequences.offsets.tolist()):
            tables.append(self.index.segments(sequences.symbols[start:stop], job).table())
            if (size := size + len(tables[-1])) > checked:
                checked = size + size // 4
                require_memory(_BYTES_PER_SEGMENT * checked, "Listing the substrings", INDEX_HINT)
        return np.concatenate(tables), np.array([len(table) for table in tables[1:]], np.int64)

    def _weights_of(self, table: NDArray[Any]) -> Floats:
        return np.asarray(self.weights_up_to[table["length"]] - self.weights_up_to[table["above"]])

    def _values_of(self, table: NDArray[Any]) -> Floats:
        is_counted = self.substrings.counting != "presence"
        return table["count"] * 1.0 if is_counted else np.ones(len(table))

    def learn(self, support: Samples, job: Job) -> Counts:
        sequences = self._encode_support(support, job)
        self.index = self.substrings.index(sequences, job)
        self.weights_up_to = self.substrings.weights_up_to(sequences)
        table, sizes = self._cut(sequences, job)
        table["stop"] += np.repeat(self.offsets[:-1], sizes).astype(np.int32)
        is_kept = self._weights_of(table) > 0
        starts, table = np.append(0, is_kept.cumsum())[np.append(0, sizes.cumsum())], table[is_kept]
        states = np.zeros(len(self.index), SEGMENT)
        states[table["state"]] = table
        shortest = np.maximum(states["above"] + 1, self.substrings.lengths_within(sequences)[0])
        self.lengths = states["length"] if self.substrings.decay == 1 else shortest
        self.shortest = np.minimum(shortest, _MAX_NAME_LENGTH)
        self.stops, self.weights = states["stop"], self._weights_of(states)
        return Counts(full_rows(starts, table["state"], self._values_of(table)), self.weights)

    def find(self, samples: Samples, job: Job) -> Counts:
        sequences, n = self._encode_new(samples, job), len(samples)
        table, sizes = self._cut(sequences, job)
        weights, values = self._weights_of(table), self._values_of(table)
        whole = self.weights[table["state"]]
        portions = np.divide(weights, whole, out=np.zeros(len(table)), where=whole > 0)
        squares = weights * (values if self.takes_minimum else values**2)
        known = np.bincount(np.repeat(np.arange(n), sizes), squares, n)
        unseen = np.maximum(self.substrings.self_values(sequences, job) - known, 0)
        ends = sizes.cumsum()
        features = np.insert(table["state"], ends, len(self.weights) + np.arange(n))
        rows = full_rows(np.append(0, (sizes + 1).cumsum()), features, np.insert(values, ends, 1))
        return Counts(rows, unseen, np.insert(portions, ends, 1))

    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        segments = self.index.segments(self._encode_new(sample, job).symbols, job)
        weights = self._weights_of(segments.table())
        each = np.divide(credits[:-1], weights, out=np.zeros(len(weights)), where=weights > 0)
        return self.substrings.evidence(sample, segments, each, n, job)

    def names(self, features: Integers, job: Job) -> list[str]:
        """By the shortest substring of each, since the longest together can be quadratic."""
        stops, lengths = self.stops[features], self.shortest[features]
        return list(map(spell, self.substrings.spell(self.support, self.offsets, stops, lengths)))
