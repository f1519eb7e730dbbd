"""One term of a linear model: a trie of n-grams, with a few whole weights at each node."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core.features.evidence import Evidence, Predicate, largest
from .._core.runtime import Floats, Integers, Job
from .._core.samples import Samples
from .._core.samples.cells import value_finder
from .._core.samples.vocabulary import locate
from .reader import Reader, Tokens, stored_token
from .scoring import NgramTable

COUNTINGS = ("count", "presence", "log")


@dataclass(frozen=True, eq=False)
class Term:
    """docs/formats.md defines the score. The nodes are in breadth-first order, from the root, 0.

    Attributes
    ----------
    counts_unknown
        Whether an unknown n-gram's repeats count in the norm as a known one's do, and not apart.
    unknown_weights, scales
        An unknown n-gram's weight in the norm, by length from 1, and each output's unit.
    parents, symbols, norm_weights, frequencies
        By node: its prefix, its last token in `vocabulary`, its weight in the norm, and how many
        training samples have it. A compact model's frequencies are all 0.
    starts, outputs, values
        The weights, as a CSR matrix with a row for each node.
    """

    reader: Reader
    counting: str
    normalize: bool
    counts_unknown: bool
    vocabulary: list[Any]
    unknown_weights: list[float]
    scales: list[float]
    parents: Integers
    symbols: Integers
    norm_weights: Floats
    frequencies: Integers
    starts: Integers
    outputs: Integers
    values: Integers

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def table(self) -> NgramTable:
        return NgramTable(self)

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {token: number for number, token in enumerate(self.vocabulary)}

    @cached_property
    def _find_category(self) -> Callable[[Any], Any]:
        return value_finder(self.vocabulary)

    @property
    def nodes(self) -> Integers:
        """The node of each weight."""
        return np.repeat(np.arange(len(self.parents), dtype=np.int32), np.diff(self.starts))

    def levels(self) -> list[slice]:
        """Return the nodes of each length of n-gram, from 1."""
        stops = [1]
        for _ in self.unknown_weights:
            stops.append(int(np.searchsorted(self.parents, np.int32(stops[-1]))))
        return list(map(slice, stops[:-1], stops[1:]))

    def read(self, samples: Samples, converted: dict[Any, Any]) -> Any:
        """Return what the scorer takes: texts, or the numbers, offsets and amounts of tokens.

        `converted` keeps the texts for other terms that read the same column in the same case.
        """
        reader = self.reader
        if reader.reads_texts and reader.sample_type != "bytes":
            key = repr(reader.columns), reader.lowercase
            converted[key] = converted.get(key) or reader.texts(reader.column(samples))
            if converted[key] is not None:
                return converted[key]
        return self._numbered(self._tokens(reader.column(samples)))[:3]

    def _tokens(self, cells: Samples) -> Tokens:
        return self.reader.tokens(cells, self.normalize and self.counting != "presence")

    def _numbered(self, tokens: Tokens) -> Tokens:
        """Number the tokens as the vocabulary does, and any others after those."""
        known = self._numbers
        names = [name if type(name) is str else stored_token(name) for name in tokens.names]
        if self.reader.kind == "category":
            names = [name if name in known else self._find_category(name) for name in names]
        unseen = count(len(self.vocabulary))
        numbers = [known[name] if name in known else next(unseen) for name in names]
        return tokens._replace(numbers=np.array(numbers, np.int32)[tokens.numbers])

    def pruned(self, is_kept: NDArray[np.bool_]) -> Self:
        """Return the term with only these weights, and the nodes that lead to them."""
        n_weights = np.diff(np.concatenate([[0], is_kept.cumsum()])[self.starts])
        is_used = n_weights > 0
        is_used[0] = True
        for level in reversed(self.levels()):
            is_used[self.parents[level][is_used[level]]] = True
        symbols = self.symbols[is_used]
        has_token = np.bincount(symbols[1:], minlength=len(self.vocabulary) + 1) > 0
        return replace(
            self,
            vocabulary=[self.vocabulary[symbol] for symbol in np.flatnonzero(has_token).tolist()],
            parents=(is_used.cumsum(dtype=np.int32) - 1)[self.parents[is_used]],
            symbols=(has_token.cumsum(dtype=np.int32) - has_token)[symbols],
            norm_weights=self.norm_weights[is_used],
            frequencies=self.frequencies[is_used],
            starts=np.concatenate([[0], n_weights[is_used].cumsum()]),
            outputs=self.outputs[is_kept],
            values=self.values[is_kept],
        )

    def _node_weights(self, nodes: Integers, output_signs: Floats) -> Floats:
        """Return these nodes' weights, times the signs and added up."""
        sizes = self.starts[nodes + 1] - self.starts[nodes]
        owners = np.repeat(np.arange(len(nodes)), sizes)
        entries = np.arange(len(owners)) + (self.starts[nodes] - sizes.cumsum() + sizes)[owners]
        weights = self.values[entries] * (output_signs * self.scales)[self.outputs[entries]]
        return np.bincount(owners, weights, len(nodes)).astype(float)

    def ngram(self, node: int) -> list[Any]:
        tokens = []
        while node:
            tokens.append(self.vocabulary[self.symbols[node]])
            node = self.parents[node]
        return tokens[::-1]

    def _feature(self, node: int) -> Any:
        """Return a node as a person would read it."""
        tokens = self.ngram(node)
        kind = self.reader.kind
        if kind == "number":
            return Predicate.of_knots(self.reader.knots)[tokens[0]]
        if kind != "sequence":
            return Predicate.of_category(tokens[0]) if kind == "category" else tokens[0]
        if self.reader.sample_type == "bytes":
            return bytes(tokens)
        is_text = self.reader.sample_type == "str" and self.reader.analyzer == "char"
        return "".join(map(str, tokens)) if is_text else tuple(tokens)

    def strongest(self, output_signs: Floats, n: int) -> Evidence:
        """Return the features with the n largest positive weights."""
        weights = self._node_weights(np.arange(len(self.parents)), output_signs)
        # Of equal weights, the longer n-gram comes first.
        order = np.argsort(weights, kind="stable")[::-1][: np.count_nonzero(weights > 0)]
        listed: dict[Any, tuple[Any, float]] = {}
        for node in order:
            if len(listed) == n:
                break
            # Substrings that always occur together have equal weights in every output.
            is_ngram = self.reader.kind == "sequence" and self.frequencies[node] > 0
            values = self.values[self.starts[node] : self.starts[node + 1]].tobytes()
            key = (self.frequencies[node], values) if is_ngram else node
            listed.setdefault(key, (self._feature(node), float(weights[node])))
        return Evidence(None, list(listed.values()), [], np.empty(0))

    def evidence(self, sample: Samples, output_signs: Floats, n: int) -> Evidence:
        """Split what one sample adds to a score over its n-grams, and over its tokens."""
        cell = self.reader.column(sample)
        tokens = self._tokens(cell)
        occurring, _, [scale] = self.table.find(self._numbered(tokens)[:3], Job(1, 0))
        amounts = np.ones(len(occurring)) if tokens.amounts is None else tokens.amounts
        nodes, entries = np.unique(np.maximum(occurring, 0), return_inverse=True)
        counts = np.bincount(entries, amounts).astype(float)
        damped = np.minimum(counts, 1) + np.log(np.maximum(counts, 1))
        values = {"count": counts, "presence": 1, "log": damped}[self.counting]
        credits = self._node_weights(nodes, output_signs) * values * scale
        best = largest([each for each in zip(nodes, credits.tolist(), strict=True) if each[1]], n)
        features = [(self._feature(node), credit) for node, credit in best]
        if self.reader.kind in ("category", "number"):
            return Evidence(cell.rows(), features, [0], credits.sum(keepdims=True))

        by_token = np.zeros(len(tokens.numbers))
        shares = (credits / counts)[entries] * amounts
        for length in range(1, min(len(self.unknown_weights), len(by_token)) + 1):
            of_length, shares = np.split(shares, [len(by_token) - length + 1])
            by_token += np.convolve(of_length, np.full(length, 1 / length))
        # The padding's share goes to the character beside it.
        padding = int(self.reader.padded and isinstance(cell.data[0], str) and len(by_token) > 0)
        names = [tokens.names[i] for i in tokens.numbers[padding : len(by_token) - padding]]
        beside = np.clip(np.arange(len(by_token)) - padding, 0, len(names) - 1)
        shown, positions = locate(cell, names, self.reader.analyzer, self.reader.lowercase)
        return Evidence(shown, features, positions, np.bincount(beside, by_token).astype(float))
