"""Files, and the columns of them that a kernel reads."""

from argparse import Namespace
from collections.abc import Sequence
from functools import reduce

from .._kernels.algebra import SumKernel, columns_read
from .._kernels.base import Kernel
from .._learners.default_kernel import COLUMN_KERNELS
from .._readers.dataset import DataFile, rows_of
from .._readers.table import Options, canonical, kind_of
from .._structures.samples import Samples
from . import tell
from .kernel_spec import Spec, describe_kernel, parse_spec, reads_trees


def open_file(path: str, arguments: Namespace, expected: Sequence[str] = ()) -> DataFile:
    names = "format", "label_column", "columns", "delimiter", "header", "encoding"
    given = {name: getattr(arguments, name) for name in names}
    file = DataFile.open(path, Options(**given, expected=expected, as_flags=True))
    found = f"{file.name}: {len(file.table):,} samples, {file.format}, {file.encoding}"
    is_guess = arguments.encoding is None and not file.encoding.startswith(("utf", "ascii"))
    tell(found + (" (a guess; set --encoding if it is wrong)" if is_guess else ""))
    for note in file.table.notes:
        tell(f"{file.name}: {note}")
    return file


def open_training_file(path: str, arguments: Namespace) -> tuple[DataFile, Kernel]:
    specs = list(map(parse_spec, arguments.kernel or ()))
    file = open_file(path, arguments, [spec.column for spec in specs if spec.column])
    kernels = [_on_its_column(spec, file) for spec in specs] or _default_kernels(file)
    kernel = reduce(SumKernel, kernels)
    if file.label_name in map(canonical, columns := columns_read(kernel) or []):
        raise ValueError(f"{file.label_name!r} is the label column, so the kernel may not read it")
    tell(f"kernel {describe_kernel(kernel)}")
    tell(f"columns {', '.join(columns)}")
    return file, kernel


def _on_its_column(spec: Spec, file: DataFile) -> Kernel:
    """The one that it names, or else the only one, or the one named for its kind."""
    names = list(map(canonical, file.sample_names()))
    usual = (
        "vector" if spec.kernel._reads_vectors else "tree" if reads_trees(spec.kernel) else "text"
    )
    wanted = canonical(spec.column or (names[0] if len(names) == 1 else usual))
    if wanted not in file.names:
        raise ValueError(
            f"--kernel {spec.text}: {file.name} has no column {wanted!r}. Give column= one of: "
            f"{', '.join(name for name in file.names if name != file.label_name)}"
        )
    return spec.kernel.on(wanted)


def _default_kernels(file: DataFile) -> list[Kernel]:
    names = list(map(canonical, file.sample_names()))
    if not file.options.columns and len(names) > 1:
        usual = [name for name in names if name in COLUMN_KERNELS]
        if not usual:
            raise ValueError(
                f"{file.name} has no column 'text' or 'tree'. Choose with --columns, and if need "
                f"be --label-column, from: {', '.join(file.names)}"
            )
        names = usual
    kinds = [name if name in COLUMN_KERNELS else kind_of(file.column(name)) for name in names]
    return [COLUMN_KERNELS[kind]().on(name) for name, kind in zip(names, kinds, strict=True)]


def labels_of(file: DataFile) -> list[str]:
    if (labels := file.labels()) is not None:
        return labels
    if file.format == "lines":
        cure = "If each line starts with one, use --format label"
    elif file.table.samples is None:
        cure = f"Set --label-column to one of: {', '.join(file.names)}"
    else:
        cure = "Put the samples in a table with a column 'label'"
    raise ValueError(f"{file.name} has no labels. {cure}")


def samples_for(kernel: Kernel, file: DataFile) -> Samples:
    """A kernel's error about one of them gives its file and line."""
    wanted, own, place = columns_read(kernel), file.sample_names(), file.table.place
    usual = "tree" if reads_trees(kernel) else "text"
    if wanted is None:
        return Samples(file.column(own[0] if len(own) == 1 else usual), lambda i: f"{place(i)}: it")
    if not all(isinstance(name, str) for name in wanted):
        raise ValueError(f"The model reads the fields {wanted} by position; apply it from Python")
    sources = wanted
    if len(wanted) == 1 and canonical(wanted[0]) not in file.names:
        if len(own) == 1 and file.options.columns and canonical(own[0]) in file.names:
            sources = own
        # A file with no header names its only column for what it holds.
        elif set(file.names) - {file.label_name} == {usual}:
            sources = [usual]
    columns = {name: file.column(source) for name, source in zip(wanted, sources, strict=True)}
    return Samples(rows_of(columns), lambda i: f"{place(i)}: row")
