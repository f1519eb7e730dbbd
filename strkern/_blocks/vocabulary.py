"""Finds the most frequent n-grams of all the blocks, in bounded memory (Misra and Gries 1982).

Blocks number their n-grams differently, so here an n-gram is known by a hash of its tokens.

Samples that quote one passage may lie in different blocks. So each sample has a bit for each of its
passages, and a rare n-gram keeps the bits that all its samples share. If any is left, it counts
once. Two unrelated samples often share a bit by chance, which errs on the side of privacy.
"""

from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from .._core.features.statistics import FeatureStatistics, inverse_frequencies
from .._core.runtime import Integers
from .._core.samples import Samples
from .._model.term import Term
from .._strings.ngrams import hash_passages
from .._training.explicit import Ngrams
from .._training.fold import sorted_trie
from .._training.frequencies import MAX_QUOTATIONS

_BASE = np.uint64(0xC2B2AE3D27D4EB4F)
_ROW_BITS = np.uint64(2**32 - 1)


class NgramCounts(NamedTuple):
    """One term's n-grams, in the order of their `keys`.

    `credits` are the `counts`, less what was taken off them all whenever there were too many.
    """

    keys: Any
    prefix_keys: Any
    token_keys: Any
    lengths: Integers
    passages: Any
    counts: Integers
    credits: Integers
    tokens: dict[int, Any]

    @classmethod
    def of(cls, ngrams: Ngrams, statistics: FeatureStatistics, samples: Samples) -> "NgramCounts":
        prefixes, symbols, lengths = ngrams.spellings()
        digests = [blake2b(ascii(token).encode(), digest_size=8) for token in ngrams.tokens]
        by_token = np.frombuffer(b"".join(each.digest() for each in digests), "<u8")
        # The prefix of a single token is -1, and so finds the root at this array's end.
        keys = np.zeros(len(lengths) + 1, np.uint64)
        levels = [np.flatnonzero(lengths == n + 1) for n in range(len(ngrams.weights_by_length))]
        for level in levels:
            keys[level] = keys[prefixes[level]] * _BASE + by_token[symbols[level]]
        counts = np.append(statistics.frequencies, np.ones(1, np.int32))
        counts = counts.take(statistics.numbers, mode="clip")
        for level in reversed(levels[1:]):
            np.maximum.at(counts, prefixes[level], counts[level])
        passages = _shared_passages(ngrams, statistics, samples)[statistics.numbers]
        passages *= (ngrams.weights_by_length > 0)[lengths - 1]
        tokens = dict(zip(by_token.tolist(), ngrams.tokens, strict=True))
        arrays = keys[:-1], keys[prefixes], by_token[symbols], lengths, passages, counts, counts
        return cls(*arrays, tokens).take(np.argsort(keys[:-1]))

    def take(self, chosen: Integers) -> "NgramCounts":
        return NgramCounts._make([*(array[chosen] for array in self[:-1]), self.tokens])

    def plus(self, other: "NgramCounts", capacity: int) -> "NgramCounts":
        arrays = map(np.concatenate, zip(self[:-1], other[:-1], strict=True))
        both = NgramCounts._make([*arrays, self.tokens | other.tokens])
        order = np.argsort(both.keys, kind="stable")
        pairs = np.flatnonzero(np.diff(both.keys[order]) == 0)
        firsts = order[pairs]
        seconds = order[pairs + 1]
        both.passages[firsts] &= both.passages[seconds]
        both.counts[firsts] += both.counts[seconds]
        both.credits[firsts] += both.credits[seconds]
        both.credits[seconds] = 0
        both.credits[:] -= cutoff(both.credits, capacity)
        both = both.take(order[both.credits[order] > 0])
        if len(both.tokens) < capacity // 4:
            return both
        used = both.token_keys[both.lengths == 1].tolist()
        return both._replace(tokens={key: both.tokens[key] for key in used})

    @property
    def frequencies(self) -> Integers:
        return np.where((self.counts <= MAX_QUOTATIONS) & (self.passages > 0), 1, self.counts)

    def term(self, ngrams: Ngrams, least: int, n_samples: int | None) -> Term:
        """Return a term with no weights. Given `n_samples`, its norms are under idf."""
        kept = self.take(np.flatnonzero(self.frequencies >= least))
        prefixes = np.where(kept.lengths > 1, np.searchsorted(kept.keys, kept.prefix_keys), -1)
        used, symbols = np.unique(kept.token_keys, return_inverse=True)
        by_length = ngrams.weights_by_length
        levels = [np.flatnonzero(kept.lengths == n + 1) for n in range(len(by_length))]
        tokens = [self.tokens[key] for key in used.tolist()]
        order, trie = sorted_trie(levels, prefixes, symbols, tokens)
        idf = np.ones(1) if n_samples is None else inverse_frequencies(n_samples)
        weights = by_length[kept.lengths - 1] * idf.take(kept.counts, mode="clip")
        is_damped = n_samples is not None and ngrams.counting == "count"
        return Term(
            ngrams.reader,
            "log" if is_damped else ngrams.counting,
            ngrams.normalize,
            counts_unknown=True,
            unknown_weights=(by_length * idf[0]).tolist(),
            scales=[ngrams.factor],
            norm_weights=np.insert(weights[order], 0, 0).astype(np.float32),
            frequencies=np.insert(kept.frequencies[order], 0, 0),
            starts=np.zeros(len(order) + 2, np.int64),
            outputs=np.empty(0, np.int32),
            values=np.empty(0, np.int32),
            **trie,
        )


def cutoff(counts: Integers, n: int) -> int:
    """Return the least number that at most n of the counts exceed."""
    return int(np.partition(counts, -n - 1)[-n - 1]) if len(counts) > n else 0


def _shared_passages(ngrams: Ngrams, statistics: FeatureStatistics, samples: Samples) -> Any:
    """Return the bits that all of each rare feature's samples have. Copies share one too."""
    shared = np.zeros(len(statistics.numbers), np.uint64)
    if ngrams.reader.sample_kind != "text":
        return shared
    by_sample = 1 << (np.asarray(statistics.shared.signatures) >> 58)
    entries = hash_passages(ngrams.reader.column(samples).objects(), _ROW_BITS)
    np.bitwise_or.at(by_sample, entries & _ROW_BITS, 1 << (entries >> 58))
    n_frequent = np.count_nonzero(statistics.frequencies > MAX_QUOTATIONS)
    shared[n_frequent:] = ~np.uint64(0)
    rows = statistics.counts.rows
    rare = np.flatnonzero(rows.features >= n_frequent)
    owners = np.searchsorted(rows.starts, rare, "right") - 1
    np.bitwise_and.at(shared, rows.features[rare], by_sample[owners])
    return shared
