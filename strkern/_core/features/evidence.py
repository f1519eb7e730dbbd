"""What a kernel finds in one sample, for an explanation."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from ..runtime import Floats

Ranking: TypeAlias = list[tuple[Any, float]]


class Predicate(str):
    """A feature that means little without its column's name, such as "is missing"."""

    __slots__ = ()

    @classmethod
    def of_category(cls, category: Any) -> Any:
        if category is None or isinstance(category, bool):
            return cls(f"is {'missing' if category is None else category}")
        return category

    @classmethod
    def of_knots(cls, knots: Sequence[float]) -> list[Self]:
        """Return a name for each knot, and then one for a missing number."""
        for n_digits in 6, 10, 17:
            names = [cls(f"≈ {knot:.{n_digits}g}") for knot in knots]
            if len(set(names)) == len(names):
                break
        return [*names, cls.of_category(None)]


class Evidence(NamedTuple):
    """What one kernel of a sum finds in one sample. `shares` go with `positions`."""

    sample: Any
    features: Ranking
    positions: list[Any]
    shares: Floats
    columns: tuple[Any, ...] = ()

    def times(self, factor: float) -> Self:
        features = [(feature, value * factor) for feature, value in self.features]
        return self._replace(features=features, shares=self.shares * factor)

    def on(self, column: Any) -> Self:
        name = tuple(column) if isinstance(column, list) else column
        features = [
            (f"{name} {feature}" if isinstance(feature, Predicate) else feature, value)
            for feature, value in self.features
        ]
        return self._replace(features=features, columns=(name, *self.columns))


def unsplit(share: float, columns: Iterable[Any] | None) -> Evidence:
    """Return the evidence of a term that cannot be split: one share, which has no position."""
    whole = Evidence(None, [], [None], np.array([share]))
    names = list(columns or ())
    return whole.on(names[0] if len(names) == 1 else names) if names else whole


def largest(ranking: Ranking, n: int) -> Ranking:
    return sorted(ranking, key=lambda entry: -abs(entry[1]))[:n]


class TooLargeToSplitError(ValueError):
    """The term then counts as one that cannot be split."""
