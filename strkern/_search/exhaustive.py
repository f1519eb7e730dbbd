"""Compares each query with every distinct sample of its block, a band of queries at a time."""

from typing import Any

import numpy as np

from .._core.gram import check_finite
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, muted, spans, steps
from .._core.runtime.products import dot_rows
from .._core.samples import Corpus
from .catalog import NO_BLOCK, Catalog
from .encoding import Encoded, Queries
from .selection import Selection

_BAND_CELLS = 1 << 23


class ExhaustiveSearch:
    def __init__(self, fitted: Encoded, implicit: Kernel | None, catalog: Catalog) -> None:
        self.implicit = implicit
        self.catalog = catalog
        self.samples, features, vectors, _ = fitted
        # In this order, a block's rows are a slice.
        self.features: Any = None if features is None else features[catalog.distinct]
        self.vectors = [each[catalog.distinct] for each in vectors]

    def search(self, queries: Queries, selection: Selection, job: Job) -> None:
        """Offer the selection the matches of each query in its block."""
        order = np.flatnonzero(queries.blocks != NO_BLOCK)
        order = order[np.argsort(queries.blocks[order], kind="stable")]
        numbers, sizes = np.unique(queries.blocks[order], return_counts=True)
        work = (sizes * np.diff(self.catalog.block_starts)[numbers]).tolist()
        for members in steps(job, np.split(order, sizes.cumsum())[:-1], work):
            self._compare(queries, members, selection, job)

    def _compare(self, queries: Queries, members: Integers, selection: Selection, job: Job) -> None:
        samples, features, vectors, _ = queries.encoded
        rows = queries.rows[members]
        number = queries.blocks[members[0]]
        block = slice(*self.catalog.block_starts[number : number + 2])
        columns = self.catalog.distinct[block]
        width = len(columns)
        block_features = None if features is None else self.features[block]
        if self.implicit is not None:
            with muted(job):
                corpus = Corpus(self.samples.take(columns), samples.take(rows))
                matrix = self.implicit._matrix(corpus, job)

        def name_pair(i: int, j: int) -> str:
            return f"{samples.name(int(chosen[i]))} with {self.samples.name(int(columns[j]))}"

        for band in steps(job, spans(len(rows), _BAND_CELLS // width + 1)):
            chosen = rows[band]
            with muted(job), np.errstate(over="ignore", invalid="ignore"):
                scores: Floats = np.zeros((len(chosen), width))
                if self.implicit is not None:
                    scores = matrix.block(np.arange(band.start, band.stop) + width, width)
                for asked, fitted in zip(vectors, self.vectors, strict=True):
                    scores += dot_rows(asked[chosen], fitted[block], job)
                if features is not None:
                    scores += (block_features @ features[chosen].T).T.toarray("C")
                check_finite(scores, name_pair)
                selection.add_band(scores, members[band], columns, job)
