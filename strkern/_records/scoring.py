"""A pair's score: a weighted mean of its similarities, from 0 to 1, with weights that are learned.

The similarities are the cosine of the whole records, and these in each column:

cosine            of the two cells' features, under idf
sameness          its fourth power, which is near 1 only for near copies
coverage          the larger share of either cell that is found anywhere in the other record
number coverage   the same, for runs of digits alone
nearness          how close two numbers are in their column's order

The whole records' cosine stands in for any that an empty cell leaves undefined. Texts whose numbers
conflict, as two model numbers or house numbers do, then lose up to half of the score.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from .._core.runtime import Floats, Integers, Job, muted, part_of, spans, steps
from .._core.runtime.products import blas_threads
from .comparison import Comparison, Measure
from .records import Answers, Pairs, Records
from .results import Links

# A rival counts as scoring at least this. Otherwise a small table would make any pair stand out.
LEAST_RIVAL = 0.25
_CONFLICT_PENALTY = 0.5
# The prior's weights add up to this, in logits.
_PRIOR_SIZE = 10.0
# The pairs that a model takes for matches are no labels, so they count as at most this many.
_MAX_MATCHES = 300
_REVIEWED_WEIGHT = 2.0
_N_ROUNDS = 3
_RECORDS_TO_LEARN_FROM = 30_000
_MEASURES_TO_LEARN_FROM = 8_000_000
_MEASURES_PER_BLOCK = 2_000_000
# A column is useless if the matches' cosines in it pass their rivals' by less.
_LEAST_USE = 0.03
_CLEAR_AGREEMENT = 0.6
_MIN_MATCHES_TO_JUDGE_USE = 20
_MAX_ITERATIONS = 50


class Examples(NamedTuple):
    """The positions of some pairs that clearly match, with their weights, and of their rivals."""

    matches: Integers
    weights: Floats
    rivals: Integers
    confidence: float = 1.0


class Candidates(NamedTuple):
    """The pairs that are compared. `answers` has 1 or -1 where one was reviewed, and else 0."""

    pairs: Pairs
    scores: Floats
    answers: Integers

    def nearest_rivals(self, is_rival: Any, is_matched: Any, n: int) -> Integers:
        """Return the best n of the pairs that are rivals, for each record that is matched."""
        first, second = self.pairs
        chosen = np.flatnonzero(is_rival & (is_matched[first] | is_matched[second]))
        records = np.where(is_matched[first[chosen]], first[chosen], second[chosen])
        order = np.lexsort((-self.scores[chosen], records))
        ranks = np.arange(len(order)) - np.searchsorted(records[order], records[order])
        return np.asarray(chosen[order[ranks < n]])


ExampleFinder = Callable[[Candidates], Examples]


class Scorer:
    """`weights` has that of the whole records' cosine, and then each column's by `Measure`."""

    def __init__(self, records: Records, job: Job) -> None:
        self.records = records
        self.job = job
        self.comparison = Comparison(records, job)
        self.has_words = np.array([column.has_words for column in records.columns])
        self.shares = np.array([column.information for column in records.columns])
        sizes = np.diff(records.starts)[records.cells[:_RECORDS_TO_LEARN_FROM]].sum(axis=0)
        self.text_shares = sizes / max(sizes.sum(), 1)
        self.weights = self._prior

    @property
    def _prior(self) -> Floats:
        weights = np.zeros((len(self.shares), Measure.N_MEASURES))
        weights[:, Measure.COSINE] = self.shares / self.shares.sum()
        return np.asarray(np.append(1, weights) * _PRIOR_SIZE / 2)

    def _by_column(self, values: Floats) -> Floats:
        return values[..., 1:].reshape(*values.shape[:-1], len(self.shares), Measure.N_MEASURES)

    def _combine(self, measures: Floats) -> Floats:
        # Not by BLAS, whose threads could round a score differently.
        weights = (self.weights / self.weights.sum()).astype(np.float32)
        by_column = self._by_column(self.weights).sum(axis=1) + 1e-9
        # A conflict matters as far as its column decides alone. Products that differ only in a
        # model number would teach that titles tell little, so a share of the text counts too.
        shares = np.maximum(by_column / by_column.sum(), self.text_shares) ** 2
        penalties = _CONFLICT_PENALTY * self.has_words * shares / max(self.has_words @ shares, 1)
        conflicts = self._by_column(measures)[:, :, Measure.CONFLICT]
        losses = np.einsum("ij,j", conflicts, penalties.astype(np.float32))
        return np.asarray(np.einsum("ij,j", measures, weights) * (1 - losses))

    def _in_blocks(self, pairs: Pairs, reduce: Callable[[Floats], Floats]) -> Floats:
        blocks = spans(len(pairs.first), _MEASURES_PER_BLOCK // len(self.weights) + 1)
        parts = map(pairs.take, steps(self.job, blocks or [slice(0)]))
        return np.concatenate([reduce(self.comparison.measures(*part, self.job)) for part in parts])

    def links(self, rows: Pairs, probabilities: Floats, pairs: Pairs) -> Links:
        """Return these pairs of rows, with the evidence from their `pairs` of records."""
        records = self.records
        with muted(self.job):
            cosines = self._in_blocks(pairs, lambda m: self._by_column(m)[:, :, 0].copy())
        cosines[(records.cells[pairs.first] == 0) | (records.cells[pairs.second] == 0)] = np.nan
        # A column's share of the evidence includes its part of the whole records' cosine.
        n_filled = np.array([column.counts.sum() for column in records.columns])
        shares = self._by_column(self.weights).sum(axis=1) * n_filled / max(n_filled.max(), 1)
        shares += self.weights[0] * self.shares / self.shares.sum()
        weights = dict.fromkeys(records.names, 0.0)
        scores = dict.fromkeys(records.names, np.full(len(cosines), np.nan, np.float32))
        for position, column in enumerate(records.columns):
            weights[column.name] = float((shares[position] / shares.sum()).round(6))
            scores[column.name] = cosines[:, position]
        return Links(*rows, probabilities, weights, scores)

    def score(self, told: Answers, find_examples: ExampleFinder) -> Candidates:
        """Find the candidates, learn the weights from them, and return them with their scores."""
        reviewed = self.records.ordered(told.rows.renumbered(self.records.of_rows))
        with part_of(self.job, 0.3):
            pairs = self.records.candidates(reviewed, self.job)
        answers = np.zeros(len(pairs.first), np.int8)
        answers[np.searchsorted(pairs.codes, reviewed.codes)] = np.where(told.is_same, 1, -1)
        with part_of(self.job, 0.1):
            self._learn(pairs, answers, find_examples)
        with part_of(self.job, 0.3):
            return Candidates(pairs, self._in_blocks(pairs, self._combine).astype(float), answers)

    def _learn(self, pairs: Pairs, answers: Integers, find: ExampleFinder) -> None:
        """Fit the weights, in rounds, to the examples that the last weights made clear."""
        n_pairs = _MEASURES_TO_LEARN_FROM // len(self.weights)
        share = min(n_pairs / (len(answers) + 1), _RECORDS_TO_LEARN_FROM / (len(self.records) + 1))
        if share < 1:
            # The records are in random order, and one that is drawn comes with all its rivals.
            is_drawn = (np.minimum(*pairs) < share / 2 * len(self.records)) | (answers != 0)
            pairs, answers = pairs.take(is_drawn), answers[is_drawn]
        measures = self.comparison.measures(*pairs, self.job)
        for _ in steps(self.job, range(_N_ROUNDS)):
            examples = find(Candidates(pairs, self._combine(measures).astype(float), answers))
            if self._drop_useless_columns(measures, examples):
                measures = self.comparison.measures(*pairs, self.job)
            self._fit(measures, examples, answers)

    def _drop_useless_columns(self, measures: Floats, examples: Examples) -> bool:
        """Empty the columns in which matches agree no more than others, as they dilute the rest."""
        n_examples = min(len(examples.matches), len(examples.rivals)) * examples.confidence
        if n_examples < _MIN_MATCHES_TO_JUDGE_USE:
            return False
        cosines = self._by_column(measures)[:, :, Measure.COSINE]
        of_matches = cosines[examples.matches].mean(axis=0)
        gains = of_matches - cosines[examples.rivals].mean(axis=0)
        is_useless = (gains < _LEAST_USE) & (of_matches < LEAST_RIVAL) & (self.shares > 0)
        # Where there are no true matches, the best pairs agree in a few columns by chance.
        rest = self.shares * ~is_useless
        if not is_useless.any() or rest @ of_matches <= _CLEAR_AGREEMENT * rest.sum():
            return False
        self.shares[is_useless] = 0
        self.records.cells = np.where(self.shares > 0, self.records.cells, 0).astype(np.int32)
        self.comparison = Comparison(self.records, self.job)
        return True

    def _fit(self, measures: Floats, examples: Examples, answers: Integers) -> None:
        weights = np.zeros(len(measures))
        weights[examples.rivals] = examples.confidence
        weights[examples.matches] = examples.weights * examples.confidence
        weights *= min(1, _MAX_MATCHES / max(examples.weights.sum(), 1))
        weights[answers != 0] = _REVIEWED_WEIGHT
        is_match = answers > 0
        is_match[examples.matches] = answers[examples.matches] >= 0
        used = np.flatnonzero(weights)
        if is_match[used].all() or not is_match[used].any():
            self.weights = self._prior
            return
        is_free = np.ones(len(self.weights), bool)
        by_column = self._by_column(is_free)
        by_column[:, Measure.CONFLICT] = False
        by_column[:, Measure.NEARNESS] = [~np.isnan(c.values).all() for c in self.records.columns]
        by_column[:, Measure.NUMBER_COVERAGE] = [c.has_digits for c in self.records.columns]
        by_column[self.shares < 1e-3] = False
        means = self._prior[is_free]
        deviations = np.append(1, np.repeat(self.shares / self.shares.max(), Measure.N_MEASURES))
        prior = Prior(means, deviations[is_free], np.zeros(len(means))).plus(-_PRIOR_SIZE / 2, 100)
        X = np.column_stack([measures[used][:, is_free], np.ones(len(used))])
        found = prior.fit_logistic(X, is_match[used], weights[used])
        self.weights = np.zeros(len(self.weights))
        self.weights[is_free] = found[:-1] + 1e-9 * means


class Prior(NamedTuple):
    """Independent normal priors of some parameters, which decide where there are few examples."""

    means: Floats
    deviations: Floats
    least: Floats

    def plus(self, mean: float, deviation: float) -> "Prior":
        """Return the prior with one more parameter, which has no bound."""
        return Prior(*map(np.append, self, (mean, deviation, -np.inf)))

    def most_probable(self, loss: Callable[[Floats], tuple[float, Floats]]) -> Floats:
        """Return the likeliest parameters. `loss` returns its gradient too."""

        def objective(parameters: Floats) -> tuple[float, Floats]:
            value, gradient = loss(parameters)
            scaled = (parameters - self.means) / self.deviations
            return value + float(scaled @ scaled) / 2, gradient + scaled / self.deviations

        limits = {"bounds": Bounds(self.least), "options": {"maxiter": _MAX_ITERATIONS}}
        with blas_threads(1):
            result = minimize(objective, self.means, method="L-BFGS-B", jac=True, **limits)
        return np.asarray(result.x)

    def fit_logistic(self, X: Floats, is_positive: Any, weights: Any = 1.0) -> Floats:
        def loss(coef: Floats) -> tuple[float, Floats]:
            value, errors = log_loss(X @ coef, is_positive, weights)
            return value, errors @ X

        return self.most_probable(loss)


def log_loss(logits: Floats, is_positive: Any, weights: Any = 1.0) -> tuple[float, Floats]:
    """Return the summed cross-entropy, and its gradient by each logit."""
    losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - is_positive * logits
    return float((weights * losses).sum()), weights * (expit(logits) - is_positive)
