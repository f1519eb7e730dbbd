"""The perceptron's passes, on kernel rows or on features. Both make the same updates."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from contextlib import suppress
from functools import partial

import numpy as np

from .._core.gram.matrix import Matrix, finite_diagonal
from .._core.gram.output import diagonal, kernel_rows
from .._core.kernel import Kernel
from .._core.runtime.job import Job
from .._core.runtime.machine import available_memory
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus, Samples
from .choice import SMALL
from .descent import Primal
from .design import Design, lay_out

CACHE_BYTES = 1 << 30
_ROWS_PER_THREAD = 32
# Most visits change nothing, so margins are checked this many samples at a time.
_WINDOW = 64
# More guesses waste rows, and fewer make the batches small.
_GUESSES_PER_MISTAKE = 1.3
# With fewer visits than this between mistakes, most rows will be needed in the end.
_FREQUENT = 8
# Between two looks at Ctrl-C.
_VISITS_PER_CALL = 2048


class RowCache:
    """Rows of the Gram matrix, computed in batches and kept while there is room.

    The samples are indexed once, or for each batch in blocks if their index would not fit.
    """

    def __init__(self, kernel: Kernel, samples: Samples, job: Job) -> None:
        self.kernel = kernel
        self.samples = samples
        self.job = job
        self.matrix: Matrix | None = None
        with suppress(MemoryError):
            self.matrix = kernel._matrix(Corpus(samples), job)
        room = min(CACHE_BYTES, available_memory() // 4, kernel._max_cache_bytes)
        self.capacity = max(1, min(len(samples), room // (8 * len(samples))))
        wanted = self.capacity // 4 if self.matrix is None else _ROWS_PER_THREAD * job.n_threads
        self.batch_size = max(1, min(wanted, self.capacity // 2))
        self.kept: OrderedDict[int, Floats] = OrderedDict()

    def diagonal(self) -> Floats:
        if self.matrix is None:
            return diagonal(self.kernel._matrix, self.samples, self.job)
        return finite_diagonal(self.matrix)

    def fetch_all(self) -> None:
        """By symmetry, all the rows cost as much as half of them do one by one."""
        self.kept.clear()
        self.matrix = None  # frees its index before the next is built
        self.kept.update(enumerate(kernel_rows(self.kernel._matrix, self.samples, None, self.job)))

    def fetch(self, batch: Integers) -> None:
        """Compute these rows, in place of those that have gone unused the longest."""
        if self.matrix is None:
            rows = kernel_rows(
                self.kernel._matrix, self.samples.take(batch), self.samples, self.job
            )
        else:
            rows = self.matrix.block(batch, len(self.samples))
            self.matrix.check(batch, rows)
        while len(self.kept) + len(batch) > self.capacity:
            self.kept.popitem(last=False)
        # A view would keep its whole batch in memory.
        self.kept.update(zip(batch.tolist(), map(np.copy, rows), strict=True))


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


class PrimalWeights(Weights):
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
            if i not in rows.kept:
                self.fetch(order[position:], rows)
            rows.kept.move_to_end(i)
            self.update(i, rows.kept[i], self.n_visits + position)
            position, last_update = position + 1, position
        self.n_visits += len(order)

    def fetch(self, coming: Integers, rows: RowCache) -> None:
        """Get the row of the first of those coming, and of others soon after it with low margins.

        Rows are far cheaper in a batch, but a guess is wasted if updates mend its margin first.
        """
        is_settled = self.n_updates > max(_WINDOW, self.signs.shape[1] // 25)
        if is_settled and self.gap < _FREQUENT and rows.capacity == len(rows.samples):
            rows.fetch_all()
            return
        size = min(1 + self.n_updates // 8, rows.batch_size)
        soon = coming[1 : int(size * self.gap) + 1]
        likely = soon[np.sort(np.argsort(self.margins(soon))[: int(_GUESSES_PER_MISTAKE * size)])]
        missing = [i for i in likely.tolist() if i not in rows.kept]
        rows.fetch(np.array([coming[0], *missing[: size - 1]]))

    def separates(self, samples: Integers, average: bool) -> bool:
        scores = self.scores - average * self.lag_scores / max(self.n_visits, 1)
        return _separates(self.signs[:, samples] * scores[:, samples])


def start_weights(kernel: Kernel, samples: Samples, signs: Floats, job: Job) -> Weights:
    if kernel._has_features and len(samples) > SMALL:
        design, implicit = lay_out(kernel, samples, job)
        if implicit is None:
            return PrimalWeights(signs, design, job)
    return RowWeights(signs, RowCache(kernel, samples, job))
