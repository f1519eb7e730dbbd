"""The dual perceptron (Aizerman et al. 1964), with averaging (Freund and Schapire 1999)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._core.kernel import Kernel
from .._core.runtime import open_job, public
from .._core.runtime.parameters import check_flag, check_whole
from .._core.samples import are_tiny
from .._solvers.perceptron import start_weights
from .._solvers.problem import Solution
from .base import atomic
from .diagnostics import warn_of_dwarfed_terms, warn_of_empty_samples
from .dual import DualClassifier
from .labels import one_against_rest


@public
@dataclass(eq=False, repr=False)
class KernelPerceptron(DualClassifier):
    """The dual perceptron: when yᵢ · Σⱼ αⱼ k(xⱼ, xᵢ) ≤ 0, add yᵢ to αᵢ.

    It is one-vs-rest, has no intercept, and skips samples with k(x, x) = 0. It needs no Gram
    matrix: it learns on the kernel's features, or else computes the rows of its mistakes and keeps
    up to a gigabyte of them.

    Parameters
    ----------
    kernel : Kernel, "precomputed" or None
        None chooses by the kind of sample, as `KernelSVC` does. With "precomputed", the methods
        take kernel values in place of samples.
    max_iter : int
        The most passes, at least 1. It stops sooner once it predicts every training sample right.
    average : bool
        Predict with the weights averaged over every visit of a sample.
    shuffle : bool
        Visit the samples in a new order in each pass.
    random_state : int, RandomState or None
        Seeds the order.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use, or one for a tiny job.
    progress : bool, optional
        Whether to show a progress bar. By default a terminal or notebook gets one after 2 seconds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    kernel_ : Kernel or "precomputed"
        A copy of the kernel given, or the one that `fit` chose.
    support_ : ndarray of shape (n_support,)
        The indices of the training samples that the model needs.
    support_samples_ : list, DataFrame, array or None
        Those samples, or None if the kernel is "precomputed".
    dual_coef_ : ndarray of shape (n_outputs, n_support)
        Their coefficients, by class. Two classes have one output, positive for ``classes_[1]``.
    intercept_ : ndarray of shape (n_outputs,)
        Always 0.
    coef_ : ndarray of shape (n_outputs, n_features)
        The primal weights, under `LinearKernel` only.
    n_iter_ : int
        The passes made.
    n_features_in_ : int
        The number of columns, if `fit` was given a DataFrame or vectors.
    feature_names_in_ : ndarray of str
        The columns' names, if it was given a DataFrame whose names are all strings.

    Examples
    --------
    >>> from strkern import KernelPerceptron
    >>> model = KernelPerceptron().fit(["win a prize", "see you at noon"], ["spam", "ham"])
    >>> model.predict(["you win prizes"]).tolist()
    ['spam']
    """

    kernel: Kernel | str | None = None
    _: KW_ONLY
    max_iter: int = 20
    average: bool = True
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = 0
    n_threads: int | None = None
    progress: bool | None = None

    @atomic
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the coefficients, in up to ``max_iter`` passes over the samples.

        Parameters
        ----------
        X : samples, or array of shape (n_samples, n_samples)
            The training samples, or ``kernel(train)`` if the kernel is "precomputed".
        y : array-like of shape (n_samples,)
            One label for each sample, of at least two classes.
        """
        max_iter = check_whole("max_iter", self.max_iter, 1)
        average = check_flag("average", self.average)
        shuffle = check_flag("shuffle", self.shuffle)
        random = check_random_state(self.random_state)
        kernel, samples, classes, targets = self._read_training_set(X, y)
        signs = one_against_rest(targets, len(classes))
        n_iter = 0
        with open_job(self.n_threads, self.progress, are_tiny(samples)) as job:
            job.share = 0
            warn_of_dwarfed_terms(kernel, samples, job)
            weights = start_weights(kernel, samples, signs, job)
            warn_of_empty_samples(weights.self_values)
            active = np.flatnonzero(weights.self_values)
            is_done = False
            while n_iter < max_iter and not is_done:
                job.done = n_iter / max_iter
                with np.errstate(over="ignore", invalid="ignore"):
                    weights.visit(random.permutation(active) if shuffle else active)
                    is_done = weights.separates(active, average)
                n_iter += 1
                job.check_in()
        solutions = [Solution(coef, 0.0) for coef in weights.coef(average)]
        self.classes_ = classes
        self._keep(kernel, samples, solutions, np.arange(len(samples)))
        self.n_iter_ = n_iter
        return self
