"""The classifier to start with."""

from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_random_state

from .._core.kernel import Kernel
from .._core.runtime.parameters import check_choice, check_real
from .._core.runtime.progress import open_job, part_of
from .._core.runtime.public import public
from .._core.runtime.types import Floats
from .._core.samples.containers import are_tiny
from .calibration import probabilities
from .dual import DualClassifier
from .labels import read_targets
from .lesson import Lesson
from .model import warn_of_empty_samples, warn_unless_converged
from .training import Training
from .weighted_model import WeightedModel
from .weighting.statistics import Recipe

RECIPES = {"class": Recipe(class_share=0.75), "idf": Recipe(class_share=0.0)}
# For samples whose squared distance from their mean is about 1, as under a normalised kernel.
USUAL_C = 3.0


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
        lesson = Lesson.of(targets, self.class_weight, sample_weight)
        with open_job(self.n_threads, self.progress, are_tiny(samples)) as job:
            seed = int(random.randint(2**31 - 1))
            training = Training(
                kernel, samples.take(lesson.kept), lesson.members, recipe, job, seed
            )
            C = C or USUAL_C / training.spread()
            with part_of(job, 0.4):
                starts, slope, shift = lesson.calibrate(training, C, random)
            with part_of(job, 0.35):
                solutions, weighting = lesson.solve(training, C, starts, np.empty(0, int))
            self_values = training.self_values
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
        if self.label_form_ == "matrix" and not sparse.issparse(y):
            y = np.array(np.asarray(y).tolist(), int)
        if self.label_form_ not in ("lists", "sets"):
            return super().score(X, y, sample_weight)
        truth = [{row} if isinstance(row, str | Real) else set(row) for row in y]
        right = [own == set(row) for own, row in zip(truth, self.predict(X), strict=True)]
        return float(np.average(right, weights=sample_weight))
