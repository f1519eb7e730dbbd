"""What `Kernel.expansion` returns."""

from typing import Any

import numpy as np
from scipy import sparse

from .expansion import expand_if_it_fits
from .runtime.progress import open_job
from .runtime.types import Floats
from .samples.containers import Samples


class ScoringFunction:
    """f(Z) = k(Z, X) @ coef.T. It takes ``n_threads`` and ``progress`` as a kernel's call does."""

    def __init__(self, kernel: Any, X: Any, coef: Any) -> None:
        support = Samples.of(X).take(slice(None))
        weights = np.array(coef.toarray() if sparse.issparse(coef) else coef, np.float64)
        if (
            weights.ndim not in (1, 2)
            or weights.shape[-1] != len(support)
            or 0 in weights.shape[:-1]
        ):
            raise ValueError(
                f"coef must have the shape ({len(support)},) or (n_outputs, {len(support)}), for "
                f"the samples of X; got {weights.shape}"
            )
        if not np.isfinite(weights).all():
            raise ValueError("coef holds NaN or infinity")
        self._is_flat = weights.ndim == 1
        with open_job(progress=False) as job:
            self._expansion = expand_if_it_fits(kernel, support, np.atleast_2d(weights), job)

    def __call__(
        self, Z: Any, *, n_threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        with open_job(n_threads, progress) as job:
            scores = self._expansion.scores(Samples.of(Z, "Z"), job)
        return scores[:, 0] if self._is_flat else scores
