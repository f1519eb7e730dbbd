"""What ``kernel=None`` and ``kernel="semantic"`` mean in a search, for texts and for tables."""

from typing import Any

import numpy as np

from .._collections.bags import BagKernel
from .._core.algebra import NormalizedKernel
from .._core.kernel import Kernel
from .._core.samples import Samples, is_frame
from .._core.samples.cells import spell
from .._core.samples.tables import column_with_gaps, table_names
from .._learners.default_kernel import COLUMN_KERNELS, Defaults, settle_kernel
from .._learners.semantic import Semantic
from .._strings.substrings import SpectrumKernel


def name_kernel() -> Kernel:
    """Return the cosine over a text's 3-grams, words and numbers together."""
    trigrams = SpectrumKernel(3, counting="presence", lowercase="name", normalize=False)
    words = BagKernel(counting="presence", lowercase="name-words", normalize=False)
    # A number has few 3-grams, and is often all that tells two models, sizes or years apart.
    numbers = BagKernel(counting="presence", lowercase="name-numbers", normalize=False)
    return NormalizedKernel(trigrams + words + numbers * 2)


SEARCH_KERNELS: Defaults = {**COLUMN_KERNELS, "text": name_kernel}


def settle_search_kernel(kernel: Kernel | str | None, samples: Samples) -> Kernel:
    """Return a checked copy of the user's kernel, or the one that a name or None stands for."""
    if kernel != "semantic":
        return settle_kernel(kernel, samples, SEARCH_KERNELS)
    spelling = settle_kernel(None, samples, SEARCH_KERNELS)
    semantic = Semantic(spelling)
    semantic._check_parameters()
    return spelling * (0.5 / len(spelling._summands())) + semantic.encoder_term() * 0.5


def columns_to_join(samples: Samples) -> list[Any] | None:
    """Return all of a table's columns, unless one has a default kernel or all hold floats."""
    names = table_names(samples)
    if not names or SEARCH_KERNELS.keys() & set(names):
        return None
    data = samples.data
    dtypes = data.dtypes if is_frame(data) else [getattr(data, "dtype", np.dtype(object))]
    return None if all(dtype.kind == "f" for dtype in dtypes) else names


def joined_rows(samples: Samples, columns: list[Any]) -> Samples:
    """Return each row's cells in the order of `columns`, as one text. Texts stay as they are."""
    if isinstance(samples.data, list) and all(isinstance(row, str) for row in samples.data):
        return samples
    cells = [map(spell, column_with_gaps(samples, name).data) for name in columns]
    return Samples([" ".join(filter(None, row)) for row in zip(*cells, strict=True)], samples.name)
