"""Groups the records of one table, and says how sure each group is.

Single linkage makes a tree of possible groups. A node's clarity is the score of its weakest link,
plus that link's margin over the best pair that leaves the node. Groups are the largest nodes that
are clear enough. The threshold lies where the fewest records are, near its usual value. Decoys
cannot set it as they do for links, since a record's second best may be a copy too.
"""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from .._core.runtime import Floats, Integers, open_job, part_of
from .._core.runtime.parameters import check_real
from .._core.samples import Samples
from .forests import cut, inherit_maxima, single_linkage
from .records import Answers, Pairs, Records
from .results import Groups
from .scoring import LEAST_RIVAL, Candidates, Examples, Scorer
from .tables import Table

# The normal prior of the threshold on clarity, and the values that are tried.
_USUAL_THRESHOLD = 0.85
_THRESHOLD_DEVIATION = 0.08
_THRESHOLDS = _USUAL_THRESHOLD + np.linspace(-0.3, 0.3, 61)
# The records' clarities are smoothed over this width, and this many are added everywhere.
_BANDWIDTH = 0.07
_PSEUDO_COUNT = 3
# The log odds, for each unit of clarity above the threshold.
_SLOPE = 12.0
_RIVALS_PER_RECORD = 4
_NO_PAIRS = np.empty((0, 2), np.int32)


