"""Groups of duplicates. In order, a sample joins its best earlier leader, or else leads a group.

Each leader searches for the later samples that it could claim. A sample that has been claimed
never searches, so a large group costs its size and not the square of it. Leaders are known only in
order, so a batch of unclaimed samples searches at once. Any that turn out claimed are skipped.
"""

import numpy as np

from .._core.runtime.job import Job
from .._core.runtime.progress import muted
from .._core.runtime.types import Floats, Integers
from .index import Index
from .selection import TooManyMatchesError

_MATCHES_PER_BATCH = 1 << 20


def find_leaders(index: Index, min_score: float, job: Job) -> tuple[Integers, Floats]:
    """Return each sample's leader, and its score with it. A leader's own score is 1."""
    n = index.n_samples
    leaders = np.arange(n)
    scores = np.zeros(n)
    everyone = index.fitted_queries()
    max_matches = max(_MATCHES_PER_BATCH, n)
    start = 0
    size = 1
    while start < n:
        stop = min(start + size, n)
        batch = start + np.flatnonzero(scores[start:stop] == 0)
        try:
            with muted(job):
                query, match, score = index.matches(
                    everyone.take(batch), None, min_score, max_matches, job
                )
        except TooManyMatchesError:
            size = max(size // 4, 1)
            continue
        is_later = match > batch[query]
        _claim(batch[query[is_later]], match[is_later], score[is_later], leaders, scores)
        job.done += job.share * (stop - start) / n
        job.check_in()
        start = stop
        size *= 2 if len(query) < max_matches // 4 else 1
    return leaders, np.where(scores > 0, scores, 1.0)


def _claim(
    candidates: Integers, match: Integers, score: Floats, leaders: Integers, scores: Floats
) -> None:
    """In order, let each candidate that is still unclaimed take the samples it scores best with."""
    samples, starts = np.unique(candidates, return_index=True)
    stops = np.append(starts[1:], [len(candidates)])[: len(starts)]
    for sample, start, stop in zip(samples.tolist(), starts.tolist(), stops.tolist(), strict=True):
        if scores[sample] == 0:
            better = start + np.flatnonzero(score[start:stop] > scores[match[start:stop]])
            leaders[match[better]] = sample
            scores[match[better]] = score[better]
