"""Kernels whose samples are made of another kernel's samples: sets, and pairs."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._core.counted import FeatureExpansion
from .._core.expansion import Expansion
from .._core.features.evidence import Evidence, Ranking
from .._core.features.space import CountedSpace, Occurrences
from .._core.features.terms import Features
from .._core.gram import BAND_CELLS, Matrix
from .._core.gram.matrix import BandedMatrix, CombinedMatrix, NormalizedMatrix
from .._core.kernel import Kernel, check_kernel
from .._core.runtime import Floats, Integers, Job, muted, public, spans, steps
from .._core.runtime.parameters import check_choice, check_flag, check_real
from .._core.runtime.products import dot_rows
from .._core.samples import Corpus, Samples, Sequences, Vocabulary, describe, is_frame
from .._core.samples.case import Lowercase
from .._core.samples.containers import is_nltk_tree
from .._core.samples.encoding import Analyzer, check_analysis, encode_sequences, tokenize
from .._core.samples.vocabulary import locate

# Self-values come from small square matrices, of which only the diagonal blocks are used.
_MEMBERS_PER_SELF_BLOCK = 256
_MEMBER_PAIRS_PER_BLOCK = 1 << 16
_ROUNDING = 2e-15


@dataclass(frozen=True)
class Members:
    """The members of some samples, end to end. `owners` has a row of their signs a sample."""

    samples: Samples
    owners: Any

    @classmethod
    def of(cls, collections: Samples, signs: tuple[int, ...] | None) -> "Members":
        """With `signs`, every sample has one member for each."""
        lists = [_members(collections, i, row, signs) for i, row in enumerate(collections.rows())]
        starts = np.cumsum([0, *map(len, lists)])

        def name(member: int) -> str:
            owner = int(np.searchsorted(starts, member, "right")) - 1
            return f"{collections.name(owner)}[{member - starts[owner]}]"

        weights = np.tile(signs, len(lists)) if signs else np.ones(starts[-1])
        shape = len(lists), starts[-1]
        owners = sparse.csr_array((weights, np.arange(starts[-1]), starts), shape)
        return cls(Samples([member for members in lists for member in members], name), owners)


def _members(samples: Samples, index: int, sample: Any, signs: tuple[int, ...] | None) -> list[Any]:
    if is_frame(sample):
        sample = Samples.of(sample).rows()
    is_array = hasattr(sample, "__array__") and np.ndim(sample) > 0
    ordered = is_array or (isinstance(sample, list | tuple) and not is_nltk_tree(sample))
    wanted = "a pair (a, b)" if signs else "a list"
    if not ordered and (signs or not isinstance(sample, Set)):
        expected = f"{wanted} of the base kernel's samples"
        raise TypeError(f"{samples.name(index)} is {describe(sample)}; expected {expected}")
    if signs and len(sample) != len(signs):
        raise ValueError(f"{samples.name(index)} has {len(sample)} members; expected {wanted}")
    return list(sample)


@dataclass(eq=False)
class SummedMatrix(BandedMatrix):
    """The base kernel's matrix over all members, summed with their signs in bounded blocks."""

    base: Kernel
    parts: list[Members]

    def __post_init__(self) -> None:
        members = [part.samples for part in self.parts]
        corpus = Corpus(members[0], members[1] if len(members) > 1 else None)
        self.of_members = self.base._matrix(corpus, self.job)
        self.owners = sparse.block_diag([part.owners for part in self.parts], format="csr")

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        of_rows, n_members = self.owners[rows], int(self.owners.indptr[width])
        of_columns = self.owners[:width, :n_members]
        owner = np.repeat(np.arange(len(rows)), np.diff(of_rows.indptr))
        values = np.zeros((len(rows), width))
        for block in steps(self.job, spans(len(owner), BAND_CELLS // (n_members + 1) + 16)):
            members = of_rows.indices[block].astype(np.int64)
            by_column = (of_columns @ self.of_members.block(members, n_members).T).T
            places = owner[block], np.arange(len(members))
            signs = sparse.csr_array((of_rows.data[block], places), (len(rows), len(members)))
            values += signs @ by_column
        return values

    def diagonal(self) -> Floats:
        values = [np.empty(0)]
        for part in self.parts:
            starts, first = part.owners.indptr, 0
            while first < len(starts) - 1:
                reach = int(np.searchsorted(starts, starts[first] + _MEMBERS_PER_SELF_BLOCK))
                last = min(max(first + 1, reach - 1), len(starts) - 1)
                members = slice(int(starts[first]), int(starts[last]))
                block = Members(part.samples.take(members), part.owners[first:last, members])
                values.append(self._self_values(block))
                first = last
        return np.concatenate(values)

    def paired(self) -> Floats:
        """Each member of a row with each member of its column, a bounded number at a time."""
        columns, rows = self.parts
        heights, widths = np.diff(rows.owners.indptr), np.diff(columns.owners.indptr)
        starts = np.append(0, (heights.astype(np.int64) * widths).cumsum())
        values = np.zeros(len(heights))
        for block in steps(self.job, spans(int(starts[-1]), _MEMBER_PAIRS_PER_BLOCK)):
            cells = np.arange(block.start, block.stop)
            owners = np.searchsorted(starts, cells, "right") - 1
            i, j = np.divmod(cells - starts[owners], widths[owners])
            i, j = i + rows.owners.indptr[owners], j + columns.owners.indptr[owners]
            each = self.base._paired(rows.samples.take(i), columns.samples.take(j), self.job)
            signed = each * rows.owners.data[i] * columns.owners.data[j]
            values += np.bincount(owners, signed, len(values))
        return values

    def _self_values(self, members: Members) -> Any:
        n = members.owners.shape[0]
        matrix = SummedMatrix(self.corpus, self.job, self.base, [members])
        with muted(self.job):
            values = matrix.band(np.arange(n), n, lower=False).diagonal()
        # The difference of two equal members must be no features, not a rounding error.
        scale = abs(members.owners) @ np.abs(matrix.of_members.diagonal())
        return np.where(np.abs(values) < _ROUNDING * scale, 0, values)


class _MemberKernel(Kernel):
    base: Kernel

    @property
    def _is_inner_product(self) -> bool:
        return self.base._is_inner_product


@public
class SetKernel(_MemberKernel):
    """Σ base(a, b) over the members a of x and b of z, such as the trees of two paragraphs.

    Parameters
    ----------
    base : Kernel
        The kernel that compares two members. A sample is a list, tuple, set or array of them.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import SetKernel, SubsetTreeKernel
    >>> SetKernel(SubsetTreeKernel(), normalize=False)([["(A a)", "(B b)"], ["(A a)"]]).tolist()
    [[2.0, 1.0], [1.0, 1.0]]
    """

    def __init__(self, base: Kernel, *, normalize: bool = True) -> None:
        self.base = base
        self.normalize = normalize

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)
        check_flag("normalize", self.normalize)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        raw = SummedMatrix(corpus, job, self.base, [Members.of(p, None) for p in corpus.parts])
        return NormalizedMatrix(corpus, job, raw) if self.normalize else raw


@public
class PairKernel(_MemberKernel):
    """k(a, a′) + k(b, b′) ± (k(a, b′) + k(b, a′)) for the samples (a, b) and (a′, b′).

    Parameters
    ----------
    base : Kernel
        The kernel k, which compares a member of one pair with a member of the other.
    mode : {"unordered", "preference"}
        Plus, where the order in a pair means nothing, as for paraphrases; or minus, where the first
        is to be ranked against the second. For ordered pairs use ``k.on(0) + k.on(1)``.

    Examples
    --------
    >>> from strkern import PairKernel, SpectrumKernel
    >>> PairKernel(SpectrumKernel(1), mode="preference").pair(("a", "b"), ("b", "a"))
    -2.0
    """

    def __init__(self, base: Kernel, *, mode: str = "unordered") -> None:
        self.base = base
        self.mode = mode

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)
        check_choice("mode", self.mode, ("unordered", "preference"))

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        signs = 1, 1 if self.mode == "unordered" else -1
        return SummedMatrix(corpus, job, self.base, [Members.of(p, signs) for p in corpus.parts])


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
        self.spellings, self.vocabulary = members.vocabulary, Vocabulary(members)
        return self._only_here(members, len(self.spellings))

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        members = self._encode(Corpus(samples))
        return self._only_here(self.vocabulary.extend(members), len(members.vocabulary))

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
