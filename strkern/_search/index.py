"""The fitted samples, prepared once for any number of searches."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.kernel import Kernel, encoders_in
from .._core.runtime import Floats, Integers, Job, fits_in_memory, muted, public, require_memory
from .._core.runtime.machine import available_memory
from .._core.samples import Samples
from .catalog import BlockNumbers, Catalog, Spellings
from .encoding import Queries, SampleEncoder
from .exhaustive import ExhaustiveSearch
from .postings import InvertedIndex
from .selection import Selection, TooManyMatchesError

# A match is held by the selection, and then in three arrays.
_BYTES_PER_MATCH = 48
_QUERIES_FOR_AN_ESTIMATE = 32
Limits = tuple[int | None, float]  # k and min_score
_MATCHES_PER_BATCH = 1 << 20
_ADVICE = "Raise min_score, or set k to fewer matches for each query."


@public
class Matches(NamedTuple):
    """Three arrays of one length, in order of query, then of falling score, then of match.

    Among equal scores, an exact copy of the query comes first.
    ``pandas.DataFrame(matches._asdict())`` makes a table of them.

    Attributes
    ----------
    query : ndarray of int
        Positions among the queries. A query with no match does not appear.
    match : ndarray of int
        Positions among the fitted samples.
    score : ndarray of float
        Each pair's similarity, above 0.
    """

    query: Integers
    match: Integers
    score: Floats


class Index:
    """Searches the fitted samples. It is read-only once built, so threads can share it."""

    def __init__(
        self, kernel: Kernel, samples: Samples, use_idf: bool, blocks: BlockNumbers, job: Job
    ) -> None:
        self.n_samples = len(samples)
        self.blocks = blocks
        self.tolerance = 1e-5 if encoders_in(kernel) else 1e-6
        self.encoder = SampleEncoder(kernel, samples, use_idf, job)
        self.spellings = Spellings(kernel, samples)
        self.catalog = Catalog.of(self.encoder, blocks.fitted, self.spellings.fitted)
        self.engine = self._engine(job)

    def _engine(self, job: Job) -> InvertedIndex | ExhaustiveSearch:
        if self.encoder.implicit is not None or self.encoder.vector_terms:
            return ExhaustiveSearch(self.encoder.fitted, self.encoder.implicit, self.catalog)
        return InvertedIndex(self.encoder.fitted, self.catalog, self.blocks.fitted, job)

    def query_blocks(self, samples: Samples | None, keys: Any) -> Integers:
        """Return the block of each query. With no `samples`, the queries are the fitted ones."""
        if samples is None and keys is None:
            return self.blocks.fitted
        return self.blocks.of_queries(keys, self.n_samples if samples is None else len(samples))

    def queries(self, samples: Samples | None, blocks: Integers, job: Job) -> Queries:
        """Return the samples as queries, or with None the fitted ones, which skip themselves."""
        rows = np.arange(len(blocks))
        if samples is None or len(samples) == 0:
            return Queries(self.encoder.fitted, rows, blocks, rows, self.spellings.fitted)
        encoded, spellings = self.encoder.encode(samples, job), self.spellings.of_queries(samples)
        return Queries(encoded, rows, blocks, np.full(len(rows), -1), spellings)

    def search(self, queries: Queries, limits: Limits, job: Job) -> Matches:
        """Return the best matches, or refuse if they would not fit in memory."""
        max_matches = self.require_room(queries.take, len(queries.rows), limits, job)
        try:
            return self.matches(queries, limits, max_matches, job)
        except TooManyMatchesError:
            problem = f"There are over {max_matches:,} matches, more than fit in memory"
            raise MemoryError(f"{problem}. {_ADVICE}") from None

    def require_room(self, take: Callable[..., Queries], n: int, limits: Limits, job: Job) -> int:
        """Return how many matches n queries may have, unless a few that we `take` show too many."""
        most = n * min(limits[0] or self.n_samples, self.n_samples)
        if fits_in_memory(_BYTES_PER_MATCH * most):
            return most
        some = take(np.arange(0, n, n // _QUERIES_FOR_AN_ESTIMATE + 1))
        with muted(job):
            found = self.matches(some, limits, most, job)
        counts = np.bincount(found.query, minlength=len(some.rows))
        # One query that matches everything may be the only one.
        likely = int((counts.sum() - counts.max()) / len(counts) * n)
        require_memory(_BYTES_PER_MATCH * likely, f"A list of about {likely:,} matches", _ADVICE)
        return available_memory() // _BYTES_PER_MATCH

    def matches(self, queries: Queries, limits: Limits, max_matches: int, job: Job) -> Matches:
        """Return the best matches, or raise `TooManyMatchesError`."""
        k, min_score = limits
        least = max(min_score - self.tolerance, np.finfo(float).smallest_subnormal)
        selection = Selection(self, queries, k, least, max_matches)
        self.engine.search(queries, selection, job)
        return Matches(*selection.arrays())

    def nearest(
        self, queries: Queries, k: int, empty_is_far: bool, job: Job
    ) -> tuple[Integers, Integers, Floats]:
        """Return the query, the sample and the distance of each query's k nearest samples.

        With `empty_is_far`, a sample with no features is as far as one that shares none.
        """
        max_matches = len(queries.rows) * min(k, self.n_samples)
        require_memory(_BYTES_PER_MATCH * max_matches, "The graph", "Lower n_neighbors.")
        origins = [vectors.mean(axis=0) for vectors in self.encoder.fitted.vectors]
        fitted = self.encoder.fitted.centred(origins)
        encoded = queries.encoded.centred(origins)
        implicit = self.encoder.implicit
        engine = ExhaustiveSearch(fitted, implicit, self.catalog) if origins else self.engine
        fitted_values, query_values = fitted.self_values, encoded.self_values
        if empty_is_far:
            fitted_values = np.where(fitted_values == 0, 1.0, fitted_values)
            query_values = np.where(query_values == 0, 1.0, query_values)
        # d² = k(z, z) - 2 (k(x, z) - k(x, x) / 2), so the nearest is the best after a penalty.
        selection = Selection(self, queries, k, -np.inf, max_matches)
        selection.penalties = fitted_values / 2
        engine.search(queries._replace(encoded=encoded), selection, job)
        query, sample, values = selection.arrays()
        self_values = query_values[queries.rows[query]]
        squares = self_values - 2 * values
        is_noise = squares < 1e-12 * np.abs(self_values)
        if empty_is_far:
            is_noise |= queries.spellings[query] == self.spellings.fitted[sample]
        return query, sample, np.sqrt(np.where(is_noise, 0, squares))

    def leaders(self, limits: Limits, job: Job) -> tuple[Integers, Floats]:
        """Return each sample's leader, and its score with it, which is 1 for a leader.

        Each leader searches for the later samples that it could claim. A claimed sample never
        searches, so a large group costs its size and not the square of it. Leaders are known only
        in order, so a batch of unclaimed samples searches at once.
        """
        n = self.n_samples
        leaders, scores = np.arange(n), np.zeros(n)
        everyone = self.queries(None, self.blocks.fitted, job)
        max_matches = max(_MATCHES_PER_BATCH, n)
        start, size = 0, 1
        while start < n:
            stop = min(start + size, n)
            batch = start + np.flatnonzero(scores[start:stop] == 0)
            queries = everyone.take(batch)
            try:
                with muted(job):
                    query, match, score = self.matches(queries, limits, max_matches, job)
            except TooManyMatchesError:
                size = max(size // 4, 1)
                continue
            size *= 2 if len(query) < max_matches // 4 else 1
            is_later = match > batch[query]
            query, match, score = batch[query[is_later]], match[is_later], score[is_later]
            # In order, each that is still unclaimed takes the samples that score best with it.
            runs = np.unique(query, return_index=True, return_counts=True)
            for sample, first, count in np.column_stack(runs).tolist():
                if scores[sample] == 0:
                    run = slice(first, first + count)
                    better = first + np.flatnonzero(score[run] > scores[match[run]])
                    leaders[match[better]] = sample
                    scores[match[better]] = score[better]
            job.done += job.share * (stop - start) / n
            job.check_in()
            start = stop
        return leaders, np.where(scores > 0, scores, 1.0)
