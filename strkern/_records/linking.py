"""Links the records of two tables, and says how sure each link is.

Pairs are assigned greedily, by score. A pair's margin is its score less that of its best rivals.
Forbidding these proposals and assigning again gives decoys, which are false, and are distributed
much as the false proposals are (Elias and Gygi 2007). If a proposal is true with the odds o, then
proposals outnumber decoys at its score and margin by π (1 + o), where π is the false share. Fitting
that ratio gives o with no labels.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .._core.runtime import Floats, Integers, open_job, part_of
from .._core.runtime.parameters import check_flag, check_real
from .forests import assign
from .records import Answers, Pairs, Records
from .results import Links
from .scoring import LEAST_RIVAL, Candidates, Examples, Prior, Scorer, log_loss
from .tables import Table

# The log odds are linear in the score and the margin, about this point, under this normal prior.
_CENTER = np.array([0.5, 0.2])
_PRIOR = Prior(np.array([14.0, 8.0]), np.ones(2), np.zeros(2)).plus(-1.0, 2.0)
# Where all proposals are false, their decoys are second bests, and are lower by these shares. A
# few true ones soon fill the top with decoys that are bests, so it goes as the false share cubed.
_DECOY_SHORTFALLS = np.array([0.17, 0.35])
# The least standard deviation of the decoys' log odds, and the decoys that its prior is worth.
_LEAST_SPREAD = 2.5
_PRIOR_DECOYS = 10
_N_ROUNDS = 3
_MAX_PROPOSALS_TO_FIT = 20_000
_RIVALS_PER_MATCH = 10


def link(
    left: Any,
    right: Any,
    *,
    columns: Any = None,
    blocks: Any = None,
    one_to_one: bool = True,
    reviewed: Any = None,
    min_probability: float = 0.5,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Links:
    """Find the rows of two tables that describe one thing, with no labels, rules or threshold.

    It learns which columns matter, and returns `Links`. Time and memory are linear in the rows.

    Parameters
    ----------
    left : DataFrame, list of dicts or tuples, array, or list of str
        The rows to find a partner for. Each gets at most one.
    right : DataFrame, list of dicts or tuples, array, or list of str
        The rows among which to look.
    columns : list or dict, optional
        The columns to compare; by default, all that the tables share by name. A dict maps left
        names to right ones. An id, a constant or a useless column does no harm.
    blocks : list, optional
        Only rows that agree in these columns, but for case and outer spaces or stops, are compared.
    one_to_one : bool
        With False, several left rows may have one right row, as orders have a customer.
    reviewed : dict, optional
        From pairs of positions to True or False. Each is obeyed, and improves the other decisions.
    min_probability : float from 0 to 1
        The least probability of a link. With 0, every proposal is there, for review.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use.
    progress : bool, optional
        Whether to show a bar. By default one shows after two seconds, in a terminal or notebook.

    Examples
    --------
    >>> from strkern import link
    >>> orders = [{"name": "Alder Steel Ltd", "city": "Leeds"}, {"name": "Zorbo", "city": "York"}]
    >>> firms = [{"name": "Birch Mills", "city": "York"}, {"name": "ALDER STEEL", "city": "Leeds"}]
    >>> links = link(orders, firms)
    >>> links.left.tolist(), links.right.tolist()
    ([0], [1])
    """
    one_to_one = check_flag("one_to_one", one_to_one)
    min_probability = check_real("min_probability", min_probability, at_most=1, allow_zero=True)
    tables = Table.of(left, "left"), Table.of(right, "right")
    n_left, n_right = (table.n_rows for table in tables)
    told = Answers.read(reviewed, n_left, n_right)
    _refuse_contradictions(told, one_to_one)
    told = told._replace(rows=Pairs(told.rows.first, told.rows.second + n_left))
    tags = np.zeros(n_left + n_right, np.int64)
    tags[np.concatenate(told.rows)] = np.concatenate(told.rows) + 1

    with open_job(n_threads, progress) as job:
        with part_of(job, 0.3):
            records = Records(tables, columns, blocks, tags, job)
        scorer = Scorer(records, job)
        candidates = scorer.score(told, partial(_find_examples, records, one_to_one))
        counts, _, probabilities = _propose(records, one_to_one, candidates)
        chosen = np.repeat(np.arange(len(counts)), counts * (probabilities >= min_probability))
        chosen = chosen[np.argsort(-probabilities[chosen], kind="stable")]
        first = _deal_rows(records, candidates.pairs.first[chosen], in_turn=True)
        second = _deal_rows(records, candidates.pairs.second[chosen], in_turn=one_to_one) - n_left
        order = np.argsort(first)
        rows, chosen = Pairs(first, second).take(order), chosen[order]
        return scorer.links(rows, probabilities[chosen], candidates.pairs.take(chosen))


def _refuse_contradictions(told: Answers, one_to_one: bool) -> None:
    for side, rows in zip(["left", "right"][: 1 + one_to_one], told.rows, strict=False):
        seen: dict[int, int] = {}
        for index in np.flatnonzero(told.is_same).tolist():
            if (other := seen.setdefault(int(rows[index]), index)) != index:
                hint = ", or pass one_to_one=False" if side == "right" else ""
                problem = f"reviewed has both {told.show(other)} and {told.show(index)} as True"
                rule = f"a {side} row has one partner"
                raise ValueError(f"{problem}, but {rule}. Correct one of them{hint}")


def _deal_rows(records: Records, chosen: Integers, in_turn: bool) -> Integers:
    """Return a row of each chosen record: its first, or `in_turn` its next."""
    places = (records.n_copies.cumsum() - records.n_copies)[chosen]
    if in_turn:
        order = np.argsort(chosen, kind="stable")
        places[order] += np.arange(len(order)) - np.searchsorted(chosen[order], chosen[order])
    return np.asarray(np.argsort(records.of_rows, kind="stable")[places])


def _rivals(pairs: Pairs, scores: Floats, n_records: int, one_to_one: bool) -> Floats:
    """Return the best score among each pair's record's other pairs, by side with one partner."""
    rivals = []
    for records in pairs[: 1 + one_to_one]:
        best = np.full(n_records, -np.inf)
        np.maximum.at(best, records, scores)
        is_best = scores == best[records]
        second = np.where(np.bincount(records[is_best], minlength=n_records) > 1, best, -np.inf)
        np.maximum.at(second, records[~is_best], scores[~is_best])
        rivals.append(np.where(is_best, second[records], best[records]))
    return np.array(rivals)


def _find_examples(records: Records, one_to_one: bool, candidates: Candidates) -> Examples:
    """Return the likelier half of the proposals that beat all their rivals."""
    pairs, scores, _ = candidates
    counts, margins, probabilities = _propose(records, one_to_one, candidates)
    best_rivals = _rivals(pairs, scores, len(records), one_to_one).max(axis=0)
    winners = np.flatnonzero((scores > best_rivals) & (counts > 0))
    order = np.argsort(-(scores + margins)[winners], kind="stable")
    matches = winners[order[: (len(winners) + 1) // 2]]
    is_matched = np.zeros(len(records), bool)
    is_matched[np.concatenate(pairs.take(matches)[: 1 + one_to_one])] = True
    losers = candidates.nearest_rivals(scores < best_rivals, is_matched, _RIVALS_PER_MATCH)
    # Where the tables have nothing in common, the best pairs must teach nothing.
    confidence = float(probabilities[matches].sum() / max(len(matches), 1)) ** 2
    return Examples(matches, np.ones(len(matches)), losers, confidence)


def _propose(
    records: Records, one_to_one: bool, candidates: Candidates
) -> tuple[Integers, Floats, Floats]:
    """Return how many rows each pair links, its margin, and the probability that it is true."""
    pairs, scores, answers = candidates
    is_sure = (answers > 0) | (records.are_equal(pairs) & (answers == 0))
    order = np.argsort(-(scores + is_sure + (answers > 0)), kind="stable")
    capacities = np.where(one_to_one | (records.sides == 0), records.n_copies, 2**62)

    def assign_among(is_allowed: NDArray[np.bool_]) -> Integers:
        allowed = order[is_allowed[order]]
        counts = np.zeros(len(scores), np.int64)
        counts[allowed] = assign(*pairs.take(allowed), capacities)
        return counts

    def evidence(is_allowed: Any) -> Floats:
        rivals = _rivals(pairs, np.where(is_allowed, scores, -np.inf), len(records), one_to_one)
        return np.column_stack([scores, scores - np.maximum(rivals, LEAST_RIVAL).mean(axis=0)])

    counts = assign_among(answers >= 0)
    is_left_over = (counts == 0) & (answers >= 0)
    of_all = evidence(True)
    decoys = evidence(is_left_over)[assign_among(is_left_over) > 0]
    coef = _fit_odds(of_all[(counts > 0) | (answers < 0)], decoys)
    X = np.column_stack([of_all - _CENTER, np.ones(len(of_all))])
    if (is_told := answers != 0).any():
        coef = _PRIOR._replace(means=coef).fit_logistic(X[is_told], answers[is_told] > 0)
    return counts, of_all[:, 1], np.where(is_sure, 1, expit(np.einsum("ij,j", X, coef)))


def _fit_odds(proposals: Floats, decoys: Floats) -> Floats:
    """Return the coefficients of the log odds, from rows of score and margin."""
    if not (len(proposals) and len(decoys)):
        return _PRIOR.means
    step = len(proposals) // _MAX_PROPOSALS_TO_FIT + 1
    proposals, decoys = proposals[::step], decoys[::step]
    is_proposal = np.arange(len(proposals) + len(decoys)) < len(proposals)
    log_size_ratio = np.log(len(proposals) / len(decoys))

    def loss(X: Floats, parameters: Floats) -> tuple[float, Floats]:
        """The last parameter is the logit of π."""
        log_odds = X @ parameters[:-1]
        log_ratios = np.logaddexp(0, log_odds) - np.logaddexp(0, -parameters[-1]) + log_size_ratio
        value, errors = log_loss(log_ratios, is_proposal)
        by_share = errors.sum() * expit(-parameters[-1])
        return value, np.array([*(errors * expit(log_odds)) @ X, by_share])

    # A best false pair beats a second best by about their spread. Odds that rise no faster than
    # that would take this for a sign that all the proposals are true.
    squares = (decoys @ _PRIOR.means[:2]).var() * len(decoys) + _PRIOR_DECOYS * _LEAST_SPREAD**2
    steepness = max(_LEAST_SPREAD / np.sqrt(squares / (len(decoys) + _PRIOR_DECOYS)), 1)
    prior = Prior(_PRIOR.means * steepness, _PRIOR.deviations * steepness, _PRIOR.least)
    false_share = 0.5
    for _ in range(_N_ROUNDS):
        raised = decoys + np.maximum(decoys, 0) * _DECOY_SHORTFALLS * false_share**3
        X = np.column_stack([np.vstack([proposals, raised]) - _CENTER, np.ones(len(is_proposal))])
        coef = prior.plus(0, 1.5).most_probable(partial(loss, X))[:-1]
        false_share = 1 - expit(np.einsum("ij,j", X[is_proposal], coef)).mean()
    return coef
