"""A native engine whose symbols match by degrees, fed its similarities a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.gram.builder import Engine, SelfValues, fill_rows
from .._core.gram.matrix import ScaledMatrix, check_not_negative
from .._core.runtime.machine import require_memory
from .._core.runtime.progress import steps
from .._core.runtime.types import Floats, Integers
from .._core.samples.sequences import Sequences
from .base import SimilarityTable
from .similarity import Similarities

_BLOCK_CELLS = 1 << 24
# Self-values need only the similarities within each sample, so small blocks waste the least.
_SELF_BLOCK_WORDS = 256


@dataclass(eq=False)
class SmoothedMatrix(ScaledMatrix):
    """The matrix of an engine whose symbols match by their similarity.

    The table's words are the first symbols of `sequences`; any others match exactly.
    """

    sequences: Sequences
    table: SimilarityTable
    make_pairwise: Callable[[Similarities], Engine]
    make_engine: Callable[[Similarities], Engine]

    def _blocks(self, samples: Integers, n_words: int) -> Iterator[tuple[slice, Integers]]:
        """Runs of samples with about this many distinct words, and the words."""
        symbols, offsets = self.sequences.symbols, self.sequences.offsets
        size = len(self.table.words)
        start, seen = 0, set[int]()
        for stop, i in enumerate(samples.tolist(), 1):
            tokens = symbols[offsets[i] : offsets[i + 1]]
            seen.update(tokens[tokens < size].tolist())
            if len(seen) >= n_words or stop == len(samples):
                n_bytes = 16 * len(seen) * size
                require_memory(n_bytes, "A block of similarities", "Split the samples.")
                yield slice(start, stop), np.array(sorted(seen), int)
                start, seen = stop, set()

    def find_self_values(self) -> SelfValues:
        values, samples = SelfValues(np.zeros(len(self.corpus))), np.arange(len(self.corpus))
        for block, words in self._blocks(samples, _SELF_BLOCK_WORDS):
            within = np.zeros((len(words), len(self.table.words)))
            within[:, words] = self.table.block(words, words)
            make_engine = partial(self.make_pairwise, Similarities(words, within))
            values.compute(make_engine, samples[block], self.job)
        if self.normalize:
            check_not_negative(values.signs(), self.corpus)
        return values

    def fill(self, rows: Integers, out: Floats, lower: bool) -> None:
        blocks = list(self._blocks(rows, _BLOCK_CELLS // (len(self.table.words) + 1)))
        for block, words in steps(self.job, blocks):
            similarities = Similarities(words, self.table.block(words, slice(None)))
            make_engine = partial(self.make_engine, similarities)
            fill_rows(make_engine, self.scaling, rows[block], out[block], lower, self.job)

    def find_pair_values(self) -> SelfValues:
        values, n = SelfValues(np.zeros(len(self.corpus))), self.corpus.n_columns
        for block, words in self._blocks(np.arange(2 * n), len(self.table.words) + 1):
            similarities = Similarities(words, self.table.block(words, slice(None)))
            rows = np.arange(2 * n)[block][n:]
            values.compute(partial(self.make_pairwise, similarities), rows, self.job, n)
        return values
