"""What to try in place of the defaults, told on standard error."""

import re
from argparse import Namespace

from .._core.kernel import Kernel
from .._readers.datafile import DataFile
from . import tell
from .cells import holds_magnitudes

# Shorter runs of these letters could be words.
_DNA = re.compile(r"[ACGTN]{10,}", re.IGNORECASE)
_N_CHECKED = 100


def hint_at_gkm(file: DataFile, kernel: Kernel, arguments: Namespace) -> None:
    """Name the kernel for DNA, if the samples look like it and another was chosen."""
    texts = [name for name, kind in (kernel._columns or {}).items() if kind == "text"]
    cells = [cell for name in texts for cell in file.cells(name, "columns")[:_N_CHECKED]]
    n_sequences = sum(isinstance(cell, str) and bool(_DNA.fullmatch(cell)) for cell in cells)
    has_gkm = any(spec.partition(":")[0] == "gkm" for spec in arguments.kernel or ())
    if n_sequences > 0.9 * len(cells) and not has_gkm:
        tell("hint: the samples look like DNA, for which --kernel gkm is often more accurate")


def hint_at_table(file: DataFile, kernel: Kernel, arguments: Namespace) -> None:
    """Name the columns that the default kernel reads as the wrong kind, or not at all."""
    columns = kernel._columns or {}
    for name, kind in columns.items():
        if kind == "text" and holds_magnitudes(file, name):
            tell(
                f"warning: {file.name}: the column {name!r} holds numbers, which are read as "
                "text. To read them as numbers, use --kernel table"
            )
    if file.options.columns or file.table.samples:
        return
    used = {
        *columns,
        file.label_name,
        file.id_name,
        (getattr(arguments, "group", "") or "").lower(),
    }
    if unread := [name for name in file.names if name not in used]:
        tell(f"not read: {', '.join(unread)}. --kernel table reads every column, or its --columns")
