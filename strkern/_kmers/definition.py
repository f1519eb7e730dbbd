"""A kernel that weighs pairs of windows by their Hamming distance, apart from any engine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from .._core.gram.matrix import Factors
from .._core.runtime.job import Job
from .._core.runtime.machine import fits_in_memory
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus
from .._core.samples.sequences import Sequences
from .alphabet import encode_over, with_opposite_strands
from .distances import spectrum
from .table import PlacedWindows, convolve, window_codes

MAX_TABLE_CELLS = 1 << 26
_EXACT_BITS = 850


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
    decay = np.array([math.exp(-math.log(2) * step / half_life) for step in steps])
    by_distance = np.minimum(peak, np.floor(peak * decay + 1) % 256)
    return np.asarray(by_distance[distances])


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
        sequences = encode_over(corpus, self.alphabet)
        return with_opposite_strands(sequences) if self.two_strands else sequences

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
        if size < 2 or self.length * math.log2(size) > math.log2(MAX_TABLE_CELLS):
            return np.inf
        return size**self.length if fits_in_memory(8 * size**self.length) else np.inf

    def product_cost(self, sequences: Sequences) -> float:
        """Rough nanoseconds on one core, to take the samples into a table and out again."""
        per_cell = self.length * (0.6 if len(sequences.vocabulary) == 4 else 2) + 2
        return 1e5 + per_cell * self.table_cells(sequences) + 4 * len(sequences.symbols)


class WindowTable:
    """Some samples' windows, as they are put into a table and looked up in one."""

    def __init__(self, hamming: Hamming, sequences: Sequences, job: Job) -> None:
        self.hamming, self.size = hamming, len(sequences.vocabulary)
        self.codes = window_codes(sequences, hamming.length, job)
        self.position_weights = hamming.position_weights(sequences)
        self.starts, self.stops = sequences.offsets[:-1], sequences.offsets[1:]
        self.strand_stops = self.starts + hamming.strand_lengths(sequences)

    def eigenvalues(self, by_distance: Sequence[float], length: int) -> Floats:
        exact = spectrum(list(map(Fraction, by_distance)), length, self.size)
        return np.array([*map(float, exact), 0.0])

    @cached_property
    def _own_eigenvalues(self) -> Floats:
        return self.eigenvalues(self.hamming.by_distance.tolist(), self.hamming.length)

    def counts(self, coef: Floats, first: int = 0, out: Floats | None = None) -> Floats:
        """Σ coef · p for each window, over the samples from `first` on, on their own strand."""
        table = np.empty(self.size**self.hamming.length) if out is None else out
        table.fill(0)
        windows = PlacedWindows(
            self.codes, self.starts[first:], self.strand_stops[first:], self.position_weights
        )
        windows.add_to(table, np.ascontiguousarray(coef, np.float64))
        return table

    def score_table(
        self, coef: Floats, job: Job, first: int = 0, out: Floats | None = None
    ) -> Floats:
        """Return what each possible window adds to Σ coefᵢ k(xᵢ, z)."""
        table = self.counts(coef, first, out)
        convolve(table, self.size, self.hamming.length, self._own_eigenvalues, job)
        return table

    def look_up(self, table: Floats, job: Job, samples: slice = slice(None)) -> Floats:
        windows = PlacedWindows(
            self.codes, self.starts[samples], self.stops[samples], self.position_weights
        )
        return windows.sums_in(table, job)
