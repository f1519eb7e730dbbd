"""A kernel that weighs pairs of windows by their Hamming distance, apart from any engine.

The weights are exact numbers. An ambiguity code becomes a gap, which no window spans.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import accumulate, takewhile
from math import comb, exp, log, log2
from typing import Any

import numpy as np
from scipy import sparse

from .._core.gram.matrix import Factors
from .._core.runtime import Floats, Integers, Job, fits_in_memory
from .._core.samples import Corpus, Sequences
from .._core.samples.encoding import encode_sequences
from .table import convolve, window_codes

GAP = -1
_FOREIGN = -2
# Symbols, then ambiguity codes. A base's complement stands as far from the other end.
ALPHABETS = {
    "dna": ("ACGT", "NRYSWKMBDHV"),
    "rna": ("ACGU", "NRYSWKMBDHV"),
    "protein": ("ACDEFGHIKLMNPQRSTVWY", "XBZJUO*"),
}
MAX_TABLE_CELLS = 1 << 26
_EXACT_BITS = 850


def symbols_of(alphabet: str) -> str:
    return ALPHABETS[alphabet][0] if alphabet in ALPHABETS else "".join(dict.fromkeys(alphabet))


def encode_over(corpus: Corpus, alphabet: str | None) -> Sequences:
    sequences = encode_sequences(corpus, "char", lowercase=False)
    if alphabet is None:
        return sequences
    symbols, ambiguous = symbols_of(alphabet), ALPHABETS.get(alphabet, ("", ""))[1]
    codes = {symbol: code for code, symbol in enumerate(symbols)} | dict.fromkeys(ambiguous, GAP)
    if alphabet in ALPHABETS:
        codes |= {symbol.lower(): code for symbol, code in codes.items()}
    # The tokens of a bytes sample are numbers.
    tokens = [chr(t) if type(t) is int and 0 <= t < 256 else t for t in sequences.vocabulary]
    by_token = np.array([codes.get(token, _FOREIGN) for token in tokens], np.int32)
    encoded = by_token[sequences.symbols]
    if encoded.min(initial=0) == _FOREIGN:
        place = int(encoded.argmin())
        sample = int(np.searchsorted(sequences.offsets, place, "right")) - 1
        names = tokens if isinstance(list(corpus)[sample], bytes) else sequences.vocabulary
        raise ValueError(
            f"{corpus.name(sample)} has {names[sequences.symbols[place]]!r} at position "
            f"{place - sequences.offsets[sample]}, which is not in alphabet={alphabet!r} "
            f'({symbols}). Clean the sample, or choose another alphabet: "dna", "rna", "protein" '
            "or a string of all the symbols"
        )
    return Sequences(encoded, sequences.offsets, list(symbols))


@lru_cache(maxsize=1024)
def shared_neighbours(k: int, mismatches: int, size: int, distance: int) -> int:
    """How many k-mers over `size` symbols are within `mismatches` of both of two at `distance`.

    Where the two differ, such a k-mer follows the first, the second or neither. What is left of
    the allowance may be spent where they agree.
    """
    spend = (comb(k - distance, n) * (size - 1) ** n for n in range(mismatches + 1))
    at_most = list(accumulate(spend))
    return sum(
        comb(distance, neither)
        * (size - 2) ** neither
        * comb(distance - neither, first)
        * at_most[mismatches - max(first + neither, distance - first)]
        for neither in range(min(distance, mismatches) + 1)
        for first in range(max(0, distance - mismatches), min(distance, mismatches) - neither + 1)
    )


def krawtchouk(order: int, at: int, length: int, size: int) -> int:
    """The eigenvalue of "at distance `order`" where `at` digits are not zero."""
    return sum(
        (-1) ** i * (size - 1) ** (order - i) * comb(at, i) * comb(length - at, order - i)
        for i in range(min(order, at) + 1)
    )


def spectrum(weights: Sequence[Any], length: int, size: int) -> list[Any]:
    """The eigenvalues of weights by distance, by the number of digits that are not zero."""
    terms = list(enumerate(weights[: length + 1]))
    return [sum(w * krawtchouk(m, j, length, size) for m, w in terms) for j in range(length + 1)]


@lru_cache(maxsize=64)
def _eigenvalues(by_distance: tuple[float, ...], length: int, size: int) -> Floats:
    return np.array([*map(float, spectrum(list(map(Fraction, by_distance)), length, size)), 0.0])


@cache
def gkm_weights(length: int, gaps: int, mismatches: int, filter: str) -> tuple[Fraction, ...]:
    """LS-GKM's (Lee 2016): for counts of gapped k-mers, or for estimated l-mer frequencies."""
    k, distances = length - gaps, range(mismatches + 1)
    if filter == "none":
        return tuple(Fraction(comb(length - m, k)) for m in distances)
    # The filter g, times 4^length.
    g = [sum(krawtchouk(j, m, length, 4) for j in range(k + 1)) for m in range(length + 1)]
    if filter == "truncated":
        g = list(takewhile(lambda value: value > 0, g))
    # w is g convolved with itself, so its eigenvalues are the squares of g's.
    squares = [value**2 for value in spectrum(g, length, 4)]
    sums = (sum(s * krawtchouk(j, m, length, 4) for j, s in enumerate(squares)) for m in distances)
    return tuple(Fraction(total, 64**length) for total in sums)