def dedupe(
    table: Any,
    *,
    columns: Any = None,
    blocks: Any = None,
    reviewed: Any = None,
    known: Any = None,
    min_probability: float = 0.5,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Groups:
    """Group the rows of a table that describe one thing, with no labels, rules or threshold.

    It learns which columns matter, and returns `Groups`. Time and memory are linear in the rows.

    Parameters
    ----------
    table : DataFrame, list of dicts or tuples, array, or list of str
        The rows to group.
    columns : list, optional
        The columns to compare; by default, all. An id, a constant or a useless column does no harm.
    blocks : list, optional
        Only rows that agree in these columns, but for case and outer spaces or stops, are compared.
    reviewed : dict, optional
        From pairs of positions to True or False. Each is obeyed, and improves the other decisions.
    known : array-like of int, optional
        An earlier call's ``leader`` for the first rows, which keep it. Later rows may join them.
    min_probability : float from 0 to 1
        The least probability with which a row joins a group.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use.
    progress : bool, optional
        Whether to show a bar. By default one shows after two seconds, in a terminal or notebook.

    Examples
    --------
    >>> from strkern import dedupe
    >>> rows = [("Ann Reed", "4 Quay St"), ("Raj Patel", "9 Mill Rd"), ("REED, Ann", "4 Quay St.")]
    >>> dedupe(rows).leader.tolist()
    [0, 1, 0]
    """
    min_probability = check_real("min_probability", min_probability, at_most=1, allow_zero=True)
    rows = Table.of(table, "table")
    leaders = _read_known(known, rows.n_rows)
    told = _checked(Answers.read(reviewed, rows.n_rows, rows.n_rows), leaders)
    tags = leaders.copy()
    tags[np.concatenate(told.rows)] = np.concatenate(told.rows) + rows.n_rows

    with open_job(n_threads, progress) as job:
        with part_of(job, 0.3):
            records = Records([rows], columns, blocks, tags, job)
        scorer = Scorer(records, job)
        candidates = scorer.score(told, partial(_find_examples, len(records)))
        return _group(scorer, candidates, leaders, min_probability)


def _read_known(known: Any, n_rows: int) -> Integers:
    """Return each row's known leader, or -1."""
    leaders = np.asarray([] if known is None else Samples.of(known, "known").data)
    hint = "Pass the leader of an earlier call on this table's first rows"
    if leaders.size and (leaders.ndim != 1 or leaders.dtype.kind not in "iu"):
        raise TypeError(f"known must be a list of positions. {hint}")
    if len(leaders) > n_rows:
        raise ValueError(f"known has {len(leaders):,} rows, and the table {n_rows:,}. {hint}")
    leaders = leaders.astype(np.int64)
    is_earlier = (leaders >= 0) & (leaders <= np.arange(len(leaders)))
    is_right = is_earlier & (leaders[leaders * is_earlier] == leaders)
    if not is_right.all():
        row = int(is_right.argmin())
        raise ValueError(f"known[{row}] is {leaders[row]}, which leads no group there. {hint}")
    return np.concatenate([leaders, np.full(n_rows - len(leaders), -1)])


def _checked(told: Answers, leaders: Integers) -> Answers:
    """Return the answers about two different rows, if all can be obeyed."""
    first, second = told.rows
    old = np.flatnonzero(leaders >= 0)
    joined = Pairs(old, leaders[old]).plus(told.rows.take(told.is_same))
    parents, _, _ = single_linkage(*joined, leaders, _NO_PAIRS)
    groups, _ = cut(parents, np.ones(len(parents)), 0, np.arange(len(leaders)))
    if (is_broken := (groups[first] == groups[second]) != told.is_same).any():
        index = int(is_broken.argmax())
        problem = "known keeps those rows apart"
        if not told.is_same[index]:
            problem = "other answers, or known, put those rows in one group"
        answer = f"{told.show(index)} as {told.is_same[index]}"
        raise ValueError(f"reviewed has {answer}, but {problem}. Correct one")
    return Answers(told.rows.take(first != second), told.is_same[first != second])


class _Tree(NamedTuple):
    """For each node: its parent, the pair that made it, and the clarity of its best ancestor."""

    parents: Integers
    makers: Integers
    clarities: Floats

    @classmethod
    def grow(cls, pairs: Pairs, scores: Floats, known: Integers, apart: Integers) -> Self:
        """A pair whose score is over 1 is certain."""
        order = np.argsort(-scores, kind="stable")
        parents, makers, exits = single_linkage(*pairs.take(order), known, apart)
        # The position -1 stands for no pair.
        ordered = np.append(scores[order], 0.0)
        weakest = ordered[makers]
        clarities = 2 * weakest - np.clip(ordered[exits], LEAST_RIVAL, 1)
        clarities[weakest > 1] = np.inf
        clarities[makers < 0] = -np.inf
        return cls(parents, np.append(order, -1)[makers], inherit_maxima(parents, clarities))

    @classmethod
    def with_threshold(cls, candidates: Candidates, n_records: int) -> tuple[Self, float]:
        """Return the tree of the scores alone, and the likeliest threshold, given the answers."""
        pairs, scores, answers = candidates
        tree = cls.grow(pairs, np.minimum(scores, 1), np.full(n_records, -1), _NO_PAIRS)
        counts, edges = np.histogram(tree.clarities[:n_records], 200, (0, 2))
        distances = (_THRESHOLDS[:, None] - (edges[1:] + edges[:-1]) / 2) / _BANDWIDTH
        losses = np.log((np.exp(-(distances**2) / 2) * counts).sum(axis=1) + _PSEUDO_COUNT)
        losses += ((_THRESHOLDS - _USUAL_THRESHOLD) / _THRESHOLD_DEVIATION) ** 2 / 2
        logits = _SLOPE * (tree.shared_clarities(pairs.take(answers != 0)) - _THRESHOLDS[:, None])
        losses += np.logaddexp(0, -answers[answers != 0] * logits).sum(axis=1)
        return tree, float(_THRESHOLDS[losses.argmin()])

    def shared_clarities(self, pairs: Pairs) -> Floats:
        """Return the clarity of each pair's lowest common ancestor, or a low one."""
        low = _THRESHOLDS[0] - 0.2
        clarities = np.full(len(pairs.first), low)
        for index, (a, b) in enumerate(zip(*map(np.ndarray.tolist, pairs), strict=True)):
            while a != b and min(a, b) >= 0 and self.clarities[min(a, b)] > low:
                a, b = max(a, b), self.parents[min(a, b)]
            if a == b:
                clarities[index] = max(self.clarities[a], low)
        return clarities


def _find_examples(n_records: int, candidates: Candidates) -> Examples:
    """Return the pairs within the groups that these scores make, and the best that leave them."""
    pairs = candidates.pairs
    tree, threshold = _Tree.with_threshold(candidates, n_records)
    groups, _ = cut(tree.parents, tree.clarities, threshold, np.arange(n_records))
    sizes = np.bincount(groups, minlength=n_records)[groups]
    is_within = groups[pairs.first] == groups[pairs.second]
    matches = np.flatnonzero(is_within)
    rivals = candidates.nearest_rivals(~is_within, sizes > 1, _RIVALS_PER_RECORD)
    # A large group has many pairs, and is the likelier to be a mistake.
    return Examples(matches, (sizes[pairs.first[matches]] - 1.0) ** -2, rivals)


def _group(scorer: Scorer, candidates: Candidates, known: Integers, least: float) -> Groups:
    """Return the groups whose probabilities are at `least` that, and the pairs that were judged."""
    pairs, scores, answers = candidates
    records, of_rows = scorer.records, scorer.records.of_rows
    rows = np.arange(len(of_rows))
    first_rows = np.empty(len(records), np.int64)
    first_rows[of_rows[::-1]] = rows[::-1]
    tree, threshold = _Tree.with_threshold(candidates, len(records))
    denied = pairs.take(answers < 0)
    is_equal = records.are_equal(pairs)
    if answers.any() or is_equal.any() or (known >= 0).any():
        # What is certain is joined first: known groups, then answers, then equal records.
        old = np.flatnonzero(known[first_rows] >= 0)
        pairs = pairs.plus(Pairs(old, of_rows[known[first_rows[old]]]))
        scores = np.select([answers > 0, is_equal], [3, 2], np.minimum(scores, 1))
        scores = np.append(scores, np.full(len(old), 4))
        tree = _Tree.grow(pairs, scores, known[first_rows], np.column_stack(denied))
    of_nodes = expit(_SLOPE * (tree.clarities - threshold))
    of_nodes[: len(records)] = 1
    leaders, probabilities = cut(tree.parents, of_nodes, least, first_rows)

    # Rows that say nothing are not copies of each other.
    is_alone = (records.sizes[of_rows] == 0) & (records.n_copies[of_rows] > 1) & (known < 0)
    copies = np.flatnonzero((first_rows[of_rows] != rows) & ~is_alone)
    decided = pairs.take(tree.makers[len(records) :]).plus(denied).renumbered(first_rows)
    ends = np.sort(decided.plus(Pairs(first_rows[of_rows[copies]], copies)), axis=0).astype(int)
    of_pairs = [of_nodes[len(records) :], np.zeros(len(denied.first)), np.ones(len(copies))]
    order = np.argsort(Pairs(*ends).codes)
    judged = Pairs(*ends).take(order)
    links = scorer.links(judged, np.concatenate(of_pairs)[order], judged.renumbered(of_rows))
    leaders = np.where(is_alone, rows, leaders[of_rows])
    return Groups(leaders, probabilities[of_rows], links, links.weights)
