"""What ``kernel="semantic"`` means: a default kernel, mixed with a term over a sentence encoder."""

from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np

from .._collections.sets import WithinPairKernel
from .._core.algebra import ColumnKernel, KernelOfKernels
from .._core.kernel import Kernel, check_kernel
from .._core.runtime import Floats
from .._embeddings.kernel import EmbeddingKernel
from .._vectors.kernels import RBFKernel

# The encoder's share of the kernel: the usual one, and those that must be clearly better than it.
_USUAL_SHARE = 0.7
_OTHER_SHARES = (0.4, 0.1)
_CLEARLY_BETTER = 0.98
# Beyond this many samples the term is linear, and so needs no matrix.
_MAX_SAMPLES_FOR_RBF = 12_000


class Semantic(KernelOfKernels):
    """Stands for ``base`` and its texts' meaning, until `choose` has seen the labels."""

    def __init__(self, base: Kernel) -> None:
        self.base = base

    @property
    def _parts(self) -> list[Kernel]:
        return [self.base]

    def _describe(self) -> str:
        return f"{self.base._describe()}, and the texts' meaning"

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)
        if not (self._text_columns or self._is_for_pairs or self.base._reads == "text"):
            raise ValueError(
                'kernel="semantic" needs texts, pairs of texts, or a table with a column of texts. '
                "For other samples, pass a kernel"
            )

    @property
    def _text_columns(self) -> list[str]:
        return [name for name, kind in (self.base._columns or {}).items() if kind == "text"]

    @property
    def _is_for_pairs(self) -> bool:
        base = self.base.base if isinstance(self.base, ColumnKernel) else self.base
        return any(isinstance(term, WithinPairKernel) for term in base._summands())

    def encoder_term(self, is_linear: bool = True) -> Kernel:
        def term() -> Kernel:
            return EmbeddingKernel() if is_linear else RBFKernel(EmbeddingKernel())

        if self._is_for_pairs:
            within = WithinPairKernel(EmbeddingKernel())
            return within.on(self.base.column) if isinstance(self.base, ColumnKernel) else within
        return reduce(add, [term().on(name) for name in self._text_columns] or [term()])

    def choose(self, weights: Floats, holdout_loss: Callable[[Kernel, Floats], float]) -> Kernel:
        """Return the mixture with the least held-out loss, as tried with a linear term."""
        if self._is_for_pairs:
            return self.base + self.encoder_term()
        used = np.flatnonzero(weights)
        tried = weights.copy()
        tried[np.random.default_rng(0).permutation(used)[_MAX_SAMPLES_FOR_RBF:]] = 0

        def mixed(share: float, is_linear: bool = True) -> Kernel:
            return self.base * round(1 - share, 2) + self.encoder_term(is_linear) * share

        best = _USUAL_SHARE
        least = holdout_loss(mixed(best), tried)
        for share in _OTHER_SHARES:
            if not (loss := holdout_loss(mixed(share), tried)) < _CLEARLY_BETTER * least:
                break
            best = share
            least = loss
        return mixed(best, len(used) > _MAX_SAMPLES_FOR_RBF)
