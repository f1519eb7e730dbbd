"""Reads LS-GKM's model files: ``name value`` lines, ``SV``, then one support sequence a line."""

import math
import os
import re
from contextlib import suppress

import numpy as np

from .._core.kernel import Kernel
from .._core.samples import Samples
from .._kmers.definition import center_weights, lsgkm_center_weights
from .._kmers.kernels import GkmKernel, LsgkmKernel
from .._learners.svm import KernelSVC
from .._readers.source import Source
from .._readers.svmlight import NUMBER
from .._readers.table import Options
from .._solvers.problem import Solution
from .._vectors.kernels import RBFKernel

# For -t 0 to -t 5. A name that starts with "w" weighs the centre, and "rbf" adds that kernel.
_FILTERS = {"gkm_cnt": "none", "gkm_estfull": "full"}
_FILTERS |= dict.fromkeys(["gkm_esttrunc", "gkmrbf", "wgkm", "wgkmrbf"], "truncated")
# LS-GKM reads under 2,048 bases, so no window is further from the middle one.
_MAX_DISTANCE = 1024
# To gkmpredict, all that follows the first blank is the sequence, blanks too. A vector of
# LIBSVM's must not pass for a run of A.
_SUPPORT = re.compile(rf"\s*({NUMBER})[ \t](?! *[0-9]+:)(\s*\S.*)")
_KERNEL_SETTINGS = {"kernel_type", "L", "k", "d", "norc", "gamma", "M", "H"}
_SVM_SETTINGS = {"svm_type", "nr_class", "total_sv", "rho", "label", "nr_sv", "probA", "probB"}


def load_lsgkm(path: str | os.PathLike[str]) -> KernelSVC:
    """Return the fitted `KernelSVC` in a file of LS-GKM's ``gkmtrain``, gzipped or not.

    The result has the classes -1 and 1, and a positive score means 1. The file holds only the
    support, so ``support_`` numbers its sequences from 0. As in LS-GKM, symbols other than ACGT in
    them become A, and at ``-M 255`` the middle window weighs 0. ``C`` is not recorded, and is set
    to LS-GKM's default of 1. A damaged file, or another kind, is a ``ValueError`` with its line.

    Parameters
    ----------
    path : str or path
        The model file. Its kernel becomes a `GkmKernel`.
    """
    source = Source.of_path(os.fspath(path), Options(encoding="latin-1"))
    header = _Header(source)
    header.choice("nr_class", "2")
    # In the file, a positive score means the first label.
    sign = 1 if header.choice("label", "1 -1", "-1 1") == "1 -1" else -1
    kernel, rho = _kernel(header), header.real("rho")
    coef, sequences = _support(source, header)
    model = KernelSVC(kernel, C=1.0)
    model.classes_ = np.array([-1, 1])
    fitted, samples = model._training_samples(Samples.of(sequences, source.name))
    solution = Solution(sign * np.array(coef), -sign * rho)
    model._keep(fitted, samples, [solution], np.arange(len(coef)), keeps_all=True)
    return model


class _Header:
    """The lines before ``SV``, which is on the line `end`. The rest are left in `lines`."""

    def __init__(self, source: Source) -> None:
        self.source, self.lines, self.end = source, source.filled_lines(), 1
        self.settings: dict[str, tuple[int, str]] = {}
        for number, line in self.lines:
            self.end = number
            name, _, value = " ".join(line.split()).partition(" ")
            if name == "SV" and not value:
                self.choice("svm_type", "c_svc")
                return
            if name not in _KERNEL_SETTINGS | _SVM_SETTINGS:
                raise source.error(self.end, f"{name[:40]!r} is not a setting of an LS-GKM model")
            if name in self.settings:
                raise source.error(self.end, f"{name} is given twice")
            self.settings[name] = self.end, value
        raise source.error(self.end, "the file ends before the line SV, so it is truncated")

    def choice(self, name: str, *choices: str) -> str:
        if name in self.settings and self.settings[name][1] in choices:
            return self.settings[name][1]
        raise self.error(name, " or ".join(choices))

    def whole(self, name: str, least: int, most: float = math.inf) -> int:
        with suppress(KeyError, ValueError):
            if least <= (value := int(self.settings[name][1])) <= most:
                return value
        raise self.error(name, f"a whole number from {least} to {most}")

    def real(self, name: str, above: float = -math.inf) -> float:
        with suppress(KeyError, ValueError):
            if above < (value := float(self.settings[name][1])) < math.inf:
                return value
        raise self.error(name, f"a finite number above {above}")

    def error(self, name: str, expected: str) -> ValueError:
        number, value = self.settings.get(name, (self.end, "missing before SV"))
        return self.source.error(number, f"{name} is {value[:60]!r}; expected {expected}")


def _kernel(header: _Header) -> Kernel:
    kind = header.choice("kernel_type", *_FILTERS)
    length = header.whole("L", 1, 64)
    gaps = length - header.whole("k", 1, length)
    kernel = GkmKernel(length, gaps, mismatches=header.whole("d", 0, gaps), filter=_FILTERS[kind])
    # Older releases have no norc, and always read both strands.
    is_one_strand = "norc" in header.settings and header.whole("norc", 0, 1)
    kernel.set_params(reverse_complement=not is_one_strand)
    if kind.startswith("w"):
        peak, half_life = header.whole("M", 1, 255), header.real("H", 0)
        kernel.set_params(center_weight=peak, half_life=half_life)
        # The public class serves wherever it weighs the windows as LS-GKM does.
        windows = np.arange(_MAX_DISTANCE + 1), peak, half_life
        if not np.array_equal(center_weights(*windows), lsgkm_center_weights(*windows)):
            kernel = LsgkmKernel(**kernel.get_params())
    return RBFKernel(kernel, gamma=header.real("gamma", 0) / 2) if "rbf" in kind else kernel


def _support(source: Source, header: _Header) -> tuple[list[float], list[str]]:
    total = header.whole("total_sv", 1)
    counts = header.settings.get("nr_sv", (0, f"{total} 0"))[1]
    if not re.fullmatch(r"\d{1,20} \d{1,20}", counts) or sum(map(int, counts.split())) != total:
        raise header.error("nr_sv", f"two counts that add up to total_sv, which is {total}")
    if source.lines[-1].strip():
        raise source.error(len(source.lines), "the line has no end, so the file is truncated")
    coef, sequences, last = [], [], header.end
    for last, line in header.lines:
        match = _SUPPORT.fullmatch(line)
        if match is None or not math.isfinite(float(match[1])):
            raise source.error(last, "needs a finite coefficient, and then a sequence of bases")
        coef.append(float(match[1]))
        sequences.append(re.sub("[^ACGTacgt]", "A", match[2]))
    if len(coef) != total:
        problem = f"the file ends after {len(coef)} sequences, but total_sv is {total}"
        raise source.error(last, f"{problem}, so it is truncated or damaged")
    return coef, sequences
