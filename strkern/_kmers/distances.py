"""What a pair of windows is worth at each Hamming distance, in exact numbers."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import accumulate, takewhile
from math import comb
from typing import Any


@lru_cache(maxsize=1024)
def shared_neighbours(k: int, mismatches: int, size: int, distance: int) -> int:
    """How many k-mers over `size` symbols are within `mismatches` of both of two at `distance`.

    Where the two differ, such a k-mer follows the first, the second or neither. What is left of
    the allowance may be spent where they agree.
    """
    spend = (comb(k - distance, n) * (size - 1) ** n for n in range(mismatches + 1))
    at_most = list(accumulate(spend))
    return sum(
        comb(distance, neither)
        * (size - 2) ** neither
        * comb(distance - neither, first)
        * at_most[mismatches - max(first + neither, distance - first)]
        for neither in range(min(distance, mismatches) + 1)
        for first in range(max(0, distance - mismatches), min(distance, mismatches) - neither + 1)
    )


def krawtchouk(order: int, at: int, length: int, size: int) -> int:
    """The eigenvalue of "at distance `order`" where `at` digits are not zero."""
    return sum(
        (-1) ** i * (size - 1) ** (order - i) * comb(at, i) * comb(length - at, order - i)
        for i in range(min(order, at) + 1)
    )


def spectrum(weights: Sequence[Any], length: int, size: int) -> list[Any]:
    """The eigenvalues of weights by distance, by the number of digits that are not zero."""
    return [
        sum(
            weight * krawtchouk(m, j, length, size)
            for m, weight in enumerate(weights[: length + 1])
        )
        for j in range(length + 1)
    ]


@cache
def gkm_weights(length: int, gaps: int, mismatches: int, filter: str) -> tuple[Fraction, ...]:
    """LS-GKM's (Lee 2016): for counts of gapped k-mers, or for estimated l-mer frequencies."""
    k, distances = length - gaps, range(mismatches + 1)
    if filter == "none":
        return tuple(Fraction(comb(length - m, k)) for m in distances)
    # The filter g, times 4^length.
    g = [sum(krawtchouk(j, m, length, 4) for j in range(k + 1)) for m in range(length + 1)]
    if filter == "truncated":
        g = list(takewhile(lambda value: value > 0, g))
    # w is g convolved with itself, so its eigenvalues are the squares of g's.
    squares = [value**2 for value in spectrum(g, length, 4)]
    return tuple(
        Fraction(sum(s * krawtchouk(j, m, length, 4) for j, s in enumerate(squares)), 64**length)
        for m in distances
    )
