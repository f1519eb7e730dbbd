"""The perceptron's passes, on kernel rows or on features. Both make the same updates."""

from abc import ABC, abstractmethod
from functools import partial

import numpy as np

from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.types import Floats, Integers
from ..._core.samples.containers import Samples
from .choice import SMALL
from .descent import Primal
from .design import Design, lay_out
from .row_cache import RowCache

# Most visits change nothing, so margins are checked this many samples at a time.
_WINDOW = 64
# More guesses waste rows, and fewer make the batches small.
_GUESSES_PER_MISTAKE = 1.3
# With fewer visits than this between mistakes, most rows will be needed in the end.
_FREQUENT = 8
# Between two looks at Ctrl-C.
_VISITS_PER_CALL = 2048


class Weights(ABC):
    """α for each output.

    An update after t visits is absent from t of the T weight vectors that are averaged, so the
    average is α - Σ t·update / T. `lag` holds that sum.
    """

    def __init__(self, signs: Floats, self_values: Floats) -> None:
        self.signs, self.self_values, self.n_visits = signs, self_values, 0
        self.alpha, self.lag = np.zeros((2, *signs.shape))

    @abstractmethod
    def visit(self, order: Integers) -> None: ...

    @abstractmethod
    def separates(self, samples: Integers, average: bool) -> bool:
        """Whether `coef` gives all these samples a positive margin."""

    def coef(self, average: bool) -> Floats:
        return np.asarray(self.alpha - average * self.lag / max(self.n_visits, 1))


def _separates(margins: Floats) -> bool:
    if not np.isfinite(margins).all():
        raise OverflowError("The perceptron's scores pass float64. Use normalize=True")
    return bool(margins.min(initial=1) > 0)


class FeatureWeights(Weights):
    """Scores a sample when it is visited, from its features. The outputs run side by side."""

    def __init__(self, signs: Floats, design: Design, job: Job) -> None:
        super().__init__(signs, design.diagonal)
        self.design, self.job = design, job

    def visit(self, order: Integers) -> None:
        self.job.map(partial(self._visit, order), len(self.signs))
        self.n_visits += len(order)

    def _visit(self, order: Integers, output: int, job: Job) -> None:
        primal = Primal(self.design, self.alpha[output], job)
        signs = self.signs[output]
        position = 0
        while len(coming := order[position : position + _VISITS_PER_CALL]):
            position += (n_right := primal.count_right(coming, signs))
            if n_right < len(coming):
                i = coming[n_right]
                primal.add(i, signs[i])
                self.lag[output, i] += signs[i] * (self.n_visits + position)
                position += 1
            job.check_in()

    def separates(self, samples: Integers, average: bool) -> bool:
        return all(
            _separates((signs * Primal(self.design, coef, self.job).scores(self.job))[samples])
            for signs, coef in zip(self.signs, self.coef(average), strict=True)
        )


class RowWeights(Weights):
    """Keeps every training sample's score up to date, through the kernel rows of the mistakes."""

    def __init__(self, signs: Floats, rows: RowCache) -> None:
        super().__init__(signs, rows.diagonal())
        self.rows, self.n_updates = rows, 0
        self.gap = 1.0  # the visits between updates, lately
        self.scores, self.lag_scores = np.zeros((2, *signs.shape))

    def margins(self, samples: Integers) -> Floats:
        """The least over the outputs."""
        return np.asarray((self.signs[:, samples] * self.scores[:, samples]).min(axis=0))

    def update(self, i: int, row: Floats, earlier_visits: int) -> None:
        for output in np.flatnonzero(self.signs[:, i] * self.scores[:, i] <= 0):
            sign = self.signs[output, i]
            self.alpha[output, i] += sign
            self.scores[output] += sign * row
            self.lag[output, i] += sign * earlier_visits
            self.lag_scores[output] += sign * earlier_visits * row
        self.n_updates += 1

    def visit(self, order: Integers) -> None:
        rows, position, last_update = self.rows, 0, 0
        while position < len(order):
            mistakes = np.flatnonzero(self.margins(order[position : position + _WINDOW]) <= 0)
            if len(mistakes) == 0:
                position += _WINDOW
                continue
            position += int(mistakes[0])
            i = int(order[position])
            self.gap += (position - last_update - self.gap) / min(self.n_updates + 1, _WINDOW)
            if i not in rows:
                self.fetch(order[position:], rows)
            self.update(i, rows[i], self.n_visits + position)
            position, last_update = position + 1, position
        self.n_visits += len(order)

    def fetch(self, coming: Integers, rows: RowCache) -> None:
        """Get the row of the first of those coming, and of others soon after it with low margins.

        Rows are far cheaper in a batch, but a guess is wasted if updates mend its margin first.
        """
        is_settled = self.n_updates > max(_WINDOW, self.signs.shape[1] // 25)
        if is_settled and self.gap < _FREQUENT and rows.can_hold_all:
            rows.fetch_all()
            return
        size = min(1 + self.n_updates // 8, rows.batch_size)
        soon = coming[1 : int(size * self.gap) + 1]
        likely = soon[np.sort(np.argsort(self.margins(soon))[: int(_GUESSES_PER_MISTAKE * size)])]
        rows.fetch(np.append(coming[0], likely[rows.lacks(likely)][: size - 1]))

    def separates(self, samples: Integers, average: bool) -> bool:
        scores = self.scores - average * self.lag_scores / max(self.n_visits, 1)
        return _separates(self.signs[:, samples] * scores[:, samples])


def start_weights(kernel: Kernel, samples: Samples, signs: Floats, job: Job) -> Weights:
    if kernel._has_features and len(samples) > SMALL:
        design, implicit = lay_out(kernel, samples, job)
        if implicit is None:
            return FeatureWeights(signs, design, job)
    return RowWeights(signs, RowCache(kernel, samples, job))
