"""What ``kernel=None`` and ``kernel="semantic"`` mean in a search."""

from typing import Any

from .._collections.bags import BagKernel
from .._core.algebra import NormalizedKernel
from .._core.kernel import Kernel
from .._core.samples.containers import Samples, is_frame
from .._learners.default_kernel import COLUMN_KERNELS, Defaults, settle_kernel
from .._learners.semantic import Semantic
from .._strings.substrings import SpectrumKernel


def name_kernel() -> Kernel:
    """Return the cosine over a text's 3-grams and whole words together."""
    trigrams = SpectrumKernel(3, counting="presence", lowercase="loose", normalize=False)
    words = BagKernel(counting="presence", lowercase="loose", normalize=False)
    return NormalizedKernel(trigrams + words)


SEARCH_KERNELS: Defaults = {**COLUMN_KERNELS, "text": name_kernel}


def _require_a_default_column(table: Any) -> None:
    others = [name for name, dtype in table.dtypes.items() if dtype.kind not in "biuf"]
    if others and not SEARCH_KERNELS.keys() & set(table.columns):
        raise ValueError(
            f"The table has no column 'text' or 'tree'. Pass one column, such as X[{others[0]!r}]; "
            "or for several, a weighted sum of kernels, each .on(column)"
        )


def settle_search_kernel(kernel: Kernel | str | None, samples: Samples) -> Kernel:
    """Return a checked copy of the user's kernel, or the one that a name or None stands for."""
    if kernel in (None, "semantic") and is_frame(samples.data):
        _require_a_default_column(samples.data)
    if kernel != "semantic":
        return settle_kernel(kernel, samples, SEARCH_KERNELS)
    spelling = settle_kernel(None, samples, SEARCH_KERNELS)
    semantic = Semantic(spelling)
    semantic._check_parameters()
    return spelling * (0.5 / len(spelling._summands())) + semantic.encoder_term() * 0.5
