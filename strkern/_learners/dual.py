"""What the classifiers share: a model with an output for each class against the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from .._core.features.evidence import Ranking
from .._core.kernel import Kernel
from .._core.runtime.parameters import check_whole
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Samples
from .diagnostics import require_room_for_coefficients
from .explanation import Explanation
from .labels import encode_labels, unwrap_labels
from .model import KernelModel
from .precomputed import input_of


class DualClassifier(ClassifierMixin, KernelModel):  # type: ignore[misc]
    classes_: NDArray[Any]

    def _read_training_set(self, X: Any, y: Any) -> tuple[Kernel, Samples, NDArray[Any], Integers]:
        """The kernel, the samples, the classes and each sample's class."""
        kernel, samples = input_of(self, self.kernel).training(X)
        classes, targets = encode_labels(y, len(samples))
        require_room_for_coefficients(1 if len(classes) == 2 else len(classes), len(samples))
        return kernel, samples, classes, targets

    def decision_function(self, X: Any) -> Floats:
        """Scores, of shape (n,) for two classes, where a positive one means ``classes_[1]``.

        With more classes the shape is (n, n_classes).
        """
        scores = self._scores(self._input.new(X))
        return scores[:, 0] if len(self.intercept_) == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each sample."""
        return self._classes_for(self.decision_function(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return float(super().score(X, unwrap_labels(y), sample_weight))

    def _classes_for(self, scores: Floats) -> NDArray[Any]:
        best: Integers = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[best]

    def _best_class(self, scores: Floats) -> Any:
        """For the one row of one sample."""
        return self._classes_for(scores[0] if scores.size == 1 else scores).tolist()[0]

    def _output_signs(self, label: Any) -> Floats:
        """What the outputs are multiplied by, and summed, to give a class's score."""
        labels = self.classes_.tolist()
        if np.ndim(label) or label not in labels:
            raise ValueError(f"label must be one of the classes {labels}; got {label!r}")
        if len(labels) > len(self.intercept_):
            return np.array([1.0 if labels.index(label) else -1.0])
        return np.where(np.arange(len(labels)) == labels.index(label), 1.0, 0.0)

    def top_features(self, label: Any = None, n: int = 10) -> Ranking:
        """The features that speak most for a class, as (feature, weight), strongest first.

        A feature is a substring, a tuple of tokens, an item or a tree fragment in brackets.
        Substrings that always occur together in the support are listed once, and fragments come
        from a bounded search.

        Parameters
        ----------
        label : one of ``classes_``
            With two classes, ``classes_[1]`` by default.
        n : int
            The most features to return.
        """
        self._check_readable()
        is_binary = len(self.classes_) > len(self.intercept_)
        label = self.classes_[1] if label is None and is_binary else label
        return self._top_features(self._output_signs(label), check_whole("n", n, 0))

    def explain(self, x: Any, label: Any = None, n: int = 10) -> Explanation:
        """Split one sample's score over training samples, features, and its own symbols or nodes.

        Parameters
        ----------
        x : one sample
            Of a table, one row. Under "precomputed", one row of ``kernel(test, train)``.
        label : one of ``classes_``
            By default the predicted one.
        n : int
            The most examples, and the most features, to list.
        """
        sample = self._input.one(x)
        n = check_whole("n", n, 0)
        label = self._best_class(self._scores(sample)) if label is None else label
        return self._explain(sample, label, self._output_signs(label), n)
