"""Kernels over contiguous substrings."""

from typing import Any

from .._native.job import Job
from .._native.sequences import Sequences
from .._parameters import (
    COUNTINGS,
    check_choice,
    check_flag,
    check_lengths,
    check_real,
    check_whole,
)
from .._progress import open_job
from .._public import public
from .._structures.encoding import Analyzer, check_analysis, encode_sequences
from .._structures.samples import Corpus, Samples
from .base import Kernel
from .matrix import Matrix
from .substring_engines import SubstringProblem, substring_matrix


@public
class SubstringKernel(Kernel):
    """Σ over substrings s of decay^len(s) · g(count of s in x, count of s in z).

    Occurrences may overlap. The cost is near linear in the corpus, plus what the samples share.

    Parameters
    ----------
    min_length, max_length : int, and int or None
        The lengths of the substrings that count. None is no limit.
    decay : float in (0, 1]
        Below 1, long substrings weigh less.
    counting : {"count", "presence", "intersection"}
        g is the product of the counts, 1 if both are positive, or their minimum.
    analyzer : {"char", "word"} or callable
        Splits a str into symbols. Bytes and lists of tokens are taken as they are.
    lowercase : bool
        Lower a str first.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)).
    algorithm : {"auto", "pairwise"}
        "auto" takes the cheapest engine. "pairwise" runs the O(len(x) · len(z)) dynamic program
        on every pair, and needs ``counting="count"``.

    Examples
    --------
    >>> from strkern import SubstringKernel
    >>> SubstringKernel(normalize=False).pair("aardvark", "ark")
    10.0
    """

    def __init__(
        self,
        *,
        min_length: int = 1,
        max_length: int | None = None,
        decay: float = 1.0,
        counting: str = "count",
        analyzer: Analyzer = "char",
        lowercase: bool = False,
        normalize: bool = True,
        algorithm: str = "auto",
    ) -> None:
        self.min_length = min_length
        self.max_length = max_length
        self.decay = decay
        self.counting = counting
        self.analyzer = analyzer
        self.lowercase = lowercase
        self.normalize = normalize
        self.algorithm = algorithm

    def _check_parameters(self) -> None:
        check_lengths(self.min_length, self.max_length)
        check_real("decay", self.decay, at_most=1)
        check_choice("counting", self.counting, COUNTINGS)
        check_analysis(self.analyzer, self.lowercase)
        check_flag("normalize", self.normalize)
        check_choice("algorithm", self.algorithm, ("auto", "pairwise"))
        if self.algorithm == "pairwise" and self.counting != "count":
            raise ValueError(
                f'algorithm="pairwise" needs counting="count"; for {self.counting!r} use "auto"'
            )

    def features(self, x: Any) -> dict[Any, int]:
        """Each substring of x in the range of lengths, with its count. Tokens come as tuples.

        Examples
        --------
        >>> from strkern import SubstringKernel
        >>> SubstringKernel().features("aardvark")["ar"]
        2
        """
        from .._expansions.substrings import count_substrings

        self._check_parameters()
        with open_job() as job:
            return count_substrings(self, Samples.one(x), job)

    def _lengths_within(self, sequences: Sequences) -> tuple[int, int]:
        """min_length and max_length, clipped to just beyond the longest sample."""
        reach = int(sequences.lengths.max(initial=0)) + 1
        return min(int(self.min_length), reach), min(int(self.max_length or reach), reach)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        sequences = encode_sequences(corpus, self.analyzer, self.lowercase)
        problem = SubstringProblem(
            corpus,
            job,
            sequences,
            *self._lengths_within(sequences),
            float(self.decay),
            self.counting,
            bool(self.normalize),
        )
        return substring_matrix(problem, None if self.algorithm == "auto" else self.algorithm)


@public
class SpectrumKernel(Kernel):
    """`SubstringKernel` at the one length ``k`` (Leslie, Eskin and Noble 2002).

    Parameters
    ----------
    k : int
        The length of the substrings.
    counting, analyzer, lowercase, normalize
        As for `SubstringKernel`.

    Examples
    --------
    >>> from strkern import SpectrumKernel
    >>> SpectrumKernel(2, normalize=False).pair("banana", "ananas")
    8.0
    """

    def __init__(
        self,
        k: int = 3,
        *,
        counting: str = "count",
        analyzer: Analyzer = "char",
        lowercase: bool = False,
        normalize: bool = True,
    ) -> None:
        self.k = k
        self.counting = counting
        self.analyzer = analyzer
        self.lowercase = lowercase
        self.normalize = normalize

    def features(self, x: Any) -> dict[Any, int]:
        """Each substring of x of length ``k``, with its count. Tokens come as tuples."""
        self._check_parameters()
        return self._as_substrings().features(x)

    def _as_substrings(self) -> SubstringKernel:
        return SubstringKernel(
            min_length=self.k,
            max_length=self.k,
            counting=self.counting,
            analyzer=self.analyzer,
            lowercase=self.lowercase,
            normalize=self.normalize,
        )

    def _check_parameters(self) -> None:
        check_whole("k", self.k, 1)
        self._as_substrings()._check_parameters()

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return self._as_substrings()._matrix(corpus, job)
