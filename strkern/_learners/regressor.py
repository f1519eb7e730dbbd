"""Kernel ridge regression."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_array

from .._core.kernel import Kernel
from .._core.outputs import Numbers
from .._core.runtime import Floats, open_job, part_of, public
from .._core.runtime.parameters import check_real
from .._core.samples import Samples, are_tiny, as_array, describe
from .._core.samples.copies import first_copies
from .._training.ridge import solve_ridge
from .base import atomic
from .diagnostics import require_room_for_coefficients, warn_unless_converged
from .labels import check_sample_weight
from .primal_model import PrimalModel

# A sample whose weight is as small as this implies has no effect.
_MAX_RIDGE = 1e100
_N_PARTS = 5
_ENOUGH_FOR_ONE_PART = 1000


@public
@dataclass(eq=False, repr=False)
class KernelRegressor(RegressorMixin, PrimalModel):  # type: ignore[misc]
    """Kernel ridge regression with an unregularised intercept, for one target or several.

    It minimises Σ weight · (y - f(x))² + alpha · |w|². Time and memory are linear in the data for
    any kernel that `KernelVectorizer` takes.

    Parameters
    ----------
    kernel : Kernel, "semantic", "table" or None
        None chooses by the kind of sample: for text, character and word n-grams, ignoring case.
        "semantic" mixes that with an `EmbeddingKernel`, in a share chosen on held-out samples.
        "table" has a term for every column.
    alpha : float above 0
        Larger values regularise more.
    weighting : {"idf", None}
        "idf" favours rare features. None uses the kernel as given.
    min_df : int or None
        A weighted n-gram, item or category counts only if this many training samples have it. None
        is 1 below 500 distinct samples, and else 2. Copies and quoted passages count once.
    keep_samples : bool
        Whether `save` and pickle store the training samples, which ``explain`` gives as examples.
    n_threads : int, optional
        The number of threads. None or -1 is all that the process may use, or one for a tiny job.
    progress : bool, optional
        Whether to show a progress bar. By default a terminal or notebook gets one after 2 seconds.

    Attributes
    ----------
    kernel_ : Kernel
        A copy of the kernel given, or the one that `fit` chose.
    support_ : ndarray of shape (n_support,)
        The indices of the training samples that the model was made from. A stored model has this,
        ``support_samples_``, ``dual_coef_`` and ``support_classes_`` only under ``keep_samples``.
    support_samples_ : list, DataFrame or array
        Those samples.
    dual_coef_ : ndarray of shape (n_outputs, n_support)
        Their coefficients, with an output for each target.
    intercept_ : ndarray of shape (n_outputs,)
        The constant that is added to each output's score.
    coef_ : ndarray of shape (n_outputs, n_features)
        The primal weights, for vectors under the default kernel or `LinearKernel`.
    target_ndim_ : int
        The dimensions of ``y``, 1 or 2, which predictions have too.
    weighting_ : dict or None
        The settings of the weighting, or None if no feature is weighted.
    support_classes_ : sparse array or None
        Under a weighting, one empty row, since a regressor has no classes.
    fill_values_ : dict
        Under "table" only, what stands for a missing cell in each column.
    n_features_in_ : int
        The number of columns, if `fit` was given a DataFrame or vectors.
    feature_names_in_ : ndarray of str
        The columns' names, if it was given a DataFrame whose names are all strings.

    Examples
    --------
    >>> from strkern import KernelRegressor
    >>> model = KernelRegressor().fit(["superb", "fair", "dreadful"], [5, 3, 1])
    >>> bool(model.predict(["a superb film"]) > 3)
    True
    """

    kernel: Kernel | str | None = None
    _: KW_ONLY
    alpha: float = 1.0
    weighting: str | None = "idf"
    min_df: int | None = None
    keep_samples: bool = False
    n_threads: int | None = None
    progress: bool | None = None

    _weightings = ("idf",)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the weights and the coefficients.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The training samples, by row. There must be at least one.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The finite targets. `predict` answers in the same form.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies each squared error. It is finite and at least 0; 0 leaves the sample out.
        """
        alpha = check_real("alpha", self.alpha)
        kernel, samples = self._training_samples(X)
        targets = read_numbers(y, len(samples))
        sample_weight = check_sample_weight(sample_weight, len(samples))
        if len(kept := np.flatnonzero(sample_weight)) == 0:
            raise ValueError("Every sample_weight is zero; at least one must be positive")
        by_output = np.ascontiguousarray(targets.reshape(len(targets), -1)[kept].T)
        require_room_for_coefficients(*by_output.shape)
        kernel = self._final_kernel(kernel, samples, targets, sample_weight)
        with open_job(self.n_threads, self.progress, are_tiny(samples)) as job:
            with part_of(job, 0.25):
                training, repeats = self._training_set(
                    kernel, samples.take(kept), by_output, sample_weight[kept], job
                )
            kept = kept[repeats.needed]
            by_output = np.ascontiguousarray(by_output[:, repeats.needed])
            ridge = alpha / np.maximum(sample_weight[kept], alpha / _MAX_RIDGE)
            ridge = np.maximum(ridge, 1 / _MAX_RIDGE)
            no_classes = sparse.csr_array((1, len(kept)), dtype=bool)
            with part_of(job, 0.75):
                learned = training.learn_weights(no_classes, self._weighting_params)
                weights = learned[-1] if learned else None
                solutions = solve_ridge(by_output, ridge, training, weights)
        warn_unless_converged(solutions, "a larger alpha")
        self.target_ndim_ = targets.ndim
        self._keep(kernel, samples, solutions, kept, keeps_all=weights is not None)
        self._fold(training, weights, no_classes)
        return self

    def _holdout_loss(self, samples: Samples, y: Any, kernel: Kernel, weights: Floats) -> float:
        """Return the squared error on a fifth of the samples, or on each fifth if they are few."""
        used = np.flatnonzero(weights)
        # Copies are held out together, or the loss would favour a kernel that memorises.
        firsts, groups = np.unique(first_copies(samples.take(used).rows()), return_inverse=True)
        if len(firsts) < _N_PARTS:
            return 0.0
        parts = np.random.default_rng(0).permutation(len(firsts))[groups] % _N_PARTS
        trial = clone(self).set_params(kernel=kernel)
        loss = 0.0
        for part in range(_N_PARTS if len(firsts) < _ENOUGH_FOR_ONE_PART else 1):
            held_out = used[parts == part]
            trial.fit(samples, y, np.where(np.isin(np.arange(len(y)), held_out), 0, weights))
            errors = trial.predict(samples.take(held_out)) - y[held_out]
            errors /= np.ptp(y, axis=0) + 1e-300
            loss += float(np.average(errors**2, 0, weights[held_out]).sum())
        return loss

    @property
    def _outputs(self) -> Numbers:  # type: ignore[override]
        return Numbers(len(self.intercept_), self.target_ndim_)


def read_numbers(y: Any, n_samples: int) -> Floats:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    y = as_array(y, "y")
    given = np.asarray(y) if hasattr(y, "__array__") else np.asarray(y, object)
    for index, value in np.ndenumerate(given) if given.dtype.kind not in "biuf" else ():
        if not isinstance(value, Real | np.bool_):
            raise ValueError(
                f"y[{index[0] if index else ''}] is {describe(value)}; expected a number, or rows "
                "of equally many. For classes, use KernelClassifier"
            )
    targets: Floats = check_array(given, ensure_2d=False, dtype=float, ensure_all_finite=False)
    if len(bad := np.argwhere(~np.isfinite(targets))):
        raise ValueError(f"y[{bad[0, 0]}] is NaN or infinity. Drop samples with no target")
    if len(targets) != n_samples:
        raise ValueError(f"X has {n_samples} samples and y has {len(targets)} targets")
    return targets
