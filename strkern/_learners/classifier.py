"""The classifier to start with."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_random_state

from .._core.kernel import Kernel
from .._core.outputs import Classes
from .._core.runtime import Floats, open_job, part_of, public
from .._core.runtime.parameters import check_real
from .._core.samples import Samples, are_tiny
from .._model.predictor import decision_function, predict_proba
from .._solvers.problem import Solution
from .._training.calibration import Calibration, calibrate
from .._training.calibration_set import held_out_samples, recurring_samples
from .._training.hinge import HingeFit
from .._training.targets import OneVsRestProblem
from .._training.training_set import TrainingSet
from .._training.weighting import FeatureWeights
from .base import atomic
from .diagnostics import require_room_for_coefficients, warn_unless_converged
from .labels import check_sample_weight, one_vs_rest_problem, read_targets
from .primal_model import PrimalModel

# For samples whose squared distance from their mean is about 1, as under a normalised kernel.
_USUAL_C = 3.0


@public
@dataclass(eq=False, repr=False)
class KernelClassifier(ClassifierMixin, PrimalModel):  # type: ignore[misc]
    """A one-vs-rest classifier with the squared hinge loss, weighted features and probabilities.

    Time and memory are linear in the data for any kernel that `KernelVectorizer` takes.

    Parameters
    ----------
    kernel : Kernel, "semantic", "table" or None
        None chooses by the kind of sample: for text, character and word n-grams, ignoring case.
        "semantic" mixes that with an `EmbeddingKernel`, in a share chosen on held-out samples.
        "table" has a term for every column: text, tree, category, number, vector or tags.
    C : float or None
        The penalty of a training error, above 0. None is 3 divided by the samples' mean k(x, x).
        Dense vectors, and terms whose features cannot be listed, are centred for that.
    weighting : {"class", "idf", None}
        "idf" favours rare features. "class" also favours, in each output, those that tell its class
        from the rest. None uses the kernel as given.
    class_weight : dict, "balanced" or None
        Multiplies ``C`` for the samples of each label. "balanced" evens out their total weights.
    random_state : int, RandomState or None
        Seeds the order of training, and the samples that are held out to calibrate.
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
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    kernel_ : Kernel
        A copy of the kernel given, or the one that `fit` chose.
    support_ : ndarray of shape (n_support,)
        The indices of the training samples that the model was made from. A stored model has this,
        ``support_samples_``, ``dual_coef_`` and ``support_classes_`` only under ``keep_samples``.
    support_samples_ : list, DataFrame or array
        Those samples.
    dual_coef_ : ndarray of shape (n_outputs, n_support)
        Their coefficients. Two exclusive classes have one output, positive for ``classes_[1]``.
    intercept_ : ndarray of shape (n_outputs,)
        The constant that is added to each output's score.
    coef_ : ndarray of shape (n_outputs, n_features)
        The primal weights, for vectors under the default kernel or `LinearKernel`.
    C_ : float
        The ``C`` that was used.
    temperature_ : float
        The scale of the link from scores to probabilities: a logit is g(score) / temperature_.
    link_ : ndarray of shape (2, n_knots) or None
        The knots of the increasing function g, and g(knot) - knot. None is the identity.
    label_form_ : str
        How ``y`` and `predict` give labels: "one", "lists", "sets", "matrix", "signs" or "sparse".
    weighting_ : dict or None
        The settings of the weighting, or None if no feature is weighted.
    support_classes_ : sparse array or None
        Under a weighting, which support samples belong to each output's class.
    fill_values_ : dict
        Under "table", what stands for a missing cell in each column.
    n_features_in_ : int
        The number of columns, if `fit` was given a DataFrame or vectors.
    feature_names_in_ : ndarray of str
        The columns' names, if it was given a DataFrame whose names are all strings.

    Examples
    --------
    >>> from strkern import KernelClassifier
    >>> model = KernelClassifier().fit(["win a prize", "see you at noon"], ["spam", "ham"])
    >>> model.predict(["You win prizes"]).tolist()
    ['spam']
    """

    kernel: Kernel | str | None = None
    _: KW_ONLY
    C: float | None = None
    weighting: str | None = "class"
    class_weight: dict[Any, float] | str | None = None
    random_state: int | np.random.RandomState | None = 0
    min_df: int | None = None
    keep_samples: bool = False
    n_threads: int | None = None
    progress: bool | None = None

    _weightings = ("class", "idf")
    # A model that was stored without one has a straight link.
    link_ = cast(Floats | None, None)
    decision_function = decision_function
    predict_proba = predict_proba
    score = PrimalModel.score

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the weights, the coefficients and the link to probabilities.

        Parameters
        ----------
        X : list, tuple, generator, Series, array, DataFrame or sparse matrix
            The training samples, by row. There must be at least one.
        y : array-like or sparse matrix
            A label for each sample. For several labels, which get an output each: a list or set for
            each sample, or a matrix of 0 and 1, or of -1 and 1.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies ``C`` for each sample. It is finite and at least 0; 0 leaves the sample out.
        """
        kernel, samples = self._training_samples(X)
        targets = read_targets(y, len(samples))
        problem = one_vs_rest_problem(targets, self.class_weight, sample_weight)
        require_room_for_coefficients(*problem.members.shape)
        weights = np.zeros(len(samples))
        weights[problem.kept] = check_sample_weight(sample_weight, len(samples))[problem.kept]
        kernel = self._final_kernel(kernel, samples, targets, weights)
        self.classes_ = targets.classes
        self.label_form_ = targets.form
        fitted = self._solve(kernel, samples, problem, self.random_state)
        problem, training, feature_weights, solutions, calibration = fitted
        warn_unless_converged(solutions, "a smaller C")
        self.temperature_, self.link_, shifts, _ = calibration
        self._keep(kernel, samples, solutions, problem.kept, keeps_all=feature_weights is not None)
        self._fold(training, feature_weights, problem.members)
        self.intercept_ += shifts
        return self

    def _solve(
        self, kernel: Kernel, samples: Samples, problem: OneVsRestProblem, random_state: Any
    ) -> tuple[OneVsRestProblem, TrainingSet, FeatureWeights | None, list[Solution], Calibration]:
        """Set `C_`, and run the stages of `_training` in turn."""
        C = None if self.C is None else check_real("C", self.C)
        random = check_random_state(random_state)
        seed = int(random.randint(2**31 - 1))
        with open_job(self.n_threads, self.progress, are_tiny(samples)) as job:
            with part_of(job, 0.3):
                training, repeats = self._training_set(
                    kernel, samples.take(problem.kept), problem.members, problem.sample_weights, job
                )
            if repeats.factor > 1:
                problem = problem.take(repeats.needed)
            holdouts = problem.holdouts(training.first_copies, random)
            with part_of(job, 0.1):
                weights = training.learn_weights(problem.members, self._weighting_params, holdouts)
            self.C_ = C = C or _USUAL_C / training.spread
            with part_of(job, 0.6):
                solutions, scores = HingeFit(problem, training, holdouts, weights, C, seed).solve()
        final = weights[-1] if weights else None
        held_out = held_out_samples(problem, training.first_copies, holdouts, scores)
        recurring = recurring_samples(problem, training.first_copies, repeats.factor, solutions, C)
        return problem, training, final, solutions, calibrate(problem, held_out, recurring)

    def _holdout_loss(self, samples: Samples, y: Any, kernel: Kernel, weights: Floats) -> float:
        problem = one_vs_rest_problem(y, self.class_weight, weights)
        *_, calibration = self._solve(kernel, samples, problem, random_state=0)
        return calibration.loss

    @property
    def _outputs(self) -> Classes:  # type: ignore[override]
        return Classes(self.classes_, self.label_form_, self.temperature_, self.link_)
