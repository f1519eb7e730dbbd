"""Chooses and prepares the engine for a kernel that weighs windows by their Hamming distance.

Costs are rough nanoseconds on one core, as for substrings.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from .._core.features.terms import inverse_norms
from .._core.gram import Engine, EngineMatrix, Matrix, SelfValues, matrix, zero_matrix
from .._core.gram.matrix import BandedMatrix, ScaledMatrix
from .._core.gram.postings import Collector
from .._core.runtime import Floats, Integers, Job, fits_in_memory, muted, require_memory, steps
from .._core.samples import Corpus, Sequences
from .definition import Hamming, WindowTable
from .table import MaskedWindows, Neighbourhoods, window_codes
from .windows import LANES, SlicedWindows, WindowScores, bytes_per_cell, sliced_lanes

# Normalising rounds a few times, and equal samples should give exactly 1.
_ROUNDING = 1e-14
ENGINES = ("windows", "bits", "masks", "neighbourhoods", "table")

_BYTES_PER_POSTING = 32
_MAX_MASKS = 10**6
_MAX_NEIGHBOURS = 10**7
# Memory is not free: it must be faulted in, and is then lost to the rest of the program.
_COST_PER_BYTE = 3


def check_lanes_fit(sequences: Sequences, window: int, job: Job) -> None:
    per_position = 5 * LANES * bytes_per_cell(len(sequences.vocabulary), window)
    longest = int(sequences.lengths.max(initial=0))
    require_memory(per_position * longest * job.n_threads, "The longest sample", "Split it.")


def window_scores(hamming: Hamming, sequences: Sequences, job: Job) -> Callable[[], Engine]:
    check_lanes_fit(sequences, hamming.length, job)
    by_score = np.zeros(hamming.length + 2)
    by_score[::-1][: len(hamming.by_distance)] = hamming.by_distance
    options = False, hamming.two_strands, hamming.position_weights(sequences)
    return partial(WindowScores, sequences, hamming.length, by_score, *options)


def self_values(hamming: Hamming, sequences: Sequences, job: Job) -> Floats:
    """Return raw k(x, x): by comparing windows, or through the table where that is faster."""
    lengths, values = sequences.lengths.astype(float), SelfValues(np.zeros(sequences.n_samples))
    is_long = lengths**2 / 10 > hamming.product_cost(sequences)
    with muted(job):
        values.compute(window_scores(hamming, sequences, job), np.flatnonzero(~is_long), job)
    raw = values.scaled()
    if is_long.any():
        windows = WindowTable(hamming, sequences, job)
        raw[is_long] = [windows.pair(i, i, job) for i in np.flatnonzero(is_long).tolist()]
    return raw


def checked_inverse_norms(values: Floats, name: Callable[[int], str]) -> Floats:
    if (values < 0).any():
        raise ValueError(
            f"{name(int(values.argmin()))} has a negative value with itself, so it cannot be "
            "normalised: weights that are cut off at mismatches are not positive semi-definite. "
            'Raise mismatches, or use filter="none" with mismatches=gaps'
        )
    return inverse_norms(values)


@dataclass(eq=False)
class TableMatrix(ScaledMatrix):
    """Computes each row by making its sample's table, and looking the columns up in it."""

    sequences: Sequences
    hamming: Hamming

    @cached_property
    def _windows(self) -> WindowTable:
        return WindowTable(self.hamming, self.sequences, self.job)

    def find_self_values(self) -> SelfValues:
        return SelfValues(self_values(self.hamming, self.sequences, self.job))

    def find_pair_values(self) -> SelfValues:
        n = self.corpus.n_columns
        values = [self._windows.pair(n + j, j, self.job) for j in range(n)]
        return SelfValues(np.append(np.zeros(n), values))

    def fill(self, rows: Integers, out: Floats, lower: bool) -> None:
        columns = self._windows.matrix[: out.shape[1]]
        # Any true value is at least this, so what is far below it is the transform's rounding.
        weights = np.abs(self.hamming.by_distance)
        noise = 1e-7 * weights[weights > 0].min()
        for r in steps(self.job, range(len(rows))):
            values = (columns @ self._windows.sample_table(rows[r], self.job))[None]
            values[np.abs(values) < noise] = 0
            self.scaling.apply(rows[r : r + 1], values)
            with np.errstate(over="ignore"):
                out[r] = values[0]


