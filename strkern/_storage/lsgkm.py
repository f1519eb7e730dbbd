"""Reads LS-GKM's model files: ``name value`` lines, ``SV``, then one support sequence a line."""

import math
import os
import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from .._core.kernel import Kernel
from .._core.samples.containers import Samples
from .._kmers.definition import center_weights, lsgkm_center_weights
from .._kmers.kernels import GkmKernel, LsgkmKernel
from .._learners.svm import KernelSVC
from .._readers.source import Source
from .._readers.table import Options
from .._solvers.problem import Solution
from .._vectors.kernels import RBFKernel

_Number = TypeVar("_Number", int, float)

# For -t 0 to -t 5. A name that starts with "w" weighs the centre, and "rbf" adds that kernel.
_FILTERS = {
    "gkm_cnt": "none",
    "gkm_estfull": "full",
    "gkm_esttrunc": "truncated",
    "gkmrbf": "truncated",
    "wgkm": "truncated",
    "wgkmrbf": "truncated",
}
# LS-GKM reads under 2,048 bases, so no window is further from the middle one.
_MAX_DISTANCE = 1024
_KERNEL_SETTINGS = {"kernel_type", "L", "k", "d", "norc", "gamma", "M", "H"}
_SVM_SETTINGS = {"svm_type", "nr_class", "total_sv", "rho", "label", "nr_sv", "probA", "probB"}


def load_lsgkm(path: str | os.PathLike[str]) -> KernelSVC:
    """Open a classifier that LS-GKM's ``gkmtrain`` wrote, gzipped or not.

    The result is a fitted `KernelSVC` with the classes -1 and 1, and a positive score means 1.
    The file holds only the support, so ``support_`` numbers its sequences from 0. Symbols other
    than ACGT in them become A, which is how LS-GKM trained on them. At ``-M 255`` the middle window
    weighs 0, as it does there. The file does not record ``C``, which is set to LS-GKM's default
    of 1.

    A file that is malformed, truncated or of another kind is a ``ValueError`` with its line.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    KernelSVC
        The fitted classifier, whose kernel is a `GkmKernel`.
    """
    source = Source.of_path(os.fspath(path), Options(encoding="latin-1"))
    header = _Header(source)
    kernel, sign = _kernel(header), _sign(header)
    [rho] = header.numbers("rho", float)
    coef, sequences = _support(source, header)
    model = KernelSVC(kernel, C=1.0)
    model.classes_ = np.array([-1, 1])
    fitted, samples = model._training_samples(Samples.of(sequences, source.name))
    solution = Solution(sign * np.array(coef), -sign * rho)
    model._keep(fitted, samples, [solution], np.arange(len(coef)), keeps_all=True)
    return model


class _Header:
    """The lines before ``SV``, which is on the line `end`."""

    def __init__(self, source: Source) -> None:
        self.source, self.end = source, 1
        self.settings: dict[str, tuple[int, list[str]]] = {}
        for self.end, line in source.filled_lines():
            name, *values = line.split() or [line]
            if name == "SV" and not values:
                return
            if name not in _KERNEL_SETTINGS | _SVM_SETTINGS:
                raise source.error(self.end, f"{name[:40]!r} is not a setting of an LS-GKM model")
            if name in self.settings:
                raise source.error(self.end, f"{name} is given twice")
            self.settings[name] = self.end, values
            # Checked at once, since the other kinds have other settings.
            if name == "svm_type" and values != ["c_svc"]:
                raise self.error(name, "only classifiers, of the type c_svc, can be read")
            if name == "kernel_type" and " ".join(values) not in _FILTERS:
                raise self.error(name, f"the kernel must be one of {', '.join(_FILTERS)}")
        raise source.error(self.end, "the file ends before the line SV, so it is truncated")

    def words(self, name: str) -> list[str]:
        if name not in self.settings:
            raise self.source.error(self.end, f"{name} is missing before SV")
        return self.settings[name][1]

    def numbers(self, name: str, kind: Callable[[str], _Number], count: int = 1) -> list[_Number]:
        words = self.words(name)
        try:
            values = list(map(kind, words))
            if len(values) == count and all(map(math.isfinite, values)):
                return values
        except (OverflowError, ValueError):
            pass
        noun = "whole number" if kind is int else "finite number"
        raise self.error(name, f"needs {count} {noun}{'s' * (count > 1)}")

    def whole(self, name: str, least: int, most: int) -> int:
        [value] = self.numbers(name, int)
        if not least <= value <= most:
            raise self.error(name, f"must be from {least} to {most}")
        return value

    def positive(self, name: str) -> float:
        [value] = self.numbers(name, float)
        if value <= 0:
            raise self.error(name, "must be above 0")
        return value

    def error(self, name: str, problem: str) -> ValueError:
        number, values = self.settings[name]
        return self.source.error(number, f"{' '.join([name, *values])[:60]!r}: {problem}")


