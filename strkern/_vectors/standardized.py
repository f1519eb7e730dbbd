"""The default kernel for columns of numbers, to which no column's unit matters."""

import math
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._core.runtime.types import Floats, Integers
from .kernels import LinearKernel

# Up to this many columns have a variance of about 1 each. More share as much between them, or a
# regressor's usual alpha would hardly regularise wide data.
_MAX_TOTAL_VARIANCE = 10
# A column that varies by this share of its size is constant, as a sum of proportions is.
_ROUNDING = 1e-14


class StandardizedKernel(LinearKernel):
    """The dot product, after each of the ascending `columns` is divided by its scale.

    Other columns were constant in training, and count for nothing.
    """

    def __init__(self, columns: Integers, scales: Floats) -> None:
        self.columns = columns
        self.scales = scales

    @classmethod
    def of(cls, vectors: Any, weights: Floats) -> Self:
        """Return the kernel for these dense or CSR rows, which have positive weights."""
        shares = weights / weights.max()
        shares /= shares.sum()
        if sparse.issparse(vectors):
            # Hashed features have billions of columns, and only those in use may cost anything.
            columns, positions = np.unique(vectors.indices, return_inverse=True)
            shape = vectors.shape[0], len(columns)
            used = sparse.csr_array((vectors.data, positions, vectors.indptr), shape)
            sizes = np.zeros(len(columns))
            np.maximum.at(sizes, positions, np.abs(vectors.data))
            deviations, mean_deviations = _sparse_deviations(used, shares, _power_of_two(sizes))
        else:
            columns = np.arange(vectors.shape[1])
            sizes = np.abs(vectors).max(axis=0)
            deviations, mean_deviations = _dense_deviations(vectors, shares, _power_of_two(sizes))
        varies = deviations > _ROUNDING * sizes
        deviations = deviations[varies]
        # The standard deviation alone would blow up a column that is seldom used, such as a rare
        # word's. This ratio undoes that, and is 1 for a normal variable.
        ratios = deviations / mean_deviations[varies] * math.sqrt(2 / math.pi)
        excess = max(float((ratios**-2).sum()) / _MAX_TOTAL_VARIANCE, 1)
        return cls(columns[varies], deviations * ratios * math.sqrt(excess))

    def __repr__(self) -> str:
        return f"StandardizedKernel(<{len(self.columns):,} scales>)"

    def _check_parameters(self) -> None:
        are_ascending = self.columns.dtype.kind == "i" and (np.diff(self.columns, prepend=-1) > 0)
        if not (np.all(are_ascending) and self.scales.shape == self.columns.shape):
            raise ValueError("columns must be ascending indices, each with one of the scales")
        if not (self.scales > 0).all():
            raise ValueError("scales must be positive")

    def _rescale(self, vectors: Any) -> Any:
        is_sparse = sparse.issparse(vectors)
        columns = vectors.indices if is_sparse else np.arange(vectors.shape[1])
        positions = np.searchsorted(self.columns, columns)
        is_known = np.append(self.columns, [-1])[positions] == columns
        scales = np.where(is_known, np.append(self.scales, [np.inf])[positions], np.inf)
        with np.errstate(over="ignore"):
            if not is_sparse:
                return vectors / scales
            entries = vectors.data / scales, vectors.indices, vectors.indptr
            return sparse.csr_array(entries, vectors.shape)


def _dense_deviations(vectors: Floats, shares: Floats, units: Floats) -> tuple[Floats, Floats]:
    """Return each column's standard deviation, and its mean absolute deviation."""
    centered = vectors / units
    # This makes a constant column exactly 0, which its rounded mean would not.
    centered -= centered[0].copy()
    centered -= shares @ centered
    return np.sqrt(shares @ centered**2) * units, shares @ np.abs(centered) * units


def _sparse_deviations(vectors: Any, shares: Floats, units: Floats) -> tuple[Floats, Floats]:
    """Return what `_dense_deviations` does, from CSR rows."""
    n_rows, n_columns = vectors.shape
    columns = vectors.indices
    entry_shares = np.repeat(shares, np.diff(vectors.indptr))

    def mean(of_entries: Floats, of_zeros: Floats) -> Floats:
        sums = np.bincount(columns, entry_shares * of_entries, n_columns)
        return np.asarray(sums + zero_shares * of_zeros)

    has_zeros = np.bincount(columns, minlength=n_columns) < n_rows
    zero_shares = np.maximum(1 - np.bincount(columns, entry_shares, n_columns), 0) * has_zeros
    origins = vectors[[0]].toarray()[0] / units
    values = vectors.data / units[columns] - origins[columns]
    means = mean(values, -origins)
    of_entries = np.abs(values - means[columns])
    of_zeros = np.abs(origins + means)
    return np.sqrt(mean(of_entries**2, of_zeros**2)) * units, mean(of_entries, of_zeros) * units


def _power_of_two(sizes: Floats) -> Floats:
    """Return units in which squares cannot overflow, and which change no digit."""
    return np.asarray(np.ldexp(1.0, np.frexp(sizes)[1] - 1))
