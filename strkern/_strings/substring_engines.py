"""Chooses and prepares the engine for a substring kernel.

Costs are rough nanoseconds on one core. They need only be right within a factor of two, and
``benchmarks/engines.py`` shows whether they are.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from .._core.gram import Engine, EngineMatrix, Matrix
from .._core.gram.matrix import check_table_sizes, postings_matrix
from .._core.runtime import Floats, Job, fits_in_memory, require_memory
from .._core.runtime.parameters import COUNTINGS
from .._core.samples import Corpus
from .._core.samples.encoding import encode_sequences
from .definition import Substrings
from .repeats import Repeats
from .substring_pairs import PairwiseSubstrings, StreamedSubstrings

ENGINES = ("pairwise", "automaton", "postings")

_COST_PER_STEP = {"count": 2.5, "presence": 5, "intersection": 30}
_AUTOMATON_BYTES_PER_SYMBOL = 200
_SORTING_BYTES_PER_SYMBOL = 50
_BYTES_PER_POSTING = 24
# An automaton of more symbols than this no longer fits the cache.
_CACHED_SYMBOLS = 100_000
_CACHED_POSTINGS = 25_000_000
_LONG_MATCH, _MAX_PROBES = 32, 256
# Blocks index each sample several times.
_SPLITTING_FACTOR, _PAIRS_TO_SPLIT = 4, 100


class SubstringProblem:
    """One matrix to be computed. The lengths are clipped to what the samples can reach."""

    def __init__(self, corpus: Corpus, job: Job, substrings: Substrings) -> None:
        self.corpus, self.job, self.substrings = corpus, job, substrings
        self.sequences = encode_sequences(corpus, substrings.analyzer, substrings.lowercase, job)
        self.min_length, self.max_length = substrings.lengths_within(self.sequences)
        self.weights = substrings.weights_up_to(self.sequences)
        self.lengths = self.sequences.lengths.astype(float)
        self.needs_self_values = substrings.normalize or corpus.rows is None or not corpus.n_columns

    @cached_property
    def repeats(self) -> Repeats:
        n_columns = self.corpus.n_columns
        return Repeats(self.sequences, self.weights, self.min_length, n_columns, self.job)

    def over_pairs(self, of_rows: Floats, of_columns: Floats) -> float:
        """Σ of_rows[i] · of_columns[j] over the pairs of different samples to be computed."""
        corpus = self.corpus
        if corpus.is_paired:
            return float(of_rows[corpus.first_row :] @ of_columns[: corpus.n_columns])
        total = of_rows[corpus.first_row :].sum() * of_columns[: corpus.n_columns].sum()
        return float((total - (of_rows * of_columns).sum()) / 2 if corpus.rows is None else total)

    def pairwise_cost(self) -> float:
        if self.substrings.counting != "count":
            return np.inf
        cost_per_row = (0.5 if self.substrings.decay == 1 else 1.2) * self.lengths + 10
        n_diagonals = self.needs_self_values + (self.corpus.rows is None)
        diagonal_cost = float(self.lengths @ cost_per_row)
        return self.over_pairs(self.lengths, cost_per_row) + n_diagonals * diagonal_cost

    def automaton_cost(self, run_rate: float = 0) -> float:
        """Estimate the automaton's cost, if this share of its steps are in long matches."""
        lengths, corpus = self.lengths, self.corpus
        slowdown = np.where(lengths > _CACHED_SYMBOLS, 2.5, 1)
        builds = lengths * slowdown
        n_built = builds[corpus.first_row :].sum() * (corpus.n_columns > 0)
        n_built += builds.sum() * self.needs_self_values
        cost_per_step = _COST_PER_STEP[self.substrings.counting] + 12 * (1 - run_rate) ** 2
        if self.substrings.counting == "count":
            cost_per_step *= 1 - 0.9 * run_rate
        return float(60 * n_built + cost_per_step * self.over_pairs(slowdown, lengths))

    def postings_cost(self) -> float:
        repeats = self.repeats
        # Very many lists are slow to read, and take memory that the automaton would not.
        uncached = max(0, repeats.n_postings - _CACHED_POSTINGS)
        return 6 * repeats.n_merged + 12 * repeats.n_postings + 250 * uncached + repeats.n_additions

    def run_rate(self) -> float:
        """Return how often a long stretch of a random column occurs in a random row."""
        corpus, random = self.corpus, np.random.default_rng(0)
        symbols, offsets = self.sequences.symbols, self.sequences.offsets
        n_probes, n_found = min(_MAX_PROBES, 2 * len(corpus)), 0
        starts = random.integers(max(offsets[corpus.n_columns], 1), size=n_probes)
        rows = random.integers(corpus.first_row, len(corpus), n_probes)
        for start, i in zip(starts.tolist(), rows.tolist(), strict=True):
            stretch = symbols[start : start + _LONG_MATCH].tobytes()
            n_found += stretch in symbols[offsets[i] : offsets[i + 1]].tobytes()
        return n_found / n_probes

    def matrix(self, algorithm: str) -> Matrix:
        corpus, job, substrings = self.corpus, self.job, self.substrings
        counting, normalize = COUNTINGS.index(substrings.counting), substrings.normalize
        factors = [(substrings.decay, self.min_length)]
        engine = choose_engine(self) if algorithm == "auto" else algorithm
        if engine == "postings":
            lists = self.repeats.postings(counting, job)
            del self.repeats  # frees the suffix array before the index is made
            return postings_matrix(corpus, job, lists, normalize, factors, substrings.counting)
        given = self.sequences, self.weights
        make_engine: Callable[[], Engine] = partial(StreamedSubstrings, *given, counting)
        if engine == "pairwise":
            hint = 'Use algorithm="auto"'
            check_table_sizes(corpus, self.lengths, self.needs_self_values, hint)
            make_engine = partial(PairwiseSubstrings, *given, self.min_length, substrings.decay < 1)
        else:
            size = _AUTOMATON_BYTES_PER_SYMBOL * np.sort(self.lengths)[-job.n_threads :].sum()
            hint = "Use fewer threads, or split those samples."
            require_memory(size, "Indexing the longest samples", hint)
        return EngineMatrix(corpus, job, normalize, factors, make_engine)


