"""What every model does with its scores, whether it is fitted, loaded or compact."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from .._core.explaining.explanation import (
    Explanation,
    gather_features,
    gather_parts,
    gather_top_features,
)
from .._core.features.evidence import Evidence, Ranking, TooLargeToSplitError, largest
from .._core.outputs import Classes, Numbers
from .._core.runtime import Floats, warn
from .._core.runtime.parameters import check_whole
from .._core.samples import Samples


class Predictor:
    """A subclass gives the scores and the evidence. `_outputs` says what they stand for."""

    intercept_: Floats
    _outputs: Classes | Numbers
    _has_parts = True
    _is_readable = True
    # The scores have a column for each output. The evidence takes the outputs' signs, and n.
    _scores: Callable[[Any], Floats]
    _sample_scores: Callable[[Samples], Floats]
    _one_sample: Callable[[Any], Samples]
    _evidence: Callable[[Samples, Floats, int], list[Evidence]]
    _top_features: Callable[[Floats, int], list[Evidence]]

    def _with_examples(self, why: Explanation, sample: Samples, n: int) -> Explanation:
        return why

    def predict(self, X: Any) -> Any:
        """Return each sample's class or targets; or, of several labels, those likelier than not.

        Parameters
        ----------
        X : samples
            New samples, in the form that `fit` took. Under "precomputed", ``kernel(test, train)``.

        Returns
        -------
        ndarray, list or csr_array
            One class a sample, or else labels or targets in the form that ``y`` had in training.
        """
        scores = self._scores(X)
        return self._outputs.predict(scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return a regressor's R², or the share of the samples whose labels are all right.

        Parameters
        ----------
        X : samples
            New samples, as for `predict`.
        y : array-like
            The true labels or targets, in the form that `fit` took.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the score. By default all are equal.
        """
        predicted = self.predict(X)
        return self._outputs.score(y, predicted, sample_weight)

    def top_features(self, label: Any = None, n: int = 10, *, lowest: bool = False) -> Ranking:
        """Return the features that speak most for a class, as (feature, weight), strongest first.

        A feature is a substring, a tuple of tokens, an item or a tree fragment in brackets.
        Substrings that always occur together in the support are listed once, and fragments come
        from a bounded search.

        Parameters
        ----------
        label : class label or int, optional
            One of ``classes_``, or the column of a regressor's target. It may be left out for two
            exclusive classes, where it is ``classes_[1]``, and for one target.
        n : int
            The most features to return, at least 0.
        lowest : bool
            Lists the most negative weights instead.

        Returns
        -------
        list of (feature, float)
            Up to ``n`` features with their weights, all positive, or with ``lowest`` all negative.
        """
        if not self._is_readable:
            raise TypeError(
                "top_features needs a substring, spectrum, bag, subtree or subset-tree kernel with "
                f"no similarity, or a sum with one; got {vars(self)['kernel_']!r}. Use "
                "explain(x).examples"
            )
        return gather_top_features(self._top_features, self._outputs.signs(label), n, lowest)

    def explain(self, x: Any, label: Any = None, n: int = 10) -> Explanation:
        """Split one sample's score over training samples, features, and its own symbols or nodes.

        Parameters
        ----------
        x : sample
            One sample, or one row of a table. Under "precomputed", a row of kernel values.
        label : class label or int, optional
            One of ``classes_``, by default the one that scores highest. For a regressor, a target's
            column, which is needed only if there are several.
        n : int
            The most features to list, and the most examples, if the model has its samples.

        Returns
        -------
        Explanation
            The score and the intercept, and the score's ``examples``, ``features`` and ``parts``.
        """
        sample = self._one_sample(x)
        return self._with_examples(self._split_score(sample, label, n), sample, n)

    def _split_score(self, sample: Samples, label: Any, n: int) -> Explanation:
        """Return the explanation without its examples, which cost a pass over the support."""
        n = check_whole("n", n, 0)
        scores = self._sample_scores(sample)
        label = self._outputs.to_explain(label, scores)
        output_signs = self._outputs.signs(label)
        features = parts = None
        views: list[Any] = []
        search = cache(partial(self._evidence, sample, output_signs))
        try:
            if self._has_parts:
                parts, views = gather_parts(search(n))
        except TooLargeToSplitError as error:
            warn(f"The explanation has no parts: {error}")
        if self._is_readable:
            features = largest(gather_features(search, n), n)
        score = float(scores[0] @ output_signs)
        intercept = float(self.intercept_ @ output_signs + 0)
        return Explanation(label, score, intercept, [], features, parts, views)


def decision_function(self: Any, X: Any) -> Floats:
    """Return each sample's score for each class. Only a classifier has this method.

    Parameters
    ----------
    X : samples
        New samples, as for `predict`.

    Returns
    -------
    ndarray of shape (n_samples, n_classes) or (n_samples,)
        Two exclusive classes have one score a sample, which is positive for ``classes_[1]``.
    """
    scores = self._scores(X)
    return Classes.decision(self._outputs, scores)


def predict_proba(self: Any, X: Any) -> Floats:
    """Return the calibrated probability of each class. Only a classifier has this method.

    Parameters
    ----------
    X : samples
        New samples, as for `predict`.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        The columns follow ``classes_``. Rows add up to 1, unless samples have several labels.
    """
    scores = self._scores(X)
    return Classes.probabilities(self._outputs, scores)
