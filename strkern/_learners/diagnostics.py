"""What a fit refuses before it starts, and what it warns of."""

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core.gram import kernel_rows
from .._core.kernel import Kernel
from .._core.runtime import Floats, Job, muted, require_memory, warn
from .._core.samples import Samples
from .._core.samples.tables import column_names
from .._solvers.problem import Solution

_BYTES_PER_COEFFICIENT = 40
_N_SAMPLES_FOR_THE_SIZES = 40


def require_room_for_coefficients(n_outputs: int, n_samples: int) -> None:
    require_memory(
        _BYTES_PER_COEFFICIENT * n_outputs * n_samples,
        f"Fitting {n_outputs:,} outputs to {n_samples:,} samples",
        "Check that y holds classes and not ids, merge rare classes, or use fewer samples.",
    )


def warn_of_dwarfed_terms(kernel: Kernel, samples: Samples, job: Job) -> None:
    """Warn if one term of a sum varies far more than all the others together."""
    if len(terms := kernel._summands()) < 2:
        return
    some = samples.take(slice(None, None, len(samples) // _N_SAMPLES_FOR_THE_SIZES + 1))
    with muted(job):
        grams = [kernel_rows(term._matrix, some, None, job) for term in terms]
    sizes = np.array([gram.diagonal().mean() for gram in grams])
    spreads = sizes - [gram.mean() for gram in grams]
    # A huge constant column has no spread but the rounding of that difference.
    spreads[spreads < 1e-14 * sizes] = 0
    largest = int(spreads.argmax())
    others = np.delete(sizes, largest).sum()
    # Raw numbers, such as years, show by their size. Anything else must stand out by its spread.
    bar = 3 if sizes[largest] > 1000 * others else 30
    if others > 0 and spreads[largest] > bar * max(others, 1):
        warn(
            f"The term {terms[largest]._describe()} varies {spreads[largest] / others:,.0f} times "
            "as much as the rest of the kernel, which it dwarfs. Scale it: standardise its "
            f"numbers, normalise it, or multiply it by about {others / spreads[largest]:.1g}"
        )


def warn_of_unread_columns(kernel: Kernel, samples: Samples) -> None:
    read = list(kernel._columns or ())
    if read and (unread := [name for name in column_names(samples) if name not in read]):
        warn(
            f"The default kernel reads only {read}, and ignores the columns {unread}. To learn "
            'from them all, use KernelClassifier or KernelRegressor with kernel="table". To '
            "silence this, pass only the columns to be read"
        )


def warn_of_empty_samples(self_values: Floats) -> None:
    if count := np.count_nonzero(self_values == 0):
        warn(
            f"{count} of {len(self_values)} training samples have no features under this kernel: "
            "they are empty, constant, or shorter than its patterns"
        )


def warn_unless_converged(solutions: list[Solution], remedy: str) -> None:
    if count := sum(not solution.converged for solution in solutions):
        warn(
            f"The solver stopped short of the optimum for {count} of {len(solutions)} outputs. "
            f"Standardise any numbers, use a kernel with normalize=True, or {remedy}",
            ConvergenceWarning,
        )
