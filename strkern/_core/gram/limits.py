"""Refuses a pair whose dynamic program would run for hours."""

from collections.abc import Callable

import numpy as np

from ..runtime.types import Floats
from ..samples.containers import Corpus

MAX_CELLS = 1e12


def check_table_sizes(
    corpus: Corpus,
    sizes: Floats,
    with_self_values: bool,
    hint: str,
    count_cells: Callable[[int, int], float] | None = None,
) -> None:
    """Raise if a pair's dynamic program has too many cells.

    A pair has the product of its `sizes` in cells, or fewer if `count_cells` says so.
    """
    if sizes.max(initial=0) ** 2 <= MAX_CELLS:
        return
    for i in np.flatnonzero(sizes * sizes.max() > MAX_CELLS).tolist():
        # With no columns, the corpus is there for its diagonal.
        partners = [i] if with_self_values or corpus.n_columns == 0 else []
        if corpus.is_paired:
            partners += [i - corpus.first_row] * (i >= corpus.first_row)
        elif i >= corpus.first_row:
            partners += np.flatnonzero(sizes[i] * sizes[: corpus.n_columns] > MAX_CELLS).tolist()
        for j in partners:
            cells = count_cells(i, j) if count_cells else sizes[i] * sizes[j]
            if cells > MAX_CELLS:
                raise ValueError(
                    f"{corpus.name(i)} with {'itself' if i == j else corpus.name(j)} needs a table "
                    f"of {cells:.2g} cells, over the limit of {MAX_CELLS:.0e}. {hint}"
                )
