"""Kernels over windows of a fixed length, as used for DNA and proteins."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from math import comb

import numpy as np

from .._core.expansion import Expansion
from .._core.gram import EngineMatrix, Matrix
from .._core.kernel import Kernel, Product
from .._core.runtime import Floats, Job, public
from .._core.runtime.parameters import check_choice, check_flag, check_real, check_whole
from .._core.samples import Corpus, Samples
from .definition import ALPHABETS, Hamming, encode_over, gkm_weights, shared_neighbours, symbols_of
from .engines import HammingProblem, check_lanes_fit
from .expansion import TableExpansion, WindowExpansion, table_product
from .windows import WindowScores

# About how many products with the matrix a solver needs for one output.
_PRODUCTS_PER_OUTPUT = 100
_MAX_GKM_LENGTH = 64


def _check_alphabet(alphabet: object, required: bool = False) -> None:
    if (required or alphabet is not None) and not (isinstance(alphabet, str) and alphabet):
        raise ValueError(
            f'alphabet must be "dna", "rna", "protein" or a string of symbols; got {alphabet!r}'
        )
    if isinstance(alphabet, str) and alphabet not in ALPHABETS and alphabet.lower() in ALPHABETS:
        raise ValueError(
            f"alphabet={alphabet!r} would mean just those letters; write {alphabet.lower()!r}"
        )


def _check_below(name: str, value: int, bound_name: str, bound: int, limit: int) -> None:
    """Check that value < bound, and value ≤ limit, past which exact weights take minutes."""
    if check_whole(bound_name, bound, 1) <= check_whole(name, value, 0):
        raise ValueError(f"{name} must be below {bound_name}={bound}; got {value}")
    if value > limit:
        raise ValueError(f"{name}={value} is over the limit of {limit}")


class _HammingKernel(Kernel):
    """The base of the window kernels. A subclass gives the `Hamming` that its parameters define."""

    _reads = "text"
    _is_readable = True

    def _hamming(self) -> Hamming:
        raise NotImplementedError

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return HammingProblem(corpus, job, self._hamming()).gram()

    def _product(self, samples: Samples, n_outputs: int, job: Job) -> Product | None:
        problem = HammingProblem(Corpus(samples), job, self._hamming())
        hamming, sequences = problem.hamming, problem.sequences
        cost = _PRODUCTS_PER_OUTPUT * n_outputs * hamming.product_cost(sequences)
        if cost == np.inf or hamming.length > sequences.lengths.max(initial=0):
            return None
        # libsvm's own work counts too. Where all is over in a moment, it has the exacter result.
        by_matrix = min(problem.costs().values()) + 25 * len(samples) ** 2
        if by_matrix < max(cost, 2e8) and len(samples) <= self._max_gram_size(samples):
            return None
        return table_product(hamming, sequences, samples, job)

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        hamming = self._hamming()
        sequences = hamming.encode(Corpus(support))
        if TableExpansion.is_applicable(hamming, sequences):
            return TableExpansion(self, support, coef, hamming, sequences).fold(job)
        return WindowExpansion(self, support, coef, hamming, sequences)


@public
@dataclass(eq=False, repr=False)
class MismatchKernel(_HammingKernel):
    """The dot product over all k-mers, each counting the windows near it (Leslie et al. 2004).

    The k-mers of a large alphabet are never listed.

    Parameters
    ----------
    k : int
        The length of the windows, at least 1.
    mismatches : int
        A window counts toward k-mers within this Hamming distance: 0 to ``k - 1``, at most 100.
    alphabet : {"dna", "rna", "protein"} or str
        The named ones ignore case, and skip any window with an ambiguity code. Any other string
        lists the symbols. A foreign symbol is an error.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import MismatchKernel
    >>> MismatchKernel(3, 1, alphabet="dna", normalize=False).pair("AAAC", "aaag")
    22.0
    """

    k: int = 5
    mismatches: int = 1
    _: KW_ONLY
    alphabet: str
    normalize: bool = True

    def _check_parameters(self) -> None:
        _check_below("mismatches", self.mismatches, "k", self.k, limit=100)
        _check_alphabet(self.alphabet, required=True)
        check_flag("normalize", self.normalize)

    def _hamming(self) -> Hamming:
        k, m, size = int(self.k), int(self.mismatches), len(symbols_of(self.alphabet))
        distances = range(min(2 * m, k) + 1 if size > 1 else 1)
        weights = [shared_neighbours(k, m, size, distance) for distance in distances]
        return Hamming(k, weights, self.alphabet, bool(self.normalize), mismatches=m)


@public
@dataclass(eq=False, repr=False)
class GappedKmerKernel(_HammingKernel):
    """Σ over pairs of windows at Hamming distance d of C(length - d, length - gaps).

    That counts the ways to hide ``gaps`` positions so that the windows agree: the kernel of gkm-SVM
    (Ghandi et al. 2014) and FastSK (Blakely et al. 2020), exactly.

    Parameters
    ----------
    length : int
        The length of the windows, at least 1.
    gaps : int
        How many positions are hidden: from 0 to ``length - 1``, and at most 1,000.
    reverse_complement : bool
        Add the windows of the opposite strand to each sample. Needs "dna" or "rna".
    alphabet : {"dna", "rna", "protein"}, str or None
        The named ones ignore case, and skip any window with an ambiguity code. Any other string
        lists the symbols. A foreign symbol is an error. None takes the symbols as they are.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import GappedKmerKernel
    >>> GappedKmerKernel(4, 1, normalize=False).pair("GATTC", "GATAC")
    2.0
    """

    length: int = 10
    gaps: int = 4
    _: KW_ONLY
    reverse_complement: bool = False
    alphabet: str | None = None
    normalize: bool = True

    def _check_parameters(self) -> None:
        _check_below("gaps", self.gaps, "length", self.length, limit=1000)
        _check_alphabet(self.alphabet)
        check_flag("normalize", self.normalize)
        both_strands = check_flag("reverse_complement", self.reverse_complement)
        if both_strands and self.alphabet not in ("dna", "rna"):
            raise ValueError('reverse_complement=True needs alphabet="dna" or "rna"')

    def _hamming(self) -> Hamming:
        length, gaps, both = int(self.length), int(self.gaps), bool(self.reverse_complement)
        weights = [comb(length - distance, gaps - distance) for distance in range(gaps + 1)]
        # Both strands of x give twice what one does.
        return Hamming(length, weights, self.alphabet, bool(self.normalize), both, 1.0 + both)


@public
@dataclass(eq=False, repr=False)
class GkmKernel(_HammingKernel):
    """LS-GKM's kernel for DNA (Lee 2016), with its defaults.

    It is Σ p(u)·p(v)·w(m) over the windows u of x, and v of z and its opposite strand, at a Hamming
    distance m ≤ ``mismatches``. Cutting w off there can make it indefinite.

    Parameters
    ----------
    length : int
        The length of the windows, from 1 to 64. It is LS-GKM's ``-l``.
    gaps : int
        How many positions are hidden, from 0 to ``length - 1``. It is ``-l`` minus ``-k``.
    mismatches : int, optional
        The largest distance that counts, from 0 to ``gaps``. None is min(3, gaps). It is ``-d``.
    filter : {"truncated", "full", "none"}
        How w is found: from the estimated counts of all windows, with the filter cut where it stops
        being positive (``-t 2``) or kept whole (``-t 1``); or from the gapped k-mers (``-t 0``).
    center_weight : int, optional
        p at a sequence's middle, from 1 to 10¹⁵; None is 1 everywhere. It is ``-M`` of ``-t 4``.
    half_life : float
        With ``center_weight``, the distance from the middle that halves p, above 0. It is ``-H``.
    reverse_complement : bool
        False leaves out the opposite strand, as its ``-R`` does.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import GkmKernel
    >>> GkmKernel().pair("ACGTTGCATGACGTCA", "TGACGTCATGCAACGT")
    1.0
    """

    length: int = 11
    gaps: int = 4
    _: KW_ONLY
    mismatches: int | None = None
    filter: str = "truncated"
    center_weight: int | None = None
    half_life: float = 50.0
    reverse_complement: bool = True
    normalize: bool = True

    @property
    def _is_inner_product(self) -> bool:
        return self._hamming().is_definite

    def _check_parameters(self) -> None:
        _check_below("gaps", self.gaps, "length", self.length, limit=_MAX_GKM_LENGTH)
        if self.length > _MAX_GKM_LENGTH:
            raise ValueError(f"length={self.length} is over the limit of {_MAX_GKM_LENGTH}")
        mismatches = 0 if self.mismatches is None else check_whole("mismatches", self.mismatches, 0)
        if mismatches > self.gaps:
            raise ValueError(f"mismatches must be at most gaps={self.gaps}; got {self.mismatches}")
        check_choice("filter", self.filter, ("truncated", "full", "none"))
        if self.center_weight is not None:
            check_whole("center_weight", self.center_weight, 1)
            check_real("center_weight", self.center_weight, at_most=1e15)
        check_real("half_life", self.half_life)
        check_flag("reverse_complement", self.reverse_complement)
        check_flag("normalize", self.normalize)

    def _hamming(self) -> Hamming:
        length, gaps, peak = int(self.length), int(self.gaps), self.center_weight
        mismatches = min(3, gaps) if self.mismatches is None else int(self.mismatches)
        weights = gkm_weights(length, gaps, mismatches, self.filter)
        center = None if peak is None else (int(peak), float(self.half_life))
        is_definite = mismatches == 0 or (self.filter == "none" and mismatches == gaps)
        flags = bool(self.normalize), bool(self.reverse_complement)
        return Hamming(length, weights, "dna", *flags, center=center, is_definite=is_definite)


class LsgkmKernel(GkmKernel):
    """`GkmKernel` with LS-GKM's rounding of p, for those of its models where that matters.

    Model files hold this class's name, and pickles its module too, so neither may change.
    """

    def _hamming(self) -> Hamming:
        return replace(super()._hamming(), rounds_as_lsgkm=True)


@public
@dataclass(eq=False, repr=False)
class WeightedDegreeKernel(Kernel):
    """Σ over d ≤ degree of β(d) · the positions at which both have the same d-mer.

    β(d) = 2 (degree - d + 1) / (degree (degree + 1)) (Rätsch and Sonnenburg 2004). Positions count
    from the start, so it suits aligned sequences. A pair costs the length of the shorter one.

    Parameters
    ----------
    degree : int
        The longest d-mer, at least 1.
    alphabet : {"dna", "rna", "protein"}, str or None
        The named ones ignore case, and skip any window with an ambiguity code. Any other string
        lists the symbols. A foreign symbol is an error. None takes the symbols as they are.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import WeightedDegreeKernel
    >>> WeightedDegreeKernel(1).pair("ACGT", "ACTT")
    0.75
    """

    _reads = "text"

    degree: int = 3
    _: KW_ONLY
    alphabet: str | None = None
    normalize: bool = True

    def _check_parameters(self) -> None:
        check_whole("degree", self.degree, 1)
        _check_alphabet(self.alphabet)
        check_flag("normalize", self.normalize)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        sequences, degree = encode_over(corpus, self.alphabet), int(self.degree)
        longest = min(degree, int(sequences.lengths.max(initial=1)))
        by_run = np.cumsum([0, *((degree - d) / degree for d in range(longest))])
        factors = [(2 / (degree + 1), 1)]
        check_lanes_fit(sequences, longest, job)
        make_engine = partial(WindowScores, sequences, longest, by_run, aligned=True)
        return EngineMatrix(corpus, job, self.normalize, factors, make_engine)
