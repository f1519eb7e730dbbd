"""Kernels over windows of a fixed length, as used for DNA and proteins."""

from itertools import accumulate
from math import comb

import numpy as np

from .._core.gram.matrix import Matrix, ZeroMatrix
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.parameters import check_flag, check_whole
from .._core.runtime.public import public
from .._core.samples.containers import Corpus
from .alphabet import check_alphabet, encode_over, with_opposite_strands
from .engines import HammingProblem, hamming_matrix, scored_matrix


def shared_neighbours(k: int, mismatches: int, size: int, distance: int) -> int:
    """How many k-mers over `size` symbols are within `mismatches` of both of two at `distance`.

    Where the two differ, such a k-mer follows the first, the second or neither. What is left of
    the allowance may be spent where they agree.
    """
    spend = (comb(k - distance, n) * (size - 1) ** n for n in range(mismatches + 1))
    at_most = list(accumulate(spend))
    return sum(
        comb(distance, neither)
        * (size - 2) ** neither
        * comb(distance - neither, first)
        * at_most[mismatches - max(first + neither, distance - first)]
        for neither in range(min(distance, mismatches) + 1)
        for first in range(max(0, distance - mismatches), min(distance, mismatches) - neither + 1)
    )


def _check_below(name: str, value: int, bound_name: str, bound: int, limit: int) -> None:
    """Past `limit`, the exact weights alone would take minutes."""
    if check_whole(bound_name, bound, 1) <= check_whole(name, value, 0):
        raise ValueError(f"{name} must be below {bound_name}={bound}; got {value}")
    if value > limit:
        raise ValueError(f"{name}={value} is over the limit of {limit}")


@public
class MismatchKernel(Kernel):
    """The dot product over all k-mers, each counting the windows near it (Leslie et al. 2004).

    The k-mers of a large alphabet are never listed.

    Parameters
    ----------
    k : int
        The length of the windows.
    mismatches : int, below k
        A window counts toward every k-mer within this Hamming distance.
    alphabet : {"dna", "rna", "protein"} or str
        The named ones ignore case, and skip any window with an ambiguity code. Any other string
        lists the symbols. A foreign symbol is an error.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)).

    Examples
    --------
    >>> from strkern import MismatchKernel
    >>> MismatchKernel(3, 1, alphabet="dna", normalize=False).pair("AAAC", "aaag")
    22.0
    """

    _reads = "text"

    def __init__(
        self, k: int = 5, mismatches: int = 1, *, alphabet: str, normalize: bool = True
    ) -> None:
        self.k = k
        self.mismatches = mismatches
        self.alphabet = alphabet
        self.normalize = normalize

    def _check_parameters(self) -> None:
        _check_below("mismatches", self.mismatches, "k", self.k, limit=100)
        check_alphabet(self.alphabet, required=True)
        check_flag("normalize", self.normalize)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        sequences, k, m = encode_over(corpus, self.alphabet), int(self.k), int(self.mismatches)
        if k > int(sequences.lengths.max(initial=0)):
            return ZeroMatrix(corpus, job)
        size = len(sequences.vocabulary)
        distances = range(min(2 * m, k) + 1 if size > 1 else 1)
        weights = [shared_neighbours(k, m, size, distance) for distance in distances]
        return hamming_matrix(HammingProblem(corpus, job, sequences, k, weights, self.normalize, m))


@public
class GappedKmerKernel(Kernel):
    """Σ over pairs of windows at Hamming distance d of C(length - d, length - gaps).

    That counts the ways to hide ``gaps`` positions so that the windows agree: the kernel of gkm-SVM
    (Ghandi et al. 2014) and FastSK (Blakely et al. 2020), exactly.

    Parameters
    ----------
    length : int
        The length of the windows.
    gaps : int, below length
        How many positions are hidden.
    reverse_complement : bool
        Add the windows of the opposite strand to each sample. Needs "dna" or "rna".
    alphabet : {"dna", "rna", "protein"}, str or None
        As for `MismatchKernel`. None takes the symbols as they are.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)).

    Examples
    --------
    >>> from strkern import GappedKmerKernel
    >>> GappedKmerKernel(4, 1, normalize=False).pair("GATTC", "GATAC")
    2.0
    """

    _reads = "text"

    def __init__(
        self,
        length: int = 10,
        gaps: int = 4,
        *,
        reverse_complement: bool = False,
        alphabet: str | None = None,
        normalize: bool = True,
    ) -> None:
        self.length = length
        self.gaps = gaps
        self.reverse_complement = reverse_complement
        self.alphabet = alphabet
        self.normalize = normalize

    def _check_parameters(self) -> None:
        _check_below("gaps", self.gaps, "length", self.length, limit=1000)
        check_alphabet(self.alphabet)
        check_flag("normalize", self.normalize)
        both_strands = check_flag("reverse_complement", self.reverse_complement)
        if both_strands and self.alphabet not in ("dna", "rna"):
            raise ValueError('reverse_complement=True needs alphabet="dna" or "rna"')

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        sequences, length, gaps = (
            encode_over(corpus, self.alphabet),
            int(self.length),
            int(self.gaps),
        )
        if length > int(sequences.lengths.max(initial=0)):
            return ZeroMatrix(corpus, job)
        if self.reverse_complement:
            sequences = with_opposite_strands(sequences)
        weights = [comb(length - distance, length - gaps) for distance in range(gaps + 1)]
        return hamming_matrix(
            HammingProblem(corpus, job, sequences, length, weights, self.normalize)
        )


@public
class WeightedDegreeKernel(Kernel):
    """Σ over d ≤ degree of β(d) · the positions at which both have the same d-mer.

    β(d) = 2 (degree - d + 1) / (degree (degree + 1)) (Rätsch and Sonnenburg 2004). Positions count
    from the start, so it suits aligned sequences. A pair costs the length of the shorter one.

    Parameters
    ----------
    degree : int
        The longest d-mer.
    alphabet : {"dna", "rna", "protein"}, str or None
        As for `MismatchKernel`. None takes the symbols as they are.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)).

    Examples
    --------
    >>> from strkern import WeightedDegreeKernel
    >>> WeightedDegreeKernel(1).pair("ACGT", "ACTT")
    0.75
    """

    _reads = "text"

    def __init__(
        self, degree: int = 3, *, alphabet: str | None = None, normalize: bool = True
    ) -> None:
        self.degree = degree
        self.alphabet = alphabet
        self.normalize = normalize

    def _check_parameters(self) -> None:
        check_whole("degree", self.degree, 1)
        check_alphabet(self.alphabet)
        check_flag("normalize", self.normalize)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        sequences, degree = encode_over(corpus, self.alphabet), int(self.degree)
        longest = min(degree, int(sequences.lengths.max(initial=1)))
        by_run = np.cumsum([0, *((degree - d) / degree for d in range(longest))])
        factors = [(2 / (degree + 1), 1)]
        return scored_matrix(
            corpus, job, sequences, longest, by_run, self.normalize, factors, aligned=True
        )
