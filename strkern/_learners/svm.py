"""The support vector machine."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from .._core.kernel import Kernel
from .._core.runtime import open_job, public
from .._core.runtime.parameters import check_real
from .._core.samples import are_tiny
from .._solvers.choice import solve_svm
from .._solvers.problem import Solution
from .base import atomic
from .diagnostics import warn_of_dwarfed_terms, warn_of_empty_samples, warn_unless_converged
from .dual import DualClassifier
from .labels import check_sample_weight, check_two_classes, class_weights, one_against_rest


@public
@dataclass(eq=False, repr=False)
class KernelSVC(DualClassifier):
    """A one-vs-rest support vector machine, with the hinge loss and an unregularised intercept.

    It reaches libsvm's optimum, to its tolerance of 1e-3, but holds a Gram matrix only where that
    is small and the fastest way. Memory is otherwise linear in the samples. ``fit`` gives a
    ``ConvergenceWarning`` if it stops short.

    Parameters
    ----------
    kernel : Kernel, "precomputed" or None
        None chooses by the kind of sample: ``SubstringKernel(max_length=7, counting="presence")``
        for text, `SubsetTreeKernel` for trees, `LinearKernel` for vectors, and for a table the
        first two on its columns "text" and "tree". With "precomputed", the methods take kernel
        values in place of samples.
    C : float
        The penalty of a training error, above 0. Smaller values regularise more.
    class_weight : dict, "balanced" or None
        Multiplies ``C`` for the samples of each label. "balanced" evens out the classes' sizes.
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
        The constant that is added to each output's score.
    coef_ : ndarray of shape (n_outputs, n_features)
        The primal weights, under `LinearKernel` only.
    n_features_in_ : int
        The number of columns, if `fit` was given a DataFrame or vectors.
    feature_names_in_ : ndarray of str
        The columns' names, if it was given a DataFrame whose names are all strings.

    Examples
    --------
    >>> from strkern import KernelSVC
    >>> model = KernelSVC().fit(["win a prize", "see you at noon"], ["spam", "ham"])
    >>> model.predict(["you win prizes"]).tolist()
    ['spam']
    """

    kernel: Kernel | str | None = None
    _: KW_ONLY
    C: float = 10.0
    class_weight: dict[Any, float] | str | None = None
    n_threads: int | None = None
    progress: bool | None = None

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the support samples and their coefficients.

        Parameters
        ----------
        X : samples, or array of shape (n_samples, n_samples)
            The training samples, or ``kernel(train)`` if the kernel is "precomputed".
        y : array-like of shape (n_samples,)
            One label for each sample, of at least two classes.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies ``C`` for each sample. It is finite and at least 0; 0 leaves the sample out.
        """
        C = check_real("C", self.C)
        kernel, samples, classes, targets = self._read_training_set(X, y)
        by_class = class_weights(self.class_weight, classes.tolist(), np.bincount(targets))
        weights = check_sample_weight(sample_weight, len(samples)) * by_class[targets]
        # libsvm drops samples of zero weight without renumbering a precomputed matrix.
        kept = np.flatnonzero(weights)
        check_two_classes(len(np.unique(targets[kept])))
        signs = one_against_rest(targets[kept], len(classes))
        # A class whose samples all have zero weight needs no solver: it is never predicted.
        outputs = np.flatnonzero(signs.max(axis=1) > 0)
        with open_job(self.n_threads, self.progress, are_tiny(samples)) as job:
            training = samples.take(kept)
            warn_of_dwarfed_terms(kernel, training, job)
            found, self_values = solve_svm(kernel, training, signs[outputs], C, weights[kept], job)
        warn_of_empty_samples(self_values)
        warn_unless_converged(found, "a smaller C")
        solutions = [Solution(np.zeros(len(kept)), -1.0)] * len(signs)
        for output, solution in zip(outputs, found, strict=True):
            solutions[output] = solution
        self.classes_ = classes
        self._keep(kernel, samples, solutions, kept)
        return self