def center_weights(distances: Integers, peak: int, half_life: float) -> Floats:
    """Return p for windows at these distances from the middle one."""
    with np.errstate(over="ignore"):
        return np.asarray(np.minimum(peak, np.floor(peak * np.exp2(-distances / half_life)) + 1))


def lsgkm_center_weights(distances: Integers, peak: int, half_life: float) -> Floats:
    """Return `center_weights` as LS-GKM's arithmetic gives them.

    Its exp can fall just short of a power of two, and then the floor is one less. It also puts p
    in a byte before capping it, so at a peak of 255 the middle window's 256 becomes 0.
    """
    # NumPy's exp need not round as the C library's does.
    steps = range(int(distances.max(initial=0)) + 1)
    decay = np.array([exp(-log(2) * step / half_life) for step in steps])
    return np.asarray(np.minimum(peak, np.floor(peak * decay + 1) % 256)[distances])


@dataclass(frozen=True)
class Hamming:
    """Σ p(u)·p(v)·weights[distance] over windows u of x and v of z, and nothing beyond the list.

    With `two_strands`, v also runs over z's opposite strand. `factor` multiplies the whole.
    """

    length: int
    weights: Sequence[Any]  # whole numbers or fractions
    alphabet: str | None
    normalize: bool
    two_strands: bool = False
    factor: float = 1.0
    center: tuple[int, float] | None = None  # p's peak and half-life; otherwise p = 1
    mismatches: int | None = None  # set if it has the mismatch kernel's features
    is_definite: bool = True
    rounds_as_lsgkm: bool = False  # p comes from `lsgkm_center_weights`

    @cached_property
    def shift(self) -> int:
        """The power of 2 by which engines' weights are divided, since they can pass float64."""
        return max(0, int(self.weights[0]).bit_length() - _EXACT_BITS)

    @property
    def factors(self) -> Factors:
        return [(2.0, self.shift), (self.factor, 1)]

    @cached_property
    def by_distance(self) -> Floats:
        return np.array([float(weight / 2**self.shift) for weight in self.weights])

    def encode(self, corpus: Corpus) -> Sequences:
        """With two strands, each sample is followed by a gap and its reverse complement."""
        sequences = encode_over(corpus, self.alphabet)
        if not self.two_strands:
            return sequences
        offsets = 2 * sequences.offsets + np.arange(sequences.n_samples + 1)
        symbols, forward = np.full(offsets[-1], GAP, np.int32), sequences.symbols
        places = np.arange(len(forward))
        places += np.repeat(offsets[:-1] - sequences.offsets[:-1], sequences.lengths)
        symbols[places] = forward
        np.subtract(np.repeat(offsets[:-1] + offsets[1:] - 1, sequences.lengths), places, places)
        symbols[places] = np.where(forward == GAP, GAP, 3 - forward)
        return Sequences(symbols, offsets, sequences.vocabulary)

    def strand_lengths(self, sequences: Sequences) -> Integers:
        return sequences.lengths // 2 if self.two_strands else sequences.lengths

    def position_weights(self, sequences: Sequences) -> Floats | None:
        """p for the window that ends at each position."""
        if self.center is None:
            return None
        peak, half_life = self.center
        sizes = np.repeat(self.strand_lengths(sequences), sequences.lengths)
        ends = np.arange(len(sizes)) - np.repeat(sequences.offsets[:-1], sequences.lengths)
        starts = np.where(ends < sizes, ends + 1 - self.length, 2 * sizes - ends)
        distances = np.abs(starts - (sizes - self.length + 1) // 2)
        weigh = lsgkm_center_weights if self.rounds_as_lsgkm else center_weights
        return weigh(distances, peak, half_life)

    def table_cells(self, sequences: Sequences) -> float:
        """Return the number of possible windows, or infinity if there can be no table of them."""
        size = len(sequences.vocabulary)
        if size < 2 or self.length * log2(size) > log2(MAX_TABLE_CELLS):
            return np.inf
        return size**self.length if fits_in_memory(8 * size**self.length) else np.inf

    def product_cost(self, sequences: Sequences) -> float:
        """Rough nanoseconds on one core, to take the samples into a table and out again."""
        per_cell = self.length * (0.6 if len(sequences.vocabulary) == 4 else 2) + 2
        return 1e5 + per_cell * self.table_cells(sequences) + 4 * len(sequences.symbols)


class WindowTable:
    """Some samples' windows. `matrix` has p for each sample and each of all possible windows."""

    def __init__(self, hamming: Hamming, sequences: Sequences, job: Job) -> None:
        self.hamming, self.size = hamming, len(sequences.vocabulary)
        codes = window_codes(sequences, hamming.length, job)
        weights = hamming.position_weights(sequences)
        values = np.where(codes < 0, 0, 1.0 if weights is None else weights)
        offsets = sequences.offsets.astype(sparse.get_index_dtype(maxval=len(codes)))
        shape = sequences.n_samples, self.size**hamming.length
        self.matrix = sparse.csr_array((values, np.maximum(codes, 0, out=codes), offsets), shape)

    def counts(self, coef: Floats) -> Floats:
        """Σ coef · p for each window. Each of two strands stands for half of its sample."""
        return np.asarray(self.matrix.T @ (coef / (1 + self.hamming.two_strands)))

    def spread(self, table: Floats, weights: Floats, job: Job, fixed: int | None = None) -> Floats:
        """Multiply the table in place by weights of distances. Windows must agree at `fixed`."""
        length = self.hamming.length
        eigenvalues = _eigenvalues(tuple(weights), length - (fixed is not None), self.size)
        convolve(table, self.size, length, eigenvalues, job, fixed)
        return table

    def score_table(self, coef: Floats, job: Job) -> Floats:
        """Return what each possible window adds to Σ coefᵢ k(xᵢ, z)."""
        return self.spread(self.counts(coef), self.hamming.by_distance, job)

    def sample_table(self, i: int, job: Job) -> Floats:
        counts = self.matrix[i : i + 1].T @ np.array([1 / (1 + self.hamming.two_strands)])
        return self.spread(counts, self.hamming.by_distance, job)

    def pair(self, i: int, j: int, job: Job) -> float:
        return float((self.matrix[j : j + 1] @ self.sample_table(i, job))[0])
