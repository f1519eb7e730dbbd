"""Kernels over contiguous substrings."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from .._core.counted import FeatureExpansion
from .._core.expansion import Expansion, is_modest
from .._core.features.terms import Features
from .._core.gram import Matrix
from .._core.kernel import Kernel
from .._core.runtime import Floats, Job, open_job, parameters, public
from .._core.samples import Corpus, Lowercase, Samples
from .._core.samples.encoding import Analyzer, check_analysis
from .definition import Substrings
from .expansion import SubstringExpansion
from .spaces import NgramSpace, SegmentSpace
from .substring_engines import SubstringProblem

# Up to this length, listing every n-gram costs less than an automaton.
_MAX_NGRAM_LENGTH = 8


class _SubstringKernel(Kernel):
    _reads = "text"
    _has_features = _is_readable = True
    decay, algorithm = 1.0, "auto"
    counting: str
    analyzer: Analyzer
    lowercase: Lowercase
    normalize: bool

    def _lengths(self) -> tuple[int, int | None]:
        """Return the checked min_length and max_length."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        self._lengths()
        parameters.check_real("decay", self.decay, at_most=1)
        parameters.check_choice("counting", self.counting, parameters.COUNTINGS)
        check_analysis(self.analyzer, self.lowercase)
        parameters.check_flag("normalize", self.normalize)
        parameters.check_choice("algorithm", self.algorithm, ("auto", "pairwise"))
        if self.algorithm == "pairwise" and self.counting != "count":
            raise ValueError('algorithm="pairwise" needs counting="count"; use algorithm="auto"')

    @property
    def _substrings(self) -> Substrings:
        shortest, longest = self._lengths()
        reading = self.counting, self.analyzer, self.lowercase
        return Substrings(shortest, longest, float(self.decay), *reading, bool(self.normalize))

    def features(self, x: Any) -> dict[Any, int]:
        """Return each substring of a sample in the range of lengths, with its count.

        Parameters
        ----------
        x : str, bytes or sequence of tokens
            One sample.

        Returns
        -------
        dict
            The raw counts, with no decay or normalisation. A run of tokens is a tuple.

        Examples
        --------
        >>> from strkern import SubstringKernel
        >>> SubstringKernel().features("aardvark")["ar"]
        2
        """
        self._check_parameters()
        with open_job() as job:
            return self._substrings.count(Samples.one(x), job)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return SubstringProblem(corpus, job, self._substrings).matrix(self.algorithm)

    def _features(self, samples: Samples, job: Job, padded: bool = False) -> Features:
        substrings = replace(self._substrings, padded=padded and self.analyzer == "char")
        is_short = (substrings.max_length or math.inf) <= _MAX_NGRAM_LENGTH
        space = NgramSpace(substrings) if is_short else SegmentSpace(substrings)
        return Features.learn(space, samples, job, substrings.normalize, substrings.unit)

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        if self.counting != "intersection":
            index = self._substrings.index(self._substrings.encode(support), job)
            if is_modest(16 * len(index) * len(coef), len(index.support.symbols)):
                return SubstringExpansion(self, support, coef, index, job)
            del index
        return FeatureExpansion(self, support, coef, self._features(support, job), job)


@public
@dataclass(eq=False, repr=False, kw_only=True)
class SubstringKernel(_SubstringKernel):
    """Σ over substrings s of decay^len(s) · g(count of s in x, count of s in z).

    Occurrences may overlap. The cost is near linear in the corpus, plus what the samples share.

    Parameters
    ----------
    min_length : int
        The fewest symbols in a feature, at least 1.
    max_length : int or None
        The most symbols in a feature, at least ``min_length``. None is no limit.
    decay : float in (0, 1]
        Below 1, long substrings weigh less.
    counting : {"count", "presence", "intersection"}
        g is the product of the counts, 1 if both are positive, or their minimum.
    analyzer : {"char", "word"} or callable
        Splits a str into symbols. "char" makes one of each code point. "word" makes one of each run
        of letters, marks, digits and ``_``, and of each other character but white space. A function
        returns the tokens of a text. Bytes and lists of tokens are taken as they are.
    lowercase : bool or {"fold", "loose"}
        Applied to a str before it is split. True is ``str.lower``. "fold" is NFKC with case
        folding, so "ß" is "ss" and a decomposed "é" is the composed one; Turkish "İ" and "ı" become
        "i". "loose" folds, then drops invisible characters and the accents and strokes of Latin,
        Greek, Cyrillic, Arabic and Hebrew letters. Persian letters become the Arabic ones. Each run
        of punctuation, symbols such as "™", controls and white space becomes one space, or none at
        either end: "Łódź_(PL)" is "lodz pl".
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.
    algorithm : {"auto", "pairwise"}
        "auto" takes the cheapest engine. "pairwise" runs the O(len(x) · len(z)) dynamic program on
        every pair, and needs ``counting="count"``.

    Examples
    --------
    >>> from strkern import SubstringKernel
    >>> SubstringKernel(normalize=False).pair("aardvark", "ark")
    10.0
    """

    min_length: int = 1
    max_length: int | None = None
    decay: float = 1.0
    counting: str = "count"
    analyzer: Analyzer = "char"
    lowercase: Lowercase = False
    normalize: bool = True
    algorithm: str = "auto"

    def _lengths(self) -> tuple[int, int | None]:
        parameters.check_lengths(self.min_length, self.max_length)
        return int(self.min_length), None if self.max_length is None else int(self.max_length)


@public
@dataclass(eq=False, repr=False)
class SpectrumKernel(_SubstringKernel):
    """`SubstringKernel` at the one length ``k`` (Leslie, Eskin and Noble 2002).

    Parameters
    ----------
    k : int
        The length of the substrings, at least 1.
    counting : {"count", "presence", "intersection"}
        A shared feature adds the product of its two counts, 1, or the smaller count.
    analyzer : {"char", "word"} or callable
        Splits a str into characters, words or the callable's tokens, as in `SubstringKernel`.
    lowercase : bool or {"fold", "loose"}
        Lowers or folds case; "loose" also drops accents and punctuation. See `SubstringKernel`.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import SpectrumKernel
    >>> SpectrumKernel(2, normalize=False).pair("banana", "ananas")
    8.0
    """

    k: int = 3
    _: KW_ONLY
    counting: str = "count"
    analyzer: Analyzer = "char"
    lowercase: Lowercase = False
    normalize: bool = True

    def _lengths(self) -> tuple[int, int | None]:
        return parameters.check_whole("k", self.k, 1), int(self.k)
