"""Matrices that need their base kernel's self-values as well as its values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._core.gram.matrix import BAND_CELLS, BandedMatrix, Matrix, finite_diagonal, finite_pairs
from .._core.gram.vectors import VectorMatrix, squared_norms
from .._core.runtime.job import Job
from .._core.runtime.progress import spans
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus

# Below this share of the squared norms, a squared distance has lost too many digits.
_CANCELLED = 1e-4
_ROUNDING = 1e-14


@dataclass(eq=False)
class GaussianMatrix(BandedMatrix):
    corpus: Corpus
    job: Job
    base: Matrix
    gamma: float

    @cached_property
    def _centred(self) -> tuple[Matrix, Floats]:
        base = self.base
        if not isinstance(base, VectorMatrix):
            return base, finite_diagonal(base)
        if not sparse.issparse(base.vectors):
            # One outlier would take the mean far from all the rest.
            centre = np.median(base.vectors[:: len(base.vectors) // 200 + 1], axis=0)
            base = VectorMatrix(base.corpus, base.job, base.vectors - centre)
        return base, base.diagonal()

    def diagonal(self) -> Floats:
        return np.ones(len(self.corpus))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        centred, norms = self._centred
        sizes = norms[rows, None] + norms[:width]
        distances = centred.block(rows, width, lower)
        distances *= -2
        distances += sizes
        if isinstance(self.base, VectorMatrix):
            vectors = self.base.vectors
            sizes *= _CANCELLED
            r, j = np.divmod(np.flatnonzero(~(distances > sizes)), width)
            cost_per_pair = (
                vectors.nnz // len(norms) if sparse.issparse(vectors) else vectors.shape[1]
            )
            for part in spans(len(r), BAND_CELLS // (cost_per_pair + 1) + 1):
                differences = vectors[rows[r[part]]] - vectors[j[part]]
                distances[r[part], j[part]] = squared_norms(differences)
        else:
            self.check(rows, distances)
            self._settle(distances, sizes, lambda r, j: (int(rows[r]), j))
        distances *= -self.gamma
        return np.exp(distances, out=distances)

    def paired(self) -> Floats:
        n = self.corpus.n_columns
        if isinstance(self.base, VectorMatrix):
            return np.asarray(
                np.exp(-self.gamma * squared_norms(self.base.vectors[n:] - self.base.vectors[:n]))
            )
        sizes = np.add(*np.split(finite_diagonal(self.base), 2))
        distances = sizes - 2 * finite_pairs(self.base)
        self._settle(distances, sizes, lambda j: (n + j, j))
        return np.asarray(np.exp(-self.gamma * distances))

    def _settle(
        self, distances: Floats, sizes: Floats, pair_at: Callable[..., tuple[int, int]]
    ) -> None:
        """Refuse squared distances that are clearly negative, and make rounding errors zero."""
        if len(negative := np.argwhere(distances < -_CANCELLED * np.abs(sizes))):
            first, second = map(self.corpus.name, pair_at(*negative[0].tolist()))
            raise ValueError(
                f"{first} and {second} have a negative squared distance, since the base kernel is "
                "not positive semi-definite"
            )
        distances[distances <= _ROUNDING * np.abs(sizes)] = 0


def _tanimoto(shared: Floats, first: Floats, second: Floats) -> Floats:
    # Quarters keep the sum of three finite numbers finite.
    union = (first / 4 + second / 4) - shared / 4
    return np.asarray(np.divide(shared / 4, union, out=np.zeros_like(shared), where=union != 0))


@dataclass(eq=False)
class TanimotoMatrix(BandedMatrix):
    corpus: Corpus
    job: Job
    base: Matrix

    @cached_property
    def _self_values(self) -> Floats:
        return finite_diagonal(self.base)

    def diagonal(self) -> Floats:
        return np.abs(np.sign(self._self_values))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        norms, shared = self._self_values, self.base.block(rows, width, lower)
        self.base.check(rows, shared)
        values = _tanimoto(shared, norms[rows, None], norms[:width])
        own = np.flatnonzero(rows < width)
        values[own, rows[own]] = norms[rows[own]] != 0
        return values

    def paired(self) -> Floats:
        return _tanimoto(finite_pairs(self.base), *np.split(self._self_values, 2))
