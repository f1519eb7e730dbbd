"""The classifier to start with."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_random_state

from .._core.kernel import Kernel
from .._core.runtime.parameters import check_choice, check_real
from .._core.runtime.progress import muted, open_job, part_of, steps
from .._core.runtime.public import public
from .._core.runtime.types import Floats, Integers
from .calibration import calibrate, holdouts, probabilities
from .dual import DualClassifier
from .labels import Targets, check_sample_weight, check_two_classes, class_weights, read_targets
from .model import warn_of_empty_samples, warn_unless_converged
from .solvers.problem import Problem, Solution
from .solvers.solve import Task
from .weighted_model import Training, WeightedModel
from .weighting.statistics import Recipe
from .weighting.weighted import Weighting

RECIPES = {"class": Recipe(class_share=0.5), "idf": Recipe(class_share=0.0)}
# For samples whose squared distance from their mean is about 1, as under a normalised kernel.
USUAL_C = 2.0
_TOLERANCE, _HOLDOUT_TOLERANCE = 0.1, 0.3
_SAMPLES_FOR_THE_SPREAD = 200


@public
class KernelClassifier(DualClassifier, WeightedModel):
    """A one-vs-rest classifier with the squared hinge loss, weighted features and probabilities.

    Time and memory are linear in the data for any kernel that `KernelVectorizer` takes.

    Parameters
    ----------
    kernel : Kernel or None
        None chooses by the kind of sample: for text, character and word n-grams, ignoring case.
    C : float or None
        The price of a training error. None leaves the choice to `fit`.
    weighting : {"class", "idf", None}
        "idf" favours rare features. "class" also favours, in each output, those that tell its class
        from the rest. None uses the kernel as given.
    class_weight : dict, "balanced" or None
        Multiplies ``C`` for the samples of each label.
    random_state : int, RandomState or None
        Seeds the order of training, and the samples that are held out to calibrate.
    n_threads, progress
        As in a kernel's call.

    Attributes
    ----------
    classes_, kernel_, support_, support_samples_, dual_coef_, intercept_
        As for `KernelSVC`. Under a weighting, the support is all the training samples.
    C_ : float
    temperature_ : float
        What the scores are divided by on their way to probabilities.

    Examples
    --------
    >>> from strkern import KernelClassifier
    >>> model = KernelClassifier().fit(["win a prize", "see you at noon"], ["spam", "ham"])
    >>> model.predict(["You win prizes"]).tolist()
    ['spam']
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        C: float | None = None,
        weighting: str | None = "class",
        class_weight: dict[Any, float] | str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.weighting = weighting
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a label for each sample; or from a list or set of them, or a 0/1 matrix."""
        C = None if self.C is None else check_real("C", self.C)
        recipe = (
            None
            if self.weighting is None
            else RECIPES[check_choice("weighting, if not None,", self.weighting, RECIPES)]
        )
        random = check_random_state(self.random_state)
        kernel, samples = self._training_samples(X)
        targets = read_targets(y, len(samples))
        lesson = _Lesson.of(targets, self.class_weight, sample_weight)
        with open_job(self.n_threads, self.progress) as job:
            seed = int(random.randint(2**31 - 1))
            training = Training(kernel, samples.take(lesson.kept), recipe, job, seed)
            weighting = training.weigh(lesson.members)
            self_values = training.self_values(weighting)
            C = C or USUAL_C / _spread(training, self_values)
            with part_of(job, 0.4):
                starts, slope, shift = lesson.calibrate(training, C, random)
            with part_of(job, 0.35):
                solutions = lesson.solve(training, weighting, C, starts, np.empty(0, int))
        warn_of_empty_samples(self_values)
        warn_unless_converged(solutions, "C")
        self.classes_, self.label_form_ = targets.classes, targets.form
        self.C_, self.temperature_ = C, 1 / slope
        solutions = [each._replace(intercept=each.intercept + shift) for each in solutions]
        self._keep_weighted(kernel, samples, lesson.kept, solutions, training, weighting)
        return self

    @property
    def _is_multilabel(self) -> bool:
        return self.label_form_ != "one"

    def decision_function(self, X: Any) -> Floats:
        """Scores, with a column for each class. Two exclusive classes have one, of shape (n,)."""
        scores = self._scores(self._input.new(X))
        return scores[:, 0] if scores.shape[1] == 1 and not self._is_multilabel else scores

    def predict_proba(self, X: Any) -> Floats:
        """A column for each class. Rows add up to 1, unless a sample can have several labels."""
        return self._probabilities(self._scores(self._input.new(X)))

    def _probabilities(self, scores: Floats) -> Floats:
        return probabilities(
            scores.reshape(len(scores), len(self.intercept_)),
            1 / self.temperature_,
            self._is_multilabel,
        )

    def predict(self, X: Any) -> Any:
        """The class of each sample; or the labels that are likelier than not, in the form of y."""
        return self._classes_for(self.decision_function(X))

    def _classes_for(self, scores: Floats) -> Any:
        if not self._is_multilabel:
            return super()._classes_for(scores)
        chosen = self._probabilities(scores) > 0.5
        if self.label_form_ in ("matrix", "sparse"):
            return (np.asarray if self.label_form_ == "matrix" else sparse.csr_array)(chosen * 1)
        gather = set if self.label_form_ == "sets" else list
        return [gather(self.classes_[row].tolist()) for row in chosen]

    def _best_class(self, scores: Floats) -> Any:
        if self._is_multilabel:
            return self.classes_.tolist()[int(scores.argmax())]
        return super()._best_class(scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With several labels, a sample is right only if all of them are."""
        predicted = self.predict(X)
        if self.label_form_ not in ("lists", "sets"):
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        truth = [{row} if isinstance(row, str | Real) else set(row) for row in y]
        right = [own == set(row) for own, row in zip(truth, predicted, strict=True)]
        return float(np.average(right, weights=sample_weight))


