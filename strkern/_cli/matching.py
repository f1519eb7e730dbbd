"""``strkern match`` and ``strkern dedupe``."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import add

import numpy as np

from .._core.algebra import NormalizedKernel
from .._core.kernel import Kernel
from .._core.runtime.text import counted
from .._core.samples.containers import Samples
from .._learners.default_kernel import Defaults
from .._readers.datafile import DataFile
from .._readers.dataset import rows_of
from .._search.default_kernel import SEARCH_KERNELS
from .._search.matches import Matches
from .._search.neighbors import KernelNeighbors
from .._vectors.kernels import LinearKernel
from . import tell
from .cells import read_column
from .inputs import id_cells
from .kernels import check_columns_are_read, is_semantic, kind_held, on_its_columns, specs_of
from .records import block_keys, field_names, joined_texts, open_records, select_fields, text_cells

# Under each of these, a copy scores 1.
_DEFAULT_KERNELS: Defaults = {**SEARCH_KERNELS, "vector": lambda: NormalizedKernel(LinearKernel())}


def match(arguments: Namespace) -> None:
    if arguments.queries == arguments.reference == "-":
        raise ValueError("Only one of the two files can be standard input")
    _check_min_score(arguments)
    reference_columns = arguments.reference_columns or arguments.columns
    queries = open_records(arguments.queries, arguments, arguments.columns)
    reference = open_records(arguments.reference, arguments, reference_columns)
    query_fields, reference_fields = _paired_fields(queries, reference, arguments)
    query_keys = block_keys(queries, arguments.block)
    reference_keys = block_keys(reference, arguments.block)
    _warn_of_absent_keys(queries, query_keys or (), reference_keys or ())

    kernel = _kernel_for(query_fields, arguments)
    index = KernelNeighbors(kernel, n_threads=arguments.threads)
    index.fit(_samples(reference_fields, query_fields.names, kernel), blocks=reference_keys)
    found = index.search(
        _samples(query_fields, query_fields.names, kernel),
        k=min(arguments.k, len(reference.table)),
        min_score=arguments.min_score,
        blocks=query_keys,
    )
    rows = _match_rows(
        found,
        query_ids=id_cells(queries),
        query_texts=text_cells(query_fields),
        match_ids=id_cells(reference),
        match_texts=text_cells(reference_fields),
    )
    _print_table(["query_id", "match_id", "score", "query", "match"], rows)


def dedupe(arguments: Namespace) -> None:
    _check_min_score(arguments)
    file = open_records(arguments.file, arguments, arguments.columns)
    fields = select_fields(file, field_names(file, arguments))
    keys = block_keys(file, arguments.block)

    kernel = _kernel_for(fields, arguments)
    index = KernelNeighbors(kernel, n_threads=arguments.threads)
    index.fit(_samples(fields, fields.names, kernel), blocks=keys)
    leaders, scores = index._leaders(arguments.min_score)
    ids = id_cells(file)
    leader_ids = (ids[leader] for leader in leaders)
    rows = zip(ids, leader_ids, map(_score_cell, scores), text_cells(fields), strict=True)
    _print_table(["id", "leader_id", "score", "text"], rows)


def _check_min_score(arguments: Namespace) -> None:
    """Refuse a percentage, which would silently match nothing. Other kernels can pass 1."""
    if arguments.min_score > 1 and not specs_of(arguments):
        raise ValueError(
            f"--min-score {arguments.min_score:g}: scores run from 0 to 1. Give one such as 0.8"
        )


def _paired_fields(
    queries: DataFile, reference: DataFile, arguments: Namespace
) -> tuple[DataFile, DataFile]:
    """Return the columns to compare of each file, which correspond by position."""
    query_names = field_names(queries, arguments)
    reference_names = field_names(reference, arguments, "--reference-columns")
    if arguments.columns and not arguments.reference_columns:
        # A plain list has no header, so --columns is meant for the other file.
        if _is_plain_list(queries):
            query_names = queries.names
        elif _is_plain_list(reference):
            reference_names = reference.names
    if len(query_names) != len(reference_names):
        raise ValueError(
            f"Cannot compare {counted(len(query_names), 'column')} of {queries.name} "
            f"({', '.join(query_names)}) with {len(reference_names)} of {reference.name} "
            f"({', '.join(reference_names)}). Give as many --columns as --reference-columns"
        )
    query_fields = select_fields(queries, query_names)
    reference_fields = select_fields(reference, reference_names, "reference_columns")
    return query_fields, reference_fields


def _is_plain_list(file: DataFile) -> bool:
    return file.names == ["text"]


def _warn_of_absent_keys(queries: DataFile, keys: Sequence[str], known: Sequence[str]) -> None:
    blocks = set(known)
    if absent := [row for row, key in enumerate(keys) if key not in blocks]:
        tell(
            f"warning: {queries.table.place(absent[0])}: the reference has no block "
            f"{keys[absent[0]]!r}, so the row has no match ({counted(len(absent), 'row')} in all)"
        )


def _kernel_for(fields: DataFile, arguments: Namespace) -> Kernel | str:
    """Return the sum of the kernels given, or the default; each is a mean over its columns."""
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
        kernel = reduce(add, [_mean(on_its_columns(spec, fields)) for spec in specs])
        check_columns_are_read(kernel, arguments.columns and fields.names)
    elif len(kinds) == 1:
        kernel = _DEFAULT_KERNELS[kinds[fields.names[0]]]()
    else:
        kernel = _mean([_DEFAULT_KERNELS[kind]().on(name) for name, kind in kinds.items()])
    tell(f"kernel {kernel._describe()}")
    return kernel


def _mean(kernels: list[Kernel]) -> Kernel:
    if len(kernels) == 1:
        return kernels[0]
    return reduce(add, [kernel * (1 / len(kernels)) for kernel in kernels])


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


def _match_rows(
    found: Matches,
    query_ids: list[str],
    query_texts: list[str],
    match_ids: list[str],
    match_texts: list[str],
) -> Iterator[Sequence[str]]:
    starts = np.searchsorted(found.query, np.arange(len(query_ids) + 1)).tolist()
    for query, (query_id, text) in enumerate(zip(query_ids, query_texts, strict=True)):
        entries = range(starts[query], starts[query + 1])
        if not entries:
            yield query_id, "", "", text, ""
        for entry in entries:
            other = found.match[entry]
            score = _score_cell(found.score[entry])
            yield query_id, match_ids[other], score, text, match_texts[other]


def _score_cell(score: float) -> str:
    """Return the digits that are right, so that a copy's score prints as 1."""
    return f"{score:.6g}"


def _print_table(header: list[str], rows: Iterable[Sequence[str]]) -> None:
    print(*header, sep="\t")
    sys.stdout.writelines("\t".join(row) + "\n" for row in rows)
