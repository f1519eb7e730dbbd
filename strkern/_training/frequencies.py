"""How many training samples have each feature, as ``min_df`` counts them.

Copies count once, and so do samples that quote one passage, as a ticket and its replies do.
Otherwise one customer's card number would look like a feature of the language.
"""

import numpy as np
from scipy import sparse

from .._core.features.statistics import FeatureStatistics, frequencies_by_group
from .._core.runtime import Integers, Job
from .._strings.ngrams import hash_passages
from .explicit import ExplicitTerms

MAX_QUOTATIONS = 5
# What comes this often is a stock phrase, which the model must know, and counts once more.
COPIES_PER_SAMPLE = 100
_FEW_SAMPLES = 500


def default_min_df(first_copies: Integers) -> int:
    n_distinct = np.count_nonzero(first_copies == np.arange(len(first_copies)))
    return 1 if n_distinct < _FEW_SAMPLES else 2


def copy_ranks(first_copies: Integers) -> Integers:
    """Return how many copies of each sample come before it."""
    order = np.argsort(first_copies, kind="stable")
    ranks = np.empty_like(order)
    ordered = first_copies[order]
    ranks[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return ranks


def count_frequencies(terms: ExplicitTerms, job: Job) -> dict[int, Integers]:
    """Return those of the shared features, for each term that has n-grams."""
    ranks = copy_ranks(terms.first_copies)
    surplus = sparse.csr_array([ranks % COPIES_PER_SAMPLE > 0])
    originals = np.flatnonzero(ranks == 0)
    # Rows of categories and numbers alone recur by nature, and are no copies of each other.
    has_texts = any(each and each.reader.sample_kind == "text" for each in terms.ngrams)
    groups_by_column: dict[str, Integers] = {}
    found = {}
    for t, (statistics, ngrams) in enumerate(zip(terms.statistics, terms.ngrams, strict=True)):
        if ngrams is None:
            continue
        found[t] = statistics.frequencies
        if surplus.nnz and has_texts:
            in_surplus = frequencies_by_group(statistics.shared, surplus, job)
            found[t] = found[t] - in_surplus.toarray()[:, 0]
        if ngrams.reader.sample_kind != "text":
            continue
        if (key := repr(ngrams.reader.columns)) not in groups_by_column:
            texts = ngrams.reader.column(terms.samples).take(originals).objects()
            groups_by_column[key] = _quoting_groups(texts)
        n_quoted = _count_quoted(statistics, originals, groups_by_column[key])
        found[t] = np.maximum(found[t] - n_quoted, -(-found[t] // MAX_QUOTATIONS))
    return found


def _quoting_groups(texts: list[object]) -> Integers:
    """Return a number for each text, which is equal for those that a rare passage connects."""
    mask = np.uint64(2 ** len(texts).bit_length() - 1)
    entries = hash_passages(texts, mask)
    entries.sort()
    is_shared = (entries[1:] ^ entries[:-1]) <= mask
    entries = np.unique(np.concatenate([entries[1:][is_shared], entries[:-1][is_shared]]))
    _, firsts, passages, sizes = np.unique(entries & ~mask, True, True, True)
    rows = (entries & mask).astype(np.int64)
    is_rare = sizes[passages] <= MAX_QUOTATIONS
    edges = rows[is_rare], rows[firsts[passages]][is_rare]
    graph = sparse.csr_array((np.ones(len(edges[0]), bool), edges), (len(texts), len(texts)))
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1])


def _count_quoted(statistics: FeatureStatistics, samples: Integers, groups: Integers) -> Integers:
    """Return, for each shared feature, how many samples have it after another of their group."""
    order = np.argsort(groups, kind="stable")
    order = order[np.bincount(groups)[groups[order]] > 1]
    return statistics.shared.count_repeats(samples[order], groups[order].astype(np.int32))
