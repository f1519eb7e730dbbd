"""The perceptron's passes, on kernel rows or on features. Both make the same updates."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterable
from functools import partial

import numpy as np

from .._core.gram import Matrix, diagonal, kernel_rows
from .._core.gram.matrix import finite_diagonal
from .._core.kernel import Kernel
from .._core.runtime import Floats, Integers, Job, spans
from .._core.runtime.machine import available_memory
from .._core.samples import Corpus, Samples
from .choice import SMALL
from .descent import Primal
from .design import Design, lay_out

CACHE_BYTES = 1 << 30
_ROWS_PER_THREAD = 32
# Most visits change nothing, so margins are checked this many samples at a time.
_WINDOW = 64
# A batch takes the rows with the least margins among this many times as many coming samples.
_LOOKAHEAD = 4
# Between two looks at Ctrl-C.
_VISITS_PER_CALL = 2048


class Weights(ABC):
    """α for each output.

    An update after t visits is absent from t of the T weight vectors that are averaged, so the
    average is α - Σ t·update / T. `lag` holds that sum.
    """

    def __init__(self, signs: Floats, self_values: Floats) -> None:
        self.signs = signs
        self.self_values = self_values
        self.n_visits = 0
        self.alpha, self.lag = np.zeros((2, *signs.shape))

    @abstractmethod
    def visit(self, order: Integers) -> None: ...

    @abstractmethod
    def scores(self, average: bool) -> Iterable[Floats]:
        """Return each output's scores of the training samples, under `coef`."""

    def coef(self, average: bool) -> Floats:
        return np.asarray(self.alpha - average * self.lag / max(self.n_visits, 1))

    def separates(self, samples: Integers, average: bool) -> bool:
        """Return whether `coef` gives all these samples a positive margin."""
        for signs, scores in zip(self.signs, self.scores(average), strict=True):
            if not np.isfinite(scores).all():
                raise OverflowError("The perceptron's scores pass float64. Use normalize=True")
            if ((signs * scores)[samples] <= 0).any():
                return False
        return True


class PrimalWeights(Weights):
    """Scores a sample when it is visited, from its features. The outputs run side by side."""

    def __init__(self, signs: Floats, design: Design, job: Job) -> None:
        super().__init__(signs, design.diagonal)
        self.design = design
        self.job = job

    def visit(self, order: Integers) -> None:
        def visit_for(output: int, job: Job) -> None:
            primal = Primal(self.design, self.alpha[output], job)
            for part in spans(len(order), _VISITS_PER_CALL):
                steps = primal.correct_mistakes(order[part], self.signs[output])
                earlier_visits = self.n_visits + np.arange(part.start, part.stop)
                self.lag[output, order[part]] += steps * earlier_visits
                job.check_in()

        self.job.map(visit_for, len(self.signs))
        self.n_visits += len(order)

    def scores(self, average: bool) -> Iterable[Floats]:
        return (Primal(self.design, coef, self.job).scores(self.job) for coef in self.coef(average))


class RowWeights(Weights):
    """Keeps every training sample's score up to date, through the kernel rows of the mistakes.

    The samples are indexed once, or for each batch of rows in blocks if their index would not fit.
    """

    def __init__(self, signs: Floats, kernel: Kernel, samples: Samples, job: Job) -> None:
        room = min(CACHE_BYTES, available_memory() // 4, kernel._max_cache_bytes)
        self.capacity = max(room // (8 * len(samples)), 1)
        self.rows: OrderedDict[int, Floats] = OrderedDict()
        self.compute = partial(kernel_rows, kernel._matrix, job=job)
        self.samples = samples
        self.matrix: Matrix | None = None
        try:
            self.matrix = kernel._matrix(Corpus(samples), job)
        except MemoryError:
            self.batch_size = self.capacity // 4
            super().__init__(signs, diagonal(kernel._matrix, samples, job))
        else:
            self.batch_size = min(_ROWS_PER_THREAD * job.n_threads, self.capacity // 2)
            super().__init__(signs, finite_diagonal(self.matrix))
        self.alpha_scores, self.lag_scores = np.zeros((2, *signs.shape))

    def margins(self, samples: Integers) -> Floats:
        return np.asarray(self.signs[:, samples] * self.alpha_scores[:, samples])

    def visit(self, order: Integers) -> None:
        position = 0
        while len(window := order[position : position + _WINDOW]):
            is_wrong = self.margins(window) <= 0
            if not is_wrong.any():
                position += _WINDOW
                continue
            n_right = int(is_wrong.any(axis=0).argmax())
            position += n_right
            i = int(order[position])
            if i not in self.rows:
                self.fetch(order[position:])
            self.rows.move_to_end(i)
            for output in np.flatnonzero(is_wrong[:, n_right]):
                step = self.signs[output, i]
                lag = step * (self.n_visits + position)
                self.alpha[output, i] += step
                self.alpha_scores[output] += step * self.rows[i]
                self.lag[output, i] += lag
                self.lag_scores[output] += lag * self.rows[i]
            position += 1
        self.n_visits += len(order)

    def fetch(self, coming: Integers) -> None:
        """Compute the row of the first of those coming, and of others soon after with low margins.

        Rows are far cheaper in a batch, but a guess is wasted if updates mend its margin first.
        """
        n_guesses = max(min(len(self.rows) // 8, self.batch_size - 1), 0)
        soon = coming[1 : _LOOKAHEAD * n_guesses + 1]
        likely = soon[np.argsort(self.margins(soon).min(axis=0))[:n_guesses]]
        batch = np.array([coming[0], *(i for i in likely.tolist() if i not in self.rows)])
        if self.matrix is None:
            rows = self.compute(self.samples.take(batch), self.samples)
        else:
            rows = self.matrix.block(batch, len(self.samples))
            self.matrix.check(batch, rows)
        while len(self.rows) + len(batch) > self.capacity:
            self.rows.popitem(last=False)
        # A view would keep its whole batch in memory.
        self.rows.update(zip(batch.tolist(), map(np.copy, rows), strict=True))

    def scores(self, average: bool) -> Iterable[Floats]:
        return np.asarray(self.alpha_scores - average * self.lag_scores / max(self.n_visits, 1))


def start_weights(kernel: Kernel, samples: Samples, signs: Floats, job: Job) -> Weights:
    if kernel._has_features and len(samples) > SMALL:
        design, implicit = lay_out(kernel, samples, job)
        if implicit is None:
            return PrimalWeights(signs, design, job)
    return RowWeights(signs, kernel, samples, job)
