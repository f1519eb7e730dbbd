"""One term of a compact model: a trie of n-grams, with a few 8-bit weights at each node."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.features.evidence import Evidence, Ranking, largest
from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.case import Lowercase, convert_case
from .._core.samples.containers import Samples
from .._core.samples.sequences import words
from .._core.samples.vocabulary import locate
from .scoring import NgramTable

COUNTINGS = ("count", "presence", "log")


@dataclass(frozen=True, eq=False)
class Term:
    """The fields are those of the file, which docs/serving.md defines."""

    columns: list[Any]
    lowercase: Lowercase
    analyzer: str
    padded: bool
    counting: str
    normalize: bool
    vocabulary: list[str]
    norm_weights: list[float]
    unknown_weights: list[float]
    scales: list[float]
    # By node, of which the root is 0.
    n_children: Integers
    symbol_gaps: Integers
    norm_codes: Integers
    n_weights: Integers
    # By weight.
    output_gaps: Integers
    values: Integers

    @cached_property
    def table(self) -> NgramTable:
        return NgramTable(self)

    @cached_property
    def _parents(self) -> Integers:
        return np.append([0], np.repeat(np.arange(len(self.n_children)), self.n_children))

    @cached_property
    def _symbols(self) -> Integers:
        return np.append([0], from_gaps(self.symbol_gaps[1:], self.n_children))

    @cached_property
    def _weights(self) -> tuple[Integers, Integers, Floats]:
        """The node, the output and the value of each weight."""
        outputs = from_gaps(self.output_gaps, self.n_weights)
        nodes = np.repeat(np.arange(len(self.n_weights)), self.n_weights)
        return nodes, outputs, self.values.astype(np.int8) * np.take(self.scales, outputs)

    def node_weights(self, output_signs: Floats) -> Floats:
        """Return each node's weights, times the signs and added up."""
        nodes, outputs, values = self._weights
        return np.bincount(nodes, values * output_signs[outputs], len(self.n_weights)) * 1.0

    def nodes_at(self, depth: int) -> range:
        """Return the nodes of the n-grams that have this length."""
        nodes = range(1)
        for _ in range(depth):
            n_children = int(self.n_children[nodes.start : nodes.stop].sum())
            nodes = range(nodes.stop, nodes.stop + n_children)
        return nodes

    def spell(self, node: int) -> str | tuple[str, ...]:
        tokens = []
        while node:
            tokens.append(self.vocabulary[self._symbols[node]])
            node = self._parents[node]
        return tuple(tokens[::-1]) if self.analyzer == "word" else "".join(tokens[::-1])

    def feature_values(self, counts: Floats) -> Floats:
        if self.counting == "log":
            return np.asarray(1 + np.log(counts))
        return counts if self.counting == "count" else np.ones(len(counts))

    def strongest(self, output_signs: Floats, n: int) -> Ranking:
        weights = self.node_weights(output_signs)
        best = np.argsort(-weights, kind="stable")[: min(n, np.count_nonzero(weights > 0))]
        return [(self.spell(node), float(weights[node])) for node in best.tolist()]

    def evidence(self, sample: Samples, output_signs: Floats, n: int) -> Evidence:
        """Split what one text adds to a score over its n-grams, and over its tokens."""
        [text] = convert_case(sample.objects(), self.lowercase)
        tokens = words(text) if self.analyzer == "word" else text
        occurring, _, [scale] = self.table.find([text], Job(1, 0))
        nodes, entries, counts = np.unique(occurring, return_inverse=True, return_counts=True)
        credits = self.node_weights(output_signs)[nodes] * self.feature_values(counts * 1.0) * scale
        credits[nodes < 0] = 0
        best = largest([each for each in zip(nodes, credits.tolist(), strict=True) if each[1]], n)

        padding = int(self.padded and bool(text))
        by_token = np.zeros(len(tokens) + 2 * padding)
        shares = (credits / counts)[entries]
        for length in range(1, min(len(self.unknown_weights), len(by_token)) + 1):
            own, shares = np.split(shares, [len(by_token) - length + 1])
            by_token += np.convolve(own, np.full(length, 1 / length))
        # The padding's share goes to the character beside it.
        beside = np.clip(np.arange(len(by_token)) - padding, 0, len(tokens) - 1)
        shown, positions = locate(sample, tokens, self.analyzer, self.lowercase)
        features = [(self.spell(node), credit) for node, credit in best]
        shares = np.bincount(beside, by_token) * 1.0
        return Evidence(shown, features, positions, shares, tuple(self.columns))


def to_gaps(values: Integers, sizes: Integers) -> Integers:
    """Return how many numbers each value skips, in ascending runs of these sizes."""
    gaps = np.diff(values, prepend=0) - 1
    firsts = (sizes.cumsum() - sizes)[sizes > 0]
    gaps[firsts] = values[firsts]
    return gaps


def from_gaps(gaps: Integers, sizes: Integers) -> Integers:
    sizes = sizes.astype(np.int64)
    totals = np.append(0, np.cumsum(gaps + np.int64(1)))
    return np.asarray(totals[1:] - np.repeat(totals[sizes.cumsum() - sizes], sizes) - 1)
