"""Groups of duplicates. In order, a sample joins its best earlier leader, or else leads a group.

Each leader searches for the later samples that it could claim. A sample that has been claimed
never searches, so a large group costs its size and not the square of it. Leaders are known only in
order, so a batch of unclaimed samples searches at once. Any that turn out claimed are skipped.
"""

import numpy as np

from .._core.runtime.job import Job
from .._core.runtime.progress import muted
from .._core.runtime.types import Floats, Integers
from .index import Index, Limits
from .selection import TooManyMatchesError

_MATCHES_PER_BATCH = 1 << 20


def find_leaders(index: Index, limits: Limits, job: Job) -> tuple[Integers, Floats]:
    """Return each sample's leader, and its score with it. A leader's own score is 1."""
    n = index.n_samples
    leaders = np.arange(n)
    scores = np.zeros(n)
    everyone = index.queries(None, index.blocks.fitted, job)
    max_matches = max(_MATCHES_PER_BATCH, n)
    start, size = 0, 1
    while start < n:
        stop = min(start + size, n)
        batch = start + np.flatnonzero(scores[start:stop] == 0)
        try:
            with muted(job):
                query, match, score = index.matches(everyone.take(batch), limits, max_matches, job)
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
