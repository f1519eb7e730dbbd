"""From a classifier's scores to its probabilities."""

import numpy as np

from .runtime.types import Floats


def probabilities(
    scores: Floats, temperature: float, link: Floats | None, is_multilabel: bool
) -> Floats:
    """Return a column for each class, from one for each output.

    `link` has the knots of an increasing function g, and g(knot) - knot. None is the identity.
    """
    logits = (scores if link is None else scores + np.interp(scores, *link)) / temperature
    if is_multilabel:
        return _sigmoid(logits)
    if logits.shape[1] == 1:
        return _sigmoid(logits * [-1, 1])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _sigmoid(logits: Floats) -> Floats:
    """SciPy has this and the softmax too, but a compact model must not import it."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 700))))
