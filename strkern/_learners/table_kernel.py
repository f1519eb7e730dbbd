"""What ``kernel="table"`` means: a term for each column, chosen by what the column holds."""

import math
from collections import Counter
from collections.abc import Mapping, Set
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from .._collections.bags import BagKernel
from .._collections.cells import CategoryKernel, NumberKernel
from .._core.kernel import Kernel
from .._core.samples import Samples, is_frame, is_missing, is_nltk_tree
from .._core.samples.cells import NUMBER_TYPES, numbers_of
from .._core.samples.tables import column_names, column_with_gaps
from .._core.samples.vectors import vectors_of
from .._trees.tree import Tree
from .._vectors.kernels import LinearKernel
from .default_kernel import WEIGHTED_KERNELS, parses_as_tree

# Beside a text, m categories and numbers each weigh this over √m. With more, useless ones overfit.
_CELL_WEIGHT = 0.25
_MAX_KNOTS = 17
_MAX_WORDS_IN_A_CATEGORY = 3
_FEW_CATEGORIES = 20
# The share of rows whose value is unique estimates how often a new row's value will be unseen.
_MAX_SHARE_UNIQUE = 0.25


class ColumnTerm(NamedTuple):
    """A column's kernel, and what stands for a missing cell if the kernel cannot read one."""

    kernel: Kernel
    fill_value: Any = None


def table_kernel(samples: Samples) -> tuple[Kernel, dict[Any, Any]]:
    """Return the sum of the columns' terms, and each column's fill value."""
    terms = {name: _column_term(samples, name) for name in column_names(samples)}
    single = [name for name, term in terms.items() if term.kernel._reads in ("category", "number")]
    kernels = []
    for name, term in terms.items():
        kernel = term.kernel.on(name)
        if name in single and len(single) < len(terms):
            kernel *= float(f"{_CELL_WEIGHT / math.sqrt(len(single)):.2g}")
        kernels.append(kernel)
    return reduce(add, kernels), {name: term.fill_value for name, term in terms.items()}


def _column_term(samples: Samples, name: Any) -> ColumnTerm:
    column = column_with_gaps(samples, name)
    known = column.take(np.flatnonzero([not is_missing(cell) for cell in column.data]))
    cells = known.data
    is_declared = is_frame(samples.data) and samples.data[name].dtype == "category"
    is_declared |= bool(samples.schema and name in samples.schema.categorical)
    if is_declared or all(isinstance(cell, bool | np.bool_) for cell in cells):
        return ColumnTerm(CategoryKernel())
    if all(isinstance(cell, NUMBER_TYPES) for cell in cells):
        return ColumnTerm(NumberKernel(_quantiles(known)))
    if _are_trees(cells, name):
        return ColumnTerm(WEIGHTED_KERNELS["tree"](), "(missing)")
    if all(isinstance(cell, str) for cell in cells) and (name == "text" or _are_texts(cells)):
        return ColumnTerm(WEIGHTED_KERNELS["text"](), "")
    if all(isinstance(cell, list | tuple | np.ndarray | Set | Mapping) for cell in cells):
        return _collection_term(known)
    _refuse_mixed_texts(known, name)
    return ColumnTerm(CategoryKernel())


def _are_trees(cells: list[Any], name: Any) -> bool:
    """A remark in brackets parses as a tree too, so some tree must be nested."""
    if not all(isinstance(c, Tree) or is_nltk_tree(c) or parses_as_tree(c) for c in cells):
        return False
    return name == "tree" or any(not isinstance(c, str) or c.count("(") > 1 for c in cells)


def _are_texts(cells: list[str]) -> bool:
    """Short values that recur are categories. N-grams can learn those too, so doubt means text."""
    counts = Counter(cells)
    n_words = np.mean([len(cell.split()) for cell in counts])
    if len(counts) <= _FEW_CATEGORIES and n_words < 1.5:
        return False
    share_unique = sum(count == 1 for count in counts.values()) / len(cells)
    return bool(n_words > _MAX_WORDS_IN_A_CATEGORY or share_unique > _MAX_SHARE_UNIQUE)


def _refuse_mixed_texts(known: Samples, name: Any) -> None:
    """A stray number in a column of texts, or a word among numbers, would make each a category."""
    is_text = [isinstance(cell, str) for cell in known.data]
    if any(is_text) and not all(is_text) and len(set(map(str, known.data))) > _FEW_CATEGORIES:
        odd = is_text.index(sum(is_text) < len(is_text) / 2)
        raise TypeError(
            f"The column {name!r} mixes texts with other values: {known.name(odd)} is "
            f"{known.data[odd]!r:.40}. Convert it to one type, with None for missing values"
        )


def _quantiles(known: Samples) -> list[float]:
    numbers = numbers_of(known)
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) == 0:
        return [0.0]
    n_knots = min(round(math.cbrt(len(numbers))) + 1, _MAX_KNOTS)
    knots = np.unique(numbers)
    if len(knots) > n_knots:
        knots = np.unique(np.quantile(numbers, np.linspace(0, 1, n_knots), method="nearest"))
    return list(knots.tolist())


def _collection_term(known: Samples) -> ColumnTerm:
    """Equally many numbers in each cell are a vector, and anything else is a bag, as tags are."""
    cells = known.data
    first = cells[0]
    are_sequences = not any(isinstance(cell, Set | Mapping) for cell in cells)
    if not (are_sequences and len(first) and isinstance(first[0], NUMBER_TYPES)):
        return ColumnTerm(BagKernel(), [])
    if len(set(map(len, cells))) > 1 and not any(isinstance(each, float) for each in first):
        return ColumnTerm(BagKernel(), [])
    vectors = vectors_of(known)
    variance = vectors.var(axis=0).sum()
    weight = float(f"{1 / variance:.2g}") if variance > 1e-300 else 1.0
    return ColumnTerm(LinearKernel() * weight, vectors.mean(axis=0))
