"""The third stage: a term's candidates as a trie, from which the file's arrays are cut."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._compact.term import Term, to_gaps
from ..._core.runtime.types import Floats, Integers
from .ngrams import Ngrams
from .primal import Candidates

_NORM_LEVELS_PER_OCTAVE = 2
_MAX_VALUE = 127


@dataclass(eq=False)
class Trie:
    """The nodes are in the file's order, from the root, and the candidates' features are nodes.

    A node's importance is the greatest of any weight at or below it.
    """

    ngrams: Ngrams
    candidates: Candidates
    vocabulary: list[str]
    parents: Integers
    symbols: Integers
    importances: Floats
    norm_codes: Integers
    norm_weights: list[float]

    @classmethod
    def of(cls, ngrams: Ngrams, candidates: Candidates, mean_weights: Floats) -> Self:
        space, numbers = ngrams.space, ngrams.statistics.numbers
        prefixes, symbols = space.numbering.spellings().T
        by_number = np.zeros(len(numbers), np.float32)
        np.maximum.at(by_number, candidates.features, candidates.importances)
        importances = by_number[numbers]
        levels = []
        for length in range(space.range[-1], 0, -1):
            levels.append(level := np.flatnonzero((space.lengths == length) & (importances > 0)))
            if length > 1:
                np.maximum.at(importances, prefixes[level], importances[level])

        # In sorted order, the vocabulary says nothing of the order of the training texts.
        tokens = list(space.vocabulary.numbers)
        order = sorted(np.unique(symbols[importances > 0]).tolist(), key=tokens.__getitem__)
        ranks = np.zeros(len(tokens), np.int64)
        ranks[order] = np.arange(len(order))
        # The prefix of a single symbol is -1, and so finds the root at this array's end.
        nodes = np.zeros(len(numbers) + 1, np.int32)
        features = np.empty(0, np.int64)
        for level in reversed(levels):
            level = level[
                np.argsort(nodes[prefixes[level]] * np.int64(len(order)) + ranks[symbols[level]])
            ]
            nodes[level] = 1 + len(features) + np.arange(len(level))
            features = np.append(features, level)
        node_of_number = np.empty_like(numbers)
        node_of_number[numbers] = nodes[:-1]
        candidates = candidates._replace(features=node_of_number[candidates.features])
        # The candidates of one feature are already in the order of their outputs.
        in_order = np.argsort(candidates.features, kind="stable")
        mean_weights = mean_weights[numbers]
        norm_weights, norm_codes = _quantize_norms(mean_weights[features])
        return cls(
            ngrams,
            candidates.take(in_order),
            [tokens[symbol] for symbol in order],
            np.append([0], nodes[prefixes[features]]),
            np.append([0], ranks[symbols[features]]),
            np.append([np.inf], importances[features]),
            np.append([0], norm_codes),
            norm_weights,
        )

    def cut(self, bar: float) -> "Trie":
        """Return the part whose importance is above the bar."""
        is_kept = self.importances > bar
        is_kept[0] = True
        nodes = is_kept.cumsum(dtype=np.int32) - 1
        candidates = self.candidates.take(np.flatnonzero(self.candidates.importances > bar))
        symbols = self.symbols[is_kept]
        is_used = np.bincount(symbols[1:], minlength=len(self.vocabulary) + 1) > 0
        return Trie(
            self.ngrams,
            candidates._replace(features=nodes[candidates.features]),
            [self.vocabulary[symbol] for symbol in np.flatnonzero(is_used).tolist()],
            nodes[self.parents[is_kept]],
            (is_used.cumsum() - is_used)[symbols],
            self.importances[is_kept],
            self.norm_codes[is_kept],
            self.norm_weights,
        )

    def to_term(self, units: Floats) -> Term:
        """Return the term with 8-bit weights. Each output's are multiplied by its unit."""
        nodes, outputs, weights, *_ = self.candidates
        peaks = np.zeros(len(units), np.float32)
        np.maximum.at(peaks, outputs, np.abs(weights))
        steps = np.where(peaks > 0, peaks, 1) / _MAX_VALUE
        n_children = np.bincount(self.parents[1:], minlength=len(self.parents))
        n_weights = np.bincount(nodes, minlength=len(self.parents))
        substrings = self.ngrams.space.substrings
        lowercase = substrings.lowercase
        is_damped = self.ngrams.params is not None and substrings.counting == "count"
        return Term(
            columns=self.ngrams.term.columns,
            lowercase=lowercase if isinstance(lowercase, str) else bool(lowercase),
            analyzer=str(substrings.analyzer),
            padded=substrings.padded,
            counting="log" if is_damped else substrings.counting,
            normalize=substrings.normalize,
            vocabulary=self.vocabulary,
            norm_weights=self.norm_weights,
            unknown_weights=_rounded(self.ngrams.unseen_weights),
            scales=_rounded(steps * units * self.ngrams.factor),
            n_children=n_children.astype(np.int32),
            symbol_gaps=np.append([0], to_gaps(self.symbols[1:], n_children)).astype(np.int32),
            norm_codes=self.norm_codes.astype(np.int32),
            n_weights=n_weights.astype(np.int32),
            output_gaps=to_gaps(outputs, n_weights).astype(np.int32),
            values=np.rint(weights / steps[outputs]).astype(np.int32) & 255,
        )


def _rounded(numbers: Floats) -> list[float]:
    return [float(f"{number:.4g}") for number in numbers.tolist()]


def _quantize_norms(weights: Floats) -> tuple[list[float], Integers]:
    """Return a few levels, of which the first is 0, and the nearest for each weight."""
    with np.errstate(divide="ignore"):
        exponents = np.log2(weights) * _NORM_LEVELS_PER_OCTAVE
    top = np.ceil(exponents.max(initial=0))
    codes = np.where(exponents > top - 254, top + 1 - np.rint(exponents), 0).astype(np.int32)
    levels = 2 ** ((top - np.arange(codes.max(initial=0))) / _NORM_LEVELS_PER_OCTAVE)
    return [0.0, *_rounded(levels)], codes
