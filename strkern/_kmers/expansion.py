"""The support of a `Hamming` kernel as a table of every window's weight, where that fits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.expansion import Expansion, FoldedExpansion
from .._core.features.evidence import Evidence, Ranking, largest
from .._core.kernel import Product
from .._core.runtime import Floats, Integers, Job, spans, steps
from .._core.samples import Corpus, Samples, Sequences, Vocabulary
from .._core.samples.encoding import tokenize
from .._core.samples.vocabulary import locate
from .definition import Hamming, WindowTable
from .engines import checked_inverse_norms, self_values
from .table import window_codes

# A support with fewer windows than this share of the table's cells is quicker to compare with.
_LEAST_FILL = 1e-3
_MAX_KEPT_BYTES = 128 << 20
_SYMBOLS_PER_BLOCK = 1 << 22
_CACHED_PAIRS = 1 << 19


def scales_for(hamming: Hamming, sequences: Sequences, samples: Samples, job: Job) -> Floats:
    """Return a factor for each sample; a raw value times its two factors is the kernel's."""
    if not hamming.normalize:
        unit = hamming.factor**0.5 * 2.0 ** min(hamming.shift / 2, 1023)
        return np.full(len(samples), unit)
    if hamming.length > sequences.lengths.max(initial=0):
        return np.zeros(len(samples))
    return checked_inverse_norms(self_values(hamming, sequences, job), samples.name)


def table_product(hamming: Hamming, sequences: Sequences, samples: Samples, job: Job) -> Product:
    windows = WindowTable(hamming, sequences, job)
    scales = scales_for(hamming, sequences, samples, job)
    return lambda coef, job: scales * (windows.matrix @ windows.score_table(coef * scales, job))


