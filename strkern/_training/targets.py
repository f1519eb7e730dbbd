"""What a classifier is to learn: each class against the rest, and which samples to hold out."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._core.runtime import Floats, Integers

_N_PARTS = 7
_MAX_PART_SIZE = 2000
ENOUGH_HELD_OUT = 200


@dataclass(frozen=True, eq=False)
class OneVsRestProblem:
    """The targets of the samples that have a weight.

    They stand at `kept` in the training set. `classes` has a sparse row of them for each class, and
    `members` for each output. With one label a sample, `sample_weights` include its class's weight.
    `side_weights` has each output's factors for the samples outside its class, and for those in it.
    """

    kept: Integers
    classes: Any
    members: Any
    sample_weights: Floats
    side_weights: Floats
    is_multilabel: bool
    has_class_weights: bool

    def weights(self, in_class: Any, samples: Integers | slice, outputs: slice) -> Floats:
        """Return these samples' weights in these outputs, in the shape of `in_class`."""
        outside, inside = self.side_weights[outputs].T
        factors = np.where(in_class, inside, outside)
        with np.errstate(over="ignore"):
            return np.asarray(self.sample_weights[samples, None] * factors)

    def take(self, samples: Integers) -> Self:
        return replace(
            self,
            kept=self.kept[samples],
            classes=self.classes[:, samples],
            members=self.members[:, samples],
            sample_weights=self.sample_weights[samples],
        )

    def holdouts(self, first_copies: Integers, random: np.random.RandomState) -> list[Integers]:
        """Return sets of samples to hold out in turn, each spread over the classes.

        Copies go together, and one sample of each class is never held out.
        """
        n = len(first_copies)
        # A sample with several labels is dealt out by its rarest.
        sizes = np.diff(self.classes.indptr)
        rarities = np.argsort(np.argsort(sizes, kind="stable"))
        strata = np.full(n, len(sizes))
        np.minimum.at(strata, self.classes.indices, np.repeat(rarities, sizes))
        order = random.permutation(np.flatnonzero(first_copies == np.arange(n)))
        order = order[np.argsort(strata[order], kind="stable")]
        spare = order[np.flatnonzero(np.diff(strata[order]) == 0) + 1]
        n_parts = max(_N_PARTS, len(order) // _MAX_PART_SIZE)
        part_size = effective_size(self.sample_weights[spare]) / n_parts
        # Class weights leave the intercepts to be fitted too.
        wanted = ENOUGH_HELD_OUT * (3 if self.has_class_weights else 1)
        n_used = min(_N_PARTS, len(spare), math.ceil(wanted / max(part_size, 1)))
        parts = np.full(n, -1)
        parts[spare] = np.arange(len(spare)) % n_parts
        return [np.flatnonzero(parts[first_copies] == part) for part in range(n_used)]


def effective_size(weights: Floats) -> float:
    """Return how many samples of equal weight would tell as much (Kish 1965)."""
    shares = weights / weights.max(initial=1e-300)
    return float(shares.sum() ** 2 / max((shares**2).sum(), 1))
