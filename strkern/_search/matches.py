"""What a search returns."""

from typing import NamedTuple

from .._core.runtime.public import public
from .._core.runtime.types import Floats, Integers


@public
class Matches(NamedTuple):
    """Three arrays of one length, in order of query, then of falling score, then of match.

    Among equal scores, an exact copy of the query comes first.

    ``pandas.DataFrame(matches._asdict())`` makes a table of them.

    Attributes
    ----------
    query : ndarray of int
        Positions among the queries. A query with no match does not appear.
    match : ndarray of int
        Positions among the fitted samples.
    score : ndarray of float
        Each pair's similarity, above 0.
    """

    query: Integers
    match: Integers
    score: Floats