def _kernel(header: _Header) -> Kernel:
    [kind] = header.words("kernel_type")
    length = header.whole("L", 1, 64)
    gaps = length - header.whole("k", 1, length)
    kernel = GkmKernel(
        length,
        gaps,
        mismatches=header.whole("d", 0, gaps),
        filter=_FILTERS[kind],
        # Older releases have no norc, and always read both strands.
        reverse_complement="norc" not in header.settings or not header.whole("norc", 0, 1),
    )
    if kind.startswith("w"):
        kernel = _center_weighted(kernel, header.whole("M", 1, 255), header.positive("H"))
    return RBFKernel(kernel, gamma=header.positive("gamma") / 2) if "rbf" in kind else kernel


def _center_weighted(kernel: GkmKernel, peak: int, half_life: float) -> GkmKernel:
    """Return the public class wherever it weighs the windows as LS-GKM does."""
    parameters = kernel.get_params() | {"center_weight": peak, "half_life": half_life}
    distances = np.arange(_MAX_DISTANCE + 1)
    ours = center_weights(distances, peak, half_life)
    theirs = lsgkm_center_weights(distances, peak, half_life)
    kernel_class = GkmKernel if np.array_equal(ours, theirs) else LsgkmKernel
    return kernel_class(**parameters)


def _sign(header: _Header) -> int:
    """In the file, a positive score means the first label."""
    header.words("svm_type")
    if header.numbers("nr_class", int) != [2]:
        raise header.error("nr_class", "only models of two classes can be read")
    labels = header.numbers("label", int, 2)
    if sorted(labels) != [-1, 1]:
        raise header.error("label", "the labels must be 1 and -1")
    return labels[0]


def _support(source: Source, header: _Header) -> tuple[list[float], list[str]]:
    [total] = header.numbers("total_sv", int)
    if total < 1:
        raise header.error("total_sv", "must be at least 1")
    if "nr_sv" in header.settings and sum(header.numbers("nr_sv", int, 2)) != total:
        raise header.error("nr_sv", f"does not add up to total_sv, which is {total}")
    if source.lines[-1].strip():
        raise source.error(len(source.lines), "the line has no end, so the file is truncated")
    coef: list[float] = []
    sequences, last = [], header.end
    for last, line in source.filled_lines():
        if last <= header.end:
            continue
        if len(coef) == total:
            raise source.error(last, f"more support sequences than total_sv, which is {total}")
        try:
            # To gkmpredict, all that follows the first blank is the sequence, blanks too.
            number, sequence = re.split("[ \t]", line.lstrip(), maxsplit=1)
            coef.append(float(number))
        except ValueError:
            raise source.error(last, "needs a coefficient and a sequence") from None
        if not math.isfinite(coef[-1]):
            raise source.error(last, f"the coefficient {number[:40]!r} is not finite")
        # A vector of LIBSVM's would otherwise pass for a run of A.
        if not sequence.strip() or re.match(" *[0-9]+:", sequence):
            raise source.error(last, "needs a sequence of bases after the coefficient")
        sequences.append(re.sub("[^ACGTacgt]", "A", sequence))
    if len(coef) < total:
        raise source.error(last, f"the file is truncated after {len(coef)} of {total} sequences")
    return coef, sequences
