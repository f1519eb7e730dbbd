"""A substring kernel's support as one weighted automaton."""

from functools import partial
from typing import Any

import numpy as np

from .._core.expansion import FoldedExpansion
from .._core.features.evidence import Evidence, Ranking
from .._core.features.terms import inverse_norms
from .._core.runtime.job import Job
from .._core.runtime.machine import require_memory
from .._core.runtime.types import Floats
from .._core.samples.containers import Samples
from .._core.samples.sequences import Sequences
from .._core.samples.vocabulary import TextKind, Vocabulary
from .definition import INDEX_BYTES_PER_SYMBOL, INDEX_HINT, Substrings
from .substring_index import SubstringIndex
from .substring_pairs import StreamedSubstrings


class SubstringExpansion(FoldedExpansion):
    def __init__(
        self, kernel: Any, support: Samples, coef: Floats, index: SubstringIndex, job: Job
    ) -> None:
        super().__init__(kernel, support, coef)
        self.substrings: Substrings = kernel._substrings
        self.index, sequences = index, index.support
        self.vocabulary, self.kind = (
            Vocabulary(sequences),
            TextKind(support, self.substrings.analyzer),
        )
        self.offsets, self.weights = sequences.offsets, self.substrings.weights_up_to(sequences)
        self.min_length = self.substrings.lengths_within(sequences)[0]
        size = len(self.index) * (16 * len(coef) + 24)
        require_memory(size, "Weighing the substrings", INDEX_HINT)
        if self.substrings.normalize:
            coef = coef * inverse_norms(self.substrings.self_values(sequences, job))
        signatures = np.random.default_rng(0).integers(2**64, size=len(support), dtype=np.uint64)
        self.index.weigh(np.ascontiguousarray(coef.T), signatures, job)

    def _score(self, own: Sequences, job: Job) -> tuple[Floats, Floats]:
        """Raw scores, and what each sample's are multiplied by."""
        substrings, make_engine = self.substrings, None
        reaches_limit = len(self.weights) - 1 == substrings.max_length
        weights = self.weights if reaches_limit else substrings.weights_up_to(own)
        if substrings.normalize and substrings.counting == "count":
            make_engine = partial(StreamedSubstrings, own, weights, 0)
        size = INDEX_BYTES_PER_SYMBOL * int(own.lengths.max(initial=0))
        require_memory(size, "Reading a sample", "")
        symbols = self.vocabulary.numbers_of(own)[own.symbols]
        scores, values = self.index.score(own, symbols, weights, make_engine, job)
        if substrings.normalize:
            return scores, inverse_norms(values)
        return scores, np.full(len(values), substrings.unit)

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        self.kind.check(samples)
        scores, scales = self._score(self.substrings.encode(samples), job)
        scores *= scales[:, None]
        return scores

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        own = self.substrings.encode(sample)
        segments = self.index.segments(self.vocabulary.translate(own).symbols, job)
        credits = self.index.credits(segments) @ output_signs * self._score(own, job)[1][0]
        return [self.substrings.evidence(sample, segments, credits, n, job)]

    def strongest(self, output_signs: Floats, n: int, job: Job) -> Ranking:
        substrings, (above, longest, stops, signatures, sums) = self.substrings, self.index.states()
        states = np.flatnonzero(longest > np.maximum(above, self.min_length - 1))
        shortest = np.maximum(above[states] + 1, self.min_length)
        lengths = longest[states] if substrings.decay == 1 else shortest
        weights = (sums @ output_signs)[states] * substrings.weight_of(lengths)
        best = substrings.strongest(weights, lengths, signatures[states], n)
        names = substrings.spell(self.support, self.offsets, stops[states[best]], lengths[best])
        unit = substrings.unit ** (0.5 if substrings.normalize else 1)
        return list(zip(names, (weights[best] * unit).tolist(), strict=True))
