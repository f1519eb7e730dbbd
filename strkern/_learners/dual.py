"""What the classifiers share: a model with an output for each class against the rest."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from .._core.kernel import Kernel
from .._core.outputs import Classes
from .._core.runtime.types import Integers
from .._core.samples.containers import Samples
from .._model.predictor import decision_function
from .diagnostics import require_room_for_coefficients
from .labels import encode_labels
from .model import KernelModel
from .precomputed import input_of


class DualClassifier(ClassifierMixin, KernelModel):  # type: ignore[misc]
    classes_: NDArray[Any]
    decision_function = decision_function
    score = KernelModel.score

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