def _spread(training: Training, self_values: Floats) -> float:
    """The mean self-value; for terms with no features, which may lie far from 0, about the mean."""
    spread, rest, samples = float(self_values.mean()), training.solver.rest, training.samples
    if rest is not None:
        some = np.unique(np.linspace(0, len(samples) - 1, _SAMPLES_FOR_THE_SPREAD).astype(int))
        with muted(training.job):
            spread = float(
                self_values[some].mean() - rest._gram(samples.take(some), training.job).mean()
            )
    return float(f"{spread:.2g}") if spread > 1e-12 * self_values.mean() else 1.0


@dataclass
class _Lesson:
    """What is to be learned of the `kept` samples. `members` has a row for each output."""

    kept: Integers
    classes: Any
    members: Any
    weights: Floats
    by_side: Floats  # for each output, the factors of the samples outside its class and in it
    is_multilabel: bool

    @classmethod
    def of(cls, targets: Targets, class_weight: Any, sample_weight: Any) -> Self:
        classes, is_multilabel = targets.members, targets.form != "one"
        sizes, n = np.diff(classes.indptr), classes.shape[1]
        weights = check_sample_weight(sample_weight, n)
        by_class = class_weights(class_weight, targets.classes.tolist(), sizes)
        by_side = np.ones((len(sizes), 2))
        if not is_multilabel:
            weights = weights * (by_class @ classes)
        elif isinstance(class_weight, str):
            by_side = n / 2 / np.maximum(np.column_stack([n - sizes, sizes]), 1)
        else:
            by_side[:, 1] = by_class
        kept = np.flatnonzero(weights)
        classes = classes[:, kept]
        check_two_classes(len(kept) if is_multilabel else np.count_nonzero(np.diff(classes.indptr)))
        members = classes[[1]] if len(sizes) == 2 and not is_multilabel else classes
        return cls(kept, classes, members, weights[kept], by_side, is_multilabel)

    def solve(
        self,
        training: Training,
        weighting: Weighting | None,
        C: float,
        starts: list[Solution] | None,
        held_out: Integers,
    ) -> list[Solution]:
        members, n, prices = self.members, len(self.kept), C * self.weights
        prices[held_out] = 0

        def task_of(output: int) -> Task:
            sides = np.zeros(n, int)
            sides[members.indices[members.indptr[output] : members.indptr[output + 1]]] = 1
            signs = 2.0 * sides - 1
            problem = Problem.squared_hinge(signs, prices * self.by_side[output].take(sides))
            start = Solution(np.zeros(n), signs.mean()) if starts is None else starts[output]
            return Task(problem, training.design(weighting, output), start)

        tolerance = _HOLDOUT_TOLERANCE if len(held_out) else _TOLERANCE
        return training.solver.roughly(task_of, members.shape[0], tolerance, held_out)

    def calibrate(
        self, training: Training, C: float, random: np.random.RandomState
    ) -> tuple[list[Solution] | None, float, float]:
        """Solutions to start from, and the slope and shift that fit the held-out scores."""
        parts, solutions = holdouts(self.classes, random), None
        scores = [np.empty((0, self.members.shape[0]))]
        for held_out in steps(training.job, parts):
            known = np.flatnonzero(np.bincount(held_out, minlength=len(self.kept)) == 0)
            solutions = self.solve(training, training.weigh(self.members, known), C, None, held_out)
            scores.append(np.array([solution.watched for solution in solutions]).T)
        held_out = np.concatenate([np.empty(0, int), *parts])
        truth = self.members[:, held_out].toarray().T * 1.0
        fitted = calibrate(np.vstack(scores), truth, self.weights[held_out], self.is_multilabel)
        return solutions, *fitted
