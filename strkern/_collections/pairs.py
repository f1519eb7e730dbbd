"""Kernels that compare the two members of a pair with each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.counted import FeatureExpansion
from .._core.expansion import Expansion
from .._core.features.evidence import Evidence, Ranking
from .._core.features.occurrences import CountedSpace, Occurrences
from .._core.features.terms import Features
from .._core.gram.matrix import BAND_CELLS, BandedMatrix, CombinedMatrix, Matrix, NormalizedMatrix
from .._core.kernel import Kernel, check_kernel
from .._core.runtime.job import Job
from .._core.runtime.parameters import check_flag, check_real
from .._core.runtime.products import dot_rows
from .._core.runtime.progress import muted, spans, steps
from .._core.runtime.public import public
from .._core.runtime.types import Floats, Integers
from .._core.samples.case import Lowercase
from .._core.samples.containers import Corpus, Samples
from .._core.samples.encoding import Analyzer, check_analysis, encode_sequences, tokenize
from .._core.samples.sequences import Sequences
from .._core.samples.vocabulary import Vocabulary, locate
from .sets import Members


def members_of(pairs: Samples) -> tuple[Samples, Samples]:
    """Return the first member of each pair, and the second."""
    members = Members.of(pairs, (1, 1)).samples
    return members.take(slice(0, None, 2)), members.take(slice(1, None, 2))


@dataclass(eq=False)
class _ClosenessMatrix(BandedMatrix):
    """exp(-gamma · (a - b)²), from a number for each sample."""

    numbers: Floats
    gamma: float

    def diagonal(self) -> Floats:
        return np.ones(len(self.numbers))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        values: Floats = np.square(self.numbers[rows, None] - self.numbers[:width])
        values *= -self.gamma
        return np.exp(values, out=values)

    def paired(self) -> Floats:
        return np.asarray(np.exp(-self.gamma * np.subtract(*np.split(self.numbers, 2)) ** 2))


@dataclass(eq=False)
class _WithinPairExpansion(Expansion):
    """Keeps the support's `numbers`, which kernel rows would compute again at each call."""

    numbers: Floats

    def scores(self, samples: Samples, job: Job) -> Floats:
        n, numbers = len(self.support), np.append(self.numbers, self.kernel._within(samples, job))
        matrix = _ClosenessMatrix(Corpus(self.support, samples), job, numbers, self.kernel.gamma)
        scores = np.empty((len(samples), len(self.coef)))
        for band in steps(job, spans(len(samples), BAND_CELLS // (n + 1) + 1)):
            rows = np.arange(band.start, band.stop) + n
            scores[band] = dot_rows(matrix.block(rows, n), self.coef, job)
        return scores


@public
class WithinPairKernel(Kernel):
    """exp(-gamma · (base(a, b) - base(c, d))²) for the pairs (a, b) and (c, d).

    Two pairs are alike if their members are about equally similar, as for paraphrases.

    Parameters
    ----------
    base : Kernel
        The kernel that compares the two members of a pair.
    gamma : float
        How fast the value falls with the difference, above 0. The default suits a normalised base.

    Examples
    --------
    >>> from strkern import BagKernel, WithinPairKernel
    >>> WithinPairKernel(BagKernel()).pair(("a cat", "a cat"), ("the dog", "the dog"))
    1.0
    """

    def __init__(self, base: Kernel, *, gamma: float = 5.0) -> None:
        self.base = base
        self.gamma = gamma

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)
        check_real("gamma", self.gamma)

    def _within(self, pairs: Samples, job: Job) -> Floats:
        with muted(job):
            return self.base._paired(*members_of(pairs), job)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        numbers = np.concatenate([self._within(part, job) for part in corpus.parts])
        return _ClosenessMatrix(corpus, job, numbers, float(self.gamma))

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        return _WithinPairExpansion(self, support, coef, self._within(support, job))


class _OnlyInSpace(CountedSpace):
    """The tokens that one member of a pair has and the other lacks. The rest are of no feature."""

    def __init__(self, kernel: "DifferenceKernel", member: int) -> None:
        super().__init__("presence")
        self.kernel, self.member, self.columns = kernel, member, (member,)

    def _encode(self, corpus: Corpus) -> Sequences:
        members = corpus.map(lambda pairs: Members.of(pairs, (1, 1)).samples)
        return encode_sequences(members, self.kernel.analyzer, self.kernel.lowercase)

    def _only_here(self, members: Sequences, n_weights: int) -> Occurrences:
        pairs, sides = np.divmod(np.repeat(np.arange(members.n_samples), members.lengths), 2)
        keys = pairs * (int(members.symbols.max(initial=0)) + 1) + members.symbols
        is_here = sides == self.member
        features = members.symbols[is_here]
        features[np.isin(keys[is_here], keys[~is_here])] = -1
        offsets = np.append(0, members.lengths[self.member :: 2].cumsum())
        return Occurrences(features, offsets, np.ones(n_weights))

    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        members = self._encode(corpus)
        self.tokens, self.vocabulary = members.vocabulary, Vocabulary(members)
        return self._only_here(members, len(self.tokens))

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        members = self._encode(Corpus(samples))
        return self._only_here(self.vocabulary.extend(members), len(members.vocabulary))

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return [self.tokens[feature] for feature in features.tolist()]

    def place(self, sample: Samples, features: Ranking, shares: Floats) -> Evidence:
        member, kernel = members_of(sample)[self.member], self.kernel
        [tokens] = tokenize(Corpus(member), kernel.analyzer, kernel.lowercase)
        shown, positions = locate(member, tokens, kernel.analyzer, kernel.lowercase)
        return Evidence(shown, features, positions, shares)


@public
class DifferenceKernel(Kernel):
    """Compares pairs of texts by what differs within them.

    It counts the distinct tokens that both pairs have only in their first member, plus those that
    both have only in their second. In an explanation, a part's column is the member, 0 or 1.

    Parameters
    ----------
    analyzer : {"char", "word"} or callable
        Splits a str into code points, into words and punctuation marks, or into the tokens that
        ``analyzer(text)`` returns. Other samples are not split. See `SubstringKernel`.
    lowercase : bool or {"fold", "loose"}
        Applied to a str before it is split. True is ``str.lower``, "fold" is NFKC with case
        folding, and "loose" also drops accents and punctuation. See `SubstringKernel`.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import DifferenceKernel
    >>> x, z = ("a man sings", "no man sings"), ("a dog runs", "no cat runs")
    >>> DifferenceKernel(normalize=False).pair(x, z)
    2.0
    """

    _has_features = _is_readable = True

    def __init__(
        self, *, analyzer: Analyzer = "word", lowercase: Lowercase = True, normalize: bool = True
    ) -> None:
        self.analyzer = analyzer
        self.lowercase = lowercase
        self.normalize = normalize

    def _check_parameters(self) -> None:
        check_analysis(self.analyzer, self.lowercase)
        check_flag("normalize", self.normalize)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        found = (_OnlyInSpace(self, member).first_occurrences(corpus, job) for member in (0, 1))
        parts = [occurrences.matrix(corpus, job, False, "presence") for occurrences in found]
        raw = CombinedMatrix(corpus, job, parts)
        return NormalizedMatrix(corpus, job, raw) if self.normalize else raw

    def _features(self, samples: Samples, job: Job, padded: bool = False) -> Features:
        spaces = _OnlyInSpace(self, 0), _OnlyInSpace(self, 1)
        raw = Features.sum([Features.learn(space, samples, job, False) for space in spaces])
        return raw.normalized() if self.normalize else raw

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        return FeatureExpansion(self, support, coef, self._features(support, job), job)
