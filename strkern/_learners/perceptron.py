"""The dual perceptron (Aizerman et al. 1964), with averaging (Freund and Schapire 1999)."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._kernels.base import Kernel
from .._parameters import check_flag, check_whole
from .._public import public
from .._typing import Floats, Integers
from .dual import DualClassifier, one_against_rest, warn_of_empty_samples

# Most visits change nothing, so margins are checked this many samples at a time.
_WINDOW = 64


class _Weights:
    """α for each output, with every training sample's score kept up to date.

    An update after t visits is absent from t of the T weight vectors that are averaged, so the
    average is α - Σ t·update / T. `lag` holds that sum, and `lag_scores` its scores.
    """

    def __init__(self, signs: Floats) -> None:
        self.signs, self.n_visits = signs, 0
        self.alpha, self.scores, self.lag, self.lag_scores = np.zeros((4, *signs.shape))

    def mistakes(self, samples: Integers) -> Integers:
        """The positions in `samples` of those with a margin that is not positive."""
        return np.flatnonzero((self.signs[:, samples] * self.scores[:, samples] <= 0).any(axis=0))

    def update(self, i: int, row: Floats, earlier_visits: int) -> None:
        for output in np.flatnonzero(self.signs[:, i] * self.scores[:, i] <= 0):
            sign = self.signs[output, i]
            self.alpha[output, i] += sign
            self.scores[output] += sign * row
            self.lag[output, i] += sign * earlier_visits
            self.lag_scores[output] += sign * earlier_visits * row

    def visit(self, order: Integers, gram: Floats) -> None:
        position = 0
        while position < len(order):
            mistakes = self.mistakes(order[position : position + _WINDOW])
            if len(mistakes) == 0:
                position += _WINDOW
                continue
            position += int(mistakes[0])
            i = int(order[position])
            self.update(i, gram[i], self.n_visits + position)
            position += 1
        self.n_visits += len(order)

    def for_prediction(self, average: bool) -> tuple[Floats, Floats]:
        """The coefficients, and the training samples' scores under them."""
        if not average:
            return self.alpha, self.scores
        visits = max(self.n_visits, 1)
        return self.alpha - self.lag / visits, self.scores - self.lag_scores / visits


@public
class KernelPerceptron(DualClassifier):
    """The dual perceptron: when yᵢ · Σⱼ αⱼ k(xⱼ, xᵢ) ≤ 0, add yᵢ to αᵢ.

    It is one-vs-rest, has no intercept, and skips samples with k(x, x) = 0.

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
        gram = samples.data if kernel == "precomputed" else self._gram(kernel, samples)
        warn_of_empty_samples(gram.diagonal())
        active = np.flatnonzero(gram.diagonal())
        weights = _Weights(one_against_rest(targets, len(classes)))
        n_iter, separated = 0, False
        while n_iter < max_iter and not separated:
            with np.errstate(over="ignore", invalid="ignore"):
                weights.visit(random.permutation(active) if shuffle else active, gram)
                coef, scores = weights.for_prediction(average)
            if not np.isfinite(scores).all():
                raise OverflowError("The perceptron's scores pass float64. Use normalize=True")
            n_iter, separated = (
                n_iter + 1,
                bool((weights.signs * scores)[:, active].min(initial=1) > 0),
            )
        self._keep(kernel, samples, classes, coef, np.zeros(len(coef)))
        self.n_iter_ = n_iter
        return self
