"""f(z) = Σᵢ coefᵢ k(xᵢ, z), with the xᵢ folded into one weighted index where the kernel allows it.

The weights that make it fast are also its explanation. An expansion is read-only once made, so
threads can share it.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from .features.evidence import Evidence, Ranking, TooLargeToSplitError, unsplit
from .gram import check_finite, kernel_rows
from .runtime import Floats, Job, open_job, spans, steps
from .runtime.products import dot_rows
from .samples import Samples

if TYPE_CHECKING:
    from .kernel import Kernel

BLOCK_CELLS = 1 << 24
_SMALL_INDEX_BYTES, _INDEX_BYTES_PER_SYMBOL = 48 << 20, 100


def is_modest(n_bytes: float, n_symbols: int) -> bool:
    """Whether an index with a weight for each feature and output is small beside its support."""
    return n_bytes <= max(_SMALL_INDEX_BYTES, _INDEX_BYTES_PER_SYMBOL * n_symbols)


def finite_scores(scores: Floats, samples: Samples) -> Floats:
    check_finite(scores, lambda i, _: f"{samples.name(i)}, summed over the support,")
    return scores


@dataclass(eq=False)
class Expansion:
    """Scores by kernel rows. `coef` has a row an output, which `output_signs` weight and sum."""

    kernel: Any
    support: Samples
    coef: Floats

    def scores(self, samples: Samples, job: Job) -> Floats:
        scores = np.empty((len(samples), len(self.coef)))
        for block in steps(job, spans(len(samples), BLOCK_CELLS // (len(self.support) + 1) + 1)):
            gram = kernel_rows(self.kernel._matrix, samples.take(block), self.support, job)
            with np.errstate(over="ignore", invalid="ignore"):
                scores[block] = gram @ self.coef.T
        return finite_scores(scores, samples)

    def kernel_row(self, sample: Samples, output: int, job: Job) -> Floats:
        """Return one sample's values with the support, under the kernel of this output."""
        return np.asarray(kernel_rows(self.kernel._matrix, sample, self.support, job)[0])

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        raise NotImplementedError

    def strongest(self, output_signs: Floats, n: int, job: Job) -> Ranking:
        """Return the features with the n largest positive weights."""
        raise NotImplementedError

    def top_features(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        """Return the strongest features of each kernel in a sum, as evidence about no sample."""
        return [Evidence(None, self.strongest(output_signs, n, job), [], np.empty(0))]

    def evidence_in_sum(
        self, sample: Samples, output_signs: Floats, n: int, job: Job
    ) -> list[Evidence]:
        """Return the `evidence`, or if the kernel's score cannot be split, that score whole."""
        if self.kernel._has_parts:
            try:
                return self.evidence(sample, output_signs, n, job)
            except TooLargeToSplitError as error:
                warnings.warn(f"{self.kernel._describe()} has no parts: {error}", stacklevel=2)
        return [unsplit(self.scores(sample, job)[0] @ output_signs, self.kernel._columns)]

    def top_features_in_sum(self, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        return self.top_features(output_signs, n, job) if self.kernel._is_readable else []


@dataclass(eq=False)
class PrimalExpansion(Expansion):
    """Scores by w · z. `weights` has the w of each output, and `vectors_of` gives the z."""

    weights: Floats
    vectors_of: Callable[[Samples, Job], Any]

    def scores(self, samples: Samples, job: Job) -> Floats:
        vectors = self.vectors_of(samples, job)
        with np.errstate(over="ignore", invalid="ignore"):
            if sparse.issparse(vectors):
                return finite_scores(vectors @ self.weights.T, samples)
            return finite_scores(dot_rows(vectors, self.weights, job), samples)


class FoldedExpansion(Expansion):
    """Works in plain float64, and leaves what is beyond that, or memory, to the kernel itself."""

    def quick_scores(self, samples: Samples, job: Job) -> Floats:
        """Return the scores, with NaN or infinity for any sample that it cannot score."""
        raise NotImplementedError

    def scores(self, samples: Samples, job: Job) -> Floats:
        try:
            with np.errstate(all="ignore"):
                scores = self.quick_scores(samples, job)
        except MemoryError:
            scores = np.full((len(samples), len(self.coef)), np.nan)
        if len(hard := np.flatnonzero(~np.isfinite(scores).all(axis=1))):
            scores[hard] = super().scores(samples.take(hard), job)
        return scores


def expand_if_it_fits(kernel: "Kernel", support: Samples, coef: Floats, job: Job) -> Expansion:
    """Return the kernel's expansion, or kernel rows if there is no memory for that."""
    try:
        return kernel._expand(support, coef, job)
    except MemoryError:
        return Expansion(kernel, support, coef)


class ScoringFunction:
    """f(Z) = k(Z, X) @ coef.T. It takes ``n_threads`` and ``progress`` as a kernel's call does."""

    def __init__(self, kernel: "Kernel", X: Any, coef: Any) -> None:
        support = Samples.of(X).take(slice(None))
        coef = np.array(coef.toarray() if sparse.issparse(coef) else coef, np.float64)
        if coef.ndim not in (1, 2) or coef.shape[-1] != len(support) or 0 in coef.shape[:-1]:
            expected = f"({len(support)},) or (n_outputs, {len(support)}), for the samples of X"
            raise ValueError(f"coef must have the shape {expected}; got {coef.shape}")
        if not np.isfinite(coef).all():
            raise ValueError("coef holds NaN or infinity")
        self._is_flat = coef.ndim == 1
        with open_job(progress=False) as job:
            self._expansion = expand_if_it_fits(kernel, support, np.atleast_2d(coef), job)

    def __call__(
        self, Z: Any, *, n_threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        with open_job(n_threads, progress) as job:
            scores = self._expansion.scores(Samples.of(Z, "Z"), job)
        return scores[:, 0] if self._is_flat else scores
