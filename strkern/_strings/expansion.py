"""Σᵢ coefᵢ k(xᵢ, z) for a substring kernel, in one pass over z however many the xᵢ are.

Each state of the support's automaton has the sum of the coefficients, times its substrings' counts.
A position of z is worth all the suffixes of its match: bases[state] + sums[state] · their weight.
Under presence, the suffixes that a text has had before are taken off again. Unlike explicit
features, this stays linear in a support of near copies.
"""

from typing import Any

import numpy as np
from scipy import sparse

from .._core.expansion import FoldedExpansion
from .._core.features.evidence import Evidence, Ranking
from .._core.features.terms import inverse_norms
from .._core.runtime import Floats, Integers, Job, require_memory, spans, steps
from .._core.samples import Samples, Sequences, Vocabulary
from .._core.samples.vocabulary import TextKind
from .automaton import SubstringIndex
from .definition import INDEX_BYTES_PER_SYMBOL, INDEX_HINT, Substrings

_SAMPLES_PER_BLOCK = 2048


class SubstringExpansion(FoldedExpansion):
    def __init__(
        self, kernel: Any, support: Samples, coef: Floats, index: SubstringIndex, job: Job
    ) -> None:
        super().__init__(kernel, support, coef)
        require_memory(len(index) * (32 * len(coef) + 24), "Weighing the substrings", INDEX_HINT)
        self.substrings: Substrings = kernel._substrings
        self.index, self.vocabulary = index, Vocabulary(index.support)
        self.kind = TextKind(support, self.substrings.analyzer)
        self.weights_up_to = self.substrings.weights_up_to(index.support)
        if self.substrings.normalize:
            coef = coef * self._scales(index.support, job)
        self.sums = self._sum_by_state(coef.T, job)
        links, lengths, _ = index.states()
        self.bases = (self.sums[links] - self.sums) * self.weights_up_to[lengths[links], None]
        index.accumulate(self.bases, upward=False)

    def _scales(self, texts: Sequences, job: Job) -> Floats:
        if self.substrings.normalize:
            return inverse_norms(self.substrings.self_values(texts, job))
        return np.full(texts.n_samples, self.substrings.unit)

    def _matches(self, texts: Sequences, job: Job) -> tuple[Any, Integers]:
        """Return the signs of the texts' matches as a matrix by state, and its entries' lengths."""
        require_memory(INDEX_BYTES_PER_SYMBOL // 2 * len(texts.symbols), "Reading the samples", "")
        states, lengths = self.index.matches(texts, self.substrings.counting == "presence", job)
        signs = np.ones(states.shape)
        signs[:, 1:] = -1
        starts = (texts.offsets * states.shape[1]).astype(sparse.get_index_dtype(maxval=signs.size))
        shape = texts.n_samples, len(self.index)
        return sparse.csr_array((signs.ravel(), states.ravel(), starts), shape), lengths.ravel()

    def _sum_by_state(self, by_sample: Floats, job: Job) -> Floats:
        sums = np.ascontiguousarray(self._matches(self.index.support, job)[0].T @ by_sample)
        self.index.accumulate(sums, upward=True)
        return sums

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        self.kind.check(samples)
        scores = np.empty((len(samples), len(self.coef)))
        for block in steps(job, spans(len(samples), _SAMPLES_PER_BLOCK)):
            texts = self.substrings.encode(samples.take(block))
            matches, lengths = self._matches(self.vocabulary.extend(texts), job)
            bases = matches @ self.bases
            matches.data *= self.weights_up_to[lengths]
            scores[block] = (bases + matches @ self.sums) * self._scales(texts, job)[:, None]
        return scores

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        texts = self.substrings.encode(sample)
        segments = self.index.segments(self.vocabulary.translate(texts).symbols, job)
        table = segments.table()
        credits = self.sums[table["state"]] @ output_signs * self._scales(texts, job)
        if self.substrings.counting == "count":
            credits *= table["count"]
        return [self.substrings.evidence(sample, segments, credits, n, job)]

    def strongest(self, output_signs: Floats, n: int, job: Job) -> Ranking:
        substrings, sequences = self.substrings, self.index.support
        links, longest, stops = self.index.states()
        shortest = np.maximum(longest[links] + 1, substrings.lengths_within(sequences)[0])
        lengths = longest if substrings.decay == 1 else shortest
        weights = self.sums @ output_signs * substrings.weight_of(lengths) * (shortest <= longest)
        # Sums of whole numbers are exact in any order.
        random = np.random.default_rng(0).integers(2**36, size=(len(self.support), 1))
        signatures = np.where(shortest <= longest, self._sum_by_state(random * 1.0, job)[:, 0], -1)
        best = substrings.strongest(weights, lengths, signatures, n)
        names = substrings.spell(self.support, sequences.offsets, stops[best], lengths[best])
        unit = substrings.unit ** (0.5 if substrings.normalize else 1)
        return list(zip(names, (weights[best] * unit).tolist(), strict=True))
