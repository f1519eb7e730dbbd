"""Compares each query with every distinct sample of its block, a band of queries at a time."""

from collections.abc import Callable

import numpy as np

from .._core.gram.matrix import check_finite
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.products import dot_rows
from .._core.runtime.progress import muted, spans, steps
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus
from .catalog import NO_BLOCK, Catalog
from .encoding import Encoded
from .selection import Selection

_BAND_CELLS = 1 << 23


class ExhaustiveSearch:
    def __init__(self, fitted: Encoded, implicit: Kernel | None, catalog: Catalog) -> None:
        self.implicit = implicit
        self.catalog = catalog
        self.samples, features, vectors, _ = fitted
        # In this order, a block's rows are a slice.
        self.features = None if features is None else features[catalog.distinct]
        self.vectors = [each[catalog.distinct] for each in vectors]

    def search(
        self, queries: Encoded, rows: Integers, blocks: Integers, selection: Selection, job: Job
    ) -> None:
        """Offer the selection its matches for these `rows` of the queries, each in its block."""
        order = np.flatnonzero(blocks != NO_BLOCK)
        order = order[np.argsort(blocks[order], kind="stable")]
        numbers, starts, sizes = np.unique(blocks[order], return_index=True, return_counts=True)
        work = (sizes * np.diff(self.catalog.block_starts)[numbers]).tolist()
        for i in steps(job, range(len(numbers)), work):
            members = order[starts[i] : starts[i] + sizes[i]]
            block = self.catalog.block(numbers[i])
            columns = self.catalog.distinct[block]
            with muted(job):
                scores_of = self._scorer(queries, rows[members], block, job)
            for band in steps(job, spans(len(members), _BAND_CELLS // len(columns) + 1)):
                with muted(job):
                    selection.add_band(scores_of(band), members[band], columns, job)

    def _scorer(
        self, queries: Encoded, rows: Integers, block: slice, job: Job
    ) -> Callable[[slice], Floats]:
        """Return a function from a band of the `rows` to its scores with the block."""
        columns = self.catalog.distinct[block]
        features = None if self.features is None else self.features[block]
        matrix = None
        if self.implicit is not None:
            corpus = Corpus(self.samples.take(columns), queries.samples.take(rows))
            matrix = self.implicit._matrix(corpus, job)

        @np.errstate(over="ignore", invalid="ignore")
        def scores_of(band: slice) -> Floats:
            chosen = rows[band]
            scores: Floats
            if matrix is None:
                scores = np.zeros((len(chosen), len(columns)))
            else:
                scores = matrix.block(np.arange(band.start, band.stop) + len(columns), len(columns))
            for asked, fitted in zip(queries.vectors, self.vectors, strict=True):
                scores += dot_rows(asked[chosen], fitted[block], job)
            if features is not None:
                scores += (features @ queries.features[chosen].T).T.toarray("C")
            name, fitted_name = queries.samples.name, self.samples.name
            check_finite(
                scores, lambda i, j: f"{name(int(chosen[i]))} with {fitted_name(int(columns[j]))}"
            )
            return scores

        return scores_of
