"""A substring kernel's support as one weighted automaton."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._kernels.limits import MAX_CELLS
from .._kernels.substring_engines import weights_up_to
from .._kernels.substrings import SubstringKernel
from .._machine import require_memory
from .._native.gram import SelfValues
from .._native.job import Job
from .._native.sequences import Sequences
from .._native.substring_automaton import StreamedSubstrings
from .._native.substring_index import SubstringIndex
from .._parameters import COUNTINGS
from .._structures.encoding import encode_tokens, tokenize
from .._structures.samples import Corpus, Samples
from .._typing import Floats
from .base import Evidence, FoldedExpansion, Ranking, inverse_norms, largest
from .vocabulary import TextKind, Vocabulary, locate

MAX_FEATURE_SYMBOLS = 10**8

_BYTES_A_SYMBOL = 150
_ROUNDING = 1e-12
_CURE = "Use fewer support samples, or a smaller max_length."


def _encode(kernel: SubstringKernel, samples: Samples) -> tuple[list[Sequence[Any]], Sequences]:
    corpus = Corpus(samples)
    tokens = tokenize(corpus, kernel.analyzer, kernel.lowercase)
    return tokens, encode_tokens(corpus, tokens)


def _weights(kernel: SubstringKernel, sequences: Sequences) -> Floats:
    return weights_up_to(*kernel._lengths_within(sequences), float(kernel.decay))


def _index(kernel: SubstringKernel, sequences: Sequences, job: Job) -> SubstringIndex:
    require_memory(_BYTES_A_SYMBOL * len(sequences.symbols), "Indexing the substrings", _CURE)
    counting = COUNTINGS.index(kernel.counting)
    return SubstringIndex(sequences, _weights(kernel, sequences), counting, job)


def _spell(tokens: Sequence[Any], stop: int, length: int) -> Any:
    piece = tokens[stop - length : stop]
    return tuple(piece) if isinstance(piece, list) else piece


def count_substrings(kernel: SubstringKernel, sample: Samples, job: Job) -> dict[Any, int]:
    [tokens], sequences = _encode(kernel, sample)
    table = _index(kernel, sequences, job).segments(sequences.symbols, job).table()
    table["above"] = np.maximum(table["above"], kernel._lengths_within(sequences)[0] - 1)
    table = table[table["length"] > table["above"]]
    above, longest = table["above"].astype(float), table["length"].astype(float)
    if (size := ((longest - above) * (longest + above + 1) / 2).sum()) > MAX_FEATURE_SYMBOLS:
        raise ValueError(
            f"The features of x hold {size:.2g} symbols, over the limit of 10⁸. Set max_length"
        )
    return {
        _spell(tokens, stop, length): count
        for above, longest, count, stop in table[["above", "length", "count", "stop"]].tolist()
        for length in range(above + 1, longest + 1)
    }


class SubstringExpansion(FoldedExpansion):
    """As in the engines, weights are in units of decay^min_length."""

    def __init__(self, kernel: SubstringKernel, support: Samples, coef: Floats, job: Job) -> None:
        super().__init__(kernel, support, coef)
        sequences = _encode(kernel, support)[1]
        self.vocabulary, self.kind = Vocabulary(sequences), TextKind(support)
        self.offsets, self.weights = sequences.offsets, _weights(kernel, sequences)
        self.min_length = kernel._lengths_within(sequences)[0]
        self.unit = float(kernel.decay) ** self.min_length
        self.index = _index(kernel, sequences, job)
        require_memory(len(self.index) * (16 * len(coef) + 24), "Weighing the substrings", _CURE)
        if kernel.normalize:
            values, counting = SelfValues(np.zeros(len(support))), COUNTINGS.index(kernel.counting)
            make_engine = partial(StreamedSubstrings, sequences, self.weights, counting)
            values.compute(make_engine, np.arange(len(support)), job)
            coef = coef * inverse_norms(values.scaled())
        signatures = np.random.default_rng(0).integers(2**64, size=len(support), dtype=np.uint64)
        self.index.weigh(np.ascontiguousarray(coef.T), signatures, job)

    def _score(self, own: Sequences, job: Job) -> tuple[Floats, Floats]:
        """Raw scores, and what each sample's are multiplied by."""
        kernel, make_engine = self.kernel, None
        reaches_limit = len(self.weights) - 1 == kernel.max_length
        weights = self.weights if reaches_limit else _weights(kernel, own)
        if kernel.normalize and kernel.counting == "count":
            make_engine = partial(StreamedSubstrings, own, weights, 0)
        require_memory(_BYTES_A_SYMBOL * int(own.lengths.max(initial=0)), "Reading a sample", "")
        symbols = self.vocabulary.numbers_of(own)[own.symbols]
        scores, values = self.index.score(own, symbols, weights, make_engine, job)
        scales = inverse_norms(values) if kernel.normalize else np.full(len(values), self.unit)
        return scores, scales

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        self.kind.check(samples)
        scores, scales = self._score(_encode(self.kernel, samples)[1], job)
        scores *= scales[:, None]
        return scores

    def _weight_by_length(self) -> Floats:
        beyond = np.arange(len(self.weights)) - self.min_length
        return np.where(beyond < 0, 0, float(self.kernel.decay) ** np.abs(beyond))

    def evidence(self, sample: Samples, side: Floats, n: int, job: Job) -> list[Evidence]:
        [tokens], own = _encode(self.kernel, sample)
        segments = self.index.segments(self.vocabulary.translate(own).symbols, job)
        table, by_length = segments.table(), self._weight_by_length()
        if (table["length"] - table["above"]) @ table["count"].astype(float) > MAX_CELLS:
            raise ValueError("x shares over 10¹² substrings with the support. Set max_length")
        credits = self.index.credits(segments) @ side * self._score(own, job)[1][0]
        by_symbol = by_length / np.maximum(np.arange(len(by_length)), 1)
        shares = segments.spread(credits / table["count"], by_symbol, job)

        shortest = np.maximum(table["above"] + 1, self.min_length)
        peaks = np.abs(credits) * by_length[shortest] * (shortest <= table["length"])
        best = np.lexsort((-table["length"], -peaks))[: min(n, np.count_nonzero(peaks))]
        found = [
            ((int(table["stop"][i]), length), float(credits[i] * by_length[length]))
            for i in best
            for length in self._strongest_first(shortest[i], table["length"][i])[:n]
        ]
        features = [(_spell(tokens, *place), value) for place, value in largest(found, n)]
        shown, positions = locate(sample, tokens, self.kernel)
        return [Evidence(shown, features, positions, shares)]

    def _strongest_first(self, shortest: int, longest: int) -> range:
        """Of equally strong substrings, the longest says the most."""
        return range(shortest, longest + 1)[:: -1 if self.kernel.decay == 1 else 1]

    def strongest(self, side: Floats, n: int, job: Job) -> Ranking:
        above, longest, stops, signatures, sums = self.index.states()
        states = np.flatnonzero(longest > np.maximum(above, self.min_length - 1))
        shortest = np.maximum(above[states] + 1, self.min_length)
        lengths = longest[states] if self.kernel.decay == 1 else shortest
        weights = (sums @ side)[states] * self._weight_by_length()[lengths]
        # Substrings with one signature differ in their sums by rounding alone.
        order = np.lexsort((-lengths if self.kernel.decay == 1 else lengths, signatures[states]))
        firsts = order[np.unique(signatures[states][order], return_index=True)[1]]
        firsts = firsts[weights[firsts] > _ROUNDING * np.abs(weights).max(initial=0)]
        unit, ranking = self.unit ** (0.5 if self.kernel.normalize else 1), []
        for i in firsts[np.argsort(-weights[firsts], kind="stable")[:n]]:
            owner = np.searchsorted(self.offsets, stops[states[i : i + 1]]) - 1
            [tokens] = _encode(self.kernel, self.support.take(owner))[0]
            feature = _spell(tokens, stops[states[i]] - self.offsets[owner[0]], lengths[i])
            ranking.append((feature, float(weights[i] * unit)))
        return ranking
