"""Matrices and self-values of a `Hamming` kernel, by comparing windows or through their table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from .._core.features.terms import inverse_norms
from .._core.gram.builder import Engine, SelfValues
from .._core.gram.matrix import BandedMatrix, Matrix, ScaledMatrix, finite_diagonal
from .._core.runtime.job import Job
from .._core.runtime.machine import require_memory
from .._core.runtime.progress import muted, steps
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus
from .._core.samples.sequences import Sequences
from .definition import Hamming, WindowTable
from .windows import LANES, WindowScores, bytes_per_cell

# Normalising rounds a few times, and equal samples should give exactly 1.
_ROUNDING = 1e-14


def check_lanes_fit(sequences: Sequences, window: int, job: Job) -> None:
    per_position = 5 * LANES * bytes_per_cell(len(sequences.vocabulary), window)
    longest = int(sequences.lengths.max(initial=0))
    require_memory(per_position * longest * job.n_threads, "The longest sample", "Split it.")


def window_scores(hamming: Hamming, sequences: Sequences, job: Job) -> Callable[[], Engine]:
    check_lanes_fit(sequences, hamming.length, job)
    by_score = np.zeros(hamming.length + 2)
    by_score[::-1][: len(hamming.by_distance)] = hamming.by_distance
    position_weights = hamming.position_weights(sequences)
    return partial(
        WindowScores,
        sequences,
        hamming.length,
        by_score,
        False,
        hamming.two_strands,
        position_weights,
    )


def self_values(hamming: Hamming, sequences: Sequences, job: Job) -> Floats:
    """Return raw k(x, x): by comparing windows, or through the table where that is faster."""
    lengths, values = sequences.lengths.astype(float), SelfValues(np.zeros(sequences.n_samples))
    is_long = lengths**2 / 10 > hamming.product_cost(sequences)
    with muted(job):
        values.compute(window_scores(hamming, sequences, job), np.flatnonzero(~is_long), job)
    raw = values.scaled()
    if is_long.any():
        windows = WindowTable(hamming, sequences, job)
        for i in np.flatnonzero(is_long).tolist():
            [raw[i]] = windows.look_up(
                windows.score_table(np.ones(1), job, i), job, slice(i, i + 1)
            )
    return raw


def check_self_values(values: Floats, name: Callable[[int], str]) -> None:
    if (values < 0).any():
        raise ValueError(
            f"{name(int(values.argmin()))} has a negative value with itself, so it cannot be "
            "normalised: weights that are cut off at mismatches are not positive semi-definite. "
            'Raise mismatches, or use filter="none" with mismatches=gaps'
        )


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
        n, windows, values = self.corpus.n_columns, self._windows, np.zeros(len(self.corpus))
        for j in range(n):
            table = windows.score_table(np.ones(1), self.job, n + j)
            [values[n + j]] = windows.look_up(table, self.job, slice(j, j + 1))
        return SelfValues(values)

    def fill(self, rows: Integers, out: Floats, lower: bool) -> None:
        table, windows = None, self._windows
        # Any true value is at least this, so what is far below it is the transform's rounding.
        weights = np.abs(self.hamming.by_distance)
        noise = 1e-7 * weights[weights > 0].min()
        for r in steps(self.job, range(len(rows))):
            width = min(int(rows[r]) + 1, out.shape[1]) if lower else out.shape[1]
            table = windows.score_table(np.ones(1), self.job, int(rows[r]), table)
            values = windows.look_up(table, self.job, slice(width))[None]
            values[np.abs(values) < noise] = 0
            self.scaling.apply(rows[r : r + 1], values)
            with np.errstate(over="ignore"):
                out[r, :width] = values[0]


@dataclass(eq=False)
class UnclippedMatrix(BandedMatrix):
    """Normalises a kernel that may be indefinite, whose values may then truly pass 1."""

    corpus: Corpus
    job: Job
    raw: Matrix

    @cached_property
    def _scales(self) -> Floats:
        values = finite_diagonal(self.raw)
        check_self_values(values, self.corpus.name)
        return inverse_norms(values)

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