@dataclass(eq=False)
class UnclippedMatrix(BandedMatrix):
    """Normalises a kernel that may be indefinite, whose values may then truly pass 1."""

    raw: Matrix

    @cached_property
    def _scales(self) -> Floats:
        return checked_inverse_norms(matrix.finite_diagonal(self.raw), self.corpus.name)

    def diagonal(self) -> Floats:
        return np.sign(self._scales)

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        values = self.raw.block(rows, width, lower)
        values *= self._scales[rows, None] * self._scales[:width]
        values[np.abs(values - 1) < _ROUNDING] = 1
        return values

    def paired(self) -> Floats:
        values = self.raw.paired() * np.prod(np.split(self._scales, 2), axis=0)
        return np.where(np.abs(values - 1) < _ROUNDING, 1, values)


class HammingProblem:
    """One matrix to be computed."""

    def __init__(self, corpus: Corpus, job: Job, hamming: Hamming) -> None:
        self.corpus, self.job, self.hamming = corpus, job, hamming
        self.window, self.weights = hamming.length, hamming.weights
        self.sequences = hamming.encode(corpus)
        self.n_windows = float(np.maximum(self.sequences.lengths - self.window + 1, 0).sum())

    @cached_property
    def mask_weights(self) -> dict[int, int]:
        """A mask's weight by its h hidden positions: weights[d] = Σ found[h] · C(w - d, h - d)."""
        found: dict[int, int] = {}
        for d in reversed(range(len(self.weights))):
            given = sum(a * math.comb(self.window - d, h - d) for h, a in found.items())
            if self.weights[d] != given:
                found[d] = self.weights[d] - given
        return found

    def _n_steps(self, n_lanes: int) -> float:
        """Return how many pairs of positions are visited, for this many columns at a time."""
        lengths, corpus = self.sequences.lengths.astype(float), self.corpus
        if lengths.max(initial=0) ** 2 > matrix.MAX_CELLS:
            return np.inf
        padded = np.sort(lengths[: corpus.n_columns])[::-n_lanes].sum()
        if corpus.rows is None:
            padded = (padded + lengths.mean()) / 2
        steps = lengths[corpus.first_row :].sum() * padded + lengths @ lengths / LANES
        return float(steps / (1 + self.hamming.two_strands))

    def windows_cost(self) -> float:
        width = bytes_per_cell(len(self.sequences.vocabulary), self.window)
        per_step = width * (2 + 0.3 * len(self.weights)) * (1 if self.job.simd > 1 else 2)
        return self._n_steps(LANES) * per_step

    def bits_cost(self) -> float:
        n_cells = len(self.sequences.vocabulary) * int(self.sequences.lengths.max(initial=0))
        n_lanes = sliced_lanes(self.job, self.window, len(self.weights), n_cells)
        if self.hamming.center is not None or not n_lanes:
            return np.inf
        return self._n_steps(n_lanes) * (6 + 1.1 * len(self.weights))

    def table_cost(self) -> float:
        n_rows = len(self.corpus) - self.corpus.first_row
        memory = 8 * _COST_PER_BYTE * self.hamming.table_cells(self.sequences)
        return memory + 1e6 + max(n_rows, 1) * self.hamming.product_cost(self.sequences)

    def _lists_cost(self, n_occurrences: float, n_features: float, cost_of_each: float) -> float:
        """Estimate the cost of posting lists of equally frequent features."""
        n_cells = max(n_features * len(self.corpus), 1)
        density = -math.expm1(-n_occurrences / n_cells)
        additions = n_features * self.corpus.n_pairs * min(density**2, 0.03)
        return cost_of_each * n_occurrences + 25 * density * n_cells + additions

    def _mask_shapes(self) -> list[tuple[int, float]]:
        """How many masks there are of each size, and how many features each has in effect."""
        counts = np.bincount(self.sequences.symbols + 1)[1:].astype(float)
        variety = math.log(max(counts.sum() ** 2, 1) / max(counts @ counts, 1))
        n_kept = [self.window - hidden for hidden in self.mask_weights]
        return [(math.comb(self.window, n), math.exp(min(n * variety, 100))) for n in n_kept]

    def masks_bytes(self) -> float:
        lists = sum(n * min(self.n_windows, k * len(self.corpus)) for n, k in self._mask_shapes())
        return _BYTES_PER_POSTING * (lists + 2 * self.job.n_threads * self.n_windows)

    def masks_cost(self) -> float:
        if not self.hamming.is_definite or self.hamming.center is not None:
            return np.inf
        if math.comb(self.window, min(len(self.weights) - 1, self.window // 2)) > _MAX_MASKS:
            return np.inf
        cost_per_window = 35 * (1 + self.window // 16)
        lists_cost = partial(self._lists_cost, self.n_windows, cost_of_each=cost_per_window)
        by_size = (n * (2000 + lists_cost(n_features)) for n, n_features in self._mask_shapes())
        return 2e5 + _COST_PER_BYTE * self.masks_bytes() + math.fsum(by_size)

    def neighbourhoods_cost(self) -> float:
        size = len(self.sequences.vocabulary)
        if self.hamming.mismatches is None or self.window * math.log(size + 1) > 30:
            return np.inf
        n_kmers, n_near = int(size**self.window), self.weights[0]
        n_occurrences = self.n_windows * n_near
        # Each thread sorts the windows by k-mer for itself.
        sorted_bytes = self.job.n_threads * (20 * self.n_windows + 8 * n_kmers)
        n_bytes = _BYTES_PER_POSTING * n_occurrences + sorted_bytes
        if n_kmers * n_near > _MAX_NEIGHBOURS or not fits_in_memory(n_bytes):
            return np.inf
        cost_per_kmer = 30.0 * int(n_near) + len(self.corpus) / 64
        return 4e5 + cost_per_kmer * n_kmers + self._lists_cost(n_occurrences, n_kmers, 4)

    def costs(self) -> dict[str, float]:
        return {engine: getattr(self, f"{engine}_cost")() for engine in ENGINES}

    def gram(self) -> Matrix:
        if self.window > int(self.hamming.strand_lengths(self.sequences).max(initial=0)):
            return zero_matrix(self.corpus, self.job)
        if self.hamming.normalize and not self.hamming.is_definite:
            return UnclippedMatrix(self.corpus, self.job, _engine_matrix(self, normalize=False))
        return _engine_matrix(self, self.hamming.normalize)


def choose_engine(problem: HammingProblem) -> str:
    if problem.corpus.is_paired:
        longest = float(problem.sequences.lengths.max(initial=0))
        by_table = problem.hamming.product_cost(problem.sequences)
        return "table" if by_table < longest**2 / 10 else "windows"
    costs = problem.costs()
    # Masks that do not fit raise MemoryError, which splits the corpus. That pays only where they
    # are far cheaper than windows.
    is_close = costs["masks"] < min(costs["windows"], costs["bits"]) < 4 * costs["masks"]
    is_pair = problem.corpus.n_pairs <= 1 and costs["masks"] < costs["windows"] < np.inf
    if (is_close or is_pair) and not fits_in_memory(problem.masks_bytes()):
        del costs["masks"]
    return min(costs, key=costs.__getitem__)


def _engine_matrix(problem: HammingProblem, normalize: bool) -> Matrix:
    corpus, job, hamming = problem.corpus, problem.job, problem.hamming
    sequences, length = problem.sequences, hamming.length
    engine = choose_engine(problem)
    if engine == "table":
        return TableMatrix(corpus, job, normalize, hamming.factors, sequences, hamming)
    if engine in ("windows", "bits"):
        lengths = hamming.strand_lengths(sequences).astype(float)
        matrix.check_table_sizes(corpus, lengths, normalize, "Allow fewer gaps or mismatches")
        by_bytes = window_scores(hamming, sequences, job)
        options = length, hamming.by_distance, hamming.two_strands
        by_bits = partial(SlicedWindows, job, sequences, *options) if engine == "bits" else None
        return EngineMatrix(corpus, job, normalize, hamming.factors, by_bytes, by_bits)
    make_collector: Callable[[], Collector]
    if engine == "masks":
        require_memory(problem.masks_bytes(), "Indexing the windows", "Split the sequences.")
        hidden = [h for size in problem.mask_weights for h in combinations(range(length), size)]
        kept = np.ones((len(hidden), length), np.uint8)
        for row, gaps in zip(kept, hidden, strict=True):
            row[list(gaps)] = 0
        weights = np.array([problem.mask_weights[len(h)] / 2**hamming.shift for h in hidden], float)
        make_collector, n_parts = partial(MaskedWindows, sequences, kept, weights), len(hidden)
    else:
        assert hamming.mismatches is not None
        table = _neighbours(len(sequences.vocabulary), length, hamming.mismatches)
        codes = window_codes(sequences, length, job)
        make_collector, n_parts = partial(Neighbourhoods, sequences, codes, table), 32
    # Lists hold both strands of both samples, which counts each pair of windows twice.
    factors = [*hamming.factors, (0.5, int(hamming.two_strands))]
    lists = matrix.collect_postings(corpus, job, make_collector, n_parts, "count")
    return matrix.postings_matrix(corpus, job, lists, normalize, factors)


def _neighbours(size: int, k: int, mismatches: int) -> Integers:
    """For each k-mer as a number in base `size`, those within the distance."""
    places = size ** np.arange(k)
    digits = np.arange(size**k)[:, None] // places % size
    changes = digits[np.count_nonzero(digits, axis=1) <= mismatches]
    table = sum((digits[:, [p]] + changes[:, p]) % size * places[p] for p in range(k))
    return np.asarray(table, np.int32)
