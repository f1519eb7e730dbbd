"""The default kernel for columns of numbers, to which no column's unit matters."""

import math
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._core.runtime import Floats, Integers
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
        measure = _sparse_deviations if sparse.issparse(vectors) else _dense_deviations
        columns, sizes, deviations, mean_deviations = measure(vectors, shares)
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


def _dense_deviations(vectors: Floats, shares: Floats) -> tuple[Integers, Floats, Floats, Floats]:
    """Return the columns, their largest sizes, and their standard and mean absolute deviations."""
    columns, sizes = np.arange(vectors.shape[1]), np.abs(vectors).max(axis=0)
    units = _power_of_two(sizes)
    centered = vectors / units
    # This makes a constant column exactly 0, which its rounded mean would not.
    centered -= centered[0].copy()
    centered -= shares @ centered
    return columns, sizes, np.sqrt(shares @ centered**2) * units, shares @ np.abs(centered) * units


def _sparse_deviations(vectors: Any, shares: Floats) -> tuple[Integers, Floats, Floats, Floats]:
    """Return what `_dense_deviations` does, from CSR rows."""
    # Hashed features have billions of columns, and only those in use may cost anything.
    used, columns = np.unique(vectors.indices, return_inverse=True)
    n_rows, n_columns = vectors.shape[0], len(used)
    sizes, origins = np.zeros((2, n_columns))
    np.maximum.at(sizes, columns, np.abs(vectors.data))
    units, first_row = _power_of_two(sizes), slice(vectors.indptr[1])
    np.add.at(origins, columns[first_row], vectors.data[first_row] / units[columns[first_row]])
    entry_shares = np.repeat(shares, np.diff(vectors.indptr))

    def mean(of_entries: Floats, of_zeros: Floats) -> Floats:
        sums = np.bincount(columns, entry_shares * of_entries, n_columns)
        return np.asarray(sums + zero_shares * of_zeros)

    has_zeros = np.bincount(columns, minlength=n_columns) < n_rows
    zero_shares = np.maximum(1 - np.bincount(columns, entry_shares, n_columns), 0) * has_zeros
    values = vectors.data / units[columns] - origins[columns]
    means = mean(values, -origins)
    of_entries, of_zeros = np.abs(values - means[columns]), np.abs(origins + means)
    deviations = np.sqrt(mean(of_entries**2, of_zeros**2)) * units
    return used, sizes, deviations, mean(of_entries, of_zeros) * units


def _power_of_two(sizes: Floats) -> Floats:
    """Return units in which squares cannot overflow, and which change no digit."""
    return np.asarray(np.ldexp(1.0, np.frexp(sizes)[1] - 1))
