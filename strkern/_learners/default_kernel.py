"""What ``kernel=None`` means for the samples at hand."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias, cast

import numpy as np
from sklearn.base import clone

from .._collections.bags import BagKernel
from .._collections.sets import DifferenceKernel, WithinPairKernel
from .._core.kernel import Kernel, check_kernel
from .._core.samples import Samples, describe, is_frame, is_nltk_tree
from .._core.samples.vectors import is_indexed
from .._strings.substrings import SubstringKernel
from .._trees.kernels import SubsetTreeKernel
from .._trees.tree import Tree
from .._vectors.kernels import LinearKernel, RBFKernel
from .semantic import Semantic


def _ngram_kernel() -> Kernel:
    characters = SubstringKernel(max_length=6, lowercase="fold")
    words = SubstringKernel(max_length=2, analyzer="word", lowercase="fold")
    return characters * 0.5 + words * 0.5


def _pair_kernel() -> Kernel:
    """How alike the two texts are, which words differ, the two together, and each text alone."""
    characters = SubstringKernel(max_length=5, counting="presence", lowercase="fold")
    overlap = WithinPairKernel(BagKernel(counting="presence", lowercase="fold"))
    words = SubstringKernel(max_length=2, analyzer="word", lowercase="fold")
    difference = DifferenceKernel(lowercase="fold")
    return (
        WithinPairKernel(characters)
        + overlap
        + overlap * difference
        + RBFKernel(DifferenceKernel(lowercase="fold", normalize=False), gamma=0.2)
        + difference * 0.3
        + words.on(0) * 0.15
        + words.on(1) * 0.15
    )


_substring_kernel = partial(SubstringKernel, max_length=7, counting="presence")
# A learner's default kernel for each kind of column.
Defaults: TypeAlias = dict[str, Callable[[], Kernel]]
COLUMN_KERNELS: Defaults = {"text": _substring_kernel, "tree": SubsetTreeKernel}
WEIGHTED_KERNELS: Defaults = {"text": _ngram_kernel, "tree": SubsetTreeKernel, "pair": _pair_kernel}


def settle_kernel(kernel: Kernel | str | None, samples: Samples, defaults: Defaults) -> Kernel:
    """Return a checked copy of the user's kernel, or the default for these samples."""
    if kernel in ("semantic", "table") and defaults is not WEIGHTED_KERNELS:
        raise ValueError(
            f'kernel="{kernel}" is for KernelClassifier and KernelRegressor. Use one of those, or '
            "pass a sum of kernels, with an EmbeddingKernel() for meaning, or each .on(column)"
        )
    if kernel in (None, "table"):
        return _default_kernel(samples, defaults)
    if kernel == "semantic":
        kernel = Semantic(_default_kernel(samples, defaults))
    if isinstance(kernel, str):
        raise TypeError(
            "kernel must be a strkern kernel, such as SubstringKernel(), or a name that this "
            f'estimator takes: "semantic", "table" or "precomputed"; got {kernel!r}'
        )
    check_kernel("kernel", kernel)
    return cast(Kernel, clone(kernel))


def _default_kernel(samples: Samples, defaults: Defaults) -> Kernel:
    if _is_numeric(samples.data):
        return LinearKernel()
    if is_frame(samples.data):
        return _columns_kernel(list(samples.data.columns), defaults)
    objects = samples.objects()
    # A missing value is left for the kernel, whose error says where it is.
    for sample in objects:
        if isinstance(sample, Mapping) and ("text" in sample or "tree" in sample):
            return _columns_kernel(list(sample), defaults)
        if isinstance(sample, Tree) or is_nltk_tree(sample):
            return SubsetTreeKernel()
        is_pair = isinstance(sample, tuple) and len(sample) == 2
        if is_pair and "pair" in defaults and all(isinstance(part, str) for part in sample):
            return defaults["pair"]()
        if isinstance(sample, str | bytes):
            if all(map(parses_as_tree, objects)):
                raise ValueError(
                    "Every sample is a tree in brackets. Pass kernel=SubsetTreeKernel() to compare "
                    "them as trees, or kernel=SubstringKernel() to compare them as text"
                )
            return defaults["text"]()
    if isinstance(objects[0], Mapping):
        return _columns_kernel(list(objects[0]), defaults)
    raise ValueError(
        f"There is no default kernel for samples like {describe(objects[0])}. Pass one: "
        "kernel=SubstringKernel() for lists of tokens, BagKernel() for sets, LinearKernel() for "
        "vectors, NumberKernel(knots) for numbers, WeisfeilerLehmanKernel() for graphs, "
        "or any kernel .on(0) for tuples"
    )


def _is_numeric(data: Any) -> bool:
    """Lists of whole numbers are not taken for vectors, since they may be tokens."""
    if is_frame(data):
        is_table = "text" in data.columns or "tree" in data.columns
        return not is_table and all(dtype.kind in "biuf" for dtype in data.dtypes)
    if isinstance(data, list):
        return all(map(_has_floats, data)) or (all(map(is_indexed, data)) and any(data))
    if data.dtype.kind == "O":
        return not any(isinstance(cell, str | bytes) for cell in data.flat) and _has_floats(data[0])
    return data.dtype.kind in "biufc"


def _has_floats(row: Any) -> bool:
    return isinstance(row, list | tuple | np.ndarray) and any(isinstance(v, float) for v in row)


def _columns_kernel(columns: Sequence[object], defaults: Defaults) -> Kernel:
    kernels = [defaults[name]().on(name) for name in COLUMN_KERNELS if name in columns]
    if not kernels:
        raise ValueError(
            f"The default kernel reads the columns 'text' and 'tree', and the table has {columns}. "
            'KernelClassifier and KernelRegressor read every column with kernel="table". Or pass '
            "a kernel, such as kernel=SubstringKernel().on(column), or BagKernel() for counts"
        )
    return reduce(operator.add, kernels)


def parses_as_tree(sample: object) -> bool:
    try:
        Tree.parse(sample)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False
    return True
