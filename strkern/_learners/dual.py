"""What the classifiers share: a model with an output for each class against the rest."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from .._core.kernel import Kernel
from .._core.outputs import Classes
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Samples
from .diagnostics import require_room_for_coefficients
from .labels import encode_labels
from .model import KernelModel
from .precomputed import input_of


class DualClassifier(ClassifierMixin, KernelModel):  # type: ignore[misc]
    classes_: NDArray[Any]

    def _read_training_set(self, X: Any, y: Any) -> tuple[Kernel, Samples, NDArray[Any], Integers]:
        """The kernel, the samples, the classes and each sample's class."""
        kernel, samples = input_of(self, self.kernel).training(X)
        classes, targets = encode_labels(y, len(samples))
        require_room_for_coefficients(1 if len(classes) == 2 else len(classes), len(samples))
        self._keep_vectors(kernel, samples)
        return kernel, samples, classes, targets

    @property
    def _outputs(self) -> Classes:
        return Classes(self.classes_)

    def decision_function(self, X: Any) -> Floats:
        """Return each sample's score for each class.

        Parameters
        ----------
        X : samples
            New samples, in the form that `fit` took. Under "precomputed", ``kernel(test, train)``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            Two exclusive classes have one score a sample, which is positive for ``classes_[1]``.
        """
        scores = self._scores(X)
        return self._outputs.decision(scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. With several labels, a sample is right only if all of them are.

        Parameters
        ----------
        X : samples
            New samples, in the form that `fit` took. Under "precomputed", ``kernel(test, train)``.
        y : array-like
            The true labels, in the form that `fit` took.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the score. By default all are equal.
        """
        predicted = self.predict(X)
        return self._outputs.score(y, predicted, sample_weight)
