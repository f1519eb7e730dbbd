"""``strkern match`` and the ``dedupe`` of near copies, which go by a kernel's score."""

from argparse import Namespace
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from .._core.algebra import NormalizedKernel
from .._core.kernel import Kernel
from .._core.runtime.text import counted
from .._core.samples.containers import Samples
from .._learners.default_kernel import Defaults
from .._readers.datafile import DataFile
from .._readers.dataset import rows_of
from .._search.default_kernel import SEARCH_KERNELS
from .._search.neighbors import KernelNeighbors
from .._vectors.kernels import LinearKernel
from . import tell
from .cells import read_column
from .kernels import check_columns_are_read, is_semantic, kind_held, on_its_columns, specs_of
from .records import RecordFile, joined_texts, open_two, pair_table, with_columns
from .writers import open_table

# Under each of these, a copy scores 1.
_DEFAULT_KERNELS: Defaults = {**SEARCH_KERNELS, "vector": lambda: NormalizedKernel(LinearKernel())}
_HEADER = "query_id", "match_id", "score", "query", "match"
_NEAR_COPY = 0.8


def match(arguments: Namespace) -> None:
    _check_min_score(arguments)
    queries, reference = open_two(arguments.queries, arguments.reference, arguments)
    query_keys, reference_keys = queries.block_keys(), reference.block_keys()
    _warn_of_absent_keys(queries.file, query_keys or (), reference_keys or ())

    fields, reference_fields = (_as_read(each.fields, arguments) for each in (queries, reference))
    kernel = _kernel_for(fields, arguments)
    index = KernelNeighbors(kernel, n_threads=arguments.threads)
    index.fit(_samples(reference_fields, fields.names, kernel), blocks=reference_keys)
    found = index.search(
        _samples(fields, fields.names, kernel),
        k=min(arguments.k, len(reference.ids)),
        min_score=arguments.min_score or 0.0,
        blocks=query_keys,
    )
    # A query with no match keeps one row.
    lone = np.setdiff1d(np.arange(len(queries.ids)), found.query)
    places = np.searchsorted(found.query, lone)
    rows = np.insert(found.query, places, lone).tolist()
    matches, scores = (
        np.insert(each.astype(object), places, np.full(len(lone), None)).tolist()
        for each in (found.match, found.score)
    )
    table = pair_table(queries, reference, rows, matches, scores, _HEADER)
    with open_table(arguments.output) as write:
        write([*table, *queries.kept(rows), *reference.kept(matches, "right_", "match_id")])


def group_near_copies(records: RecordFile, arguments: Namespace) -> tuple[Any, Any]:
    """Return each row's leader, and its score."""
    _check_min_score(arguments)
    fields = _as_read(records.fields, arguments)
    kernel = _kernel_for(fields, arguments)
    index = KernelNeighbors(kernel, n_threads=arguments.threads)
    index.fit(_samples(fields, fields.names, kernel), blocks=records.block_keys())
    return index._leaders(_NEAR_COPY if arguments.min_score is None else arguments.min_score)


def _check_min_score(arguments: Namespace) -> None:
    """Refuse a percentage, which would silently match nothing. Other kernels can pass 1."""
    if (arguments.min_score or 0) > 1 and not specs_of(arguments):
        raise ValueError(
            f"--min-score {arguments.min_score:g}: scores run from 0 to 1. Give one such as 0.8"
        )


def _as_read(fields: DataFile, arguments: Namespace) -> DataFile:
    """Return several columns as one text, unless a kernel names one or they hold something else."""
    has_own = any(spec.column or spec.kernel._reads != "text" for spec in specs_of(arguments))
    if has_own or len(fields.names) == 1:
        return fields
    if any(kind_held(fields, name) != "text" for name in fields.names):
        return fields
    texts = [" ".join(text.split()) for text in joined_texts(fields, " ")]
    return with_columns(fields, ["text"], [texts])


def _warn_of_absent_keys(queries: DataFile, keys: Sequence[str], known: Sequence[str]) -> None:
    blocks = set(known)
    if absent := [row for row, key in enumerate(keys) if key not in blocks]:
        tell(
            f"warning: {queries.table.place(absent[0])}: the reference has no block "
            f"{keys[absent[0]]!r}, so the row has no match ({counted(len(absent), 'row')} in all)"
        )


def _kernel_for(fields: DataFile, arguments: Namespace) -> Kernel | str:
    """Return the sum of the kernels given, or the default."""
    kinds = {name: kind_held(fields, name) for name in fields.names}
    if is_semantic(arguments):
        if others := [name for name, kind in kinds.items() if kind != "text"]:
            raise ValueError(
                f"--kernel semantic reads texts, and the column {others[0]!r} holds a "
                f"{kinds[others[0]]}. Choose others with --columns"
            )
        return "semantic"
    kernel: Kernel
    if specs := specs_of(arguments):
        kernel = reduce(add, [each for spec in specs for each in on_its_columns(spec, fields)])
        check_columns_are_read(kernel, arguments.columns and fields.names)
    elif len(kinds) == 1:
        kernel = _DEFAULT_KERNELS[kinds[fields.names[0]]]()
    else:
        kernel = reduce(
            add,
            [_DEFAULT_KERNELS[kind]().on(name) * (1 / len(kinds)) for name, kind in kinds.items()],
        )
    tell(f"kernel {kernel._describe() if specs else 'the default, under which a copy scores 1'}")
    return kernel


def _samples(fields: DataFile, names: list[str], kernel: Kernel | str) -> Samples:
    """Return the samples as the kernel reads them, under its `names` for the columns."""
    place = fields.table.place
    if isinstance(kernel, str):
        return Samples(joined_texts(fields, " "), lambda i: f"{place(i)}: it")
    kinds = kernel._columns or {}
    columns = [
        read_column(fields, source, kinds.get(name, kernel._reads))
        for name, source in zip(names, fields.names, strict=True)
    ]
    if kernel._columns is None:
        return Samples(columns[0], lambda i: f"{place(i)}: it")
    return Samples(rows_of(dict(zip(names, columns, strict=True))), lambda i: f"{place(i)}: row")
