"""Which substrings a kernel counts and what each weighs, apart from how they are found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._core.features.evidence import Evidence, Ranking
from .._core.gram import SelfValues
from .._core.runtime import Floats, Integers, Job, require_memory
from .._core.runtime.parameters import COUNTINGS
from .._core.samples import Corpus, Lowercase, Samples, Sequences
from .._core.samples.encoding import MAX_SYMBOLS, Analyzer, encode_sequences, pad, tokenize
from .._core.samples.vocabulary import locate
from .automaton import Segments, SubstringIndex, position_shares
from .substring_pairs import StreamedSubstrings

MAX_FEATURE_SYMBOLS = 10**8
INDEX_BYTES_PER_SYMBOL = 150
INDEX_HINT = "Use fewer support samples, or a smaller max_length."
_ROUNDING = 1e-12


def piece_of(tokens: Sequence[Any], stop: int, length: int) -> Any:
    piece = tokens[stop - length : stop]
    return tuple(piece) if isinstance(piece, list) else piece


def _rounded_sizes(values: Floats) -> Floats:
    """Return the absolute values to 36 bits, so that rounding errors break no ties."""
    mantissas, exponents = np.frexp(np.abs(values))
    return np.asarray(np.ldexp(np.round(mantissas * 2.0**36), exponents - 36))


@dataclass(frozen=True)
class Substrings:
    """A kernel's checked parameters. Weights are in units of decay^min_length."""

    min_length: int
    max_length: int | None
    decay: float
    counting: str
    analyzer: Analyzer
    lowercase: Lowercase
    normalize: bool
    padded: bool = False

    @property
    def unit(self) -> float:
        return float(self.decay ** min(self.min_length, MAX_SYMBOLS))

    def tokenize(self, samples: Samples) -> list[Sequence[Any]]:
        tokens = tokenize(Corpus(samples), self.analyzer, self.lowercase)
        return list(map(pad, tokens)) if self.padded else tokens

    def encode(self, samples: Samples, job: Job | None = None) -> Sequences:
        return encode_sequences(Corpus(samples), self.analyzer, self.lowercase, job, self.padded)

    def lengths_within(self, sequences: Sequences) -> tuple[int, int]:
        """min_length and max_length, clipped to just beyond the longest sample."""
        reach = int(sequences.lengths.max(initial=0)) + 1
        return min(self.min_length, reach), min(self.max_length or reach, reach)

    def weight_of(self, lengths: Integers) -> Floats:
        beyond = lengths - min(self.min_length, MAX_SYMBOLS)
        return np.where(beyond < 0, 0, self.decay ** np.abs(beyond))

    def weights_up_to(self, sequences: Sequences) -> Floats:
        """At index n, Σ decay^(length - min_length) over the lengths from min_length to n."""
        shortest, longest = self.lengths_within(sequences)
        n_terms = np.maximum(np.arange(longest + 1.0) - shortest + 1, 0)
        if self.decay == 1:
            return np.asarray(n_terms)
        return np.asarray(np.expm1(n_terms * np.log(self.decay)) / np.expm1(np.log(self.decay)))

    def index(self, sequences: Sequences, job: Job) -> SubstringIndex:
        size = INDEX_BYTES_PER_SYMBOL * len(sequences.symbols)
        require_memory(size, "Indexing the substrings", INDEX_HINT)
        return SubstringIndex(sequences, self.lengths_within(sequences)[1], job)

    def self_values(self, sequences: Sequences, job: Job) -> Floats:
        values = SelfValues(np.zeros(sequences.n_samples))
        counting, weights = COUNTINGS.index(self.counting), self.weights_up_to(sequences)
        make_engine = partial(StreamedSubstrings, sequences, weights, counting)
        values.compute(make_engine, np.arange(sequences.n_samples), job)
        return values.scaled()

    def count(self, sample: Samples, job: Job) -> dict[Any, int]:
        """Return each substring of one sample, with its count."""
        [tokens] = self.tokenize(sample)
        sequences = self.encode(sample)
        table = self.index(sequences, job).segments(sequences.symbols, job).table()
        table["above"] = np.maximum(table["above"], self.lengths_within(sequences)[0] - 1)
        table = table[table["length"] > table["above"]]
        above, longest = table["above"].astype(float), table["length"].astype(float)
        if (size := ((longest - above) * (longest + above + 1) / 2).sum()) > MAX_FEATURE_SYMBOLS:
            raise ValueError(f"The features of x hold {size:.2g} symbols, over 10⁸. Set max_length")
        return {
            piece_of(tokens, stop, length): count
            for above, longest, count, stop in table[["above", "length", "count", "stop"]].tolist()
            for length in range(above + 1, longest + 1)
        }

    def spell(
        self, support: Samples, offsets: Integers, stops: Integers, lengths: Integers
    ) -> list[Any]:
        """Return the substrings that end at these places in the support."""
        owners = np.searchsorted(offsets, stops) - 1
        distinct, which = np.unique(owners, return_inverse=True)
        tokens = self.tokenize(support.take(distinct))
        stops = stops - offsets[owners]
        places = zip(which.tolist(), stops.tolist(), lengths.tolist(), strict=True)
        return [piece_of(tokens[i], stop, length) for i, stop, length in places]

    def strongest(self, weights: Floats, lengths: Integers, signatures: Floats, n: int) -> Integers:
        """The n largest positive weights, with one for each signature: a hash of the counts."""
        # Substrings with one signature differ in their sums by rounding alone.
        order = np.lexsort((-lengths if self.decay == 1 else lengths, signatures))
        firsts = order[np.unique(signatures[order], return_index=True)[1]]
        firsts = firsts[weights[firsts] > _ROUNDING * np.abs(weights).max(initial=0)]
        return np.asarray(firsts[np.argsort(-weights[firsts], kind="stable")[:n]])

    def place(self, sample: Samples, features: Ranking, shares: Floats) -> Evidence:
        """Return the evidence from a share for each token. The padding's goes to its neighbour."""
        [tokens] = tokenize(Corpus(sample), self.analyzer, self.lowercase)
        if len(shares) > len(tokens):
            beside = np.clip(np.arange(len(shares)) - 1, 0, len(tokens) - 1)
            shares = np.bincount(beside, shares).astype(float)
        shown, positions = locate(sample, tokens, self.analyzer, self.lowercase)
        return Evidence(shown, features, positions, shares)

    def evidence(
        self, sample: Samples, segments: Segments, credits: Floats, n: int, job: Job
    ) -> Evidence:
        """Return the evidence, given what each segment's substrings add before their weights."""
        [tokens] = self.tokenize(sample)
        table = segments.table()
        by_length = self.weight_of(np.arange(len(tokens) + 2))
        by_symbol = by_length / np.maximum(np.arange(len(by_length)), 1)
        shares = position_shares(segments, credits / table["count"], by_symbol, job)
        shortest = np.maximum(table["above"] + 1, min(self.min_length, len(tokens) + 1))
        peaks = _rounded_sizes(credits * by_length[shortest] * (shortest <= table["length"]))
        best = np.lexsort((-table["length"], -peaks))[: min(n, np.count_nonzero(peaks))]
        step = -1 if self.decay == 1 else 1
        candidates = [
            (int(table["stop"][i]), length, float(credits[i] * by_length[length]))
            for i in best
            # Without decay all lengths weigh the same, and the longest come first.
            for length in range(shortest[i], table["length"][i] + 1)[::step][:n]
        ]
        stops, lengths, values = np.reshape(candidates, (-1, 3)).T
        chosen = [candidates[i] for i in np.lexsort((stops, -lengths, -_rounded_sizes(values)))[:n]]
        features = [(piece_of(tokens, stop, length), value) for stop, length, value in chosen]
        return self.place(sample, features, shares)
