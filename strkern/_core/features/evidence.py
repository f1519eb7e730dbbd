"""What a kernel finds in one sample, for an explanation."""

from typing import Any, NamedTuple, Self, TypeAlias

from ..runtime.types import Floats

Ranking: TypeAlias = list[tuple[Any, float]]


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
        return self._replace(columns=(name, *self.columns))


def largest(ranking: Ranking, n: int) -> Ranking:
    return sorted(ranking, key=lambda entry: -abs(entry[1]))[:n]


class TooLargeToSplitError(ValueError):
    """An explanation then has its examples, but no parts."""
