"""The dual perceptron (Aizerman et al. 1964), with averaging (Freund and Schapire 1999)."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._core.kernel import Kernel
from .._core.runtime.parameters import check_flag, check_whole
from .._core.runtime.progress import open_job
from .._core.runtime.public import public
from .._core.runtime.types import Floats, Integers
from .dual import DualClassifier
from .labels import one_against_rest
from .model import warn_of_empty_samples
from .row_cache import RowCache

# Most visits change nothing, so margins are checked this many samples at a time.
_WINDOW = 64
# More guesses waste rows, and fewer make the batches small.
_GUESSES_PER_MISTAKE = 1.3
# With fewer visits than this between mistakes, most rows will be needed in the end.
_FREQUENT = 8


class _Weights:
    """α for each output, with every training sample's score kept up to date.

    An update after t visits is absent from t of the T weight vectors that are averaged, so the
    average is α - Σ t·update / T. `lag` holds that sum, and `lag_scores` its scores.
    """

    def __init__(self, signs: Floats) -> None:
        self.signs, self.n_visits, self.n_updates = signs, 0, 0
        self.gap = 1.0  # the visits between updates, lately
        self.alpha, self.scores, self.lag, self.lag_scores = np.zeros((4, *signs.shape))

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

    def visit(self, order: Integers, rows: RowCache) -> None:
        position = last_update = 0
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

    def for_prediction(self, average: bool) -> tuple[Floats, Floats]:
        """The coefficients, and the training samples' scores under them."""
        if not average:
            return self.alpha, self.scores
        visits = max(self.n_visits, 1)
        return self.alpha - self.lag / visits, self.scores - self.lag_scores / visits


@public
class KernelPerceptron(DualClassifier):
    """The dual perceptron: when yᵢ · Σⱼ αⱼ k(xⱼ, xᵢ) ≤ 0, add yᵢ to αᵢ.

    It is one-vs-rest, has no intercept, and skips samples with k(x, x) = 0. It needs no Gram
    matrix: it computes the rows of its mistakes, and keeps up to a gigabyte of them.

    Parameters
    ----------
    kernel : Kernel, "precomputed" or None
        None chooses by the kind of sample.
    max_iter : int
        The most passes. It stops sooner once every training margin is positive.
    average : bool
        Predict with the weights averaged over every visit of a sample.
    shuffle : bool
        Visit the samples in a new order in each pass.
    random_state : int, RandomState or None
        Seeds the order.
    n_threads, progress
        As in a kernel's call.

    Attributes
    ----------
    classes_, kernel_, support_, support_samples_, dual_coef_, intercept_
        As for `KernelSVC`.
    n_iter_ : int
        The passes made.

    Examples
    --------
    >>> from strkern import KernelPerceptron
    >>> model = KernelPerceptron().fit(["win a prize", "see you at noon"], ["spam", "ham"])
    >>> model.predict(["you win prizes"]).tolist()
    ['spam']
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        *,
        max_iter: int = 20,
        average: bool = True,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.max_iter = max_iter
        self.average = average
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from samples, or from ``kernel(train)`` if the kernel is "precomputed"."""
        max_iter = check_whole("max_iter", self.max_iter, 1)
        average, shuffle = check_flag("average", self.average), check_flag("shuffle", self.shuffle)
        random = check_random_state(self.random_state)
        kernel, samples, classes, targets = self._read_training_set(X, y)
        weights = _Weights(one_against_rest(targets, len(classes)))
        with open_job(self.n_threads, self.progress) as job:
            rows = RowCache(kernel, samples, job)
            warn_of_empty_samples(self_values := rows.diagonal())
            active, n_iter = np.flatnonzero(self_values), 0
            job.share = 0
            while n_iter < max_iter:
                job.done = n_iter / max_iter
                with np.errstate(over="ignore", invalid="ignore"):
                    weights.visit(random.permutation(active) if shuffle else active, rows)
                    coef, scores = weights.for_prediction(average)
                if not np.isfinite(scores).all():
                    raise OverflowError("The perceptron's scores pass float64. Use normalize=True")
                n_iter += 1
                job.check_in()
                if (weights.signs * scores)[:, active].min(initial=1) > 0:
                    break
        self.classes_ = classes
        self._keep(kernel, samples, coef, np.zeros(len(coef)))
        self.n_iter_ = n_iter
        return self
