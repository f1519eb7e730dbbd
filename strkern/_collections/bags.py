"""The kernel over unordered collections."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._lexicon.base import Similarity, SimilarityTable, check_similarity
from .._native.job import Job
from .._parameters import COUNTINGS, check_choice, check_flag
from .._progress import spans
from .._public import public
from .._structures.bags import encode_bags
from .._structures.encoding import Analyzer, check_analysis
from .._structures.samples import Corpus, Samples
from .._typing import Floats, Integers
from .algebra import ElementwiseMatrix, NormalizedMatrix
from .base import Kernel
from .counted import Occurrences
from .matrix import BAND_CELLS, BandedMatrix, Matrix
from .vectors import VectorMatrix, sparse_matrix


@dataclass(eq=False)
class TabledMatrix(BandedMatrix):
    """counts · similarities · countsᵀ."""

    corpus: Corpus
    job: Job
    counts: Any
    similarities: Floats

    def diagonal(self) -> Floats:
        values = np.empty(len(self.corpus))
        for band in spans(len(values), BAND_CELLS // (len(self.similarities) + 1) + 1):
            values[band] = self.counts[band].multiply(self.counts[band] @ self.similarities).sum(1)
        return values

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        values = np.empty((len(rows), width))
        for band in spans(len(rows), BAND_CELLS // (len(self.similarities) + 1) + 1):
            values[band] = (self.counts[:width] @ (self.counts[rows[band]] @ self.similarities).T).T
        return values


def _smoothed(corpus: Corpus, job: Job, counts: Any, table: SimilarityTable) -> Matrix:
    if table.embedding is None:
        return TabledMatrix(corpus, job, counts, table.called)
    parts: list[Matrix] = [VectorMatrix(corpus, job, counts @ part) for part in table.embedding]
    return ElementwiseMatrix(corpus, job, np.add, parts)


def rescale_rows(counts: Any) -> None:
    """Bring each row near 1 by a power of two, which changes no cosine but keeps squares finite."""
    if counts.nnz:
        exponents = np.frexp(counts.max(axis=1).toarray().ravel())[1]
        counts.data = np.ldexp(counts.data, -np.repeat(exponents, np.diff(counts.indptr)))


@public
class BagKernel(Kernel):
    """Σ over items of g(count in x, count in z), whatever their order.

    A sample is a str, a list, a set, or a mapping of item to a count of at least 0.

    Parameters
    ----------
    counting : {"count", "presence", "intersection"}
        g is the product of the counts, 1 if both are positive, or their minimum.
    similarity : callable, optional
        Lets different items match by degrees: Σ count(a) · similarity(a, b) · count(b). Needs
        ``counting="count"``.
    analyzer, lowercase, normalize
        As for `SubstringKernel`.

    Examples
    --------
    >>> from strkern import BagKernel
    >>> BagKernel(normalize=False).pair("to be or not to be", {"be": 1.5})
    3.0
    """

    def __init__(
        self,
        *,
        counting: str = "count",
        similarity: Similarity | None = None,
        analyzer: Analyzer = "word",
        lowercase: bool = False,
        normalize: bool = True,
    ) -> None:
        self.counting = counting
        self.similarity = similarity
        self.analyzer = analyzer
        self.lowercase = lowercase
        self.normalize = normalize

    def _check_parameters(self) -> None:
        check_choice("counting", self.counting, COUNTINGS)
        check_similarity(self.similarity)
        check_analysis(self.analyzer, self.lowercase)
        check_flag("normalize", self.normalize)
        if self.similarity is not None and self.counting != "count":
            raise ValueError(f'similarity needs counting="count"; got {self.counting!r}')

    def features(self, x: Any) -> dict[Any, float]:
        """Each item of x, with its count."""
        self._check_parameters()
        bags = encode_bags(Corpus(Samples.one(x)), self.analyzer, self.lowercase)
        counts = np.bincount(bags.items.symbols, bags.amounts).tolist()
        return dict(zip(bags.items.vocabulary, counts, strict=True))

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        bags = encode_bags(corpus, self.analyzer, self.lowercase)
        items, minimum = bags.items, self.counting == "intersection"
        if self.similarity is None and (bags.amounts is None or self.counting == "presence"):
            occurrences = Occurrences(items.symbols, items.offsets, np.ones(len(items.vocabulary)))
            return occurrences.matrix(corpus, job, self.normalize, counting=self.counting)
        counts = bags.counts()
        if self.normalize and not minimum:
            rescale_rows(counts)
        elif self.normalize and counts.data.max(initial=0) > 1e290:
            counts *= 2.0**-64  # one factor for all keeps the minima, and their sums finite
        if self.similarity is None:
            return sparse_matrix(corpus, job, counts, self.normalize, minimum)
        raw = _smoothed(
            corpus, job, counts, SimilarityTable(self.similarity, items.vocabulary, job)
        )
        return NormalizedMatrix(corpus, job, raw) if self.normalize else raw
