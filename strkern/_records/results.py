"""What `link` and `dedupe` return."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from .._core.runtime import Floats, Integers, public


@public
@dataclass(frozen=True, eq=False)
class Links:
    """Pairs of rows that may describe one thing, as arrays of one length in the order of ``left``.

    Attributes
    ----------
    left : ndarray of int
        Positions in the left table.
    right : ndarray of int
        Positions in the right table.
    probability : ndarray of float
        The probability that each pair is one thing.
    weights : dict
        Each column's share of the evidence, under its name in the left table. They add up to 1.
    """

    left: Integers
    right: Integers
    probability: Floats
    weights: dict[Any, float]
    _column_scores: dict[Any, Floats] = field(repr=False)

    def __len__(self) -> int:
        return len(self.left)

    def to_frame(self) -> Any:
        """Return the pairs as a pandas DataFrame, with the score of each column.

        After ``left``, ``right`` and ``probability`` comes a cosine from 0 to 1 under each column's
        name. It is NaN if either cell is empty, or the column counted for nothing.
        """
        columns = {"left": self.left, "right": self.right, "probability": self.probability}
        for name, scores in self._column_scores.items():
            columns[f"{name}_score" if name in columns else name] = scores.astype(float)
        return import_module("pandas").DataFrame(columns)


@public
@dataclass(frozen=True, eq=False)
class Groups:
    """The rows of a table, in groups that each describe one thing.

    Attributes
    ----------
    leader : ndarray of int
        Each row's group, named by the position of its first row.
    probability : ndarray of float
        The probability that each row belongs to its group. It is 1 for a leader or a known row.
    pairs : Links
        The pairs that were judged, also those that were found unlikely. A row may recur.
    weights : dict
        Each column's share of the evidence. They add up to 1.
    """

    leader: Integers
    probability: Floats
    pairs: Links = field(repr=False)
    weights: dict[Any, float]