@dataclass(eq=False)
class WindowExpansion(Expansion):
    """Scores through kernel rows, and explains by comparing windows."""

    hamming: Hamming
    sequences: Sequences
    _scales: Floats | None = None

    def _scaled(self, coef: Floats, job: Job) -> Floats:
        if self._scales is None:
            self._scales = scales_for(self.hamming, self.sequences, self.support, job)
        return coef * self._scales

    def _encode(self, samples: Samples) -> Sequences:
        """Encode the samples with the support's numbering of symbols."""
        query = self.hamming.encode(Corpus(samples))
        return query if self.hamming.alphabet else Vocabulary(self.sequences).extend(query)

    def _window_weights(self, sequences: Sequences, both_strands: bool) -> Floats:
        """p where each window ends, and 0 where none does."""
        places, hamming = np.arange(len(sequences.symbols)), self.hamming
        starts = np.repeat(sequences.offsets[:-1], sequences.lengths)
        last_gaps = np.maximum.accumulate(np.where(sequences.symbols < 0, places, starts - 1))
        is_whole = places - last_gaps >= hamming.length
        if not both_strands:
            strand_lengths = np.repeat(hamming.strand_lengths(sequences), sequences.lengths)
            is_whole &= places - starts < strand_lengths
        position_weights = hamming.position_weights(sequences)
        return np.asarray(is_whole * (1.0 if position_weights is None else position_weights))

    def _shares(self, coef: Floats, query: Sequences, job: Job) -> Floats:
        """Share each pair of windows' worth among the positions where they agree, or else all."""
        hamming, support, length = self.hamming, self.sequences, self.hamming.length
        x_weights = self._window_weights(support, False) * np.repeat(coef, support.lengths)
        z_weights, width = self._window_weights(query, True), len(query.symbols)
        small = np.min_scalar_type(-max(support.symbols.max(initial=0), query.symbols.max()) - 1)
        x, z, shares = support.symbols.astype(small), query.symbols.astype(small), np.zeros(width)
        # In the flat table of pairs of positions, this step goes along a diagonal.
        step, height = width + 1, _CACHED_PAIRS // width + length
        for start in steps(job, range(0, len(x) - length + 1, height)):
            agree = (x[start : start + height + length - 1, None] == z).ravel()
            matches = np.zeros(len(agree) - (length - 1) * step, np.min_scalar_type(length))
            for offset in np.arange(length) * step:
                matches += agree.view(np.uint8)[offset : offset + len(matches)]
            firsts = np.flatnonzero(matches > length - len(hamming.by_distance))
            i, j = np.divmod(firsts + (length - 1) * step, width)
            n_agreeing = matches[firsts].astype(int)
            worths = x_weights[start + i] * z_weights[j] * hamming.by_distance[length - n_agreeing]
            worths /= np.where(n_agreeing, n_agreeing, length)
            for back in range(length):
                is_sharing = agree[(length - 1 - back) * step :][firsts] | (n_agreeing == 0)
                shares[: width - back] += np.bincount(j, worths * is_sharing, width)[back:]
        return shares

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        hamming, query = self.hamming, self._encode(sample)
        [size], [tokens] = hamming.strand_lengths(query), tokenize(Corpus(sample), "char", False)
        shares: Floats = np.zeros(size)
        if size >= hamming.length:
            both = self._shares(self._scaled(output_signs @ self.coef, job), query, job)
            both *= scales_for(hamming, hamming.encode(Corpus(sample)), sample, job)
            shares = both[:size] + (both[:size:-1] if hamming.two_strands else 0)
        shown, positions = locate(sample, tokens, "char", False)
        return [Evidence(shown, self._strongest_in(tokens, shares, n), positions, shares)]

    def _strongest_in(self, tokens: Sequence[Any], shares: Floats, n: int) -> Ranking:
        """The stretches of a window's length that hold the most of the score, none overlapping."""
        length, totals = self.hamming.length, defaultdict[Any, float](float)
        if len(shares) < length:
            return []
        sums, is_taken = np.convolve(shares, np.ones(length), "valid"), np.zeros(len(shares), bool)
        for start in np.argsort(-np.abs(sums), kind="stable")[: 2 * length * n].tolist():
            if sums[start] and not is_taken[start : start + length].any():
                is_taken[start : start + length] = True
                piece = tokens[start : start + length]
                totals[tuple(piece) if isinstance(piece, list) else piece] += float(sums[start])
        return largest(list(totals.items()), n)

    def _distinct_windows(self) -> Integers:
        """Where each of the support's windows first ends, and a reverse complement not again."""
        support, length = self.sequences, self.hamming.length
        ends = np.flatnonzero(self._window_weights(support, False))
        numbers = self._numbers()
        keys = numbers[ends]
        if self.hamming.two_strands:
            owners = np.searchsorted(support.offsets, ends, "right") - 1
            opposite = support.offsets[owners] + support.offsets[owners + 1] + length - 2 - ends
            keys = np.minimum(keys, numbers[opposite])
        return np.asarray(ends[np.sort(np.unique(keys, return_index=True)[1])])

    def _numbers(self) -> Integers:
        """Number the window that ends at each position, so that equal windows have one number."""
        numbers, covered = self.sequences.symbols.astype(np.int64) + 1, 1
        while covered < self.hamming.length:
            step = min(covered, self.hamming.length - covered)
            pairs = numbers * (numbers.max() + 1) + np.roll(numbers, step)
            numbers, covered = np.unique(pairs, return_inverse=True)[1], covered + step
        return numbers

    def _spell(self, ends: Integers) -> list[Any]:
        """Return the windows that end at `ends`, in the type of the support's samples."""
        vocabulary, length = self.sequences.vocabulary, self.hamming.length
        windows = self.sequences.symbols[ends[:, None] + np.arange(1 - length, 1)].tolist()
        example = self.support.objects()[0]
        join: Any = bytes if isinstance(example, bytes) else tuple
        if self.hamming.alphabet or isinstance(example, str):
            join = "".join
        return [join([vocabulary[symbol] for symbol in window]) for window in windows]

    def strongest(self, output_signs: Floats, n: int, job: Job) -> Ranking:
        if self.hamming.length > self.sequences.lengths.max(initial=0):
            return []
        ends = self._distinct_windows()
        scores = np.zeros(len(ends))
        for block in spans(len(ends), _SYMBOLS_PER_BLOCK // self.hamming.length + 1):
            windows = Samples.of(self._spell(ends[block]), "window")
            scores[block] = self.scores(windows, job) @ output_signs
        best = np.argsort(-scores, kind="stable")[: min(n, np.count_nonzero(scores > 0))]
        return list(zip(self._spell(ends[best]), scores[best].tolist(), strict=True))


class TableExpansion(WindowExpansion, FoldedExpansion):
    """Scores by looking windows up in a table for each output.

    With many outputs the tables are made again for each call, and not kept.
    """

    def fold(self, job: Job) -> "TableExpansion":
        self.windows = WindowTable(self.hamming, self.sequences, job)
        self.scaled, self.tables = self._scaled(self.coef, job), []
        n_bytes = 8 * len(self.coef) * self.hamming.table_cells(self.sequences)
        if len(self.coef) == 1 or n_bytes <= _MAX_KEPT_BYTES:
            self.tables = [self.windows.score_table(row, job) for row in self.scaled]
        return self

    @staticmethod
    def is_applicable(hamming: Hamming, sequences: Sequences) -> bool:
        """Whether a table is worth its size, and an alphabet keeps new samples within it."""
        cells = hamming.table_cells(sequences)
        return hamming.alphabet is not None and cells <= (len(sequences.symbols) + 10) / _LEAST_FILL

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        scores = np.empty((len(samples), len(self.coef)))
        size = 1000
        if len(samples) > size:
            size = int(_SYMBOLS_PER_BLOCK * len(samples) / (samples.bulk() + 1)) + 1
        for block in steps(job, spans(len(samples), size)):
            some = samples.take(block)
            tables = self.tables or (self.windows.score_table(row, job) for row in self.scaled)
            sequences = self._encode(some)
            windows = WindowTable(self.hamming, sequences, job).matrix
            scores[block] = np.transpose([windows @ table for table in tables])
            scores[block] *= scales_for(self.hamming, sequences, some, job)[:, None]
        return scores

    def _numbers(self) -> Integers:
        return np.asarray(self.windows.matrix.indices)

    def _shares(self, coef: Floats, query: Sequences, job: Job) -> Floats:
        """One table for each position of a window, of the pairs that agree there."""
        hamming, windows, length = self.hamming, self.windows, self.hamming.length
        n_pairs = len(self.sequences.symbols) * len(query.symbols)
        if n_pairs / 2 < length * hamming.product_cost(query):
            return super()._shares(coef, query, job)
        weights, counts = self._window_weights(query, True), windows.counts(coef)
        ends, shares = np.flatnonzero(weights), np.zeros(len(weights))
        codes = window_codes(query, length, job)[ends]
        weights, by_distance = weights[ends], hamming.by_distance
        each = by_distance[:length] / (length - np.arange(len(by_distance[:length])))
        for position in range(length):
            table = windows.spread(counts.copy(), each, job, position)
            shares[ends + position + 1 - length] += weights * table[codes]
        if len(by_distance) > length:
            # Windows that agree nowhere share their worth over all positions.
            nowhere = np.append(np.zeros(length), by_distance[length] / length)
            worths = weights * windows.spread(counts, nowhere, job)[codes]
            for back in range(length):
                shares[ends - back] += worths
        return shares
