"""The kernel over unordered collections."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.counted import CountedKernel
from .._core.expansion import Expansion
from .._core.features.evidence import Evidence, Ranking
from .._core.features.space import CountedSpace, Occurrences
from .._core.gram import BAND_CELLS, Matrix
from .._core.gram.matrix import BandedMatrix, CombinedMatrix, NormalizedMatrix
from .._core.gram.vectors import VectorMatrix, sparse_matrix
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, public, spans
from .._core.runtime.parameters import COUNTINGS, check_choice, check_flag
from .._core.samples import Corpus, Lowercase, Samples, Vocabulary
from .._core.samples.encoding import Analyzer, Bags, check_analysis, encode_bags
from .._core.samples.vocabulary import TextKind, locate
from .._lexicon.base import Similarity, SimilarityTable, check_similarity


@dataclass(eq=False)
class TabledMatrix(BandedMatrix):
    """counts · similarities · countsᵀ."""

    counts: Any
    similarities: Floats

    def diagonal(self) -> Floats:
        values = np.empty(len(self.corpus))
        for band in spans(len(values), BAND_CELLS // (len(self.similarities) + 1) + 1):
            values[band] = self.counts[band].multiply(self.counts[band] @ self.similarities).sum(1)
        return values

    def paired(self) -> Floats:
        n = self.corpus.n_columns
        return np.asarray(self.counts[n:].multiply(self.counts[:n] @ self.similarities).sum(1))

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        values = np.empty((len(rows), width))
        for band in spans(len(rows), BAND_CELLS // (len(self.similarities) + 1) + 1):
            values[band] = (self.counts[:width] @ (self.counts[rows[band]] @ self.similarities).T).T
        return values


def _occurrences(bags: Bags, symbols: Integers, n_new: int) -> Occurrences:
    return Occurrences(symbols, bags.items.offsets, np.ones(n_new), bags.amounts)


class BagSpace(CountedSpace):
    def __init__(self, kernel: "BagKernel") -> None:
        super().__init__(kernel.counting)
        self.kernel = kernel

    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        bags = self.kernel._encode(corpus, ordered=True, job=job)
        self.spellings = bags.items.vocabulary
        self.vocabulary = Vocabulary(bags.items)
        self.kind = TextKind(corpus.columns, self.kernel.analyzer)
        return _occurrences(bags, bags.items.symbols, len(self.spellings))

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        self.kind.check(samples)
        bags = self.kernel._encode(Corpus(samples), job=job)
        symbols = self.vocabulary.extend(bags.items).symbols
        return _occurrences(bags, symbols, len(bags.items.vocabulary))

    def place(self, sample: Samples, features: Ranking, shares: Floats) -> Evidence:
        items = self.kernel._encode(Corpus(sample)).items
        tokens = [items.vocabulary[symbol] for symbol in items.symbols.tolist()]
        shown, positions = locate(sample, tokens, self.kernel.analyzer, self.kernel.lowercase)
        return Evidence(shown, features, positions, shares)


@public
class BagKernel(CountedKernel):
    """Σ over items of g(count in x, count in z), whatever their order.

    A sample is a str, a list, a set, or a mapping of item to a count of at least 0.

    Parameters
    ----------
    counting : {"count", "presence", "intersection"}
        g is the product of the counts, 1 if both are positive, or their minimum.
    similarity : callable, optional
        Lets items match by degrees, as Σ count(a) · similarity(a, b) · count(b). Only for "count".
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
    >>> from strkern import BagKernel
    >>> BagKernel(normalize=False).pair("to be or not to be", {"be": 1.5})
    3.0
    """

    _reads = "text"

    def __init__(
        self,
        *,
        counting: str = "count",
        similarity: Similarity | None = None,
        analyzer: Analyzer = "word",
        lowercase: Lowercase = False,
        normalize: bool = True,
    ) -> None:
        self.counting = counting
        self.similarity = similarity
        self.analyzer = analyzer
        self.lowercase = lowercase
        self.normalize = normalize

    @property
    def _has_features(self) -> bool:
        return self.similarity is None

    _is_readable = _is_inner_product = _has_features

    def _check_parameters(self) -> None:
        check_choice("counting", self.counting, COUNTINGS)
        check_similarity(self.similarity)
        check_analysis(self.analyzer, self.lowercase)
        check_flag("normalize", self.normalize)
        if self.similarity is not None and self.counting != "count":
            raise ValueError(f'similarity needs counting="count"; got {self.counting!r}')

    def features(self, x: Any) -> dict[Any, float]:
        """Return a dict of each item of a sample to its raw count.

        Parameters
        ----------
        x : str, list, set or mapping
            One sample.
        """
        self._check_parameters()
        bags = encode_bags(Corpus(Samples.one(x)), self.analyzer, self.lowercase)
        counts = np.bincount(bags.items.symbols, bags.amounts).tolist()
        return dict(zip(bags.items.vocabulary, counts, strict=True))

    def _encode(self, corpus: Corpus, ordered: bool = False, job: Job | None = None) -> Bags:
        bags = encode_bags(corpus, self.analyzer, self.lowercase, ordered, job)
        return bags.rescaled() if self.normalize and self.counting == "count" else bags

    def _space(self) -> CountedSpace:
        return BagSpace(self)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        bags, minimum = self._encode(corpus), self.counting == "intersection"
        words = bags.items.vocabulary
        occurrences = _occurrences(bags, bags.items.symbols, len(words))
        if self.similarity is None and (bags.amounts is None or self.counting == "presence"):
            return occurrences.matrix(corpus, job, self.normalize, self.counting)
        counts = occurrences.summed()[:, : len(words)]
        if self.normalize and counts.data.max(initial=0) > 1e290:
            counts *= 2.0**-64  # one factor for all keeps the minima, and their sums finite
        if self.similarity is None:
            return sparse_matrix(corpus, job, counts, self.normalize, minimum)
        table = SimilarityTable(self.similarity, words, job)
        if table.embedding is None:
            raw: Matrix = TabledMatrix(corpus, job, counts, table.called)
        else:
            parts: list[Matrix] = [VectorMatrix(corpus, job, counts @ e) for e in table.embedding]
            raw = CombinedMatrix(corpus, job, parts)
        return NormalizedMatrix(corpus, job, raw) if self.normalize else raw

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        if self.similarity is None:
            return super()._expand(support, coef, job)
        return Kernel._expand(self, support, coef, job)