def choose_engine(problem: SubstringProblem) -> str:
    """The cheapest engine. Suffixes are sorted only if that costs less than the others in all."""
    costs = {"pairwise": problem.pairwise_cost(), "automaton": problem.automaton_cost()}
    if problem.corpus.is_paired:
        return min(costs, key=costs.__getitem__)
    n_symbols = len(problem.sequences.symbols)
    # The least that the posting lists can cost, known before the suffixes are sorted.
    cost_per_symbol = (80 if problem.max_length < 10 else 130) * (2.5 if n_symbols > 2e6 else 1)
    by_pairs, sorting = min(costs.values()), 300_000 + cost_per_symbol * n_symbols

    def fits(n_bytes: float, cost: float) -> bool:
        """Whether the index fits. A MemoryError has the corpus split, where that is faster."""
        if _SPLITTING_FACTOR * cost < by_pairs and problem.corpus.n_pairs > _PAIRS_TO_SPLIT:
            require_memory(n_bytes, "Indexing the substrings", "Use fewer samples.")
        return fits_in_memory(n_bytes)

    # Probing a few pairs shows near-copies, for which sorting would be wasted.
    if by_pairs > 1.3 * sorting and problem.corpus.n_pairs > _PAIRS_TO_SPLIT:
        run_rate = problem.run_rate()
        costs["automaton"] = problem.automaton_cost(run_rate)
        by_pairs, sorting = min(costs.values()), sorting * (1 + 3 * run_rate)
    if (
        by_pairs > 1.3 * sorting
        and fits(_SORTING_BYTES_PER_SYMBOL * n_symbols, sorting)
        and fits(_BYTES_PER_POSTING * problem.repeats.n_postings, sorting + problem.postings_cost())
    ):
        costs["postings"] = problem.postings_cost()
    return min(costs, key=costs.__getitem__)
