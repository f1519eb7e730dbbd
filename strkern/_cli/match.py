"""``strkern match``, which finds the closest samples by a kernel's score."""

from argparse import Namespace
from functools import reduce
from operator import add, itemgetter

from .._core.algebra import NormalizedKernel
from .._core.kernel import Kernel
from .._core.runtime import counted
from .._core.samples import Samples
from .._learners.default_kernel import Defaults
from .._readers.datafile import DataFile
from .._search.default_kernel import SEARCH_KERNELS
from .._search.neighbors import KernelNeighbors
from .._vectors.kernels import LinearKernel
from . import tell
from .inputs import as_samples, samples_in
from .kernels import check_columns_are_read, is_semantic, kind_held, on_its_columns, specs_of
from .records import RecordFile, joined_texts, open_two, pair_table, with_columns
from .writers import write_table

# Under each of these, a copy scores 1.
_DEFAULT_KERNELS: Defaults = {**SEARCH_KERNELS, "vector": lambda: NormalizedKernel(LinearKernel())}
_HEADER = "query_id", "match_id", "score", "query", "match"


def match(arguments: Namespace) -> None:
    queries, reference = open_two(arguments.queries, arguments.reference, arguments)
    keys, reference_keys = queries.block_keys(), reference.block_keys()
    blocks = set(reference_keys or ())
    if keys and (absent := [row for row, key in enumerate(keys) if key not in blocks]):
        tell(
            f"warning: {queries.file.table.place(absent[0])}: the reference has no block "
            f"{keys[absent[0]]!r}, so the row has no match ({counted(len(absent), 'row')} in all)"
        )
    index, samples = index_of(queries, reference, reference_keys, arguments)
    k = min(arguments.k, len(reference.ids))
    found = index.search(samples, k=k, min_score=arguments.min_score or 0.0, blocks=keys)
    # A query with no match keeps one row.
    lone = set(range(len(queries.ids))) - set(found.query.tolist())
    pairs = zip(found.query.tolist(), found.match.tolist(), found.score.tolist(), strict=True)
    by_query = sorted([*pairs, *((row, None, None) for row in lone)], key=itemgetter(0))
    rows, matches, scores = zip(*by_query, strict=True)
    table = pair_table(queries, reference, rows, matches, scores, _HEADER)
    table += [*queries.kept(rows), *reference.kept(matches, "right_", "match_id")]
    write_table(arguments.output, [table])


def index_of(
    queries: RecordFile, reference: RecordFile, keys: list[str] | None, arguments: Namespace
) -> tuple[KernelNeighbors, Samples]:
    """Return an index of the reference in these blocks, and the queries as it reads them."""
    # A percentage would silently match nothing. Only a kernel of the user's can pass 1.
    if (arguments.min_score or 0) > 1 and not specs_of(arguments):
        problem = f"--min-score {arguments.min_score:g}: scores run from 0 to 1"
        raise ValueError(f"{problem}. Give one such as 0.8")
    fields = _as_read(queries.fields, arguments)
    kernel = _kernel_for(fields, arguments)
    samples = known = _samples(fields, kernel)
    if reference is not queries:
        known = _samples(_as_read(reference.fields, arguments), kernel)
    return KernelNeighbors(kernel, n_threads=arguments.threads).fit(known, blocks=keys), samples


def _as_read(fields: DataFile, arguments: Namespace) -> DataFile:
    """Return several columns as one text, unless a kernel names one or they hold something else."""
    reads_apart = any(spec.column or spec.kernel._reads != "text" for spec in specs_of(arguments))
    are_texts = all(kind_held(fields, name) == "text" for name in fields.names)
    if reads_apart or not are_texts or len(fields.names) == 1:
        return fields
    texts = [" ".join(text.split()) for text in joined_texts(fields, " ")]
    return with_columns(fields, ["text"], [texts])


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
    if specs := specs_of(arguments):
        terms = [term for spec in specs for term in on_its_columns(spec, fields)]
        kernel: Kernel = reduce(add, terms)
        check_columns_are_read(kernel, arguments.columns and fields.names)
        tell(f"kernel {kernel._describe()}")
        return kernel
    tell("kernel: the default, under which a copy scores 1")
    if len(kinds) == 1:
        return _DEFAULT_KERNELS[kinds[fields.names[0]]]()
    terms = [_DEFAULT_KERNELS[kind]().on(name) * (1 / len(kinds)) for name, kind in kinds.items()]
    return reduce(add, terms)


def _samples(fields: DataFile, kernel: Kernel | str) -> Samples:
    if isinstance(kernel, str):
        return as_samples(fields, joined_texts(fields, " "))
    return samples_in(fields, kernel)
