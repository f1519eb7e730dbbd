"""What ``kernel=None`` means for the samples at hand."""

from collections.abc import Mapping, Sequence
from functools import reduce

from sklearn.base import clone

from .._kernels.algebra import SumKernel
from .._kernels.base import Kernel, check_kernel
from .._kernels.substrings import SubstringKernel
from .._kernels.trees import SubsetTreeKernel
from .._structures.samples import Samples, describe, is_frame
from .._structures.tree import Tree, is_nltk_tree


def settle_kernel(kernel: Kernel | None, samples: Samples) -> Kernel:
    """A checked copy of the user's kernel, or the default for these samples."""
    if kernel is None:
        return _default_kernel(samples)
    check_kernel("kernel", kernel)
    copy: Kernel = clone(kernel)
    return copy


def _text_kernel() -> Kernel:
    return SubstringKernel(max_length=7, counting="presence")


def _default_kernel(samples: Samples) -> Kernel:
    if is_frame(samples.data):
        return table_kernel(list(samples.data.columns))
    objects = samples.objects()
    # A missing value is left for the kernel, whose error says where it is.
    for sample in objects:
        if isinstance(sample, Mapping) and ("text" in sample or "tree" in sample):
            return table_kernel(list(sample))
        if isinstance(sample, Tree) or is_nltk_tree(sample):
            return SubsetTreeKernel()
        if isinstance(sample, str | bytes):
            if all(map(_parses_as_tree, objects)):
                raise ValueError(
                    "Every sample is a tree in brackets. Pass kernel=SubsetTreeKernel() to compare "
                    "them as trees, or kernel=SubstringKernel() to compare them as text"
                )
            return _text_kernel()
    if isinstance(objects[0], Mapping):
        return table_kernel(list(objects[0]))
    raise TypeError(
        f"There is no default kernel for samples like {describe(objects[0])}. Pass one, such as "
        "kernel=SubstringKernel() for lists of tokens, or kernel=SubstringKernel().on(0) for tuples"
    )


def table_kernel(columns: Sequence[object]) -> Kernel:
    defaults = {"text": _text_kernel(), "tree": SubsetTreeKernel()}
    kernels = [kernel.on(name) for name, kernel in defaults.items() if name in columns]
    if not kernels:
        raise ValueError(
            f"The default kernel reads the columns 'text' and 'tree', and the table has {columns}. "
            "Pass a kernel, such as kernel=SubstringKernel().on(column)"
        )
    return reduce(SumKernel, kernels)


def _parses_as_tree(sample: object) -> bool:
    try:
        Tree.parse(sample)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False
    return True
