"""The table of any similarity, and engines that are fed it in blocks."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .._core.gram import Engine, SelfValues
from .._core.gram.builder import fill_rows
from .._core.gram.matrix import ScaledMatrix, check_not_negative
from .._core.runtime import Floats, Integers, Job, require_memory, steps
from .._core.runtime.products import dot_rows
from .._core.samples import Sequences
from .lexicons import Lexicon
from .similarity import Similarities

Similarity: TypeAlias = Callable[[Any, Any], float]

MAX_CALLS = 10**8
_BLOCK_CELLS = 1 << 24
# Self-values need only the similarities within each sample, so small blocks waste the least.
_SELF_BLOCK_WORDS = 256


def check_similarity(similarity: object) -> None:
    if similarity is not None and (not callable(similarity) or isinstance(similarity, type)):
        expected = "None, a function of two tokens, or an object such as VectorSimilarity(vectors)"
        raise TypeError(f"similarity must be {expected}; got {similarity!r}")


def check_calls(n_calls: int, of: str, hint: str) -> None:
    if n_calls > MAX_CALLS:
        raise ValueError(f"That needs {n_calls:,} calls of {of}, over the limit of 10⁸. {hint}")


def checked_result(value: Any, describe_call: Callable[[], str]) -> float:
    if not isinstance(value, Real | np.bool_):
        raise TypeError(f"{describe_call()} gave {value!r}; it must give a number")
    value = value.item() if isinstance(value, np.generic) else value
    if not abs(value) <= sys.float_info.max:
        raise ValueError(f"{describe_call()} gave {value!s:.40}; it must give a finite number")
    return float(value)


class SimilarityTable:
    """The similarities between the words of one vocabulary, by their numbers."""

    def __init__(self, similarity: Similarity, words: Sequence[Any], job: Job) -> None:
        self.similarity, self.words, self.job = similarity, words, job
        self.embedding = similarity._embed(words) if isinstance(similarity, Lexicon) else None

    @cached_property
    def called(self) -> Floats:
        """The whole table of a plain function, which is called once for each pair of words."""
        n, hint = len(self.words), "Use VectorSimilarity, or a smaller vocabulary."
        check_calls(n * (n + 1) // 2, "the similarity", hint)
        require_memory(8 * n * n, "The table of similarities", hint)
        table = np.empty((n, n))
        for i, a in enumerate(self.words):
            table[i, : i + 1] = table[: i + 1, i] = [self._call(a, b) for b in self.words[: i + 1]]
            self.job.check_in()
        return table

    def _call(self, a: Any, b: Any) -> float:
        return checked_result(self.similarity(a, b), lambda: f"similarity({a!r}, {b!r})")

    def block(self, rows: Integers, columns: Integers | slice) -> Floats:
        if self.embedding is None:
            return np.ascontiguousarray(self.called[rows][:, columns])
        dense, other = self.embedding
        values = dot_rows(dense[rows], dense[columns], self.job)
        values += (other[rows] @ other[columns].T).toarray()
        return values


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
        """Yield runs of samples with about this many distinct words, and the words."""
        symbols, offsets = self.sequences.symbols, self.sequences.offsets
        size = len(self.table.words)
        start, seen = 0, set[int]()
        for stop, i in enumerate(samples.tolist(), 1):
            tokens = symbols[offsets[i] : offsets[i + 1]]
            seen.update(tokens[tokens < size].tolist())
            if len(seen) >= n_words or stop == len(samples):
                require_memory(16 * len(seen) * size, "The similarities", "Split the samples.")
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
